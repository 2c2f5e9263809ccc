//! Compares the Rust bindings, CUDA C++ and the emulator with real hardware.
//!
//! It builds the kernels of `ptx-cases` in each language, runs them on a GPU to write hardware
//! records, and replays them on the emulator against those. It must not know what any instruction
//! computes.

pub mod compile;
pub mod differences;
pub mod gpu;
mod index;
mod job;
pub mod report;
pub mod source;
pub mod summary;
mod tolerance;

use std::path::PathBuf;

pub use job::{Binding, Job, Plan};

/// The folder of the checked-in records.
pub fn records_folder() -> PathBuf {
    ptx_harness::repository().join("tests/validate/records")
}
