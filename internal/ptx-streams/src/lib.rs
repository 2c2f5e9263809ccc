//! The order of work on CUDA's streams, and the emulator's check of it. `ptx-host` and the stand-in
//! driver are both built on it. It is internal to ptx-rs.

#![allow(missing_docs)]

mod clock;
#[cfg(feature = "emulator")]
mod emulate;
#[cfg(feature = "emulator")]
pub mod races;
mod transfer;

pub use clock::{Clock, Progress, Timeline, lock};
pub use transfer::{HostAddress, Transfer, append_raw, length};
