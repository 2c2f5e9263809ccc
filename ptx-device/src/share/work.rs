//! The trait for work that can be dealt out, and its ranges and positions.

use core::iter::FusedIterator;
use core::ops::Range;

use crate::position::unflatten_sum;

/// Work that `warp::share`, `block::share` and `grid::share` deal out: of `n` threads, thread `t`
/// gets the items `t`, `t + n`, `t + 2n` and so on, so that neighbours access neighbours.
///
/// | The work | Its items |
/// | --- | --- |
/// | `start..end` | Indices |
/// | `&[T]` | Copies of the elements |
/// | A tuple of up to four slices | Tuples of elements, until one slice ends |
/// | `[rows, columns]`, or more sides | Positions, row by row |
///
/// For slices, `fold`, `for_each` and `sum` keep more loads in flight than a `for` loop does.
pub trait Share {
    /// One thread's items.
    type Own: Iterator;

    /// The items of thread `rank` out of `threads`.
    fn share(self, rank: usize, threads: usize) -> Self::Own;
}

/// One thread's share of a range.
#[derive(Clone)]
pub struct Indices {
    pub(super) start: usize,
    /// From `start` to the thread's next index.
    pub(super) offset: usize,
    pub(super) count: usize,
    pub(super) step: usize,
}

/// No loop lives to count this far. Below it sums cannot wrap, so the optimiser can unroll.
const FAR: usize = usize::MAX / 2;

impl Share for Range<usize> {
    type Own = Indices;

    #[inline(always)]
    fn share(self, rank: usize, threads: usize) -> Indices {
        Indices {
            start: self.start,
            offset: rank,
            count: self.end.saturating_sub(self.start).min(FAR),
            step: threads.min(FAR),
        }
    }
}

impl Iterator for Indices {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let offset = self.offset;
        if offset >= self.count {
            return None;
        }
        // SAFETY: `offset` and `step` are at most `FAR`, and `start + count` is at most the end.
        unsafe {
            self.offset = offset.unchecked_add(self.step);
            Some(self.start.unchecked_add(offset))
        }
    }
}

impl FusedIterator for Indices {}

/// One thread's share of the positions in an array.
#[derive(Clone)]
pub struct Positions<const D: usize> {
    sides: [u32; D],
    count: u32,
    /// The number of the first thread's next position.
    base: u32,
    rank: u32,
    step: u32,
}

impl<const D: usize> Positions<D> {
    /// The product of `sides`, and `threads`, are below 2³¹.
    #[inline(always)]
    pub(crate) fn new(sides: [u32; D], rank: u32, threads: u32) -> Self {
        Positions {
            sides,
            count: sides.into_iter().product(),
            base: 0,
            rank,
            step: threads,
        }
    }
}

impl<const D: usize> Share for [usize; D] {
    type Own = Positions<D>;

    /// It panics if there are 2³¹ positions or more.
    #[inline(always)]
    #[track_caller]
    fn share(self, rank: usize, threads: usize) -> Positions<D> {
        const MOST: usize = i32::MAX as usize;
        let count = self.into_iter().fold(1, usize::saturating_mul);
        assert!(count <= MOST, "too many positions to share: share a range");
        let narrow = |n: usize| n.min(MOST) as u32;
        let sides = self.map(|side| if count == 0 { 0 } else { side as u32 });
        Positions::new(sides, narrow(rank), narrow(threads))
    }
}

impl<const D: usize> Iterator for Positions<D> {
    type Item = [usize; D];

    #[inline(always)]
    fn next(&mut self) -> Option<[usize; D]> {
        if self.base >= self.count || self.base + self.rank >= self.count {
            return None;
        }
        let at = unflatten_sum(self.base, self.rank, self.sides);
        self.base += self.step;
        Some(at)
    }

    /// A loop whose count is a constant if the sides are, so that it unrolls.
    #[inline(always)]
    fn fold<B, F: FnMut(B, [usize; D]) -> B>(mut self, mut total: B, mut add: F) -> B {
        while self.base < self.count {
            if self.base + self.rank < self.count {
                total = add(total, unflatten_sum(self.base, self.rank, self.sides));
            }
            self.base += self.step;
        }
        total
    }
}

impl<const D: usize> FusedIterator for Positions<D> {}
