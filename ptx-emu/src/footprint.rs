//! Which bytes of global memory a launch has read and written.

use crate::error::Result;
use crate::machine::{Place, WarpView};
use crate::observe::{Event, Observer};
use crate::race::AccessKind;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// The global memory that a launch accessed. Each list is in order, and no two of its ranges touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// By loads of any kind, and by copies.
    pub reads: Vec<Range<u64>>,
    /// By plain stores, and by copies.
    pub writes: Vec<Range<u64>>,
    /// By atomics, reductions, and stores that are atomic or volatile.
    pub atomics: Vec<Range<u64>>,
}

impl Footprint {
    fn lists(&mut self) -> [&mut Vec<Range<u64>>; 3] {
        [&mut self.reads, &mut self.writes, &mut self.atomics]
    }
}

/// Whether `next`, which starts no earlier, could be made part of `range`, and now is.
fn absorb(range: &mut Range<u64>, next: &Range<u64>) -> bool {
    let touches = (range.start..=range.end).contains(&next.start);
    range.end = if touches {
        range.end.max(next.end)
    } else {
        range.end
    };
    touches
}

fn merge(ranges: &mut Vec<Range<u64>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, range| absorb(range, next));
}

pub struct FootprintRecorder<'a> {
    own: Footprint,
    all: &'a Mutex<Footprint>,
}

impl<'a> FootprintRecorder<'a> {
    pub fn new(all: &'a Mutex<Footprint>) -> Self {
        FootprintRecorder {
            own: Footprint::default(),
            all,
        }
    }
}

fn add(ranges: &mut Vec<Range<u64>>, view: &WarpView, place: Place, len: usize) {
    let Place::Global(address) = place else {
        return;
    };
    let new = address..address + len as u64;
    let is_writable = view
        .context
        .memory
        .find(address, len)
        .is_some_and(|found| !found.0.is_read_only());
    if !is_writable || ranges.last_mut().is_some_and(|last| absorb(last, &new)) {
        return;
    }
    if ranges.len() == ranges.capacity() {
        merge(ranges);
        ranges.reserve(ranges.len().max(1024));
    }
    ranges.push(new);
}

impl Observer for FootprintRecorder<'_> {
    #[inline(never)]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let Footprint {
            reads,
            writes,
            atomics,
        } = &mut self.own;
        match *event {
            Event::Access {
                span,
                kind: AccessKind::Write,
                ..
            } => add(writes, view, span.place, span.len()),
            Event::Access { span, kind, .. } => add(
                if kind.writes() { atomics } else { reads },
                view,
                span.place,
                span.len(),
            ),
            Event::Copy { transfer, .. } => {
                let written = if transfer.reduction.is_some() {
                    atomics
                } else {
                    writes
                };
                for piece in &transfer.pieces {
                    piece
                        .from
                        .into_iter()
                        .for_each(|from| add(reads, view, from, piece.len));
                    add(written, view, piece.to, piece.len);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self) {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        for (all, own) in all.lists().into_iter().zip(self.own.lists()) {
            all.append(own);
            merge(all);
        }
    }
}
