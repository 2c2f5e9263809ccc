//! What an [`Op`](super::Op) does. Each variant's comment lists the registers that it reads.

use std::sync::Arc;

use ptx_abi::panic::{Signature, Table};

use super::Slot;
use crate::alu::{self, Reduction};
use crate::race::{Scope, Stream};
use crate::tensor::{Mma, Wgmma, WmmaTransfer};
use crate::tensor_map::descriptor::Field;

pub enum Action {
    Alu(Box<alu::Op>),
    /// One source for each destination.
    Move,
    /// The parts, lowest first, each of so many bits.
    Pack(u32),
    /// The whole.
    Unpack(u32),
    /// Reads the clock, shifted right by so much.
    Clock(u32),
    /// Nanoseconds.
    Sleep,
    /// Hints, and fences that the emulator has no need of. Any destination becomes zero.
    Nothing,
    /// An address, and for `Map` a rank.
    Address(AddressOp, Space),

    /// `join` is where lanes that part here meet again.
    Branch {
        target: u32,
        join: Option<u32>,
    },
    /// The index.
    Table {
        targets: Box<[u32]>,
        join: Option<u32>,
    },
    /// For an indirect call, the function's address.
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    /// The format, the arguments.
    Print,
    /// The message, the file, the line, the function.
    Assert,
    /// The message's number, then its values.
    Panic(Box<(Signature, Arc<Table>)>),
    /// The size, the alignment.
    Alloca,
    StackSave,
    /// What was saved.
    StackRestore,

    /// The address.
    Load(Access),
    /// The address, the values.
    Store(Access),
    /// The address, the operands; for a swap, those to compare come first.
    Atomic(Access, Box<Update>),
    /// The address, the size.
    ZeroShared(Space),
    Fence(Order),
    /// `fence.proxy.async`, if it covers shared memory.
    AsyncProxyFence,

    /// Waits for the rest of the warp, ahead of an `.aligned` instruction.
    Converge(Convergence),
    ActiveMask,
    /// The mask of members, then the operands.
    Collective(Collective),
    /// Follows a barrier's arrival, and gives any reduction's result.
    BarrierWait(Tally),
    ClusterArrive {
        release: bool,
    },
    ClusterWait,
    /// The address, one operand.
    Mbarrier(MbarrierOp, Space),
    /// The state that an arrival returned.
    PendingCount,

    /// The destination, the source, the size of the source.
    CpAsync {
        size: u32,
        spaces: [Space; 2],
    },
    Commit(Stream),
    /// How many groups may stay pending.
    WaitGroups(Stream),
    /// The destination, the source, the size, the mbarrier, the blocks.
    Bulk(Box<Bulk>),
    /// The buffer, the map, the mbarrier, the blocks, the coordinates, any im2col offsets.
    Tensor(Box<TensorCopy>),
    /// The address, the mbarrier, the values.
    StoreAsync(Access, Option<Box<Reduction>>),
    /// The map, the dimension, the value.
    ReplaceField(Field, Space),
    /// The destination, the source.
    CopyTensorMap([Space; 2]),

    /// The address of a row, and for a store the fragments.
    MoveMatrices {
        space: Space,
        transpose: bool,
    },
    /// The fragment.
    TransposeMatrix,
    /// The address, the stride, and for a store the fragment.
    Wmma(Box<WmmaTransfer>, Space),
    /// A, B, C, and if sparse the metadata and selector.
    Mma(Box<Mma>),
    /// D, A, then the operands that [`WgmmaTail`] lists.
    Wgmma(Box<Wgmma>),
    WgmmaFence,
    WgmmaCommit,
    /// How many groups may stay pending.
    WgmmaWait,
}

/// The operands of [`Action::Wgmma`] after A: B, metadata, selector, scale of D, signs of A and B,
/// transposes of A and B.
pub type WgmmaTail = [super::Reg; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    /// `.shared::cta`
    Shared,
    /// `.shared::cluster`
    Cluster,
    Local,
    Const,
    Param,
}

#[derive(Clone, Copy)]
pub enum AddressOp {
    ToGeneric,
    FromGeneric,
    IsIn,
    Map,
    Rank,
}

/// How an operation takes part in the memory model.
#[derive(Clone, Copy, Default)]
pub struct Order {
    /// `None` for a weak operation.
    pub scope: Option<Scope>,
    pub acquire: bool,
    pub release: bool,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub offset: i64,
    /// The bytes that go to or from each register.
    pub element: u8,
    /// The number of registers.
    pub count: u8,
    pub signed: bool,
    pub order: Order,
}

impl Access {
    pub fn size(&self) -> usize {
        usize::from(self.element) * usize::from(self.count)
    }
}

pub enum Update {
    Exchange,
    Swap,
    Reduce(Reduction),
}

pub struct Call {
    /// `None` for an indirect call.
    pub callee: Option<usize>,
    /// The calling function.
    pub caller: usize,
    pub returns: bool,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convergence {
    /// Every lane that has not exited.
    Barrier,
    /// All 32.
    Matrix,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tally {
    None,
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// Lanes may meet at different instructions if these are equal.
#[derive(Clone, PartialEq)]
pub enum Collective {
    SyncWarp,
    /// The value, the lane, the bounds.
    Shuffle(Shuffle),
    /// The predicate.
    Vote(Tally),
    /// The value, of which these bits count.
    Match {
        all: bool,
        bits: u64,
    },
    /// The value.
    Reduce(Box<WarpReduction>),
    Elect,
    /// The barrier, the number of threads or 0, the predicate.
    Barrier {
        waits: bool,
    },
}

#[derive(Clone)]
pub struct WarpReduction {
    pub mnemonic: String,
    pub reduction: Reduction,
}

impl PartialEq for WarpReduction {
    fn eq(&self, other: &Self) -> bool {
        self.mnemonic == other.mnemonic
    }
}

#[derive(Clone, Copy)]
pub enum MbarrierOp {
    Init,
    Invalidate,
    ExpectBytes,
    CompleteBytes,
    /// The operand is a count, or with `expects` a number of bytes.
    Arrive {
        drops: bool,
        expects: bool,
        may_complete: bool,
        release: bool,
    },
    /// The operand is a parity or a state.
    Test {
        parity: bool,
        acquire: bool,
    },
    /// `cp.async.mbarrier.arrive`
    ArriveAfterCopies {
        increments: bool,
    },
}

pub struct Bulk {
    /// Of the destination, then the source.
    pub spaces: [Space; 2],
    pub multicast: bool,
    pub reduction: Option<Reduction>,
}

pub struct TensorCopy {
    /// Of the buffer.
    pub space: Space,
    pub is_load: bool,
    pub im2col: bool,
    pub multicast: bool,
    pub rank: usize,
    /// The operator; the type comes from the map.
    pub reduction: Option<&'static str>,
}
