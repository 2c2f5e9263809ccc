//! ptxas 13.0 folds code on wrong beliefs about the sign of an integer.
//!
//! - That `abs` is never negative, so that `i32::MIN.wrapping_abs() < 0` is false.
//! - That subtracting `abs` borrows as adding its negation carries, which fails for zero.
//! - That `shr.s32` brings in zeros, if an `or` with a constant has set the sign bit:
//!   <https://github.com/SemiAnalysisAI/FuzzX>, `m010-shr-s32-range-fold`.
//!
//! The forms that it gets right take one instruction more, so they are used only where needed.

use ptx_text::{Constant, Instruction, Operand};

use super::guard;
use super::registers::{Registers, constants};

pub struct KnownSigns {
    /// An instruction goes by their sign.
    tested: Registers,
    /// An `or` may have made them negative.
    negative: Registers,
}

impl KnownSigns {
    pub fn of(code: &[&Instruction]) -> Self {
        KnownSigns {
            tested: match code.iter().any(|i| is_wide_abs(i)) {
                true => Registers::read_by(code, tests_sign, &["mov", "neg", "selp"]),
                false => Registers::default(),
            },
            negative: Registers::written_by(code, sets_sign, &["mov", "selp", "and", "or", "xor"]),
        }
    }

    pub fn disguised(&self, instruction: &Instruction) -> Option<String> {
        match &instruction.operands[..] {
            [result, x] if is_wide_abs(instruction) && self.tested.contains(result) => {
                let (ty, guard) = (instruction.modifiers().next()?, guard(instruction, false));
                Some(format!(
                    ".reg .{ty} $a; neg.{ty} $a, {x}; {guard} max.{ty} {result}, $a, {x};"
                ))
            }
            [result, x, Operand::Constant(Constant::Int(by @ 1..32))]
                if instruction.mnemonic == "shr.s32" && self.negative.contains(x) =>
            {
                let (guard, length) = (guard(instruction, false), 32 - by);
                Some(format!("{guard} bfe.s32 {result}, {x}, {by}, {length};"))
            }
            _ => None,
        }
    }
}

fn is_wide_abs(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic.as_str(), "abs.s32" | "abs.s64")
}

fn tests_sign(instruction: &Instruction) -> bool {
    let is_signed = || instruction.modifiers().any(|m| matches!(m, "s32" | "s64"));
    match instruction.opcode() {
        // ptxas may find that a register holds zero.
        "setp" | "set" => is_signed() && constants(instruction).all(|number| number <= 0),
        "slct" | "div" | "rem" => is_signed(),
        "sub" => instruction.modifiers().any(|m| m == "cc"),
        "subc" => true,
        _ => false,
    }
}

fn sets_sign(instruction: &Instruction) -> bool {
    instruction.mnemonic == "or.b32" && constants(instruction).any(|number| (number as i32) < 0)
}
