//! Why an entry has no case.

use std::fmt;

use ptx_schema::instruction::{Entry, Kind, Space};

use crate::HARDWARE;

/// Why an entry is only assembled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Untested {
    /// Hopper lacks it, and so does the emulator.
    NeedsBlackwell,
    /// It works on memory that several GPUs share.
    NeedsSeveralGpus,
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
            "multimem" => Some(Self::NeedsSeveralGpus),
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
            Self::NeedsSeveralGpus => "needs several GPUs",
            Self::NeedsTexture => "needs a texture or surface",
            Self::NoScenario => "has no scenario",
        })
    }
}
