//! The product for an A of few rows, where reading B takes longer than multiplying it.
//!
//! A cluster takes 128 rows of B, and its two blocks take turns through K, so that every multiprocessor has
//! its loads in flight and reads only half of A. They then add up their sums through shared memory.
//! `wgmma` needs 64 rows on its left and takes as few as 8 on its right, so it computes Cᵀ = B × Aᵀ.

use ptx_device::wgmma::{self, Product, Sums};
use ptx_device::{Fragment, Pipeline, SharedTile, Stage, Stages, Tile, TileMap};
use ptx_device::{block, cluster, field, grid, thread, tma, warp, warpgroup};
use ptx_sys::{Bf16, Shared, kernel, ptx, shared};

/// The blocks of a cluster. Each has as many multiplying warpgroups, and finishes the part of one.
pub const BLOCKS: u32 = 2;
/// The threads of a block: those warpgroups, and a warp that feeds them.
pub const THREADS: u32 = BLOCKS * warpgroup::SIZE + warp::SIZE;
/// A cluster's rows of B, and so its columns of C.
pub const COLUMNS: usize = BLOCKS as usize * wgmma::ROWS;

/// The terms of B that a block has L2 fetch while the kernel before it ends.
const HEAD_START: u32 = 512;

/// So many rows of A or B, in a step of `K` terms.
pub type Step<const ROWS: usize, const K: usize> = Tile<Bf16, ROWS, K>;
/// A block's part of C.
pub type Results<const ROWS: usize> = Tile<Bf16, ROWS, { wgmma::ROWS }>;

#[repr(C)]
struct Operands<const ROWS: usize, const K: usize> {
    a: Step<ROWS, K>,
    b: Step<COLUMNS, K>,
}

/// The dynamic shared memory of a block.
#[repr(C)]
pub struct Storage<const ROWS: usize, const K: usize, const STAGES: usize> {
    stages: Stages<Operands<ROWS, K>, STAGES>,
}

/// It may be launched early.
///
/// # Safety
///
/// The maps are of live matrices with at most `ROWS` rows in A and C, and C overlaps no other. The `steps` of
/// both blocks cover K, and are not 0. The clusters cover C's columns, and each block has the bytes of a [`Storage`].
#[kernel(
    threads = THREADS,
    cluster = BLOCKS,
    instances(thin_16 = <16, 128, 6>, thin_128 = <128, 64, 7>)
)]
pub unsafe fn thin<const ROWS: usize, const K: usize, const STAGES: usize>(
    #[grid_constant] a: &TileMap<Step<ROWS, K>>,
    #[grid_constant] b: &TileMap<Step<COLUMNS, K>>,
    #[grid_constant] c: &TileMap<Results<ROWS>>,
    steps: u32,
) where
    Bf16: Product<ROWS>,
{
    let storage = shared!(dynamic Storage<ROWS, K, STAGES>);
    let mut ring = Pipeline::new(field!(storage, Storage<ROWS, K, STAGES>, stages));
    let (rank, part) = (cluster::block_rank(), warpgroup::index());
    let column = (cluster::index().x * COLUMNS as u32) as i32;
    let tiles = |stage: &Stage<Operands<ROWS, K>>| {
        let a = SharedTile::new(field!(stage.buffer(), Operands<ROWS, K>, a));
        let b = SharedTile::new(field!(stage.buffer(), Operands<ROWS, K>, b));
        (a, b)
    };
    unsafe {
        if thread::index().x == 0 {
            a.prefetch();
            b.prefetch();
            c.prefetch();
            ring.init(BLOCKS * warpgroup::SIZE / warp::SIZE);
        }
        block::sync();
        grid::admit_next();

        if part == BLOCKS {
            if warp::elect() {
                // All clusters keep step through K, so that L2 can merge their requests for A.
                let terms = (0..steps).map(|step| ((step * BLOCKS + rank) * K as u32) as i32);
                for k in terms.clone().take(HEAD_START as usize / K) {
                    b.prefetch_tile([column, k]);
                }
                // The others touch global memory only after a load has arrived.
                grid::wait_for_previous();
                for k in terms {
                    let stage = ring.acquire(size_of::<Operands<ROWS, K>>() as u32);
                    let (a_tile, b_tile) = tiles(&stage);
                    b.load_once(b_tile, [column, k], stage.barrier());
                    a.load(a_tile, [0, k], stage.barrier());
                }
            }
            return;
        }

        let (mut sums, mut last_buffer) = (Sums::<ROWS>::zero(), storage.cast());
        for _ in 0..steps {
            let stage = ring.wait();
            let (a_tile, b_tile) = tiles(&stage);
            sums.start(b_tile.rows(part), a_tile.transposed(), true);
            // The tensor cores have time to spare, and the sooner a stage is free, the more loads fly.
            sums.wait::<0>();
            last_buffer = stage.buffer();
            if warp::elect() {
                stage.release();
            }
        }
        const { assert!(size_of::<[[f32; ROWS]; wgmma::ROWS]>() <= size_of::<Operands<ROWS, K>>()) };
        let sums = sums.wait::<0>();
        gather(sums, part, last_buffer.cast());
        if part == rank {
            let column = column + (part as usize * wgmma::ROWS) as i32;
            write(&sums.narrow(), last_buffer.cast(), c, column);
        }
    }
}

/// Adds the other block's sums of this `part` to those of the block whose rank it is.
///
/// # Safety
/// Each multiplying thread of the cluster runs this call once it has done with the ring, and with the same
/// `spare` memory, which holds a warpgroup's sums.
#[inline(always)]
unsafe fn gather<const ROWS: usize>(sums: &mut Fragment<f32, ROWS>, part: u32, spare: Shared<f32>) {
    let own = spare.add(4 * (thread::index().x % warpgroup::SIZE) as usize);
    let place = |line| own.add(line * 4 * warpgroup::SIZE as usize);
    let (lines, is_receiver) = (
        sums.elements_mut().as_chunks_mut::<4>().0,
        part == cluster::block_rank(),
    );
    unsafe {
        cluster::sync();
        if !is_receiver {
            for (line, &four) in lines.iter().enumerate() {
                ptx!(
                    "st.shared::cluster.v4.f32",
                    cluster::map(place(line), part),
                    four
                );
            }
        }
        cluster::sync();
        if is_receiver {
            for (line, own) in lines.iter_mut().enumerate() {
                let four = ptx!("ld.shared.v4.f32", place(line));
                *own = [0, 1, 2, 3].map(|index| own[index] + four[index]);
            }
        }
    }
}

/// Writes the warpgroup's part of Cᵀ to C, from `column` on.
///
/// # Safety
/// One whole warpgroup of the block runs this call, and no other thread still uses the `spare` memory.
#[inline(always)]
unsafe fn write<const ROWS: usize>(
    transposed: &Fragment<Bf16, ROWS>,
    spare: Shared<Results<ROWS>>,
    c: &TileMap<Results<ROWS>>,
    column: i32,
) {
    let (results, thread) = (SharedTile::new(spare), thread::index().x % warpgroup::SIZE);
    unsafe {
        warpgroup::sync(1);
        transposed.store_transposed(results, [0, 16 * (thread / warp::SIZE)]);
        tma::fence();
        warpgroup::sync(1);
        if thread == 0 {
            c.store(results, [0, column]);
            tma::commit();
            tma::wait_read::<0>();
        }
    }
}
