//! Follows values from register to register. Scopes and control flow are ignored, which only adds.

use std::collections::HashSet;

use ptx_text::{Constant, Instruction, Operand};

#[derive(Default)]
pub struct Registers(HashSet<String>);

impl Registers {
    /// The results of the instructions that are a `start`, and all that `opcodes` make of them.
    pub fn written_by(
        code: &[&Instruction],
        start: fn(&Instruction) -> bool,
        opcodes: &[&str],
    ) -> Self {
        Self::closure(code, start, opcodes, [sources, results])
    }

    /// The sources of the instructions that are a `start`, and all that `opcodes` made them of.
    pub fn read_by(
        code: &[&Instruction],
        start: fn(&Instruction) -> bool,
        opcodes: &[&str],
    ) -> Self {
        Self::closure(code, start, opcodes, [results, sources])
    }

    fn closure(
        code: &[&Instruction],
        start: fn(&Instruction) -> bool,
        opcodes: &[&str],
        [from, to]: [fn(&Instruction) -> Vec<&str>; 2],
    ) -> Self {
        let mut known: HashSet<_> = code
            .iter()
            .filter(|i| start(i))
            .flat_map(|i| to(i))
            .collect();
        let steps = code
            .iter()
            .filter(|i| !known.is_empty() && opcodes.contains(&i.opcode()));
        let steps: Vec<_> = steps.map(|i| (from(i), to(i))).collect();
        let mut count = 0;
        while known.len() > count {
            count = known.len();
            for (from, to) in &steps {
                if from.iter().any(|name| known.contains(name)) {
                    known.extend(to);
                }
            }
        }
        Registers(known.into_iter().map(str::to_owned).collect())
    }

    pub fn contains(&self, operand: &Operand) -> bool {
        matches!(operand, Operand::Name(name) if self.0.contains(name))
    }
}

fn results(instruction: &Instruction) -> Vec<&str> {
    instruction
        .operands
        .iter()
        .take(1)
        .flat_map(Operand::names)
        .collect()
}

fn sources(instruction: &Instruction) -> Vec<&str> {
    instruction
        .operands
        .iter()
        .skip(1)
        .flat_map(Operand::names)
        .collect()
}

/// The integers among its operands.
pub fn constants(instruction: &Instruction) -> impl Iterator<Item = i64> {
    instruction
        .operands
        .iter()
        .filter_map(|operand| match operand {
            Operand::Constant(Constant::Int(number)) => Some(*number),
            _ => None,
        })
}
