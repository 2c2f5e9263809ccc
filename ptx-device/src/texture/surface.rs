//! Loads and stores of a surface.

use core::marker::PhantomData;

use ptx_sys::object::Stored;
use ptx_sys::{KernelArg, KernelParam, ptx};

use super::{D1, D2, D3, Geometry, Layered1, Layered2};
use crate::bits::Words;

/// A kernel's parameter whose texels every thread can read and write. The host gives a `&Surface`.
///
/// A `T` has the size of a texel, and is stored as it is. If two threads race for a texel, it ends
/// with either's bits, and the emulator reports the race.
pub struct Surface<'a, T, G> {
    handle: u64,
    texels: PhantomData<(&'a [T], G)>,
}

impl<T, G> Clone for Surface<'_, T, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, G> Copy for Surface<'_, T, G> {}

// SAFETY: no reference to a texel can exist, and `Words` makes a valid `T` of any bits.
unsafe impl<T: KernelArg, G: Geometry> KernelParam for Surface<'_, T, G> {
    type Passing = Stored<T, G>;

    #[inline(always)]
    unsafe fn from_raw(handle: u64) -> Self {
        Surface {
            handle,
            texels: PhantomData,
        }
    }
}

impl<T, G> Surface<'_, T, G> {
    /// Its `cudaSurfaceObject_t`, for `ptx!`.
    #[inline(always)]
    pub fn handle(self) -> u64 {
        self.handle
    }

    /// The instructions count x in bytes. A product that wrapped around could land inside.
    #[inline(always)]
    fn bytes(x: i32) -> i32 {
        const {
            assert!(
                matches!(size_of::<T>(), 1 | 2 | 4 | 8 | 16),
                "a texel has 1, 2, 4, 8 or 16 bytes"
            )
        };
        ((x as u32).min(1 << 20) * size_of::<T>() as u32) as i32
    }
}

/// The instructions read only so much of a layer's index. No surface has that many.
const LAST_LAYER: u32 = 0xFFFF;

macro_rules! accesses {
    ($($geometry:ident $name:literal $arguments:tt => $at:expr;)*) => {$(
        accesses!(@sizes $geometry $name $arguments => $at; 1 u8 ".b8", 2 u16 ".b16", 4 u32 ".b32", 8 [u32; 2] ".v2.b32", _ [u32; 4] ".v4.b32");
    )*};
    (@sizes $geometry:ident $name:literal ($($argument:ident: $ty:ty),*) => $at:expr; $($size:tt $unit:tt $suffix:literal),*) => {
        impl<T: KernelArg> Surface<'_, T, $geometry> {
            /// A texel, or zeros outside the surface.
            #[inline(always)]
            pub fn read(self, $($argument: $ty),*) -> T {
                let (mut bits, at) = (Words::<T>::zeros(), $at);
                // SAFETY: the launcher promises a live surface.
                unsafe {
                    match size_of::<T>() {$(
                        $size => bits.units::<$unit>()[0] = ptx!(concat!("suld.b.", $name, $suffix, ".zero"), self.handle, at),
                    )*}
                }
                bits.value()
            }

            /// Sets a texel, or does nothing outside the surface.
            #[inline(always)]
            pub fn write(self, $($argument: $ty,)* value: T) {
                let (mut bits, at) = (Words::of(value), $at);
                // SAFETY: the launcher promises a live surface.
                unsafe {
                    match size_of::<T>() {$(
                        $size => ptx!(concat!("sust.b.", $name, $suffix, ".zero"), self.handle, at, bits.units::<$unit>()[0]),
                    )*}
                }
            }
        }
    };
}

accesses! {
    D1 "1d" (at: [i32; 1]) => [Self::bytes(at[0])];
    D2 "2d" (at: [i32; 2]) => [Self::bytes(at[0]), at[1]];
    D3 "3d" (at: [i32; 3]) => [Self::bytes(at[0]), at[1], at[2], 0];
    Layered1 "a1d" (layer: u32, at: [i32; 1]) => [layer.min(LAST_LAYER) as i32, Self::bytes(at[0])];
    Layered2 "a2d" (layer: u32, at: [i32; 2]) => [layer.min(LAST_LAYER) as i32, Self::bytes(at[0]), at[1], 0];
}
