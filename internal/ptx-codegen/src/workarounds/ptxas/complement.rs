//! Under `if x == 20`, ptxas 13.0 puts 20 in the place of `x`, and also in the place of `!x`.
//! It gets `-1 - x` right.
//!
//! <https://github.com/SemiAnalysisAI/FuzzX>, `m033-not-xor-branch-fold` and four more.

use ptx_text::{Constant, Instruction, Operand};

use super::guard;
use super::registers::Registers;

pub struct Complements {
    /// They are compared for equality.
    compared: Registers,
}

impl Complements {
    pub fn of(code: &[&Instruction]) -> Self {
        let is_equality = |instruction: &Instruction| {
            instruction.opcode() == "setp"
                && instruction.modifiers().any(|m| matches!(m, "eq" | "ne"))
        };
        let compared = match code.iter().any(|i| complement(i).is_some()) {
            true => Registers::read_by(code, is_equality, &["mov"]),
            false => Registers::default(),
        };
        Complements { compared }
    }

    pub fn subtracted(&self, instruction: &Instruction) -> Option<String> {
        let (bits, result, x) = complement(instruction)?;
        let guard = || guard(instruction, false);
        (self.compared.contains(x)).then(|| format!("{} sub.s{bits} {result}, -1, {x};", guard()))
    }
}

/// The width, result and source of an instruction that flips every bit.
fn complement(instruction: &Instruction) -> Option<(u32, &Operand, &Operand)> {
    use Operand::Constant as Number;
    match (instruction.mnemonic.as_str(), &instruction.operands[..]) {
        ("not.b32", [result, x])
        | ("xor.b32", [result, x, Number(Constant::Int(-1 | 0xffff_ffff))]) => {
            Some((32, result, x))
        }
        ("not.b64", [result, x]) | ("xor.b64", [result, x, Number(Constant::Int(-1))]) => {
            Some((64, result, x))
        }
        _ => None,
    }
}
