//! Reads what a run of Cargo has built, and from what.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::{Command, Output};

use cargo_metadata::{Message, PackageId};
use fs_err as fs;
use ptx_toolchain::Inputs;
use serde::{Deserialize, Serialize};

use super::call::Call;
use super::script_output::ScriptOutput;
use super::unit::{Run, Unit, is_local};
use super::{DeviceCrate, Job, workspace};
use crate::error::Result;
use crate::sysroot::TRIPLE;

/// The outcome of a build. What is the kernel crate's own stands apart, since a recipe renews only that.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub has_succeeded: bool,
    /// The kernel crate comes first. The order is the same in every build.
    pub crates: Vec<DeviceCrate>,
    /// Every input but those that rustc read for the kernel crate.
    #[serde(with = "StoredInputs")]
    pub surroundings: Inputs,
    pub own_diagnostics: String,
    /// Those of the dependencies, and Cargo's.
    pub other_diagnostics: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Inputs")]
struct StoredInputs {
    files: BTreeSet<PathBuf>,
    absent: BTreeSet<PathBuf>,
    variables: BTreeSet<String>,
}

pub struct Messages {
    pub report: Report,
    /// Every step, whether done or skipped.
    pub units: Vec<Unit>,
    /// Set if the kernel crate was compiled.
    pub call: Option<Call>,
}

/// `shared` has the scripts that were not run again, by their packages' manifests.
pub fn read(
    job: &Job,
    cargo: &Command,
    output: &Output,
    run: &Run,
    shared: &HashMap<PathBuf, ScriptOutput>,
) -> Result<Messages> {
    let device_folder = job.target_dir.join(TRIPLE);
    let (mut crates, mut units, mut call) = (BTreeMap::new(), Vec::new(), None);
    let (mut manifests, mut script_variables) = (HashMap::new(), HashMap::new());
    let (mut scripts, mut diagnostics) = (Vec::new(), Vec::new());
    let (mut surroundings, mut own_target) = (Inputs::default(), None);
    for message in Message::parse_stream(&output.stdout[..]) {
        match message? {
            Message::BuildScriptExecuted(script) => {
                if script.out_dir.starts_with(&device_folder) {
                    let variables = HashMap::from_iter(script.env.iter().cloned());
                    script_variables.insert(script.package_id.clone(), variables);
                }
                scripts.push(script);
            }
            Message::CompilerArtifact(artifact) => {
                let (unit, sources) = Unit::compilation(&artifact, run)?;
                let (id, manifest) = (artifact.package_id, PathBuf::from(artifact.manifest_path));
                let is_for_gpu = unit.product.starts_with(&device_folder);
                let is_own = is_for_gpu && manifest == job.manifest;
                match is_own {
                    true => own_target = Some(artifact.target.src_path),
                    false => surroundings.extend(unit.inputs.clone()),
                }
                manifests.insert(id.clone(), manifest.clone());
                if is_for_gpu {
                    let script_variables = match shared.get(&fs::canonicalize(&manifest)?) {
                        Some(script) => script.variables(),
                        None => script_variables.remove(&id).unwrap_or_default(),
                    };
                    let built = DeviceCrate {
                        name: artifact.target.name,
                        manifest,
                        rlib: unit.product.clone(),
                        sources,
                        variables: unit.inputs.variables.clone(),
                        script_variables,
                    };
                    // Cargo reports crates as they finish.
                    crates.insert((!is_own, built.name.clone(), id), built);
                }
                units.push(unit);
            }
            Message::CompilerMessage(it) => {
                let entry = (it.target.src_path, it.message.rendered.unwrap_or_default());
                // A crate that is built for the host too says everything twice.
                if !diagnostics.contains(&entry) {
                    diagnostics.push(entry);
                }
            }
            Message::TextLine(line) => call = Call::read(&line, cargo).or(call),
            _ => {}
        }
    }
    for script in &scripts {
        if let Some(manifest) = manifests.get(&script.package_id) {
            let unit = Unit::script(script, &manifest.with_file_name(""), run)?;
            surroundings.extend(unit.inputs.clone());
            units.push(unit);
        }
    }
    surroundings.extend(manifests_read(job, &manifests));

    let text = |is_own| {
        let chosen = diagnostics.iter();
        let chosen = chosen.filter(|(root, _)| (Some(root) == own_target.as_ref()) == is_own);
        chosen.map(|(_, text)| text.as_str()).collect::<String>()
    };
    let report = Report {
        has_succeeded: output.status.success(),
        crates: crates.into_values().collect(),
        surroundings,
        own_diagnostics: text(true),
        other_diagnostics: text(false) + &String::from_utf8_lossy(&output.stderr),
    };
    Ok(Messages {
        report,
        units,
        call,
    })
}

/// What Cargo read to learn how each of the packages is built.
fn manifests_read(job: &Job, manifests: &HashMap<PackageId, PathBuf>) -> Inputs {
    let mut inputs = Inputs::default();
    for name in ["Cargo.toml", "Cargo.lock"] {
        inputs.add_optional(job.workspace.join(name));
    }
    for (_, manifest) in manifests.iter().filter(|(id, _)| is_local(id)) {
        inputs.files.insert(manifest.clone());
        inputs.files.extend(workspace::inherited_from(manifest));
        // A new `build.rs` is found by its name alone.
        inputs.add_optional(manifest.with_file_name("build.rs"));
    }
    inputs
}
