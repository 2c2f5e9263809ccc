//! Shares of a slice that are loaded 16 bytes at a time.

use core::mem::MaybeUninit;
use core::slice;

use ptx_sys::DeviceCopy;

use super::work::Share;

/// One thread's share of a slice that is dealt out 16 bytes at a time, from `share_wide`.
///
/// The elements before the first aligned vector and after the last are dealt out one by one. So
/// which thread gets an element depends on the slice's address. So are all elements of a type that is
/// not aligned to its size.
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
        if size_of::<T>() != align_of::<T>() || size_of::<T>() > 16 {
            return slice.share(rank, threads).fold(total, add);
        }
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
        self.fold(
            (),
            #[inline(always)]
            |(), value| visit(value),
        )
    }
}
