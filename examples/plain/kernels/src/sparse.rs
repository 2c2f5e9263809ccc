//! Indices that come from memory.

use ptx_device::prelude::*;

/// A matrix in compressed sparse rows.
#[derive(ptx_sys::KernelParam)]
pub struct Csr<'a> {
    /// Where each row starts, and where the last ends.
    pub starts: &'a [u32],
    /// The column of each entry.
    pub columns: &'a [u32],
    /// The value of each entry.
    pub values: &'a [f32],
}

/// y = A × x, with a thread for each row.
#[kernel(contract)]
pub fn spmv(a: Csr<'_>, x: &[f32], y: Output<'_, f32>) {
    for (row, y) in y {
        let mut sum = 0.0;
        for entry in a.starts[row] as usize..a.starts[row + 1] as usize {
            sum += a.values[entry] * x[a.columns[entry] as usize];
        }
        *y = sum;
    }
}

/// The level of a node that no search has reached.
pub const UNSEEN: u32 = u32::MAX;

/// A step of a breadth-first search: marks the unseen neighbours of the nodes at `level`.
#[kernel]
pub fn bfs(starts: &[u32], edges: &[u32], levels: &[u32], level: u32, frontier: Scatter<'_, u32>) {
    let node = grid::thread_rank();
    if node < levels.len() && levels[node] == level {
        for &neighbour in &edges[starts[node] as usize..starts[node + 1] as usize] {
            if levels[neighbour as usize] == UNSEEN {
                frontier.atomic(neighbour).fetch_or(1, Ordering::Relaxed);
            }
        }
    }
}

/// How many of the `sorted` words are less than each query.
#[kernel]
pub fn search(sorted: &[u32], queries: &[u32], places: Output<'_, u32>) {
    for (i, place) in places {
        *place = sorted.partition_point(|&word| word < queries[i]) as u32;
    }
}
