//! The GPU half: runs a bundle's kernels, on the emulator too, and makes the records.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use ptx_cases::{Case, Ending, Subject};
use ptx_host::Device;

use crate::bundle::Bundle;
use crate::report::emulator;
use crate::workers::{self, Reply};
use crate::{Differences, Machine, Outcome, Record, Records};

/// How long a worker may take to compile a module and run one kernel.
const PATIENCE: Duration = Duration::from_secs(40);
const MOST_WORKERS: usize = 16;

fn machine(nvcc: &str) -> Result<Machine> {
    Device::gpu(0)?;
    let answer = Command::new("nvidia-smi")
        .args(["--query", "--id=0"])
        .output();
    let answer = answer.context("cannot start nvidia-smi")?;
    ensure!(
        answer.status.success(),
        "nvidia-smi cannot describe the GPU"
    );
    let text = String::from_utf8_lossy(&answer.stdout);
    let field = |name: &str| {
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        let value = fields
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim().to_owned());
        value.with_context(|| format!("nvidia-smi does not give the {name}"))
    };
    Ok(Machine {
        card: field("Product Name")?,
        driver: field("Driver Version")?,
        ptxas: field("CUDA Version")?,
        nvcc: nvcc.to_owned(),
    })
}

/// Runs every kernel of `bundle`, in workers that are copies of `program`.
pub fn record(program: &Path, bundle: &Bundle) -> Result<Records> {
    let machine = machine(&bundle.nvcc)?;
    let worker = || {
        let mut command = Command::new(program);
        // Thousands of kernels that are run once would only churn the driver's cache.
        command.env("CUDA_CACHE_DISABLE", "1").arg("--worker");
        command
    };
    let modules = bundle
        .items
        .chunk_by(|one, other| one.module == other.module);
    let sizes: Vec<_> = modules.map(<[_]>::len).collect();
    let count = thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_WORKERS);
    let answers = workers::supervise(worker, &sizes, count, PATIENCE)?;
    let mut cases = BTreeMap::new();
    for (item, answer) in bundle.items.iter().zip(answers) {
        let record = cases.entry(item.name.clone()).or_insert_with(|| Record {
            tested: item.fingerprint,
            outcomes: Vec::new(),
            differences: None,
        });
        let answer = answer.unwrap_or_else(|why| format!("{} {why}", Outcome::Lost));
        let (outcome, detail) = answer.split_once(' ').unwrap_or((&answer, ""));
        let outcome = outcome.parse().unwrap_or(Outcome::Lost);
        record
            .outcomes
            .resize(record.outcomes.len().max(item.leg + 1), Outcome::Lost);
        record.outcomes[item.leg] = outcome;
        match (outcome, detail.parse::<Differences>()) {
            (Outcome::Output(_), Ok(found)) => {
                let both = record.differences.take().into_iter().chain([found]);
                record.differences = both.max_by_key(|differences| differences.worst);
            }
            _ if detail.is_empty() => {}
            _ => eprintln!("{}, leg {}: {outcome}: {detail}", item.name, item.leg),
        }
    }
    println!(
        "{} kernels of {} cases ran on {machine}",
        bundle.items.len(),
        cases.len()
    );
    Ok(Records { machine, cases })
}

/// A worker's side of [`workers`]. It answers with an outcome, and then any differences or report.
pub fn work(bundle: &Bundle) -> Result<()> {
    let (gpu, subjects) = (Device::gpu(0)?, Subject::all());
    let mut known: Option<(usize, Vec<Case>)> = None;
    println!("{}", workers::READY);
    for line in io::stdin().lines() {
        let items = workers::requested(&line?).and_then(|range| bundle.items.get(range));
        let items = items.context("expected the numbers of kernels")?;
        let ptx = bundle.ptx(&items[0])?;
        let modules = [&gpu, &emulator()].map(|device| device.load(&ptx).map_err(Ending::from));
        for item in items {
            let (subject, case) = item.place;
            known.take_if(|(other, _)| *other != subject);
            let (_, cases) = known
                .get_or_insert_with(|| (subject, subjects[subject].cases().unwrap_or_default()));
            let trial = &cases[case].trial;
            let [theirs, ours] = modules.each_ref().map(|module| match module {
                Ok(module) => trial.run(module, &item.kernel),
                Err(ending) => ending.clone(),
            });
            let outcome = Outcome::from(&theirs);
            let reply = match (theirs, ours) {
                (Ending::Fault(why) | Ending::Refused(why), _) => {
                    Reply::Spoilt(format!("{outcome} {why}"))
                }
                (Ending::Output(theirs), ours) => {
                    // An emulator that gave no output differs in every byte.
                    let ours = match ours {
                        Ending::Output(ours) => ours,
                        _ => theirs.iter().map(|byte| !byte).collect(),
                    };
                    let differences = Differences::between(trial, &ours, &theirs);
                    Reply::Sound(
                        differences
                            .map_or(outcome.to_string(), |found| format!("{outcome} {found}")),
                    )
                }
            };
            println!("{reply}");
        }
    }
    Ok(())
}
