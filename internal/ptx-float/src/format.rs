//! The formats, and the way between their bits and their values.

use crate::{Overflow, Rounding, Value};

/// A binary floating-point format. Its bits travel in the low end of a `u64`; higher ones are
/// ignored on the way in and zero on the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// IEEE 754 double precision.
    F64,
    /// IEEE 754 single precision.
    F32,
    /// An `f32` whose lowest 13 bits are ignored when read and zero when written.
    Tf32,
    /// IEEE 754 half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// 8 bits, up to 448. No infinity; NaN is all ones.
    E4M3,
    /// 8 bits, up to 57344: the upper half of an `f16`.
    E5M2,
    /// 6 bits, up to 7.5. No infinity or NaN.
    E2M3,
    /// 6 bits, up to 28. No infinity or NaN.
    E3M2,
    /// 4 bits, up to 6. No infinity or NaN.
    E2M1,
    /// The powers of two from 2⁻¹²⁷ to 2¹²⁷, and NaN. Encoding drops the sign, takes anything
    /// smaller (zero too) to 2⁻¹²⁷, and rounds a tie up.
    Ue8M0,
    /// [`E4M3`](Self::E4M3) without its sign, in 7 bits. Encoding drops the sign.
    Ue4M3,
    /// 8 bits without a sign, up to 114688. No infinity; NaN is all ones. Encoding drops the sign.
    Ue5M3,
}

/// Which codes of a format are not numbers.
#[derive(Clone, Copy)]
enum Specials {
    /// The highest exponent holds the infinities and the NaNs.
    Ieee,
    /// Only the code of all ones, which is NaN.
    OneNan,
    None,
}

/// Gives each common format a copy of a method, in which its widths and masks are constants.
macro_rules! specialised {
    ($format:ident.$method:ident $arguments:tt) => {
        match $format {
            Format::F64 => Format::F64.$method $arguments,
            Format::F32 => Format::F32.$method $arguments,
            Format::F16 => Format::F16.$method $arguments,
            Format::Bf16 => Format::Bf16.$method $arguments,
            other => other.$method $arguments,
        }
    };
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::F64,
        Self::F32,
        Self::Tf32,
        Self::F16,
        Self::Bf16,
        Self::E4M3,
        Self::E5M2,
        Self::E2M3,
        Self::E3M2,
        Self::E2M1,
        Self::Ue8M0,
        Self::Ue4M3,
        Self::Ue5M3,
    ];

    /// The width of the exponent field.
    #[inline(always)]
    pub const fn exponent_bits(self) -> u32 {
        match self {
            Self::F64 => 11,
            Self::F32 | Self::Tf32 | Self::Bf16 | Self::Ue8M0 => 8,
            Self::F16 | Self::E5M2 | Self::Ue5M3 => 5,
            Self::E4M3 | Self::Ue4M3 => 4,
            Self::E3M2 => 3,
            Self::E2M3 | Self::E2M1 => 2,
        }
    }

    /// How many bits of the significand follow the point.
    #[inline(always)]
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::F64 => 52,
            Self::F32 => 23,
            Self::Tf32 | Self::F16 => 10,
            Self::Bf16 => 7,
            Self::E4M3 | Self::Ue4M3 | Self::Ue5M3 | Self::E2M3 => 3,
            Self::E5M2 | Self::E3M2 => 2,
            Self::E2M1 => 1,
            Self::Ue8M0 => 0,
        }
    }

    #[inline(always)]
    const fn specials(self) -> Specials {
        match self {
            Self::F64 | Self::F32 | Self::Tf32 | Self::F16 | Self::Bf16 | Self::E5M2 => {
                Specials::Ieee
            }
            Self::E4M3 | Self::Ue4M3 | Self::Ue5M3 | Self::Ue8M0 => Specials::OneNan,
            Self::E2M3 | Self::E3M2 | Self::E2M1 => Specials::None,
        }
    }

    /// The unused bits below the fraction.
    #[inline(always)]
    const fn padding(self) -> u32 {
        if matches!(self, Self::Tf32) { 13 } else { 0 }
    }

    /// The width of the whole encoding.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        (self.sign_mask() != 0) as u32
            + self.exponent_bits()
            + self.fraction_bits()
            + self.padding()
    }

    /// The sign bit, or 0 in a format without one.
    #[inline(always)]
    pub const fn sign_mask(self) -> u64 {
        match self {
            Self::Ue8M0 | Self::Ue4M3 | Self::Ue5M3 => 0,
            _ => 1 << (self.exponent_bits() + self.fraction_bits() + self.padding()),
        }
    }

    /// The exponent and fraction fields.
    #[inline(always)]
    pub const fn magnitude_mask(self) -> u64 {
        ((1 << (self.exponent_bits() + self.fraction_bits())) - 1) << self.padding()
    }

    #[inline(always)]
    const fn bias(self) -> i32 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    /// The power of two that is the smallest normal number.
    #[inline(always)]
    pub const fn min_exponent(self) -> i32 {
        self.has_subnormals() as i32 - self.bias()
    }

    #[inline(always)]
    const fn has_subnormals(self) -> bool {
        !matches!(self, Self::Ue8M0)
    }

    /// The bits of 1.
    #[inline(always)]
    pub const fn one(self) -> u64 {
        (self.bias() as u64) << (self.fraction_bits() + self.padding())
    }

    /// The bits of the smallest positive normal number.
    #[inline(always)]
    pub const fn min_normal(self) -> u64 {
        (self.has_subnormals() as u64) << (self.fraction_bits() + self.padding())
    }

    /// The bits of the largest finite number.
    #[inline(always)]
    pub const fn max_finite(self) -> u64 {
        let reserved = match self.specials() {
            Specials::Ieee => 1 << self.fraction_bits(),
            Specials::OneNan => 1,
            Specials::None => 0,
        };
        self.magnitude_mask() - (reserved << self.padding())
    }

    /// The bits of +∞, if the format has it.
    #[inline(always)]
    pub const fn infinity(self) -> Option<u64> {
        match self.specials() {
            Specials::Ieee => Some(self.max_finite() + (1 << self.padding())),
            Specials::OneNan | Specials::None => None,
        }
    }

    /// The bits of the canonical NaN (all ones but for the sign), if the format has a NaN.
    #[inline(always)]
    pub const fn nan(self) -> Option<u64> {
        match self.specials() {
            Specials::Ieee | Specials::OneNan => Some(self.magnitude_mask()),
            Specials::None => None,
        }
    }

    /// Whether `bits` is any NaN.
    #[inline(always)]
    pub const fn is_nan(self, bits: u64) -> bool {
        let largest_number = match self.infinity() {
            Some(infinity) => infinity,
            None => self.max_finite(),
        };
        bits & self.magnitude_mask() > largest_number
    }

    /// Whether `bits` lies strictly between zero and the smallest normal number, on either side.
    #[inline(always)]
    pub const fn is_subnormal(self, bits: u64) -> bool {
        let magnitude = bits & self.magnitude_mask();
        magnitude != 0 && magnitude < self.min_normal()
    }

    /// The zero of the same sign for a subnormal number; any other `bits` as they came.
    #[inline(always)]
    pub const fn flush_subnormal(self, bits: u64) -> u64 {
        if self.is_subnormal(bits) {
            bits & self.sign_mask()
        } else {
            bits
        }
    }

    /// What `bits` means. A finite value's significand is the stored one, hidden bit included.
    pub const fn decode(self, bits: u64) -> Value {
        specialised!(self.unpack(bits))
    }

    #[inline(always)]
    const fn unpack(self, bits: u64) -> Value {
        let negative = bits & self.sign_mask() != 0;
        let magnitude = bits & self.magnitude_mask();
        if magnitude > self.max_finite() {
            return if self.is_nan(bits) {
                Value::Nan
            } else {
                Value::Infinite { negative }
            };
        }
        let point = self.fraction_bits();
        let code = magnitude >> self.padding();
        let (significand, exponent) = if magnitude < self.min_normal() {
            (code, self.min_exponent())
        } else {
            (
                code & ((1 << point) - 1) | 1 << point,
                (code >> point) as i32 - self.bias(),
            )
        };
        Value::Finite {
            negative,
            significand,
            exponent: (exponent - point as i32) as i16,
        }
    }

    /// The bits for `value`, rounded once. Where there is no NaN, NaN gives the largest number.
    pub const fn encode(self, value: Value, rounding: Rounding, overflow: Overflow) -> u64 {
        specialised!(self.pack(value, rounding, overflow))
    }

    #[inline(always)]
    const fn pack(self, value: Value, rounding: Rounding, overflow: Overflow) -> u64 {
        let negative = value.is_negative() && self.sign_mask() != 0;
        let sign = if negative { self.sign_mask() } else { 0 };
        let stays_finite = match value {
            Value::Nan => return self.magnitude_mask(),
            Value::Infinite { .. } => false,
            Value::Finite { significand: 0, .. } => return sign,
            Value::Finite {
                significand,
                exponent,
                ..
            } => {
                let code = self.round(negative, significand, exponent, rounding);
                if code <= self.max_finite() >> self.padding() {
                    return sign | code << self.padding();
                }
                rounding.truncates(negative)
            }
        };
        if stays_finite || matches!(overflow, Overflow::Saturate) {
            return sign | self.max_finite();
        }
        match self.infinity() {
            Some(infinity) => sign | infinity,
            None => sign | self.magnitude_mask(),
        }
    }

    /// The exponent and fraction fields of a nonzero number, as if the exponent had no upper limit.
    #[inline(always)]
    const fn round(
        self,
        negative: bool,
        significand: u64,
        exponent: i16,
        rounding: Rounding,
    ) -> u64 {
        let zeros = significand.leading_zeros();
        let binade = exponent as i32 + 63 - zeros as i32 - self.min_exponent();
        if binade >= 1 << self.exponent_bits() {
            return u64::MAX;
        }
        let (binade, lost) = if binade < 0 {
            (0, binade.unsigned_abs())
        } else {
            (binade as u64, 0)
        };
        let point = self.fraction_bits();
        let rounded = rounding.shift_right(negative, significand << zeros, 63 - point + lost);
        // The hidden bit, and any carry out of the fraction, add themselves to the exponent.
        ((binade << point) + rounded).saturating_sub(!self.has_subnormals() as u64)
    }

    /// `bits` in the format `to`, rounded once.
    #[inline(always)]
    pub const fn convert(self, bits: u64, to: Self, rounding: Rounding, overflow: Overflow) -> u64 {
        to.encode(self.decode(bits), rounding, overflow)
    }

    /// `bits` as an `f64`, which holds every number of every format exactly.
    #[inline(always)]
    pub const fn to_f64(self, bits: u64) -> f64 {
        f64::from_bits(self.convert(bits, Self::F64, Rounding::NearestEven, Overflow::Ieee))
    }

    /// The bits of the number nearest to `number`, ties to even.
    #[inline(always)]
    pub const fn nearest(self, number: f64) -> u64 {
        Self::F64.convert(
            number.to_bits(),
            self,
            Rounding::NearestEven,
            Overflow::Ieee,
        )
    }
}
