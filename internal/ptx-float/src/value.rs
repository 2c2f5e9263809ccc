//! A number apart from any format.

use crate::Rounding;

/// What some bits mean, or a result that has yet to be rounded.
///
/// `==` compares the fields, not the numbers: 2 × 2⁰ and 1 × 2¹ differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Not a number.
    Nan,
    /// An infinity.
    Infinite {
        /// The sign.
        negative: bool,
    },
    /// ±`significand` × 2<sup>`exponent`</sup>, which may be either zero.
    Finite {
        /// The sign.
        negative: bool,
        /// Need not be normalised.
        significand: u64,
        /// The weight of the significand's lowest bit.
        exponent: i16,
    },
}

impl Value {
    /// The zero of that sign.
    #[inline]
    pub const fn zero(negative: bool) -> Self {
        Self::Finite {
            negative,
            significand: 0,
            exponent: 0,
        }
    }

    /// That integer, exactly.
    #[inline]
    pub const fn from_u64(integer: u64) -> Self {
        Self::Finite {
            negative: false,
            significand: integer,
            exponent: 0,
        }
    }

    /// That integer, exactly.
    #[inline]
    pub const fn from_i64(integer: i64) -> Self {
        Self::Finite {
            negative: integer < 0,
            significand: integer.unsigned_abs(),
            exponent: 0,
        }
    }

    /// Whether this is either zero.
    #[inline]
    pub const fn is_zero(self) -> bool {
        matches!(self, Self::Finite { significand: 0, .. })
    }

    /// Whether the sign is minus, as it is for −0 and is not for NaN.
    #[inline]
    pub const fn is_negative(self) -> bool {
        matches!(
            self,
            Self::Infinite { negative: true } | Self::Finite { negative: true, .. }
        )
    }

    /// The same magnitude with the other sign.
    #[inline]
    pub const fn negated(mut self) -> Self {
        if let Self::Infinite { negative } | Self::Finite { negative, .. } = &mut self {
            *negative = !*negative;
        }
        self
    }

    /// The neighbouring whole number. A zero keeps the sign.
    #[inline]
    pub const fn round_to_integral(self, rounding: Rounding) -> Self {
        match self {
            Self::Finite {
                negative,
                significand,
                exponent,
            } if exponent < 0 => {
                let shift = exponent.unsigned_abs() as u32;
                let significand = rounding.shift_right(negative, significand, shift);
                Self::Finite {
                    negative,
                    significand,
                    exponent: 0,
                }
            }
            whole => whole,
        }
    }

    /// The neighbouring whole number, held within `min..=max`, or `None` for NaN.
    ///
    /// The bounds are those of an integer type of at most 64 bits.
    pub const fn to_integer(self, rounding: Rounding, min: i128, max: i128) -> Option<i128> {
        let magnitude = match self.round_to_integral(rounding) {
            Self::Nan => return None,
            Self::Finite { significand: 0, .. } => 0,
            Self::Finite {
                significand,
                exponent: exponent @ ..64,
                ..
            } => (significand as i128) << exponent,
            Self::Finite { .. } | Self::Infinite { .. } => i128::MAX,
        };
        let integer = if self.is_negative() {
            -magnitude
        } else {
            magnitude
        };
        Some(if integer < min {
            min
        } else if integer > max {
            max
        } else {
            integer
        })
    }
}
