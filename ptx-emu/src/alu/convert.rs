//! `cvt` and `cvt.pack`.

use ptx_float::{Format, Overflow, Rounding, Value};

use super::float::{Clamp, Output, flush_if};
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::scaled;
use super::types::{Float, Int, Kind, Type, low_mask};

const WIDTHS: &[u32] = &[8, 16, 32, 64];
const INTEGER_ROUNDINGS: &[(&str, Rounding)] = &[
    ("rni", Rounding::NearestEven),
    ("rzi", Rounding::TowardZero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];

pub(super) fn cvt(m: &mut Modifiers) -> Decoded<Op> {
    if m.flag("pack") {
        return pack_integers(m);
    }
    if let Some(op) = scaled::decode(m)? {
        return Ok(op);
    }
    let is_whole = |int: Int| WIDTHS.contains(&int.bits);
    let is_plain = |float: Float| float.has_arithmetic() && float.count == 1;
    match (m.any_type()?, m.any_type()?) {
        (Type::Int(to), Type::Int(from)) if is_whole(to) && is_whole(from) => {
            Ok(int_to_int(m, from, to))
        }
        (Type::Int(to), Type::Float(from)) if is_whole(to) && is_plain(from) => {
            float_to_int(m, from, to)
        }
        (Type::Float(to), Type::Int(from)) if is_plain(to) && is_whole(from) => {
            Ok(int_to_float(m, from, to))
        }
        (Type::Float(to), Type::Float(from)) => float_to_float(m, from, to),
        _ => Err(m.wrong_type()),
    }
}

fn int_to_int(m: &mut Modifiers, from: Int, to: Int) -> Op {
    if m.flag("sat") {
        Op::extending([from.kind()], to.kind(), move |[a]| {
            to.saturate(from.value(a))
        })
    } else if !from.signed && !to.signed {
        Op::new([from.kind()], to.kind(), |[a]| a)
    } else {
        Op::extending([from.kind()], to.kind(), move |[a]| {
            to.extend(from.extend(a) as u64) as u64
        })
    }
}

fn float_to_int(m: &mut Modifiers, from: Float, to: Int) -> Decoded<Op> {
    let (rounding, format) = (m.require(INTEGER_ROUNDINGS)?, from.format);
    let ftz = m.flag("ftz") && format == Format::F32;
    // The result saturates with or without `.sat`.
    m.flag("sat");
    let nan = if format == Format::F64 || to.bits == 64 {
        to.extend(1 << (to.bits - 1))
    } else {
        0
    };
    let (min, max) = (to.min(), to.max());
    Ok(Op::extending([from.kind()], to.kind(), move |[a]| {
        let integer = format
            .decode(flush_if(ftz, format, a))
            .to_integer(rounding, min, max);
        integer.map_or(nan as u64, |integer| integer as u64)
    }))
}

fn int_to_float(m: &mut Modifiers, from: Int, to: Float) -> Op {
    let output = Output::decode(m, to.format);
    let is_plain = output.rounding == Rounding::NearestEven && output.clamp == Clamp::None;
    if is_plain && to.format == Format::F32 && from.bits < 64 {
        return Op::new([from.kind()], to.kind(), move |[a]| {
            (from.extend(a) as f32).to_bits().into()
        });
    }
    Op::new([from.kind()], to.kind(), move |[a]| {
        output.encode(if from.signed {
            Value::from_i64(from.extend(a))
        } else {
            Value::from_u64(a)
        })
    })
}

/// What `.pzo` does to a result, if it `applies`.
pub(super) fn without_negative_zero(applies: bool, format: Format, bits: u64) -> u64 {
    if applies && bits == format.sign_mask() {
        0
    } else {
        bits
    }
}

/// A conversion of one float to another.
#[derive(Clone, Copy)]
struct Conversion {
    from: Format,
    flush_source: bool,
    integral: Option<Rounding>,
    positive_zero: bool,
    output: Output,
}

impl Conversion {
    fn apply(self, bits: u64) -> u64 {
        let value = self
            .from
            .decode(flush_if(self.flush_source, self.from, bits));
        if matches!(value, Value::Nan) && self.output.clamp != Clamp::Unit {
            return self.nan(bits);
        }
        let bits = self.output.encode(
            self.integral
                .map_or(value, |rounding| value.round_to_integral(rounding)),
        );
        without_negative_zero(self.positive_zero, self.output.format, bits)
    }

    fn nan(self, bits: u64) -> u64 {
        let (from, to) = (self.from, self.output.format);
        let bits = if self.flush_source {
            from.magnitude_mask()
        } else {
            bits
        };
        let (Some(infinity), true) = (to.infinity(), from == Format::F64 || to == Format::F64)
        else {
            return to.magnitude_mask();
        };
        // The double-precision unit keeps the sign and as much of the payload as fits.
        let sign = if bits & from.sign_mask() == 0 {
            0
        } else {
            to.sign_mask()
        };
        let payload = (bits << (64 - from.fraction_bits()) | 1 << 63) >> (64 - to.fraction_bits());
        sign | infinity | payload
    }
}

fn float_to_float(m: &mut Modifiers, from: Float, to: Float) -> Decoded<Op> {
    let mut output = Output::decode(m, to.format);
    if m.flag("satfinite") {
        output.overflow = Overflow::Saturate;
    }
    // `.ftz` concerns single precision alone, and ptxas drops it on the way to half precision.
    let flush_source = output.ftz && from.format == Format::F32 && to.format != Format::F16;
    output.ftz &= to.format == Format::F32;
    let integral = m.choice(INTEGER_ROUNDINGS);
    let conversion = Conversion {
        from: from.format,
        flush_source,
        integral,
        positive_zero: m.flag("pzo"),
        output,
    };
    let is_bare = integral.is_none() && !output.ftz && output.clamp == Clamp::None;
    let (k, d) = (from.kind(), to.kind());
    let from_singles = from
        == Float {
            format: Format::F32,
            count: 1,
        };
    Ok(match (from.format, to.format, to.count) {
        (_, Format::Tf32, _) if from_singles && m.flag("rna") => {
            Op::new([k], d, move |[a]| tf32_ties_away(a, output.overflow))
        }
        (_, _, 2) if from_singles && m.flag("rs") => {
            Op::new([k, k, Kind::U32], d, move |[a, b, random]| {
                stochastic(conversion, to, &[b, a], random)
            })
        }
        (_, _, 4) if from_singles && m.flag("rs") => {
            Op::new([k, k, k, k, Kind::U32], d, move |[a, b, e, f, random]| {
                stochastic(conversion, to, &[f, e, b, a], random)
            })
        }
        (_, _, 2) if from_singles => Op::new([k; 2], d, move |[a, b]| {
            conversion.apply(a) << to.stride() | conversion.apply(b)
        }),
        _ if from.count != to.count => return Err(m.wrong_type()),
        // These two only move bits, so they keep a NaN as it is.
        _ if is_bare && from == to && k.bits() >= 32 => Op::new([k], d, |[a]| a),
        (Format::Bf16, Format::F32, 1) if is_bare => Op::new([k], d, |[a]| a << 16),
        _ => Op::new([k], d, move |[a]| {
            to.pack(|index| conversion.apply(from.element(a, index)))
        }),
    })
}

/// ptxas does this in integers, so a NaN is merely cut short.
fn tf32_ties_away(bits: u64, overflow: Overflow) -> u64 {
    const UNIT: u64 = 1 << 13;
    let is_finite = |bits: u64| f32::from_bits(bits as u32).is_finite();
    let rounded = (if is_finite(bits) {
        bits + UNIT / 2
    } else {
        bits
    }) & !(UNIT - 1);
    if overflow == Overflow::Saturate && !is_finite(rounded) {
        rounded - UNIT
    } else {
        rounded
    }
}

/// `.rs`, with `sources` from the lowest element up.
fn stochastic(conversion: Conversion, to: Float, sources: &[u64], random: u64) -> u64 {
    let random = random as u32;
    to.pack(|index| {
        let fraction = match to.format {
            Format::F16 => random >> (16 * index) << 19,
            Format::Bf16 => random >> (16 * index) << 16,
            _ => {
                let [b0, b1, b2, b3] = random.to_le_bytes();
                let pairs = if to.format == Format::E2M1 {
                    [[b0, b2], [b1, b3]]
                } else {
                    [[b0, b1], [b2, b3]]
                };
                // Two elements share 16 bits. The manual does not say how: here, from either end.
                let shared = u16::from_le_bytes(pairs[index as usize / 2]);
                u32::from(if index % 2 == 0 {
                    shared
                } else {
                    shared.reverse_bits()
                }) << 16
            }
        };
        let output = Output {
            rounding: Rounding::Stochastic(fraction),
            ..conversion.output
        };
        Conversion {
            output,
            ..conversion
        }
        .apply(sources[index as usize])
    })
}

fn pack_integers(m: &mut Modifiers) -> Decoded<Op> {
    m.require(&[("sat", ())])?;
    let (to, from) = (m.int(&[2, 4, 8, 16])?, m.int(&[32])?);
    let narrow = move |a| to.saturate(from.extend(a)) & low_mask(to.bits);
    let pair = move |a, b| narrow(a) << to.bits | narrow(b);
    let k = from.kind();
    if to.bits == 16 {
        return Ok(Op::new([k; 2], Kind::U32, move |[a, b]| pair(a, b)));
    }
    m.int(&[32])?;
    Ok(Op::new([k, k, Kind::U32], Kind::U32, move |[a, b, c]| {
        c << (2 * to.bits) | pair(a, b)
    }))
}
