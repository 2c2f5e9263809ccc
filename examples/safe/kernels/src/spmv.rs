//! Indices that come from memory, each checked.

use ptx_device::prelude::*;

/// A matrix in compressed sparse rows times `x`, with a warp for each row. A column that `x`
/// lacks makes its row NaN: a panic there would keep the loads from overlapping.
#[kernel(threads = 256, contract)]
pub fn spmv(starts: &[u32], columns: &[u32], a: &[f32], x: &[f32], y: Chunks<'_, f32, PerWarp>) {
    let Some((row, mut y)) = y.own() else { return };
    let entries = warp::share((columns, a)).within(starts[row]..starts[row + 1]);
    let products = entries.map(|(column, a)| a * x.get_or(column, f32::NAN));
    y.fill(warp::sum(products.sum()));
}
