//! Shares of slices.

use core::array::from_fn;
use core::hint;
use core::iter::FusedIterator;
use core::mem::MaybeUninit;
use core::ops::Range;

use self::sealed::{Indexed, Source};
use super::work::{Indices, Share};
use crate::position::{Coordinate, opaque};

/// One thread's share of a slice, or of several side by side.
#[derive(Clone)]
pub struct Values<S> {
    source: S,
    indices: Indices,
}

mod sealed {
    pub trait Source: Copy {
        type Item;

        fn length(self) -> usize;

        /// The item at `base + offset`. In an unrolled loop, `offset` is a constant.
        ///
        /// # Safety
        /// That is below the length.
        unsafe fn item(self, base: usize, offset: usize) -> Self::Item;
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
    unsafe fn item(self, base: usize, offset: usize) -> T {
        // SAFETY: the caller's contract.
        unsafe { *self.get_unchecked(base + offset) }
    }
}

/// A slice with each element repeated `N` times, for sharing beside a longer one: a scale for each
/// group of weights, for example.
#[derive(Clone, Copy)]
pub struct Stretched<'a, T, const N: usize>(pub(crate) &'a [T]);

impl<T: Copy, const N: usize> Source for Stretched<'_, T, N> {
    type Item = T;

    #[inline(always)]
    fn length(self) -> usize {
        self.0.len().saturating_mul(N)
    }

    #[inline(always)]
    unsafe fn item(self, base: usize, offset: usize) -> T {
        // SAFETY: that is `(base + offset) / N`, which the caller keeps below the slice's length.
        unsafe { self.0.item((base + offset % N) / N, offset / N) }
    }
}

macro_rules! tuples {
    ($(($($source:ident $field:tt),*)),*) => {$(
        impl<$($source: Source),*> Source for ($($source,)*) {
            type Item = ($($source::Item,)*);

            #[inline(always)]
            fn length(self) -> usize {
                usize::MAX$(.min(self.$field.length()))*
            }

            #[inline(always)]
            unsafe fn item(self, base: usize, offset: usize) -> Self::Item {
                // SAFETY: it is below every length.
                unsafe { ($(self.$field.item(base, offset),)*) }
            }
        }

        impl<$($source: Source),*> Share for ($($source,)*) {
            type Own = Values<Self>;

            #[inline(always)]
            fn share(self, rank: usize, threads: usize) -> Self::Own {
                Values::new(self, rank, threads)
            }
        }
    )*};
}

tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));

impl<S: Source> Source for Indexed<S> {
    type Item = (usize, S::Item);

    #[inline(always)]
    fn length(self) -> usize {
        self.0.length()
    }

    #[inline(always)]
    unsafe fn item(self, base: usize, offset: usize) -> Self::Item {
        // SAFETY: the caller's contract.
        (base + offset, unsafe { self.0.item(base, offset) })
    }
}

impl<T: Copy> Share for &[T] {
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

    /// The share of just the items with these indices, dealt out from the first on. It panics
    /// unless all of them exist.
    #[inline(always)]
    #[track_caller]
    pub fn within<I: Coordinate>(self, indices: Range<I>) -> Self {
        let (start, end) = (indices.start.widen(), indices.end.widen());
        assert!(
            (start <= end) & (end <= self.source.length()),
            "range out of bounds"
        );
        let indices = (start..end).share(self.indices.offset, self.indices.step);
        Values { indices, ..self }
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
        Some(unsafe { self.source.item(index, 0) })
    }

    /// Loads four items before it uses any, so that a branch in `add` does not serialise the loads.
    /// It counts in 32 bits, unless the slice is too long for that.
    #[inline(always)]
    fn fold<B, F: FnMut(B, S::Item) -> B>(mut self, mut total: B, mut add: F) -> B {
        const MOST: usize = i32::MAX as usize;
        let (source, start) = (self.source, self.indices.start);
        let Indices {
            offset,
            count,
            step,
            ..
        } = self.indices;
        if count > MOST || step > MOST / 4 || offset > MOST {
            hint::cold_path();
            for index in &mut self.indices {
                keep_rolled();
                // SAFETY: the indices are below the source's length.
                total = add(total, unsafe { source.item(index, 0) });
            }
            return total;
        }
        let (mut first, count, step) = (offset as u32, count as u32, step as u32);
        // SAFETY: an item is loaded and used only if its index is below `count`. No sum wraps.
        unsafe {
            while first + 3 * step < count {
                keep_rolled();
                // Otherwise LLVM keeps a 64-bit counter for each expression of the index.
                let at = opaque(first) as usize;
                hint::assert_unchecked(at + 3 * (step as usize) < count as usize);
                let items: [_; 4] = from_fn(|i| source.item(start + at, i * step as usize));
                total = items.into_iter().fold(total, &mut add);
                first += 4 * step;
            }
            if first < count {
                let mut items = [const { MaybeUninit::uninit() }; 3];
                for (i, item) in items.iter_mut().enumerate() {
                    if i == 0 || opaque(first + i as u32 * step) < count {
                        item.write(source.item(start + first as usize, i * step as usize));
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
