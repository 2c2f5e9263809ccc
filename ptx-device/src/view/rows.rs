//! Outputs that give a row or a chunk to each block, warp or thread.

use core::iter::{self, FusedIterator};
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::{hint, option, slice};

use ptx_sys::view::{Divided, Division, Layout, Parts, ShapedMut};
use ptx_sys::{DeviceCopy, KernelParam};

use super::group::{Group, PerThread};
use crate::position::opaque;
use crate::share::Share;
use crate::vector::Vectors;

/// A kernel's parameter that gives each row of a matrix to one group `G` of threads. The host
/// gives `(&mut buffer, [rows, columns])`, or a `Shape` with strides.
///
/// Iterating gives the caller's row with its number, or nothing if its group has none. Within the
/// row, the group's threads own `WIDTH` elements each, in turn.
///
/// ```no_run
/// use ptx_device::prelude::*;
///
/// #[kernel(threads = 256)]
/// pub fn normalise(x: Matrix<'_, f32>, y: Rows<'_, f32, PerWarp>) {
///     for (row, mut y) in y {
///         let x = x.row(row);
///         let sum = warp::sum(warp::share(x).sum::<f32>());
///         y.map_from(x, |x| x / sum);
///     }
/// }
/// ```
pub struct Rows<'a, T, G, const WIDTH: usize = 1> {
    start: *mut T,
    layout: Layout<2>,
    buffer: PhantomData<(&'a mut [T], G)>,
}

/// A kernel's parameter that gives each `LENGTH` elements of a buffer to one group `G` of threads.
/// The last chunk may be shorter. The host gives `&mut Buffer<T>`.
///
/// It is used as [`Rows`] is. With a `LENGTH` of 1, it is one result for each group, which
/// [`Part::fill`] writes.
pub struct Chunks<'a, T, G, const LENGTH: usize = 1, const WIDTH: usize = 1> {
    start: *mut T,
    length: usize,
    buffer: PhantomData<(&'a mut [T], G)>,
}

#[doc(hidden)]
pub struct ByRows<G>(G);

#[doc(hidden)]
pub struct ByChunks<G, const LENGTH: usize>(G);

impl<G: Group> Division for ByRows<G> {
    const PARTS: Parts = Parts::Rows(G::OWNER);
}

impl<G: Group, const LENGTH: usize> Division for ByChunks<G, LENGTH> {
    const PARTS: Parts = {
        assert!(
            LENGTH > 0 && LENGTH <= 1 << 22,
            "a chunk has from 1 to 2²² elements"
        );
        Parts::Chunks(G::OWNER, LENGTH as u32)
    };
}

// SAFETY: the launcher sees that rows do not overlap, and that groups have different numbers.
unsafe impl<T: DeviceCopy, G: Group, const WIDTH: usize> KernelParam for Rows<'_, T, G, WIDTH> {
    type Passing = ShapedMut<T, 2, ByRows<G>>;

    #[inline(always)]
    unsafe fn from_raw((start, layout): (*mut T, Layout<2>)) -> Self {
        Rows {
            start,
            layout,
            buffer: PhantomData,
        }
    }
}

// SAFETY: the launcher sees that groups have different numbers.
unsafe impl<T: DeviceCopy, G: Group, const LENGTH: usize, const WIDTH: usize> KernelParam
    for Chunks<'_, T, G, LENGTH, WIDTH>
{
    type Passing = Divided<T, ByChunks<G, LENGTH>>;

    #[inline(always)]
    unsafe fn from_raw((start, length): (*mut T, usize)) -> Self {
        Chunks {
            start,
            length,
            buffer: PhantomData,
        }
    }
}

impl<'a, T, G: Group, const WIDTH: usize> Rows<'a, T, G, WIDTH> {
    /// The rows and columns of the whole matrix.
    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        self.layout.sides().map(|side| side as usize)
    }

    /// The number of the group's row, and the row. A group past the last row has none.
    #[inline(always)]
    pub fn own(self) -> Option<(usize, Part<'a, T, G, WIDTH>)> {
        let (row, [rows, columns]) = (G::index(), self.layout.sides());
        if row >= rows as usize {
            return None;
        }
        let start = self.layout.locate(self.start, [row, 0]);
        Some((row, Part::new(start, columns, columns)))
    }
}

impl<'a, T, G: Group, const LENGTH: usize, const WIDTH: usize> Chunks<'a, T, G, LENGTH, WIDTH> {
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

    /// The number of the group's chunk, and the chunk. A group past the last chunk has none.
    #[inline(always)]
    pub fn own(self) -> Option<(usize, Part<'a, T, G, WIDTH>)> {
        let (chunk, first) = (G::index(), G::index() * LENGTH);
        if first >= self.length {
            return None;
        }
        let length = (self.length - first).min(LENGTH) as u32;
        Some((
            chunk,
            Part::new(self.start.wrapping_add(first), length, LENGTH as u32),
        ))
    }
}

impl<'a, T, G: Group, const WIDTH: usize> IntoIterator for Rows<'a, T, G, WIDTH> {
    type Item = (usize, Part<'a, T, G, WIDTH>);
    type IntoIter = option::IntoIter<Self::Item>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.own().into_iter()
    }
}

impl<'a, T, G: Group, const LENGTH: usize, const WIDTH: usize> IntoIterator
    for Chunks<'a, T, G, LENGTH, WIDTH>
{
    type Item = (usize, Part<'a, T, G, WIDTH>);
    type IntoIter = option::IntoIter<Self::Item>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.own().into_iter()
    }
}

/// One thread's hold on its group's row or chunk.
///
/// Of `n` threads, thread `t` owns the runs `t`, `t + n`, `t + 2n` and so on, of `WIDTH` elements
/// each. With a `WIDTH` of 1, iterating gives its elements, each with its index in the part.
pub struct Part<'a, T, G, const WIDTH: usize = 1> {
    start: *mut T,
    /// Below 2³¹.
    length: u32,
    /// The length of a part that no edge cuts off. Where it is a constant, loops unroll.
    full: u32,
    buffer: PhantomData<(&'a mut [T], G)>,
}

impl<'a, T, G: Group, const WIDTH: usize> Part<'a, T, G, WIDTH> {
    #[inline(always)]
    fn new(start: *mut T, length: u32, full: u32) -> Self {
        const {
            assert!(
                WIDTH > 0 && WIDTH <= 1024,
                "a run has from 1 to 1024 elements"
            )
        };
        // SAFETY: a buffer is never at null, and the launcher takes no longer side. Knowing so,
        // the optimiser drops `Option`'s test for null, and counts the loops.
        unsafe { hint::assert_unchecked(!start.is_null() && length <= i32::MAX as u32) };
        Part {
            start,
            length,
            full,
            buffer: PhantomData,
        }
    }

    /// How many elements the whole row or chunk has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length as usize
    }

    /// Whether the whole row has none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The thread's runs, each with the index of its first element.
    ///
    /// All threads of the group get equally many, so that the loop may hold barriers and
    /// collectives. A run at the end may be short, and those past it are empty.
    #[inline(always)]
    pub fn runs(&mut self) -> impl Iterator<Item = (usize, Run<'_, T, WIDTH>)> {
        let (start, length, full, mut base) = (self.start, self.length, self.full, 0);
        iter::from_fn(
            #[inline(always)]
            move || {
                if base >= full {
                    return None;
                }
                // Otherwise LLVM widens the counter, and all that is made of it, to 64 bits.
                let first = opaque(base) + G::rank() * WIDTH as u32;
                base += G::threads() * WIDTH as u32;
                let there = length.saturating_sub(first).min(WIDTH as u32);
                let start = start.wrapping_add(first as usize);
                // SAFETY: the run is the thread's own, and is given out once. One that is not empty
                // lies in the buffer, and an empty one is not far behind it.
                unsafe {
                    hint::assert_unchecked(!start.is_null());
                    Some((
                        first as usize,
                        Run(slice::from_raw_parts_mut(start, there as usize)),
                    ))
                }
            },
        )
    }

    /// Sets each of the thread's elements to `value`.
    #[inline(always)]
    pub fn fill(&mut self, value: T)
    where
        T: DeviceCopy,
    {
        self.runs()
            .for_each(|(_, mut run)| run.store([value; WIDTH]));
    }
}

impl<T, G: Group> Part<'_, T, G> {
    /// The thread's elements, each with its index in the part.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> PartElements<'_, T, G> {
        Part::new(self.start, self.length, self.full).into_iter()
    }

    /// Sets each of the thread's elements to a function of the one with the same index in `source`.
    /// It panics if `source` is shorter. One check serves all, so the loop can unroll.
    #[inline(always)]
    #[track_caller]
    pub fn map_from<S: Copy>(&mut self, source: &[S], mut function: impl FnMut(S) -> T) {
        assert!(
            source.len() >= self.len(),
            "the source is shorter than the output"
        );
        let own = source[..self.len()].share(G::rank() as usize, G::threads() as usize);
        // SAFETY: these are the indices of the thread's own elements.
        own.indexed()
            .for_each(|(index, value)| unsafe { *self.start.add(index) = function(value) });
    }
}

impl<'a, T, const WIDTH: usize> Part<'a, T, PerThread, WIDTH> {
    /// The whole row or chunk, since one thread owns it.
    #[inline(always)]
    pub fn into_slice(self) -> &'a mut [T] {
        // SAFETY: the group has no other thread.
        unsafe { slice::from_raw_parts_mut(self.start, self.len()) }
    }
}

impl<'a, T, G: Group> IntoIterator for Part<'a, T, G> {
    type Item = (usize, &'a mut T);
    type IntoIter = PartElements<'a, T, G>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        PartElements {
            part: self,
            index: G::rank() as usize,
        }
    }
}

impl<'a, T, G: Group> IntoIterator for &'a mut Part<'_, T, G> {
    type Item = (usize, &'a mut T);
    type IntoIter = PartElements<'a, T, G>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// One thread's elements of a [`Part`], each with its index.
pub struct PartElements<'a, T, G> {
    part: Part<'a, T, G>,
    index: usize,
}

impl<'a, T, G: Group> Iterator for PartElements<'a, T, G> {
    type Item = (usize, &'a mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.index;
        if index >= self.part.len() {
            return None;
        }
        self.index += G::threads() as usize;
        // SAFETY: the element is in the part, is this thread's, and is given out once.
        unsafe {
            let element = self.part.start.add(index);
            hint::assert_unchecked(!element.is_null());
            Some((index, &mut *element))
        }
    }
}

impl<T, G: Group> FusedIterator for PartElements<'_, T, G> {}

/// Up to `WIDTH` elements in a row that one thread owns. It derefs to a slice of those that exist.
pub struct Run<'a, T, const WIDTH: usize>(&'a mut [T]);

impl<T: DeviceCopy, const WIDTH: usize> Run<'_, T, WIDTH> {
    /// Its elements, with zeros for those that it lacks. See [`Vectors`] for when that is one access.
    #[inline(always)]
    pub fn load(&self) -> [T; WIDTH] {
        self.0.vector(0)
    }

    /// Sets the elements that it has.
    #[inline(always)]
    pub fn store(&mut self, values: [T; WIDTH]) {
        self.0.set_vector(0, values);
    }
}

impl<T, const WIDTH: usize> Deref for Run<'_, T, WIDTH> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0
    }
}

impl<T, const WIDTH: usize> DerefMut for Run<'_, T, WIDTH> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0
    }
}
