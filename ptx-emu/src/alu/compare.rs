//! Comparison and selection.

use std::cmp::Ordering;

use ptx_float::Format;

use super::float::{flush_if, ordinal};
use super::integer::WIDTHS;
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::types::{Float, Int, Kind, Type};

/// A comparison, as the set of outcomes for which it holds.
#[derive(Clone, Copy)]
pub(super) struct Comparison(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Comparison {
    pub const ORDERED: &[(&str, Self)] = &[
        ("eq", Self(EQUAL)),
        ("ne", Self(LESS | GREATER)),
        ("lt", Self(LESS)),
        ("le", Self(LESS | EQUAL)),
        ("gt", Self(GREATER)),
        ("ge", Self(GREATER | EQUAL)),
    ];
    const UNSIGNED: &[(&str, Self)] = &[
        ("lo", Self(LESS)),
        ("ls", Self(LESS | EQUAL)),
        ("hi", Self(GREATER)),
        ("hs", Self(GREATER | EQUAL)),
    ];
    const FLOAT: &[(&str, Self)] = &[
        ("equ", Self(UNORDERED | EQUAL)),
        ("neu", Self(UNORDERED | LESS | GREATER)),
        ("ltu", Self(UNORDERED | LESS)),
        ("leu", Self(UNORDERED | LESS | EQUAL)),
        ("gtu", Self(UNORDERED | GREATER)),
        ("geu", Self(UNORDERED | GREATER | EQUAL)),
        ("num", Self(LESS | EQUAL | GREATER)),
        ("nan", Self(UNORDERED)),
    ];

    #[inline(always)]
    pub fn holds(self, outcome: Option<Ordering>) -> bool {
        let bit = outcome.map_or(3, |order| (order as i8 + 1) as u8);
        self.0 >> bit & 1 == 1
    }
}

/// How a result is merged with a predicate operand.
#[derive(Clone, Copy)]
pub(super) enum Combine {
    And,
    Or,
    Xor,
}

impl Combine {
    pub const NAMES: &[(&str, Self)] = &[("and", Self::And), ("or", Self::Or), ("xor", Self::Xor)];

    #[inline(always)]
    pub fn apply(self, result: bool, predicate: u64) -> bool {
        match self {
            Self::And => result & (predicate != 0),
            Self::Or => result | (predicate != 0),
            Self::Xor => result ^ (predicate != 0),
        }
    }
}

#[inline(always)]
fn float_order(format: Format, ftz: bool, a: u64, b: u64) -> Option<Ordering> {
    if format.is_nan(a) || format.is_nan(b) {
        return None;
    }
    let (a, b) = (flush_if(ftz, format, a), flush_if(ftz, format, b));
    if (a | b) & format.magnitude_mask() == 0 {
        return Some(Ordering::Equal);
    }
    Some(ordinal(format, a).cmp(&ordinal(format, b)))
}

/// What `set` and `setp` have in common.
#[derive(Clone, Copy)]
struct Test {
    comparison: Comparison,
    ty: Type,
    ftz: bool,
    combine: Option<Combine>,
}

impl Test {
    fn decode(m: &mut Modifiers) -> Decoded<Self> {
        let ty = m.any_type()?;
        let special = match ty {
            Type::Int(int) if WIDTHS.contains(&int.bits) => {
                if int.signed {
                    &[]
                } else {
                    Comparison::UNSIGNED
                }
            }
            Type::Float(float) if float.has_arithmetic() => Comparison::FLOAT,
            _ => return Err(m.wrong_type()),
        };
        let comparison = match m.choice(special) {
            Some(comparison) => comparison,
            None => m.require(Comparison::ORDERED)?,
        };
        Ok(Self {
            comparison,
            ty,
            ftz: m.flag("ftz"),
            combine: m.choice(Combine::NAMES),
        })
    }

    fn is_packed(self) -> bool {
        matches!(self.ty, Type::Float(Float { count: 2, .. }))
    }

    /// The result and its complement, or the results of the low and the high half.
    fn outcomes(self, a: u64, b: u64, c: u64) -> [bool; 2] {
        let holds = |index| {
            self.comparison.holds(match self.ty {
                Type::Float(float) => float_order(
                    float.format,
                    self.ftz,
                    float.element(a, index),
                    float.element(b, index),
                ),
                Type::Int(int) => Some(int.value(a).cmp(&int.value(b))),
                Type::Pred | Type::PackedInt(_) => None,
            })
        };
        let first = holds(0);
        let both = [first, if self.is_packed() { holds(1) } else { !first }];
        self.combine
            .map_or(both, |combine| both.map(|result| combine.apply(result, c)))
    }
}

pub(super) fn setp(m: &mut Modifiers) -> Decoded<Op> {
    let test = Test::decode(m)?;
    let (k, comparison) = (test.ty.kind(), test.comparison);
    let with_complement = |result: bool| (u64::from(result), !result);
    let general = move |[a, b, c]: [u64; 3]| {
        let [p, q] = test.outcomes(a, b, c);
        (u64::from(p), q)
    };
    Ok(match test.ty {
        _ if test.combine.is_some() => Op::with_predicate([k, k, Kind::Pred], Kind::Pred, general),
        Type::Int(int) => {
            let bias = int.order_bias();
            Op::common_with_results([k; 2], [Kind::Pred; 2], move |[a, b]| {
                let (a, b) = (a ^ bias, b ^ bias);
                let holds = u64::from(comparison.0) >> (u64::from(a >= b) + u64::from(a > b)) & 1;
                [holds, holds ^ 1]
            })
        }
        Type::Float(Float {
            format: Format::F32,
            count: 1,
        }) if !test.ftz => Op::with_predicate([k; 2], Kind::Pred, move |[a, b]| {
            let order = f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32));
            with_complement(comparison.holds(order))
        }),
        _ => Op::with_predicate([k; 2], Kind::Pred, move |[a, b]| general([a, b, 0])),
    })
}

pub(super) fn set(m: &mut Modifiers) -> Decoded<Op> {
    let destination = m.any_type()?;
    if let Type::PackedInt(int) = destination {
        let unsigned = m.choice(if int.signed {
            &[]
        } else {
            Comparison::UNSIGNED
        });
        let comparison = unsigned.map_or_else(|| m.require(Comparison::ORDERED), Ok)?;
        return Ok(Op::new([Kind::U32; 2], Kind::U32, move |[a, b]| {
            int.zip(a, b, |a, b| -i64::from(comparison.holds(Some(a.cmp(&b)))))
        }));
    }
    let truth = match destination {
        Type::Int(Int { bits: 16 | 32, .. }) => u64::MAX,
        Type::Float(float) if float.has_arithmetic() => float.format.one(),
        _ => return Err(m.wrong_type()),
    };
    let test = Test::decode(m)?;
    let meaning = move |[a, b, c]: [u64; 3]| {
        let [low, high] = test
            .outcomes(a, b, c)
            .map(|result| if result { truth } else { 0 });
        if test.is_packed() {
            low & 0xFFFF | high << 16
        } else {
            low
        }
    };
    let (k, d) = (test.ty.kind(), destination.kind());
    Ok(match test.combine {
        Some(_) => Op::new([k, k, Kind::Pred], d, meaning),
        None => Op::new([k; 2], d, move |[a, b]| meaning([a, b, 0])),
    })
}

pub(super) fn selp(m: &mut Modifiers) -> Decoded<Op> {
    let k = m.any_type()?.kind();
    Ok(Op::new([k, k, Kind::Pred], k, |[a, b, c]| {
        b ^ (a ^ b) & c.wrapping_neg()
    }))
}

pub(super) fn slct(m: &mut Modifiers) -> Decoded<Op> {
    let (k, chooser) = (m.any_type()?.kind(), m.any_type()?);
    let sources = [k, k, chooser.kind()];
    match chooser {
        Type::Int(Int::S32) => Ok(Op::new(
            sources,
            k,
            |[a, b, c]| if c as i32 >= 0 { a } else { b },
        )),
        Type::Float(Float {
            format: Format::F32,
            count: 1,
        }) => {
            let ftz = m.flag("ftz");
            Ok(Op::new(sources, k, move |[a, b, c]| {
                if float_order(Format::F32, ftz, c, 0).is_some_and(Ordering::is_ge) {
                    a
                } else {
                    b
                }
            }))
        }
        _ => Err(m.wrong_type()),
    }
}

pub(super) fn testp(m: &mut Modifiers) -> Decoded<Op> {
    let float = m.float()?;
    let format = float.format;
    let (tiny, huge) = (format.min_normal(), format.max_finite());
    // The magnitudes in the class; the manual counts zero as normal too.
    let (low, high, with_zero) = m.require(&[
        ("finite", (0, huge, true)),
        ("infinite", (huge + 1, huge + 1, false)),
        ("number", (0, huge + 1, true)),
        ("notanumber", (huge + 2, u64::MAX, false)),
        ("normal", (tiny, huge, true)),
        ("subnormal", (1, tiny - 1, false)),
    ])?;
    Ok(Op::new([float.kind()], Kind::Pred, move |[a]| {
        match a & format.magnitude_mask() {
            0 => with_zero.into(),
            magnitude => (low..=high).contains(&magnitude).into(),
        }
    }))
}
