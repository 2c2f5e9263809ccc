//! A buffer whose elements any thread may write.

use core::marker::PhantomData;

use ptx_sys::param::SliceMut;
use ptx_sys::{Global, KernelArg, KernelParam};

use super::access::{Cell, word};
use crate::atomic::{Atomic, Word};
use crate::position::{Coordinate, out_of_bounds};

/// A kernel's parameter that lets every thread write and read any element of a buffer, with a
/// checked index. The host gives `&mut Buffer<T>`.
///
/// If two threads use one element and one of them writes, a barrier must come between them.
/// Otherwise the element ends up with some valid value, and the emulator reports a race.
///
/// ```no_run
/// use ptx_device::prelude::*;
///
/// #[kernel]
/// pub fn permute(x: &[f32], places: &[u32], y: Scatter<'_, f32>) {
///     for i in grid::share(0..x.len()) {
///         y.set(places[i], x[i]);
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Scatter<'a, T> {
    start: Global<T>,
    length: usize,
    buffer: PhantomData<&'a [T]>,
}

// SAFETY: the buffer is lent to this parameter alone, whose every access is that of a cell.
unsafe impl<T: KernelArg> KernelParam for Scatter<'_, T> {
    type Passing = SliceMut<T>;

    #[inline(always)]
    unsafe fn from_raw((start, length): (*mut T, usize)) -> Self {
        Scatter {
            // SAFETY: a buffer lies in global memory.
            start: unsafe { Global::from_generic(start) },
            length,
            buffer: PhantomData,
        }
    }
}

impl<'a, T: KernelArg> Scatter<'a, T> {
    /// How many elements there are.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    /// Whether there is none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The element at `index`, if there is one.
    #[inline(always)]
    pub fn get(self, index: impl Coordinate) -> Option<T> {
        if index.widen() < self.length {
            Some(self.at(index))
        } else {
            None
        }
    }

    /// The element at `index`. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: impl Coordinate) -> T {
        // SAFETY: it is a cell of the buffer.
        unsafe { self.cell(index).load() }
    }

    /// Sets the element at `index`. It panics if there is none.
    ///
    /// It does not compile for an element that holds an enum of more than one word. A race could
    /// leave one value's tag with another's fields, and later kernels read the buffer unchecked.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: impl Coordinate, value: T) {
        const {
            assert!(
                T::PIECE <= word::<T>(),
                "a race on a `Scatter` could tear this type's enum"
            )
        };
        // SAFETY: it is a cell of the buffer.
        unsafe { self.cell(index).store(value) }
    }

    /// The element at `index`, for atomic accesses. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(self, index: impl Coordinate) -> Atomic<'a, Global<T>>
    where
        T: Word,
    {
        // SAFETY: it is a cell of the buffer.
        unsafe { Atomic::new(self.cell(index)) }
    }

    #[inline(always)]
    #[track_caller]
    fn cell(self, index: impl Coordinate) -> Global<T> {
        if index.widen() >= self.length {
            out_of_bounds();
        }
        self.start.add(index.widen())
    }
}
