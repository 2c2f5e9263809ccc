//! Every benchmark, in the order of the table.

use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::gpu::Gpu;
use crate::results::Row;
use crate::{kernels, repository};

/// How a benchmark is run. One that times a kernel checks the kernel's results first.
#[derive(Clone, Copy)]
pub enum Run {
    /// It needs a Hopper GPU, and nothing of the repository.
    Gpu(fn(&Gpu) -> Result<Vec<Row>>),
    /// It needs the repository and Cargo, and no GPU.
    Cpu(fn() -> Result<Vec<Row>>),
}

pub const BENCHMARKS: &[(&str, Run)] = &[
    ("gemm-bf16", Run::Gpu(crate::gemm::bf16)),
    ("gemm-fp8", Run::Gpu(crate::gemm::fp8)),
    ("attention", Run::Gpu(crate::attention::run)),
    ("quantise", Run::Gpu(kernels::quantise)),
    ("rms-norm", Run::Gpu(kernels::rms_norm)),
    ("softmax", Run::Gpu(kernels::softmax)),
    ("sum", Run::Gpu(kernels::sum)),
    ("black-scholes", Run::Gpu(kernels::black_scholes)),
    ("smith-waterman", Run::Gpu(kernels::smith_waterman)),
    ("safe", Run::Gpu(crate::safe::run)),
    ("plain", Run::Gpu(crate::plain::run)),
    ("algorithms", Run::Gpu(crate::algorithms::scans_and_sums)),
    ("algorithms-select", Run::Gpu(crate::algorithms::select)),
    (
        "algorithms-histogram",
        Run::Gpu(crate::algorithms::histogram),
    ),
    ("algorithms-sort", Run::Gpu(crate::algorithms::sort)),
    ("build-edit", Run::Cpu(crate::builds::edit)),
    ("build-cold", Run::Cpu(crate::builds::cold)),
    (
        "emulator",
        Run::Cpu(|| cargo_bench("ptx-emu", "speed", "bench")),
    ),
    (
        "binding",
        Run::Cpu(|| cargo_bench("ptx-generator", "scale", "dev")),
    ),
    // It only times other programs.
    (
        "macro",
        Run::Cpu(|| cargo_bench("ptx-tests", "macro_time", "dev")),
    ),
];

pub fn names() -> Vec<&'static str> {
    BENCHMARKS.iter().map(|(name, _)| *name).collect()
}

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Runs a benchmark of another package, which prints its own figures and adds no row.
fn cargo_bench(package: &str, target: &str, profile: &str) -> Result<Vec<Row>> {
    let status = cargo()
        .current_dir(repository())
        .args(["bench", "--quiet", "--package", package])
        .args(["--bench", target, "--profile", profile])
        .status()
        .context("cannot start cargo")?;
    ensure!(status.success(), "`cargo bench` failed");
    Ok(Vec::new())
}

/// The processor that the CPU benchmarks run on.
pub fn processor() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find(|line| line.starts_with("model name"));
    let model = model.and_then(|line| Some(line.split_once(':')?.1.trim()));
    let cores = thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {}", model.unwrap_or(env::consts::ARCH))
}
