//! The tensor cores' fused dot product.
//!
//! Products are exact and are not normalised. They and the addend are aligned to the largest
//! exponent among them, cut off towards zero, and summed as integers. That model is from Xie et
//! al., "MMA-Sim" (arXiv 2511.10909), with its corner cases measured on a Hopper GPU.

use ptx_float::{Format, Overflow, Rounding, Value};

use super::element::Element;

/// A factor or an addend, with the exponent that the hardware reads from its bits.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    value: f64,
    exponent: i32,
}

/// Exponents so extreme that a product with a zero never leads, and one with a NaN or an infinity
/// always does.
const ZERO_EXPONENT: i32 = -1000;
const SPECIAL_EXPONENT: i32 = 10_000;

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Term {
    pub const ZERO: Self = Self {
        value: 0.0,
        exponent: ZERO_EXPONENT,
    };

    /// An element of a factor. An integer is only of use to [`Self::exact_dot`].
    #[inline]
    pub(super) fn of(element: Element, bits: u64) -> Self {
        match element {
            Element::Float(Format::Bf16) => Self::new(Format::Bf16, bits),
            Element::Float(format) => Self::new(format, bits),
            Element::Padded(format) => Self::new(format, bits >> (6 - format.bits())),
            Element::Int(int) => Self::whole(int.extend(bits) as i32 as f64),
            Element::Bits => Self::whole(bits as f64),
        }
    }

    fn whole(value: f64) -> Self {
        Self { value, exponent: 0 }
    }

    /// The dot product of elements so narrow that nothing is lost, with the exponent 0.
    #[inline]
    pub fn exact_dot(a: &[Term], b: &[Term]) -> Self {
        let (mut sum, mut is_zero) = (0.0, true);
        for (a, b) in a.iter().zip(b) {
            sum += a.value * b.value;
            is_zero &= a.value * b.value == 0.0;
        }
        if is_zero {
            Self::ZERO
        } else {
            Self::whole(sum)
        }
    }

    pub fn value(self) -> f64 {
        self.value
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self {
            value: self.value * other.value,
            exponent: self.exponent + other.exponent,
        }
    }

    #[inline(always)]
    pub fn halved(self, times: u32) -> Self {
        let exponent = -(times as i32);
        let value = power_of_two(exponent);
        self.times(Self { value, exponent })
    }

    pub fn negated_if(self, negates: bool) -> Self {
        self.times(Self::whole(if negates { -1.0 } else { 1.0 }))
    }

    #[inline(always)]
    pub fn new(format: Format, bits: u64) -> Self {
        let value = format.decode(bits);
        let (magnitude, exponent) = match value {
            Value::Nan => (f64::NAN, SPECIAL_EXPONENT),
            Value::Infinite { .. } => (f64::INFINITY, SPECIAL_EXPONENT),
            Value::Finite { significand: 0, .. } => (0.0, ZERO_EXPONENT),
            Value::Finite {
                significand,
                exponent,
                ..
            } => (
                f64::from(significand as u32) * power_of_two(exponent.into()),
                i32::from(exponent) + format.fraction_bits() as i32,
            ),
        };
        Self {
            value: if value.is_negative() {
                -magnitude
            } else {
                magnitude
            },
            exponent,
        }
    }
}

/// One kind of dot product unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Adder {
    /// How many bits after the point survive alignment.
    pub kept_bits: i32,
    /// Of the addend and the result: half precision is rounded to nearest, single is cut off.
    pub half: bool,
    /// Terms are never aligned to an exponent more than this far below the result's lowest normal.
    pub deepest_alignment: i32,
}

impl Adder {
    /// The unit for most types, with a result in single precision.
    pub const SINGLE: Self = Self {
        kept_bits: 25,
        half: false,
        deepest_alignment: 7,
    };
    /// Blackwell's unit for scaled sums of 4-bit products.
    pub const NIBBLES: Self = Self {
        kept_bits: 35,
        half: false,
        deepest_alignment: 13,
    };

    pub fn format(self) -> Format {
        if self.half { Format::F16 } else { Format::F32 }
    }

    /// `a · b + addend`.
    #[inline]
    pub fn dot(self, a: &[Term], b: &[Term], addend: u64) -> u64 {
        self.dot_onto(a, b, self.addend(addend))
    }

    #[inline(always)]
    pub fn addend(self, bits: u64) -> Term {
        if self.half {
            Term::new(Format::F16, bits)
        } else {
            Term::new(Format::F32, bits)
        }
    }

    #[inline]
    pub fn dot_onto(self, a: &[Term], b: &[Term], addend: Term) -> u64 {
        let (b, floor) = (
            &b[..a.len()],
            self.format().min_exponent() - self.deepest_alignment,
        );
        // Plain loops and wrapping sums keep this quick in the lightly optimised builds of tests.
        let (mut top, mut at) = (addend.exponent.max(floor), 0);
        while at < a.len() {
            let exponent = a[at].exponent.wrapping_add(b[at].exponent);
            top = if exponent > top { exponent } else { top };
            at += 1;
        }
        if top > SPECIAL_EXPONENT / 2 {
            let sum = a
                .iter()
                .zip(b)
                .fold(addend.value, |sum, (a, b)| sum + a.value * b.value);
            return self.format().nearest(sum);
        }
        let scale = power_of_two(self.kept_bits - top);
        let (mut sum, mut at) = ((addend.value * scale) as i64, 0);
        while at < a.len() {
            sum = sum.wrapping_add((a[at].value * b[at].value * scale) as i64);
            at += 1;
        }
        match self.encode(sum, top - self.kept_bits) {
            // The unit never gives −0, even for a negative sum that underflows.
            bits if bits == self.format().sign_mask() => 0,
            bits => bits,
        }
    }

    #[inline]
    fn encode(self, sum: i64, exponent: i32) -> u64 {
        let (negative, significand) = (sum < 0, sum.unsigned_abs());
        let value = Value::Finite {
            negative,
            significand,
            exponent: exponent as i16,
        };
        if self.half {
            return Format::F16.encode(value, Rounding::NearestEven, Overflow::Ieee);
        }
        let overflows = exponent + 63 - significand.leading_zeros() as i32 > 127 && sum != 0;
        let value = if overflows {
            Value::Infinite { negative }
        } else {
            value
        };
        let bits = Format::F32.encode(value, Rounding::TowardZero, Overflow::Ieee);
        bits & u64::MAX << (23 - self.kept_bits).max(0)
    }
}
