//! The Rust types of texels.

use ptx_sys::DeviceCopy;
use ptx_texture::{Channel, Format};

/// A type whose bytes are one texel: an integer of up to 32 bits, `F16` or `f32`, or an array of
/// two or four.
pub trait Texel: DeviceCopy + Sealed {
    /// Its format, which has its size.
    const FORMAT: Format;
}

/// No other crate can name it, so a texel has no padding, and any bytes are one.
pub trait Sealed {}

macro_rules! texels {
    ($($ty:ty: $channel:ident),*) => {$(
        texels!(@each $channel; $ty: 1, [$ty; 2]: 2, [$ty; 4]: 4);
    )*};
    (@each $channel:ident; $($ty:ty: $count:literal),*) => {$(
        impl Sealed for $ty {}

        impl Texel for $ty {
            const FORMAT: Format = Format::new(Channel::$channel, $count);
        }
    )*};
}

texels!(u8: U8, u16: U16, u32: U32, i8: I8, i16: I16, i32: I32, ptx_sys::F16: F16, f32: F32);
