//! How texture and surface objects travel, and what the launcher promises about them.

use core::marker::PhantomData;

use super::DeviceCopy;
use super::digest::mix;
use super::param::{Passing, sealed::Sealed};

/// A kind of texture, as a type.
pub trait Geometry: Sealed {
    /// Its modifier in PTX, or `linear`.
    const NAME: &'static str;
    #[doc(hidden)]
    const NUMBER: u64;
}

macro_rules! geometries {
    ($($(#[$doc:meta])* $number:literal $ty:ident $name:literal;)*) => {$(
        $(#[$doc])*
        pub enum $ty {}

        impl Sealed for $ty {}

        impl Geometry for $ty {
            const NAME: &'static str = $name;
            const NUMBER: u64 = $number;
        }
    )*};
}

geometries! {
    /// A row in an array.
    0 D1 "1d";
    /// A rectangle.
    1 D2 "2d";
    /// A volume.
    2 D3 "3d";
    /// A cubemap.
    3 Cube "cube";
    /// Layers of rows.
    4 Layered1 "a1d";
    /// Layers of rectangles.
    5 Layered2 "a2d";
    /// Layers of cubemaps.
    6 LayeredCube "acube";
    /// A row in a buffer, which is only fetched by index.
    7 Linear "linear";
}

/// What a fetch gives: `f32`, `i32` or `u32`, or an array of two or four.
pub trait Sample: DeviceCopy + Sealed {
    /// The type of one channel.
    type Channel: Sample;
    /// The name of that type.
    const CHANNEL: &'static str;

    /// The first channels of the four that a fetch returns.
    fn from_bits(bits: [u32; 4]) -> Self;
}

macro_rules! samples {
    ($($ty:ident $convert:expr),*) => {$(
        samples!(@one $ty, $ty, [a, ..] => $convert(a));
        samples!(@one $ty, [$ty; 2], [a, b, ..] => [$convert(a), $convert(b)]);
        samples!(@one $ty, [$ty; 4], [a, b, c, d] => [$convert(a), $convert(b), $convert(c), $convert(d)]);
    )*};
    (@one $channel:ident, $ty:ty, $bits:pat => $value:expr) => {
        impl Sealed for $ty {}

        impl Sample for $ty {
            type Channel = $channel;
            const CHANNEL: &'static str = stringify!($channel);

            #[inline(always)]
            fn from_bits($bits: [u32; 4]) -> Self {
                $value
            }
        }
    };
}

samples!(f32 f32::from_bits, i32 u32::cast_signed, u32 core::convert::identity);

/// The host lends a live texture of the geometry `G`, whose fetches give the channels of a `T`, and
/// which nothing writes during the launch. Its handle arrives.
pub struct Sampled<T, G>(PhantomData<(T, G)>);

/// The host lends a live surface of the geometry `G`, whose texels have the size of a `T`. Its
/// handle arrives.
pub struct Stored<T, G>(PhantomData<(T, G)>);

macro_rules! handles {
    ($($number:literal $passing:ident $bound:ident),*) => {$(
        impl<T, G> Sealed for $passing<T, G> {}

        impl<T: $bound, G: Geometry> Passing for $passing<T, G> {
            type Raw = u64;
            type Head = u64;
            type Tail = ();
            type Element = T;
            const LAYOUT: u64 = mix($number, G::NUMBER);

            #[inline(always)]
            fn join(handle: u64, (): ()) -> u64 {
                handle
            }
        }
    )*};
}

handles!(15 Sampled Sample, 16 Stored DeviceCopy);
