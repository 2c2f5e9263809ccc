//! How parameters with a shape travel, and what the launcher promises about them.
//!
//! `ptx-device` builds its views and shared arrays on these, and `ptx-host` keeps the promises.

use core::marker::PhantomData;

use super::DeviceCopy;
use super::digest::mix;
use super::hints::lent;
use super::param::{Passing, ReadOnly, sealed::Sealed};

/// Where the elements of an array of two or three dimensions lie.
///
/// Each side is below 2³¹, and each position inside the sides lies in the buffer. If a side is
/// zero, so are the strides.
#[derive(Clone, Copy, Debug, crate::KernelArg)]
#[repr(C)]
pub struct Layout<const D: usize> {
    /// The bytes from one plane to the next.
    pub plane: u64,
    /// The bytes from one row to the next.
    pub pitch: u32,
    // rustc copies a small array as one integer, which would make all arithmetic on it 64-bit.
    planes: u32,
    rows: u32,
    columns: u32,
}

impl<const D: usize> Layout<D> {
    /// The layout with these `sides`, outermost first, and these strides.
    #[inline(always)]
    pub fn new(sides: [u32; D], plane: u64, pitch: u32) -> Self {
        const { assert!(D == 2 || D == 3, "a view has two or three dimensions") };
        let planes = if D == 3 { sides[0] } else { 1 };
        Layout {
            plane,
            pitch,
            planes,
            rows: sides[D - 2],
            columns: sides[D - 1],
        }
    }

    /// The same strides, with other `sides`.
    #[inline(always)]
    pub fn with_sides(&self, sides: [u32; D]) -> Self {
        Self::new(sides, self.plane, self.pitch)
    }

    /// Its sides, outermost first.
    #[inline(always)]
    pub fn sides(&self) -> [u32; D] {
        core::array::from_fn(|d| self.side(d))
    }

    /// One of its [`sides`](Self::sides).
    #[inline(always)]
    pub fn side(&self, dimension: usize) -> u32 {
        let side = match D - dimension {
            1 => self.columns,
            2 => self.rows,
            _ => self.planes,
        };
        // It changes nothing, but lets the optimiser count in 32 bits.
        side & i32::MAX as u32
    }

    /// Whether `at` is inside the sides.
    #[inline(always)]
    pub fn contains(&self, at: [usize; D]) -> bool {
        // Where the optimiser knows the high halves to be zero, only 32-bit comparisons are left.
        let is_below = |d: usize| (at[d] >> 32 == 0) & ((at[d] as u32) < self.side(d));
        is_below(0) & is_below(1) & is_below(D - 1)
    }

    /// The element at `at` of the array at `start`. Outside the sides, the result means nothing.
    #[inline(always)]
    pub fn locate<T>(&self, start: *const T, at: [usize; D]) -> *mut T {
        let plane = if D == 3 {
            (at[0] as u64).wrapping_mul(self.plane)
        } else {
            0
        };
        // ptxas fuses this with the addition. LLVM's own product is often a full 64-bit one.
        let row = crate::ptx!("mul.wide.u32", at[D - 2] as u32, self.pitch);
        let column = start
            .wrapping_byte_add(plane as usize)
            .wrapping_add(at[D - 1] as u32 as usize);
        column.wrapping_byte_add(row as usize).cast_mut()
    }
}

/// The threads that share a row or a chunk.
#[derive(Clone, Copy, Debug)]
pub enum Owner {
    /// All of a block.
    Block,
    /// So many in a row. The launcher promises that this divides the threads of a block.
    Lanes(u32),
}

/// How an output is divided. The launcher promises an owner for every part, and a grid that has
/// only the dimensions along which the owners are numbered.
#[derive(Clone, Copy, Debug)]
pub enum Parts {
    /// Rows, whose owners are numbered along `x`.
    Rows(Owner),
    /// Chunks of this length, whose owners are numbered along `x`.
    Chunks(Owner, u32),
    /// Tiles of so many planes, rows and columns, whose blocks are numbered along `z`, `y` and `x`.
    Tiles([u32; 3]),
}

impl Parts {
    const fn digest(self) -> u64 {
        const fn lanes(owner: Owner) -> u32 {
            match owner {
                Owner::Block => 0,
                Owner::Lanes(lanes) => lanes,
            }
        }
        let (kind, [a, b, c]) = match self {
            Parts::Rows(owner) => (1, [lanes(owner), 0, 0]),
            Parts::Chunks(owner, length) => (2, [lanes(owner), length, 0]),
            Parts::Tiles(sides) => (3, sides),
        };
        mix(mix(mix(mix(0, kind), a as u64), b as u64), c as u64)
    }
}

/// A type that stands for one value of [`Parts`].
pub trait Division {
    /// That value.
    const PARTS: Parts;
}

/// The host lends a buffer, which nothing writes during the launch. Address and layout arrive.
pub struct Shaped<T, const D: usize>(PhantomData<T>);

/// The host lends a buffer to this parameter alone, for a launch that fits `S`. Address and layout
/// arrive, and no two positions have the same element.
pub struct ShapedMut<T, const D: usize, S>(PhantomData<(T, S)>);

/// The host lends a buffer to this parameter alone, for a launch that fits `S`. Address and length
/// arrive.
pub struct Divided<T, S>(PhantomData<(T, S)>);

/// The host gives the sides of an array, and reserves dynamic shared memory for it alone.
pub struct Dynamic<T, const D: usize>(PhantomData<T>);

/// An array in dynamic shared memory, with no gap between its rows.
#[derive(Clone, Copy, Debug, crate::KernelArg)]
#[repr(C)]
pub struct Reserved<const D: usize> {
    /// Where it starts, in units of 16 bytes.
    pub offset: u32,
    /// Outermost first. Each, and their product, is below 2³¹.
    pub sides: [u32; D],
}

impl<T, const D: usize> Sealed for Shaped<T, D> {}
impl<T, const D: usize, S> Sealed for ShapedMut<T, D, S> {}
impl<T, S> Sealed for Divided<T, S> {}
impl<T, const D: usize> Sealed for Dynamic<T, D> {}

impl<T: DeviceCopy, const D: usize> Passing for Shaped<T, D> {
    type Raw = (*const T, Layout<D>);
    type Head = ReadOnly<T>;
    type Tail = Layout<D>;
    type Element = T;
    const LAYOUT: u64 = mix(11, D as u64);

    #[inline(always)]
    fn join(start: ReadOnly<T>, layout: Layout<D>) -> Self::Raw {
        (start.0, layout)
    }

    #[inline(always)]
    unsafe fn announce(start: ReadOnly<T>, _: Layout<D>) {
        // SAFETY: the host lends it so.
        unsafe { lent(start.0, 0, true) }
    }
}

impl<T: DeviceCopy, const D: usize, S: Division> Passing for ShapedMut<T, D, S> {
    type Raw = (*mut T, Layout<D>);
    type Head = *mut T;
    type Tail = Layout<D>;
    type Element = T;
    const LAYOUT: u64 = mix(mix(12, D as u64), S::PARTS.digest());

    #[inline(always)]
    fn join(start: *mut T, layout: Layout<D>) -> Self::Raw {
        (start, layout)
    }

    #[inline(always)]
    unsafe fn announce(start: *mut T, _: Layout<D>) {
        // SAFETY: the host lends it so.
        unsafe { lent(start, 0, false) }
    }
}

impl<T: DeviceCopy, S: Division> Passing for Divided<T, S> {
    type Raw = (*mut T, usize);
    type Head = *mut T;
    type Tail = usize;
    type Element = T;
    const LAYOUT: u64 = mix(13, S::PARTS.digest());

    #[inline(always)]
    fn join(start: *mut T, length: usize) -> Self::Raw {
        (start, length)
    }

    #[inline(always)]
    unsafe fn announce(start: *mut T, length: usize) {
        // SAFETY: the host lends it so.
        unsafe { lent(start, length, false) }
    }
}

impl<T: DeviceCopy, const D: usize> Passing for Dynamic<T, D> {
    type Raw = Reserved<D>;
    type Head = Reserved<D>;
    type Tail = ();
    type Element = T;
    const LAYOUT: u64 = mix(14, D as u64);

    #[inline(always)]
    fn join(reserved: Reserved<D>, (): ()) -> Reserved<D> {
        reserved
    }
}
