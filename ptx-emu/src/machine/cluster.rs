//! All of a cluster but its warps: shared memory, barriers and copies in flight.

use super::place::{Place, split_shared};
use super::reductions::Log;
use super::relay::Leg;
use super::tensor_core::TensorCore;
use super::transfer::{Mbarrier, Queue, Submissions, Unsubmitted};
use crate::error::Error;
use crate::memory::Memory;
use std::collections::BTreeMap;

/// What memory holds before it is written: unlike zero, no lucky answer.
pub const GARBAGE: u8 = 0xA5;

/// Where a warp arrived at a barrier.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub thread: u32,
    pub pc: u32,
    /// Whether the whole block must arrive at that op.
    pub one_place: bool,
}

#[derive(Default)]
pub struct NamedBarrier {
    /// Warps, each of which counts as 32 threads.
    pub arrived: u32,
    /// Threads, or 0 for the whole block.
    pub expected: u32,
    /// A mask of warps.
    pub waiting: u32,
    pub first: Option<Arrival>,
    pub result: BarrierResult,
}

/// What a barrier's reduction is computed from.
#[derive(Clone, Copy, Default)]
pub struct BarrierResult {
    pub trues: u32,
    pub threads: u32,
}

#[derive(Default)]
pub struct ClusterBarrier {
    pub live: u32,
    pub arrived: u32,
    /// How often it has completed.
    pub phase: u32,
}

#[derive(Default)]
pub struct Block {
    pub shared: Vec<u8>,
    pub live_warps: u32,
    pub barriers: Vec<NamedBarrier>,
    /// For each warp, the result of the barrier that it waits at, once that has completed.
    pub released: Vec<Option<BarrierResult>>,
    /// For each warp, how many `wgmma` groups it has committed.
    pub wgmma_groups: [u32; 32],
    /// For each warp, the registers of a thread, once it has set them or exited.
    pub registers: [Option<u16>; 32],
}

#[derive(Default)]
pub struct ClusterState {
    pub index: u32,
    pub blocks: Vec<Block>,
    /// By rank; empty until first needed.
    pub tensor_cores: Vec<TensorCore>,
    pub barrier: ClusterBarrier,
    /// By shared address.
    pub mbarriers: BTreeMap<u32, Mbarrier>,
    /// By warp and lane, the `cp.async` and the bulk copies in groups; empty until first needed.
    pub queues: Vec<Vec<[Queue; 2]>>,
    pub unsubmitted: Vec<Unsubmitted>,
    /// By warp and lane.
    pub submissions: BTreeMap<(usize, usize), Submissions>,
    /// Numbers the asynchronous copies.
    pub sequence: u32,
    pub reductions: Log,
    pub leg: Leg,
    pub output: Vec<u8>,
    pub steps: u64,
    /// Time that has passed other than by steps.
    pub slept: u64,
    /// What the clock shows while it is stopped.
    pub stopped_clock: Option<u64>,
    /// Whether something happened in this round that a thread could be waiting for.
    pub progressed: bool,
    pub polled: bool,
    pub polled_global: bool,
    /// A use of uninitialised memory. Its lanes stop and the rest go on, since a write that comes
    /// too late is better reported as the race it is.
    pub deferred: Option<Box<Error>>,
}

impl ClusterState {
    pub fn time(&self) -> u64 {
        self.stopped_clock
            .unwrap_or(self.steps.wrapping_add(self.slept))
    }

    /// Reads a place that is known to be good, and not local.
    #[inline]
    pub fn read(&self, memory: &Memory, place: Place, bytes: &mut [u8]) {
        if let Place::Shared(address) = place {
            let (rank, offset) = split_shared(address);
            bytes.copy_from_slice(&self.blocks[rank].shared[offset..offset + bytes.len()]);
        } else if let Some((allocation, offset)) = memory.find(place.generic(), bytes.len()) {
            allocation.read(offset, bytes);
        }
    }

    /// Writes such a place.
    #[inline]
    pub fn write(&mut self, memory: &Memory, place: Place, bytes: &[u8]) {
        if let Place::Shared(address) = place {
            let (rank, offset) = split_shared(address);
            self.blocks[rank].shared[offset..offset + bytes.len()].copy_from_slice(bytes);
        } else if let Some((allocation, offset)) = memory.find(place.generic(), bytes.len()) {
            allocation.write(offset, bytes);
        }
    }
}
