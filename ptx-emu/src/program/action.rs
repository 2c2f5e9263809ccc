//! What an op does, and its operands.

use super::copy::{Bulk, Fabric, StoreAsync, TensorCopy};
use super::layout::Slot;
use super::reg::{Reg, Regs};
use super::sync::{Collective, Convergence, MbarrierOp, Tally};
use super::tcgen05::Tcgen05;
use super::texture::{SizeQuery, SurfaceAccess, TextureFetch};
use crate::alu::multimem::Combination;
use crate::alu::{self, Reduction};
use crate::race::{Scope, Stream};
use crate::tensor;
use crate::tensor_map::descriptor::Field;
use std::ops::Range;

pub enum Action {
    Alu(Alu),
    Move {
        to: Regs,
        from: Regs,
    },
    /// The parts come lowest first, and each has `bits`.
    Pack {
        whole: Reg,
        parts: Regs,
        bits: u32,
    },
    Unpack {
        parts: Regs,
        whole: Reg,
        bits: u32,
    },
    /// Reads the clock, shifted right.
    Clock {
        time: Reg,
        shift: u32,
    },
    Sleep {
        nanoseconds: Reg,
    },
    /// Hints, and fences that the emulator has no need of.
    Nothing,
    /// `setmaxnreg`, in a kernel whose threads start with `at_entry` registers.
    SetRegisters {
        count: Reg,
        at_entry: u32,
    },
    Address {
        kind: AddressOp,
        space: Space,
        result: Reg,
        address: Reg,
    },
    /// `mapa`
    MapAddress {
        result: Reg,
        address: Reg,
        rank: Reg,
    },

    /// `join` is where lanes that part here meet again.
    Branch {
        target: u32,
        join: Option<u32>,
    },
    Table {
        index: Reg,
        targets: Box<[u32]>,
        join: Option<u32>,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    /// `vprintf`
    Print {
        count: Reg,
        format: Reg,
        arguments: Reg,
    },
    /// `__assertfail`
    Assert {
        message: Reg,
        file: Reg,
        line: Reg,
    },
    /// A call of one of the linker's panic functions.
    Panic {
        signature: ptx_abi::panic::Signature,
        arguments: Regs,
    },
    Alloca {
        pointer: Reg,
        size: Reg,
        align: Reg,
    },
    StackSave {
        top: Reg,
    },
    StackRestore {
        top: Reg,
    },

    Load(Load),
    Store(Store),
    Atomic(Box<Atomic>),
    Multimem(Box<Multimem>),
    TextureFetch(Box<TextureFetch>),
    SurfaceAccess(Box<SurfaceAccess>),
    SizeQuery(Box<SizeQuery>),
    /// `st.bulk`
    ZeroShared {
        at: Pointer,
        size: Reg,
    },
    Fence(Order),
    /// `fence.proxy.async`, and the memories that it covers.
    AsyncProxyFence {
        shared: bool,
        global: bool,
    },

    /// Waits for the rest of the warp, ahead of an `.aligned` instruction.
    Converge(Convergence),
    ActiveMask {
        mask: Reg,
    },
    Collective(Box<Collective>),
    /// Follows a barrier's arrival, and gives any reduction's result.
    BarrierWait {
        tally: Tally,
        result: Option<Reg>,
    },
    ClusterArrive {
        release: bool,
    },
    ClusterWait,
    /// What `operand` means depends on the kind.
    Mbarrier {
        kind: MbarrierOp,
        at: Pointer,
        operand: Reg,
        result: Option<Reg>,
    },
    /// The same, at the same offset in each of `blocks`.
    MulticastMbarrier {
        kind: MbarrierOp,
        at: Pointer,
        operand: Reg,
        blocks: Reg,
    },
    /// `state` is what an arrival returned.
    PendingCount {
        count: Reg,
        state: Reg,
    },

    /// Copies `available` bytes, and fills the rest of `size` with zeros.
    CpAsync {
        to: Pointer,
        from: Pointer,
        size: u32,
        available: Reg,
    },
    Commit(Stream),
    /// `pending` groups may stay in flight.
    WaitGroups {
        stream: Stream,
        pending: Reg,
    },
    Bulk(Box<Bulk>),
    Tensor(Box<TensorCopy>),
    StoreAsync(Box<StoreAsync>),
    Fabric(Box<Fabric>),
    ReplaceField {
        map: Pointer,
        field: Field,
        dimension: Reg,
        value: Reg,
    },
    CopyTensorMap {
        to: Pointer,
        from: Pointer,
    },

    /// `ldmatrix` or `stmatrix`. Each register is one matrix, and each lane points to one row.
    MoveMatrices {
        row: Pointer,
        fragment: Fragment,
        transpose: bool,
    },
    TransposeMatrix {
        to: Reg,
        from: Reg,
    },
    Wmma {
        layout: Box<tensor::WmmaTransfer>,
        at: Pointer,
        stride: Reg,
        fragment: Fragment,
    },
    Mma(Box<Mma>),
    Wgmma(Box<Wgmma>),
    WgmmaFence,
    WgmmaCommit,
    WgmmaWait {
        pending: Reg,
    },
    /// `ldmatrix` or `stmatrix` of bytes.
    MoveBytes {
        layout: tensor::ByteMatrices,
        row: Pointer,
        fragment: Fragment,
    },
    Tcgen05(Box<Tcgen05>),
    /// `clusterlaunchcontrol.try_cancel`
    TryCancel {
        response: Pointer,
        mbarrier: Pointer,
        multicast: bool,
    },
}

impl Action {
    /// That of a load, store or atomic.
    #[inline]
    pub fn access(&self) -> Option<&Access> {
        match self {
            Action::Load(Load { access, .. }) | Action::Store(Store { access, .. }) => Some(access),
            Action::Atomic(atomic) => Some(&atomic.access),
            Action::Multimem(it) => Some(&it.access),
            _ => None,
        }
    }

    /// The register that points to the variable that the op works on. For a copy, that is its
    /// destination, unless only its source is in shared memory.
    #[inline]
    pub fn pointer(&self) -> Option<Reg> {
        Some(match self {
            Action::Load(Load { address, .. }) | Action::Store(Store { address, .. }) => *address,
            Action::Atomic(atomic) => atomic.address,
            Action::ZeroShared { at, .. }
            | Action::Mbarrier { at, .. }
            | Action::Wmma { at, .. }
            | Action::MoveMatrices { row: at, .. }
            | Action::MoveBytes { row: at, .. }
            | Action::CpAsync { to: at, .. } => at.address,
            Action::Bulk(bulk) if bulk.completion.is_some() => bulk.to.address,
            Action::Bulk(bulk) => bulk.from.address,
            Action::Tensor(copy) => copy.buffer.address,
            Action::StoreAsync(store) => store.address,
            _ => return None,
        })
    }
}

pub struct Alu {
    pub function: alu::Op,
    /// The instruction's name, if that alone tells the function.
    pub mnemonic: Option<Box<str>>,
    pub class: AluClass,
    pub sources: Regs,
    pub result: Reg,
    /// The `q` of `p|q`, or the carry flag.
    pub second: Option<Reg>,
}

/// What an arithmetic op does to a pointer, or to a struct's padding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AluClass {
    Add,
    Subtract,
    MultiplyAdd,
    Or,
    And,
    /// From one integer type to another.
    Convert,
    Select,
    /// Any other op that only moves bits about.
    Bits,
    Other,
}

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

/// An address in a register, and its state space.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: Space,
    pub address: Reg,
}

pub struct Load {
    pub access: Access,
    pub address: Reg,
    pub values: Regs,
    /// The bytes that the program uses, if it does not use all.
    pub used: Option<u32>,
    /// What this basic block loads through the same pointer, relative to this load's address.
    pub neighbourhood: Range<i32>,
}

pub struct Store {
    pub access: Access,
    pub address: Reg,
    pub values: Regs,
}

pub struct Atomic {
    pub access: Access,
    pub address: Reg,
    pub update: Update,
    pub values: Regs,
    /// Empty for `red`.
    pub results: Regs,
}

pub struct Multimem {
    pub op: MultimemOp,
    pub access: Access,
    pub address: Reg,
    pub values: Regs,
}

#[derive(Clone, Copy)]
pub enum MultimemOp {
    Load(Combination),
    Store,
    Reduce(Reduction),
}

pub enum Update {
    Exchange,
    CompareAndSwap { expected: Regs },
    Reduce(Reduction),
}

pub struct Call {
    pub callee: Callee,
    /// The calling function.
    pub caller: usize,
    pub returns: bool,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(usize),
    Pointer(Reg),
}

/// Registers that a matrix instruction fills from memory, or stores.
pub struct Fragment {
    pub registers: Regs,
    pub is_load: bool,
}

#[derive(Clone, Copy)]
pub struct Sparsity {
    pub metadata: Reg,
    pub selector: Reg,
}

pub struct Mma {
    pub product: tensor::Mma,
    pub d: Regs,
    pub a: Regs,
    pub b: Regs,
    pub c: Regs,
    pub sparsity: Option<Sparsity>,
    /// For A and then B, the scales and the two selectors; or none.
    pub scales: Regs,
}

/// Scales and transposes that the instruction lacks are zero.
pub struct Wgmma {
    pub product: tensor::Wgmma,
    pub d: Regs,
    /// One descriptor, or a fragment of four registers.
    pub a: Regs,
    pub b_descriptor: Reg,
    pub sparsity: Option<Sparsity>,
    pub scale_d: Reg,
    pub scale_a: Reg,
    pub scale_b: Reg,
    pub transpose_a: Reg,
    pub transpose_b: Reg,
}

impl Wgmma {
    /// The registers that hold A; none if it is in shared memory.
    pub fn a_fragment(&self) -> &[Reg] {
        if self.a.len() > 1 { &self.a } else { &[] }
    }
}
