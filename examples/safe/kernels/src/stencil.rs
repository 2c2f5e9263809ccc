//! A tile with a halo in shared memory.

use ptx_device::prelude::*;

/// The weights of the centre, and of the elements one and two steps from it along each axis.
pub const WEIGHTS: [f32; 3] = [-5.0, 4.0 / 3.0, -1.0 / 12.0];

/// The Laplacian to the fourth order, with zeros outside the matrix.
#[kernel(threads = 256, contract)]
pub fn stencil(x: Matrix<'_, f32>, y: Tiles<'_, f32, 32, 64>) {
    let Some((corner, mut y)) = y.own() else {
        return;
    };
    let tile = shared_array![f32; 36, 68];
    tile.load_with_halo(x, corner, 2);
    block::sync();
    y.fill_with(|[r, c]| {
        let (row, column) = (|i| tile.at([r + 2, c + i]), |i| tile.at([r + i, c + 2]));
        let ring = |d: usize| row(2 - d) + row(2 + d) + column(2 - d) + column(2 + d);
        WEIGHTS[0] * row(2) + WEIGHTS[1] * ring(1) + WEIGHTS[2] * ring(2)
    });
}
