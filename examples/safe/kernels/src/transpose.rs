//! A tile for each block, and a padded shared array.

use ptx_device::prelude::*;

/// Turns rows into columns. Both its loads and its stores run along rows.
#[kernel(threads = 256)]
pub fn transpose(x: Matrix<'_, f32>, y: Tiles<'_, f32, 32, 32>) {
    for ([top, left], mut y) in y {
        let tile = shared_array![f32; 32, 32, pad = 1];
        tile.load(x, [left, top]);
        block::sync();
        y.fill_with(|[row, column]| tile.at([column, row]));
    }
}
