//! The scalar and SIMD video instructions.
//!
//! Today's GPUs have no unit for them, so ptxas expands each into integer instructions. Its scalar
//! expansions stray from the manual, and the comments below mark where.

use super::bits::Excess;
use super::compare::Comparison;
use super::modifiers::{Decoded, Decoration, Modifiers};
use super::op::Op;
use super::types::{Int, Kind, low_mask};

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Sub,
    AbsDiff,
    Average,
    Min,
    Max,
    Set(Comparison),
    Shl(Excess),
    Shr(Excess),
}

impl Operation {
    fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::AbsDiff => (a - b).abs(),
            Self::Average => (a + b + i64::from(a + b >= 0)) >> 1,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Set(comparison) => comparison.holds(Some(a.cmp(&b))).into(),
            Self::Shl(excess) => a << excess.limit(b as u64),
            Self::Shr(excess) => a >> excess.limit(b as u64),
        }
    }

    /// A scalar instruction's `.sat`, for a destination that may be part of a word.
    fn saturate(self, value: i64, to: Int) -> i64 {
        match (self, to) {
            // A shift keeps 34 bits, and saturates to a whole word even on its way into a part.
            (Self::Shl(_) | Self::Shr(_), _) => {
                to.with_bits(32)
                    .saturate(Int::S32.with_bits(34).extend(value as u64)) as i64
            }
            // A part saturates upwards, from below zero too.
            (_, Int { bits: ..32, .. }) => (value as u64).min(to.max() as u64) as i64,
            // What is too large for `.u32` wraps.
            (_, Int::U32) => value.max(0),
            _ => to.saturate(value) as i64,
        }
    }
}

/// Decodes a video instruction, or gives `None` for any other opcode.
pub(super) fn decode(
    m: &mut Modifiers,
    d: Decoration,
    sources: &[Decoration],
) -> Decoded<Option<Op>> {
    let (name, lanes) = match (m.opcode.strip_suffix('2'), m.opcode.strip_suffix('4')) {
        (Some(name), _) => (name, 2),
        (_, Some(name)) => (name, 4),
        _ => (m.opcode, 1),
    };
    let operand = |index| sources.get(index).copied().unwrap_or_default();
    let (a, b, c) = (operand(0), operand(1), operand(2));
    let operation = match (name, lanes) {
        ("vadd", _) => Operation::Add,
        ("vsub", _) => Operation::Sub,
        ("vabsdiff", _) => Operation::AbsDiff,
        ("vavrg", 2 | 4) => Operation::Average,
        ("vmin", _) => Operation::Min,
        ("vmax", _) => Operation::Max,
        ("vset", _) => Operation::Set(m.require(Comparison::ORDERED)?),
        ("vshl", 1) => Operation::Shl(Excess::decode(m)?),
        ("vshr", 1) => Operation::Shr(Excess::decode(m)?),
        ("vmad", 1) if d == Decoration::default() && c.selector.is_none() => {
            return vmad(m, a, b, c).map(Some);
        }
        ("vmad", 1) => return Err(m.invalid("takes selectors on its factors alone")),
        _ => return Ok(None),
    };
    if c.selector.is_some() || [d, a, b, c].iter().any(|operand| operand.negated) {
        return Err(m.invalid("takes no sign on an operand, and no selector on the third"));
    }
    let result = if matches!(operation, Operation::Set(_)) {
        Int::U32
    } else {
        m.int(&[32])?
    };
    let types = [result, m.int(&[32])?, m.int(&[32])?];
    let selectors = [d.selector, a.selector, b.selector];
    match lanes {
        1 => scalar(m, operation, types, selectors).map(Some),
        _ => simd(m, operation, lanes, types, selectors).map(Some),
    }
}

/// The digits of a selector such as `b3210`, lowest first, for elements of `bits` bits.
fn digits(selector: &str, bits: u32, limit: u32) -> Option<Vec<u32>> {
    let digits = selector.strip_prefix(if bits == 8 { 'b' } else { 'h' })?;
    digits
        .chars()
        .rev()
        .map(|digit| digit.to_digit(10).filter(|&digit| digit < limit))
        .collect()
}

/// A byte, a half or the whole of a register.
#[derive(Clone, Copy)]
struct Part {
    int: Int,
    index: u32,
}

impl Part {
    fn decode(m: &Modifiers, int: Int, selector: Option<&str>) -> Decoded<Self> {
        let Some(selector) = selector else {
            return Ok(Self { int, index: 0 });
        };
        let bits = if selector.starts_with('b') { 8 } else { 16 };
        match digits(selector, bits, 32 / bits).as_deref() {
            Some(&[index]) => Ok(Self {
                int: int.with_bits(bits),
                index,
            }),
            _ => Err(m.invalid(format!("cannot select .{selector}"))),
        }
    }

    fn read(self, register: u64) -> i64 {
        self.int.element(register, self.index)
    }

    fn merge(self, value: i64, into: u64) -> u64 {
        let shift = self.index * self.int.bits;
        let field = low_mask(self.int.bits) << shift;
        // `.h1` receives the result's upper half, not its lower one.
        let placed = if self.int.bits == 16 {
            value
        } else {
            value << shift
        };
        placed as u64 & field | into & !field
    }
}

fn scalar(
    m: &mut Modifiers,
    operation: Operation,
    types: [Int; 3],
    selectors: [Option<&str>; 3],
) -> Decoded<Op> {
    let [d, left, right] = [0, 1, 2].map(|at| Part::decode(m, types[at], selectors[at]));
    let (d, left, right) = (d?, left?, right?);
    let saturate = m.flag("sat");
    let primary = move |a, b| {
        let exact = operation.apply(left.read(a), right.read(b));
        let value = if saturate {
            operation.saturate(exact, d.int)
        } else {
            exact
        };
        // Some results reach the second operation as a signed word, whatever their type.
        match operation {
            Operation::Add | Operation::Sub => Int::S32.extend(value as u64),
            Operation::Shl(_) | Operation::Shr(_) if saturate => Int::S32.extend(value as u64),
            _ => value,
        }
    };
    let [k, ka, kb] = types.map(Int::kind);
    if selectors[0].is_some() {
        return Ok(Op::new([ka, kb, k], k, move |[a, b, c]| {
            d.merge(primary(a, b), c)
        }));
    }
    let secondary = m.choice(&[
        ("add", Operation::Add),
        ("min", Operation::Min),
        ("max", Operation::Max),
    ]);
    // `vset` takes the signedness of its second operation from `a`.
    let int = if matches!(operation, Operation::Set(_)) {
        types[1]
    } else {
        d.int
    };
    Ok(match secondary {
        None => Op::new([ka, kb], k, move |[a, b]| primary(a, b) as u64),
        Some(secondary) => Op::new([ka, kb, k], k, move |[a, b, c]| {
            let (wide, value, c) = (
                int.with_bits(64),
                primary(a, b) as u64,
                int.extend(c) as u64,
            );
            match secondary {
                Operation::Min => wide.value(value).min(wide.value(c)) as u64,
                Operation::Max => wide.value(value).max(wide.value(c)) as u64,
                _ => value.wrapping_add(c),
            }
        }),
    })
}

fn vmad(m: &mut Modifiers, a: Decoration, b: Decoration, c: Decoration) -> Decoded<Op> {
    let [k, left, right] = [m.int(&[32])?, m.int(&[32])?, m.int(&[32])?];
    let sources = [left.kind(), right.kind(), k.kind()];
    let (negate_product, negate_addend) = (a.negated != b.negated, c.negated);
    let signed = left.signed || right.signed || negate_product || negate_addend;
    let (left, right) = (
        Part::decode(m, left, a.selector)?,
        Part::decode(m, right, b.selector)?,
    );
    let (plus_one, saturate) = (m.flag("po"), m.flag("sat"));
    let scale = m.choice(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
    Ok(Op::new(sources, k.kind(), move |[a, b, c]| {
        // Whole words are taken as signed, whatever their type.
        let word = |value: i64| i64::from(value as i32);
        let (product, addend) = (word(left.read(a)) * word(right.read(b)), word(c as i64));
        let product = if negate_product { -product } else { product };
        let sum = product + if negate_addend { -addend } else { addend } + i64::from(plus_one);
        let scaled = if signed {
            sum >> scale
        } else {
            (sum as u64 >> scale) as i64
        };
        if saturate {
            Int { bits: 32, signed }.saturate(scaled)
        } else {
            scaled as u64
        }
    }))
}

fn simd(
    m: &mut Modifiers,
    operation: Operation,
    lanes: u32,
    types: [Int; 3],
    selectors: [Option<&str>; 3],
) -> Decoded<Op> {
    let bits = 32 / lanes;
    let select = |at: usize, first: u32, limit: u32| match selectors[at] {
        None => Ok((first..first + lanes).collect()),
        Some(selector) => digits(selector, bits, limit)
            .filter(|digits| !digits.is_empty() && (at == 0 || digits.len() == lanes as usize))
            .ok_or_else(|| m.invalid(format!("cannot select .{selector}"))),
    };
    let (written, from_a, from_b): (Vec<_>, Vec<_>, Vec<_>) = (
        select(0, 0, lanes)?,
        select(1, 0, 2 * lanes)?,
        select(2, lanes, 2 * lanes)?,
    );
    let written = written.iter().fold(0, |mask, lane| mask | 1 << lane);
    let [result, left, right] = types.map(|int| int.with_bits(bits));
    let (saturate, accumulate) = (m.flag("sat"), m.flag("add"));
    Ok(Op::new([Kind::U32; 3], Kind::U32, move |[a, b, c]| {
        let both = b << 32 | a;
        (0..lanes)
            .filter(|lane| written >> lane & 1 == 1)
            .fold(c, |d, lane| {
                let at = lane as usize;
                let value = operation.apply(
                    left.element(both, from_a[at]),
                    right.element(both, from_b[at]),
                );
                let value = if saturate {
                    result.saturate(value)
                } else {
                    value as u64
                };
                let field = low_mask(bits) << (lane * bits);
                if accumulate {
                    d.wrapping_add(value)
                } else {
                    d & !field | value << (lane * bits) & field
                }
            })
    }))
}
