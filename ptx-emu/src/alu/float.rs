//! Correctly rounded float instructions, in every precision.

use ptx_float::{Format, Overflow, Rounding, Value};

use super::mixed;
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::types::{Float, each};

/// The NaN that double-precision hardware makes from operands that are numbers.
pub(crate) const F64_INVALID: u64 = 0xFFF8_0000_0000_0000;
pub(crate) const F64_QUIET: u64 = 1 << 51;
/// What a tensor copy fills in beyond a tensor's edge, in either 16-bit format.
const OUT_OF_BOUNDS_NAN: u64 = 0x7FF7;

#[inline(always)]
pub(super) fn flush_if(ftz: bool, format: Format, bits: u64) -> u64 {
    if ftz {
        format.flush_subnormal(bits)
    } else {
        bits
    }
}

/// An integer that sorts as the number does, with −0 just below +0.
#[inline(always)]
pub(super) fn ordinal(format: Format, bits: u64) -> i64 {
    let magnitude = (bits & format.magnitude_mask()) as i64;
    if bits & format.sign_mask() == 0 {
        magnitude
    } else {
        !magnitude
    }
}

/// The range that a result is held to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Clamp {
    None,
    /// `.sat`: 0 to 1, and NaN gives 0.
    Unit,
    /// `.relu`: 0 and up.
    Positive,
}

/// How an exact result becomes bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub format: Format,
    pub rounding: Rounding,
    pub overflow: Overflow,
    pub ftz: bool,
    pub clamp: Clamp,
}

impl Output {
    pub const fn nearest(format: Format) -> Self {
        Self {
            format,
            rounding: Rounding::NearestEven,
            overflow: Overflow::Ieee,
            ftz: false,
            clamp: Clamp::None,
        }
    }

    pub fn decode(m: &mut Modifiers, format: Format) -> Self {
        Self {
            rounding: m.rounding().unwrap_or(Rounding::NearestEven),
            ftz: m.flag("ftz"),
            clamp: m
                .choice(&[("sat", Clamp::Unit), ("relu", Clamp::Positive)])
                .unwrap_or(Clamp::None),
            ..Self::nearest(format)
        }
    }

    pub fn encode(self, value: Value) -> u64 {
        let format = self.format;
        match (self.clamp, value) {
            (Clamp::Unit, Value::Nan) => return 0,
            (Clamp::Unit | Clamp::Positive, _) if value.is_negative() => return 0,
            _ => {}
        }
        let bits = format.encode(value, self.rounding, self.overflow);
        if self.ftz && bits & format.magnitude_mask() <= format.min_normal() && self.is_tiny(value)
        {
            return bits & format.sign_mask();
        }
        if self.clamp == Clamp::Unit {
            bits.min(format.one())
        } else {
            bits
        }
    }

    /// Whether `value`, rounded with the full significand, falls short of the smallest normal.
    fn is_tiny(self, value: Value) -> bool {
        let doubled = self.format.encode(
            value.product(Value::from_u64(2)),
            self.rounding,
            self.overflow,
        );
        doubled & self.format.magnitude_mask() < 2 * self.format.min_normal()
    }
}

/// One operation in each of the three ways that it is computed.
trait Arithmetic<const N: usize>: 'static {
    /// Whose payload a double-precision result keeps, when several operands are NaN.
    const NAN_PRIORITY: [usize; N];
    fn single(operands: [f32; N]) -> f32;
    fn double(operands: [f64; N]) -> f64;
    fn exact(operands: [Value; N], rounding: Rounding) -> Value;
}

macro_rules! arithmetic {
    ($name:ident<$n:literal>, $priority:expr, |$operands:pat_param, $rounding:pat_param| $host:expr, $exact:expr) => {
        struct $name;
        impl Arithmetic<$n> for $name {
            const NAN_PRIORITY: [usize; $n] = $priority;
            #[inline(always)]
            fn single($operands: [f32; $n]) -> f32 {
                $host
            }
            #[inline(always)]
            fn double($operands: [f64; $n]) -> f64 {
                $host
            }
            fn exact($operands: [Value; $n], $rounding: Rounding) -> Value {
                $exact
            }
        }
    };
}

arithmetic!(Add<2>, [1, 0], |[a, b], rounding| a + b, a.sum(b, rounding));
arithmetic!(
    Sub<2>,
    [1, 0],
    |[a, b], rounding| a - b,
    a.sum(b.negated(), rounding)
);
arithmetic!(Mul<2>, [1, 0], |[a, b], _| a * b, a.product(b));
arithmetic!(
    Fma<3>,
    [1, 2, 0],
    |[a, b, c], rounding| a.mul_add(b, c),
    a.fused(b, c, rounding)
);
arithmetic!(Div<2>, [0, 1], |[a, b], _| a / b, a.quotient(b));
arithmetic!(
    Rcp<1>,
    [0],
    |[a], _| 1.0 / a,
    Value::from_u64(1).quotient(a)
);
arithmetic!(Sqrt<1>, [0], |[a], _| a.sqrt(), a.square_root());

#[inline(never)]
fn compute<A: Arithmetic<N>, const N: usize>(output: Output, operands: [u64; N]) -> u64 {
    let format = output.format;
    let exact = A::exact(
        each(operands, |bits| {
            format.decode(flush_if(output.ftz, format, bits))
        }),
        output.rounding,
    );
    if format == Format::F64 && matches!(exact, Value::Nan) {
        let nan = A::NAN_PRIORITY
            .map(|index| operands[index])
            .into_iter()
            .find(|&bits| format.is_nan(bits));
        return nan.map_or(F64_INVALID, |bits| bits | F64_QUIET);
    }
    output.encode(exact)
}

pub(super) fn add(output: Output, a: u64, b: u64) -> u64 {
    compute::<Add, 2>(output, [a, b])
}

pub(super) fn mul(output: Output, a: u64, b: u64) -> u64 {
    compute::<Mul, 2>(output, [a, b])
}

/// `a + b` as `add.rn` has it.
pub(crate) fn nearest_sum(format: Format, a: u64, b: u64) -> u64 {
    add(Output::nearest(format), a, b)
}

/// `a × b + c` as `fma` has it.
pub(crate) fn fused(format: Format, rounding: Rounding, operands: [u64; 3]) -> u64 {
    compute::<Fma, 3>(
        Output {
            rounding,
            ..Output::nearest(format)
        },
        operands,
    )
}

/// Builds an instruction that uses the host's arithmetic wherever that is sure to agree.
fn build<A: Arithmetic<N>, const N: usize>(m: &mut Modifiers) -> Decoded<Op> {
    if let Some(op) = mixed::decode(m, A::exact)? {
        return Ok(op);
    }
    let float = m.float()?;
    let (k, mut output) = (float.kind(), Output::decode(m, float.format));
    // ptxas accepts `.ftz` on every `rcp.f64`, and heeds it only with `.rn`.
    output.ftz &= float.format != Format::F64 || output.rounding == Rounding::NearestEven;
    let is_plain =
        output.rounding == Rounding::NearestEven && output.clamp == Clamp::None && float.count == 1;
    Ok(match float.format {
        Format::F32 if is_plain && !output.ftz => Op::common([k; N], k, |operands| {
            let result = A::single(each(operands, |bits| f32::from_bits(bits as u32)));
            if result.is_nan() {
                Format::F32.magnitude_mask()
            } else {
                result.to_bits().into()
            }
        }),
        Format::F32 if is_plain => Op::new([k; N], k, move |operands| {
            let result = A::single(each(operands, |bits| {
                f32::from_bits(Format::F32.flush_subnormal(bits) as u32)
            }));
            if result.abs() > f32::MIN_POSITIVE {
                result.to_bits().into()
            } else {
                compute::<A, N>(output, operands)
            }
        }),
        Format::F64 if is_plain => Op::common([k; N], k, move |operands| {
            let result = A::double(each(operands, f64::from_bits));
            if result.is_nan() {
                compute::<A, N>(output, operands)
            } else {
                result.to_bits()
            }
        }),
        _ => {
            let zero_out_of_bounds = N == 3 && m.flag("oob");
            Op::new([k; N], k, move |operands| {
                float.map(operands, |elements| {
                    if zero_out_of_bounds
                        && elements
                            .iter()
                            .take(2)
                            .any(|&bits| bits & 0x7FFF == OUT_OF_BOUNDS_NAN)
                    {
                        return 0;
                    }
                    compute::<A, N>(output, elements)
                })
            })
        }
    })
}

pub(super) fn rounded(m: &mut Modifiers) -> Decoded<Op> {
    match m.opcode {
        "add" => build::<Add, 2>(m),
        "sub" => build::<Sub, 2>(m),
        "mul" => build::<Mul, 2>(m),
        "div" => build::<Div, 2>(m),
        "rcp" => build::<Rcp, 1>(m),
        "sqrt" => build::<Sqrt, 1>(m),
        _ => build::<Fma, 3>(m),
    }
}

pub(super) fn abs_or_neg(m: &mut Modifiers) -> Decoded<Op> {
    let (float, ftz, negate) = (m.float()?, m.flag("ftz"), m.opcode == "neg");
    let (k, format) = (float.kind(), float.format);
    Ok(Op::new([k], k, move |operands| {
        float.map(operands, |[a]| match flush_if(ftz, format, a) {
            // The hardware adds zero with a modified operand, so NaN fares as it does in `add`.
            a if format.is_nan(a) => nearest_sum(format, a, 0),
            a if negate => a ^ format.sign_mask(),
            a => a & format.magnitude_mask(),
        })
    }))
}

pub(super) fn copysign(m: &mut Modifiers) -> Decoded<Op> {
    let float = m.float()?;
    let (k, sign) = (float.kind(), float.format.sign_mask());
    Ok(Op::new([k; 2], k, move |[a, b]| a & sign | b & !sign))
}

/// The smaller or the larger of two floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Extremum {
    pub format: Format,
    pub max: bool,
    /// Whether a NaN beats a number.
    pub nan_wins: bool,
    /// Whether only the operands' magnitudes count.
    pub abs: bool,
}

impl Extremum {
    pub fn decode(m: &mut Modifiers, format: Format, max: bool) -> Self {
        Self {
            format,
            max,
            nan_wins: m.flag("NaN"),
            abs: m.flag("abs"),
        }
    }

    #[inline(always)]
    pub fn of(self, a: u64, b: u64) -> u64 {
        let format = self.format;
        let keep = if self.abs {
            format.magnitude_mask()
        } else {
            u64::MAX
        };
        let (a, b) = (a & keep, b & keep);
        match (format.is_nan(a), format.is_nan(b)) {
            (false, false) => {
                if (ordinal(format, a) > ordinal(format, b)) == self.max {
                    a
                } else {
                    b
                }
            }
            (true, false) if !self.nan_wins => b,
            (false, true) if !self.nan_wins => a,
            _ if format == Format::F64 => b | F64_QUIET,
            _ => format.magnitude_mask(),
        }
    }
}

pub(super) fn min_or_max(m: &mut Modifiers, sources: usize) -> Decoded<Op> {
    let (float, ftz, max) = (m.float()?, m.flag("ftz"), m.opcode == "max");
    let (k, format) = (float.kind(), float.format);
    let extremum = Extremum::decode(m, format, max);
    let of = move |a, b| extremum.of(flush_if(ftz, format, a), flush_if(ftz, format, b));
    if sources == 3
        && float
            == (Float {
                format: Format::F32,
                count: 1,
            })
    {
        return Ok(Op::new([k; 3], k, move |[a, b, c]| of(of(a, b), c)));
    }
    let xor_sign = if m.flag("xorsign") {
        format.sign_mask()
    } else {
        0
    };
    Ok(Op::new([k; 2], k, move |operands| {
        float.map(operands, |[a, b]| match of(a, b) {
            nan if format.is_nan(nan) => nan,
            number => number | (a ^ b) & xor_sign,
        })
    }))
}
