//! The program behind `cargo xtask validate`. A bundle holds a copy of it called `run`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use ptx_schema::status::Status;
use ptx_validate::bundle::Bundle;
use ptx_validate::compile::compile;
use ptx_validate::summary::Summary;
use ptx_validate::{Job, Plan, Records, gpu, records_folder, report, source};

/// Compares the Rust bindings, CUDA C++ and the emulator with a GPU, entry by entry.
#[derive(Parser)]
#[command(bin_name = "cargo xtask validate")]
struct Arguments {
    /// `emulator` replays the checked-in records. `gpu` renews them.
    #[arg(
        long,
        value_name = "DEVICE",
        default_value = "emulator",
        group = "action"
    )]
    on: On,
    /// Writes a folder whose `run` program does the GPU half on another machine.
    #[arg(long, value_name = "DIR", group = "action")]
    bundle: Option<PathBuf>,
    /// Takes the results of a bundle's `run` into the records, and writes the statuses.
    #[arg(long, value_name = "FILE", group = "action", conflicts_with_all = ["filter", "unproven"])]
    import: Option<PathBuf>,
    /// Writes every entry's status as the records now have it.
    #[arg(long, group = "action", conflicts_with_all = ["filter", "unproven"])]
    write_status: bool,
    /// Compiles nothing: replays instructions from the catalogue's own text, and no function.
    #[arg(long, group = "action")]
    quick: bool,
    /// Prints the kernels' source instead of running them.
    #[arg(long, group = "action")]
    print: bool,
    /// Only the entries that are stale or failing.
    #[arg(long)]
    unproven: bool,
    /// Only the entries with a mnemonic or a function path that contains one of these, such as `cvt.rn.f16`.
    filter: Vec<String>,
}

/// Runs this bundle's kernels on the first GPU.
#[derive(Parser)]
struct BundleArguments {
    /// Where the results go.
    #[arg(long, value_name = "FILE", default_value = "results.txt")]
    results: PathBuf,
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum On {
    Emulator,
    Gpu,
}

fn main() -> ExitCode {
    let run = || {
        let program = std::env::current_exe()?;
        match Bundle::beside(&program)? {
            Some(bundle) => run_bundle(&program, &bundle, BundleArguments::parse()),
            None => validate(Arguments::parse()),
        }
    };
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run_bundle(program: &Path, bundle: &Bundle, arguments: BundleArguments) -> Result<()> {
    if arguments.worker {
        return gpu::work(bundle);
    }
    gpu::record(program, bundle)?.write(&arguments.results)?;
    println!(
        "now run: cargo xtask validate --import {}",
        arguments.results.display()
    );
    Ok(())
}

fn validate(arguments: Arguments) -> Result<()> {
    if arguments.import.is_some() || arguments.write_status {
        return write_status(arguments.import.as_deref().map(Records::read).transpose()?);
    }
    if arguments.on == On::Gpu {
        ptx_host::Device::gpu(0).context("without a GPU here, use `--bundle`")?;
    }
    let (filter, records) = (arguments.filter, Records::read_all(&records_folder())?);
    let mut plan = Plan::new(&filter);
    ensure!(
        !plan.subjects.is_empty(),
        "no mnemonic or function contains `{}`",
        filter.join("` or `")
    );
    if arguments.unproven {
        let mut statuses = report::replay_text(&Vec::from_iter(&plan.jobs), &records).into_iter();
        plan.retain(|_| statuses.next() >= Some(Status::Stale));
    }
    if arguments.bundle.is_some() || arguments.on == On::Gpu {
        plan.retain(Job::runs_on_hardware);
        ensure!(
            !plan.jobs.is_empty(),
            "nothing of that runs on a Hopper GPU"
        );
    }
    let jobs = Vec::from_iter(&plan.jobs);
    if arguments.print {
        let kernels = jobs
            .iter()
            .flat_map(|job| job.legs.iter().map(move |leg| (job, leg)));
        let mut texts = kernels.map(|(job, leg)| {
            format!(
                "// {}, through {leg}\n{}\n",
                job.case.name,
                source::kernel(job, leg, "case")
            )
        });
        return Ok(texts.try_for_each(|text| io::stdout().write_all(text.as_bytes()))?);
    }
    if arguments.quick {
        return conclude(&plan, &report::replay_text(&jobs, &records));
    }
    let pieces = compile(&jobs, |_| true)?;
    match (arguments.bundle, arguments.on) {
        (Some(folder), _) => {
            let program = Bundle::write(&folder, &jobs, &pieces)?;
            println!(
                "on a machine with a Hopper GPU, start {}",
                program.display()
            );
            Ok(())
        }
        (_, On::Gpu) => {
            let folder = tempfile::tempdir()?;
            let (program, results) = (
                Bundle::write(folder.path(), &jobs, &pieces)?,
                folder.path().join("results.txt"),
            );
            let run = Command::new(program)
                .arg("--results")
                .arg(&results)
                .output()?;
            io::stderr().write_all(&run.stderr)?;
            ensure!(run.status.success(), "the GPU run failed");
            write_status(Some(Records::read(&results)?))
        }
        (_, On::Emulator) => conclude(&plan, &report::replay_compiled(&jobs, &pieces, &records)),
    }
}

/// Takes `fresh` into the records, and brings the files that show the statuses up to date.
fn write_status(fresh: Option<Records>) -> Result<()> {
    let plan = Plan::new(&[]);
    if let Some(fresh) = fresh {
        let current: HashMap<_, _> = plan
            .jobs
            .iter()
            .map(|job| (&*job.case.name, job.fingerprint))
            .collect();
        let file = fresh.merge_into(&records_folder(), |name, record| {
            current.get(name) == Some(&record.tested)
        })?;
        println!("wrote {}", file.display());
    }
    let records = Records::read_all(&records_folder())?;
    let statuses = report::replay_text(&Vec::from_iter(&plan.jobs), &records);
    Summary::new(&plan, &statuses).write(&records)?;
    println!("wrote the statuses; `cargo xtask regenerate` puts them into the documentation");
    conclude(&plan, &statuses)
}

fn conclude(plan: &Plan, statuses: &[Status]) -> Result<()> {
    for (job, status) in plan.jobs.iter().zip(statuses) {
        if let Status::Failing(why) = status {
            eprintln!("{}: {why}", job.case.name);
        }
    }
    print!("{}", Summary::new(plan, statuses));
    let count = |test: fn(&&Status) -> bool| statuses.iter().filter(test).count();
    let (failing, stale) = (
        count(|status| matches!(status, Status::Failing(_))),
        count(|status| **status == Status::Stale),
    );
    ensure!(
        failing + stale == 0,
        "{failing} cases fail, and {stale} are stale until they run on a GPU"
    );
    Ok(())
}
