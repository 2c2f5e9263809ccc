//! Stencils and filters.

use ptx_device::prelude::*;

/// A step of the temperature of a chip, whose edges are insulated.
#[kernel(contract)]
pub fn hotspot(heat: &[f32], power: &[f32], rows: usize, columns: usize, next: Output<'_, f32>) {
    for (i, next) in next {
        let (row, column, here) = (i / columns, i % columns, heat[i]);
        let north = if row > 0 { heat[i - columns] } else { here };
        let south = if row + 1 < rows {
            heat[i + columns]
        } else {
            here
        };
        let west = if column > 0 { heat[i - 1] } else { here };
        let east = if column + 1 < columns {
            heat[i + 1]
        } else {
            here
        };
        let flow = 0.1 * (north + south - 2.0 * here) + 0.2 * (east + west - 2.0 * here);
        *next = here + 0.5 * (power[i] + flow + 0.01 * (80.0 - here));
    }
}

/// The mean of each point's six neighbours. The faces stay as they are.
#[kernel(threads = 256, contract)]
pub fn jacobi(u: Volume<'_, f32>, next: Tiles3<'_, f32, 1, 8, 32>) {
    let [planes, rows, columns] = u.shape();
    for ([z, top, left], mut tile) in next {
        tile.fill_with(|[_, row, column]| {
            let (y, x) = (top + row, left + column);
            if z == 0 || y == 0 || x == 0 || z == planes - 1 || y == rows - 1 || x == columns - 1 {
                return u[[z, y, x]];
            }
            let across = u[[z, y, x - 1]] + u[[z, y, x + 1]] + u[[z, y - 1, x]] + u[[z, y + 1, x]];
            (across + u[[z - 1, y, x]] + u[[z + 1, y, x]]) * (1.0 / 6.0)
        });
    }
}

/// A square filter at each place where it lies wholly in the image.
#[kernel(contract)]
pub fn convolution(image: &[f32], width: usize, filter: &[f32], side: usize, out: Output<'_, f32>) {
    let out_width = width - side + 1;
    for (i, out) in out {
        let (y, x, mut sum) = (i / out_width, i % out_width, 0.0);
        for dy in 0..side {
            for dx in 0..side {
                sum += image[(y + dy) * width + x + dx] * filter[dy * side + dx];
            }
        }
        *out = sum;
    }
}

/// The median of each pixel and its eight neighbours, with the edges repeated.
#[kernel(threads = 256)]
pub fn median(image: Matrix<'_, u8>, out: Tiles<'_, u8, 8, 32>) {
    let [rows, columns] = image.shape().map(|side| side as i32);
    for ([top, left], mut tile) in out {
        tile.fill_with(|[row, column]| {
            let (y, x) = ((top + row) as i32, (left + column) as i32);
            let mut window: [u8; 9] = core::array::from_fn(|i| {
                let (dy, dx) = (i as i32 / 3 - 1, i as i32 % 3 - 1);
                image[[(y + dy).clamp(0, rows - 1), (x + dx).clamp(0, columns - 1)]]
            });
            for i in 0..5 {
                for j in i + 1..9 {
                    if window[j] < window[i] {
                        window.swap(i, j);
                    }
                }
            }
            window[4]
        });
    }
}
