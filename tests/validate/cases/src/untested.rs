//! Why an entry has no case.

use std::fmt;

use ptx_schema::instruction::Entry;

use crate::HARDWARE;

/// Why an entry is only assembled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Untested {
    /// Hopper lacks it, and the emulator lacks the kind of tensor map that it needs.
    NeedsBlackwell,
    /// ptxas takes it, and the driver then cannot load or launch its kernel.
    DriverRefuses,
    /// Hopper has it, and nothing here tests it. A test refuses this.
    NoScenario,
}

impl Untested {
    /// What keeps any scenario from running `entry`.
    pub(crate) fn of(entry: &Entry) -> Option<Self> {
        let variant = entry.variant(0);
        let has = |modifier: &str| variant.mnemonic.modifiers().any(|other| other == modifier);
        let compares = variant.operands.iter().any(|each| each.name == "depth");
        match variant.mnemonic.opcode() {
            "txq" | "suq" if !has("width") => Some(Self::DriverRefuses),
            "tex" if has("grad") && compares && variant.mnemonic.as_str().ends_with(".s32") => {
                Some(Self::DriverRefuses)
            }
            "cp" if variant.mnemonic.as_str().contains("im2col::w") => Some(Self::NeedsBlackwell),
            _ => None,
        }
    }

    pub(crate) fn without_scenario(entry: &Entry) -> Self {
        match entry.availability.targets.contains(HARDWARE) {
            true => Self::NoScenario,
            false => Self::NeedsBlackwell,
        }
    }
}

impl fmt::Display for Untested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NeedsBlackwell => "needs Blackwell",
            Self::DriverRefuses => "the driver runs no kernel that has it",
            Self::NoScenario => "has no scenario",
        })
    }
}
