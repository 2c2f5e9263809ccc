//! What the two multiplying warpgroups do.

use ptx_device::wgmma::{self, Product, Sums};
use ptx_device::{Fragment, SharedTile, Stage, TileMap, block, cluster, field, tma, warp};
use ptx_sys::{Bf16, Shared, unroll};

use crate::{
    CLUSTER, CONSUMER_WARPS, Operands, PANEL_N, Panel, Relay, Ring, STAGES, Schedule, TILE_N,
};

/// How many steps one warpgroup can start while the other still holds a stage.
const LEAD: u32 = STAGES as u32 - 1;

/// The tensor cores would idle while a tile is written. So a finished tile waits in registers, as
/// bf16, and leaves a panel at a time during the first steps of the next. The last has no next, so the
/// second warpgroup lets the first go ahead, and multiplies while that one writes.
///
/// # Safety
/// Every consuming thread runs this call, with its own `warp` and `writer`, once the ring is set up.
#[inline(always)]
pub unsafe fn consume<T: Product<TILE_N>, const K: usize>(
    ring: Ring<T, K>,
    writer: Writer,
    relay: Relay,
    warp: u32,
    schedule: Schedule,
) {
    let mut multiplier = Multiplier {
        ring,
        sums: Sums::zero(),
        warpgroup: warp / 4,
    };
    let place = |tile| {
        let [row, column] = schedule.corner(tile);
        [row + 16 * warp as i32, column]
    };
    let (mut finished, mut finished_tile) = (Fragment::zero(), None);
    unsafe {
        for piece in schedule.pieces(cluster::index().x) {
            let mut stage = multiplier.start(false);
            let finished_at = finished_tile.map(place);
            unroll!(for PANEL in 0..4 {
                if piece.steps > PANEL as u32 + 1 {
                    stage = multiplier.step(stage);
                }
                if let Some(at) = finished_at {
                    writer.write(&finished, PANEL, at);
                }
            });
            // The first step, and one for each panel, have started.
            let staggers = schedule.is_among_last(piece) && piece.steps >= 5 + LEAD;
            let is_second = multiplier.warpgroup == 1;
            let pause = (staggers && is_second).then(|| piece.steps - LEAD);
            for step in 5..piece.steps {
                if Some(step) == pause {
                    block::sync_some(1, CONSUMER_WARPS * warp::SIZE);
                }
                stage = multiplier.step(stage);
            }
            if staggers && !is_second {
                block::arrive(1, CONSUMER_WARPS * warp::SIZE);
            }
            let sums = multiplier.finish(stage);
            if schedule.ends_tile(piece) {
                for helper in 1..piece.helpers + 1 {
                    relay.collect(sums, cluster::index().x - helper, warp);
                }
                finished_tile = Some(piece.tile);
            } else {
                relay.hand_on(sums, cluster::index().x, warp);
                finished_tile = None;
            }
            finished = sums.narrow();
        }
        if let Some(at) = finished_tile.map(place) {
            unroll!(for PANEL in 0..4 {
                writer.write(&finished, PANEL, at);
            });
        }
        tma::wait_read::<0>();
    }
}

/// One warpgroup's 64 rows of the tile in progress. The whole warpgroup runs each call.
struct Multiplier<T, const K: usize> {
    ring: Ring<T, K>,
    sums: Sums<TILE_N>,
    warpgroup: u32,
}

impl<T: Product<TILE_N>, const K: usize> Multiplier<T, K> {
    /// Starts the product of the next stage.
    #[inline(always)]
    unsafe fn start(&mut self, accumulate: bool) -> Stage<Operands<T, K>> {
        unsafe {
            let stage = self.ring.wait();
            let a = SharedTile::new(field!(stage.buffer(), Operands<T, K>, a));
            let b = SharedTile::new(field!(stage.buffer(), Operands<T, K>, b));
            (self.sums).start(a.rows(self.warpgroup), b.transposed(), accumulate);
            stage
        }
    }

    /// Starts the next before it waits for the `last`, so that the tensor cores always have work.
    #[inline(always)]
    unsafe fn step(&mut self, last: Stage<Operands<T, K>>) -> Stage<Operands<T, K>> {
        unsafe {
            let next = self.start(true);
            wgmma::wait::<1>();
            Self::release(last);
            next
        }
    }

    #[inline(always)]
    unsafe fn finish(&mut self, last: Stage<Operands<T, K>>) -> &mut Fragment<f32, TILE_N> {
        unsafe {
            let sums = self.sums.wait::<0>();
            Self::release(last);
            sums
        }
    }

    /// Tells the producer of each block that this warp has read the stage.
    #[inline(always)]
    unsafe fn release(stage: Stage<Operands<T, K>>) {
        if warp::lane() < CLUSTER {
            unsafe { stage.release_to(warp::lane()) };
        }
    }
}

/// One warp's way out to C. The whole warp runs each call.
pub struct Writer<'a> {
    pub c: &'a TileMap<Panel>,
    pub panels: Shared<[Panel; 2]>,
}

impl Writer<'_> {
    /// Writes panel number `index` of the 16 `rows` that start at `[row, column]`.
    #[inline(always)]
    unsafe fn write(&self, rows: &Fragment<Bf16, TILE_N>, index: usize, [row, column]: [i32; 2]) {
        let panel = SharedTile::new(self.panels.element(index % 2));
        unsafe {
            tma::wait_read::<1>();
            warp::sync();
            rows.columns::<PANEL_N>(index).store(panel, [0, 0]);
            tma::fence();
            warp::sync();
            if warp::elect() {
                self.c
                    .store(panel, [row, column + (index * PANEL_N) as i32]);
                tma::commit();
            }
        }
    }
}
