//! The GPU half: runs a bundle's kernels, on the emulator too, and makes the records.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use ptx_cases::{Case, Ending, Subject};
use ptx_harness::Bundle;
use ptx_harness::workers::{self, Reply};
use ptx_host::Device;
use ptx_records::{Differences, Outcome, Record, Records};
use ptx_schema::PtxVersion;
use rayon::prelude::*;

use crate::compile::{Module, Run};
use crate::differences;
use crate::index::{self, Item};
use crate::job::Job;
use crate::report::emulator;

/// How long a worker may take to compile a module and run one kernel.
const TIMEOUT: Duration = Duration::from_secs(40);

/// Puts `modules`, which were compiled from `jobs`, into `bundle`.
pub fn pack(bundle: &Bundle, jobs: &[&Job], modules: &[Module]) -> Result<()> {
    let file = |number: usize| format!("module{number}");
    let numbered = modules.par_iter().enumerate();
    numbered.try_for_each(|(number, module)| {
        // The driver compiles no newer PTX than its own, but runs a newer toolkit's cubins.
        let is_new = |(run, _): &(Run, _)| jobs[run.job].case.version() > PtxVersion::CUDA_13;
        if module.runs.iter().any(is_new) {
            let cubin = ptx_harness::assemble(&module.ptx).map_err(anyhow::Error::msg)?;
            bundle.put(&cubin_of(&file(number)), &cubin)?;
        }
        bundle.put(&file(number), module.ptx.as_bytes())
    })?;
    let items = modules.iter().enumerate().flat_map(|(number, module)| {
        module.runs.iter().map(move |(run, kernel)| Item {
            file: file(number),
            kernel: kernel.clone(),
            place: jobs[run.job].place,
            binding: run.binding,
            fingerprint: jobs[run.job].fingerprint,
            name: jobs[run.job].case.name.clone(),
        })
    });
    index::write(bundle, items)?;
    bundle.put_nvcc_version()
}

fn cubin_of(file: &str) -> String {
    format!("{file}.cubin")
}

/// Runs every kernel of `bundle`, in worker processes.
pub fn record(bundle: &Bundle) -> Result<Records> {
    Device::gpu(0)?;
    let (machine, items) = (bundle.machine()?, index::read(bundle)?);
    let modules = items.chunk_by(|one, other| one.file == other.file);
    let sizes: Vec<_> = modules.map(<[_]>::len).collect();
    let answers = workers::supervise(|| bundle.worker(&[]), &sizes, TIMEOUT)?;
    let mut cases = BTreeMap::new();
    for (item, answer) in items.iter().zip(answers) {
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
            .resize(record.outcomes.len().max(item.binding + 1), Outcome::Lost);
        record.outcomes[item.binding] = outcome;
        match (outcome, detail.parse::<Differences>()) {
            (Outcome::Output(_), Ok(found)) => {
                let both = record.differences.take().into_iter().chain([found]);
                record.differences = both.max_by_key(|differences| differences.worst);
            }
            _ if detail.is_empty() => {}
            _ => eprintln!(
                "{}, binding {}: {outcome}: {detail}",
                item.name, item.binding
            ),
        }
    }
    println!(
        "{} kernels of {} cases ran on {machine}",
        items.len(),
        cases.len()
    );
    Ok(Records { machine, cases })
}

/// A worker's side of [`workers`]. It answers with an outcome, and then any differences or report.
pub fn work(bundle: &Bundle) -> Result<()> {
    let (gpu, subjects, items) = (Device::gpu(0)?, Subject::all(), index::read(bundle)?);
    let mut known: Option<(usize, Vec<Case>)> = None;
    let mut loaded: Option<(&String, _)> = None;
    workers::serve(|number| {
        let Item {
            file,
            kernel,
            place: (subject, case),
            ..
        } = &items[number];
        let (_, modules) = match loaded.take().filter(|(other, _)| *other == file) {
            Some(same) => loaded.insert(same),
            None => {
                let ptx = bundle.text(file)?;
                let cubin = Some(cubin_of(file)).filter(|name| bundle.has(name));
                let cubin = cubin.map(|name| bundle.get(&name)).transpose()?;
                let load = |device: &Device| {
                    let module = device.load_with_cubin(&ptx, cubin.as_deref());
                    module.map_err(Ending::from)
                };
                loaded.insert((file, [&gpu, &emulator()].map(load)))
            }
        };
        known.take_if(|(other, _)| other != subject);
        let (_, cases) = known.get_or_insert_with(|| (*subject, subjects[*subject].cases()));
        let trial = &cases[*case].trial;
        let [on_gpu, emulated] = modules.each_ref().map(|module| match module {
            Ok(module) => trial.run(module, kernel),
            Err(ending) => ending.clone(),
        });
        let outcome = Outcome::from(&on_gpu);
        let on_gpu = match on_gpu {
            Ending::Output(output) => output,
            Ending::Fault(why) | Ending::Refused(why) => {
                return Ok(Reply::Fatal(format!("{outcome} {why}")));
            }
        };
        // An emulator that gave no output differs in every byte.
        let emulated = match emulated {
            Ending::Output(output) => output,
            _ => on_gpu.iter().map(|byte| !byte).collect(),
        };
        let found = differences::between(trial, &emulated, &on_gpu);
        Ok(Reply::Done(found.map_or(outcome.to_string(), |found| {
            format!("{outcome} {found}")
        })))
    })
}
