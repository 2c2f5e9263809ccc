//! What gets a status: an entry of the instruction catalogue, or a C++ function.

use ptx_schema::instruction::{Entry, embedded};

use crate::{Case, Function, scenario};

/// Something to validate.
#[derive(Clone, Debug)]
pub enum Subject {
    /// An entry, with the `cuda_ptx` functions that emit it.
    Instruction {
        /// The catalogue file that has it.
        family: &'static str,
        /// The entry.
        entry: Box<Entry>,
    },
    /// Any other function.
    Function(Function),
}

impl Subject {
    /// Every subject, in the catalogue's order.
    pub fn all() -> Vec<Self> {
        let instruction = |(family, entry)| Self::Instruction {
            family,
            entry: Box::new(entry),
        };
        let instructions = embedded::entries().map(instruction);
        instructions
            .chain(Function::all().map(Self::Function))
            .collect()
    }

    /// Its family of instructions, or its module.
    pub fn family(&self) -> &'static str {
        match self {
            Self::Instruction { family, .. } => family,
            Self::Function(function) => &function.module.name,
        }
    }

    /// Whether `filter` is part of one of its mnemonics, or of the path of one of its functions.
    pub fn matches(&self, filter: &str) -> bool {
        let is_named = |function: &Function| function.path().contains(filter);
        match self {
            Self::Instruction { entry, .. } => {
                entry
                    .variants()
                    .any(|variant| variant.mnemonic.as_str().contains(filter))
                    || Function::wrappers(&entry.variant(0)).iter().any(is_named)
            }
            Self::Function(function) => is_named(function),
        }
    }

    /// Kernels that between them call each of its variants. A new entry may have none yet.
    pub fn cases(&self) -> Vec<Case> {
        match self {
            Self::Instruction { entry, .. } => {
                let cases = scenario::cases(entry).into_iter();
                cases.map(with_later_target).collect()
            }
            Self::Function(function) => scenario::functions::cases(*function),
        }
    }
}

/// A later target may have an entry of the same spelling, whose immediate has more values.
fn with_later_target(mut case: Case) -> Case {
    if case.target != crate::HARDWARE {
        case.name += &format!(" on {}", case.target);
    }
    case
}
