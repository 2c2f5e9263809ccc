//! The operands of ops at which threads meet or signal each other.

use super::reg::Reg;
use crate::alu::Reduction;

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

/// An instruction at which `members` wait for each other. Operands that it lacks are zero.
pub struct Collective {
    pub kind: CollectiveKind,
    pub members: Reg,
    /// What each lane contributes: a value or a predicate.
    pub value: Reg,
    /// A shuffle's lane, or a barrier's number.
    pub index: Reg,
    /// A shuffle's clamp and segment mask, or a barrier's count of threads (0 for the block).
    pub bounds: Reg,
    pub result: Option<Reg>,
    pub predicate: Option<Reg>,
}

/// Lanes may meet at different instructions if these are equal.
#[derive(Clone, Copy, PartialEq)]
pub enum CollectiveKind {
    SyncWarp,
    Shuffle(Shuffle),
    Vote(Tally),
    /// Only `bits` of the value count.
    Match {
        all: bool,
        bits: u64,
    },
    Reduce(Reduction),
    Elect,
    /// With `one_place`, the whole block must arrive at the same instruction.
    Barrier {
        waits: bool,
        one_place: bool,
    },
}

#[derive(Clone, Copy)]
pub enum MbarrierOp {
    /// With `has_report`, in `.layout::v1`.
    Init {
        has_report: bool,
    },
    /// `mbarrier.check_layout`
    HasLayout {
        has_report: bool,
    },
    /// Whether the phase that ended last had a report.
    WasReported,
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
        /// Whether it counts only the phases that had no report.
        conditional: bool,
        acquire: bool,
    },
    /// `cp.async.mbarrier.arrive`
    ArriveAfterCopies {
        increments: bool,
    },
}
