//! What a listing lists.

use std::fmt;

use ptx_schema::sass::Encoding;

use super::cpp::Declared;
use crate::cuda_ptx::page::Instruction;

/// One thing that a listing lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its line in the file.
    pub line: usize,
    /// What it is.
    pub item: Item,
}

/// What a listing can list.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Item {
    /// A function, type or member.
    Declaration(Declared),
    /// A macro, by its name.
    Macro(String),
    /// The use of a macro that declares functions.
    Expansion {
        /// The macro.
        name: String,
        /// Its arguments, one of which names the functions.
        arguments: Vec<String>,
    },
    /// A PTX instruction, and the instantiation of `cuda::ptx` that emits it.
    Instruction(Box<Instruction>),
    /// One form of a SASS instruction.
    Encoding(Encoding),
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Item::Declaration(declared) => {
                let is_device = declared.declaration.parameters.is_some() && !declared.host;
                write!(
                    f,
                    "{}{}",
                    if is_device { "__device__ " } else { "" },
                    declared.declaration
                )
            }
            Item::Macro(name) => write!(f, "#define {name}"),
            Item::Expansion { name, arguments } => write!(f, "{name}({})", arguments.join(", ")),
            Item::Instruction(listed) => {
                let variant = &listed.variant;
                f.write_str(&variant.assembly(|at, _| variant.operands[at].name.clone()))
            }
            Item::Encoding(encoding) => f.write_str(&encoding.name()),
        }
    }
}
