//! The product for an A of few rows, where reading B takes longer than multiplying it.
//!
//! A block takes 64 rows of B through all of K, so that every multiprocessor has its loads in flight.
//! `wgmma` needs 64 rows on its left and takes as few as 8 on its right, so it computes Cᵀ = B × Aᵀ.
//! The blocks of a cluster multicast A, which would otherwise be most of what L2 serves.

use ptx_device::wgmma::{self, Product, Sums};
use ptx_device::{Pipeline, SharedTile, Stage, Stages, Tile, TileMap};
use ptx_device::{block, cluster, field, grid, thread, tma, warp, warpgroup};
use ptx_sys::{Bf16, kernel, shared};

/// The threads of a block: a multiplying warpgroup, and a warp that feeds it.
pub const THREADS: u32 = warpgroup::SIZE + warp::SIZE;
/// A block's rows of B, and so its columns of C.
pub const COLUMNS: usize = wgmma::ROWS;

/// So many rows of A or B, in a step of `K` terms.
pub type Step<const ROWS: usize, const K: usize> = Tile<Bf16, ROWS, K>;
/// A block's part of C.
pub type Results<const ROWS: usize> = Tile<Bf16, ROWS, COLUMNS>;

#[repr(C)]
struct Operands<const ROWS: usize, const K: usize> {
    a: Step<ROWS, K>,
    b: Step<COLUMNS, K>,
}

/// The dynamic shared memory of a block.
#[repr(C)]
pub struct Storage<const ROWS: usize, const K: usize, const STAGES: usize> {
    stages: Stages<Operands<ROWS, K>, STAGES>,
    results: Results<ROWS>,
}

/// Each block fetches `SHARE` of A's `ROWS` for its cluster. It may be launched early.
///
/// # Safety
///
/// The maps are of live matrices with at most `ROWS` rows in A and C, and C overlaps no other. `steps`
/// cover K, and are not 0. The grid covers C's columns, and each block has the bytes of a [`Storage`].
#[kernel(
    threads = THREADS,
    cluster = ROWS / SHARE,
    instances(thin_16 = <16, 16, 256, 5>, thin_128 = <128, 64, 128, 4>)
)]
pub unsafe fn thin<const ROWS: usize, const SHARE: usize, const K: usize, const STAGES: usize>(
    #[grid_constant] a: &TileMap<Step<SHARE, K>>,
    #[grid_constant] b: &TileMap<Step<COLUMNS, K>>,
    #[grid_constant] c: &TileMap<Results<ROWS>>,
    steps: u32,
) where
    Bf16: Product<ROWS>,
{
    let (storage, blocks) = (
        shared!(dynamic Storage<ROWS, K, STAGES>),
        (ROWS / SHARE) as u32,
    );
    let mut ring = Pipeline::new(field!(storage, Storage<ROWS, K, STAGES>, stages));
    let column = (block::index().x * COLUMNS as u32) as i32;
    let tiles = |stage: &Stage<Operands<ROWS, K>>| {
        let a = SharedTile::new(field!(stage.buffer(), Operands<ROWS, K>, a));
        (
            a,
            SharedTile::new(field!(stage.buffer(), Operands<ROWS, K>, b)),
        )
    };
    unsafe {
        if thread::index().x == 0 {
            a.prefetch();
            b.prefetch();
            c.prefetch();
            ring.init(blocks * warpgroup::SIZE / warp::SIZE);
        }
        cluster::sync_barriers();
        grid::admit_next();

        if warpgroup::index() == 1 {
            if warp::elect() {
                // The others touch global memory only after a load has arrived.
                grid::wait_for_previous();
                let rank = cluster::block_rank();
                // Each cluster starts elsewhere in K, so that they do not all ask for one part of A.
                let mut step = cluster::index().x % steps.max(1);
                for _ in 0..steps {
                    let stage = ring.acquire(size_of::<Operands<ROWS, K>>() as u32);
                    let ((a_tile, b_tile), k) = (tiles(&stage), (step * K as u32) as i32);
                    b.load(b_tile, [column, k], stage.barrier());
                    let (share, at) = (a_tile.rows(rank), [rank as i32 * SHARE as i32, k]);
                    match blocks {
                        1 => a.load(share, at, stage.barrier()),
                        _ => a.multicast(share, at, stage.barrier(), (1 << blocks) - 1),
                    }
                    step = if step + 1 == steps { 0 } else { step + 1 };
                }
                ring.drain();
            }
            return;
        }

        let mut sums = Sums::<ROWS>::zero();
        for _ in 0..steps {
            let stage = ring.wait();
            let (a_tile, b_tile) = tiles(&stage);
            sums.start(b_tile, a_tile.transposed(), true);
            // The tensor cores have time to spare, and the sooner a stage is free, the more loads fly.
            sums.wait::<0>();
            if warp::lane() < blocks {
                stage.release_to(warp::lane());
            }
        }
        let results = SharedTile::new(field!(storage, Storage<ROWS, K, STAGES>, results));
        (sums.wait::<0>().narrow()).store_transposed(results, [0, 16 * warp::index()]);
        tma::fence();
        warpgroup::sync(1);
        if thread::index().x == 0 {
            c.store(results, [0, column]);
            tma::commit();
            tma::wait_read::<0>();
        }
    }
}
