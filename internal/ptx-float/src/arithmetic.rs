//! Correctly rounded arithmetic.

use crate::rounding::shift_right_sticky;
use crate::{Format, Overflow, Rounding, Value};

/// A finite number with room for a whole product.
#[derive(Clone, Copy)]
struct Wide {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Wide {
    #[inline]
    const fn of(value: Value) -> Option<Self> {
        match value {
            Value::Finite {
                negative,
                significand,
                exponent,
            } => Some(Self {
                negative,
                significand: significand as u128,
                exponent: exponent as i32,
            }),
            Value::Nan | Value::Infinite { .. } => None,
        }
    }

    /// The same number with exactly `bits` significant bits, the last of them sticky.
    #[inline]
    const fn with_bits(self, bits: u32) -> Self {
        let excess = 128 - self.significand.leading_zeros() as i32 - bits as i32;
        let significand = if excess > 0 {
            shift_right_sticky(self.significand, excess as u32)
        } else {
            self.significand << -excess
        };
        Self {
            negative: self.negative,
            significand,
            exponent: self.exponent + excess,
        }
    }

    #[inline]
    const fn narrow(self) -> Value {
        let Self {
            negative,
            significand,
            exponent,
        } = self.with_bits(64);
        // Both limits lie far outside every format, so stopping at them changes no rounding.
        let exponent = match exponent {
            ..-32768 => i16::MIN,
            32768.. => i16::MAX,
            _ => exponent as i16,
        };
        Value::Finite {
            negative,
            significand: significand as u64,
            exponent,
        }
    }

    #[inline]
    const fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    #[inline]
    const fn plus(self, other: Self, rounding: Rounding) -> Value {
        let (a, b) = (self.with_bits(127), other.with_bits(127));
        let a_leads = b.significand == 0
            || a.significand != 0
                && (a.exponent > b.exponent
                    || a.exponent == b.exponent && a.significand >= b.significand);
        let (mut sum, small) = if a_leads { (a, b) } else { (b, a) };
        let aligned = shift_right_sticky(small.significand, sum.exponent.abs_diff(small.exponent));
        if a.negative == b.negative {
            sum.significand += aligned;
        } else if sum.significand == aligned {
            return Value::zero(matches!(rounding, Rounding::Down));
        } else {
            sum.significand -= aligned;
        }
        sum.narrow()
    }
}

/// Arithmetic on decoded operands, which may come from different formats.
///
/// Each result has 64 significant bits, the last of them set if anything was lost, so
/// [`Format::encode`] rounds it just as it would round the exact result. It is not meant as the
/// operand of a second operation.
impl Value {
    /// `self + other`. `rounding` only picks the sign of a sum that cancels to zero.
    pub const fn sum(self, other: Self, rounding: Rounding) -> Self {
        match (Wide::of(self), Wide::of(other)) {
            (Some(a), Some(b)) => a.plus(b, rounding),
            (None, Some(_)) => self,
            (Some(_), None) => other,
            (None, None) => match other {
                Self::Infinite { negative } if negative == self.is_negative() => self,
                _ => Self::Nan,
            },
        }
    }

    /// `self × other`.
    pub const fn product(self, other: Self) -> Self {
        if let (Some(a), Some(b)) = (Wide::of(self), Wide::of(other)) {
            a.times(b).narrow()
        } else if matches!(self, Self::Nan)
            || matches!(other, Self::Nan)
            || self.is_zero()
            || other.is_zero()
        {
            Self::Nan
        } else {
            Self::Infinite {
                negative: self.is_negative() != other.is_negative(),
            }
        }
    }

    /// `self × factor + addend`, with nothing lost in between. `rounding` is as in [`Self::sum`].
    pub const fn fused(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        match (Wide::of(self), Wide::of(factor), Wide::of(addend)) {
            (Some(a), Some(b), Some(c)) => a.times(b).plus(c, rounding),
            _ => self.product(factor).sum(addend, rounding),
        }
    }

    /// `self ÷ divisor`.
    pub const fn quotient(self, divisor: Self) -> Self {
        let negative = self.is_negative() != divisor.is_negative();
        if matches!(self, Self::Nan)
            || matches!(divisor, Self::Nan)
            || self.is_zero() && divisor.is_zero()
        {
            return Self::Nan;
        }
        match (Wide::of(self), Wide::of(divisor)) {
            (None, None) => Self::Nan,
            (Some(_), None) => Self::zero(negative),
            (Some(a), Some(b)) if b.significand != 0 => {
                let (a, b) = (a.with_bits(127), b.with_bits(64));
                let inexact = a.significand % b.significand != 0;
                let significand = (a.significand / b.significand) << 1 | inexact as u128;
                Wide {
                    negative,
                    significand,
                    exponent: a.exponent - b.exponent - 1,
                }
                .narrow()
            }
            _ => Self::Infinite { negative },
        }
    }

    /// The square root. That of −0 is −0.
    pub const fn square_root(self) -> Self {
        if self.is_zero() {
            return self;
        }
        if self.is_negative() {
            return Self::Nan;
        }
        let Some(square) = Wide::of(self) else {
            return self;
        };
        let square = square.with_bits(127);
        let radicand = square.significand << (square.exponent & 1);
        let root = radicand.isqrt();
        let significand = root | (root * root != radicand) as u128;
        Wide {
            negative: false,
            significand,
            exponent: square.exponent >> 1,
        }
        .narrow()
    }
}

/// IEEE 754 arithmetic within one format.
impl Format {
    /// `a + b`.
    #[inline]
    pub const fn add(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.encode(
            self.decode(a).sum(self.decode(b), rounding),
            rounding,
            Overflow::Ieee,
        )
    }

    /// `a − b`.
    #[inline]
    pub const fn sub(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.encode(
            self.decode(a).sum(self.decode(b).negated(), rounding),
            rounding,
            Overflow::Ieee,
        )
    }

    /// `a × b`.
    #[inline]
    pub const fn mul(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.encode(
            self.decode(a).product(self.decode(b)),
            rounding,
            Overflow::Ieee,
        )
    }

    /// `a × b + c`, rounded once.
    #[inline]
    pub const fn fma(self, a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
        let exact = self
            .decode(a)
            .fused(self.decode(b), self.decode(c), rounding);
        self.encode(exact, rounding, Overflow::Ieee)
    }

    /// `a ÷ b`.
    #[inline]
    pub const fn div(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.encode(
            self.decode(a).quotient(self.decode(b)),
            rounding,
            Overflow::Ieee,
        )
    }

    /// The square root of `a`.
    #[inline]
    pub const fn sqrt(self, a: u64, rounding: Rounding) -> u64 {
        self.encode(self.decode(a).square_root(), rounding, Overflow::Ieee)
    }
}
