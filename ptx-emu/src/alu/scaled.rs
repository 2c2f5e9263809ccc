//! `cvt` of pairs with a scale, or to and from the fixed-point `.s2f6x2`.

use ptx_float::{Format, Overflow, Rounding, Value};

use super::convert::without_negative_zero;
use super::float::{Clamp, Output, flush_if};
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::types::{Float, Int, Kind, Type};

const BYTE: Int = Int {
    bits: 8,
    signed: true,
};
const SIXTY_FOURTHS: u64 = 64;
/// Two scales of 1.
const UNSCALED: u64 = 0x7F7F;

#[derive(Clone, Copy)]
enum Number {
    Float(Float),
    /// Two signed bytes that count sixty-fourths.
    Fixed,
}

impl Number {
    fn parse(word: &str) -> Option<Self> {
        match Type::parse(word) {
            Some(Type::Float(float)) => Some(Number::Float(float)),
            _ => (word == "s2f6x2").then_some(Number::Fixed),
        }
    }

    fn kind(self) -> Kind {
        match self {
            Number::Float(float) => float.kind(),
            Number::Fixed => BYTE.with_bits(16).kind(),
        }
    }

    fn value(self, packed: u64, index: u32, flushes: bool) -> Value {
        match self {
            Number::Float(float @ Float { format, .. }) => {
                format.decode(flush_if(flushes, format, float.element(packed, index)))
            }
            Number::Fixed => Value::from_i64(BYTE.element(packed, index))
                .quotient(Value::from_u64(SIXTY_FOURTHS)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scales {
    /// One for both elements, whose subnormal sources count as zero.
    One,
    Two,
}

/// The conversion, if the mnemonic has a scale or `.s2f6x2`.
pub(super) fn decode(m: &mut Modifiers) -> Decoded<Option<Op>> {
    let scales = m.choice(&[
        ("scaled::n1::ue8m0", Scales::One),
        ("scaled::n2::ue8m0", Scales::Two),
    ]);
    if scales.is_none() && !m.mnemonic.contains(".s2f6x2") {
        return Ok(None);
    }
    let (Some(to), Some(from)) = (m.take(Number::parse), m.take(Number::parse)) else {
        return Err(m.wrong_type());
    };
    let format = match to {
        Number::Float(float) => float.format,
        Number::Fixed => Format::F32,
    };
    let (mut output, positive_zero) = (Output::decode(m, format), m.flag("pzo"));
    if m.flag("satfinite") {
        output.overflow = Overflow::Saturate;
    }
    let flushes = scales == Some(Scales::One);
    let convert = move |values: [Value; 2], scales: u64| {
        let scaled = |index: u32| {
            let scale = Format::Ue8M0.decode(if flushes {
                scales
            } else {
                scales >> (8 * index)
            });
            match format {
                Format::Bf16 => values[index as usize].product(scale),
                _ => values[index as usize].quotient(scale),
            }
        };
        match to {
            Number::Float(float) => float.pack(|index| {
                without_negative_zero(positive_zero, format, output.encode(scaled(index)))
            }),
            Number::Fixed => fixed(scaled(0), output.clamp) | fixed(scaled(1), output.clamp) << 8,
        }
    };
    let singles = move |high, low| [low, high].map(|bits| from.value(bits, 0, flushes));
    let pair = move |packed| [0, 1].map(|index| from.value(packed, index, flushes));
    let (k, d) = (from.kind(), to.kind());
    let scale = Kind::Int {
        bits: if flushes { 8 } else { 16 },
        signed: false,
    };
    Ok(Some(match (k, scales) {
        (Kind::Float { .. }, Some(_)) => {
            Op::new([k, k, scale], d, move |[a, b, s]| convert(singles(a, b), s))
        }
        (Kind::Float { .. }, None) => {
            Op::new([k, k], d, move |[a, b]| convert(singles(a, b), UNSCALED))
        }
        (_, Some(_)) => Op::new([k, scale], d, move |[a, s]| convert(pair(a), s)),
        (_, None) => Op::new([k], d, move |[a]| convert(pair(a), UNSCALED)),
    }))
}

/// NaN gives the largest.
fn fixed(value: Value, clamp: Clamp) -> u64 {
    let least = if clamp == Clamp::Positive {
        0
    } else {
        BYTE.min()
    };
    let units = value.product(Value::from_u64(SIXTY_FOURTHS));
    let units = units.to_integer(Rounding::NearestEven, least, BYTE.max());
    units.unwrap_or(BYTE.max()) as u64 & 0xFF
}
