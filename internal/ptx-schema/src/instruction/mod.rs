//! PTX instructions.
//!
//! A [`Variant`] is one instruction with concrete modifiers and operands. An [`Entry`] is one line
//! of the catalogue: a single variant, or a rule that stands for many.

mod assembly;
#[cfg(feature = "embedded")]
pub mod embedded;
mod entry;
mod file;
mod follow;
mod mnemonic;
mod operand;
mod operand_text;
mod types;
mod usage;
mod variant;

pub use entry::Entry;
pub use file::{FORMAT_VERSION, LineError, read_entries, write_entries};
pub use follow::{Follow, Property};
pub use mnemonic::{Mnemonic, Pattern, Slot};
pub use operand::{Allowed, Direction, Kind, Operand, Placement, Selector};
pub use operand_text::{parse_operands, print_operands};
pub use types::{Register, Space, Type};
pub use usage::Call;
pub use variant::{Availability, Effects, Variant, Wrapper};

/// Text that is not in the catalogue's syntax.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}, found `{found}`")]
pub struct SyntaxError {
    expected: &'static str,
    found: String,
}

impl SyntaxError {
    pub(crate) fn new(expected: &'static str, found: &str) -> Self {
        let found = found.to_owned();
        SyntaxError { expected, found }
    }
}
