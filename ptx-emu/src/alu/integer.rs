//! Integer arithmetic, carry chains and dot products.

use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::types::{Int, Kind, Type, low_mask};

pub(super) const WIDTHS: &[u32] = &[16, 32, 64];

/// Which part of a double-width product is kept.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Low,
    High,
    Wide,
}

const HALVES: &[(&str, Part)] = &[("lo", Part::Low), ("hi", Part::High)];

#[inline(always)]
fn high_product(int: Int, a: u64, b: u64) -> u64 {
    (int.value(a).wrapping_mul(int.value(b)) >> int.bits) as u64
}

/// Of operands that have at most 32 bits, which vector units multiply in one step.
#[inline(always)]
fn short_product(a: u64, b: u64) -> u64 {
    u64::from(a as u32) * u64::from(b as u32)
}

fn saturating_sum(a: u64, b: u64) -> u64 {
    (a as i32).saturating_add(b as i32) as u64
}

pub(super) fn add_or_sub(m: &mut Modifiers) -> Decoded<Op> {
    let subtract = m.opcode.starts_with("sub");
    let (carry_in, carry_out) = (m.opcode.ends_with('c'), m.flag("cc"));
    if carry_in || carry_out {
        // The flag is the adder's own carry, so after a subtraction it is set for no borrow.
        let int = m.int(&[32, 64])?;
        let (k, flip) = (int.kind(), if subtract { low_mask(int.bits) } else { 0 });
        let sum = move |a, b: u64, carry| add_with_carry(int, a, b ^ flip, carry);
        let op = match (carry_in, carry_out) {
            (false, _) => Op::with_predicate([k, k], k, move |[a, b]| sum(a, b, subtract.into())),
            (true, true) => {
                Op::with_predicate([k, k, Kind::Pred], k, move |[a, b, c]| sum(a, b, c))
            }
            (true, false) => Op::new([k, k, Kind::Pred], k, move |[a, b, c]| sum(a, b, c).0),
        };
        return Ok(op.carrying(carry_in, carry_out));
    }
    let ty = m.any_type()?;
    let k = ty.kind();
    Ok(match ty {
        Type::PackedInt(int) if !subtract || int.bits == 8 => {
            let (sign, saturates) = (if subtract { -1 } else { 1 }, m.flag("sat"));
            Op::new([k; 2], k, move |[a, b]| {
                int.zip(a, b, |a, b| match saturates {
                    true => int.saturate(a + sign * b) as i64,
                    false => a + sign * b,
                })
            })
        }
        Type::Int(Int::U32) if !subtract && m.flag("sat") => {
            Op::new([k; 2], k, |[a, b]| Int::U32.saturate(a + b))
        }
        Type::Int(int) if WIDTHS.contains(&int.bits) => {
            match (subtract, int == Int::S32 && m.flag("sat")) {
                (false, false) => Op::common([k; 2], k, |[a, b]| a.wrapping_add(b)),
                (true, false) => Op::common([k; 2], k, |[a, b]| a.wrapping_sub(b)),
                (false, true) => Op::new([k; 2], k, |[a, b]| saturating_sum(a, b)),
                (true, true) => Op::new([k; 2], k, |[a, b]| {
                    (a as i32).saturating_sub(b as i32) as u64
                }),
            }
        }
        _ => return Err(m.wrong_type()),
    })
}

#[inline(always)]
fn add_with_carry(int: Int, a: u64, b: u64, carry: u64) -> (u64, bool) {
    let sum = u128::from(a) + u128::from(b) + u128::from(carry);
    (sum as u64, sum >> int.bits != 0)
}

/// The kept part of the product, the operands' type, and the result's kind.
fn product_shape(m: &mut Modifiers) -> Decoded<(Part, Int, Kind)> {
    let part = m.require(&[HALVES[0], HALVES[1], ("wide", Part::Wide)])?;
    if part == Part::Wide {
        let int = m.int(&[16, 32])?;
        return Ok((part, int, int.with_bits(2 * int.bits).kind()));
    }
    let int = m.int(WIDTHS)?;
    Ok((part, int, int.kind()))
}

pub(super) fn mul(m: &mut Modifiers) -> Decoded<Op> {
    let (part, int, d) = product_shape(m)?;
    let sources = [int.kind(); 2];
    Ok(match part {
        Part::Wide if int.signed => Op::common(sources, d, move |[a, b]| {
            int.extend(a).wrapping_mul(int.extend(b)) as u64
        }),
        Part::Low | Part::Wide if int.bits <= 32 => {
            Op::common(sources, d, |[a, b]| short_product(a, b))
        }
        Part::Low | Part::Wide => Op::common(sources, d, |[a, b]| a.wrapping_mul(b)),
        Part::High if int == Int::U32 => Op::new(sources, d, |[a, b]| a.wrapping_mul(b) >> 32),
        Part::High => Op::new(sources, d, move |[a, b]| high_product(int, a, b)),
    })
}

pub(super) fn mad(m: &mut Modifiers) -> Decoded<Op> {
    let (carry_in, carry_out) = (m.opcode == "madc", m.flag("cc"));
    if carry_in || carry_out {
        return Ok(mad_with_carry(m, carry_in, carry_out)?.carrying(carry_in, carry_out));
    }
    let (part, int, d) = product_shape(m)?;
    let sources = [int.kind(), int.kind(), d];
    Ok(match part {
        Part::Wide if int.signed => Op::common(sources, d, move |[a, b, c]| {
            c.wrapping_add_signed(int.extend(a).wrapping_mul(int.extend(b)))
        }),
        Part::Low | Part::Wide if int.bits <= 32 => {
            Op::common(sources, d, |[a, b, c]| short_product(a, b).wrapping_add(c))
        }
        Part::Low | Part::Wide => {
            Op::common(sources, d, |[a, b, c]| a.wrapping_mul(b).wrapping_add(c))
        }
        Part::High if int == Int::S32 && m.flag("sat") => Op::new(sources, d, move |[a, b, c]| {
            saturating_sum(high_product(int, a, b), c)
        }),
        Part::High => Op::new(sources, d, move |[a, b, c]| {
            high_product(int, a, b).wrapping_add(c)
        }),
    })
}

fn mad_with_carry(m: &mut Modifiers, carry_in: bool, carry_out: bool) -> Decoded<Op> {
    let high = m.require(HALVES)? == Part::High;
    let int = m.int(&[32, 64])?;
    let sum = move |[a, b, c, carry]: [u64; 4]| {
        let product = if high {
            high_product(int, a, b)
        } else {
            a.wrapping_mul(b)
        };
        add_with_carry(int, product & low_mask(int.bits), c, carry)
    };
    let k = int.kind();
    Ok(match (carry_in, carry_out) {
        (false, _) => Op::with_predicate([k; 3], k, move |[a, b, c]| sum([a, b, c, 0])),
        (true, true) => Op::with_predicate([k, k, k, Kind::Pred], k, sum),
        (true, false) => Op::new([k, k, k, Kind::Pred], k, move |operands| sum(operands).0),
    })
}

pub(super) fn mul24_or_mad24(m: &mut Modifiers) -> Decoded<Op> {
    let shift = if m.require(HALVES)? == Part::High {
        16
    } else {
        0
    };
    let int = m.int(&[32])?;
    let (k, narrow) = (int.kind(), int.with_bits(24));
    let product = move |a, b| ((narrow.extend(a) * narrow.extend(b)) >> shift) as u64;
    Ok(if m.opcode == "mul24" {
        Op::new([k; 2], k, move |[a, b]| product(a, b))
    } else if int.signed && shift != 0 && m.flag("sat") {
        Op::new([k; 3], k, move |[a, b, c]| saturating_sum(product(a, b), c))
    } else {
        Op::new([k; 3], k, move |[a, b, c]| product(a, b).wrapping_add(c))
    })
}

pub(super) fn sad(m: &mut Modifiers) -> Decoded<Op> {
    let int = m.int(WIDTHS)?;
    let (k, bias) = (int.kind(), int.order_bias());
    Ok(Op::new([k; 3], k, move |[a, b, c]| {
        (a ^ bias).abs_diff(b ^ bias).wrapping_add(c)
    }))
}

pub(super) fn div_or_rem(m: &mut Modifiers) -> Decoded<Op> {
    let int = m.int(WIDTHS)?;
    let (k, remainder) = (int.kind(), m.opcode == "rem");
    Ok(Op::new([k; 2], k, move |[a, b]| {
        match (int.signed, remainder) {
            _ if b == 0 => u64::MAX,
            (false, false) => a / b,
            (false, true) => a % b,
            (true, false) => int.extend(a).wrapping_div(int.extend(b)) as u64,
            (true, true) => int.extend(a).wrapping_rem(int.extend(b)) as u64,
        }
    }))
}

pub(super) fn abs_or_neg(m: &mut Modifiers) -> Decoded<Op> {
    if m.opcode == "neg" && m.flag("s8x4") {
        let bytes = Int::S32.with_bits(8);
        return Ok(Op::new([Kind::U32], Kind::U32, move |[a]| {
            bytes.zip(a, 0, |a, _| -a)
        }));
    }
    let int = m.int(WIDTHS)?;
    let k = int.kind();
    Ok(match m.opcode {
        "abs" => Op::new([k], k, move |[a]| int.extend(a).unsigned_abs()),
        _ => Op::new([k], k, |[a]| a.wrapping_neg()),
    })
}

pub(super) fn min_or_max(m: &mut Modifiers) -> Decoded<Op> {
    let (ty, max) = (m.any_type()?, m.opcode == "max");
    let k = ty.kind();
    let pick = move |a: i64, b: i64| if max { a.max(b) } else { a.min(b) };
    Ok(match ty {
        Type::PackedInt(int) => {
            let floor = if int.signed && m.flag("relu") {
                0
            } else {
                i64::MIN
            };
            Op::new([k; 2], k, move |[a, b]| {
                int.zip(a, b, |a, b| pick(a, b).max(floor))
            })
        }
        Type::Int(int @ Int::S32) if m.flag("relu") => Op::new([k; 2], k, move |[a, b]| {
            pick(int.extend(a), int.extend(b)).max(0) as u64
        }),
        Type::Int(int) if WIDTHS.contains(&int.bits) => {
            let bias = int.order_bias();
            Op::new(
                [k; 2],
                k,
                move |[a, b]| if (a ^ bias > b ^ bias) == max { a } else { b },
            )
        }
        _ => return Err(m.wrong_type()),
    })
}

/// Half of a product of polynomials over GF(2), plus a third.
pub(super) fn clmad(m: &mut Modifiers) -> Decoded<Op> {
    let shift = m.require(&[("lo", 0), ("hi", 64)])?;
    let k = m.int(&[64])?.kind();
    Ok(Op::new([k; 3], k, move |[a, b, c]| {
        let terms = (0..64).filter(|bit| a >> bit & 1 == 1);
        let product = terms.fold(0, |sum, bit| sum ^ u128::from(b) << bit);
        (product >> shift) as u64 ^ c
    }))
}

pub(super) fn dot_product(m: &mut Modifiers) -> Decoded<Op> {
    let (terms, first_byte) = match m.opcode {
        "dp4a" => (4, 0),
        _ => (2, m.require(&[("lo", 0), ("hi", 2)])?),
    };
    let (left, right) = (m.int(&[32])?, m.int(&[32])?);
    let d = Int {
        bits: 32,
        signed: left.signed || right.signed,
    }
    .kind();
    let sources = [left.kind(), right.kind(), d];
    let (left, right) = (left.with_bits(32 / terms), right.with_bits(8));
    Ok(Op::new(sources, d, move |[a, b, c]| {
        let products = (0..terms).map(|i| left.element(a, i) * right.element(b, first_byte + i));
        c.wrapping_add_signed(products.sum())
    }))
}
