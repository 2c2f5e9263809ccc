//! The program behind `cargo xtask validate`. A bundle holds a copy of it called `run`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use ptx_harness::{Bundle, Role};
use ptx_records::Records;
use ptx_schema::status::Status;
use ptx_validate::compile::compile;
use ptx_validate::summary::Summary;
use ptx_validate::{Job, Plan, gpu, records_folder, report, source};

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
    /// Leaves out NVIDIA's C++ calls, some of which an older toolkit lacks.
    #[arg(long, group = "action")]
    rust_only: bool,
    /// Prints the kernels' source instead of running them.
    #[arg(long, group = "action")]
    print: bool,
    /// Only the entries that are stale or failing.
    #[arg(long)]
    unproven: bool,
    /// Only the entries with a mnemonic or a function path that contains one of these, such as `cvt.rn.f16`.
    filter: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum On {
    Emulator,
    Gpu,
}

fn main() -> ExitCode {
    ptx_harness::main(|role| match role {
        Role::Command => validate(Arguments::parse()),
        Role::Worker { bundle, .. } => gpu::work(&bundle),
        Role::Bundled { bundle, results } => {
            gpu::record(&bundle)?.write(&results)?;
            println!(
                "now run: cargo xtask validate --import {}",
                results.display()
            );
            Ok(())
        }
    })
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
            .flat_map(|job| job.bindings.iter().map(move |binding| (job, binding)));
        let mut texts = kernels.map(|(job, binding)| {
            format!(
                "// {}, through {binding}\n{}\n",
                job.case.name,
                source::kernel(&job.case, binding, "case")
            )
        });
        return Ok(texts.try_for_each(|text| io::stdout().write_all(text.as_bytes()))?);
    }
    if arguments.quick {
        return conclude(&plan, &report::replay_text(&jobs, &records));
    }
    let bundle = arguments
        .bundle
        .as_deref()
        .map(Bundle::create)
        .transpose()?;
    let modules = compile(&jobs, |binding| binding.is_rust() || !arguments.rust_only)?;
    match (bundle, arguments.on) {
        (Some(bundle), _) => gpu::pack(&bundle, &jobs, &modules).map(|()| bundle.announce()),
        (_, On::Gpu) => {
            let folder = tempfile::tempdir()?;
            let bundle = Bundle::create(folder.path())?;
            gpu::pack(&bundle, &jobs, &modules)?;
            write_status(Some(gpu::record(&bundle)?))
        }
        (_, On::Emulator) => conclude(&plan, &report::replay_compiled(&jobs, &modules, &records)),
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
