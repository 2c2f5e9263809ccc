//! `mma.h`.

use ptx_sys::{F16, kernel};

use crate::index;
use crate::wmma::{self, A, B, C};

const SIDE: u32 = 32;

/// Twice the product of two 32 by 32 matrices, which follow one another. Each of four warps makes a tile.
#[kernel(max_threads = crate::THREADS)]
pub unsafe fn gemm(input: *const F16, output: *mut f32) {
    let warp = index() / 32;
    if warp >= 4 {
        return;
    }
    let (row, column) = (warp / 2 * 16 * SIDE, warp % 2 * 16);
    unsafe {
        let (mut a, mut b, mut c) = (A::new(), B::new(), C::new());
        wmma::fill(&mut c, 0.0);
        for k in [0, 16] {
            wmma::load_a(&mut a, input.add((row + k) as usize), SIDE);
            wmma::load_b(
                &mut b,
                input.add(((SIDE + k) * SIDE + column) as usize),
                SIDE,
            );
            let before = c;
            wmma::mma(&mut c, &a, &b, &before);
        }
        c.x = c.x.map(|x| x * 2.0);
        wmma::store(
            output.add((row + column) as usize),
            &c,
            SIDE,
            wmma::layout_t::mem_row_major,
        );
    }
}
