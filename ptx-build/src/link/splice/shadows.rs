//! Computes, beside a generic address, where it points within its own space.
//!
//! ptxas does not look through a conversion to the generic space and back. So the arithmetic on such
//! an address is done a second time, on its *shadow*: the address in shared memory, or the offset in a
//! frame. Whichever of the two nothing uses then costs nothing.

use std::collections::BTreeSet;

use ptx_text::{Constant, Instruction, Operand, Space, Statement, Type, Variable};

use super::cells::declaration;
use super::flow::{Facts, Id};
use super::value::Held;

pub struct Shadows {
    /// What their names start with.
    prefix: String,
    /// Whether a register that holds this has one.
    is_wanted: fn(Held) -> bool,
    declared: BTreeSet<Id>,
}

impl Shadows {
    pub fn new(prefix: String, is_wanted: fn(Held) -> bool) -> Self {
        Shadows {
            prefix,
            is_wanted,
            declared: BTreeSet::new(),
        }
    }

    fn register(&mut self, id: Id) -> String {
        self.declared.insert(id);
        format!("{}{id}_", self.prefix)
    }

    /// The shadow of what an instruction reads as `name`.
    pub fn of(&mut self, name: &str, facts: &Facts) -> Option<String> {
        let read = facts
            .read(name)
            .filter(|it| (self.is_wanted)(it.value.held))?;
        Some(self.register(read.register?))
    }

    /// `instruction` with the one that keeps the shadow of its result, if that has one.
    pub fn beside(&mut self, instruction: &Instruction, facts: &Facts) -> Option<Vec<Statement>> {
        let (id, held) = facts.result.filter(|(_, held)| (self.is_wanted)(*held))?;
        let (shadow, operands) = (Operand::Name(self.register(id)), &instruction.operands);
        let like = |mnemonic: &str, operands| {
            Statement::Instruction(Instruction {
                mnemonic: mnemonic.to_owned(),
                operands,
                ..instruction.clone()
            })
        };
        let original = Statement::Instruction(instruction.clone());
        let mut shadowed = |operand: &Operand| match operand {
            Operand::Name(name) => self.of(name, facts).map_or(operand.clone(), Operand::Name),
            _ => operand.clone(),
        };
        // The shadow comes first, as the original may overwrite what both read.
        let first = match (held, instruction.opcode(), &operands[1]) {
            (Held::Local { offsets, .. }, ..) if let Some(offset) = offsets.only() => like(
                "mov.b64",
                vec![shadow, Operand::Constant(Constant::Int(offset))],
            ),
            (_, _, Operand::Vector(_)) => {
                let converted = like("cvta.to.shared.u64", vec![shadow, operands[0].clone()]);
                return Some(vec![original, converted]);
            }
            (_, "cvta", from) => like("mov.b64", vec![shadow, shadowed(from)]),
            _ => {
                let inputs = operands[1..].iter().map(shadowed);
                like(
                    &instruction.mnemonic,
                    [shadow].into_iter().chain(inputs).collect(),
                )
            }
        };
        Some(vec![first, original])
    }

    pub fn declarations(mut self) -> Vec<Statement> {
        let ids = std::mem::take(&mut self.declared).into_iter();
        let variables = ids.map(|id| Variable::new(Space::Reg, Type::B64, self.register(id)));
        variables.map(declaration).collect()
    }
}
