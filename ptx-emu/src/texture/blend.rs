//! The weighted sum of a linear filter.

use ptx_float::{Format, Overflow, Rounding, Value};
use ptx_texture::Channel;

use super::texel::{fraction, integer, widen_half};

/// The bits and the weight of one channel of four neighbours.
pub type Quad = [Option<(u32, u32)>; 4];

/// The near and the far depth of one level.
pub type Level = [Quad; 2];

/// The bits of the resulting float. Integers are normalized.
pub fn blend(channel: Channel, levels: &[Level]) -> u32 {
    let sum = || -> i64 {
        let taps = levels.as_flattened().iter().flatten().flatten();
        taps.map(|&(bits, weight)| integer(channel, bits) * i64::from(weight))
            .sum()
    };
    // Integers come out as fractions of 16 bits.
    match channel {
        Channel::F32 => floats(Format::F32, levels),
        Channel::F16 => widen_half(floats(Format::F16, levels)),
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

fn floats(format: Format, levels: &[Level]) -> u32 {
    let taps = || levels.as_flattened().iter().flatten().flatten();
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
    // Each level takes one addition, of the accumulator and both depths. Its exponent is a multiple
    // of four, and all three are cut off at the same place.
    let below = format.fraction_bits() as i32 + GUARD_BITS;
    let zero = Fixed {
        count: 0,
        unit: i16::MIN.into(),
    };
    let total = levels.iter().fold(zero, |total, level| {
        let sums = level.map(|quad| quad_sum(format, &quad));
        let sums = sums.iter().flatten();
        let units = sums
            .clone()
            .map(|sum| ((sum.unit + below + 3) & !3) - below - SUM_BITS);
        let unit = units.fold(total.unit, i32::max);
        Fixed {
            count: sums.chain([&total]).map(|sum| sum.in_units_of(unit)).sum(),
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

#[cfg(test)]
mod tests {
    use super::*;

    /// An H200's results for two levels of a volume. Each other order of the additions gets one wrong.
    #[test]
    fn both_depths_of_a_level_join_the_sum_at_once() {
        #[rustfmt::skip]
        let samples = [
            (Channel::F32, 0xC122_6BB8, [
                [(0xBDC6_1E4E, 18), (0x41A8_62E5, 12), (0x3A13_D827, 4), (0xBE85_4DCC, 2)],
                [(0xC359_9649, 108), (0x418D_44C1, 66), (0xB81D_5CE6, 20), (0x3EF3_999B, 13)],
                [(0xB8D2_C415, 1), (0x3D63_F68C, 1), (0x45AC_A76B, 1), (0x465A_0980, 1)],
                [(0x3B3F_E506, 3), (0x371C_4987, 3), (0xBEAA_C70B, 2), (0x3746_F911, 1)],
            ]),
            (Channel::F16, 0x435B_4000, [
                [(0x39AB, 10), (0x2066, 2), (0x901E, 12), (0xAF73, 2)],
                [(0xA4B2, 6), (0xEADD, 1), (0x0D8E, 8), (0xC25C, 2)],
                [(0x7748, 2), (0xCADA, 8), (0xBE82, 0), (0x277C, 0)],
                [(0x4387, 33), (0xBFB2, 166), (0xBC41, 1), (0x5672, 3)],
            ]),
            (Channel::F16, 0x4109_2000, [
                [(0xA8BC, 11), (0x8157, 14), (0x0DA1, 30), (0x44A1, 41)],
                [(0x5BC0, 8), (0x0216, 11), (0x095B, 24), (0xBB98, 32)],
                [(0xD552, 38), (0xB1EB, 2), (0x9E1D, 5), (0x5436, 0)],
                [(0x9545, 33), (0xE18F, 2), (0x635C, 5), (0x872B, 0)],
            ]),
            (Channel::F16, 0x3E78_0000, [
                [(0x5C35, 3), (0x110E, 3), (0xCC78, 0), (0x53A2, 0)],
                [(0x18CB, 55), (0x5F09, 59), (0xBC74, 3), (0xF071, 3)],
                [(0xAB33, 72), (0x3454, 1), (0x144A, 28), (0xBE8A, 0)],
                [(0x0033, 21), (0xA048, 0), (0x97B4, 8), (0x6B95, 0)],
            ]),
            (Channel::F16, 0xBE0C_C000, [
                [(0x51FD, 6), (0xC9B2, 1), (0x00B0, 12), (0x2CD8, 2)],
                [(0x1E36, 61), (0x8CB6, 12), (0x19DF, 111), (0xCCF1, 21)],
                [(0x80D3, 7), (0x8E3F, 3), (0x0317, 9), (0x593D, 5)],
                [(0x0A3F, 2), (0xE1BE, 1), (0x18EE, 2), (0x092B, 1)],
            ]),
        ];
        for (channel, result, taps) in samples {
            let quads = taps.map(|quad| quad.map(Some));
            assert_eq!(blend(channel, quads.as_chunks().0), result, "{taps:x?}");
        }
    }
}
