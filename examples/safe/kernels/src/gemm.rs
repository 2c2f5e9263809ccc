//! A patch of sums in each thread's registers.

use core::array::from_fn;

use ptx_device::prelude::*;

/// `a` times `b`. A block makes 128 × 128 sums, and each of its threads 16 × 4.
#[kernel(threads = 256, min_blocks = 2, contract)]
pub fn gemm(a: Matrix<'_, f32>, b: Matrix<'_, f32>, c: Tiles<'_, f32, 128, 128, 16, 4>) {
    let Some(([top, left], mut c)) = c.own() else {
        return;
    };
    // A column of `a` is a row of `xs`, so that a thread reads its part as a vector.
    let xs = shared_array![f32; 8, 128, pad = 4];
    let ys = shared_array![f32; 8, 128];
    let t = thread::rank() as usize;
    for ([row, column], mut patch) in c.patches() {
        let mut sums = [[0.0; 4]; 16];
        for step in 0..a.columns().div_ceil(8) {
            let x = a.vector::<4>([top + t / 2, 8 * step + t % 2 * 4]);
            let y = b.vector::<4>([8 * step + t / 32, left + t % 32 * 4]);
            (0..4).for_each(|j| xs.set([t % 2 * 4 + j, t / 2], x[j]));
            ys.set_vector([t / 32, t % 32 * 4], y);
            block::sync();
            ptx_sys::unroll!(for K in 0..8 {
                let (x, y) = (xs.vector::<16>([K, row]), ys.vector::<4>([K, column]));
                sums = from_fn(|i| from_fn(|j| sums[i][j] + x[i] * y[j]));
            });
            block::sync();
        }
        patch.store(sums);
    }
}
