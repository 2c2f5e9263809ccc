//! What global memory held before a launch wrote to it.

use crate::error::Result;
use crate::memory::{Budget, Memory, SavedBits, slot_of};
use std::sync::OnceLock;

const PAGE_BYTES: usize = 4096;

type Pages = Box<[OnceLock<Box<[u8]>>]>;

pub struct Journal {
    /// By allocation.
    pages: Vec<OnceLock<Pages>>,
    undefined: SavedBits,
}

impl Journal {
    pub fn new(memory: &Memory) -> Self {
        Journal {
            pages: memory.slots().iter().map(|_| OnceLock::new()).collect(),
            undefined: memory.undefined.save(),
        }
    }

    /// Keeps the pages of these bytes, which are about to be written.
    pub fn keep(&self, memory: &Memory, budget: &Budget, address: u64, len: usize) -> Result<()> {
        let Some((allocation, offset)) = memory.find(address, len) else {
            return Ok(());
        };
        let new_table = || {
            (0..allocation.len.div_ceil(PAGE_BYTES))
                .map(|_| OnceLock::new())
                .collect()
        };
        let pages = self.pages[slot_of(address)].get_or_init(new_table);
        for index in offset / PAGE_BYTES..(offset + len).div_ceil(PAGE_BYTES) {
            if pages[index].get().is_none() {
                budget.take(PAGE_BYTES, "undoing a launch")?;
                pages[index].get_or_init(|| {
                    let mut bytes = vec![0; PAGE_BYTES.min(allocation.len - index * PAGE_BYTES)];
                    allocation.read(index * PAGE_BYTES, &mut bytes);
                    bytes.into()
                });
            }
        }
        Ok(())
    }

    pub fn undo(self, memory: &Memory) {
        memory.undefined.restore(&self.undefined);
        for (pages, allocation) in self.pages.into_iter().zip(memory.slots()) {
            for (index, page) in pages.into_inner().into_iter().flatten().enumerate() {
                if let Some(bytes) = page.into_inner() {
                    allocation.write(index * PAGE_BYTES, &bytes);
                }
            }
        }
    }
}
