//! ptxas 13.0 makes a choice between 0 and ±1 a conversion of the condition, and takes −0 for 0 in it.
//! It leaves a choice between the same bits alone. No upstream report is known.

use std::collections::HashSet;

use ptx_text::{Constant, Instruction, Operand};

use super::guard;

/// The registers that may hold a constant −0.
pub struct NegativeZeros(HashSet<String>);

impl NegativeZeros {
    pub fn of(code: &[&Instruction]) -> Self {
        let mut zeros = NegativeZeros(HashSet::new());
        for instruction in code.iter().filter(|i| i.opcode() == "mov") {
            if let [Operand::Name(to), from] = &instruction.operands[..]
                && zeros.contains(from)
            {
                zeros.0.insert(to.clone());
            }
        }
        zeros
    }

    fn contains(&self, operand: &Operand) -> bool {
        match *operand {
            Operand::Name(ref name) => self.0.contains(name),
            Operand::Constant(Constant::F32(bits)) => bits == 1 << 31,
            Operand::Constant(Constant::F64(bits)) => bits == 1 << 63,
            Operand::Constant(Constant::Int(bits)) => [1 << 31, -1 << 31, i64::MIN].contains(&bits),
            _ => false,
        }
    }

    pub fn chosen_as_bits(&self, instruction: &Instruction) -> Option<String> {
        let width = instruction.mnemonic.strip_prefix("selp.f")?;
        let [result, yes, no, condition] = &instruction.operands[..] else {
            return None;
        };
        let bits = |arm: &Operand| match (arm, width) {
            (Operand::Constant(Constant::F32(bits)), "32") => Some(format!("{bits:#x}")),
            (Operand::Constant(Constant::F64(bits)), "64") => Some(format!("{bits:#x}")),
            (Operand::Constant(_), _) => None,
            _ => Some(arm.to_string()),
        };
        (self.contains(yes) || self.contains(no)).then_some(())?;
        let (guard, yes, no) = (guard(instruction, false), bits(yes)?, bits(no)?);
        Some(format!(
            "{guard} selp.b{width} {result}, {yes}, {no}, {condition};"
        ))
    }
}
