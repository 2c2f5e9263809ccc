//! Logic, shifts, bit fields and byte permutation.

use super::compare::Combine;
use super::integer::WIDTHS;
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::types::{Int, Kind, Type, low_mask};

const U32: Kind = Kind::U32;

pub(super) fn logic(m: &mut Modifiers) -> Decoded<Op> {
    let k = match m.any_type()? {
        Type::Pred => Kind::Pred,
        Type::Int(int) if WIDTHS.contains(&int.bits) => int.kind(),
        _ => return Err(m.wrong_type()),
    };
    Ok(match m.opcode {
        "and" => Op::common([k; 2], k, |[a, b]| a & b),
        "or" => Op::common([k; 2], k, |[a, b]| a | b),
        "xor" => Op::common([k; 2], k, |[a, b]| a ^ b),
        "not" => Op::new([k], k, |[a]| !a),
        _ => Op::new([k], k, |[a]| (a == 0).into()),
    })
}

#[inline(always)]
fn look_up([a, b, c, table]: [u64; 4]) -> u64 {
    let row = |index: u32| (table >> index & 1).wrapping_neg();
    let select = |by: u64, set: u64, clear: u64| by & set | !by & clear;
    let by_c = |index| select(c, row(index + 1), row(index));
    select(a, select(b, by_c(6), by_c(4)), select(b, by_c(2), by_c(0)))
}

pub(super) fn lop3(m: &mut Modifiers) -> Decoded<Op> {
    m.int(&[32])?;
    Ok(match m.choice(&Combine::NAMES[..2]) {
        None => Op::new([U32; 4], U32, look_up),
        Some(combine) => Op::with_predicate(
            [U32, U32, U32, U32, Kind::Pred],
            U32,
            move |[a, b, c, table, q]| {
                let d = look_up([a, b, c, table]);
                (d, combine.apply(d as u32 != 0, q))
            },
        ),
    })
}

pub(super) fn shift(m: &mut Modifiers) -> Decoded<Op> {
    let int = m.int(WIDTHS)?;
    let k = int.kind();
    Ok(match m.opcode {
        "shl" => Op::common([k, U32], k, |[a, n]| a.unbounded_shl(n as u32)),
        _ if int.signed => Op::new([k, U32], k, move |[a, n]| {
            int.extend(a).unbounded_shr(n as u32) as u64
        }),
        _ => Op::common([k, U32], k, |[a, n]| a.unbounded_shr(n as u32)),
    })
}

/// What a bit count of 32 or more means.
#[derive(Clone, Copy)]
pub(super) enum Excess {
    Clamp,
    Wrap,
}

impl Excess {
    pub fn decode(m: &mut Modifiers) -> Decoded<Self> {
        m.require(&[("clamp", Self::Clamp), ("wrap", Self::Wrap)])
    }

    #[inline(always)]
    pub fn limit(self, count: u64) -> u32 {
        match self {
            Self::Clamp => count.min(32) as u32,
            Self::Wrap => count as u32 & 31,
        }
    }
}

pub(super) fn funnel_shift(m: &mut Modifiers) -> Decoded<Op> {
    m.int(&[32])?;
    let (left, excess) = (m.require(&[("l", true), ("r", false)])?, Excess::decode(m)?);
    Ok(if left {
        Op::new([U32; 3], U32, move |[a, b, n]| {
            (b << 32 | a).wrapping_shl(excess.limit(n)) >> 32
        })
    } else {
        Op::new([U32; 3], U32, move |[a, b, n]| {
            (b << 32 | a).wrapping_shr(excess.limit(n))
        })
    })
}

pub(super) fn scan(m: &mut Modifiers) -> Decoded<Op> {
    let int = m.int(&[32, 64])?;
    let (k, spare) = (int.kind(), 64 - int.bits);
    Ok(match m.opcode {
        "popc" => Op::new([k], U32, |[a]| a.count_ones().into()),
        "clz" => Op::new([k], U32, move |[a]| (a.leading_zeros() - spare).into()),
        "brev" => Op::new([k], k, move |[a]| a.reverse_bits() >> spare),
        _ => {
            let from_top = if m.flag("shiftamt") { int.bits - 1 } else { 0 };
            Op::new([k], U32, move |[a]| {
                let a = if int.value(a) < 0 {
                    !int.extend(a) as u64
                } else {
                    a
                };
                a.checked_ilog2()
                    .map_or(u64::MAX, |position| (position ^ from_top).into())
            })
        }
    })
}

pub(super) fn find_nth_set(m: &mut Modifiers) -> Decoded<Op> {
    m.int(&[32])?;
    Ok(Op::new(
        [U32, U32, Int::S32.kind()],
        U32,
        |[mask, base, offset]| {
            let offset = offset as i32;
            if offset == i32::MIN {
                // The GPU's own answer: the magnitude overflows.
                return 0;
            }
            let reach = if offset == 0 { 1 } else { 32 };
            (0..reach)
                .map(|distance| base.wrapping_add_signed(distance * i64::from(offset.signum())))
                .take_while(|&position| position < 32)
                .filter(|position| mask >> position & 1 == 1)
                .nth(offset.unsigned_abs().saturating_sub(1) as usize)
                .unwrap_or(u64::MAX)
        },
    ))
}

pub(super) fn bit_field(m: &mut Modifiers) -> Decoded<Op> {
    let int = m.int(&[32, 64])?;
    let k = int.kind();
    // The manual allows only 0 to 255. The 32-bit forms ignore higher bits; the 64-bit ones do not.
    let limit = if int.bits == 32 { 0xFF } else { u32::MAX };
    let count = move |operand: u64| operand as u32 & limit;
    Ok(match m.opcode {
        "bfe" => Op::new([k, U32, U32], k, move |[a, start, length]| {
            let shifted = int.value(a).unbounded_shr(count(start));
            extend_from(int, shifted as u64, count(length))
        }),
        _ => Op::new([k, k, U32, U32], k, move |[a, b, start, length]| {
            let field = low_mask(count(length)).unbounded_shl(count(start));
            a.unbounded_shl(count(start)) & field | b & !field
        }),
    })
}

#[inline(always)]
fn extend_from(int: Int, value: u64, bits: u32) -> u64 {
    if bits == 0 {
        0
    } else {
        int.with_bits(bits.min(64)).extend(value) as u64
    }
}

pub(super) fn szext_or_bmsk(m: &mut Modifiers) -> Decoded<Op> {
    let (int, excess) = (m.int(&[32])?, Excess::decode(m)?);
    let k = int.kind();
    Ok(match m.opcode {
        "szext" => Op::new([k, U32], k, move |[a, bits]| {
            extend_from(int, a, excess.limit(bits))
        }),
        _ => Op::new([U32; 2], U32, move |[start, width]| {
            low_mask(excess.limit(width)) << excess.limit(start)
        }),
    })
}

/// Each mode of `prmt` as the four general selectors that its two control bits choose from.
const PERMUTE_MODES: &[(&str, [u64; 4])] = &[
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

#[inline(always)]
fn permute([a, b, selectors]: [u64; 3]) -> u64 {
    let byte = |index: u32| {
        let selector = selectors >> (4 * index);
        let byte = ((b << 32 | a) >> (8 * (selector & 7))) as i8;
        u64::from((if selector & 8 == 0 { byte } else { byte >> 7 }) as u8) << (8 * index)
    };
    byte(0) | byte(1) | byte(2) | byte(3)
}

pub(super) fn prmt(m: &mut Modifiers) -> Decoded<Op> {
    m.int(&[32])?;
    Ok(match m.choice(PERMUTE_MODES) {
        None => Op::new([U32; 3], U32, permute),
        Some(mode) => Op::new([U32; 3], U32, move |[a, b, c]| {
            permute([a, b, mode[c as usize & 3]])
        }),
    })
}
