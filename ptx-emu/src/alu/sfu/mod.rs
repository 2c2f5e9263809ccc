//! The special function unit, bit for bit.
//!
//! Each function reduces its argument to a fraction. The top bits of that pick a segment of a
//! table, and the rest go into the segment's quadratic. The result is cut off, never rounded. This
//! structure is the one that the envytools project documented for much older GPUs.
//!
//! Every function takes a decoded `f32`, and [`evaluate`] does the encoding on both sides.

#[rustfmt::skip]
mod tables;

use ptx_float::{Format, Overflow, Rounding, Value};
use tables::Table;

const FRACTION_BITS: u32 = 23;
const FRACTION: u32 = (1 << FRACTION_BITS) - 1;

impl Table {
    fn interpolate(self, fraction: u32) -> i64 {
        let offset_bits = FRACTION_BITS - self.segments.len().ilog2();
        let [constant, linear, quadratic] =
            self.segments[(fraction >> offset_bits) as usize].map(i64::from);
        // The multipliers are 17 bits wide: a longer offset loses its end.
        let width = offset_bits.min(17);
        let offset = (fraction & ((1 << offset_bits) - 1)) >> (offset_bits - width);
        let square = truncated_square(offset << (17 - width));
        (constant << self.shift)
            + self.bias
            + linear * i64::from(offset)
            + quadratic * i64::from(square)
    }

    /// The function of `fraction`, times 2<sup>`scale`</sup>.
    fn value(self, negative: bool, fraction: u32, scale: i32) -> Value {
        finite(negative, self.interpolate(fraction), scale - self.point)
    }

    /// The half of a square root's table for an even or an odd exponent.
    fn for_exponent(self, exponent: i32) -> Self {
        let (even, odd) = self.segments.split_at(self.segments.len() / 2);
        Self {
            segments: if exponent & 1 == 0 { even } else { odd },
            ..self
        }
    }
}

/// About x² / 2¹⁹: the squarer never forms the low partial products.
fn truncated_square(x: u32) -> u32 {
    let (mut sum, mut bit) = (0, 2);
    while bit < 17 {
        sum += (x >> bit & 1) * (x >> (18 - bit));
        bit += 1;
    }
    sum / 2
}

fn finite(negative: bool, significand: i64, exponent: i32) -> Value {
    Value::Finite {
        negative,
        significand: significand as u64,
        exponent: exponent as i16,
    }
}

/// A nonzero finite number as ±(1 + fraction) × 2<sup>exponent</sup>.
struct Normal {
    negative: bool,
    fraction: u32,
    exponent: i32,
}

impl Normal {
    fn of(value: Value) -> Option<Self> {
        let Value::Finite {
            negative,
            significand,
            exponent,
        } = value
        else {
            return None;
        };
        let top = significand.checked_ilog2()?;
        let fraction = (significand << (63 - top) >> (63 - FRACTION_BITS)) as u32 & FRACTION;
        Some(Self {
            negative,
            fraction,
            exponent: i32::from(exponent) + top as i32,
        })
    }

    /// The magnitude in fixed point with `point` bits after the point, cut off at both ends.
    fn fixed(&self, point: i32) -> u32 {
        let (significand, up) = (
            self.fraction | 1 << FRACTION_BITS,
            self.exponent + point - FRACTION_BITS as i32,
        );
        if up < 0 {
            significand.unbounded_shr(up.unsigned_abs())
        } else {
            significand.unbounded_shl(up as u32)
        }
    }
}

/// Applies one of the functions below to `bits`. With `flush`, subnormals go in and out as zeros.
#[inline]
pub(super) fn evaluate(
    function: fn(Value) -> Value,
    format: Format,
    flush: bool,
    bits: u64,
) -> u64 {
    let flushed = |bits| super::float::flush_if(flush, format, bits);
    let result = function(format.decode(flushed(bits)));
    let overflows =
        Normal::of(result).is_some_and(|result| result.exponent > 1 - format.min_exponent());
    let rounding = if overflows {
        Rounding::NearestEven
    } else {
        Rounding::TowardZero
    };
    flushed(format.encode(result, rounding, Overflow::Ieee))
}

const ONE: Value = Value::from_u64(1);

pub(super) fn rcp(x: Value) -> Value {
    match Normal::of(x) {
        Some(x) => tables::RCP.value(x.negative, x.fraction, -x.exponent),
        None => ONE.quotient(x),
    }
}

pub(super) fn sqrt(x: Value) -> Value {
    match Normal::of(x) {
        Some(Normal {
            negative: false,
            fraction,
            exponent,
        }) => tables::SQRT
            .for_exponent(exponent)
            .value(false, fraction, exponent >> 1),
        _ => x.square_root(),
    }
}

pub(super) fn rsqrt(x: Value) -> Value {
    match Normal::of(x) {
        Some(Normal {
            negative: false,
            fraction,
            exponent,
        }) if fraction != 0 || exponent & 1 == 1 => {
            tables::RSQRT
                .for_exponent(exponent)
                .value(false, fraction, -(exponent >> 1))
        }
        _ => ONE.quotient(x.square_root()),
    }
}

pub(super) fn lg2(x: Value) -> Value {
    const POINT: i32 = 36;
    match Normal::of(x) {
        _ if x.is_zero() => Value::Infinite { negative: true },
        _ if x.is_negative() => Value::Nan,
        None => x,
        Some(Normal {
            fraction: 0,
            exponent: 0,
            ..
        }) => Value::zero(false),
        Some(Normal {
            fraction, exponent, ..
        }) => {
            let fraction = tables::LG2.interpolate(fraction) >> (tables::LG2.point - POINT);
            let sum = (i64::from(exponent) << POINT) + fraction;
            finite(sum < 0, if sum < 0 { !sum } else { sum }, -POINT)
        }
    }
}

pub(super) fn ex2(x: Value) -> Value {
    let magnitude = match Normal::of(x) {
        Some(x) if x.exponent < 8 => x.fixed(FRACTION_BITS as i32) as i32,
        _ if x.is_zero() => 0,
        _ if x == Value::Nan => return x,
        _ if x.is_negative() => return Value::zero(false),
        _ => return Value::Infinite { negative: false },
    };
    // Negation is by complement, but for whole numbers.
    let is_whole = magnitude as u32 & FRACTION == 0;
    let fixed = if x.is_negative() {
        !magnitude + i32::from(is_whole)
    } else {
        magnitude
    };
    tables::EX2.value(false, fixed as u32 & FRACTION, fixed >> FRACTION_BITS)
}

/// The sine of |`turns`| and some more quarter turns.
fn shifted_sine(turns: Value, quarters: u32, negate: bool) -> Value {
    let fixed = match Normal::of(turns) {
        Some(turns) => turns.fixed(FRACTION_BITS as i32 + 2),
        None if turns.is_zero() => 0,
        None => return Value::Nan,
    };
    let quadrant = (fixed >> FRACTION_BITS) + quarters;
    let fraction = if quadrant & 1 == 0 { fixed } else { !fixed };
    tables::SIN.value(negate != (quadrant & 2 != 0), fraction & FRACTION, 0)
}

pub(super) fn sin(turns: Value) -> Value {
    shifted_sine(turns, 0, turns.is_negative())
}

pub(super) fn cos(turns: Value) -> Value {
    shifted_sine(turns, 1, false)
}

pub(super) fn tanh(x: Value) -> Value {
    match Normal::of(x) {
        Some(Normal { exponent: ..-8, .. }) => x,
        Some(Normal {
            negative,
            fraction,
            exponent: exponent @ ..3,
        }) => tables::TANH[(exponent + 8) as usize].value(negative, fraction, 0),
        _ if x.is_zero() || x == Value::Nan => x,
        _ => finite(x.is_negative(), 1, 0),
    }
}
