//! Allocates tensor memory, and moves its cells to and from registers.
//!
//! Every instruction takes effect at once. The checks find what would have depended on its timing.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{WARP, first_lane, lanes};
use crate::machine::{Need, Pause, Place, SHARED_COLUMNS, TensorCore, WarpSplit};
use crate::observe::{Event, TensorEvent};
use crate::program::{Pointer, Reg, RowReduction, Tcgen05, TensorOp};
use crate::tensor::tcgen05::{Address, COLUMNS, Region, Transfer};

impl Turn<'_, '_> {
    pub fn tcgen05(&mut self, it: &Tcgen05, split: &mut WarpSplit, mask: u32) -> Result<()> {
        let (ranks, rank) = (self.cluster.blocks.len(), self.warp.rank);
        self.cluster
            .tensor_cores
            .resize_with(ranks, TensorCore::default);
        if it.blocks == 2 && rank | 1 >= ranks {
            let message = format!(
                ".cta_group::2 needs a pair of blocks, and rank {rank} has no peer in a cluster of {ranks}"
            );
            return Err(self.fault(FaultKind::Misuse, first_lane(mask), message));
        }
        match it.op {
            TensorOp::Allocate {
                slot,
                columns,
                is_exclusive,
            } => self.allocate_columns(slot, columns, is_exclusive, split),
            TensorOp::Free {
                address,
                columns,
                is_exclusive,
            } => self.free_columns(address, columns, is_exclusive),
            TensorOp::AwaitPeer => match self.cluster.tensor_cores[rank ^ 1].paired_ops
                < self.tensor_core().paired_ops
            {
                true => self.retry(split, Pause::Blocked),
                false => Ok(()),
            },
            TensorOp::Relinquish => {
                self.tensor_core().has_relinquished = true;
                Ok(())
            }
            TensorOp::Load {
                transfer,
                address,
                ref values,
                ref reduction,
            } => self.load_cells(transfer, address, values, reduction.as_ref()),
            TensorOp::Store {
                transfer,
                address,
                ref values,
            } => self.store_cells(transfer, address, values),
            TensorOp::Wait { for_stores } => {
                self.notify(Event::Tensor(TensorEvent::Waited { for_stores }))
            }
            TensorOp::Commit {
                mbarrier,
                blocks,
                only_a,
            } => lanes(mask).try_for_each(|lane| self.commit_work(mbarrier, blocks, only_a, lane)),
            TensorOp::Copy { .. } | TensorOp::Shift { .. } | TensorOp::Product(_) => {
                lanes(mask).try_for_each(|lane| self.start_work(it, lane))
            }
        }
    }

    pub fn tensor_core(&mut self) -> &mut TensorCore {
        &mut self.cluster.tensor_cores[self.warp.rank]
    }

    /// A 32-bit operand that the whole warp must agree on.
    pub fn uniform(&self, reg: Reg, name: &str) -> Result<u32> {
        let values = self.get(reg).map(|value| value as u32);
        let Some(lane) = values.iter().position(|&value| value != values[0]) else {
            return Ok(values[0]);
        };
        let message = format!(
            "the whole warp must give the same {name}, but lane 0 gives {:#x} and this one {:#x}",
            values[0], values[lane]
        );
        Err(self.fault(FaultKind::Misuse, lane, message))
    }

    /// Fails unless the block `rank` has allocated all of `region`, which the instruction `name` uses.
    pub fn require_allocated(
        &self,
        rank: usize,
        region: &Region,
        name: &str,
        lane: usize,
    ) -> Result<()> {
        let core = &self.cluster.tensor_cores[rank];
        let Some(column) = core.first_unallocated(region.columns.clone()) else {
            return Ok(());
        };
        let block = if rank == self.warp.rank {
            "the block"
        } else {
            "the peer block"
        };
        let allocated = core.describe_allocations();
        let message = format!(
            "{name} uses column {column} of tensor memory, which is not allocated; {block} has {allocated}"
        );
        Err(self.fault(FaultKind::OutOfBounds, lane, message))
    }

    fn allocate_columns(
        &mut self,
        slot: Pointer,
        columns: Reg,
        is_exclusive: bool,
        split: &mut WarpSplit,
    ) -> Result<()> {
        let count = self.uniform(columns, "number of columns")? as usize;
        let most = if is_exclusive && self.program.gpu.is_rubin {
            COLUMNS
        } else {
            SHARED_COLUMNS
        };
        let (is_allowed, allowed) = match is_exclusive {
            true => (
                count.is_multiple_of(32),
                format!("a multiple of 32 up to {most}"),
            ),
            false => (count.is_power_of_two(), "32, 64, 128, 256 or 512".into()),
        };
        if !is_allowed || !(32..=most).contains(&count) {
            let message =
                format!("tcgen05.alloc is given {count} columns, which must be {allowed}");
            return Err(self.fault(FaultKind::Misuse, 0, message));
        }
        if self.tensor_core().has_relinquished {
            return Err(self.fault(
                FaultKind::Misuse,
                0,
                "tcgen05.alloc after the block has relinquished its permit",
            ));
        }
        let slot = Place::Shared(self.locate_shared(slot, Need::write(4, 4), 0)?);
        let origin = (self.warp.thread(0), self.pc);
        let Some(columns) = self.tensor_core().allocate(count, is_exclusive, origin) else {
            return self.retry(split, Pause::Blocked);
        };
        self.tensor_core().paired_ops += 1;
        self.acted();
        self.as_one_warp(|turn| turn.fill(slot, 0, &(columns.start as u32).to_le_bytes()))?;
        self.notify(Event::Tensor(TensorEvent::Allocated(&columns)))
    }

    fn free_columns(&mut self, address: Reg, columns: Reg, is_exclusive: bool) -> Result<()> {
        let first = self.uniform(address, "address")? as usize;
        let columns = first..first + self.uniform(columns, "number of columns")? as usize;
        let core = self.tensor_core();
        let Some(at) = core.allocations.iter().position(|it| it.columns == columns) else {
            let allocated = core.describe_allocations();
            let message = format!(
                "tcgen05.dealloc of columns {columns:?}, which are no allocation; the block has {allocated}"
            );
            return Err(self.fault(FaultKind::Misuse, 0, message));
        };
        core.paired_ops += 1;
        if core.allocations.remove(at).is_exclusive != is_exclusive {
            let message = "tcgen05.dealloc must have .exclusive just if its tcgen05.alloc had";
            return Err(self.fault(FaultKind::Misuse, 0, message));
        }
        self.acted();
        self.notify(Event::Tensor(TensorEvent::Freed(&columns)))
    }

    /// Fails if the block, whose last `lane` exits, still has tensor memory.
    pub fn refuse_leak(&self, lane: usize) -> Result<()> {
        let core = self.cluster.tensor_cores.get(self.warp.rank);
        let Some(leaked) = core.and_then(|core| core.allocations.first()) else {
            return Ok(());
        };
        let message = format!(
            "the block exits without a tcgen05.dealloc of columns {:?} of tensor memory",
            leaked.columns
        );
        let site = self
            .context
            .site(self.warp.block, leaked.origin.0, &[leaked.origin.1]);
        Err(self
            .view()
            .fault_with(FaultKind::Misuse, lane, message, site))
    }

    /// Where this warp's part of a load or store starts.
    fn transfer_start(&self, transfer: Transfer, address: Reg, name: &str) -> Result<Address> {
        let start = transfer.start(
            Address::new(self.uniform(address, "address")?),
            self.warp.index,
        );
        let start =
            start.map_err(|why| self.fault(FaultKind::Misaligned, 0, format!("{name} {why}")))?;
        transfer
            .regions(start)
            .try_for_each(|region| self.require_allocated(self.warp.rank, &region, name, 0))?;
        Ok(start)
    }

    fn load_cells(
        &mut self,
        transfer: Transfer,
        address: Reg,
        values: &[Reg],
        reduction: Option<&RowReduction>,
    ) -> Result<()> {
        let start = self.transfer_start(transfer, address, "tcgen05.ld")?;
        let memory = &self.tensor_core().memory;
        let loaded = Vec::from_iter(
            (0..values.len()).map(|register| transfer.load(memory, start, register)),
        );
        self.set_all(values, WARP, &loaded);
        if let Some(RowReduction { function, result }) = reduction {
            let reduced = loaded.iter().fold(loaded[0], |so_far, next| {
                let (mut reduced, sources) = ([0; 32], [&so_far, next, next]);
                function.apply_warp(
                    &sources[..function.sources().len()],
                    &mut reduced,
                    &mut [0; 32],
                );
                reduced
            });
            self.set(*result, WARP, &reduced);
        }
        let reduced = reduction.map(|it| it.result);
        self.notify(Event::Tensor(TensorEvent::Loaded {
            transfer,
            start,
            values,
            reduced,
        }))
    }

    fn store_cells(&mut self, transfer: Transfer, address: Reg, values: &[Reg]) -> Result<()> {
        let start = self.transfer_start(transfer, address, "tcgen05.st")?;
        for (register, &reg) in values.iter().enumerate() {
            let words = *self.get(reg);
            transfer.store(&mut self.tensor_core().memory, start, register, &words);
        }
        self.notify(Event::Tensor(TensorEvent::Stored {
            transfer,
            start,
            values,
        }))
    }
}
