//! The state of the emulated GPU during a launch. `exec` changes it, and observers read it.

mod cluster;
mod context;
mod journal;
mod place;
mod product;
mod reductions;
mod register;
mod relay;
mod stack;
mod stretches;
mod tensor_core;
mod transfer;
mod view;
mod warp;

pub use cluster::{Arrival, Block, ClusterBarrier, ClusterState, GARBAGE, NamedBarrier};
pub use context::Context;
pub use place::{Need, Place, Span, split_shared};
pub use product::{holder, mma_product, scales_of, transposed};
pub use reductions::Sequencer;
pub use register::Register;
pub use relay::{Baton, Leg, Legs};
pub use stack::Frame;
pub use tensor_core::{SHARED_COLUMNS, TensorCore};
pub use transfer::{Mbarrier, Piece, Progress, Queue, Signal, Transfer, Unsubmitted};
pub use view::WarpView;
pub use warp::{Pause, Warp, WarpSplit};
