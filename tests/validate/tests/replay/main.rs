//! The bindings and the emulator against the checked-in hardware records.

mod cost;
mod coverage;
mod faults;
mod formats;
mod old_cub;

use std::sync::LazyLock;

use ptx_records::Records;
use ptx_schema::status::Status;
use ptx_validate::compile::compile;
use ptx_validate::summary::Summary;
use ptx_validate::{Binding, Job, Plan, records_folder, report};

/// Compiling every case takes minutes. So of those that have no record, or that also run from the
/// catalogue's text, one in this many goes through rustc.
const SAMPLE: u64 = 60;
/// The same for functions that have a record, unless `PTX_TEST_FUNCTIONS` is set.
const FUNCTION_SAMPLE: u64 = 3;

static PLAN: LazyLock<Plan> = LazyLock::new(|| Plan::new(&[]));
static RECORDS: LazyLock<Vec<Records>> =
    LazyLock::new(|| Records::read_all(&records_folder()).unwrap());

/// The first job whose name starts so.
fn job(name: &str) -> &'static Job {
    let found = PLAN.jobs.iter().find(|job| job.case.name.starts_with(name));
    found.unwrap_or_else(|| panic!("no case is called `{name}`"))
}

fn assert_none_fails(jobs: &[&Job], statuses: &[Status]) {
    let failing = jobs
        .iter()
        .zip(statuses)
        .filter(|(_, status)| matches!(status, Status::Failing(_)));
    let failing: Vec<_> = failing
        .map(|(job, status)| format!("{}: {status}", job.case.name))
        .collect();
    assert!(failing.is_empty(), "{}", failing.join("\n"));
}

#[test]
fn the_emulator_reproduces_every_instruction_and_the_statuses_say_so() {
    let jobs = Vec::from_iter(&PLAN.jobs);
    let statuses = report::replay_text(&jobs, &RECORDS);
    assert_none_fails(&jobs, &statuses);
    let summary = Summary::new(&PLAN, &statuses);
    for (path, content) in summary.files(&RECORDS) {
        let is_current = std::fs::read_to_string(&path).is_ok_and(|written| written == content);
        assert!(
            is_current,
            "{} is out of date: run `cargo xtask validate --write-status`",
            path.display()
        );
    }
    let (readme, totals) = (
        include_str!("../../../../README.md"),
        summary.totals().to_string(),
    );
    assert!(readme.contains(&totals), "the README should say: {totals}");
}

#[test]
fn functions_and_instructions_reproduce_their_records_from_rust() {
    let functions = std::env::var_os("PTX_TEST_FUNCTIONS").map_or(FUNCTION_SAMPLE, |_| 1);
    let is_sampled = |job: &&Job| {
        let is_function = job.runs_on_hardware() && !job.has_text();
        u64::from(job.fingerprint) % if is_function { functions } else { SAMPLE } == 0
    };
    let jobs: Vec<_> = PLAN.jobs.iter().filter(is_sampled).collect();
    let modules = compile(&jobs, Binding::is_rust).unwrap();
    let statuses = report::replay_compiled(&jobs, &modules, &RECORDS);
    assert_none_fails(&jobs, &statuses);
    let matching = statuses.iter().filter(|status| **status == Status::Matches);
    assert!(2 * matching.count() > jobs.len(), "most have no record");
}
