//! The earlier accesses to each line of memory.

use super::record::{AccessKind, Accessor, Record};
use super::view::Scope;
use std::cmp::Reverse;

pub const LINE_BYTES: usize = 128;

/// The fewest reads that are worth compacting.
const FEW_READS: usize = 16;

/// The bytes of a line from `start` to `end`, as a mask. Either may lie outside.
#[inline]
fn byte_range(start: isize, end: isize) -> u128 {
    let from = |at: isize| u128::MAX.unbounded_shl(at.clamp(0, LINE_BYTES as isize) as u32);
    from(start) & !from(end)
}

/// One access to some bytes of a line.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub bytes: u128,
    pub record: Record,
    /// Where lane 0's bytes would start, relative to the line.
    origin: i16,
    /// From one lane's bytes to the next's; 0 if all lanes access all the bytes.
    stride: u8,
}

/// An earlier access that nothing orders before the present one.
#[derive(Debug)]
pub struct Conflict {
    /// With only the unordered lanes.
    pub earlier: Record,
    /// A lane of the present access.
    pub lane: usize,
    /// In the line.
    pub offset: usize,
}

impl Entry {
    /// An access of `len` bytes in all, which starts at `start`, relative to the line. With a
    /// `stride`, the record's lanes are neighbours that access so many bytes each.
    #[inline]
    pub fn new(record: Record, start: isize, len: usize, stride: usize) -> Self {
        let stride = if record.lanes.is_power_of_two() {
            0
        } else {
            stride
        };
        let origin = start - (record.lanes.trailing_zeros() as usize * stride) as isize;
        Entry {
            bytes: byte_range(start, start + len as isize),
            record,
            origin: if stride == 0 { 0 } else { origin as i16 },
            stride: stride as u8,
        }
    }

    /// The lanes that accessed the byte at `offset`, and all the bytes that those accessed.
    fn at(&self, offset: u32) -> (u32, u128) {
        let (origin, stride) = (isize::from(self.origin), isize::from(self.stride));
        match (offset as isize - origin).checked_div(stride) {
            None => (self.record.lanes, u128::MAX),
            Some(lane) => (
                1 << lane,
                byte_range(origin + lane * stride, origin + (lane + 1) * stride),
            ),
        }
    }

    /// Splits `bytes` into the parts that the same lanes accessed.
    pub fn parts(&self, mut bytes: u128) -> impl Iterator<Item = (u32, u128)> {
        std::iter::from_fn(move || {
            let (lanes, theirs) = (bytes != 0).then(|| self.at(bytes.trailing_zeros()))?;
            let part = bytes & theirs;
            bytes &= !part;
            Some((lanes, part))
        })
    }

    fn has_layout_of(&self, other: &Entry) -> bool {
        (self.origin, self.stride) == (other.origin, other.stride)
    }

    /// Fails if this earlier access races with `new`. `is_unchanged` says of some bytes whether `new`
    /// stores what they already hold: threads may all write one value.
    #[inline]
    fn check(
        &self,
        new: &Entry,
        accessor: &Accessor,
        is_unchanged: &dyn Fn(u128) -> bool,
    ) -> Result<(), Conflict> {
        let (old, overlap) = (&self.record, self.bytes & new.bytes);
        let each_lane_its_own =
            || self.stride != 0 && self.has_layout_of(new) && accessor.is_own_warp(old);
        if overlap == 0 || accessor.tolerates(old, &new.record) || each_lane_its_own() {
            return Ok(());
        }
        let unknown = accessor.unknown(old);
        if unknown == 0 {
            return Ok(());
        }
        for (new_lanes, bytes) in new.parts(overlap) {
            for (lanes, bytes) in self.parts(bytes) {
                let lanes =
                    accessor.unordered(&Record { lanes, ..*old }, unknown & lanes, new_lanes);
                let rewrites =
                    || old.is_plain_store() && new.record.is_plain_store() && is_unchanged(bytes);
                if lanes != 0 && !rewrites() {
                    return Err(Conflict {
                        earlier: Record { lanes, ..*old },
                        lane: new_lanes.trailing_zeros() as usize,
                        offset: bytes.trailing_zeros() as usize,
                    });
                }
            }
        }
        Ok(())
    }

    /// Whether `other` is more of the same instruction's access, with neither spread over lanes.
    fn is_twin(&self, other: &Entry) -> bool {
        let lanes = self.record.lanes;
        (self.stride, other.stride) == (0, 0)
            && self.record
                == Record {
                    lanes,
                    ..other.record
                }
    }

    /// Takes in `other` if one entry can stand for both.
    fn absorb(&mut self, other: &Entry) -> bool {
        let fits = self.is_twin(other)
            && (self.bytes == other.bytes || self.record.lanes == other.record.lanes);
        if fits {
            self.bytes |= other.bytes;
            self.record.lanes |= other.record.lanes;
        }
        fits
    }
}

/// Most lines of global memory see one access, and need no lists.
#[derive(Default)]
pub enum Line {
    #[default]
    Empty,
    One(Entry),
    Many(Box<History>),
}

#[derive(Default)]
pub struct History {
    writes: Vec<Entry>,
    reads: Vec<Entry>,
    /// The bytes that plain reads may cover, then strong reads of narrow scope, then of the grid's.
    read_bytes: [u128; 3],
    /// The bytes that need no more plain reads recorded.
    saturated: u128,
    /// The bytes that two clusters have updated blindly, and so need no more of that recorded.
    contended: u128,
    /// The length of `reads` after it was last compacted.
    compacted: usize,
}

impl Line {
    pub fn clear(&mut self) {
        match self {
            Line::Many(history) => {
                history.writes.clear();
                history.reads.clear();
                history.contended = 0;
                (history.read_bytes, history.saturated, history.compacted) = Default::default();
            }
            _ => *self = Line::Empty,
        }
    }

    /// The memory that it takes beyond its own size.
    #[inline]
    pub fn footprint(&self) -> usize {
        let Line::Many(history) = self else { return 0 };
        size_of::<History>()
            + (history.writes.capacity() + history.reads.capacity()) * size_of::<Entry>()
    }

    /// The writes whose bytes the line may still hold.
    pub fn writes(&self) -> &[Entry] {
        match self {
            Line::One(entry) if entry.record.kind.writes() => std::slice::from_ref(entry),
            Line::Many(history) => &history.writes,
            _ => &[],
        }
    }

    /// Checks an access against the earlier ones, and records it.
    #[inline]
    pub fn access(
        &mut self,
        new: Entry,
        accessor: &Accessor,
        is_unchanged: &dyn Fn(u128) -> bool,
    ) -> Result<(), Conflict> {
        match self {
            Line::Empty => *self = Line::One(new),
            Line::One(old)
                if new.record.kind == AccessKind::Write
                    && old.bytes & !new.bytes == 0
                    && !old.is_twin(&new) =>
            {
                old.check(&new, accessor, is_unchanged)?;
                *old = new;
            }
            Line::One(old) => {
                let mut history = Box::<History>::default();
                history.record(*old, accessor);
                let outcome = history.access(new, accessor, is_unchanged);
                *self = Line::Many(history);
                return outcome;
            }
            Line::Many(history) => return history.access(new, accessor, is_unchanged),
        }
        Ok(())
    }
}

impl History {
    fn access(
        &mut self,
        mut new: Entry,
        accessor: &Accessor,
        is_unchanged: &dyn Fn(u128) -> bool,
    ) -> Result<(), Conflict> {
        let (kind, [plain, narrow, wide]) = (new.record.kind, self.read_bytes);
        let is_blind = accessor.atomics_are_blind && kind == AccessKind::StrongWrite(Scope::Grid);
        if is_blind && new.bytes & !self.contended == 0 {
            return Ok(());
        }
        let conflicting_reads = match kind {
            AccessKind::Read | AccessKind::StrongRead(_) => 0,
            AccessKind::CompareAndSwap(Scope::Grid) => narrow,
            AccessKind::StrongWrite(Scope::Grid) => plain | narrow,
            _ => plain | narrow | wide,
        };
        let meets_reads = conflicting_reads & new.bytes != 0;
        let mut meets_writes = false;
        for old in self.writes.iter().filter(|old| old.bytes & new.bytes != 0) {
            old.check(&new, accessor, is_unchanged)?;
            meets_writes = true;
        }
        if meets_reads {
            self.reads
                .iter()
                .try_for_each(|old| old.check(&new, accessor, is_unchanged))?;
        }
        if meets_writes && kind != AccessKind::Read {
            self.writes.retain_mut(|old| {
                if is_blind
                    && old.record.block / accessor.ranks != new.record.block / accessor.ranks
                {
                    self.contended |= old.bytes & new.bytes;
                    return true;
                }
                if kind == AccessKind::Write
                    && old.bytes == new.bytes
                    && old.is_twin(&new)
                    && is_unchanged(new.bytes)
                {
                    new.record.lanes |= old.record.lanes;
                }
                if kind == AccessKind::Write || accessor.tolerates(&old.record, &new.record) {
                    old.bytes &= !new.bytes;
                }
                old.bytes != 0
            });
        }
        if meets_reads && kind == AccessKind::Write {
            self.reads.retain_mut(|old| {
                old.bytes &= !new.bytes;
                old.bytes != 0
            });
            self.read_bytes = self.read_bytes.map(|bytes| bytes & !new.bytes);
            self.compacted = self.compacted.min(self.reads.len());
        }
        self.record(new, accessor);
        Ok(())
    }

    fn record(&mut self, new: Entry, accessor: &Accessor) {
        let (list, class) = match new.record.kind {
            AccessKind::Read if new.bytes & !self.saturated == 0 => return,
            AccessKind::Read => (&mut self.reads, Some(0)),
            AccessKind::StrongRead(scope) => {
                (&mut self.reads, Some(1 + usize::from(scope == Scope::Grid)))
            }
            _ => (&mut self.writes, None),
        };
        if !list.last_mut().is_some_and(|last| last.absorb(&new)) {
            list.push(new);
        }
        if let Some(class) = class {
            self.read_bytes[class] |= new.bytes;
            if self.reads.len() >= FEW_READS.max(2 * self.compacted) {
                self.compact(accessor);
            }
        }
    }

    /// Drops the reads that invariant 3 does not need.
    fn compact(&mut self, accessor: &Accessor) {
        let key = |it: &Entry| {
            (
                it.record.block,
                it.record.agent,
                it.record.kind,
                it.stride,
                it.origin,
                it.bytes,
            )
        };
        self.reads
            .sort_unstable_by_key(|entry| (key(entry), Reverse(entry.record.time)));
        for alike in self.reads.chunk_by_mut(|a, b| key(a) == key(b)) {
            let mut newer = 0;
            for entry in alike {
                let lanes = if entry.stride == 0 {
                    entry.record.lanes
                } else {
                    u32::MAX
                };
                entry.record.lanes &= !newer;
                newer |= lanes;
            }
        }
        if accessor.clusters_are_independent {
            let cluster = |entry: &Entry| entry.record.block / accessor.ranks;
            let (mut once, mut twice) = (0, 0);
            for entries in self.reads.chunk_by_mut(|a, b| cluster(a) == cluster(b)) {
                let mut read = 0;
                for entry in entries
                    .iter_mut()
                    .filter(|it| it.record.kind == AccessKind::Read)
                {
                    entry.bytes &= !twice;
                    read |= entry.bytes;
                }
                (once, twice) = (once | read, twice | once & read);
            }
            self.saturated = twice;
        }
        self.reads
            .retain(|entry| entry.record.lanes != 0 && entry.bytes != 0);
        self.compacted = self.reads.len();
    }
}

#[cfg(test)]
#[path = "shadow_tests.rs"]
mod tests;
