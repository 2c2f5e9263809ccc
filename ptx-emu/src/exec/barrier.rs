//! The named barriers of a block, the barrier of a cluster, and exits, which count towards both.

use super::collective::tally;
use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{first_lane, lanes, select};
use crate::machine::{Arrival, NamedBarrier, Pause, WarpSplit};
use crate::observe::Event;
use crate::program::{Reg, Tally};

const NAMED_BARRIERS: usize = 16;

impl Turn<'_, '_> {
    /// The whole warp arrives. `expected` counts threads, and `trues` the predicates that hold.
    pub fn barrier_arrive(
        &mut self,
        id: usize,
        expected: u32,
        trues: u32,
        waits: bool,
        one_place: bool,
    ) -> Result<()> {
        let (warp, lane) = (self.warp.index, first_lane(self.warp.live));
        if id >= NAMED_BARRIERS || !expected.is_multiple_of(32) {
            let message = format!(
                "barrier {id} for {expected} threads: barriers go up to 15, and count whole warps"
            );
            return Err(self.fault(FaultKind::Misuse, lane, message));
        }
        let block = &mut self.cluster.blocks[self.warp.rank];
        block
            .barriers
            .resize_with(block.barriers.len().max(id + 1), NamedBarrier::default);
        block.released.resize(self.context.shape.warps(), None);
        let barrier = &mut block.barriers[id];
        let first = *barrier.first.get_or_insert(Arrival {
            thread: self.warp.thread(lane),
            pc: self.pc,
            one_place,
        });
        if (one_place || first.one_place) && first.pc != self.pc {
            let message =
                "threads of a block meet at different barriers, but must all reach the same one";
            let other = self
                .context
                .site(self.warp.block, first.thread, &[first.pc]);
            return Err(self
                .view()
                .fault_with(FaultKind::Divergence, lane, message, other));
        }
        (barrier.arrived, barrier.expected) = (barrier.arrived + 1, expected);
        barrier.result.trues += trues;
        barrier.result.threads += self.warp.live.count_ones();
        if waits {
            barrier.waiting |= 1 << warp;
            (block.released[warp], self.warp.barrier) = (None, id);
        }
        self.acted();
        self.notify(Event::BarrierArrive { id })?;
        self.complete_barrier(id)
    }

    fn complete_barrier(&mut self, id: usize) -> Result<()> {
        let block = &mut self.cluster.blocks[self.warp.rank];
        let NamedBarrier {
            arrived,
            expected,
            waiting,
            result,
            ..
        } = block.barriers[id];
        let whole_block = expected == 0;
        if arrived == 0
            || arrived
                < if whole_block {
                    block.live_warps
                } else {
                    expected / 32
                }
        {
            return Ok(());
        }
        block.barriers[id] = NamedBarrier::default();
        lanes(waiting).for_each(|warp| block.released[warp] = Some(result));
        self.notify(Event::BarrierComplete {
            id,
            waiting,
            whole_block,
        })
    }

    pub fn barrier_wait(
        &mut self,
        kind: Tally,
        result: Option<Reg>,
        split: &mut WarpSplit,
    ) -> Result<()> {
        let Some(outcome) = self.cluster.blocks[self.warp.rank].released[self.warp.index] else {
            return self.retry(split, Pause::Blocked);
        };
        if let Some(result) = result {
            self.set(
                result,
                split.mask,
                &[tally(kind, outcome.trues, outcome.threads); 32],
            );
        }
        self.notify(Event::BarrierLeave { lanes: split.mask })
    }

    /// The lanes of `mask` that have arrived at the cluster's barrier in its present phase.
    fn arrived_lanes(&self, mask: u32) -> u32 {
        let (counts, phase) = (&self.warp.cluster_barrier, self.cluster.barrier.phase);
        if counts.is_empty() {
            0
        } else {
            select(mask, |lane| counts[lane].arrivals > phase)
        }
    }

    pub fn cluster_arrive(&mut self, mask: u32, release: bool) -> Result<()> {
        if let Some(lane) = lanes(self.arrived_lanes(mask)).next() {
            let message = "a second arrival at the cluster's barrier, with no wait between";
            return Err(self.fault(FaultKind::Misuse, lane, message));
        }
        self.warp.cluster_barrier.resize_with(32, Default::default);
        lanes(mask).for_each(|lane| self.warp.cluster_barrier[lane].arrivals += 1);
        self.cluster.barrier.arrived += mask.count_ones();
        self.acted();
        self.notify(Event::ClusterArrive {
            lanes: mask,
            release,
        })?;
        self.complete_cluster_barrier()
    }

    fn complete_cluster_barrier(&mut self) -> Result<()> {
        let barrier = &mut self.cluster.barrier;
        if barrier.arrived == 0 || barrier.arrived != barrier.live {
            return Ok(());
        }
        (barrier.arrived, barrier.phase) = (0, barrier.phase + 1);
        self.notify(Event::ClusterComplete)
    }

    pub fn cluster_wait(&mut self, split: &mut WarpSplit) -> Result<()> {
        let (counts, phase) = (&mut self.warp.cluster_barrier, self.cluster.barrier.phase);
        counts.resize_with(32, Default::default);
        let early = select(split.mask, |lane| counts[lane].waits >= phase);
        if early == split.mask {
            return self.retry(split, Pause::Blocked);
        }
        if early != 0 {
            let (pc, pause) = (self.pc, Some(Pause::Blocked));
            self.warp.splits.push(WarpSplit {
                pc,
                mask: early,
                pause,
                ..*split
            });
            split.mask &= !early;
        }
        lanes(split.mask).for_each(|lane| counts[lane].waits += 1);
        self.notify(Event::ClusterLeave { lanes: split.mask })
    }

    pub fn exit(&mut self, mask: u32) -> Result<()> {
        self.warp.live &= !mask;
        if self.warp.live == 0 {
            let block = &mut self.cluster.blocks[self.warp.rank];
            block.live_warps -= 1;
            block.registers[self.warp.index] = Some(0);
        }
        self.acted();
        self.notify(Event::Exit { lanes: mask })?;
        if self.cluster.blocks[self.warp.rank].live_warps == 0 {
            self.refuse_leak(first_lane(mask))?;
            self.refuse_unfinished_fabric(first_lane(mask))?;
        }
        if !self.program.has_barriers {
            return Ok(());
        }
        let barriers = self.cluster.blocks[self.warp.rank].barriers.len();
        (0..barriers).try_for_each(|id| self.complete_barrier(id))?;
        self.cluster.barrier.arrived -= self.arrived_lanes(mask).count_ones();
        self.cluster.barrier.live -= mask.count_ones();
        self.complete_cluster_barrier()
    }
}
