//! Runs Cargo for the GPU, and reads what it built.

mod call;
mod config;
mod messages;
mod recipe;
mod script_output;
mod unit;
mod workspace;
// Compiled here only to be linted and formatted.
#[cfg(clippy)]
#[allow(dead_code)]
mod wrapper;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use ptx_schema::{Target, TargetSet};
use ptx_toolchain::process::{output, stdout};
use ptx_toolchain::{Inputs, Rustc, SharedScript, Stamp, Tools, key, write_atomically};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::messages::{Messages, Report};
use self::recipe::Recipe;
use self::script_output::ScriptOutput;
use self::unit::Run;
pub(crate) use self::workspace::metadata;
use crate::error::{Error, Result};
use crate::sysroot::{COMMON_FLAGS, Sysroot, TRIPLE};

/// The unstable features that the macros' output needs in every device crate.
const FEATURES: [&str; 5] = [
    "abi_ptx",
    "asm_experimental_arch",
    "const_type_name",
    "ffi_const",
    "link_llvm_intrinsics",
];

/// Cargo may find a step stale only once the steps before it are done again.
const MOST_RUNS: usize = 4;

pub(crate) struct Job<'a> {
    pub tools: &'a Tools,
    pub manifest: &'a Path,
    pub workspace: &'a Path,
    pub features: &'a [String],
    pub default_features: bool,
    pub rustc_flags: &'a [String],
    pub rustc: &'a Rustc,
    pub sysroot: &'a Sysroot,
    pub target_dir: &'a Path,
    pub target: Target,
}

/// One crate that was compiled for the GPU.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DeviceCrate {
    pub name: String,
    pub manifest: PathBuf,
    pub rlib: PathBuf,
    pub sources: Vec<PathBuf>,
    /// The variables that its code reads.
    pub variables: BTreeSet<String>,
    /// What its build script set with `cargo::rustc-env`.
    pub script_variables: HashMap<String, String>,
}

impl DeviceCrate {
    pub fn folder(&self) -> &Path {
        self.manifest.parent().unwrap_or(&self.manifest)
    }
}

pub(crate) struct Built {
    /// The kernel crate comes first. The order is the same in every build.
    pub crates: Vec<DeviceCrate>,
    pub inputs: Inputs,
    pub warnings: String,
    /// Holds links to the rlibs, which another build in the same folder may replace at any time.
    pub kept: TempDir,
}

pub(crate) fn build(job: &Job) -> Result<Built> {
    let mut command = command(job)?;
    let mut shared = HashMap::new();
    for script in SharedScript::all(job.tools) {
        let output = ScriptOutput::read(&script.out_dir)?;
        for setting in output.settings(&script.links) {
            command.arg("--config").arg(setting);
        }
        shared.insert(fs::canonicalize(script.manifest)?, output);
    }
    fs::create_dir_all(job.target_dir)?;
    let lock = fs::File::create(job.target_dir.join("ptx-build.lock"))?;
    lock.lock()?;
    let begin = || -> Result<Run> {
        fs::write(lock.path(), "locked")?;
        let start = Stamp::of(lock.path()).map(|stamp| stamp.changed);
        Ok(Run {
            target_dir: job.target_dir,
            workspace: job.workspace,
            start: start.unwrap_or_default(),
        })
    };
    if let Some(report) = Recipe::follow(job, &command, &begin()?)? {
        return finish(job, report);
    }
    for _ in 0..MOST_RUNS {
        // Listed beforehand, since a file may be deleted once Cargo has read it.
        let (run, configuration) = (begin()?, config::inputs(job.tools)?);
        let output = output(&mut command)?;
        // A stale dependency may be why the build failed, so those are looked for first.
        let Messages {
            mut report,
            units,
            call,
        } = messages::read(job, &command, &output, &run, &shared)?;
        report.surroundings.extend(configuration);
        let mut is_stale = false;
        for unit in &units {
            is_stale |= unit.invalidate_if_stale(&run)?;
        }
        if is_stale {
            continue;
        }
        // Cargo runs a script that watches a missing file in every build.
        let can_repeat = report.has_succeeded && units.iter().all(|it| it.inputs.absent.is_empty());
        if let (Some(call), Some(own), true) = (call, report.crates.first(), can_repeat) {
            let products = units.into_iter().map(|unit| unit.product);
            let products = products.filter(|it| *it != own.rlib).collect();
            Recipe::save(job, &command, &run, call, products, &report)?;
        }
        return finish(job, report);
    }
    Err(Error::Invalid(format!(
        "the sources of {} keep changing while it is built: does a build script write to them?",
        job.manifest.display()
    )))
}

fn command(job: &Job) -> Result<Command> {
    let mut command = job.tools.command(job.rustc.cargo());
    command.args(["rustc", "--quiet", "--manifest-path"]);
    command.arg(job.manifest).env("RUSTC", job.rustc.program());
    command.args([
        "--lib",
        "--crate-type=rlib",
        "--release",
        "--target",
        TRIPLE,
    ]);
    command.arg("--message-format=json");
    command.arg("--target-dir").arg(job.target_dir);
    command.args(job.features.iter().map(|name| format!("--features={name}")));
    command.args((!job.default_features).then_some("--no-default-features"));
    // `rust-version` speaks of the user's compiler, and the device's share may need less.
    command.args(job.rustc.in_place_of().map(|_| "--ignore-rust-version"));
    // Under a `cfg` key, Cargo adds ours to the user's own flags for this target.
    let flags = serde_json::Value::from(flags(job));
    let key = r#"target.'cfg(target_os = "cuda")'.rustflags"#;
    command.arg("--config").arg(format!("{key}={flags}"));
    config::isolate(&mut command);
    // The wrapper gives this to the kernel crate alone, since that is what gets edited.
    let incremental = job.target_dir.join(format!("incremental/{}", job.target));
    match job.tools.variable("CARGO_INCREMENTAL") {
        Some(value) if value == "0" => command.env_remove("PTX_INCREMENTAL"),
        _ => command.env("PTX_INCREMENTAL", incremental),
    };
    command
        .env("CARGO_BUILD_BUILD_DIR", job.target_dir)
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_RELEASE_LTO", "false")
        .env("PTX_TARGET", job.target.to_string())
        .env("RUSTC_WRAPPER", wrapper(job.tools, job.rustc)?);
    Ok(command)
}

fn flags(job: &Job) -> Vec<String> {
    let targets = TargetSet::ALL.iter().map(|target| format!("\"{target}\""));
    let targets = targets.collect::<Vec<_>>().join(",");
    let included = TargetSet::ALL.iter().filter(|&t| job.target.includes(t));
    let mut flags = Vec::from(COMMON_FLAGS.map(String::from));
    flags.extend(FEATURES.map(|name| format!("-Zcrate-attr=feature({name})")));
    flags.extend([
        format!("--sysroot={}", job.sysroot.root.display()),
        // ptxas rejects full debug information.
        "-Cdebuginfo=line-directives-only".into(),
        // Only this mangling tells the code generator the types in a panic's message.
        "-Csymbol-mangling-version=v0".into(),
        "-Ainternal_features".into(),
        "-Aunused_features".into(),
        format!("--check-cfg=cfg(ptx_target,ptx_supports,values({targets}))"),
        format!("--cfg=ptx_target=\"{}\"", job.target),
    ]);
    flags.extend(included.map(|target| format!("--cfg=ptx_supports=\"{target}\"")));
    flags.extend(job.rustc_flags.iter().cloned());
    flags
}

fn wrapper(tools: &Tools, rustc: &Rustc) -> Result<PathBuf> {
    const SOURCE: &str = include_str!("wrapper.rs");
    let program = format!("rustc-wrapper{}", std::env::consts::EXE_SUFFIX);
    let name = format!("wrapper-{}", key([SOURCE, rustc.identity()]));
    let folder = tools.cache()?.folder_or_fill(&name, |folder| {
        let source = folder.join("wrapper.rs");
        write_atomically(&source, SOURCE)?;
        let mut command = tools.command(rustc.program());
        command
            .args(["--edition=2024", "-Cstrip=symbols"])
            .arg(source);
        stdout(command.arg("-o").arg(folder.join(&program))).map(drop)
    })?;
    Ok(folder.join(program))
}

fn finish(job: &Job, report: Report) -> Result<Built> {
    let (mut crates, mut inputs) = (report.crates, report.surroundings);
    for built in &crates {
        let read = built.variables.iter();
        for variable in read.filter(|&it| !built.script_variables.contains_key(it)) {
            config::check_readable(variable, &built.name, job.tools)?;
        }
    }
    let diagnostics = report.other_diagnostics + &report.own_diagnostics;
    let diagnostics = diagnostics.trim_end().to_owned();
    if !report.has_succeeded {
        return Err(Error::Compile {
            target: job.target,
            diagnostics: with_advice(diagnostics, job.rustc),
        });
    }
    if let Some(own) = crates.first() {
        inputs.files.extend(own.sources.iter().cloned());
        inputs.variables.extend(own.variables.iter().cloned());
    }
    let kept = tempfile::tempdir_in(job.target_dir)?;
    for (index, DeviceCrate { rlib, .. }) in crates.iter_mut().enumerate() {
        let link = kept.path().join(format!("{index}.rlib"));
        fs::hard_link(&rlib, &link).or_else(|_| fs::copy(&rlib, &link).map(drop))?;
        *rlib = link;
    }
    Ok(Built {
        crates,
        inputs,
        warnings: diagnostics,
        kept,
    })
}

fn with_advice(mut diagnostics: String, rustc: &Rustc) -> String {
    if diagnostics.contains("can't find crate for `std`") {
        diagnostics += "\nThe GPU has no `std`: every device crate needs `#![no_std]`, and no target has to be installed.";
    } else if let Some(own) = rustc.in_place_of() {
        diagnostics += &format!(
            "\nDevice crates are built by Rust {}, the newest that ptx-rs is tested with, and yours is {own}. \
             If this code needs the newer language or library, rewrite it for the older one, update \
             ptx-rs, or set PTX_RUSTC=rustc to use your own compiler untested.",
            rustc.release()
        );
    }
    diagnostics
}
