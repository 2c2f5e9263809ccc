//! Views, shared arrays and collectives, as they are meant to be used.
#![forbid(unsafe_code)]

use core::array::from_fn;

use ptx_device::atomic::Ordering::*;
use ptx_device::prelude::*;
use ptx_device::view::Group;
use ptx_sys::{Bf16, F16};

/// What a kernel adds to the element at this position, so that the host sees who was visited, and
/// how often.
fn mark(plane: usize, row: usize, column: usize) -> u32 {
    (1 + plane * 1_000_000 + row * 1000 + column) as u32
}

#[kernel(instances(rows_block = <PerBlock>, rows_warp = <PerWarp>, rows_lanes = <PerLanes<4>>))]
pub fn rows<G: Group>(y: Rows<'_, u32, G>) {
    for (row, y) in y {
        for (column, y) in y {
            *y += mark(0, row, column);
        }
    }
}

#[kernel]
pub fn rows_thread(y: Rows<'_, u32, PerThread>) {
    for (row, y) in y {
        for (column, y) in y.into_slice().iter_mut().enumerate() {
            *y += mark(0, row, column);
        }
    }
}

#[kernel]
pub fn rows_wide(y: Rows<'_, u32, PerLanes<8>, 4>) {
    for (row, mut y) in y {
        for (column, mut run) in y.runs() {
            let old = run.load();
            run.store(from_fn(|j| old[j] + mark(0, row, column + j)));
        }
    }
}

#[kernel]
pub fn chunks(y: Chunks<'_, u32, PerWarp, 70, 3>) {
    for (chunk, mut y) in y {
        for (first, mut run) in y.runs() {
            (70 * chunk + first..).zip(run.iter_mut()).for_each(|(i, y)| *y += mark(0, 0, i));
        }
    }
}

#[kernel]
pub fn tiles(y: Tiles<'_, u32, 5, 12>) {
    for ([top, left], tile) in y {
        for ([row, column], y) in tile {
            *y += mark(0, top + row, left + column);
        }
    }
}

#[kernel]
pub fn patches(y: Tiles<'_, u32, 6, 16, 3, 4>) {
    for ([top, left], mut tile) in y {
        for ([row, column], mut patch) in tile.patches() {
            let old = patch.load();
            patch.store(from_fn(|i| from_fn(|j| old[i][j] + mark(0, top + row + i, left + column + j))));
        }
    }
}

#[kernel]
pub fn bricks(y: Tiles3<'_, u32, 2, 3, 7>) {
    for (corner, mut tile) in y {
        tile.iter_mut().for_each(|(at, y)| *y += mark(corner[0] + at[0], corner[1] + at[1], corner[2] + at[2]));
    }
}

/// Reads each element in every way, also from just outside.
#[kernel(cluster = (2, 1, 1))]
pub fn inputs(x: Volume<'_, u32>, y: Tiles3<'_, [u32; 8], 2, 4, 4>) {
    for (corner, mut tile) in y {
        tile.fill_with(|at| {
            let at @ [plane, row, column] = from_fn(|d| corner[d] + at[d]);
            let [a, b, c, d] = x.vector(at);
            let before = x.get([plane as i32, row as i32, column as i32 - 1]).unwrap_or(7);
            let rest = x.tile(at, [1, 2, 99]);
            [a, b, c, d, before, x.plane(plane).row(row)[column], rest[[0, 0, 0]], (100 * rest.rows() + rest.columns()) as u32]
        });
    }
}

/// Sums `x[skip..]` in every way that a share can.
#[kernel]
pub fn shares(x: &[u16], skip: usize, sums: Atomics<'_, u64>) {
    let (whole, x) = (x, &x[skip..]);
    let add = |slot: usize, value: u64| _ = sums.at(slot).fetch_add(value, Relaxed);
    add(0, grid::share(whole).within(skip..whole.len()).map(u64::from).sum());
    add(1, grid::share_wide(x).fold(0, |sum, x| sum + u64::from(x)));
    block::share_wide(x).for_each(|x| add(2, x.into()));
    warp::share((x, &x[..x.len() / 2])).indexed().for_each(|(i, (a, b))| add(3, i as u64 * u64::from(a + b)));
    grid::share((x, x.stretched::<3>(), x.stretched::<1>())).for_each(|(_, third, _)| add(7, third.into()));
    x.prefetch(skip);
    for i in grid::share(skip..skip + x.len()) {
        add(4, x[i - skip].into());
    }
    block::share([x.len() / 7, 7]).for_each(|[row, column]| add(5, x[7 * row + column].into()));
    if grid::thread_rank() == 0 && skip == 0 {
        let (vectors, rest) = x.as_vectors::<8>();
        add(6, vectors.iter().flat_map(|vector| &vector.0).chain(rest).map(|&x| u64::from(x)).sum());
    }
}

/// It has padding, and a field for which most bytes are invalid.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Mixed(pub bool, pub f64, pub u16);

/// Passes values between threads through dynamic arrays and static ones of every word size.
#[kernel]
pub fn shared_arrays(x: Matrix<'_, u32>, line: SharedArray<'_, u8>, tile: SharedArray<'_, u32, 2>, y: Output<'_, [u32; 8]>) {
    let (mixed, padded) = (shared_array![Mixed; 9], shared_array![u32; 2, 8, pad = 1]);
    let halves = shared_array![u16; 3];
    line.fill_with(|[i]| i as u8);
    tile.load_with_halo(x, [1, 0], 1);
    mixed.fill_with(|[i]| Mixed(i % 2 == 1, i as f64, 500 + i as u16));
    halves.load(&[5, 6]);
    for [row, half] in block::share([2, 2]) {
        padded.set_vector([row, 4 * half], [0, 1, 2, 3].map(|j| (10 * row + 4 * half + j) as u32));
    }
    block::sync();
    let [rows, columns] = tile.shape();
    for (i, y) in y {
        let Mixed(a, b, c) = mixed.at(i % 9);
        let from_line = line.get(i).unwrap_or(99).into();
        let from_tile = tile.at([i / columns % rows, i % columns]);
        let sum = padded.vector::<4>([i % 2, i % 5]).iter().sum();
        *y = [a.into(), b as u32, c.into(), from_line, from_tile, sum, halves.at(i % 3).into(), 0];
    }
}

#[kernel]
pub fn block_collectives(y: Output<'_, [u32; 16]>) {
    let (rank, last) = (thread::rank(), block::threads() - 1);
    // Composes maps `x -> a x + b`, whose order matters.
    let then = |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)];
    let own = [2 * rank + 3, rank];
    let (before, total) = block::scan(own, [1, 0], then);
    let nan_first = if rank == 0 { f32::NAN } else { -(rank as f32) };
    let found = [
        block::sum(rank),
        block::min(5 - rank as i64) as u32,
        block::max(nan_first) as i32 as u32,
        block::min(nan_first) as i32 as u32,
        block::reduce(Mixed(rank == last, 1.0, 0), |a, b| Mixed(a.0 | b.0, a.1 + b.1, 0)).1 as u32,
        block::count(rank % 3 == 0),
        u32::from(block::all(rank < last)) + 2 * u32::from(block::any(rank == last)),
        block::broadcast(rank, last),
        block::shuffle(rank, last - rank),
        block::inclusive_scan(own, then)[1],
        block::exclusive_scan(1, 0, u32::wrapping_add),
        before[1],
        total[1],
        warp::sum(1.0f32) as u32,
        warp::reduce_groups::<8, u32>(1, u32::wrapping_add),
        warp::broadcast(rank, 0),
    ];
    y.into_iter().for_each(|(_, y)| *y = found);
}

#[kernel]
pub fn far_shuffles(distance: u32, y: Output<'_, [u32; 3]>) {
    let lane = warp::lane();
    let found = [warp::shuffle_up(lane, distance), warp::shuffle_down(lane, distance), warp::shuffle_xor(lane, distance)];
    y.into_iter().for_each(|(_, y)| *y = found);
}

/// Each round moves every value one place down, across the blocks.
#[kernel]
pub fn rotate(rounds: u32, cells: Scatter<'_, u64>) {
    let own = grid::thread_rank();
    for _ in 0..rounds {
        let next = cells.at((own + 1) % cells.len());
        grid::sync();
        cells.set(own, next);
        grid::sync();
    }
}

#[kernel]
pub fn half_atomics(halves: Atomics<'_, F16>, brains: Scatter<'_, Bf16>) {
    let own = shared_array![Bf16; 3];
    own.fill(Bf16::from_f32(0.0));
    block::sync();
    own.atomic(1).fetch_add(Bf16::from_f32(1.0), Relaxed);
    halves.at(0).fetch_add(F16::from_f32(0.5), Relaxed);
    // Each value that is swapped in comes out once, but for the last.
    halves.at(1).fetch_add(halves.at(2).swap(F16::from_f32(2.0), AcqRel), Relaxed);
    brains.atomic(0).fetch_add(Bf16::from_f32(2.0), Release);
    block::sync();
    if thread::rank() == 0 {
        brains.atomic(2).fetch_add(own.at(1), Relaxed);
    }
}
