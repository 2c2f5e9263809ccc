//! Arrays in shared memory.

use core::marker::PhantomData;

use ptx_sys::view::{Dynamic, Reserved};
use ptx_sys::{KernelArg, KernelParam, Shared, shared};

use super::access::Cell;
use crate::atomic::{Atomic, Block, Word};
use crate::bits::zero;
use crate::dim::block_threads;
use crate::position::{Position, is_inside, opaque, out_of_bounds, unflatten_sum};
use crate::share::Positions;
use crate::thread;
use crate::view::Matrix;

/// Declares a [`SharedArray`] of a constant size, of which each block has its own.
///
/// ```no_run
/// # use ptx_device::shared_array;
/// let bins = shared_array![u32; 256];
/// let rows = shared_array![f32; 16, 128];
/// // An unused element after each row puts a column's elements into different banks.
/// let tile = shared_array![f32; 32, 32, pad = 1];
/// ```
///
/// Like a `static`, each use of the macro is one array, however often it runs.
#[macro_export]
macro_rules! shared_array {
    ($element:ty; $length:expr $(,)?) => {{
        let memory = ::ptx_sys::shared!([$element; $length], align = 16);
        // SAFETY: nothing else can name this memory.
        unsafe { $crate::SharedArray::__line(memory) }
    }};
    ($element:ty; $rows:expr, $columns:expr $(,)?) => {
        $crate::shared_array![$element; $rows, $columns, pad = 0]
    };
    ($element:ty; $rows:expr, $columns:expr, pad = $pad:expr $(,)?) => {{
        let memory = ::ptx_sys::shared!([([$element; $columns], [$element; $pad]); $rows], align = 16);
        // SAFETY: nothing else can name this memory.
        unsafe { $crate::SharedArray::__rows(memory) }
    }};
}

/// An array in `D` dimensions that all threads of a block read and write, with checked indices.
///
/// [`shared_array!`] declares one of a constant size. As a kernel's parameter it lies in dynamic
/// shared memory: the host gives its length, or `[rows, columns]`, and the launcher makes the room.
///
/// If two threads use one element and one of them writes, a barrier must come between them. A race,
/// or a read before any write, gives some valid value, and the emulator reports it.
#[derive(Clone, Copy)]
pub struct SharedArray<'a, T, const D: usize = 1> {
    start: Shared<T>,
    sides: [u32; D],
    /// The elements from one row to the next.
    pitch: u32,
    launch: PhantomData<&'a ()>,
}

// SAFETY: the launcher gives each such parameter memory of its own, whose every access is that of a cell.
unsafe impl<T: KernelArg, const D: usize> KernelParam for SharedArray<'_, T, D> {
    type Passing = Dynamic<T, D>;

    #[inline(always)]
    unsafe fn from_raw(Reserved { offset, sides }: Reserved<D>) -> Self {
        const {
            assert!(
                align_of::<T>() <= 16,
                "a dynamic shared array is aligned to 16 bytes at most"
            )
        };
        // In a struct, a side shares a 64-bit load with the offset. LLVM then tests it in several
        // forms that it cannot relate, and a kernel's own assertion would remove no bounds check.
        let sides = sides.map(opaque);
        SharedArray {
            start: shared!(dynamic u128).add(offset as usize).cast(),
            sides,
            pitch: sides[D - 1],
            launch: PhantomData,
        }
    }
}

impl<T: KernelArg> SharedArray<'_, T> {
    /// # Safety
    /// `memory` is that of a `shared!`, and only such arrays access it.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn __line<const N: usize>(memory: Shared<[T; N]>) -> Self {
        const { assert!(N <= 1 << 20, "no block has so much shared memory") };
        SharedArray {
            start: memory.cast(),
            sides: [N as u32],
            pitch: 0,
            launch: PhantomData,
        }
    }

    /// How many elements there are.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.sides[0] as usize
    }

    /// Whether there is none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Has the block copy `source` into the array, with zeros past its end. Each thread does a
    /// share, so a barrier must follow.
    #[inline(always)]
    pub fn load(self, source: &[T]) {
        self.copy(|[i]| source.get(i).copied());
    }
}

impl<T: KernelArg> SharedArray<'_, T, 2> {
    /// # Safety
    /// As for `__line`.
    #[doc(hidden)]
    #[inline(always)]
    #[allow(clippy::type_complexity)]
    pub unsafe fn __rows<const R: usize, const C: usize, const PAD: usize>(
        memory: Shared<[([T; C], [T; PAD]); R]>,
    ) -> Self {
        const {
            assert!(
                R * (C + PAD) <= 1 << 20,
                "no block has so much shared memory"
            )
        };
        SharedArray {
            start: memory.cast(),
            sides: [R as u32, C as u32],
            pitch: (C + PAD) as u32,
            launch: PhantomData,
        }
    }

    /// Has the block copy a tile of `source` into the array, from the position `corner` on, with
    /// zeros outside the matrix. Each thread does a share, so a barrier must follow.
    #[inline(always)]
    pub fn load(self, source: Matrix<'_, T>, corner: [usize; 2]) {
        self.load_with_halo(source, corner, 0);
    }

    /// As [`load`](Self::load), but the tile starts `halo` rows and columns before `corner`.
    #[inline(always)]
    #[track_caller]
    pub fn load_with_halo(self, source: Matrix<'_, T>, corner: [usize; 2], halo: usize) {
        assert!(halo <= 1 << 20, "the halo is wider than any shared array");
        // In 32 bits, all that is before a matrix or far behind it comes out at 2³¹ or more.
        let [top, left] = corner.map(|at| at.min(3 << 30).wrapping_sub(halo) as u32);
        let [rows, columns] = self.sides;
        // Most tiles touch no edge. Their shape is then this array's, and the checks fold away.
        if let Some(tile) = source.whole_tile([top, left], [rows, columns]) {
            return self.copy(|[row, column]| tile.get([row, column]));
        }
        self.copy(|[row, column]| {
            source.get([
                top.wrapping_add(row as u32),
                left.wrapping_add(column as u32),
            ])
        });
    }
}

impl<'a, T: KernelArg, const D: usize> SharedArray<'a, T, D> {
    /// Its sides, outermost first.
    #[inline(always)]
    pub fn shape(self) -> [usize; D] {
        self.sides.map(|side| side as usize)
    }

    /// The element at `at`, if there is one.
    #[inline(always)]
    pub fn get(self, at: impl Position<D>) -> Option<T> {
        if is_inside(at.coordinates(), self.sides) {
            Some(self.at(at))
        } else {
            None
        }
    }

    /// The element at `at`. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, at: impl Position<D>) -> T {
        // SAFETY: it is a cell of the array.
        unsafe { self.cells(at, 1).load() }
    }

    /// Sets the element at `at`. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, at: impl Position<D>, value: T) {
        // SAFETY: it is a cell of the array.
        unsafe { self.cells(at, 1).store(value) }
    }

    /// `N` elements of a row, from `at` on. It panics if the row ends before.
    #[inline(always)]
    #[track_caller]
    pub fn vector<const N: usize>(self, at: impl Position<D>) -> [T; N] {
        let start = self.cells(at, N);
        // SAFETY: they are cells of the array.
        unsafe {
            match self.is_wide::<N>(start) {
                true => start.cast::<[T; N]>().load_aligned(16),
                false => start.cast::<[T; N]>().load(),
            }
        }
    }

    /// Sets `N` elements of a row, from `at` on. It panics if the row ends before.
    #[inline(always)]
    #[track_caller]
    pub fn set_vector<const N: usize>(self, at: impl Position<D>, values: [T; N]) {
        let start = self.cells(at, N);
        // SAFETY: they are cells of the array.
        unsafe {
            match self.is_wide::<N>(start) {
                true => start.cast().store_aligned(16, values),
                false => start.cast().store(values),
            }
        }
    }

    /// The element at `at`, for atomic accesses. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(self, at: impl Position<D>) -> Atomic<'a, Shared<T>, Block>
    where
        T: Word,
    {
        // SAFETY: it is a cell of the array.
        unsafe { Atomic::new(self.cells(at, 1)) }
    }

    /// Has the block set every element. Each thread does a share, so a barrier must follow.
    #[inline(always)]
    pub fn fill(self, value: T) {
        self.fill_with(|_| value);
    }

    /// As [`fill`](Self::fill), with a value for each position.
    #[inline(always)]
    pub fn fill_with(self, mut value: impl FnMut([usize; D]) -> T) {
        let positions = Positions::new(self.sides, thread::rank(), block_threads());
        // SAFETY: each position is inside the sides.
        positions.for_each(
            #[inline(always)]
            |at| unsafe { self.address(at).store(value(at)) },
        );
    }

    /// [`fill_with`](Self::fill_with) for a `source` that may also be asked for positions past the
    /// last row. Then no load is in a branch, and all can be in flight at once.
    #[inline(always)]
    fn copy(self, source: impl Fn([usize; D]) -> Option<T>) {
        let (count, rank, mut base) = (self.sides.into_iter().product::<u32>(), thread::rank(), 0);
        while base < count {
            let at = unflatten_sum(base, rank, self.sides);
            let value = source(at).unwrap_or(zero());
            if base + block_threads() <= count || opaque(base + rank) < count {
                let is_dense = D == 1 || self.pitch == self.sides[D - 1];
                let cell = if is_dense {
                    self.start.add((base + rank) as usize)
                } else {
                    self.address(at)
                };
                // SAFETY: it is a cell of the array.
                unsafe { cell.store(value) }
            }
            base += block_threads();
        }
    }

    /// Whether `N` cells can go 16 bytes at a time, in words of their own size. The array is
    /// aligned to 16 bytes, so the optimiser can mostly tell.
    #[inline(always)]
    fn is_wide<const N: usize>(self, start: Shared<T>) -> bool {
        let offset = start.addr().wrapping_sub(self.start.addr());
        align_of::<T>() == 4 && size_of::<[T; N]>().is_multiple_of(16) && offset.is_multiple_of(16)
    }

    /// The first of `count` cells in a row.
    #[inline(always)]
    #[track_caller]
    fn cells(self, at: impl Position<D>, count: usize) -> Shared<T> {
        let (at, mut starts) = (at.coordinates(), self.sides);
        starts[D - 1] = (starts[D - 1] as usize + 1).saturating_sub(count) as u32;
        if !is_inside(at, starts) {
            out_of_bounds();
        }
        self.address(at)
    }

    #[inline(always)]
    fn address(self, at: [usize; D]) -> Shared<T> {
        const { assert!(D == 1 || D == 2, "a shared array has one or two dimensions") };
        let row = if D == 2 { at[0] as u32 } else { 0 };
        self.start.add(at[D - 1]).add((row * self.pitch) as usize)
    }
}
