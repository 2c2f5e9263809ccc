//! All that differs between the operand types.

use gemm_kernels::{Panel, Relay, Schedule, ShareB, TileA};
use ptx_device::TileMap;
use ptx_host::{Buffer, Launch, Result};
use ptx_sys::{Bf16, E4M3};

use crate::product::Plan;
use crate::{Kernels, Matrix, thin};

type Launcher<T, const K: usize> = unsafe fn(
    &Kernels,
    Launch,
    TileMap<TileA<T, K>>,
    TileMap<ShareB<T, K>>,
    TileMap<Panel>,
    Schedule,
    Relay,
) -> Result<()>;

type Thin<T> =
    for<'a> fn(&'a Kernels, [&Matrix<T>; 2], &Matrix<Bf16>) -> anyhow::Result<Option<Plan<'a>>>;

/// The kernels for operands of type `T`, which take `K` terms a step.
#[derive(Clone, Copy)]
pub struct Format<T, const K: usize> {
    /// The type's usual name.
    pub name: &'static str,
    pub(crate) gemm: Launcher<T, K>,
    /// Plans the product with another kernel, if one suits its size better.
    pub(crate) thin: Thin<T>,
    pub(crate) randomise: fn(&Kernels, Launch, u64, &mut Buffer<T>) -> Result<()>,
    /// How far a sum of so many products of numbers near 1 may stray, in any order.
    pub(crate) slack: fn(f32) -> f32,
}

/// bf16 operands.
pub const BF16: Format<Bf16, 64> = Format {
    name: "bf16",
    gemm: Kernels::gemm_bf16,
    thin: |kernels, [a, b], c| thin::plan(kernels, [a, b, c]),
    randomise: |kernels, launch, seed, out| kernels.randomise_bf16(launch, seed, out),
    slack: |terms| terms * 4e-6,
};

/// E4M3 operands. The sums stay in the tensor cores throughout, which cuBLASLt calls fast accumulation.
pub const FP8: Format<E4M3, 128> = Format {
    name: "fp8",
    gemm: Kernels::gemm_e4m3,
    thin: |_, _, _| Ok(None),
    randomise: |kernels, launch, seed, out| kernels.randomise_e4m3(launch, seed, out),
    // Each 32 terms are cut to 14 bits of the sum so far, which grows as the root of their number.
    slack: |terms| (terms + 256.0) * terms.sqrt() / 65536.0,
};
