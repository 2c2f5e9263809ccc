//! The host's side of the attention kernels in `kernels/`: inputs, launch and check.
//!
//! It does not know whether its device is a GPU or the emulator, and times nothing.

mod plan;
mod problem;

use anyhow::Result;
pub use attention_kernels::Mask;
pub use problem::{BF16_64, BF16_128, F16_64, F16_128, Instance, Number, Problem};

ptx_host::include_kernels!(attention_kernels);

/// Runs a kernel on a problem of this size, and compares it with the CPU.
pub fn check<T: Number, const D: usize>(
    kernels: &Kernels,
    instance: Instance<T, D>,
    heads: usize,
    mask: Mask,
) -> Result<()> {
    let problem = Problem::new(kernels, instance, heads, mask)?;
    problem.launch()?;
    println!("{problem}: {} rows match the CPU", problem.check()?);
    Ok(())
}
