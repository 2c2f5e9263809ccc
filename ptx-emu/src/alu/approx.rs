//! The `.approx` and `.full` instructions: the scaling that ptxas wraps around each function of
//! the special function unit.

use ptx_float::{Format, Rounding, Value};

use super::float::{self, F64_INVALID, F64_QUIET, Output};
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::sfu;
use super::types::Float;

const TWO_TO_24: f32 = 16_777_216.0;
const TWO_TO_126: f32 = 1.0 / f32::MIN_POSITIVE;

fn bits(number: f32) -> u64 {
    if number.is_nan() {
        Format::F32.magnitude_mask()
    } else {
        number.to_bits().into()
    }
}

fn number(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn unit(function: fn(Value) -> Value, x: f32) -> f32 {
    number(sfu::evaluate(
        function,
        Format::F32,
        true,
        x.to_bits().into(),
    ))
}

/// `rcp.approx.ftz.f32`
pub fn reciprocal(x: f32) -> f32 {
    unit(sfu::rcp, x)
}

/// In double precision the unit reads and writes only the upper word.
fn upper_word(function: fn(Value) -> Value, bits: u64) -> u64 {
    const UPPER: u64 = u64::MAX << 32;
    sfu::evaluate(function, Format::F64, true, bits & UPPER) & UPPER
}

fn is_tiny(x: f32) -> bool {
    x.abs() < f32::MIN_POSITIVE
}

/// A factor that makes both a divisor and its reciprocal normal.
fn divisor_scale(divisor: f32, tiny: bool, huge: bool) -> f32 {
    if tiny && is_tiny(divisor) {
        TWO_TO_24
    } else if huge && divisor.abs() > TWO_TO_126 {
        0.25
    } else {
        1.0
    }
}

/// Radians as whole turns, which is what the unit takes.
fn turns(radians: f32) -> f32 {
    const TURNS_PER_RADIAN: u64 = 0x3E22_F983;
    number(Format::F32.mul(bits(radians), TURNS_PER_RADIAN, Rounding::TowardZero))
}

fn single(opcode: &str, ftz: bool) -> Option<fn(f32) -> f32> {
    Some(match (opcode, ftz) {
        ("sin", _) => |x| unit(sfu::sin, turns(x)),
        ("cos", _) => |x| unit(sfu::cos, turns(x)),
        ("tanh", false) => |x| number(sfu::evaluate(sfu::tanh, Format::F32, false, bits(x))),
        ("rcp", true) => |x| unit(sfu::rcp, x),
        ("rcp", false) => |x| {
            let scale = divisor_scale(x, true, true);
            unit(sfu::rcp, x * scale) * scale
        },
        ("sqrt", true) => |x| unit(sfu::sqrt, x),
        ("sqrt", false) => |x| {
            if is_tiny(x) {
                unit(sfu::sqrt, x * TWO_TO_24) / 4096.0
            } else {
                unit(sfu::sqrt, x)
            }
        },
        ("rsqrt", true) => |x| unit(sfu::rsqrt, x),
        ("rsqrt", false) => |x| {
            if is_tiny(x) {
                unit(sfu::rsqrt, x * TWO_TO_24) * 4096.0
            } else {
                unit(sfu::rsqrt, x)
            }
        },
        ("lg2", true) => |x| unit(sfu::lg2, x),
        ("lg2", false) => |x| {
            if is_tiny(x) {
                unit(sfu::lg2, x * TWO_TO_24) - 24.0
            } else {
                unit(sfu::lg2, x)
            }
        },
        ("ex2", true) => |x| unit(sfu::ex2, x),
        ("ex2", false) => |x| {
            if x < -126.0 {
                let root = unit(sfu::ex2, x * 0.5);
                root * root
            } else {
                unit(sfu::ex2, x)
            }
        },
        _ => return None,
    })
}

/// `rsqrt.approx.f64`: one third-order step from the unit's 20-bit estimate.
fn refined_rsqrt(bits: u64) -> u64 {
    let refine = |x: f64| {
        let estimate = f64::from_bits(upper_word(sfu::rsqrt, x.to_bits()));
        let error = x.mul_add(-(estimate * estimate), 1.0);
        error
            .mul_add(0.375, 0.5)
            .mul_add(estimate * error, estimate)
    };
    match f64::from_bits(bits) {
        x if x.is_nan() => bits | F64_QUIET,
        x if x == 0.0 || x == f64::INFINITY => x.recip().to_bits(),
        x if x < 0.0 => F64_INVALID,
        x if x.is_subnormal() => (refine(x * (1u64 << 54) as f64) * f64::from(1 << 27)).to_bits(),
        x => refine(x).to_bits(),
    }
}

pub(super) fn function(m: &mut Modifiers) -> Decoded<Op> {
    let (float, ftz) = (m.float()?, m.flag("ftz"));
    let (k, format) = (float.kind(), float.format);
    let narrow = |function: fn(Value) -> Value| {
        Op::new([k], k, move |operands| {
            float.map(operands, |[a]| sfu::evaluate(function, format, ftz, a))
        })
    };
    Ok(match (m.opcode, format, ftz) {
        ("sin" | "cos", Format::F32, true) if m.flag("2pi") => {
            let function = if m.opcode == "sin" {
                sfu::sin
            } else {
                sfu::cos
            };
            Op::new([k], k, move |[a]| bits(unit(function, number(a))))
        }
        (opcode, Format::F32, _) if float.count == 1 => {
            let function = single(opcode, ftz).ok_or_else(|| m.invalid("cannot take .ftz"))?;
            Op::new([k], k, move |[a]| bits(function(number(a))))
        }
        ("rcp", Format::F64, true) => Op::new([k], k, |[a]| upper_word(sfu::rcp, a)),
        ("rsqrt", Format::F64, true) => Op::new([k], k, |[a]| upper_word(sfu::rsqrt, a)),
        ("rsqrt", Format::F64, false) => Op::new([k], k, |[a]| refined_rsqrt(a)),
        ("ex2", Format::F16, false) | ("ex2", Format::Bf16, true) => narrow(sfu::ex2),
        ("tanh", Format::F16 | Format::Bf16, false) => narrow(sfu::tanh),
        _ => return Err(m.wrong_type()),
    })
}

pub(super) fn div(m: &mut Modifiers, full_range: bool) -> Decoded<Op> {
    let (
        float @ Float {
            format: Format::F32,
            count: 1,
        },
        ftz,
    ) = (m.float()?, m.flag("ftz"))
    else {
        return Err(m.wrong_type());
    };
    let (k, output) = (
        float.kind(),
        Output {
            ftz,
            ..Output::nearest(Format::F32)
        },
    );
    let times = move |a: f32, b: f32| {
        if ftz {
            number(float::mul(output, bits(a), bits(b)))
        } else {
            a * b
        }
    };
    Ok(Op::new([k; 2], k, move |[a, b]| {
        let scale = divisor_scale(number(b), !ftz, full_range);
        bits(times(
            times(number(a), scale),
            unit(sfu::rcp, number(b) * scale),
        ))
    }))
}
