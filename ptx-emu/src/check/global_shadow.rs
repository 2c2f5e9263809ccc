//! The history of global memory in one launch, which all cores share.

use crate::memory::{Allocation, Memory, SavedBits};
use crate::race::{LINE_BYTES, Line};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

const PAGE_LINES: usize = 32;
pub const PAGE_BYTES: usize = PAGE_LINES * LINE_BYTES;

#[derive(Default)]
pub struct Page {
    pub lines: [Line; PAGE_LINES],
    /// What the memory held before the launch first wrote to it.
    original: Option<Box<[u8]>>,
}

type Pages = Box<[Mutex<Option<Box<Page>>>]>;

pub struct GlobalShadow {
    /// By allocation.
    slots: Vec<OnceLock<Pages>>,
    /// The undefined bits before the launch, if that can be undone.
    before: Option<SavedBits>,
}

impl GlobalShadow {
    pub fn new(memory: &Memory, can_undo: bool) -> Self {
        let slots = memory.slots().iter().map(|_| OnceLock::new()).collect();
        let before = can_undo.then(|| memory.undefined.save());
        GlobalShadow { slots, before }
    }

    /// The history of one page of an allocation, if it has any.
    pub fn lock(
        &self,
        slot: usize,
        allocation: &Allocation,
        page: usize,
    ) -> MutexGuard<'_, Option<Box<Page>>> {
        let new_table = || {
            (0..allocation.len.div_ceil(PAGE_BYTES))
                .map(|_| Mutex::new(None))
                .collect()
        };
        self.slots[slot].get_or_init(new_table)[page]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a locked page ready for an access, and adds the memory that this takes to `grown`.
    #[inline]
    pub fn prepare<'a>(
        &self,
        page: &'a mut Option<Box<Page>>,
        allocation: &Allocation,
        index: usize,
        writes: bool,
        grown: &mut usize,
    ) -> &'a mut Page {
        let page = page.get_or_insert_with(|| {
            *grown += size_of::<Page>();
            Box::default()
        });
        if self.before.is_some() && writes && page.original.is_none() {
            let mut bytes = vec![0; PAGE_BYTES.min(allocation.len - index * PAGE_BYTES)];
            allocation.read(index * PAGE_BYTES, &mut bytes);
            (page.original, *grown) = (Some(bytes.into()), *grown + PAGE_BYTES);
        }
        page
    }

    /// Gives memory back what it held before the launch.
    pub fn undo(self, memory: &Memory) {
        memory.undefined.restore(&self.before.unwrap_or_default());
        for (pages, allocation) in self.slots.into_iter().zip(memory.slots()) {
            for (index, page) in pages.into_inner().into_iter().flatten().enumerate() {
                let page = page.into_inner().unwrap_or_else(PoisonError::into_inner);
                if let Some(original) = page.and_then(|page| page.original) {
                    allocation.write(index * PAGE_BYTES, &original);
                }
            }
        }
    }
}
