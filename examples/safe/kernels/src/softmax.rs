//! A row for each block, and reductions over the block.

use ptx_device::prelude::*;

/// The softmax of each row.
#[kernel(threads = 256, contract)]
pub fn softmax(x: Matrix<'_, f32>, y: Rows<'_, f32, PerBlock>) {
    let Some((row, mut y)) = y.own() else { return };
    let x = x.row(row);
    let max = block::max(block::share(x).fold(f32::NEG_INFINITY, f32::max));
    let scale = 1.0 / block::sum(block::share(x).map(|x| (x - max).exp()).sum::<f32>());
    y.map_from(x, |x| (x - max).exp() * scale);
}
