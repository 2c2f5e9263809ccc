//! Values that instructions move without looking at them.

use core::marker::PhantomData;
use core::mem::transmute_copy;

use crate::*;

/// A type that instructions such as `ld`, `st`, `shfl` and `selp` can move as `WIDTH` bits.
///
/// # Safety
/// The type is `WIDTH` bits wide, has no padding, and every pattern of bits is a value of it.
#[diagnostic::on_unimplemented(
    message = "this operand has {WIDTH} bits, and `{Self}` is no plain {WIDTH}-bit value"
)]
pub unsafe trait Bits<const WIDTH: u32>: Copy {}

macro_rules! bits {
    ($($width:literal: $($ty:ty),*;)*) => {$($(
        const _: () = assert!(size_of::<$ty>() * 8 == $width);
        // SAFETY: it is an integer or a float, or wraps one, and its width is checked.
        unsafe impl Bits<$width> for $ty {}
    )*)*};
}

bits! {
    8: u8, i8, E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1, E2M1x2;
    16: u16, i16, F16, Bf16, E4M3x2, E5M2x2, E8M0x2, E5M3x2, E2M3x2, E3M2x2, E2M1x4;
    32: u32, i32, f32, F16x2, Bf16x2, Tf32, E4M3x4, E5M2x4, E8M0x4, E5M3x4, E2M3x4, E3M2x4;
    64: u64, i64, f64, F32x2;
    128: u128, i128;
}

#[cfg(target_pointer_width = "64")]
bits!(64: usize, isize;);

// SAFETY: an address is a number of this width, and reaching through one is unsafe.
unsafe impl<T> Bits<32> for Shared<T> {}
// SAFETY: as above.
unsafe impl<T> Bits<32> for Cluster<T> {}
// SAFETY: as above.
unsafe impl<T> Bits<64> for Global<T> {}
// SAFETY: as above.
#[cfg(target_pointer_width = "64")]
unsafe impl<T> Bits<64> for *const T {}
// SAFETY: as above.
#[cfg(target_pointer_width = "64")]
unsafe impl<T> Bits<64> for *mut T {}

/// Witnesses that all the moved operands of one instruction have the type `T`.
pub struct Moved<T, const WIDTH: u32>(PhantomData<T>);

impl<T, const WIDTH: u32> Default for Moved<T, WIDTH> {
    #[inline(always)]
    fn default() -> Self {
        Moved(PhantomData)
    }
}

impl<T, const WIDTH: u32> Moved<T, WIDTH> {
    /// `value` as the unsigned integer `R`.
    #[inline(always)]
    pub fn bits<R: Bits<WIDTH>>(&self, value: T) -> R
    where
        T: Bits<WIDTH>,
    {
        // SAFETY: both types are any `WIDTH` bits.
        unsafe { transmute_copy(&value) }
    }

    /// The value with these bits.
    #[inline(always)]
    pub fn value<R: Bits<WIDTH>>(&self, bits: R) -> T
    where
        T: Bits<WIDTH>,
    {
        // SAFETY: both types are any `WIDTH` bits.
        unsafe { transmute_copy(&bits) }
    }
}

/// What a load of `WIDTH` bits takes from a place of this type.
pub trait Holds<const WIDTH: u32> {
    /// The type that is loaded.
    type Element;
}

impl<T: Bits<WIDTH>, const WIDTH: u32> Holds<WIDTH> for T {
    type Element = T;
}

impl<T: Holds<WIDTH>, const N: usize, const WIDTH: u32> Holds<WIDTH> for [T; N] {
    type Element = T::Element;
}

/// Finds the type that an untyped load from a `T` gives. Rust prefers the inherent method, and
/// falls back on [`LoadsBits`] where its bound does not hold.
pub struct Load<T, const WIDTH: u32>(pub(super) PhantomData<T>);

impl<T: Holds<WIDTH>, const WIDTH: u32> Load<T, WIDTH> {
    /// The place's own type.
    #[inline(always)]
    pub fn element_or<R>(self) -> Moved<T::Element, WIDTH> {
        Moved::default()
    }
}

/// The fallback of [`Load`].
pub trait LoadsBits<const WIDTH: u32>: Sized {
    /// The unsigned integer `R`.
    #[inline(always)]
    fn element_or<R>(self) -> Moved<R, WIDTH> {
        Moved::default()
    }
}

impl<T, const WIDTH: u32> LoadsBits<WIDTH> for Load<T, WIDTH> {}

/// A register of a fragment of `P`: either `P` itself, or the `u32` that `ldmatrix` gives.
#[diagnostic::on_unimplemented(message = "this fragment holds `{P}` or `u32`, not `{Self}`")]
pub trait Packed<P>: Bits<32> {}

impl<P: Bits<32>> Packed<P> for u32 {}

macro_rules! packed {
    ($($ty:ty)*) => { $(impl Packed<$ty> for $ty {})* };
}

packed!(F16x2 Bf16x2 Tf32 E4M3x4 E5M2x4);

/// The bits of one register of a fragment of `P`.
#[inline(always)]
pub fn packed<P, T: Packed<P>>(register: T) -> u32 {
    Moved::default().bits(register)
}
