//! Questions to the catalogue: `cargo ptx find` and `cargo ptx coverage`.

mod coverage;
mod find;

use ptx_schema::function::Module;
use ptx_schema::instruction::{Entry, Mnemonic, Variant};
use ptx_schema::sass::Encoding;

use crate::cuda_ptx::registers;
use crate::sass::Opcodes;

pub use coverage::Verdict;

/// Everything that is bound.
#[derive(Debug, Default)]
pub struct Catalogue<'a> {
    /// The modules of `ptx-sys`.
    pub modules: &'a [Module],
    /// The instructions of `ptx!`.
    pub entries: Vec<Entry>,
    /// The SASS opcodes of those instructions.
    pub opcodes: Opcodes,
    /// The known SASS encodings.
    pub encodings: Vec<Encoding>,
}

impl Catalogue<'static> {
    /// The checked-in catalogue, which is empty without the feature `catalogue`.
    pub fn embedded() -> Self {
        #[cfg(not(feature = "catalogue"))]
        return Catalogue::default();
        #[cfg(feature = "catalogue")]
        {
            use ptx_schema::{function, instruction, sass};
            let entries = instruction::embedded::entries();
            Catalogue {
                modules: function::embedded(),
                entries: entries.map(|(_, entry)| entry).collect(),
                opcodes: Opcodes::new(sass::embedded::instructions()),
                encodings: sass::embedded::encodings(),
            }
        }
    }
}

impl Catalogue<'_> {
    /// The variant that `listed` is, going by its mnemonic and registers.
    pub(crate) fn known(&self, listed: &Variant) -> Option<Variant> {
        let mut variants = self.variants(&listed.mnemonic).map(|(_, variant)| variant);
        variants.find(|known| registers(known) == registers(listed))
    }

    /// The encoding of the form that `listed` names.
    pub(crate) fn known_encoding(&self, listed: &Encoding) -> Option<&Encoding> {
        let mut forms = self.encodings.iter();
        forms.find(|form| form.name() == listed.name() && form.target == listed.target)
    }

    /// The variants that are some spelling of `mnemonic`, each with its entry.
    fn variants<'s>(
        &'s self,
        mnemonic: &'s Mnemonic,
    ) -> impl Iterator<Item = (&'s Entry, Variant)> {
        let entries = self
            .entries
            .iter()
            .filter(|entry| entry.pattern().opcode == mnemonic.opcode());
        entries.filter_map(|entry| Some((entry, entry.find(mnemonic)?)))
    }
}
