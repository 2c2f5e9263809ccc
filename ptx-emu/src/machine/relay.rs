//! Lets clusters that talk through global memory run on several cores, with the results of one.
//!
//! A cluster can learn of another only through a strong access to global memory, unless the kernel
//! has a race. So what it does before its first such access and after its last can run at any time.
//! In between it needs the baton, which goes round in the order in which one core would run them.
//!
//! A run that cannot keep to this is undone, and repeated on one core: after any fault, and when a
//! cluster waits for another.

use super::journal::Journal;
use crate::memory::{Memory, slot_of};
use crate::program::{Action, Op, Program, Space, Update};
use std::collections::HashSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How far a cluster has got.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Leg {
    #[default]
    Before,
    /// Some warps are at their first strong access. They stay there while the others catch up.
    Ready,
    /// With the cluster's steps at the start of this leg.
    Holding(u64),
    /// With the steps that it held the baton for.
    After(u64),
}

/// Which ops need the baton. One core keeps to the same legs, so that it runs the same schedule.
pub struct Legs {
    pub needs_baton: Vec<bool>,
    /// Whether such an op can follow from this one on.
    pub leads_to_baton: Vec<bool>,
}

impl Legs {
    /// Nothing, if the program's clusters have other ways to talk.
    pub fn of(program: &Program) -> Option<Self> {
        let ops = &program.ops;
        let is_unusual = |op: &Op| {
            use Action::*;
            matches!(
                op.action,
                Bulk(_)
                    | Tensor(_)
                    | StoreAsync(_)
                    | Multimem(_)
                    | Fabric(_)
                    | SurfaceAccess(_)
                    | TryCancel { .. }
            )
        };
        if !program.blocks_interact || ops.iter().any(is_unusual) {
            return None;
        }
        let is_global = |space| matches!(space, Space::Generic | Space::Global);
        let swapped = Vec::from_iter(ops.iter().filter_map(|op| match &op.action {
            Action::Atomic(it)
                if matches!(it.update, Update::CompareAndSwap { .. })
                    && is_global(it.access.space) =>
            {
                Some((it.address, it.access.offset))
            }
            _ => None,
        }));
        let needs_baton = Vec::from_iter(ops.iter().map(|op| {
            // A guess at the loads that `Baton::contested` would hold up, with the rest of the cluster.
            let is_first_guess = matches!(&op.action, Action::Load(it) if swapped.contains(&(it.address, it.access.offset)));
            let access = op.action.access().filter(|it| is_global(it.space));
            access.is_some_and(|it| it.order.scope.is_some() || is_first_guess)
        }));
        // Any plain load could be of what another cluster swaps.
        let mut leads = vec![!swapped.is_empty(); ops.len() + 1];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (pc, op) in ops.iter().enumerate().rev() {
                let (jumps_there, goes_on) = match &op.action {
                    Action::Branch { target, .. } => (leads[*target as usize], op.guard.is_some()),
                    Action::Table { targets, .. } => {
                        (targets.iter().any(|&it| leads[it as usize]), true)
                    }
                    Action::Call(_) | Action::Return => (true, true),
                    Action::Exit | Action::Trap | Action::Assert { .. } | Action::Panic { .. } => {
                        (false, op.guard.is_some())
                    }
                    _ => (needs_baton[pc], true),
                };
                if !leads[pc] && (jumps_there || goes_on && leads[pc + 1]) {
                    (leads[pc], has_changed) = (true, true);
                }
            }
        }
        Some(Legs {
            needs_baton,
            leads_to_baton: leads,
        })
    }
}

/// After so many clusters, a run in which they do too little without the baton is given up.
const TRIAL_CLUSTERS: u32 = 16;
/// About what waking another core costs.
const STEPS_FOR_A_PASS: u64 = 200;

/// The clusters that one core would have resident, and whose go it would be.
#[derive(Default)]
struct Ring {
    members: Vec<u32>,
    at: usize,
    /// The first cluster that has not been a member.
    next: u32,
    /// Those that want no further go.
    leaving: HashSet<u32>,
    is_abandoned: bool,
    newly_contested: Option<usize>,
    passes: u64,
    finished: u32,
    /// What those ran without the baton.
    free_steps: u64,
}

pub struct Baton {
    ring: Mutex<Ring>,
    passed: Condvar,
    width: usize,
    clusters: u32,
    /// The allocations in which the kernel compares and swaps. The plain load that starts such a loop
    /// counts as no race, so every access to these needs the baton.
    contested: Vec<usize>,
    pub journal: Journal,
}

impl Baton {
    /// `width` clusters are resident at once.
    pub fn new(memory: &Memory, width: usize, clusters: u32, contested: Vec<usize>) -> Self {
        let baton = Baton {
            ring: Mutex::default(),
            passed: Condvar::new(),
            width,
            clusters,
            contested,
            journal: Journal::new(memory),
        };
        baton.change(|_| {});
        baton
    }

    fn lock(&self) -> MutexGuard<'_, Ring> {
        self.ring.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the ring, and gives the baton to the next cluster that may want it.
    fn change(&self, change: impl FnOnce(&mut Ring)) {
        let ring = &mut *self.lock();
        change(ring);
        loop {
            if ring.at >= ring.members.len() {
                let new = (ring.next..self.clusters).take(self.width - ring.members.len());
                ring.next += new.len() as u32;
                ring.members.extend(new);
                ring.at = 0;
            }
            match ring.members.get(ring.at) {
                Some(holder) if ring.leaving.remove(holder) => ring.members.remove(ring.at),
                _ => break,
            };
        }
        self.passed.notify_all();
    }

    pub fn wait(&self, cluster: u32) {
        let must_wait =
            |ring: &mut Ring| ring.members.get(ring.at) != Some(&cluster) && !ring.is_abandoned;
        drop(self.passed.wait_while(self.lock(), must_wait));
    }

    /// Ends the holder's go, and waits for its next.
    pub fn pass(&self, cluster: u32) {
        self.change(|ring| (ring.at, ring.passes) = (ring.at + 1, ring.passes + 1));
        self.wait(cluster);
    }

    /// The cluster need not hold the baton.
    pub fn leave(&self, cluster: u32) {
        self.change(|ring| ring.leaving.extend([cluster]));
    }

    /// Notes a cluster's end after so many steps. Says whether several cores are still worth it.
    pub fn finish(&self, cluster: u32, leg: Leg, steps: u64) -> bool {
        if !matches!(leg, Leg::After(_)) {
            self.leave(cluster);
        }
        let (free, passes) = match leg {
            Leg::Before | Leg::Ready => (steps, 0),
            Leg::Holding(since) => (since, 1),
            Leg::After(held) => (steps - held, 1),
        };
        let ring = &mut *self.lock();
        (ring.free_steps, ring.passes) = (ring.free_steps + free, ring.passes + passes);
        ring.finished += 1;
        ring.finished != TRIAL_CLUSTERS || ring.free_steps >= STEPS_FOR_A_PASS * ring.passes
    }

    /// The run will be undone, so nothing need wait any more.
    pub fn abandon(&self) {
        self.change(|ring| ring.is_abandoned = true);
    }

    #[inline]
    pub fn is_contested(&self, address: u64) -> bool {
        self.contested.contains(&slot_of(address))
    }

    /// Notes a compare-and-swap in an allocation that is not known to be contested.
    pub fn contest(&self, address: u64) {
        self.lock().newly_contested = Some(slot_of(address));
    }

    /// Undoes the run. Gives the contested allocations, if it is worth another try with those.
    pub fn undo(mut self, memory: &Memory) -> Option<Vec<usize>> {
        let new = self.lock().newly_contested;
        self.journal.undo(memory);
        self.contested.push(new?);
        Some(self.contested)
    }
}
