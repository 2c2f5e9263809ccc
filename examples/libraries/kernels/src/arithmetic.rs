//! `cuComplex.h`.

use ptx_sys::kernel;

use crate::complex::*;
use crate::index;

/// `(a * b + a) / conj(b)`, and then `|a - b|`, for each thread's two numbers.
#[kernel(max_threads = crate::THREADS)]
pub unsafe fn complex(input: *const [cuFloatComplex; 2], output: *mut [cuFloatComplex; 2]) {
    let at = index() as usize;
    // SAFETY: each thread has its own element. The functions are safe, as they are bound as pure.
    let [a, b] = unsafe { *input.add(at) };
    let quotient = cuCdivf(cuCfmaf(a, b, a), cuConjf(b));
    let distance = make_cuFloatComplex(cuCabsf(cuCsubf(a, b)), 0.0);
    unsafe { *output.add(at) = [quotient, distance] };
}
