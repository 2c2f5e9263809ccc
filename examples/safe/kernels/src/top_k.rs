//! A chunk of structs for each warp, and reductions over the warp.

use core::array::from_fn;

use ptx_device::prelude::*;

/// How many values each row gives.
pub const K: usize = 8;

/// A value and its column.
#[derive(Clone, Copy, Debug, PartialEq, KernelArg)]
#[repr(C, align(8))]
pub struct Entry(pub f32, pub u32);

/// Stands in where a row has too few values above −∞.
pub const NONE: Entry = Entry(f32::NEG_INFINITY, u32::MAX);

/// The `K` greatest values of each row, in falling order. Of equal ones, the first comes first.
#[kernel(threads = 256)]
pub fn top_k(x: Matrix<'_, f32>, y: Chunks<'_, Entry, PerWarp, K>) {
    let Some((row, mut y)) = y.own() else { return };
    let (mut best, mut own) = ([NONE; K], NONE);
    warp::share(x.row(row)).indexed().for_each(|(i, x)| {
        if x > best[K - 1].0 {
            best = from_fn(|j| match j {
                1.. if x > best[j - 1].0 => best[j - 1],
                _ if x > best[j].0 => Entry(x, i as u32),
                _ => best[j],
            });
        }
    });
    for place in 0..K as u32 {
        let value = warp::max(best[0].0);
        let column = warp::min(if best[0].0 == value { best[0] } else { NONE }.1);
        if best[0].1 == column {
            best = from_fn(|j| best.get_or(j + 1, NONE));
        }
        if warp::lane() == place {
            own = Entry(value, column);
        }
    }
    y.fill(own);
}
