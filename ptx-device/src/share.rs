//! Work that the threads of a group deal out among themselves.

use core::array::from_fn;
use core::iter::FusedIterator;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::{hint, slice};

use ptx_sys::DeviceCopy;

use self::sealed::{Indexed, Source};
use crate::position::{opaque, unflatten_sum};

/// Work that `warp::share`, `block::share` and `grid::share` deal out: of `n` threads, thread `t`
/// gets the items `t`, `t + n`, `t + 2n` and so on, so that neighbours access neighbours.
///
/// | The work | Its items |
/// | --- | --- |
/// | `start..end` | Indices |
/// | `&[T]` | Copies of the elements |
/// | `(&[A], &[B])` | Pairs of elements, until either slice ends |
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
    start: usize,
    offset: usize,
    count: usize,
    step: usize,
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

/// One thread's share of a slice, or of two side by side.
#[derive(Clone)]
pub struct Values<S> {
    source: S,
    indices: Indices,
}

mod sealed {
    pub trait Source: Copy {
        type Item;

        fn length(self) -> usize;

        /// # Safety
        /// `index` is below the length.
        unsafe fn item(self, index: usize) -> Self::Item;
    }

    #[derive(Clone, Copy)]
    pub struct Indexed<S>(pub(super) S);
}

impl<T: Copy> Source for &[T] {
    type Item = T;

    #[inline(always)]
    fn length(self) -> usize {
        self.len()
    }

    #[inline(always)]
    unsafe fn item(self, index: usize) -> T {
        // SAFETY: the caller's contract.
        unsafe { *self.get_unchecked(index) }
    }
}

impl<A: Source, B: Source> Source for (A, B) {
    type Item = (A::Item, B::Item);

    #[inline(always)]
    fn length(self) -> usize {
        self.0.length().min(self.1.length())
    }

    #[inline(always)]
    unsafe fn item(self, index: usize) -> Self::Item {
        // SAFETY: `index` is below both lengths.
        unsafe { (self.0.item(index), self.1.item(index)) }
    }
}

impl<S: Source> Source for Indexed<S> {
    type Item = (usize, S::Item);

    #[inline(always)]
    fn length(self) -> usize {
        self.0.length()
    }

    #[inline(always)]
    unsafe fn item(self, index: usize) -> Self::Item {
        // SAFETY: the caller's contract.
        (index, unsafe { self.0.item(index) })
    }
}

impl<T: Copy> Share for &[T] {
    type Own = Values<Self>;

    #[inline(always)]
    fn share(self, rank: usize, threads: usize) -> Self::Own {
        Values::new(self, rank, threads)
    }
}

impl<A: Source, B: Source> Share for (A, B) {
    type Own = Values<Self>;

    #[inline(always)]
    fn share(self, rank: usize, threads: usize) -> Self::Own {
        Values::new(self, rank, threads)
    }
}

impl<S: Source> Values<S> {
    #[inline(always)]
    fn new(source: S, rank: usize, threads: usize) -> Self {
        let indices = (0..source.length()).share(rank, threads);
        Values { source, indices }
    }

    /// Pairs each item with its index in the slice. `enumerate` would count the thread's own.
    #[inline(always)]
    pub fn indexed(self) -> Values<Indexed<S>> {
        Values {
            source: Indexed(self.source),
            indices: self.indices,
        }
    }
}

impl<S: Source> Iterator for Values<S> {
    type Item = S::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<S::Item> {
        let index = self.indices.next()?;
        // SAFETY: the indices are below the source's length.
        Some(unsafe { self.source.item(index) })
    }

    /// Loads four items before it uses any, so that a branch in `add` does not serialise the loads.
    /// It counts in 32 bits, unless the slice is too long for that.
    #[inline(always)]
    fn fold<B, F: FnMut(B, S::Item) -> B>(mut self, mut total: B, mut add: F) -> B {
        const MOST: usize = i32::MAX as usize;
        let (
            source,
            Indices {
                offset,
                count,
                step,
                ..
            },
        ) = (self.source, self.indices.clone());
        if count > MOST || step > MOST / 4 || offset > MOST {
            hint::cold_path();
            for index in &mut self.indices {
                keep_rolled();
                // SAFETY: the indices are below the source's length.
                total = add(total, unsafe { source.item(index) });
            }
            return total;
        }
        let (mut first, count, step) = (offset as u32, count as u32, step as u32);
        // SAFETY: an item is loaded and used only if its index is below `count`. No sum wraps.
        unsafe {
            while first + 3 * step < count {
                keep_rolled();
                let items: [_; 4] = from_fn(|i| source.item(first as usize + i * step as usize));
                total = items.into_iter().fold(total, &mut add);
                first += 4 * step;
            }
            if first < count {
                let mut items = [const { MaybeUninit::uninit() }; 3];
                for (i, item) in items.iter_mut().enumerate() {
                    if i == 0 || opaque(first + i as u32 * step) < count {
                        item.write(source.item(first as usize + i * step as usize));
                    }
                }
                for (i, item) in items.into_iter().enumerate() {
                    if first + i as u32 * step < count {
                        total = add(total, item.assume_init());
                    }
                }
            }
        }
        total
    }
}

/// Keeps ptxas from unrolling the loop that starts with this, which is unrolled already.
#[inline(always)]
fn keep_rolled() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: it is no instruction.
    unsafe {
        core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack));
    }
}

impl<S: Source> FusedIterator for Values<S> {}

/// One thread's share of a slice that is dealt out 16 bytes at a time, from `share_wide`.
///
/// The elements before the first aligned vector and after the last are dealt out one by one. So
/// which thread gets an element depends on the slice's address.
#[derive(Clone)]
pub struct Wide<'a, T> {
    slice: &'a [T],
    rank: usize,
    threads: usize,
}

/// Sixteen bytes, which may include padding.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Vector(MaybeUninit<[u32; 4]>);

impl<'a, T: DeviceCopy> Wide<'a, T> {
    #[inline(always)]
    pub(crate) fn new(slice: &'a [T], rank: usize, threads: usize) -> Self {
        const {
            assert!(
                size_of::<T>() == align_of::<T>() && size_of::<T>() <= 16,
                "`share_wide` takes scalars, or types of up to 16 bytes that are aligned to their size"
            )
        };
        Wide {
            slice,
            rank,
            threads,
        }
    }

    /// Folds the thread's elements into one value.
    #[inline(always)]
    pub fn fold<B>(self, mut total: B, mut add: impl FnMut(B, T) -> B) -> B {
        let Wide {
            slice,
            rank,
            threads,
        } = self;
        let (start, length, width) = (slice.as_ptr(), slice.len(), 16 / size_of::<T>());
        let head = (start.addr().wrapping_neg() % 16 / size_of::<T>()).min(length);
        // SAFETY: `head` is at most the length.
        let vectors = unsafe { length.unchecked_sub(head) } / width;
        if vectors > 0 {
            // SAFETY: from `head` on, which is aligned, the slice has so many whole vectors.
            let vectors =
                unsafe { slice::from_raw_parts(start.add(head).cast::<Vector>(), vectors) };
            total = vectors.share(rank, threads).fold(
                total,
                #[inline(always)]
                |total, vector| {
                    // SAFETY: a vector is `width` elements.
                    let element = |i| unsafe { (&raw const vector).cast::<T>().add(i).read() };
                    (0..width).map(element).fold(total, &mut add)
                },
            );
        }
        let mut index = rank;
        while index < length - vectors * width {
            let skipped = if index < head { 0 } else { vectors * width };
            // SAFETY: the element lies before the vectors, or between them and the end.
            total = add(total, unsafe { *start.add(index + skipped) });
            // The two ends have fewer than 32 elements, so in most groups this is no loop.
            if threads >= 32 {
                break;
            }
            index += threads;
        }
        total
    }

    /// Calls `visit` with each of the thread's elements.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(T)) {
        self.fold((), |(), value| visit(value))
    }
}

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
