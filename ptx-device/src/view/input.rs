//! Inputs in two and three dimensions.

use core::array::from_fn;
use core::marker::PhantomData;
use core::ops::Index;
use core::slice;

use ptx_sys::view::{Layout, Shaped};
use ptx_sys::{DeviceCopy, KernelParam};

use crate::position::{Coordinate, Position, out_of_bounds};
use crate::vector;

/// A kernel's parameter that every thread can read, in `D` dimensions, outermost first. The host
/// gives `(&buffer, sides)`, or a `Shape` with strides in place of the sides.
///
/// `view[[row, column]]` panics outside it, and [`get`](Self::get) does not.
#[derive(Clone, Copy)]
pub struct View<'a, T, const D: usize> {
    start: *const T,
    layout: Layout<D>,
    buffer: PhantomData<&'a [T]>,
}

/// An input of rows and columns.
pub type Matrix<'a, T> = View<'a, T, 2>;

/// An input of planes, rows and columns.
pub type Volume<'a, T> = View<'a, T, 3>;

// SAFETY: the threads only read.
unsafe impl<T: DeviceCopy, const D: usize> KernelParam for View<'_, T, D> {
    type Passing = Shaped<T, D>;

    #[inline(always)]
    unsafe fn from_raw((start, layout): (*const T, Layout<D>)) -> Self {
        View {
            start,
            layout,
            buffer: PhantomData,
        }
    }
}

impl<T: DeviceCopy, const D: usize> View<'_, T, D> {
    /// Its sides, outermost first.
    #[inline(always)]
    pub fn shape(self) -> [usize; D] {
        self.layout.sides().map(|side| side as usize)
    }

    /// How many rows it has, or each of its planes.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.layout.side(D - 2) as usize
    }

    /// How many elements a row has.
    #[inline(always)]
    pub fn columns(self) -> usize {
        self.layout.side(D - 1) as usize
    }

    /// The element at `at`, if there is one.
    #[inline(always)]
    pub fn get(self, at: impl Position<D>) -> Option<T> {
        if self.layout.contains(at.coordinates()) {
            Some(self[at])
        } else {
            None
        }
    }

    /// `N` elements of a row from `at` on, with zeros for any past its end, and all zeros if `at`
    /// is outside. See [`Vectors`](crate::Vectors) for when that is one access.
    #[inline(always)]
    pub fn vector<const N: usize>(self, at: impl Position<D>) -> [T; N] {
        let at = at.coordinates();
        let there = if self.layout.contains(at) {
            self.layout.side(D - 1) - at[D - 1] as u32
        } else {
            0
        };
        // SAFETY: so many elements of the row follow `at`.
        unsafe { vector::read(self.layout.locate(self.start, at), 0, there as usize) }
    }

    /// The tile of these `sides` that starts at `corner`, cut off at the edges.
    #[inline(always)]
    pub fn tile(mut self, corner: [usize; D], sides: [usize; D]) -> Self {
        let shape = self.shape();
        self.start = self.layout.locate(self.start, corner);
        let is_there = self.layout.contains(corner);
        self.layout = self.layout.with_sides(from_fn(|d| match is_there {
            true => (shape[d] - corner[d]).min(sides[d]) as u32,
            false => 0,
        }));
        self
    }
}

impl<'a, T: DeviceCopy> Matrix<'a, T> {
    /// The tile of these `sides` that starts at `corner`, if no edge cuts it off.
    #[inline(always)]
    pub(crate) fn whole_tile(self, corner: [u32; 2], sides: [u32; 2]) -> Option<Self> {
        let fits = |d: usize| corner[d] < (self.layout.side(d) + 1).saturating_sub(sides[d].max(1));
        (fits(0) & fits(1)).then(|| View {
            start: self
                .layout
                .locate(self.start, [corner[0] as usize, corner[1] as usize]),
            layout: self.layout.with_sides(sides),
            buffer: PhantomData,
        })
    }

    /// The row numbered `row`. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, row: impl Coordinate) -> &'a [T] {
        if row.widen() >= self.rows() {
            out_of_bounds();
        }
        let start = self.layout.locate(self.start, [row.widen(), 0]);
        // SAFETY: the row lies in the buffer. If rows are empty, their pitch is zero.
        unsafe { slice::from_raw_parts(start, self.columns()) }
    }
}

impl<'a, T: DeviceCopy> Volume<'a, T> {
    /// The plane numbered `plane`. It panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn plane(self, plane: impl Coordinate) -> Matrix<'a, T> {
        let [planes, rows, columns] = self.layout.sides();
        if plane.widen() >= planes as usize {
            out_of_bounds();
        }
        View {
            start: self.layout.locate(self.start, [plane.widen(), 0, 0]),
            layout: Layout::new([rows, columns], 0, self.layout.pitch),
            buffer: PhantomData,
        }
    }
}

impl<T, P: Position<D>, const D: usize> Index<P> for View<'_, T, D> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: P) -> &T {
        let at = at.coordinates();
        if !self.layout.contains(at) {
            out_of_bounds();
        }
        // SAFETY: every position inside the sides lies in the buffer.
        unsafe { &*self.layout.locate(self.start, at) }
    }
}
