//! The ops on tensor memory, and their operands.

use super::action::Pointer;
use super::operands::Use;
use super::reg::{Reg, Regs};
use crate::alu;
use crate::tensor::tcgen05::{Mma, SharedCopy, Transfer};

pub struct Tcgen05 {
    /// 2 for `.cta_group::2`, and otherwise 1.
    pub blocks: usize,
    pub op: TensorOp,
}

pub enum TensorOp {
    Allocate {
        slot: Pointer,
        columns: Reg,
        is_exclusive: bool,
    },
    Free {
        address: Reg,
        columns: Reg,
        is_exclusive: bool,
    },
    /// Follows a pair's allocation or freeing, and waits for the other block's.
    AwaitPeer,
    Relinquish,
    Load {
        transfer: Transfer,
        address: Reg,
        values: Regs,
        reduction: Option<RowReduction>,
    },
    Store {
        transfer: Transfer,
        address: Reg,
        values: Regs,
    },
    Wait {
        for_stores: bool,
    },
    Copy {
        copy: SharedCopy,
        address: Reg,
        descriptor: Reg,
    },
    Shift {
        address: Reg,
    },
    Product(TensorProduct),
    /// `blocks` is the mask of a multicast.
    Commit {
        mbarrier: Pointer,
        blocks: Option<Reg>,
        /// Whether it waits only for the products' reads of A.
        only_a: bool,
    },
}

/// What `tcgen05.ld.red` makes of each thread's values.
pub struct RowReduction {
    /// A `min` or `max` of two.
    pub function: alu::Op,
    pub result: Reg,
}

/// Operands that the instruction lacks are zero.
pub struct TensorProduct {
    pub mma: Mma,
    pub d: Reg,
    pub a: Reg,
    /// Otherwise `a` is a descriptor.
    pub is_a_in_tensor_memory: bool,
    pub b: Reg,
    /// That of a sparse A, or the tables of a compressed B.
    pub metadata: Reg,
    pub instruction: Reg,
    pub scale_a: Reg,
    pub scale_b: Reg,
    /// Four words for each block, or none.
    pub disabled_lanes: Regs,
    pub accumulates: Reg,
    pub d_shift: Reg,
    pub zero_columns: Reg,
}

impl TensorOp {
    /// The instruction's name, for a product, a copy or a shift.
    pub fn work_name(&self) -> &'static str {
        match self {
            TensorOp::Copy { .. } => "tcgen05.cp",
            TensorOp::Shift { .. } => "tcgen05.shift",
            _ => "tcgen05.mma",
        }
    }
}

impl Tcgen05 {
    pub fn visit_registers(&mut self, visit: &mut dyn FnMut(&mut Reg, Use)) {
        let read: Vec<&mut Reg> = match &mut self.op {
            TensorOp::AwaitPeer | TensorOp::Relinquish | TensorOp::Wait { .. } => Vec::new(),
            TensorOp::Allocate { slot, columns, .. } => vec![&mut slot.address, columns],
            TensorOp::Free {
                address, columns, ..
            } => vec![address, columns],
            TensorOp::Load {
                address,
                values,
                reduction,
                ..
            } => {
                visit(address, Use::Read);
                let reduced = reduction.iter_mut().map(|it| &mut it.result);
                return values
                    .iter_mut()
                    .chain(reduced)
                    .for_each(|reg| visit(reg, Use::Write));
            }
            TensorOp::Store {
                address, values, ..
            } => values.iter_mut().chain([address]).collect(),
            TensorOp::Copy {
                address,
                descriptor,
                ..
            } => vec![address, descriptor],
            TensorOp::Shift { address } => vec![address],
            TensorOp::Product(it) => {
                let matrices = [&mut it.d, &mut it.a, &mut it.b, &mut it.metadata];
                let scales = [&mut it.scale_a, &mut it.scale_b, &mut it.d_shift];
                let rest = [
                    &mut it.instruction,
                    &mut it.accumulates,
                    &mut it.zero_columns,
                ];
                let all = matrices.into_iter().chain(scales).chain(rest);
                all.chain(&mut it.disabled_lanes).collect()
            }
            TensorOp::Commit {
                mbarrier, blocks, ..
            } => blocks.iter_mut().chain([&mut mbarrier.address]).collect(),
        };
        read.into_iter().for_each(|reg| visit(reg, Use::Read));
    }
}
