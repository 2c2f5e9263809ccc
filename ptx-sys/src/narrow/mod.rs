//! Narrow floats and their packed forms.
//!
//! Each public method forwards to `Compute`, which `host` defines with `ptx-float` and `device`
//! with instructions. Both treat a scalar as a vector of one lane.

mod convert;
#[cfg(target_arch = "nvptx64")]
mod device;
#[cfg(not(target_arch = "nvptx64"))]
mod host;
pub(crate) mod lanes;
mod operators;
mod packed;
mod scalar;

#[cfg(target_arch = "nvptx64")]
use device::Compute;
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) use host::Compute;
use ptx_float::Format;
pub use ptx_float::{Overflow, Rounding};

macro_rules! types {
    ($($(#[$doc:meta])* $name:ident($bits:ty) = $lanes:literal x $format:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, ptx_macros::KernelArg)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// The value with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: $bits) -> Self {
                Self(bits)
            }

            /// The value's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> $bits {
                self.0
            }
        }

        impl lanes::Lanes<$lanes> for $name {
            const FORMAT: Format = Format::$format;

            #[inline(always)]
            fn packed(self) -> u64 {
                self.0 as u64
            }

            #[inline(always)]
            fn from_packed(bits: u64) -> Self {
                Self(bits as $bits)
            }
        }

        // SAFETY: it is an integer, and any bits are a value.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Pod for $name {}
    )*};
}

types! {
    /// IEEE 754 half precision: PTX's `.f16`.
    ///
    /// ```
    /// use ptx_sys::F16;
    ///
    /// const THIRD: F16 = F16::from_f64_const(1.0 / 3.0);
    /// assert_eq!(THIRD.to_bits(), 0x3555);
    /// assert_eq!(f32::from(THIRD * F16::from(3u8)), 1.0);
    /// ```
    #[doc(alias = "__half")]
    F16(u16) = 1 x F16;
    /// Two [`F16`], lane 0 in the low bits.
    #[doc(alias = "__half2")]
    F16x2(u32) = 2 x F16;
    /// The upper half of an `f32`: PTX's `.bf16`.
    #[doc(alias = "__nv_bfloat16")]
    Bf16(u16) = 1 x Bf16;
    /// Two [`Bf16`], lane 0 in the low bits.
    #[doc(alias = "__nv_bfloat162")]
    Bf16x2(u32) = 2 x Bf16;
    /// An `f32` whose lowest 13 bits are ignored: PTX's `.tf32`.
    Tf32(u32) = 1 x Tf32;
    /// Two `f32`, lane 0 in the low bits.
    F32x2(u64) = 2 x F32;

    /// An 8-bit float up to 448, with a NaN and no infinity. Results saturate.
    #[doc(alias = "__nv_fp8_e4m3")]
    E4M3(u8) = 1 x E4M3;
    /// Two [`E4M3`], lane 0 in the low byte.
    E4M3x2(u16) = 2 x E4M3;
    /// Four [`E4M3`], lane 0 in the low byte.
    E4M3x4(u32) = 4 x E4M3;
    /// An 8-bit float up to 57344. It has infinities, but results saturate.
    #[doc(alias = "__nv_fp8_e5m2")]
    E5M2(u8) = 1 x E5M2;
    /// Two [`E5M2`], lane 0 in the low byte.
    E5M2x2(u16) = 2 x E5M2;
    /// Four [`E5M2`], lane 0 in the low byte.
    E5M2x4(u32) = 4 x E5M2;
    /// A scale: a power of two from 2⁻¹²⁷ to 2¹²⁷, or NaN. It is PTX's `.ue8m0`.
    ///
    /// Conversions drop the sign, round up and saturate.
    #[doc(alias = "__nv_fp8_e8m0")]
    E8M0(u8) = 1 x Ue8M0;
    /// Two [`E8M0`], lane 0 in the low byte.
    E8M0x2(u16) = 2 x Ue8M0;
    /// Four [`E8M0`], lane 0 in the low byte.
    E8M0x4(u32) = 4 x Ue8M0;
    /// A scale with 5 exponent bits, 3 fraction bits and no sign, up to 114688, or NaN. It is
    /// PTX's `.ue5m3`.
    ///
    /// Conversions drop the sign and saturate.
    #[doc(alias = "__nv_fp8_ue5m3")]
    #[doc(alias = "ue5m3")]
    E5M3(u8) = 1 x Ue5M3;
    /// Two [`E5M3`], lane 0 in the low byte.
    E5M3x2(u16) = 2 x Ue5M3;
    /// Four [`E5M3`], lane 0 in the low byte.
    E5M3x4(u32) = 4 x Ue5M3;

    /// A 6-bit float up to 7.5, in the low bits of a byte. Results saturate, and NaN gives 7.5.
    #[doc(alias = "__nv_fp6_e2m3")]
    E2M3(u8) = 1 x E2M3;
    /// Two [`E2M3`], a byte each, lane 0 in the low one.
    E2M3x2(u16) = 2 x E2M3;
    /// Four [`E2M3`], a byte each, lane 0 in the low one.
    E2M3x4(u32) = 4 x E2M3;
    /// A 6-bit float up to 28, in the low bits of a byte. Results saturate, and NaN gives 28.
    #[doc(alias = "__nv_fp6_e3m2")]
    E3M2(u8) = 1 x E3M2;
    /// Two [`E3M2`], a byte each, lane 0 in the low one.
    E3M2x2(u16) = 2 x E3M2;
    /// Four [`E3M2`], a byte each, lane 0 in the low one.
    E3M2x4(u32) = 4 x E3M2;

    /// A 4-bit float up to 6, in the low bits of a byte. Results saturate, and NaN gives 6.
    #[doc(alias = "__nv_fp4_e2m1")]
    E2M1(u8) = 1 x E2M1;
    /// Two [`E2M1`], lane 0 in the low four bits.
    E2M1x2(u8) = 2 x E2M1;
    /// Four [`E2M1`], lane 0 in the low four bits.
    E2M1x4(u16) = 4 x E2M1;
}
