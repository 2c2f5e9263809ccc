//! A warp, and the choice of which of its splits runs.
//!
//! Lanes that part at a branch are held at its post-dominator until the rest arrive, as on a GPU.
//! The hold is lifted if the rest turn out to wait for them, so every thread makes progress.

use super::context::Context;
use super::register::Register;
use super::stack::Stack;
use crate::program::Program;
use std::hash::{Hash, Hasher};

/// Why a split gave up the rest of its warp's turn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pause {
    /// For other warps.
    Blocked,
    /// For other lanes of this warp.
    Gathering,
    /// It polled, and saw what it had seen before.
    Spinning,
    /// It used up the turn, so other splits go first in the next.
    Preempted,
    /// For good: it used uninitialised memory.
    Faulted,
}

/// Lanes that are at the same op, and run it together.
#[derive(Clone, Copy, Hash)]
pub struct WarpSplit {
    pub pc: u32,
    /// The depth of calls.
    pub depth: u32,
    pub mask: u32,
    pub pause: Option<Pause>,
}

/// Lanes that will meet again.
#[derive(Clone, Copy)]
pub struct Join {
    pub pc: u32,
    pub depth: u32,
    pub mask: u32,
}

/// How often a lane has arrived and waited at the cluster's barrier.
#[derive(Default)]
pub struct ClusterBarrierCounts {
    pub arrivals: u32,
    pub waits: u32,
}

pub struct Warp {
    /// In the cluster.
    pub number: usize,
    /// In the block.
    pub index: usize,
    /// The block's number in the grid.
    pub block: u32,
    /// The block's rank in the cluster.
    pub rank: usize,
    pub registers: Vec<Register>,
    pub live: u32,
    /// All but the one that is running.
    pub splits: Vec<WarpSplit>,
    /// Innermost last.
    pub joins: Vec<Join>,
    /// For each lane, if the program has a stack.
    pub stacks: Vec<Stack>,
    /// For each lane; empty until first needed.
    pub cluster_barrier: Vec<ClusterBarrierCounts>,
    /// The named barrier that it last arrived at.
    pub barrier: usize,
    /// Whether it has run a `wgmma`.
    pub has_multiplied: bool,
    pub polls: Polls,
    /// Whether it has done more than poll since its last backward branch.
    pub acted: bool,
}

/// Recognises a loop that looks at the same things and sees the same values again.
#[derive(Default)]
pub struct Polls {
    /// A hash of the polls since the last backward branch, or 0.
    current: u64,
    recent: [u32; 8],
    /// The op and the generic address of the latest.
    pub last: Option<(u32, u64)>,
}

impl Polls {
    pub fn note(&mut self, pc: u32, address: u64, value: u64) {
        self.last = Some((pc, address));
        for part in [pc.into(), address, value] {
            self.current =
                (self.current.rotate_left(23) ^ part).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
        }
    }

    /// Ends an iteration, and says whether it repeated a recent one.
    #[inline]
    pub fn repeats(&mut self) -> bool {
        let hash = std::mem::take(&mut self.current);
        let tag = (hash >> 29) as u32;
        hash != 0 && std::mem::replace(&mut self.recent[(hash >> 61) as usize], tag) == tag
    }
}

impl Warp {
    pub fn new(context: &Context, number: usize) -> Self {
        let (shape, program) = (&context.shape, context.program);
        let (rank, index) = (number / shape.warps(), number % shape.warps());
        let (kernel, mut registers) = (
            &program.functions[0],
            vec![Register([0; 32]); program.registers],
        );
        for &(special, reg) in &program.specials {
            *registers[reg.index()] =
                special.values(shape, &program.shared, rank as u32, 32 * index as u32);
        }
        *registers[kernel.frame.index()] = [Stack::kernel_base(kernel).into(); 32];
        Warp {
            number,
            index,
            rank,
            registers,
            block: 0,
            live: 0,
            splits: Vec::new(),
            joins: Vec::new(),
            stacks: (0..if program.has_stack { 32 } else { 0 })
                .map(|_| Stack::default())
                .collect(),
            cluster_barrier: Vec::new(),
            barrier: 0,
            has_multiplied: false,
            polls: Polls::default(),
            acted: false,
        }
    }

    /// Makes this a warp of another cluster, with nothing left of the one before. `sibling` is
    /// another warp of its block that has already started.
    pub fn start(&mut self, context: &Context, cluster: u32, sibling: Option<&Warp>) {
        let (shape, program, thread) = (&context.shape, context.program, self.thread(0));
        self.block = cluster * shape.ranks() + self.rank as u32;
        self.live = u32::MAX >> (32 - (shape.threads() - thread).min(32));
        self.splits.clear();
        self.splits.push(WarpSplit {
            pc: 0,
            depth: 0,
            mask: self.live,
            pause: None,
        });
        self.joins.clear();
        program
            .zeroed
            .iter()
            .for_each(|reg| *self.registers[reg.index()] = [0; 32]);
        for &(special, reg) in program
            .specials
            .iter()
            .filter(|it| it.0.depends_on_cluster())
        {
            *self.registers[reg.index()] = match sibling {
                Some(sibling) => *sibling.registers[reg.index()],
                None => special.values(shape, &program.shared, self.block, thread),
            };
        }
        self.stacks
            .iter_mut()
            .for_each(|stack| stack.restart(&program.functions[0]));
        self.cluster_barrier.clear();
        (self.has_multiplied, self.polls, self.acted) = Default::default();
    }

    /// A lane's number in the block.
    pub fn thread(&self, lane: usize) -> u32 {
        (32 * self.index + lane) as u32
    }

    /// Hashes all that decides what the threads will do.
    pub fn hash_threads(&self, program: &Program, hasher: &mut impl Hasher) {
        self.splits.hash(hasher);
        program
            .deciding
            .iter()
            .for_each(|reg| self.registers[reg.index()].hash(hasher));
        self.stacks
            .iter()
            .for_each(|stack| stack.bytes.hash(hasher));
    }

    /// Asks that `split`'s lanes meet at `pc`.
    pub fn expect_join(&mut self, split: &WarpSplit, pc: u32) {
        let WarpSplit { depth, mask, .. } = *split;
        let covers = |join: &Join| (join.pc, join.depth) == (pc, depth) && mask & !join.mask == 0;
        if !self.joins.iter().any(covers) {
            self.joins.push(Join { pc, depth, mask });
        }
    }

    /// The join that holds `split`.
    pub fn holder(&self, split: &WarpSplit) -> Option<usize> {
        self.joins.iter().rposition(|join| {
            let is_here =
                (join.pc, join.depth) == (split.pc, split.depth) && join.mask & split.mask != 0;
            is_here && join.mask & self.live & !split.mask != 0
        })
    }

    /// Lifts the innermost hold, and says whether there was one.
    pub fn release_held(&mut self) -> bool {
        let join = self
            .splits
            .iter()
            .filter_map(|split| self.holder(split))
            .max();
        join.map(|join| self.joins.remove(join)).is_some()
    }

    /// Merges splits that have met, and takes out the runnable one that is furthest behind.
    pub fn pick(&mut self) -> Option<WarpSplit> {
        if let [only] = self.splits[..] {
            self.joins.clear();
            return self.splits.pop_if(|_| only.pause.is_none());
        }
        self.splits
            .sort_unstable_by_key(|split| (!split.depth, split.pc, split.mask));
        self.splits.dedup_by(|later, kept| {
            let has_faulted = [later.pause, kept.pause].contains(&Some(Pause::Faulted));
            let meet = (later.pc, later.depth) == (kept.pc, kept.depth) && !has_faulted;
            if meet {
                kept.mask |= later.mask;
                kept.pause = kept.pause.filter(|_| later.pause.is_some());
            }
            meet
        });
        let (live, splits) = (self.live, &self.splits);
        self.joins.retain(|join| {
            splits
                .iter()
                .all(|split| join.mask & live & !split.mask != 0)
        });
        let is_ready = |split: &WarpSplit| split.pause.is_none() && self.holder(split).is_none();
        let index = self.splits.iter().position(is_ready)?;
        Some(self.splits.remove(index))
    }

    /// Ends the pauses that pass a test, and says whether there were any.
    pub fn resume(&mut self, test: impl Fn(Pause) -> bool) -> bool {
        let resumed = self
            .splits
            .iter_mut()
            .filter_map(|split| split.pause.take_if(|pause| test(*pause)));
        resumed.count() > 0
    }
}
