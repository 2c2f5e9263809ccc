//! RMSNorm: divides each row of a matrix by its root mean square, and weights its columns.

use core::array::from_fn;

use ptx_device::{Float, block, thread};
use ptx_sys::kernel;

use crate::Bf16x8;

/// The most vectors that a thread holds. They stay in registers, so memory is read once.
pub const VECTORS: usize = 4;

/// Keeps a row of zeros from being divided by zero.
pub const EPSILON: f32 = 1e-6;

/// Normalises a row with each block. A row is as long as `weights`.
///
/// # Safety
/// Grid and block have one dimension. A block has a thread at least for each
/// [`VECTORS`] of a row. `out` has room for a row for each block.
#[kernel(contract)]
pub unsafe fn rms_norm(matrix: &[Bf16x8], weights: &[Bf16x8], out: *mut Bf16x8) {
    let start = block::index().x as usize * weights.len();
    let row = &matrix[start..][..weights.len()];
    let columns: [usize; VECTORS] =
        from_fn(|i| (i as u32 * block::size().x + thread::index().x) as usize);
    let own = columns.map(|column| row.get(column).copied().unwrap_or_default());

    let squares = own.map(|vector| vector.to_f32s().iter().map(|x| x * x).sum::<f32>());
    let squares = block::sum(squares.iter().sum::<f32>());
    let factor = (squares / (8 * row.len()) as f32 + EPSILON).rsqrt();

    for (column, vector) in columns.into_iter().zip(own) {
        if let Some(weights) = weights.get(column) {
            let (x, weights) = (vector.to_f32s(), weights.to_f32s());
            let y = Bf16x8::from_f32s(from_fn(|i| x[i] * factor * weights[i]));
            unsafe { *out.add(start + column) = y };
        }
    }
}
