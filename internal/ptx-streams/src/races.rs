//! Finds work on two streams that CUDA may run in either order, where the order matters.
//!
//! Each stream keeps the footprints of its work until the host has waited for that work. New work
//! is compared with those that its stream's clock does not cover.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::clock::{Progress, Timeline};

/// Work on two streams that touches the same bytes, with no event between.
#[derive(Debug, thiserror::Error)]
#[error("race: {0}")]
pub struct Race(pub String);

/// The kinds of access, as the later work does them and as the earlier did.
const KINDS: [(&str, &str); 3] = [
    ("reads", "read"),
    ("writes", "wrote"),
    ("atomically updates", "atomically updated"),
];

/// The pairs of kinds that conflict: all but two reads, and two atomics.
const CONFLICTS: [(usize, usize); 7] = [(1, 1), (0, 1), (1, 0), (2, 1), (1, 2), (0, 2), (2, 0)];

/// The bytes that some work touched.
#[derive(Clone)]
pub struct Footprint {
    pub name: String,
    /// What it read, wrote and atomically updated, each sorted by their starts.
    pub ranges: [Vec<Range<u64>>; 3],
}

impl Footprint {
    pub fn new(name: String, mut ranges: [Vec<Range<u64>>; 3]) -> Self {
        for ranges in &mut ranges {
            ranges.retain(|range| !range.is_empty());
            ranges.sort_by_key(|range| range.start);
        }
        Footprint { name, ranges }
    }

    /// Fails if this and `earlier`, which nothing orders, conflict.
    pub fn check(&self, earlier: &Footprint) -> Result<(), Race> {
        for (later_kind, earlier_kind) in CONFLICTS {
            let (does, own) = (KINDS[later_kind].0, &self.ranges[later_kind]);
            let (did, other) = (KINDS[earlier_kind].1, &earlier.ranges[earlier_kind]);
            if let Some(Range { start, end }) = overlap(own, other) {
                return Err(Race(format!(
                    "{} {does} {} bytes at {start:#x} that {} {did} on another stream, and no \
                     event orders the two\n  have the stream `wait` for an event, or `join` the other",
                    self.name,
                    end - start,
                    earlier.name,
                )));
            }
        }
        Ok(())
    }
}

/// The first bytes that both sorted lists have.
pub fn overlap(mut a: &[Range<u64>], mut b: &[Range<u64>]) -> Option<Range<u64>> {
    loop {
        let (x, y) = (a.first()?, b.first()?);
        if x.end <= y.start {
            a = &a[1..];
        } else if y.end <= x.start {
            b = &b[1..];
        } else {
            return Some(x.start.max(y.start)..x.end.min(y.end));
        }
    }
}

/// One stream's work that the host has not waited for, each piece with its epoch.
struct Pending {
    stream: Arc<Progress>,
    work: VecDeque<(u64, Footprint)>,
}

#[derive(Default)]
pub struct Races(Vec<Pending>);

impl Races {
    /// Adds work that has run on `stream`, and reports its first race.
    pub fn add(&mut self, stream: &Timeline, footprint: Footprint) -> Result<(), Race> {
        self.0.retain_mut(|Pending { stream, work }| {
            work.drain(..work.partition_point(|(epoch, _)| stream.has_finished(*epoch)));
            !work.is_empty()
        });
        let mut unordered = self.0.iter().flat_map(|other| {
            let newest_first = other.work.iter().rev();
            newest_first.take_while(|(epoch, _)| !stream.is_after(&other.stream, *epoch))
        });
        let outcome = unordered.try_for_each(|(_, earlier)| footprint.check(earlier));
        let entry = (stream.progress.epoch(), footprint);
        match (self.0.iter_mut()).find(|own| Arc::ptr_eq(&own.stream, &stream.progress)) {
            Some(own) => own.work.push_back(entry),
            None => self.0.push(Pending {
                stream: stream.progress.clone(),
                work: [entry].into(),
            }),
        }
        outcome
    }
}
