//! Why an entry has no case.

use std::fmt;

use ptx_schema::instruction::Entry;

use crate::Form;

/// Why an entry is only assembled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Untested {
    /// The manual gives the layout of an operand only in a figure, so the emulator refuses it.
    LayoutUnknown,
    /// Nothing here tests it. A test refuses this.
    NoScenario,
}

impl Untested {
    /// What keeps any scenario from running `entry`.
    pub(crate) fn of(entry: &Entry) -> Option<Self> {
        let is_unknown = |variant| has_unknown_layout(&Form::new(&variant));
        (entry.variants().all(is_unknown)).then_some(Self::LayoutUnknown)
    }
}

/// Whether it is a sparse product of 4-bit floats that only `sm_107a` has. There each element has
/// an index, and not each pair.
pub(crate) fn has_unknown_layout(form: &Form) -> bool {
    let is_of_nibbles = form.has("kind::mxf4") || form.has("kind::mxf4nvf4");
    form.has("sp") && is_of_nibbles && form.needs_sm_107()
}

impl fmt::Display for Untested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LayoutUnknown => "the layout of its metadata is not known",
            Self::NoScenario => "has no scenario",
        })
    }
}
