//! Dense products and distances.

use ptx_device::prelude::*;

/// C = A × B, all of side `n`.
#[kernel(contract)]
pub fn matmul(a: &[f32], b: &[f32], n: usize, c: Output<'_, f32>) {
    for (i, c) in c {
        let (row, column) = (i / n, i % n);
        *c = (0..n).map(|k| a[row * n + k] * b[k * n + column]).sum();
    }
}

/// The same, through tiles in shared memory.
#[kernel(threads = (16, 16), contract)]
pub fn tiled_matmul(a: Matrix<'_, f32>, b: Matrix<'_, f32>, c: Tiles<'_, f32, 16, 16>) {
    let Some(([top, left], mut c)) = c.own() else {
        return;
    };
    let (a_tile, b_tile) = (shared_array![f32; 16, 16], shared_array![f32; 16, 16]);
    let (y, x) = (thread::index().y as usize, thread::index().x as usize);
    let mut sum = 0.0;
    for start in (0..a.columns()).step_by(16) {
        a_tile.set([y, x], a.get([top + y, start + x]).unwrap_or(0.0));
        b_tile.set([y, x], b.get([start + y, left + x]).unwrap_or(0.0));
        block::sync();
        for k in 0..16 {
            sum += a_tile.at([y, k]) * b_tile.at([k, x]);
        }
        block::sync();
    }
    c.fill_with(|_| sum);
}

/// The number of the nearest centre to each point.
#[kernel(contract)]
pub fn k_means(points: &[f32], centres: &[f32], features: usize, nearest: Output<'_, u32>) {
    for (i, nearest) in nearest {
        let point = &points[i * features..][..features];
        let distance = |centre: &[f32]| -> f32 {
            point
                .iter()
                .zip(centre)
                .map(|(p, c)| (p - c) * (p - c))
                .sum()
        };
        let distances = centres.chunks_exact(features).map(distance).enumerate();
        let best = distances.min_by(|a, b| a.1.total_cmp(&b.1));
        *nearest = best.map_or(0, |(index, _)| index as u32);
    }
}
