//! The program behind `cargo xtask bench`. A bundle holds a copy of it called `run`.
//!
//! It measures and reports. The kernels, their inputs and their checks are those of `examples`.

mod algorithms;
mod attention;
mod builds;
mod cuda;
mod gemm;
mod gpu;
mod kernels;
mod manual;
mod plain;
mod race;
mod results;
mod safe;
mod suite;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Parser;
use ptx_harness::{Bundle, repository};
use ptx_toolchain::write_atomically;

use crate::gpu::Gpu;
use crate::results::{Outcome, Results};
use crate::suite::{BENCHMARKS, Run};

/// The file of a bundle that holds its filter.
const BUNDLE_FILTER: &str = "filter";

/// Measures kernels and builds beside their peers. Without a GPU, it runs what needs none.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Arguments {
    /// Writes a folder whose `run` program does the GPU half on another machine.
    #[arg(long, value_name = "DIR", conflicts_with_all = ["import", "results"])]
    bundle: Option<PathBuf>,
    /// Takes a run's results into the checked-in ones, and rewrites the manual's table and chart.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["filter", "results"])]
    import: Option<PathBuf>,
    /// Where a run writes its results. [default: results.json, beside the program]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Only the benchmarks whose name contains this, or one of several parts between commas.
    filter: Option<String>,
}

fn main() -> ExitCode {
    match bench(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn bench(arguments: Arguments) -> Result<()> {
    let program = env::current_exe()?;
    let own_bundle = Bundle::around_this_program()?;
    let bundled = own_bundle
        .as_ref()
        .map(|it| it.text(BUNDLE_FILTER))
        .transpose()?;
    ensure!(
        own_bundle.is_none() || (arguments.import.is_none() && arguments.bundle.is_none()),
        "a bundle does only the GPU half"
    );
    if let Some(file) = &arguments.import {
        return manual::import(repository(), file);
    }

    let filter = arguments.filter.or(bundled).unwrap_or_default();
    let gpu_only = own_bundle.is_some() || arguments.bundle.is_some();
    let offered = BENCHMARKS.iter().copied();
    let offered = offered.filter(|(_, run)| !gpu_only || matches!(run, Run::Gpu(_)));
    let (chosen, others): (Vec<_>, Vec<_>) =
        offered.partition(|(name, _)| filter.split(',').any(|part| name.contains(part)));
    if chosen.is_empty() {
        let names: Vec<_> = others.iter().map(|(name, _)| *name).collect();
        let names = names.join(", ");
        bail!("no benchmark is named like `{filter}`; there are {names}");
    }
    if let Some(folder) = &arguments.bundle {
        let bundle = Bundle::create(folder)?;
        cuda::pack(&bundle)?;
        bundle.put(BUNDLE_FILTER, filter.as_bytes())?;
        bundle.announce();
        return Ok(());
    }
    let file = arguments.results;
    let file = file.unwrap_or_else(|| program.with_file_name("results.json"));
    measure(chosen, own_bundle, &file)
}

/// A benchmark that fails does not stop the others, nor lose their results.
fn measure(mut chosen: Vec<(&str, Run)>, bundle: Option<Bundle>, file: &Path) -> Result<()> {
    let needs_gpu = |(_, run): &(&str, Run)| matches!(run, Run::Gpu(_));
    let open = || Gpu::open(bundle);
    let gpu = match chosen.iter().any(needs_gpu).then(open).transpose() {
        Err(missing @ ptx_host::Error::NoGpu(_)) if !chosen.iter().all(needs_gpu) => {
            let left_out = chosen.extract_if(.., |benchmark| needs_gpu(benchmark));
            let left_out: Vec<_> = left_out.map(|(name, _)| name).collect();
            println!("left out: {} ({missing})", left_out.join(", "));
            None
        }
        gpu => gpu?,
    };

    let (mut results, mut failed) = (Results::new(Vec::new()), Vec::new());
    for (name, run) in chosen {
        println!("{name}:");
        let (machine, rows) = match run {
            Run::Gpu(run) => {
                let gpu = gpu.as_ref().expect("without one, it was left out");
                (gpu.description()?, run(gpu))
            }
            Run::Cpu(run) => (suite::processor(), run()),
        };
        match rows {
            Ok(rows) if rows.is_empty() => {}
            Ok(rows) => {
                rows.iter().for_each(|row| println!("{row}"));
                results.outcomes.push(Outcome {
                    benchmark: name.into(),
                    machine,
                    rows,
                });
                write_atomically(file, &results.to_json()?)?;
            }
            Err(error) => {
                eprintln!("error: {name}: {error:#}");
                failed.push(name);
            }
        }
    }
    if !results.outcomes.is_empty() {
        let file = file.display();
        println!("to keep these results: cargo xtask bench --import {file}");
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}
