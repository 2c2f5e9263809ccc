//! Loads and stores of 16 bytes, on rows of any length and alignment.

use core::array::from_fn;

use ptx_device::prelude::*;

/// Keeps a constant row from being divided by zero.
pub const EPSILON: f32 = 1e-5;

/// Gives each row a mean of 0 and a variance of 1, then scales and shifts each column.
#[kernel(threads = 256, contract)]
pub fn layer_norm(x: Matrix<'_, f32>, gain: &[f32], bias: &[f32], y: Rows<'_, f32, PerBlock, 4>) {
    let Some((row, mut y)) = y.own() else { return };
    let (x, count) = (x.row(row), x.columns() as f32);
    let mean = block::sum(block::share_wide(x).fold(0.0, |sum, x| sum + x)) / count;
    let squares = block::share_wide(x).fold(0.0, |sum, x| sum + (x - mean) * (x - mean));
    let scale = (block::sum(squares) / count + EPSILON).rsqrt();
    for (i, mut y) in y.runs() {
        let [x, gain, bias] = [x, gain, bias].map(|row| row.vector::<4>(i));
        y.store(from_fn(|j| (x[j] - mean) * scale * gain[j] + bias[j]));
    }
}
