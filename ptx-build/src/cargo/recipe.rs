//! Compiles the kernel crate as Cargo last did, where nothing but its sources has changed.
//!
//! Cargo takes half as long to find that out as rustc takes to compile a small crate. A recipe is only a
//! cache: if it is missing, unreadable or in any doubt, Cargo runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::slice;

use cargo_metadata::diagnostic::Diagnostic;
use fs_err as fs;
use ptx_toolchain::process::output;
use ptx_toolchain::{Inputs, Stamp, key, write_atomically};
use serde::{Deserialize, Serialize};

use super::Job;
use super::call::Call;
use super::messages::Report;
use super::unit::{self, Run};
use crate::error::Result;

/// Changes whenever the fields or their meaning do.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    version: u32,
    call: Call,
    /// What Cargo has made, but for the kernel crate.
    products: Vec<PathBuf>,
    /// The key of those, of the report's surroundings, and of Cargo's environment.
    state: String,
    /// The key of the kernel crate's sources and rlib, as of `report`. It is empty if they may not match.
    compiled: String,
    report: Report,
}

/// A key that changes with any of the paths and `products`, and whether all were as now when the `run` began.
fn stamp<'a>(
    present: impl Iterator<Item = &'a PathBuf> + Clone,
    absent: impl IntoIterator<Item = &'a PathBuf>,
    products: &[PathBuf],
    run: &Run,
) -> (String, bool) {
    let stamps = unit::stamps(present.clone().chain(absent));
    let is_old = |(path, it): &(PathBuf, Stamp)| it.changed < run.start || run.has_written(path);
    let is_settled = stamps.iter().all(is_old) && present.into_iter().all(|it| it.exists());
    let files = (stamps.iter()).map(|(path, it)| format!("{it} {}", path.display()));
    // A hard link to a product moves its time of change.
    let products = (products.iter())
        .map(|path| format!("{:?}", Stamp::of(path).map(|it| (it.size, it.modified))));
    (key(files.chain(products)), is_settled)
}

fn stamp_own(report: &Report, run: &Run) -> (String, bool) {
    let own = &report.crates[0];
    stamp(own.sources.iter(), [], slice::from_ref(&own.rlib), run)
}

fn stamp_others(report: &Report, products: &[PathBuf], run: &Run) -> (String, bool) {
    let Inputs { files, absent, .. } = &report.surroundings;
    stamp(files.iter(), absent, products, run)
}

/// There is one for each way of calling Cargo.
fn file(job: &Job, cargo: &Command) -> PathBuf {
    let name = key(cargo.get_args().map(OsStr::as_encoded_bytes));
    job.target_dir.join("recipes").join(name)
}

/// The whole environment counts, since only Cargo knows what it reads of it.
fn state(job: &Job, cargo: &Command, files: &str) -> Result<String> {
    let folder = std::env::current_dir()?;
    let variables = Call::variables_of(cargo)
        .into_iter()
        .flat_map(<[_; 2]>::from);
    let others = [files, job.rustc.identity()].map(OsStr::new);
    let parts = variables.chain(others).chain([folder.as_os_str()]);
    Ok(key(parts.map(OsStr::as_encoded_bytes)))
}

impl Recipe {
    /// Keeps what a `run` of `cargo` has shown, in which the kernel crate was compiled by this `call`.
    pub fn save(
        job: &Job,
        cargo: &Command,
        run: &Run,
        call: Call,
        products: Vec<PathBuf>,
        report: &Report,
    ) -> Result<()> {
        let (files, true) = stamp_others(report, &products, run) else {
            return Ok(());
        };
        let recipe = Recipe {
            version: VERSION,
            call,
            products,
            state: state(job, cargo, &files)?,
            compiled: String::new(),
            report: report.clone(),
        };
        recipe.write(&file(job, cargo), run).map(drop)
    }

    /// Records that the kernel crate was compiled in this `run`.
    fn write(mut self, file: &Path, run: &Run) -> Result<Report> {
        let (sources, is_settled) = stamp_own(&self.report, run);
        self.compiled = if is_settled { sources } else { String::new() };
        // JSON cannot hold a path that is no UTF-8.
        if let Ok(text) = serde_json::to_vec(&self) {
            write_atomically(file, text)?;
        }
        Ok(self.report)
    }

    /// What `cargo` would report, if a recipe can tell.
    pub fn follow(job: &Job, cargo: &Command, run: &Run) -> Result<Option<Report>> {
        let file = file(job, cargo);
        let read = || serde_json::from_slice::<Recipe>(&fs::read(&file).ok()?).ok();
        let Some(mut recipe) = read().filter(|it| it.version == VERSION) else {
            return Ok(None);
        };
        let (files, _) = stamp_others(&recipe.report, &recipe.products, run);
        if recipe.state != state(job, cargo, &files)? {
            return Ok(None);
        }
        let report = &mut recipe.report;
        if recipe.compiled == stamp_own(report, run).0 {
            return Ok(Some(recipe.report));
        }
        let output = output(&mut recipe.call.command(cargo))?;
        report.own_diagnostics = rendered(&String::from_utf8_lossy(&output.stderr));
        report.has_succeeded = output.status.success();
        if !report.has_succeeded {
            return Ok(Some(recipe.report));
        }
        let kernels = &mut report.crates[0];
        let dep_info = unit::dep_info_of(&kernels.rlib);
        (kernels.sources, kernels.variables) = unit::read_dep_info(&dep_info, run)?;
        recipe.write(&file, run).map(Some)
    }
}

/// rustc's messages as Cargo passes them on, which is without the closing counts.
fn rendered(lines: &str) -> String {
    let render = |line| match serde_json::from_str::<Diagnostic>(line) {
        Ok(diagnostic) => {
            let text = &diagnostic.message;
            let is_count = text.starts_with("aborting due to")
                || text.ends_with("warning emitted")
                || text.ends_with("warnings emitted");
            diagnostic.rendered.filter(|_| !is_count)
        }
        Err(_) => Some(format!("{line}\n")),
    };
    lines.lines().filter_map(render).collect()
}
