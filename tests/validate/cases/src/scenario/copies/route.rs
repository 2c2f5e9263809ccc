//! Whose shared memory a call acts on.

use ptx_schema::instruction::{Kind, Space};

use crate::Form;

/// Where a call from block 0 goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Local,
    Remote,
    Multicast,
    /// With `.cta_group::2`, which needs whole pairs of blocks.
    LocalInPair,
    MulticastInPairs,
}

impl Route {
    pub const ALL: [Self; 5] = [
        Self::Local,
        Self::Remote,
        Self::Multicast,
        Self::LocalInPair,
        Self::MulticastInPairs,
    ];

    pub fn of(form: &Form) -> Self {
        let reaches = (form.sources()).any(|(_, each)| each.kind == Kind::Address(Space::Cluster));
        let stores = form.has("async") && matches!(form.variant.mnemonic.opcode(), "st" | "red");
        let multicasts = form.has_prefix("multicast::");
        let in_pairs = form.has("cta_group::2");
        match reaches || stores && !form.has("release") {
            _ if multicasts && in_pairs => Self::MulticastInPairs,
            _ if multicasts => Self::Multicast,
            true => Self::Remote,
            false if in_pairs => Self::LocalInPair,
            false => Self::Local,
        }
    }

    /// A bit for each block that receives.
    pub fn receivers(self) -> u32 {
        match self {
            Self::Local | Self::LocalInPair => 0b1,
            Self::MulticastInPairs => 0b101,
            Self::Remote => 0b10,
            Self::Multicast => 0b110,
        }
    }

    pub fn blocks(self) -> usize {
        let in_pairs = matches!(self, Self::LocalInPair | Self::MulticastInPairs);
        self.receivers().ilog2() as usize + 1 + usize::from(in_pairs)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Local => "one block",
            Self::Remote => "to another block",
            Self::Multicast => "to two other blocks",
            Self::LocalInPair => "one block of a pair",
            Self::MulticastInPairs => "to the even blocks of two pairs",
        }
    }
}
