//! A buffer that safe code can write, because no two threads have the same element.

use core::hint;
use core::iter::FusedIterator;
use core::marker::PhantomData;

use ptx_sys::param::SliceMut;
use ptx_sys::{DeviceCopy, KernelParam, ptx};

use crate::grid;

/// A kernel's parameter that deals a buffer's elements out among the threads. The host gives
/// `&mut Buffer<T>`.
///
/// Thread `t` of `n` owns the elements `t`, `t + n`, `t + 2n` and so on, so a launch of any shape
/// visits each element once, with coalesced accesses. For wider ones, make `T` a vector.
///
/// ```no_run
/// use ptx_device::Output;
///
/// #[ptx_sys::kernel]
/// pub fn saxpy(a: f32, x: &[f32], y: Output<'_, f32>) {
///     for (i, y) in y {
///         *y += a * x[i];
///     }
/// }
/// ```
pub struct Output<'a, T> {
    /// Being raw, it also keeps the view from reaching another thread.
    start: *mut T,
    length: usize,
    buffer: PhantomData<&'a mut [T]>,
}

// SAFETY: an element's owner depends on the launch alone, so no two threads reach the same one.
unsafe impl<T: DeviceCopy> KernelParam for Output<'_, T> {
    type Passing = SliceMut<T>;

    #[inline(always)]
    unsafe fn from_raw((start, length): (*mut T, usize)) -> Self {
        Output {
            start,
            length,
            buffer: PhantomData,
        }
    }
}

impl<T> Output<'_, T> {
    /// How many elements the whole buffer has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether the whole buffer has none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// This thread's elements, each with its index.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> Elements<'_, T> {
        Output {
            buffer: PhantomData,
            ..*self
        }
        .into_iter()
    }

    /// The start of the whole buffer, for code that divides it in another way.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }
}

impl<'a, T> IntoIterator for Output<'a, T> {
    type Item = (usize, &'a mut T);
    type IntoIter = Elements<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Elements<'a, T> {
        Elements {
            output: self,
            index: grid::thread_rank(),
        }
    }
}

impl<'a, T> IntoIterator for &'a mut Output<'_, T> {
    type Item = (usize, &'a mut T);
    type IntoIter = Elements<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Elements<'a, T> {
        self.iter_mut()
    }
}

/// One thread's elements of an [`Output`], each with its index.
pub struct Elements<'a, T> {
    output: Output<'a, T>,
    index: usize,
}

impl<'a, T> Iterator for Elements<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.index;
        if index >= self.output.length {
            return None;
        }
        // Where no thread has a second element, the caller's loop folds away. Elsewhere, seeing the
        // step, LLVM would set up a pointer for each expression of the index.
        self.index = match grid::covers(self.output.length) {
            true => usize::MAX,
            false => ptx!("mov.u64", (index + grid::threads()) as u64) as usize,
        };
        // SAFETY: the element is in the buffer, is this thread's, and is given out once.
        unsafe {
            let element = self.output.start.add(index);
            // Otherwise the caller tells `Some` from `None` by comparing it with null.
            hint::assert_unchecked(!element.is_null());
            Some((index, &mut *element))
        }
    }
}

impl<T> FusedIterator for Elements<'_, T> {}
