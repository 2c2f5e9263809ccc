//! Which streams have used which bytes of an allocation.
//!
//! A borrow of a buffer ends when its work is queued, long before that work runs. The history
//! carries the borrow on: it says which streams new work has to wait for.

use std::ops::Range;
use std::sync::Arc;

use crate::stream::Stream;
use crate::work::Access;

/// The epoch of a use that may be queued at any later time, as by cudarc. No event covers it.
pub const OPEN: u64 = u64::MAX;

/// Beyond so many uses, each stream's are merged. That can add waits, and never loses one.
const MOST_USES: usize = 32;

struct Use {
    stream: Arc<Stream>,
    epoch: u64,
    range: Range<u64>,
    writes: bool,
    /// Whether the range also spans gaps between several uses.
    is_merged: bool,
}

#[derive(Default)]
pub struct History(Vec<Use>);

impl Use {
    #[inline]
    fn is_before(&self, stream: &Arc<Stream>) -> bool {
        Arc::ptr_eq(&self.stream, stream)
            || (stream.timeline).is_after(&self.stream.timeline.progress, self.epoch)
    }
}

impl History {
    /// The other streams with work that conflicts with `access`, and that `stream` is not after.
    /// It is lazy, so a stream that the caller has waited for meanwhile does not come again.
    #[inline]
    pub fn hazards<'a>(
        &'a self,
        stream: &'a Arc<Stream>,
        access: &'a Access,
    ) -> impl Iterator<Item = &'a Arc<Stream>> {
        let hazards = self.0.iter().filter(|earlier| {
            (earlier.writes || access.writes)
                && earlier.range.start < access.range.end
                && access.range.start < earlier.range.end
                && !earlier.is_before(stream)
        });
        hazards.map(|earlier| &earlier.stream)
    }

    /// Whether `stream` has made this very access in this epoch. Then none conflicts with it: work
    /// on another stream would have waited for it, and so ended the epoch.
    #[inline]
    pub fn repeats(&self, stream: &Arc<Stream>, epoch: u64, access: &Access) -> bool {
        self.0.iter().rev().any(|earlier| {
            (earlier.epoch, earlier.writes, &earlier.range) == (epoch, access.writes, &access.range)
                && Arc::ptr_eq(&earlier.stream, stream)
                && !earlier.is_merged
        })
    }

    /// Notes work that has been queued on `stream`.
    pub fn add(&mut self, stream: &Arc<Stream>, epoch: u64, access: &Access) {
        if self.repeats(stream, epoch, access) {
            return;
        }
        let Access { range, writes, .. } = access.clone();
        // Whatever conflicts with a use that this one covers and follows also conflicts with this.
        self.0.retain(|earlier| {
            let is_covered = range.start <= earlier.range.start && earlier.range.end <= range.end;
            let is_closed = earlier.epoch != OPEN;
            let is_replaced = is_covered && (writes || !earlier.writes && is_closed);
            !(earlier.stream.timeline.progress.has_finished(earlier.epoch)
                || is_replaced && earlier.is_before(stream))
        });
        self.0.push(Use {
            stream: stream.clone(),
            epoch,
            range,
            writes,
            is_merged: false,
        });
        if self.0.len() > MOST_USES {
            self.merge();
        }
    }

    fn merge(&mut self) {
        (self.0).sort_by_key(|entry| (Arc::as_ptr(&entry.stream), entry.writes));
        self.0.dedup_by(|next, kept| {
            let is_alike = Arc::ptr_eq(&next.stream, &kept.stream) && next.writes == kept.writes;
            if is_alike {
                kept.is_merged = true;
                kept.epoch = kept.epoch.max(next.epoch);
                kept.range =
                    kept.range.start.min(next.range.start)..kept.range.end.max(next.range.end);
            }
            is_alike
        });
    }
}
