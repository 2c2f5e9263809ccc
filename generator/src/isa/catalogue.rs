//! The entries that the forms and the headers give.

use ptx_schema::instruction::Entry;

/// Every instruction.
pub struct Catalogue {
    pub(super) families: Vec<(String, Vec<Entry>)>,
}

impl Catalogue {
    /// Every entry, with its family's name.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        let families = self.families.iter();
        families.flat_map(|(name, entries)| entries.iter().map(move |entry| (name.as_str(), entry)))
    }
}
