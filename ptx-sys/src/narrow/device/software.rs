//! Conversions for targets without the instruction. They give its bits, NaN included, and unlike
//! those of `ptx-float` they need only a few 32-bit operations.

use ptx_float::Format;

use crate::narrow::lanes::is_part_of_f32;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();
const NAN: u32 = !SIGN;
const BFLOAT16_NAN: u32 = NAN & !0xFFFF;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// 2⁻¹²⁷, the one scale that is subnormal as an `f32`.
const SMALLEST_SCALE: u32 = 1 << (FRACTION_BITS - 1);

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << FRACTION_BITS)
}

/// Exact.
#[inline(always)]
pub fn widen(format: Format, bits: u32) -> f32 {
    if is_part_of_f32(format) {
        return f32::from_bits(bits << (32 - format.bits()));
    }
    let magnitude = bits & format.magnitude_mask() as u32;
    let aligned = magnitude << (FRACTION_BITS - format.fraction_bits());
    let number = if format == Format::Ue8M0 {
        aligned.max(SMALLEST_SCALE)
    } else if format.infinity() == Some(magnitude.into()) {
        INFINITY
    } else {
        (f32::from_bits(aligned) * power_of_two(126 + format.min_exponent())).to_bits()
    };
    let sign = (bits & format.sign_mask() as u32) << (32 - format.bits());
    f32::from_bits(match format.is_nan(bits.into()) {
        true if matches!(format, Format::Ue8M0 | Format::Ue5M3) => BFLOAT16_NAN,
        true => NAN,
        false => sign | number,
    })
}

/// Rounds and saturates as [`crate::narrow::lanes`] says. Every target converts to `f16` itself.
#[inline(always)]
pub fn narrow(format: Format, value: f32) -> u32 {
    let magnitude = value.to_bits() & !SIGN;
    let dropped = FRACTION_BITS - format.fraction_bits();
    let to_even = |bits: u32| (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    let code = match format {
        Format::F32 => return value.to_bits(),
        Format::Bf16 => to_even(magnitude),
        Format::Tf32 => to_even(magnitude) << dropped,
        Format::Ue8M0 if magnitude <= SMALLEST_SCALE => 0,
        Format::Ue8M0 => (magnitude + (1 << dropped) - 1) >> dropped,
        _ if magnitude < power_of_two(format.min_exponent()).to_bits() => {
            // Beside this number, the last place of an `f32` is that of the subnormal numbers.
            let anchor = power_of_two(format.min_exponent() + dropped as i32);
            (f32::from_bits(magnitude) + anchor).to_bits() - anchor.to_bits()
        }
        _ => to_even(magnitude - power_of_two(format.min_exponent() - 1).to_bits()),
    };
    let code = match is_part_of_f32(format) {
        true => code,
        false => code.min(format.max_finite() as u32),
    };
    let sign = value.to_bits() >> (32 - format.bits()) & format.sign_mask() as u32;
    match magnitude > INFINITY {
        true => format.magnitude_mask() as u32,
        false => sign | code,
    }
}
