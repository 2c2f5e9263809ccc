//! The operands of asynchronous copies, within a GPU and between GPUs.

use super::action::{Access, Pointer};
use super::reg::{Reg, Regs};
use crate::alu::Reduction;
use crate::alu::multimem::Combination;
use crate::race::Scope;
use crate::tensor_map::Element;

/// The data for which a copy leaves a report in its mbarrier.
#[derive(Clone, Copy)]
pub struct Invalid {
    /// An element's bits, and which bits of a word those are.
    pub pattern: u32,
    pub mask: u32,
    /// The bytes from one element that is looked at to the next.
    pub step: usize,
}

/// Where a copy to shared memory reports its end.
#[derive(Clone, Copy)]
pub struct Completion {
    /// In the state space of the destination.
    pub mbarrier: Reg,
    /// The mask of blocks that receive a multicast.
    pub blocks: Option<Reg>,
    /// `.cta_group::2`: the mbarrier may be the peer block's.
    pub in_pairs: bool,
    pub reports: Option<Invalid>,
}

pub struct Bulk {
    pub to: Pointer,
    pub from: Pointer,
    pub size: Reg,
    /// `.cp_mask`: which of each 16 bytes are copied.
    pub byte_mask: Option<Reg>,
    /// `None` for a copy to global memory.
    pub completion: Option<Completion>,
    pub reduction: Option<Reduction>,
    /// `.ignore_oob`: how many bytes at each end need not exist; or none.
    pub ignored: Regs,
    /// Set if its accesses are strong.
    pub scope: Option<Scope>,
    /// Whether it goes to each GPU of a multicast object.
    pub is_multimem: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TensorMode {
    Tiled,
    /// A gather or scatter, whose coordinates are a column and four rows.
    FourRows,
    Im2col,
    Wide,
    Wide128,
}

/// A tensor map, and the place in its tensor that an instruction moves.
pub struct TensorWindow {
    /// The generic address of the map.
    pub map: Reg,
    pub mode: TensorMode,
    pub coordinates: Regs,
    /// The offsets of `.im2col`, or the halo and the offset of `.im2col::w`.
    pub offsets: Regs,
    /// What overrides the map's address.
    pub address: Option<Reg>,
    /// What overrides its dimensions; or none.
    pub sizes: Regs,
    /// The low words that override its strides, and then the upper bits of all; or none.
    pub strides: Regs,
}

/// For each type of element that has the reduction. The type is only known from the map.
pub type TensorReductions = Vec<(Element, Reduction)>;

pub struct TensorCopy {
    pub buffer: Pointer,
    pub window: TensorWindow,
    /// `None` for a store.
    pub completion: Option<Completion>,
    pub reductions: Option<TensorReductions>,
}

/// `st.async` or `red.async`.
pub struct StoreAsync {
    pub access: Access,
    pub address: Reg,
    pub mbarrier: Reg,
    pub values: Regs,
    pub reduction: Option<Reduction>,
}

/// `fabric.*`
pub enum Fabric {
    Start(FabricStart),
    /// With `only_fetches`, the gets and pull-reductions. `commits` ends a group.
    Submit {
        only_fetches: bool,
        commits: bool,
    },
    /// Waits for the reads of shared memory: those of all but `pending` groups, or all submitted.
    AwaitReads {
        pending: Option<Reg>,
    },
}

pub struct FabricStart {
    pub op: FabricOp,
    pub endpoint: Reg,
    pub offset: Reg,
    /// The offset of a counter of the bytes that arrive.
    pub counter: Option<Reg>,
    pub is_multicast: bool,
    /// The source or destination in shared memory.
    pub buffer: Pointer,
    /// `None` for an atomic, and for a get through a tensor map.
    pub size: Option<Reg>,
    pub mbarrier: Pointer,
    pub tensor: Option<TensorWindow>,
}

pub enum FabricOp {
    Get,
    /// Each element has so many bytes.
    PullReduce(Combination, usize),
    Put {
        byte_mask: Option<Reg>,
    },
    Reduce(Reduction),
    ReduceTensor(TensorReductions),
    /// On `bytes`. What they held goes to `old`.
    Atomic {
        update: FabricUpdate,
        bytes: usize,
        old: Pointer,
    },
}

#[derive(Clone, Copy)]
pub enum FabricUpdate {
    Exchange,
    CompareAndSwap,
    Reduce(Reduction),
}
