//! An instruction with each register replaced by where its value comes from or goes to.
//!
//! Compilers name registers and move values as they please, so this is what can be compared.

use std::collections::{BTreeMap, HashMap};

use ptx_schema::instruction::Placement;
use ptx_text::{Constant, Function, Instruction, Module, Operand, Statement};

use crate::case::Case;

/// `ld.global.b32 <result 0>, [o1_b64_0+0 ]`, and for each output register the result that it gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    instruction: String,
    stored: BTreeMap<String, Vec<String>>,
}

/// For each case, a trace of every instruction in its kernel that has its mnemonic.
pub fn each<'c>(ptx: &str, cases: impl Iterator<Item = &'c Case>) -> Vec<(&'c Case, Vec<Trace>)> {
    let module: Module = ptx.parse().unwrap();
    let kernels: HashMap<_, _> = module
        .functions()
        .map(|kernel| (&*kernel.name, kernel))
        .collect();
    cases
        .map(|case| (case, traces(kernels[&*case.kernel], case)))
        .collect()
}

fn traces(kernel: &Function, case: &Case) -> Vec<Trace> {
    let registers = case.registers();
    let own = registers.iter().map(|it| (it.clone(), vec![it.clone()]));
    let mut origins = Origins(own.collect());
    let (mut found, mut stored) = (Vec::new(), BTreeMap::new());
    let mnemonic = case.form.variant.mnemonic.as_str();
    let results = case.form.destinations();
    let destinations = results
        .filter(|(_, it)| it.placement != Placement::Piped)
        .count();
    let mut visit = |statement: &Statement| {
        let Statement::Instruction(instruction) = statement else {
            return;
        };
        let Instruction { operands, .. } = instruction;
        let reads_register = operands
            .get(1)
            .is_some_and(|source| source.to_string() == mnemonic);
        if instruction.mnemonic == mnemonic || reads_register {
            let written = operands.iter().take(destinations).flat_map(names);
            origins.0.extend(
                written
                    .enumerate()
                    .map(|(at, name)| (name, vec![format!("<result {at}>")])),
            );
            let operands: Vec<_> = operands
                .iter()
                .map(|operand| origins.describe(operand))
                .collect();
            found.push(format!("{} {}", instruction.mnemonic, operands.join(", ")));
        } else if let [Operand::Name(name), value, ..] = &operands[..]
            && registers.contains(name)
        {
            stored.insert(name.clone(), origins.of(value));
        } else if let [destination, sources @ ..] = &operands[..] {
            origins.propagate(destination, sources);
        }
    };
    kernel
        .body
        .iter()
        .flatten()
        .for_each(|statement| statement.walk(&mut visit));
    found
        .into_iter()
        .map(|instruction| Trace {
            instruction,
            stored: stored.clone(),
        })
        .collect()
}

/// The operands and results on which each register depends, in order.
struct Origins(HashMap<String, Vec<String>>);

impl Origins {
    fn of(&self, operand: &Operand) -> Vec<String> {
        names(operand)
            .iter()
            .filter_map(|name| self.0.get(name))
            .flatten()
            .cloned()
            .collect()
    }

    fn propagate(&mut self, destination: &Operand, sources: &[Operand]) {
        let mut origins: Vec<_> = sources.iter().flat_map(|source| self.of(source)).collect();
        origins.dedup();
        let parts = names(destination);
        for (at, name) in parts.iter().enumerate() {
            let part = |origin: &String| {
                if parts.len() > 1 {
                    format!("{origin}.{at}")
                } else {
                    origin.clone()
                }
            };
            self.0
                .insert(name.clone(), origins.iter().map(part).collect());
        }
    }

    fn describe(&self, operand: &Operand) -> String {
        let list = |operands: &[Operand]| {
            operands
                .iter()
                .map(|each| self.describe(each))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match operand {
            Operand::Name(name) => self
                .0
                .get(name)
                .map_or(name.clone(), |origins| origins.join("+")),
            Operand::Vector(elements) => format!("{{{}}}", list(elements)),
            Operand::Pair(first, second) => {
                format!("{}|{}", self.describe(first), self.describe(second))
            }
            Operand::Address(address) => {
                let base = Operand::Name(address.base.clone().unwrap_or_default());
                format!(
                    "[{}+{} {}]",
                    self.describe(&base),
                    address.offset,
                    list(&address.rest)
                )
            }
            Operand::Constant(Constant::Int(value)) => value.to_string(),
            other => other.to_string(),
        }
    }
}

fn names(operand: &Operand) -> Vec<String> {
    match operand {
        Operand::Name(name) => vec![name.clone()],
        Operand::Vector(elements) => elements.iter().flat_map(names).collect(),
        Operand::Pair(first, second) => [names(first), names(second)].concat(),
        Operand::Address(address) => address.base.iter().cloned().collect(),
        _ => Vec::new(),
    }
}
