//! Compares the Rust bindings, CUDA C++ and the emulator with real hardware.
//!
//! It builds the kernels of `ptx-cases` in each language, runs them on a GPU to write [`Records`],
//! and replays them on the emulator against those. It must not know what any instruction computes.

pub mod bundle;
pub mod compile;
mod differences;
pub mod gpu;
mod job;
mod records;
pub mod report;
pub mod source;
pub mod summary;
mod tolerance;
pub mod workers;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use differences::Differences;
pub use job::{Job, Leg, Plan};
pub use records::{Machine, Outcome, Record, Records};

/// The folder of the checked-in records.
pub fn records_folder() -> PathBuf {
    ptx_tests::repository().join("tests/validate/records")
}

/// Writes the file whole or not at all.
fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    Ok(ptx_toolchain::write_atomically(path, content)?)
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
