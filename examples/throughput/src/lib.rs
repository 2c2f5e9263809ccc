//! Kernels that run as fast as the GPU allows. Each file of `kernels/src` has a namesake here, with
//! seeded inputs, the launch, and a check of every result against the CPU.
//!
//! It times nothing: `cargo xtask bench` does. Nor does it know whether its device is a GPU.

pub mod black_scholes;
pub mod quantise;
pub mod rms_norm;
pub mod smith_waterman;
pub mod softmax;
pub mod sum;

use anyhow::Result;
use fastrand::Rng;
use ptx_sys::{Bf16, Bf16x2};
use rayon::prelude::*;
use throughput_kernels::Bf16x8;

ptx_host::include_kernels!(throughput_kernels);

/// A kernel with its inputs and room for its results.
pub trait Problem {
    /// Queues the kernel.
    fn launch(&mut self) -> Result<()>;

    /// Compares the results with the CPU's.
    fn check(&self) -> Result<()>;

    /// Does both.
    fn solve(&mut self) -> Result<()> {
        self.launch()?;
        self.check()
    }
}

/// So many values, the same for each `seed`.
fn random<T: Send>(seed: u64, length: usize, value: impl Fn(&mut Rng) -> T + Sync) -> Vec<T> {
    let value = |index| value(&mut Rng::with_seed(seed << 48 | index as u64).fork());
    (0..length).into_par_iter().map(value).collect()
}

/// Runs `check` on each index below `count`, on all cores.
fn check_each(count: usize, check: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let errors = (0..count).into_par_iter().map(&check);
    errors.find_first(Result::is_err).unwrap_or(Ok(()))
}

/// Eight numbers from `value`, cut down to bf16.
fn vector(mut value: impl FnMut() -> f32) -> Bf16x8 {
    let mut cut = || Bf16::from_bits((value().to_bits() >> 16) as u16);
    Bf16x8([(); 4].map(|()| Bf16x2::new(cut(), cut())))
}

/// The numbers in `vectors`, by way of their bits.
fn numbers(vectors: &[Bf16x8]) -> impl Iterator<Item = f64> + Clone {
    let pairs = vectors
        .iter()
        .flat_map(|vector| vector.0.map(Bf16x2::to_bits));
    let bits = pairs.flat_map(|pair| [pair << 16, pair & 0xFFFF_0000]);
    bits.map(|bits| f32::from_bits(bits).into())
}
