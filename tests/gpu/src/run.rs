//! The GPU half: runs each step in a process of its own, since a trap destroys a GPU's context.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ptx_harness::{Bundle, carried};
use ptx_records::{Record, Records};
use rayon::prelude::*;
use wait_timeout::ChildExt;

use crate::step::{self, Step};

const TIMEOUT: Duration = Duration::from_secs(100);

pub fn run(bundle: &Bundle, results: &Path) -> Result<()> {
    let (device, steps) = (ptx_harness::gpu()?, step::read(bundle)?);
    let folder = tempfile::tempdir()?;
    let programs: BTreeSet<_> = steps.iter().map(|step| &step.program).collect();
    (programs.par_iter()).try_for_each(|name| bundle.unpack(name, folder.path()).map(drop))?;

    let finished = steps.par_iter().with_max_len(1).map(|step| {
        let mut command = Command::new(folder.path().join(&step.program));
        command.env(
            "PTX_DEVICE",
            if device.is_gpu() { "gpu" } else { "emulator" },
        );
        // As under Cargo, a test can start its package's program.
        let path = |name| (format!("CARGO_BIN_EXE_{name}"), folder.path().join(name));
        command.envs(programs.iter().map(path));
        finish(command.env(carried::READING, bundle.folder()), step)
    });
    let (passed, printed): (Vec<_>, Vec<_>) = finished.collect::<Result<_>>()?;
    let lines = printed.iter().flat_map(|text| text.lines());
    let records = lines.filter_map(|line| line.strip_prefix(carried::RECORD_PREFIX));
    let cases: BTreeMap<_, _> = records.map(Record::parse).collect::<Result<_>>()?;
    if !cases.is_empty() {
        Records {
            machine: bundle.machine()?,
            cases,
        }
        .write(results)?;
        println!(
            "to keep the records: cargo xtask gpu --import {}",
            results.display()
        );
    }
    let failed = steps.iter().zip(passed).filter(|(_, passed)| !passed);
    let failed: Vec<_> = failed.map(|(step, _)| step.to_string()).collect();
    println!("{} programs and tests ran on {device}", steps.len());
    ensure!(
        failed.is_empty(),
        "{} failed:\n{}",
        failed.len(),
        failed.join("\n")
    );
    Ok(())
}

/// Whether the step passed, and what it printed.
fn finish(command: &mut Command, step: &Step) -> Result<(bool, String)> {
    if let Some(test) = &step.test {
        command.args(["--exact", test, "--include-ignored", "--nocapture"]);
    }
    let (log, start) = (tempfile::NamedTempFile::new()?, Instant::now());
    let file = || log.as_file().try_clone();
    let mut child = command.stdout(file()?).stderr(file()?).spawn()?;
    let status = child.wait_timeout(TIMEOUT)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let printed = String::from_utf8_lossy(&fs_err::read(log.path())?).into_owned();
    let passed = status.is_some_and(|status| status.success());
    let verdict = match status {
        _ if passed => "ok",
        Some(_) => "FAILED",
        None => "TIMED OUT",
    };
    let shown = if passed && step.test.is_some() {
        ""
    } else {
        &printed
    };
    print!("{verdict} ({:.1?}): {step}\n{shown}", start.elapsed());
    Ok((passed, printed))
}
