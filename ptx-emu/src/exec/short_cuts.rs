//! Short cuts for the commonest loads and stores, where no observer wants to see them: a whole
//! warp's neighbouring words of global memory, and any words of one shared variable.

use super::turn::Turn;
use crate::error::Result;
use crate::lanes::{first_lane, lanes};
use crate::machine::{Need, Place, split_shared};
use crate::program::{Access, Load, Reg, Space, Store};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const BYTES: usize = 32 * 4;

#[inline(always)]
fn is_plain_word(access: &Access) -> bool {
    (access.element, access.count) == (4, 1) && access.order.scope.is_none()
}

impl<'a> Turn<'a, '_> {
    /// The address and the words, if the access is of that kind and good.
    #[inline(always)]
    fn coalesced(
        &self,
        access: &Access,
        base: Reg,
        mask: u32,
        writes: bool,
    ) -> Option<(Place, &'a [AtomicU32; 32])> {
        let is_wide = matches!(access.space, Space::Global | Space::Generic);
        if self.observer.is_some() || mask != u32::MAX || !is_plain_word(access) || !is_wide {
            return None;
        }
        let bases = self.get(base);
        let (mut wrong, mut lane) = (0, 0);
        while lane < 32 {
            wrong |= bases[lane].wrapping_sub(4 * lane as u64) ^ bases[0];
            lane += 1;
        }
        // No allocation is at the addresses of shared or local memory.
        let address = bases[0].wrapping_add_signed(access.offset);
        let (allocation, offset) = self.context.memory.find(address, BYTES)?;
        let is_good = wrong == 0 && !(writes && allocation.is_read_only());
        Some((
            Place::Global(address),
            allocation.words(offset).filter(|_| is_good)?,
        ))
    }

    /// Each lane's offset in the block's shared memory, if the access is of that kind and good.
    #[inline(always)]
    fn shared_words(&self, access: &Access, base: Reg, mask: u32) -> Option<[u32; 32]> {
        let options = self.context.options;
        let is_observed = options.checks || options.profile || options.trace.is_some();
        if access.space != Space::Shared || is_observed || !is_plain_word(access) {
            return None;
        }
        let bases = self.get(base);
        let any = bases[first_lane(mask)] as u32;
        let (mut offsets, mut least, mut most, mut bits) = ([0; 32], u32::MAX, 0, 0);
        for (lane, (offset, &base)) in offsets.iter_mut().zip(bases).enumerate() {
            let base = if mask >> lane & 1 == 1 {
                base as u32
            } else {
                any
            };
            *offset = base.wrapping_add(access.offset as u32);
            (least, most, bits) = (least.min(*offset), most.max(*offset), bits | *offset);
        }
        let (view, need) = (self.view(), Need::write((most - least) as usize + 4, 4));
        let has_no_rank = split_shared(bits).0 == 0;
        (has_no_rank
            && bits % 4 == 0
            && view.is_good(view.place(Space::Shared, least.into()), need, 0))
        .then_some(offsets)
    }

    #[inline(always)]
    pub fn load_quickly(&mut self, op: &Load, mask: u32) -> Result<()> {
        if op.used.is_some() || op.access.signed {
            return self.load(op, mask);
        }
        if let Some(offsets) = self.shared_words(&op.access, op.address, mask) {
            let words = self.cluster.blocks[self.warp.rank].shared.as_chunks().0;
            let values = &mut self.warp.registers[op.values[0].index()];
            lanes(mask).for_each(|lane| {
                values[lane] = u32::from_le_bytes(words[offsets[lane] as usize / 4]).into()
            });
            return Ok(());
        }
        let Some((place, words)) = self.coalesced(&op.access, op.address, mask, false) else {
            return self.load(op, mask);
        };
        self.prepare_access(place, BYTES, false)?;
        let values = self.warp.registers[op.values[0].index()].iter_mut();
        values
            .zip(words)
            .for_each(|(to, word)| *to = word.load(Relaxed).into());
        Ok(())
    }

    #[inline(always)]
    pub fn store_quickly(&mut self, op: &Store, mask: u32) -> Result<()> {
        if let Some(offsets) = self.shared_words(&op.access, op.address, mask) {
            let values = *self.get(op.values[0]);
            let words = self.cluster.blocks[self.warp.rank].shared.as_chunks_mut().0;
            lanes(mask).for_each(|lane| {
                words[offsets[lane] as usize / 4] = (values[lane] as u32).to_le_bytes()
            });
            self.acted();
            return Ok(());
        }
        let Some((place, words)) = self.coalesced(&op.access, op.address, mask, true) else {
            return self.store(op, mask);
        };
        self.prepare_access(place, BYTES, true)?;
        let pairs = words.iter().zip(self.get(op.values[0]));
        pairs.for_each(|(word, &value)| word.store(value as u32, Relaxed));
        self.acted();
        Ok(())
    }
}
