//! One result for each warp, and a slice of scalars read as vectors.

use ptx_device::prelude::*;
use ptx_sys::F16;

/// How many words of weights share a scale.
pub const GROUP: usize = 16;

/// A matrix times `x`. A word holds 8 weights of 4 bits, each 8 too high, the first lowest.
#[kernel(threads = 256, min_blocks = 4, contract)]
pub fn gemv(w: Matrix<'_, u32>, scales: Matrix<'_, f32>, x: &[F16], y: Chunks<'_, f32, PerWarp>) {
    let Some((row, mut y)) = y.own() else { return };
    let (scales, (x, _)) = (scales.row(row).stretched::<GROUP>(), x.as_vectors::<8>());
    let words = warp::share((w.row(row), scales, x)).within(0..w.columns());
    let products = words.map(|(word, scale, x)| {
        // In the low bits of 2²³, an integer needs no conversion.
        let weight = |j: usize| f32::from_bits(0x4B00_0000 | word >> (4 * j) & 15) - 8_388_616.0;
        scale * (0..8).map(|j| weight(j) * x.0[j].to_f32()).sum::<f32>()
    });
    y.fill(warp::sum(products.sum()));
}
