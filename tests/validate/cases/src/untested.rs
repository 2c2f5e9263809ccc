//! Why an entry has no case.

use std::fmt;

use ptx_schema::instruction::{Entry, Kind, Space};

use crate::HARDWARE;

/// Why an entry is only assembled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Untested {
    /// Hopper lacks it, and the emulator lacks the kind of tensor map that it needs.
    NeedsBlackwell,

    /// It needs a texture or surface object, which `ptx-host` cannot make.
    NeedsTexture,
    /// Hopper has it, and nothing here tests it. A test refuses this.
    NoScenario,
}

impl Untested {
    /// What keeps any scenario from running `entry`.
    pub(crate) fn of(entry: &Entry) -> Option<Self> {
        let variant = entry.variant(0);
        let is_handle = |kind: &Kind| *kind == Kind::Address(Space::Handle);
        match variant.mnemonic.opcode() {
            "cp" if variant.mnemonic.as_str().contains("im2col::w") => Some(Self::NeedsBlackwell),
            "istypep" => Some(Self::NeedsTexture),
            _ if variant.operands.iter().any(|each| is_handle(&each.kind)) => {
                Some(Self::NeedsTexture)
            }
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

            Self::NeedsTexture => "needs a texture or surface",
            Self::NoScenario => "has no scenario",
        })
    }
}
