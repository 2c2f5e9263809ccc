//! Constants, classes, order and text of single numbers.

use core::cmp::Ordering;
use core::fmt;

use ptx_float::Format;

use super::lanes::{self, Lanes};
use super::*;

macro_rules! scalars {
    ($($name:ident)*) => {$(
        impl $name {
            /// 1.
            pub const ONE: Self = Self(Self::FORMAT.one() as _);
            /// The largest finite number.
            pub const MAX: Self = Self(Self::FORMAT.max_finite() as _);
            /// The smallest positive normal number.
            pub const MIN_POSITIVE: Self = Self(Self::FORMAT.min_normal() as _);
            /// The distance from 1 to the next larger number.
            pub const EPSILON: Self =
                Self::from_f64_const(1.0 / (1 << Self::FORMAT.fraction_bits()) as f64);
            /// The number of significant binary digits, the hidden one included.
            pub const MANTISSA_DIGITS: u32 = Self::FORMAT.fraction_bits() + 1;

            /// Rounds `value`: to nearest with ties to even, unless the type says otherwise.
            #[inline(always)]
            pub fn from_f32(value: f32) -> Self {
                Self::narrow([value])
            }

            /// Like [`from_f32`](Self::from_f32), and also rounds only once.
            #[inline(always)]
            pub fn from_f64(value: f64) -> Self {
                Self::narrow_doubles([value])
            }

            /// [`from_f64`](Self::from_f64) for constants. It never uses an instruction.
            #[inline]
            pub const fn from_f64_const(value: f64) -> Self {
                let format = Self::FORMAT;
                Self::from_f64_with(value, lanes::rounding(format), lanes::overflow(format))
            }

            /// Rounds `value` in a way of your choice. It never uses an instruction.
            #[inline]
            pub const fn from_f64_with(value: f64, rounding: Rounding, overflow: Overflow) -> Self {
                Self(Format::F64.convert(value.to_bits(), Self::FORMAT, rounding, overflow) as _)
            }

            /// The same number.
            #[inline(always)]
            pub fn to_f32(self) -> f32 {
                self.widen()[0]
            }

            /// The same number.
            #[inline(always)]
            pub fn to_f64(self) -> f64 {
                self.to_f32().into()
            }

            /// Whether this is a NaN.
            #[inline(always)]
            pub const fn is_nan(self) -> bool {
                Self::FORMAT.is_nan(self.0 as u64)
            }

            /// Whether this is neither an infinity nor a NaN.
            #[inline(always)]
            pub const fn is_finite(self) -> bool {
                self.0 as u64 & Self::FORMAT.magnitude_mask() <= Self::FORMAT.max_finite()
            }

            /// Whether this is either infinity.
            #[inline(always)]
            pub const fn is_infinite(self) -> bool {
                !self.is_finite() && !self.is_nan()
            }

            /// Whether this is nearer to zero than [`MIN_POSITIVE`](Self::MIN_POSITIVE), but not zero.
            #[inline(always)]
            pub const fn is_subnormal(self) -> bool {
                Self::FORMAT.is_subnormal(self.0 as u64)
            }
        }

        impl PartialOrd for $name {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }

            #[inline(always)]
            fn lt(&self, other: &Self) -> bool {
                self.less(*other)[0]
            }

            #[inline(always)]
            fn le(&self, other: &Self) -> bool {
                self.at_most(*other)[0]
            }

            #[inline(always)]
            fn gt(&self, other: &Self) -> bool {
                other.less(*self)[0]
            }

            #[inline(always)]
            fn ge(&self, other: &Self) -> bool {
                other.at_most(*self)[0]
            }
        }

        scalars!(@format $name Debug Display LowerExp UpperExp);
    )*};
    (@format $name:ident $($style:ident)*) => {$(
        impl fmt::$style for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$style::fmt(&self.to_f32(), f)
            }
        }
    )*};
}

macro_rules! signed {
    ($($name:ident)*) => {$(
        impl $name {
            /// +0.
            pub const ZERO: Self = Self(0);
            /// −0.
            pub const NEG_ZERO: Self = Self(Self::FORMAT.sign_mask() as _);
            /// −1.
            pub const NEG_ONE: Self = Self(Self::ONE.0 | Self::NEG_ZERO.0);
            /// The most negative finite number.
            pub const MIN: Self = Self(Self::MAX.0 | Self::NEG_ZERO.0);
            /// The smallest positive number.
            pub const MIN_POSITIVE_SUBNORMAL: Self =
                Self(Self::MIN_POSITIVE.0 >> Self::FORMAT.fraction_bits());

            /// Whether the sign bit is set, as it is in −0.
            #[inline(always)]
            pub const fn is_sign_negative(self) -> bool {
                self.0 & Self::NEG_ZERO.0 != 0
            }

            /// Whether the sign bit is clear.
            #[inline(always)]
            pub const fn is_sign_positive(self) -> bool {
                !self.is_sign_negative()
            }

            /// This magnitude with the sign bit of `sign`.
            #[inline(always)]
            pub const fn copysign(self, sign: Self) -> Self {
                Self(self.0 & !Self::NEG_ZERO.0 | sign.0 & Self::NEG_ZERO.0)
            }
        }
    )*};
}

macro_rules! with_nan {
    ($($name:ident)*) => {$(
        impl $name {
            /// The NaN that operations give: all ones but for the sign.
            pub const NAN: Self = Self(Self::FORMAT.nan().unwrap() as _);
        }
    )*};
}

macro_rules! with_infinities {
    ($($name:ident)*) => {$(
        impl $name {
            /// +∞.
            pub const INFINITY: Self = Self(Self::FORMAT.infinity().unwrap() as _);
            /// −∞.
            pub const NEG_INFINITY: Self = Self(Self::INFINITY.0 | Self::NEG_ZERO.0);
        }
    )*};
}

scalars!(F16 Bf16 Tf32 E4M3 E5M2 E8M0 E5M3 E2M3 E3M2 E2M1);
signed!(F16 Bf16 Tf32 E4M3 E5M2 E2M3 E3M2 E2M1);
with_nan!(F16 Bf16 Tf32 E4M3 E5M2 E8M0 E5M3);
with_infinities!(F16 Bf16 Tf32 E5M2);

impl E8M0 {
    /// The smallest scale, 2⁻¹²⁷.
    pub const MIN: Self = Self::MIN_POSITIVE;
}

impl E5M3 {
    /// 0.
    pub const ZERO: Self = Self(0);
    /// The smallest positive scale, 2⁻¹⁷.
    pub const MIN_POSITIVE_SUBNORMAL: Self = Self(1);
}
