//! Fetches from a texture.

use core::marker::PhantomData;

use ptx_sys::object::Sampled;
use ptx_sys::{KernelParam, ptx};

use super::{Cube, D1, D2, D3, Geometry, Layered1, Layered2, LayeredCube, Linear, Sample};

/// A kernel's parameter that every thread can sample. The host gives a `&Texture`.
///
/// `T` is what a fetch gives, and not what is stored: a texture of normalized bytes gives `f32`s.
/// Channels that the texture lacks are zero.
pub struct Texture<'a, T, G> {
    handle: u64,
    texels: PhantomData<(&'a [T], G)>,
}

impl<T, G> Clone for Texture<'_, T, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, G> Copy for Texture<'_, T, G> {}

// SAFETY: the threads only read.
unsafe impl<T: Sample, G: Geometry> KernelParam for Texture<'_, T, G> {
    type Passing = Sampled<T, G>;

    #[inline(always)]
    unsafe fn from_raw(handle: u64) -> Self {
        Texture {
            handle,
            texels: PhantomData,
        }
    }
}

impl<T, G> Texture<'_, T, G> {
    /// Its `cudaTextureObject_t`, for `ptx!`.
    #[inline(always)]
    pub fn handle(self) -> u64 {
        self.handle
    }
}

/// Each geometry has its arguments, the vector of coordinates that they make, and that of a gradient.
macro_rules! sampling {
    ($($geometry:ident $name:literal ($($argument:ident: $ty:ty),*) => $at:expr, $axes:literal, |$d:ident| $gradient:expr;)*) => {$(
        impl<T: Sample> Texture<'_, T, $geometry> {
            /// The first level, through the sampler. The centre of a texel is at a half.
            #[inline(always)]
            pub fn sample(self, $($argument: $ty),*) -> T {
                // SAFETY: the launcher promises a live texture.
                T::from_bits(unsafe { ptx!(concat!("tex.", $name, ".v4.u32.f32"), self.handle, $at) })
            }

            /// A mipmap at this level of detail.
            #[inline(always)]
            pub fn sample_level(self, $($argument: $ty,)* level: f32) -> T {
                // SAFETY: as above.
                T::from_bits(unsafe { ptx!(concat!("tex.level.", $name, ".v4.u32.f32"), self.handle, $at, level) })
            }

            /// A mipmap at the level of detail of a pixel whose neighbours are `dx` and `dy` away.
            #[inline(always)]
            pub fn sample_gradients(self, $($argument: $ty,)* dx: [f32; $axes], dy: [f32; $axes]) -> T {
                let pad = |$d: [f32; $axes]| $gradient;
                // SAFETY: as above.
                T::from_bits(unsafe { ptx!(concat!("tex.grad.", $name, ".v4.u32.f32"), self.handle, $at, pad(dx), pad(dy)) })
            }
        }
    )*};
}

sampling! {
    D1 "1d" (at: [f32; 1]) => at, 1, |d| d;
    D2 "2d" (at: [f32; 2]) => at, 2, |d| d;
    D3 "3d" (at: [f32; 3]) => [at[0], at[1], at[2], 0.0], 3, |d| [d[0], d[1], d[2], 0.0];
    Cube "cube" (direction: [f32; 3]) => [direction[0], direction[1], direction[2], 0.0], 3, |d| [d[0], d[1], d[2], 0.0];
    Layered1 "a1d" (layer: u32, at: [f32; 1]) => [layer, at[0].to_bits()], 1, |d| d;
    Layered2 "a2d" (layer: u32, at: [f32; 2]) => [layer, at[0].to_bits(), at[1].to_bits(), 0], 2, |d| d;
    LayeredCube "acube" (layer: u32, direction: [f32; 3])
        => [layer, direction[0].to_bits(), direction[1].to_bits(), direction[2].to_bits()], 3, |d| [d[0], d[1], d[2], 0.0];
}

macro_rules! indexing {
    ($($geometry:ident $name:literal ($($argument:ident: $ty:ty),*) => $at:expr;)*) => {$(
        impl<T: Sample> Texture<'_, T, $geometry> {
            /// One texel of the first level, unfiltered, or zeros outside it.
            #[inline(always)]
            pub fn fetch(self, $($argument: $ty),*) -> T {
                // SAFETY: the launcher promises a live texture.
                T::from_bits(unsafe { ptx!(concat!("tex.", $name, ".v4.u32.s32"), self.handle, $at) })
            }
        }
    )*};
}

indexing! {
    Linear "1d" (at: [i32; 1]) => at;
    // `tex.1d` would give zeros: the array is a rectangle of height 1.
    D1 "2d" (at: [i32; 1]) => [at[0], 0];
    D2 "2d" (at: [i32; 2]) => at;
    D3 "3d" (at: [i32; 3]) => [at[0], at[1], at[2], 0];
    Layered1 "a1d" (layer: u32, at: [i32; 1]) => [layer as i32, at[0]];
    Layered2 "a2d" (layer: u32, at: [i32; 2]) => [layer as i32, at[0], at[1], 0];
}

impl<T: Sample> Texture<'_, T, D2> {
    /// One channel of the four texels that a linear filter would blend: those at (x, y + 1),
    /// (x + 1, y + 1), (x + 1, y) and (x, y).
    #[inline(always)]
    pub fn gather<const CHANNEL: usize>(self, at: [f32; 2]) -> [T::Channel; 4] {
        const { assert!(CHANNEL < 4, "a texel has at most four channels") };
        // SAFETY: the launcher promises a live texture.
        let bits = unsafe {
            match CHANNEL {
                0 => ptx!("tld4.r.2d.v4.u32.f32", self.handle, at),
                1 => ptx!("tld4.g.2d.v4.u32.f32", self.handle, at),
                2 => ptx!("tld4.b.2d.v4.u32.f32", self.handle, at),
                _ => ptx!("tld4.a.2d.v4.u32.f32", self.handle, at),
            }
        };
        bits.map(|bits| T::Channel::from_bits([bits; 4]))
    }
}
