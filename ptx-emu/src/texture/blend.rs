//! The weighted sum of a linear filter.

use ptx_float::{Format, Overflow, Rounding, Value};
use ptx_texture::Channel;

use super::texel::{fraction, integer, widen_half};

/// The bits and the weight of one channel of four neighbours.
pub type Quad = [Option<(u32, u32)>; 4];

/// The bits of the resulting float. Integers are normalized.
pub fn blend(channel: Channel, quads: &[Quad]) -> u32 {
    let sum = || -> i64 {
        let taps = quads.iter().flatten().flatten();
        taps.map(|&(bits, weight)| integer(channel, bits) * i64::from(weight))
            .sum()
    };
    // Integers come out as fractions of 16 bits.
    match channel {
        Channel::F32 => floats(Format::F32, quads),
        Channel::F16 => widen_half(floats(Format::F16, quads)),
        Channel::U8 => fraction((sum() * 257 + 128) >> 8, 65_535),
        Channel::I8 => fraction(sum() + ((257 * (sum() >> 4) + 1024) >> 11), 32_767),
        Channel::U16 | Channel::U32 => fraction((sum() + 128) >> 8, 65_535),
        Channel::I16 | Channel::I32 => fraction((sum() + 128) >> 8, 32_767),
    }
}

/// The bits below a quad's largest significand that the others keep.
const GUARD_BITS: i32 = 4;
/// The further bits that the sum of the quads keeps.
const SUM_BITS: i32 = 3;

/// A multiple of 2 to the power of `unit`.
#[derive(Clone, Copy)]
struct Fixed {
    count: i64,
    unit: i32,
}

impl Fixed {
    /// Rounded down.
    fn in_units_of(self, unit: i32) -> i64 {
        match unit - self.unit {
            shift @ 0.. => self.count.unbounded_shr(shift as u32),
            shift => self.count << -shift,
        }
    }
}

fn flush(format: Format, bits: u64) -> u64 {
    match format {
        Format::F32 => format.flush_subnormal(bits),
        _ => bits,
    }
}

/// The sum of a quad's finite values, each cut off below the largest. `None` if it has no weight.
fn quad_sum(format: Format, quad: &Quad) -> Option<Fixed> {
    let terms = quad.map(|tap| {
        let (bits, weight) = tap.filter(|&(_, weight)| weight != 0)?;
        let Value::Finite {
            negative,
            significand,
            exponent,
        } = format.decode(flush(format, bits.into()))
        else {
            return None;
        };
        let magnitude = Fixed {
            count: significand as i64,
            unit: exponent.into(),
        };
        Some((magnitude, if negative { -1 } else { 1 } * i64::from(weight)))
    });
    let terms = terms.iter().flatten();
    let unit = terms.clone().map(|(magnitude, _)| magnitude.unit).max()? - GUARD_BITS;
    let products = terms.map(|(magnitude, weight)| magnitude.in_units_of(unit) * weight);
    Some(Fixed {
        count: products.sum(),
        unit,
    })
}

fn floats(format: Format, quads: &[Quad]) -> u32 {
    let taps = || quads.iter().flatten().flatten();
    let has = |bits: u64| taps().any(|tap| u64::from(tap.0) == bits);
    let (sign, infinity) = (format.sign_mask(), format.infinity().unwrap_or_default());
    // An infinity or a NaN counts even if its weight has rounded to nothing.
    match (has(infinity), has(infinity | sign)) {
        (true, true) => return format.magnitude_mask() as u32,
        _ if taps().any(|tap| format.is_nan(tap.0.into())) => {
            return format.magnitude_mask() as u32;
        }
        (true, false) => return infinity as u32,
        (false, true) => return (infinity | sign) as u32,
        (false, false) => {}
    }
    // The accumulator's exponent is a multiple of four.
    let below = format.fraction_bits() as i32 + GUARD_BITS;
    let sums = quads.iter().filter_map(|quad| quad_sum(format, quad));
    let zero = Fixed {
        count: 0,
        unit: i16::MIN.into(),
    };
    let total = sums.fold(zero, |total, sum| {
        let unit = total
            .unit
            .max(((sum.unit + below + 3) & !3) - below - SUM_BITS);
        Fixed {
            count: total.in_units_of(unit) + sum.in_units_of(unit),
            unit,
        }
    });
    let is_negative_zero =
        taps().all(|&(bits, weight)| weight == 0 || flush(format, bits.into()) == sign);
    let value = Value::Finite {
        negative: total.count < 0 || is_negative_zero,
        significand: total.count.unsigned_abs(),
        exponent: total.unit as i16 - 8,
    };
    flush(
        format,
        format.encode(value, Rounding::NearestAway, Overflow::Ieee),
    ) as u32
}
