//! Hardware records: the one file format for what a GPU answered.
//!
//! A record names a case, and holds digests of what was tested and of each output. This crate knows
//! nothing of how a case is built or run.

mod differences;
mod digest;
mod records;

pub use differences::Differences;
pub use digest::Digest;
pub use records::{Machine, Outcome, Record, Records};
