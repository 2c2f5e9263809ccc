//! Whose shared memory a call acts on.

use ptx_schema::instruction::{Kind, Space};

use crate::Form;

/// Where a call from block 0 goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Local,
    Remote,
    Multicast,
}

impl Route {
    pub const ALL: [Self; 3] = [Self::Local, Self::Remote, Self::Multicast];

    pub fn of(form: &Form) -> Self {
        let reaches = (form.sources()).any(|(_, each)| each.kind == Kind::Address(Space::Cluster));
        let stores = form.has("async") && form.variant.mnemonic.opcode() != "cp";
        match reaches || stores {
            _ if form.has("multicast::cluster") => Self::Multicast,
            true => Self::Remote,
            false => Self::Local,
        }
    }

    /// A bit for each block that receives.
    pub fn receivers(self) -> u32 {
        match self {
            Self::Local => 0b1,
            Self::Remote => 0b10,
            Self::Multicast => 0b110,
        }
    }

    pub fn blocks(self) -> usize {
        self.receivers().ilog2() as usize + 1
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Local => "one block",
            Self::Remote => "to another block",
            Self::Multicast => "to two other blocks",
        }
    }
}
