//! Replays jobs on the emulator, and judges each against the records.

use std::collections::HashMap;

use ptx_cases::{Ending, Trial};
use ptx_host::Device;
use ptx_schema::status::Status;
use rayon::prelude::*;

use crate::compile::Piece;
use crate::tolerance::tolerance;
use crate::{Differences, Job, Outcome, Record, Records};

/// An emulator of its own, which runs on the calling thread.
pub(crate) fn emulator() -> Device {
    Device::emulator_with(ptx_emu::Options::default().checks(false).threads(1))
}

/// The status of `job` once its kernel has run as `module` has it, under the name `kernel`.
pub fn replay(job: &Job, module: &str, kernel: &str, records: &[Records]) -> Status {
    let ending = match emulator().load(module) {
        Ok(module) => job.case.trial.run(&module, kernel),
        Err(error) => error.into(),
    };
    judge(job, Some(&ending), records)
}

/// The status of each job with nothing compiled. Instructions run from the catalogue's own text.
/// For a function the record counts, which says how the emulator did during the GPU run.
pub fn replay_text(jobs: &[&Job], records: &[Records]) -> Vec<Status> {
    let status = |job: &&Job| match job.has_text() {
        true => replay(job, &job.case.module(), "case", records),
        false => judge(job, None, records),
    };
    jobs.par_iter().map(status).collect()
}

/// The status of each job once `pieces`, which were compiled from them, have run.
pub fn replay_compiled(jobs: &[&Job], pieces: &[Piece], records: &[Records]) -> Vec<Status> {
    let judged = pieces.par_iter().with_max_len(1).flat_map_iter(|piece| {
        let module = emulator().load(&piece.ptx).map_err(Ending::from);
        piece.runs.iter().map(move |(run, kernel)| {
            let job = jobs[run.job];
            let ending = module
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
        let legs = &jobs[run.job].legs;
        let &mut (first, right) = firsts.entry(run.job).or_insert((run.leg, outcome));
        let status = match status {
            Status::Failing(why) => Status::Failing(format!("through {}, {why}", legs[run.leg])),
            _ if outcome != right => Status::Failing(format!(
                "{} and {} differ on the emulator",
                legs[first], legs[run.leg]
            )),
            status => status,
        };
        statuses[run.job] = status.max(statuses[run.job].clone());
    }
    statuses
}

/// Where `job` stands, given how it ended on the emulator if it ran there.
pub fn judge(job: &Job, ending: Option<&Ending>, records: &[Records]) -> Status {
    if let Some(why) = ending.and_then(|ending| job.case.trial.departure(ending)) {
        return Status::Failing(format!("on the emulator, {why}"));
    }
    if !job.runs_on_hardware() {
        return Status::EmulatedOnly;
    }
    let statuses = records.iter().filter_map(|records| {
        let record = records
            .cases
            .get(&job.case.name)
            .filter(|record| record.tested == job.fingerprint)?;
        let status = against(job, ending, record);
        Some(status.unwrap_or_else(|why| {
            Status::Failing(format!("on an {}, {why}", records.machine.card))
        }))
    });
    statuses.max().unwrap_or(Status::Stale)
}

fn against(job: &Job, ending: Option<&Ending>, record: &Record) -> Result<Status, String> {
    let (trial, first) = (&job.case.trial, record.outcomes[0]);
    let must_fault = trial.outcome == ptx_cases::Outcome::Fault;
    if record.outcomes.len() != job.legs.len() {
        return Err("not every leg ran".to_owned());
    }
    for (leg, &outcome) in job.legs.iter().zip(&record.outcomes) {
        match outcome {
            Outcome::Lost => return Err(format!("{leg} hangs or cannot start")),
            Outcome::Fault if !must_fault => return Err(format!("{leg} faults")),
            Outcome::Output(_) if must_fault => return Err(format!("{leg} does not fault")),
            _ if outcome != first => return Err(format!("{} and {leg} differ", job.legs[0])),
            _ => {}
        }
    }
    // Where the emulator differed, it may have been on another leg than the one that has just run.
    let is_settled = record.differences.is_none() || job.legs.len() == 1;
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
            .map(|&sample| Differences::distance(trial, output, sample))
    });
    let worst = samples.fold(differences.worst, u64::max);
    match tolerance(&job.case.name) {
        Some(units) if worst <= units => Ok(Status::Within(units)),
        _ => {
            let how_far = (worst != Differences::UNLIKE).then(|| format!(" by {worst} ulp"));
            let samples = output.map(|output| differences.describe(trial, output));
            Err(format!(
                "the output differs from the emulator's{}{}",
                how_far.unwrap_or_default(),
                samples.unwrap_or_default()
            ))
        }
    }
}
