//! `setmaxnreg`: a block's warps share the registers that it started with.

use super::turn::Turn;
use crate::error::Result;
use crate::lanes::first_lane;
use crate::machine::{Pause, WarpSplit};
use crate::program::Reg;

impl Turn<'_, '_> {
    /// Waits until the other warps have left enough.
    pub fn set_registers(
        &mut self,
        count: Reg,
        at_entry: u32,
        split: &mut WarpSplit,
    ) -> Result<()> {
        let count = self.get(count)[first_lane(split.mask)] as u16;
        let block = &mut self.cluster.blocks[self.warp.rank];
        let warps = &mut block.registers[..self.context.shape.warps()];
        let held = |warp: &Option<u16>| warp.map_or(at_entry, u32::from);
        let free = at_entry * warps.len() as u32 - warps.iter().map(held).sum::<u32>();
        if u32::from(count) > held(&warps[self.warp.index]) + free {
            return self.retry(split, Pause::Blocked);
        }
        self.cluster.progressed |= warps[self.warp.index].replace(count) != Some(count);
        Ok(())
    }
}
