//! More ways to read and write a slice, above all several elements in one access.

use core::array::from_fn;

use ptx_sys::{DeviceCopy, ptx};

use crate::bits::zero;
use crate::position::{Coordinate, opaque};
use crate::share::Stretched;

/// Reads and writes `N` elements of a slice at once, with accesses of up to 16 bytes.
///
/// `vector` and `set_vector` take any start. Their accesses are wide where the address is a multiple of the vector's
/// size, or of 16, and all `N` elements exist. Otherwise they go element by element.
pub trait Vectors<T> {
    /// The element at `index`, or `fallback` if there is none. It needs no branch.
    fn get_or(&self, index: impl Coordinate, fallback: T) -> T;

    /// The `N` elements from `start` on, with zeros for any past the end.
    fn vector<const N: usize>(&self, start: usize) -> [T; N];

    /// Sets the `N` elements from `start` on, and leaves out any past the end.
    fn set_vector<const N: usize>(&mut self, start: usize, values: [T; N]);

    /// The slice as whole vectors, and the elements that are left over. A loop over these needs no
    /// test for each. It panics unless the slice starts at a multiple of 16 bytes, as a buffer does.
    fn as_vectors<const N: usize>(&self) -> (&[Vector<T, N>], &[T]);

    /// The slice with each element repeated `N` times, as part of a tuple to [share](crate::Share).
    fn stretched<const N: usize>(&self) -> Stretched<'_, T, N>;

    /// Asks for the cache line of the element at `index` to be brought into L2, if there is one.
    fn prefetch(&self, index: usize);
}

/// `N` elements that are aligned to 16 bytes, and fill a multiple of that.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Vector<T, const N: usize>(pub [T; N]);

impl<T: DeviceCopy> Vectors<T> for [T] {
    #[inline(always)]
    fn get_or(&self, index: impl Coordinate, fallback: T) -> T {
        self.get(index.widen()).copied().unwrap_or(fallback)
    }

    #[inline(always)]
    fn vector<const N: usize>(&self, start: usize) -> [T; N] {
        // SAFETY: the slice has so many elements.
        unsafe { read(self.as_ptr(), start, self.len()) }
    }

    #[inline(always)]
    fn set_vector<const N: usize>(&mut self, start: usize, values: [T; N]) {
        // SAFETY: the slice has so many elements.
        unsafe { write(self.as_mut_ptr(), start, self.len(), values) }
    }

    #[inline(always)]
    #[track_caller]
    fn as_vectors<const N: usize>(&self) -> (&[Vector<T, N>], &[T]) {
        const {
            assert!(
                size_of::<[T; N]>().is_multiple_of(16),
                "a `Vector` is a multiple of 16 bytes"
            )
        };
        let (whole, rest) = self.as_chunks::<N>();
        let gap = whole.as_ptr().addr().wrapping_neg() % 16;
        assert!(
            (gap == 0) | whole.is_empty(),
            "the slice does not start at a multiple of 16 bytes"
        );
        // An empty slice may lie anywhere, and its vectors must still be aligned.
        let start = whole.as_ptr().wrapping_byte_add(gap).cast();
        // SAFETY: a vector is its array with no padding, and these are aligned.
        (
            unsafe { core::slice::from_raw_parts(start, whole.len()) },
            rest,
        )
    }

    #[inline(always)]
    fn stretched<const N: usize>(&self) -> Stretched<'_, T, N> {
        Stretched(self)
    }

    #[inline(always)]
    fn prefetch(&self, index: usize) {
        if let Some(element) = self.get(index) {
            // SAFETY: it is a hint about a live element. Outside global memory it does nothing.
            unsafe { ptx!("prefetch.L2", core::ptr::from_ref(element)) }
        }
    }
}

/// A `V` with the alignment of `A`.
#[repr(C)]
struct Aligned<A, V>([A; 0], V);

/// The widest access that divides a `V`.
const fn width<V>() -> usize {
    1 << (size_of::<V>() | 16).trailing_zeros()
}

/// Whether the `N` elements at `start`, which is at `index` in its row, all exist and are aligned.
#[inline(always)]
fn is_whole<T, const N: usize>(start: *const T, index: usize, length: usize) -> bool {
    (index < length.saturating_sub(N.saturating_sub(1)))
        & start.addr().is_multiple_of(width::<[T; N]>())
}

/// How many elements from `index` on are below `length`, or at least `N` if there are more.
#[inline(always)]
fn existing<const N: usize>(index: usize, length: usize) -> u32 {
    const { assert!(N <= u32::MAX as usize) };
    // Where the optimiser knows both to be small, as in a view's row, only the first arm is left.
    match (index | length) >> 32 {
        0 => (length as u32).saturating_sub(index as u32),
        _ => length.saturating_sub(index).min(N) as u32,
    }
}

/// `start`, in a form that keeps LLVM from merging a whole but unaligned vector's accesses with
/// those of the other cases. Its narrow accesses then follow each other with no branch.
#[inline(always)]
fn apart<T>(start: *const T) -> *const T {
    start.wrapping_add(opaque(0) as usize)
}

/// Evaluates `$access` with `$wide` as `$start`, typed to be aligned to the [`width`] of `$vector`.
macro_rules! aligned {
    ($vector:ty, $wide:ident = $start:expr => $access:expr) => {
        aligned!(@each $vector, $wide = $start => $access; 16 u128, 8 u64, 4 u32, 2 u16, _ u8)
    };
    (@each $vector:ty, $wide:ident = $start:expr => $access:expr; $($width:tt $unit:ty),*) => {
        match const { width::<$vector>() } {$(
            $width => {
                let $wide = $start.cast::<Aligned<$unit, $vector>>();
                $access
            }
        )*}
    };
}

/// The `N` elements of `row` from `index` on, with zeros from `length` on.
///
/// # Safety
/// Those of the `N` elements that are below `length` can be read.
#[inline(always)]
pub(crate) unsafe fn read<T: DeviceCopy, const N: usize>(
    row: *const T,
    index: usize,
    length: usize,
) -> [T; N] {
    let start = row.wrapping_add(index);
    // SAFETY: the caller's contract, and the test of the alignment.
    unsafe {
        if is_whole::<T, N>(start, index, length) {
            return aligned!([T; N], wide = start => wide.read().1);
        }
        core::hint::cold_path();
        let there = existing::<N>(index, length);
        if there >= N as u32 {
            return apart(start).cast::<[T; N]>().read();
        }
        from_fn(|i| {
            if opaque(i as u32) < there {
                *start.add(i)
            } else {
                zero()
            }
        })
    }
}

/// Writes `values` to `row` from `index` on, but nothing from `length` on.
///
/// # Safety
/// Those of the `N` elements that are below `length` can be written.
#[inline(always)]
pub(crate) unsafe fn write<T: Copy, const N: usize>(
    row: *mut T,
    index: usize,
    length: usize,
    values: [T; N],
) {
    let start = row.wrapping_add(index);
    // SAFETY: the caller's contract, and the test of the alignment.
    unsafe {
        if is_whole::<T, N>(start, index, length) {
            return aligned!([T; N], wide = start => wide.write(Aligned([], values)));
        }
        core::hint::cold_path();
        let there = existing::<N>(index, length);
        if there >= N as u32 {
            return apart(start).cast::<[T; N]>().cast_mut().write(values);
        }
        for (i, value) in values.into_iter().enumerate() {
            if opaque(i as u32) < there {
                *start.add(i) = value;
            }
        }
    }
}
