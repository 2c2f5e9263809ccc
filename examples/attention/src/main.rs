//! Checks each instance of the attention kernel against the CPU.

use anyhow::Result;
use attention::{BF16_64, BF16_128, F16_64, F16_128, Kernels, Mask, check};
use attention_kernels::KEYS;
use ptx_host::Device;

/// Three steps go round a ring, the last is partly empty, and so is a head's first task. Under a
/// causal mask some consumers skip a step.
const RAGGED: u32 = 2 * KEYS as u32 + 21;

fn mask(sequence: u32, is_causal: bool) -> Mask {
    Mask {
        sequence,
        is_causal,
    }
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let kernels = Kernels::new(&device)?;
    let sizes = [
        (2, RAGGED),
        (3, 1),
        (2, 128),
        (1, 999),
        (150, 700),
        (5, 4001),
    ];
    for &(heads, sequence) in &sizes[..if device.is_gpu() { sizes.len() } else { 1 }] {
        for mask in [mask(sequence, false), mask(sequence, true)] {
            check(&kernels, F16_64, heads, mask)?;
            check(&kernels, F16_128, heads, mask)?;
            check(&kernels, BF16_64, heads, mask)?;
            check(&kernels, BF16_128, heads, mask)?;
        }
    }
    Ok(())
}

// The emulator looks for races and uninitialised memory unless it is told not to.

#[test]
fn three_steps_with_a_ragged_end() -> Result<()> {
    let kernels = Kernels::new(&Device::emulator())?;
    check(&kernels, F16_64, 1, mask(RAGGED, false))?;
    check(&kernels, BF16_128, 1, mask(RAGGED, false))
}

#[test]
fn a_causal_mask_over_several_tasks_in_each_block() -> Result<()> {
    let kernels = Kernels::new(&Device::emulator())?;
    check(&kernels, BF16_64, 2, mask(RAGGED, true))?;
    check(&kernels, F16_128, 2, mask(RAGGED, true))
}

#[test]
fn one_whole_step_leaves_a_block_idle() -> Result<()> {
    let kernels = Kernels::new(&Device::emulator())?;
    check(&kernels, BF16_64, 1, mask(KEYS as u32, true))?;
    check(&kernels, F16_128, 1, mask(KEYS as u32, false))
}
