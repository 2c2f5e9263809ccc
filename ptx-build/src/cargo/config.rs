//! The configuration that Cargo reads for a device build, and the variables that it is given.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ptx_toolchain::{Inputs, Tools};

use crate::error::{Error, Result};

/// How the variables start that an outer build, clippy or a coverage tool leaves behind.
const INHERITED: [&str; 11] = [
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_BUILD_TARGET",
    // Setting it empty would turn off Cargo's cache of what rustc says about itself.
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER",
    "CLIPPY_ARGS",
    "CARGO_PRIMARY_PACKAGE",
    "OUT_DIR",
];

/// The variables that Cargo overwrites for a build script, but not for rustc.
const SET_FOR_SCRIPTS: [&str; 6] = [
    "DEBUG",
    "HOST",
    "NUM_JOBS",
    "OPT_LEVEL",
    "PROFILE",
    "TARGET",
];

/// The settings that change device code. The others that might are overridden by flags.
const SETTINGS: [&str; 7] = [
    "CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS",
    "CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS",
    "CARGO_PROFILE_RELEASE_DEBUG",
    "CARGO_PROFILE_RELEASE_OPT_LEVEL",
    "CARGO_PROFILE_RELEASE_STRIP",
    "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_RUSTFLAGS",
    "CARGO_HOME",
];

/// Takes away what is meant for the host's build.
pub fn isolate(cargo: &mut Command) {
    let names = cargo.get_envs().map(|(name, _)| name.to_string_lossy());
    let inherited = names.filter(|name| INHERITED.iter().any(|start| name.starts_with(start)));
    for name in Vec::from_iter(inherited.map(String::from)) {
        cargo.env_remove(name);
    }
}

/// Refuses a variable that a device crate reads, if the host's copy of the crate sees another value.
pub fn check_readable(variable: &str, crate_name: &str, tools: &Tools) -> Result<()> {
    if SET_FOR_SCRIPTS.contains(&variable) && tools.is_for_build_script() {
        return Err(Error::Invalid(format!(
            "the crate `{crate_name}` reads the variable `{variable}`, which Cargo overwrites for \
             build scripts, so host and device would see different values: give it another name"
        )));
    }
    Ok(())
}

/// The files and variables that configure Cargo when it runs in the current folder.
pub fn inputs(tools: &Tools) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    inputs.variables.extend(SETTINGS.map(String::from));
    let home = (tools.variable("CARGO_HOME").map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let here = env::current_dir()?;
    let folders = here.ancestors().map(|folder| folder.join(".cargo"));
    for folder in folders.chain(home) {
        for name in ["config.toml", "config"] {
            add_file(&mut inputs, &folder.join(name));
        }
    }
    Ok(inputs)
}

/// Adds a file of configuration, and those that it includes. Cargo reports one that is malformed.
fn add_file(inputs: &mut Inputs, file: &Path) {
    let is_new = !inputs.files.contains(file);
    inputs.add_optional(file.to_owned());
    let text = fs::read_to_string(file).unwrap_or_default();
    if !is_new || !text.contains("include") {
        return;
    }
    let table: toml::Table = text.parse().unwrap_or_default();
    let entries = table.get("include").and_then(|list| list.as_array());
    for entry in entries.into_iter().flatten() {
        if let Some(path) = entry.get("path").unwrap_or(entry).as_str() {
            let path = file.with_file_name(path);
            add_file(inputs, &path.canonicalize().unwrap_or(path));
        }
    }
}
