//! `curand_kernel.h`.

use core::mem::MaybeUninit;

use ptx_sys::kernel;

use crate::curand::*;
use crate::index;

/// A uniform and two normal numbers from each thread's own sequence. The seed is the first word.
#[kernel(max_threads = crate::THREADS)]
pub unsafe fn philox(input: *const u32, output: *mut [f32; 4]) {
    let (at, mut state) = (index(), MaybeUninit::<Philox>::uninit());
    unsafe {
        let state = state.as_mut_ptr();
        curand_init_u64_Philox((*input).into(), at.into(), 0, state);
        let numbers = [
            curand_uniform_Philox(state),
            curand_normal_Philox(state),
            curand_normal_Philox(state),
            0.0,
        ];
        *output.add(at as usize) = numbers;
    }
}

/// The same with XORWOW, for which skipping to a sequence is slow: threads share four.
#[kernel(max_threads = crate::THREADS)]
pub unsafe fn xorwow(input: *const u32, output: *mut [f32; 4]) {
    let (at, mut state) = (index(), MaybeUninit::<Xorwow>::uninit());
    unsafe {
        let state = state.as_mut_ptr();
        curand_init_u64_Xorwow((*input.add(at as usize)).into(), (at % 4).into(), 0, state);
        let numbers = [
            curand_uniform_Xorwow(state),
            curand_normal_Xorwow(state),
            curand_normal_Xorwow(state),
            0.0,
        ];
        *output.add(at as usize) = numbers;
    }
}
