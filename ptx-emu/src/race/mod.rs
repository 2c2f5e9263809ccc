//! Finds data races, by the happens-before order of PTX's memory model. Knows nothing of instructions.
//!
//! # The algorithm
//!
//! This is a vector-clock detector after FastTrack (Flanagan and Freund, 2009), with a warp's access
//! as the unit, so that a coalesced access costs one record and one comparison.
//!
//! - An [`Agent`] is one [`Stream`] of one warp: the threads' own accesses, or one kind of
//!   asynchronous copy. Each of its lanes makes accesses in order, and each access has a time.
//! - A [`Clock`] says, for every lane of every agent, up to which time its accesses are known to be
//!   over. Each lane has one, in its [`View`]. Lanes that have synchronised share a view.
//! - To release, a warp takes a snapshot: what its lanes know, and their own past. It then advances
//!   its time, so that its later accesses are not in that snapshot. To acquire, lanes join the
//!   snapshot to their clock. A barrier does both. Fences do it in two halves: a release fence keeps
//!   a snapshot for later relaxed writes to publish ([`Released`]), and what relaxed reads have seen
//!   is pending until an acquire fence.
//! - Every 128 bytes of memory have a [`Line`], which lists earlier accesses. A new access races with
//!   an earlier one if they share a byte, their kinds conflict, and the earlier one is neither the
//!   same thread's nor in the new one's clock.
//!
//! # Invariants
//!
//! 1. A clock only grows, and holds only accesses that happen before the present of its lanes.
//! 2. A warp's time advances after every snapshot. So an access is never known before it is made.
//! 3. A line forgets an access only if whatever would race with it also races with one that it keeps:
//!    - a plain write replaces everything on its bytes, since it has been checked against all of it;
//!    - a strong access replaces a strong write that it has observed, which then precedes all that
//!      follows the observer;
//!    - a lane's read replaces its own earlier read of the same bytes;
//!    - in a launch where nothing can order two clusters, bytes that two clusters have read need no
//!      further readers, since any write races with one of those two. The same goes for atomics whose
//!      results are unused, and any plain access.
//!
//! By 1 and 2, every report is a race, and by 3 a run that has a race gets a report. The exceptions
//! are patterns that the model forbids but GPUs allow, which the manual lists.

mod clock;
mod record;
mod shadow;
mod view;

pub use clock::{Agent, Clock, Proxy, Stream};
pub use record::{AccessKind, Accessor, Record};
pub use shadow::{Conflict, Entry, LINE_BYTES, Line};
pub use view::{Released, Scope, View, Views};
