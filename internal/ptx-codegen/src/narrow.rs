//! Does 64-bit comparisons and divisions in 32 bits, where the numbers are known to fit.
//!
//! A GPU has no 64-bit integer unit. ptxas drops the upper half of any sum whose upper half nothing
//! reads, so narrowing a bounds check narrows the arithmetic before it too.

use std::collections::HashMap;

use crate::llvm::Comparison::*;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Instruction, Module, Type, Value};

/// The least and the greatest that a 64-bit integer may be, taken as signed, or a narrower one as unsigned.
#[derive(Clone, Copy)]
struct Range(i128, i128);

impl Range {
    fn of_type(bits: u32) -> Range {
        match bits {
            ..64 => Range(0, (1 << bits) - 1),
            _ => Range(i64::MIN.into(), i64::MAX.into()),
        }
    }

    fn is_within(self, least: i128, greatest: i128) -> bool {
        least <= self.0 && self.1 <= greatest
    }

    fn natural(self) -> Option<Range> {
        (self.0 >= 0).then_some(self)
    }

    /// Of a result that is, unsigned, at most either number.
    fn below_both(self, other: Range) -> Option<Range> {
        let naturals = [self, other].into_iter().filter_map(Range::natural);
        Some(Range(0, naturals.map(|it| it.1).min()?))
    }

    fn union(self, other: Range) -> Range {
        Range(self.0.min(other.0), self.1.max(other.1))
    }
}

const SIGN: i128 = 1 << 31;
const MOST: i128 = u32::MAX as i128;

/// Runs last, since LLVM would widen them again.
pub fn apply(module: Module) {
    let mut ranges = Ranges::default();
    let is_wide = |it: &Instruction| {
        matches!(it.opcode(), LLVMICmp | LLVMUDiv | LLVMURem)
            && it.operand(0).ty() == Type::integer(64)
    };
    let fitting: Vec<_> = (module.instructions().filter(is_wide))
        .filter(|&it| fits(it, [0, 1].map(|index| ranges.of(it.operand(index), 0))))
        .collect();
    for instruction in fitting {
        let build = Builder::before(instruction);
        let [a, b] =
            [0, 1].map(|index| build.resize(instruction.operand(index), Type::integer(32)));
        instruction.replace_with(match instruction.comparison() {
            Some(relation) => build.compare(relation, a, b),
            None => build.resize(build.binary(instruction.opcode(), a, b), instruction.ty()),
        });
    }
}

/// Whether the low halves give the same answer.
fn fits(instruction: Instruction, [a, b]: [Range; 2]) -> bool {
    let both = |least, greatest| a.union(b).is_within(least, greatest);
    // A negative index is past any such length, in either width.
    let is_check =
        |index: Range, length: Range| index.is_within(-SIGN, MOST) && length.is_within(0, SIGN - 1);
    match instruction.comparison() {
        None => both(0, MOST),
        Some(LLVMIntEQ | LLVMIntNE) => Range(a.0 - b.1, a.1 - b.0).is_within(-MOST, MOST),
        Some(LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE) => both(-SIGN, SIGN - 1),
        Some(_) => both(0, MOST) || both(-SIGN, SIGN - 1) || is_check(a, b) || is_check(b, a),
    }
}

#[derive(Default)]
struct Ranges(HashMap<Value, Range>);

impl Ranges {
    /// How far back a value is followed.
    const DEPTH: u32 = 24;

    fn of(&mut self, value: Value, depth: u32) -> Range {
        let bits = value.ty().integer_bits().unwrap_or(64);
        let any = Range::of_type(bits);
        let constant = if bits == 64 {
            value.as_i64().map(i128::from)
        } else {
            value.as_u64().map(i128::from)
        };
        let instruction = value
            .as_instruction()
            .filter(|_| depth < Self::DEPTH && bits <= 64);
        let Some(instruction) = instruction else {
            return constant
                .filter(|_| bits <= 64)
                .map_or(any, |number| Range(number, number));
        };
        if let Some(&known) = self.0.get(&value) {
            return known;
        }
        // A loop that leads back here learns nothing.
        self.0.insert(value, any);
        // A result that may have wrapped could be anything.
        let range = self
            .exact(instruction, depth + 1)
            .filter(|it| it.is_within(any.0, any.1));
        self.0.insert(value, range.unwrap_or(any));
        range.unwrap_or(any)
    }

    /// The range of its result, if nothing wrapped.
    fn exact(&mut self, instruction: Instruction, depth: u32) -> Option<Range> {
        if instruction.opcode() == LLVMPHI {
            return instruction
                .operands()
                .into_iter()
                .map(|it| self.of(it, depth))
                .reduce(Range::union);
        }
        let mut operand = |index| self.of(instruction.operand(index), depth);
        let shift = || Some(1i128 << instruction.operand(1).as_u64().filter(|&by| by < 64)?);
        Some(match instruction.opcode() {
            LLVMZExt => {
                let (x, bits) = (operand(0), instruction.operand(0).ty().integer_bits()?);
                Range(
                    x.0,
                    x.1.min((1 << (bits - u32::from(instruction.is_non_negative()))) - 1),
                )
            }
            LLVMTrunc if instruction.operand(0).ty().integer_bits()? <= 64 => operand(0),
            LLVMSExt => {
                let (x, sign) = (
                    operand(0),
                    1 << (instruction.operand(0).ty().integer_bits()? - 1),
                );
                if x.1 < sign {
                    x
                } else {
                    Range(-sign, sign - 1)
                }
            }
            LLVMSelect => operand(1).union(operand(2)),
            LLVMAnd | LLVMURem => operand(0).below_both(operand(1))?,
            // The bits of either are at most their sum.
            opcode @ (LLVMAdd | LLVMOr) => {
                let (a, b) = (operand(0), operand(1));
                match opcode {
                    LLVMAdd => Range(a.0 + b.0, a.1 + b.1),
                    _ => Range(a.natural()?.0.max(b.natural()?.0), a.1 + b.1),
                }
            }
            LLVMSub => {
                let (a, b) = (operand(0), operand(1));
                Range(a.0 - b.1, a.1 - b.0)
            }
            LLVMMul => {
                let (a, b) = (operand(0).natural()?, operand(1).natural()?);
                Range(a.0 * b.0, a.1 * b.1)
            }
            LLVMShl => Range(operand(0).natural()?.0 * shift()?, operand(0).1 * shift()?),
            LLVMLShr => Range(
                0,
                operand(0).natural().map_or(u64::MAX.into(), |it| it.1) / shift()?,
            ),
            LLVMUDiv => Range(0, operand(0).natural()?.1),
            LLVMCall => match instruction.intrinsic()?.as_str() {
                "umin" => operand(0).below_both(operand(1))?,
                "umax" => operand(0).natural()?.union(operand(1).natural()?),
                _ => return None,
            },
            _ => return None,
        })
    }
}
