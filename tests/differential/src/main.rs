//! The program behind `cargo xtask differential`. A bundle holds a copy of it called `run`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ptx_build::tools::Tools;
use ptx_differential::{Case, Checker, Failure, MODULE_FUNCTIONS, Name, gpu};
use ptx_harness::{Bundle, Role};
use rayon::prelude::*;

/// Compiles random safe Rust functions, and compares the emulator or a GPU with the host.
#[derive(Parser)]
#[command(bin_name = "cargo xtask differential")]
struct Arguments {
    /// The seed of the first function.
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    from: u64,
    /// How many functions.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Leaves out the functions that use atomics.
    #[arg(long)]
    no_atomics: bool,
    /// Writes a folder whose `run` program does the GPU half on another machine.
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
    /// Keeps the bundle's modules that have passed on the host and the emulator, and does the rest.
    #[arg(long, requires = "bundle", conflicts_with = "import")]
    resume: bool,
    /// With `--resume`, also builds again each module that has a failure in these results.
    #[arg(long, value_name = "FILE", requires = "resume")]
    retry: Option<PathBuf>,
    /// Shows the failures of a bundle's `run`. With `--bundle`, writes smaller functions to run next.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "count", "names"])]
    import: Option<PathBuf>,
    /// The most failures to shrink.
    #[arg(long, value_name = "COUNT", default_value_t = 5)]
    shrink: usize,
    /// Prints the functions instead of running them.
    #[arg(long, conflicts_with_all = ["bundle", "import"])]
    print: bool,
    /// Only these functions, named as a report names them.
    #[arg(conflicts_with_all = ["from", "count"])]
    names: Vec<Name>,
}

fn main() -> ExitCode {
    ptx_harness::main(|role| match role {
        Role::Command => command(&Arguments::parse()),
        Role::Bundled { bundle, results } => run_bundle(&bundle, &results),
        Role::Worker { bundle, arguments } => gpu::work(&bundle, arguments.first().map(|it| &**it)),
    })
}

fn run_bundle(bundle: &Bundle, results: &Path) -> Result<()> {
    let device = ptx_harness::gpu()?;
    let (count, failures) = gpu::run(bundle)?;
    let lines: String = failures
        .iter()
        .map(|failure| format!("{failure}\n"))
        .collect();
    ptx_toolchain::write_atomically(results, lines)?;
    println!(
        "{count} functions ran on {device}, and {} failed",
        failures.len()
    );
    let results = results.display();
    ensure!(
        failures.is_empty(),
        "now run: cargo xtask differential --import {results}"
    );
    Ok(())
}

fn command(arguments: &Arguments) -> Result<()> {
    if let Some(file) = &arguments.import {
        return import(file, arguments);
    }
    let modules = arguments.modules();
    if arguments.print {
        for case in arguments.cases(&modules.concat())? {
            println!("// {}\n{case}", case.name);
        }
        return Ok(());
    }
    let open = if arguments.resume {
        Bundle::resume
    } else {
        Bundle::create
    };
    let bundle = arguments.bundle.as_deref().map(open).transpose()?;
    let retried = arguments.retry.as_deref().map(read_failures);
    let retried = retried.transpose()?.unwrap_or_default();
    let new_checker = || Checker::new(Tools::new()).expect("a temporary folder can be made");
    let checked = modules
        .iter()
        .par_bridge()
        .map_init(new_checker, |checker, names| {
            let cases = arguments.cases(names)?;
            let is_retried = retried.iter().any(|failure| names.contains(&failure.name));
            match &bundle {
                Some(bundle) if !is_retried && gpu::has_passed(bundle, &cases) => {
                    Ok((cases.len(), Vec::new()))
                }
                _ => check(checker, &cases, bundle.as_ref()),
            }
        });
    let (counts, failures): (Vec<_>, Vec<_>) = checked.collect::<Result<_>>()?;
    let (count, failures) = (counts.iter().sum::<usize>(), failures.concat());
    println!(
        "{count} functions ran on the host and the emulator, and {} failed",
        failures.len()
    );
    if let Some(bundle) = &bundle {
        bundle.announce();
    }
    for (_, failure) in smallest(&failures)?.into_iter().take(arguments.shrink) {
        let (case, failure) = new_checker().shrink(failure.clone())?;
        show(&case, &failure);
    }
    ensure!(failures.is_empty(), "some functions fail");
    Ok(())
}

impl Arguments {
    /// The functions of each module.
    fn modules(&self) -> Vec<Vec<Name>> {
        let seeds = (self.from..self.from.saturating_add(self.count)).map(Name::from);
        let names = if self.names.is_empty() {
            seeds.collect()
        } else {
            self.names.clone()
        };
        let module = |name: &Name| name.seed / MODULE_FUNCTIONS;
        names
            .chunk_by(|a, b| module(a) == module(b))
            .map(<[_]>::to_vec)
            .collect()
    }

    fn cases(&self, names: &[Name]) -> Result<Vec<Case>> {
        let mut cases: Vec<_> = names.iter().map(Case::named).collect::<Result<_>>()?;
        cases.retain(|case| !(self.no_atomics && case.has_atomics()));
        Ok(cases)
    }
}

/// Checks one module, and adds it to the bundle. Returns how many functions ran, and the failures.
fn check(
    checker: &Checker,
    cases: &[Case],
    bundle: Option<&Bundle>,
) -> Result<(usize, Vec<Failure>)> {
    let (Some(first), Some(last)) = (cases.first(), cases.last()) else {
        return Ok((0, Vec::new()));
    };
    let checked = checker.check(cases)?;
    eprintln!(
        "{} to {}: {} failed",
        first.name,
        last.name,
        checked.failures.len()
    );
    checked
        .failures
        .iter()
        .for_each(|failure| eprintln!("  {failure}"));
    if let (Some(bundle), Some(ptx)) = (bundle, &checked.ptx) {
        gpu::add(bundle, cases, ptx, &checked.failures)?;
    }
    Ok((checked.ptx.map_or(0, |_| cases.len()), checked.failures))
}

/// The smallest failure that comes of each seed, smallest first.
fn smallest(failures: &[Failure]) -> Result<Vec<(Case, &Failure)>> {
    // Of one function's candidates, the smaller has the smaller name.
    let mut by_seed = BTreeMap::new();
    for failure in failures {
        let order = |failure: &Failure| (usize::MAX - failure.name.steps(), failure.name.clone());
        let best = by_seed.entry(failure.name.seed).or_insert(failure);
        *best = std::cmp::min_by_key(*best, failure, |failure| order(failure));
    }
    let cases = by_seed
        .into_values()
        .map(|it| Ok((Case::named(&it.name)?, it)));
    let mut cases: Vec<_> = cases.collect::<Result<_>>()?;
    cases.sort_by_key(|(case, _)| case.statements());
    Ok(cases)
}

fn show(case: &Case, failure: &Failure) {
    println!("\n// {}\n{case}{}", case.name, failure.report);
}

fn read_failures(file: &Path) -> Result<Vec<Failure>> {
    let text = fs_err::read_to_string(file)?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let failures = lines
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, number)| {
            line.parse()
                .with_context(|| format!("{}:{number}", file.display()))
        });
    failures.collect()
}

fn import(file: &Path, arguments: &Arguments) -> Result<()> {
    let failures = read_failures(file)?;
    let smallest = smallest(&failures)?;
    println!("{} of the generated functions failed", smallest.len());
    let bundle = arguments
        .bundle
        .as_deref()
        .map(Bundle::create)
        .transpose()?;
    for (case, failure) in smallest.into_iter().take(arguments.shrink) {
        show(&case, failure);
        if let Some(bundle) = &bundle {
            // It runs again too, so that it is still reported if nothing smaller fails.
            let cases = [case.smaller(failure.row), vec![case]].concat();
            gpu::add(
                bundle,
                &cases,
                &Checker::new(Tools::new())?.compile(&cases)?,
                &[],
            )?;
        }
    }
    bundle.inspect(Bundle::announce);
    Ok(())
}
