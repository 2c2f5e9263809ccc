//! Lets clusters on several cores add to the same global memory, in a repeatable order.
//!
//! A reduction whose result nothing uses can be put off. Each cluster logs its own, and the logs are
//! applied in the order of the clusters, which is the order of a run on one core. Before a cluster
//! accesses a place in any other way, it applies what it has logged for that place. No other cluster
//! can have logged anything for it, unless the kernel has a race.

use crate::alu::Reduction;
use crate::memory::{Memory, slot_of};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Beyond so many entries in one log, or in all finished ones, a core waits for earlier clusters.
const MOST_ENTRIES: usize = 1 << 20;
/// No element crosses a multiple of this.
const CHUNK_BYTES: u64 = 8;

#[derive(Clone, Copy)]
struct Entry {
    address: u64,
    operand: u64,
    reduction: Reduction,
}

impl Entry {
    fn apply(self, memory: &Memory) {
        let (mut bytes, size) = ([0; 8], self.reduction.bytes());
        if let Some((allocation, offset)) = memory.find(self.address, size) {
            allocation.read(offset, &mut bytes[..size]);
            self.reduction
                .combine(&mut bytes[..size], &self.operand.to_le_bytes(), true);
            allocation.write(offset, &bytes[..size]);
        }
    }
}

/// One cluster's reductions. Those that have been applied early are `None`.
#[derive(Default)]
pub struct Log {
    entries: Vec<Option<Entry>>,
    /// For each allocation with entries, the addresses that they lie between.
    extents: Vec<Range<u64>>,
    /// The places of the first `indexed` entries, by chunk of memory.
    index: HashMap<u64, Vec<usize>>,
    indexed: usize,
}

impl Log {
    pub fn push(&mut self, address: u64, operand: u64, reduction: Reduction) {
        self.entries.push(Some(Entry {
            address,
            operand,
            reduction,
        }));
        let end = address + reduction.bytes() as u64;
        match self
            .extents
            .iter_mut()
            .find(|extent| slot_of(extent.start) == slot_of(address))
        {
            Some(extent) => *extent = extent.start.min(address)..extent.end.max(end),
            None => self.extents.push(address..end),
        }
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() > MOST_ENTRIES
    }

    /// Applies the entries for these bytes now.
    #[inline]
    pub fn settle(&mut self, memory: &Memory, address: u64, len: usize) {
        let end = address + len as u64;
        if self
            .extents
            .iter()
            .any(|extent| extent.start < end && address < extent.end)
        {
            self.apply_between(memory, address, end);
        }
    }

    fn apply_between(&mut self, memory: &Memory, start: u64, end: u64) {
        for (at, entry) in self.entries.iter().enumerate().skip(self.indexed) {
            entry.iter().for_each(|entry| {
                self.index
                    .entry(entry.address / CHUNK_BYTES)
                    .or_default()
                    .push(at)
            });
        }
        self.indexed = self.entries.len();
        let overlaps = |entry: &mut Entry| {
            entry.address < end && start < entry.address + entry.reduction.bytes() as u64
        };
        for chunk in start / CHUNK_BYTES..end.div_ceil(CHUNK_BYTES) {
            let Some(places) = self.index.get_mut(&chunk) else {
                continue;
            };
            places.retain(|&at| {
                self.entries[at]
                    .take_if(overlaps)
                    .map(|entry| entry.apply(memory))
                    .is_none()
            });
        }
    }

    fn apply(self, memory: &Memory) {
        self.entries
            .into_iter()
            .flatten()
            .for_each(|entry| entry.apply(memory));
    }
}

#[derive(Default)]
struct State {
    /// The first cluster whose log has not been applied.
    next: u32,
    /// The logs of later clusters that have finished, and how many entries those hold.
    finished: BTreeMap<u32, Log>,
    waiting_entries: usize,
    is_abandoned: bool,
}

/// Applies the logs of a launch in order.
#[derive(Default)]
pub struct Sequencer {
    state: Mutex<State>,
    advanced: Condvar,
}

impl Sequencer {
    /// Waits until it is `cluster`'s turn, or `may_skip` holds.
    fn wait(&self, cluster: u32, may_skip: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let must_wait =
            |state: &mut State| state.next != cluster && !state.is_abandoned && !may_skip(state);
        self.advanced
            .wait_while(state, must_wait)
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies what a cluster that is still running has logged so far.
    pub fn flush(&self, memory: &Memory, cluster: u32, log: Log) {
        let _turn = self.wait(cluster, |_| false);
        log.apply(memory);
    }

    pub fn finish(&self, memory: &Memory, cluster: u32, log: Log) {
        let state = &mut *self.wait(cluster, |state| state.waiting_entries < MOST_ENTRIES);
        state.waiting_entries += 1 + log.entries.len();
        state.finished.insert(cluster, log);
        while let Some(log) = state.finished.remove(&state.next) {
            state.waiting_entries -= 1 + log.entries.len();
            log.apply(memory);
            state.next += 1;
        }
        self.advanced.notify_all();
    }

    /// Some cluster will never finish, so none may wait for it.
    pub fn abandon(&self) {
        self.wait(0, |_| true).is_abandoned = true;
        self.advanced.notify_all();
    }
}
