//! The one interface between executing and everything that watches it: checks, profiles and traces.
//!
//! The interpreter tells a cluster's observer what each warp does. An observer can read the whole
//! machine but change none of it, and stops the launch by returning a fault.

use crate::alu::Lanes;
use crate::error::Result;
use crate::machine::{Place, Progress, Span, Transfer, WarpView};
use crate::program::{Collective, Order, Reg, Slot, Wgmma};
use crate::race::{AccessKind, Stream};
use crate::tensor::tcgen05::{self, Address, Work};
use std::ops::Range;

pub trait Observer {
    /// The observer is about to follow another cluster.
    fn start(&mut self, _cluster: u32) {}

    /// Whether it needs [`Event::Step`] for a warp of the cluster. The answer may change at any event.
    fn wants_steps(&self, _warp: usize) -> bool {
        false
    }

    /// Whether it would not do with [`Event::Stretch`] in place of some steps.
    fn wants_each_step(&self, warp: usize) -> bool {
        self.wants_steps(warp)
    }

    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()>;

    /// No more clusters will come.
    fn finish(&mut self) {}
}

/// Makes an observer for each cluster that one core has resident.
pub type NewObserver<'a> = Box<dyn Fn() -> Result<Option<Box<dyn Observer + 'a>>> + 'a>;

/// Something that the warp in view does. `lanes` is always a mask.
pub enum Event<'a> {
    /// The op is about to run. `present` are the lanes at it, and `active` those that its guard keeps.
    Step {
        present: u32,
        active: u32,
    },
    /// All live lanes have run the plain arithmetic from this op up to `end`.
    Stretch {
        end: u32,
    },
    /// The op has to wait, and will be tried again.
    Retry,
    Exit {
        lanes: u32,
    },

    /// The threads are about to access good memory. `stored` are the bytes of a plain store.
    Access {
        span: Span,
        kind: AccessKind,
        stored: &'a [u8],
    },
    /// A load or atomic has filled `values`, each from `element` bytes.
    Loaded {
        span: Span,
        values: &'a [Reg],
        element: usize,
    },
    /// A store has written `values`.
    Stored {
        span: Span,
        values: &'a [Reg],
        element: usize,
    },
    /// An atomic has run. `changed` is false for a compare-and-swap that left memory as it was.
    Updated {
        span: Span,
        changed: bool,
    },
    /// Memory has been given bytes that come from no register.
    Filled {
        place: Place,
        len: usize,
    },
    /// `printf` is about to read memory.
    Printing {
        lane: usize,
        place: Place,
        len: usize,
    },
    /// Bytes of one register have been moved to or from memory, as part of a matrix.
    MatrixPiece {
        place: Place,
        len: usize,
        reg: Reg,
        lane: usize,
        byte: usize,
        is_load: bool,
    },
    /// The same for a row of `ldmatrix` or `stmatrix`.
    MatrixRow {
        place: Place,
        row: usize,
        reg: Reg,
        transpose: bool,
        is_load: bool,
    },

    /// A lane's stack has grown from this address up, for a call or an `alloca`.
    StackGrew {
        lane: usize,
        from: u32,
    },
    /// An argument or result has been copied from one frame to another.
    Passed {
        lane: usize,
        from: Slot,
        to: u32,
    },
    /// A recursive call of a function has saved a lane's registers, or its return has restored them.
    Recursion {
        lane: usize,
        function: usize,
        returns: bool,
    },

    /// A store or atomic with release semantics is about to run.
    Releasing {
        lanes: u32,
    },
    Fence {
        lanes: u32,
        order: Order,
    },
    AsyncProxyFence {
        lanes: u32,
        shared: bool,
        global: bool,
    },
    /// The lanes are ordered with each other, at a warp barrier or around a matrix transfer.
    SyncWarp {
        lanes: u32,
    },
    /// The lanes have met at a shuffle, vote or the like, whose results are not yet written.
    /// `parts` are the ops at which they stand, and `sources` the lane that each reads in a shuffle.
    Collective {
        lanes: u32,
        parts: &'a [(&'a Collective, u32)],
        sources: Option<&'a [usize; 32]>,
    },

    /// The whole warp arrives at a named barrier.
    BarrierArrive {
        id: usize,
    },
    /// `waiting` is a mask of warps. With `whole_block`, threads that have exited count as arrived.
    BarrierComplete {
        id: usize,
        waiting: u32,
        whole_block: bool,
    },
    BarrierLeave {
        lanes: u32,
    },
    ClusterArrive {
        lanes: u32,
        release: bool,
    },
    ClusterComplete,
    ClusterLeave {
        lanes: u32,
    },
    /// `completed` is always what belongs to the mbarrier's finished phases.
    MbarrierArrive {
        address: u32,
        lanes: u32,
        release: bool,
        completed: Progress,
    },
    /// A lane has queued a signal, which will land after its copies in `stream` up to `time`.
    MbarrierSignal {
        address: u32,
        lane: usize,
        stream: Stream,
        time: u32,
    },
    MbarrierInit {
        address: u32,
        progress: Progress,
    },
    /// A test has found a phase complete.
    MbarrierPassed {
        address: u32,
        lanes: u32,
        acquire: bool,
        completed: Progress,
    },

    /// A lane starts a copy, whose reads and writes belong to these streams.
    Copy {
        lane: usize,
        transfer: &'a Transfer,
        reads: Stream,
        writes: Stream,
        time: u32,
    },
    /// A lane has waited for its own copies up to `time`.
    CopiesAwaited {
        lane: usize,
        stream: Stream,
        time: u32,
    },
    WgmmaFence,
    /// A product has been computed from these chunks of shared memory, and `d` is about to be written.
    Wgmma {
        op: &'a Wgmma,
        group: u32,
        chunks: &'a [Place],
        d: &'a [Lanes],
    },
    /// The warpgroup's products up to this group are done.
    WgmmaAwaited {
        group: u32,
    },

    Tensor(TensorEvent<'a>),
}

/// What the warp in view does with tensor memory.
pub enum TensorEvent<'a> {
    Allocated(&'a Range<usize>),
    Freed(&'a Range<usize>),
    /// `reduced` is the result of `tcgen05.ld.red`.
    Loaded {
        transfer: tcgen05::Transfer,
        start: Address,
        values: &'a [Reg],
        reduced: Option<Reg>,
    },
    Stored {
        transfer: tcgen05::Transfer,
        start: Address,
        values: &'a [Reg],
    },
    Waited {
        for_stores: bool,
    },
    /// A lane's instruction `name` has read these chunks of shared memory, and is about to change the
    /// tensor memory of these ranks. Its `time` is in [`Stream::TCGEN05`].
    Started {
        name: &'static str,
        lane: usize,
        time: u32,
        ranks: Range<usize>,
        work: &'a Work,
        chunks: &'a [Place],
        /// Those that are in [`Stream::TCGEN05_A`] instead.
        chunks_of_a: &'a [Place],
    },
}
