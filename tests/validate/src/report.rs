//! Replays jobs on the emulator, and judges each against the records.

use std::collections::HashMap;
use std::sync::LazyLock;

use ptx_cases::{Ending, Trial};
use ptx_host::Device;
use ptx_records::{Differences, Outcome, Record, Records};
use ptx_schema::status::Status;
use rayon::prelude::*;

use crate::compile::Module;
use crate::differences::{self, UNLIKE, distance};
use crate::job::Job;
use crate::tolerance::tolerance;

/// The version of the toolkit that compiles shims here.
static NVCC: LazyLock<String> = LazyLock::new(|| {
    let cuda = ptx_harness::tools().cuda();
    cuda.unwrap_or_else(|error| panic!("{error}"))
        .version()
        .to_string()
});

/// An emulator of its own, which runs on the calling thread.
pub(crate) fn emulator() -> Device {
    Device::emulator_with(ptx_emu::Options::default().checks(false).threads(1))
}

/// Runs `kernel` of `module` on the emulator, and returns the status of its `job`.
pub fn replay(job: &Job, module: &str, kernel: &str, records: &[Records]) -> Status {
    let ending = match emulator().load(module) {
        Ok(module) => job.case.trial.run(&module, kernel),
        Err(error) => error.into(),
    };
    judge(job, Some(&ending), records)
}

/// The status of each job, without compiling. An instruction runs from the catalogue's own text.
/// A function does not run: its record says how the emulator did during the GPU run.
pub fn replay_text(jobs: &[&Job], records: &[Records]) -> Vec<Status> {
    let status = |job: &&Job| match job.has_text() {
        true => replay(job, &job.case.module(), "case", records),
        false => judge(job, None, records),
    };
    jobs.par_iter().map(status).collect()
}

/// The status of each job once `modules`, which were compiled from them, have run.
pub fn replay_compiled(jobs: &[&Job], modules: &[Module], records: &[Records]) -> Vec<Status> {
    let judged = modules.par_iter().with_max_len(1).flat_map_iter(|module| {
        let loaded = emulator().load(&module.ptx).map_err(Ending::from);
        module.runs.iter().map(move |(run, kernel)| {
            let job = jobs[run.job];
            let ending = loaded
                .as_ref()
                .map_or_else(Ending::clone, |module| job.case.trial.run(module, kernel));
            (
                *run,
                Outcome::from(&ending),
                judge(job, Some(&ending), records),
            )
        })
    });
    let mut judged: Vec<_> = judged.collect();
    judged.sort_by_key(|&(run, ..)| run);
    let (mut statuses, mut firsts) = (vec![Status::Matches; jobs.len()], HashMap::new());
    for (run, outcome, status) in judged {
        let bindings = &jobs[run.job].bindings;
        let &mut (first, right) = firsts.entry(run.job).or_insert((run.binding, outcome));
        let status = match status {
            Status::Failing(why) => {
                Status::Failing(format!("through {}, {why}", bindings[run.binding]))
            }
            _ if outcome != right => Status::Failing(format!(
                "{} and {} differ on the emulator",
                bindings[first], bindings[run.binding]
            )),
            status => status,
        };
        statuses[run.job] = status.max(statuses[run.job].clone());
    }
    statuses
}

/// The status of `job`, given how it ended on the emulator if it ran there.
pub fn judge(job: &Job, ending: Option<&Ending>, records: &[Records]) -> Status {
    if let Some(why) = ending.and_then(|ending| job.case.trial.departure(ending)) {
        return Status::Failing(format!("on the emulator, {why}"));
    }
    if !job.runs_on_hardware() {
        return Status::EmulatedOnly;
    }
    let found = records.iter().filter_map(|records| {
        let record = records.cases.get(&job.case.name)?;
        (record.tested == job.fingerprint).then_some((&records.machine, record))
    });
    // A toolkit's libdevice may round in its own way, so its own records replace the others.
    let (own, others): (Vec<_>, Vec<_>) = found.partition(|(machine, _)| machine.nvcc == *NVCC);
    let found = if own.is_empty() { others } else { own };
    let statuses = found.into_iter().map(|(machine, record)| {
        against(job, ending, record)
            .unwrap_or_else(|why| Status::Failing(format!("on an {}, {why}", machine.card)))
    });
    statuses.max().unwrap_or(Status::Stale)
}

fn against(job: &Job, ending: Option<&Ending>, record: &Record) -> Result<Status, String> {
    let (trial, first) = (&job.case.trial, record.outcomes[0]);
    let must_fault = trial.outcome == ptx_cases::Outcome::Fault;
    if record.outcomes.len() != job.bindings.len() {
        return Err("not every binding ran".to_owned());
    }
    for (binding, &outcome) in job.bindings.iter().zip(&record.outcomes) {
        match outcome {
            Outcome::Lost => return Err(format!("{binding} hangs or cannot start")),
            Outcome::Fault if !must_fault => return Err(format!("{binding} faults")),
            Outcome::Output(_) if must_fault => return Err(format!("{binding} does not fault")),
            _ if outcome != first => {
                return Err(format!("{} and {binding} differ", job.bindings[0]));
            }
            _ => {}
        }
    }
    // A record does not say for which binding the emulator differed.
    let is_settled = record.differences.is_none() || job.bindings.len() == 1;
    let output = match ending {
        Some(ending) if is_settled && Outcome::from(ending) == first => return Ok(Status::Matches),
        Some(Ending::Output(output)) => Some(&output[..]),
        _ => None,
    };
    match (&record.differences, output) {
        (None, None) => Ok(Status::Matches),
        (None, Some(_)) => Err("the output is not the emulator's".to_owned()),
        (Some(differences), _) => within(job, trial, differences, output),
    }
}

fn within(
    job: &Job,
    trial: &Trial,
    differences: &Differences,
    output: Option<&[u8]>,
) -> Result<Status, String> {
    let samples = output.iter().flat_map(|output| {
        differences
            .samples
            .iter()
            .map(|&sample| distance(trial, output, sample))
    });
    let worst = samples.fold(differences.worst, u64::max);
    match tolerance(&job.case.name) {
        Some(units) if worst <= units => Ok(Status::Within(units)),
        _ => {
            let how_far = (worst != UNLIKE).then(|| format!(" by {worst} ulp"));
            let samples = output.map(|output| differences::describe(differences, trial, output));
            Err(format!(
                "the output differs from the emulator's{}{}",
                how_far.unwrap_or_default(),
                samples.unwrap_or_default()
            ))
        }
    }
}
