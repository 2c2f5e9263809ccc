//! The host side of ten kernels with no `unsafe`: seeded inputs, the launch, and a check of the
//! results against the CPU.
//!
//! It times nothing: `cargo xtask bench safe` does. Nor does it know whether its device is a GPU.

pub mod products;
pub mod rows;
pub mod tiles;

use anyhow::{Result, ensure};
use fastrand::Rng;
use ptx_host::Device;
use rayon::prelude::*;

ptx_host::include_kernels!(safe_kernels);

/// A kernel's inputs, and room for its results.
pub trait Problem {
    /// Queues the kernel.
    fn launch(&mut self, kernels: &Kernels) -> Result<()>;

    /// Compares the results with the CPU's.
    fn check(&self) -> Result<()>;
}

/// A problem for each kernel, at sizes that leave a block, a warp, a tile and a vector partly
/// empty, and another at the least size.
pub fn small_problems(device: &Device) -> Result<Vec<(&'static str, Box<dyn Problem>)>> {
    use {products::*, rows::*, tiles::*};
    macro_rules! problems {
        ($($name:literal $ty:ident $($size:expr),*;)*) => {
            vec![$($((concat!($name, " of ", stringify!($size)), Box::new($ty::new(device, $size)?) as _),)*)*]
        };
    }
    Ok(problems! {
        "softmax" Softmax [3, 1301], [1, 1];
        "layer_norm" LayerNorm [5, 4501], [1, 1];
        "top_k" TopK [11, 301], [2, 3];
        "scan" Scan [5, 2051], [1, 1];
        "stencil" Stencil [71, 135], [1, 1];
        "transpose" Transpose [67, 45], [1, 1];
        "histogram" Histogram 40_003, 1;
        "gemv" Gemv [11, 171], [1, 1];
        "spmv" Spmv [43, 200], [1, 2];
        "gemm" Gemm [131, 133, 19], [1, 1, 1];
    })
}

/// So many values, the same for each `seed`.
fn random<T: Send>(seed: u64, length: usize, value: impl Fn(&mut Rng) -> T + Sync) -> Vec<T> {
    let value = |index| value(&mut Rng::with_seed(seed << 48 | index as u64).fork());
    (0..length).into_par_iter().map(value).collect()
}

/// So many floats from −2 to 2.
fn floats(seed: u64, length: usize) -> Vec<f32> {
    random(seed, length, |rng| 4.0 * rng.f32() - 2.0)
}

/// Runs `check` on each row number below `rows`, on all cores.
fn each_row(rows: usize, check: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let check = |row| check(row).map_err(|error| error.context(format!("in row {row}")));
    let errors = (0..rows).into_par_iter().map(check);
    errors.find_first(Result::is_err).unwrap_or(Ok(()))
}

/// Fails unless `found` is within `f32`'s rounding of `exact`, a sum of terms as large as `scale`.
fn close(found: f32, exact: f64, scale: f64) -> Result<()> {
    let is_close = (f64::from(found) - exact).abs() <= 1e-5 * scale;
    ensure!(is_close, "{found} should be {exact}");
    Ok(())
}

/// As [`close`], for a sum of these `terms`.
fn close_to_sum(found: f32, terms: impl Iterator<Item = f64>) -> Result<()> {
    let (exact, scale) = terms.fold((0.0, 0.0), |(sum, scale), term| {
        (sum + term, scale + term.abs())
    });
    close(found, exact, scale)
}
