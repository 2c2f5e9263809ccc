//! Runs Cargo for the GPU, and reads what it built.

use fs_err as fs;
use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptx_schema::{Target, TargetSet};
use ptx_toolchain::process::{output, stdout};
use ptx_toolchain::{Rustc, Tools, key, write_atomically};
use serde::Deserialize;
use tempfile::TempDir;

use crate::Build;
use crate::error::{Error, Result};
use crate::shims::Shims;
use crate::sysroot::{COMMON_FLAGS, Sysroot, TRIPLE};

const WRAPPER: &str = include_str!("rustc-wrapper.sh");

/// How the variables start that an outer build, clippy or a coverage tool leaves behind.
const INHERITED: [&str; 10] = [
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "RUSTFLAGS",
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_BUILD_TARGET",
    // Setting it empty would turn off Cargo's cache of what rustc says about itself.
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER",
    "CLIPPY_ARGS",
    "CARGO_PRIMARY_PACKAGE",
    "OUT_DIR",
];

/// One crate that was compiled for the GPU.
pub(crate) struct DeviceCrate {
    pub name: String,
    pub manifest: PathBuf,
    pub rlib: PathBuf,
    /// What its build script set with `cargo::rustc-env`.
    script_variables: HashMap<String, String>,
}

pub(crate) struct Built {
    /// The kernel crate comes last.
    pub crates: Vec<DeviceCrate>,
    /// Every source file of a local crate.
    pub sources: Vec<PathBuf>,
    pub warnings: String,
    /// Holds links to the rlibs, which another build in the same folder may replace at any time.
    pub kept: TempDir,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact(Artifact),
    BuildScriptExecuted {
        package_id: String,
        out_dir: PathBuf,
        env: Vec<(String, String)>,
    },
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    manifest_path: PathBuf,
    target: ArtifactTarget,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct ArtifactTarget {
    name: String,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub target_directory: PathBuf,
    pub workspace_root: PathBuf,
}

fn cargo(tools: &Tools, subcommand: &str, manifest: &Path) -> Command {
    let mut command = tools.command(tools.variable("CARGO").unwrap_or("cargo".as_ref()));
    command.args([subcommand, "--quiet", "--manifest-path"]);
    command.arg(manifest);
    command
}

pub(crate) fn metadata(tools: &Tools, manifest: &Path) -> Result<Metadata> {
    let json =
        stdout(cargo(tools, "metadata", manifest).args(["--no-deps", "--format-version=1"]))?;
    serde_json::from_str(&json)
        .map_err(|cause| Error::Invalid(format!("cannot read `cargo metadata`: {cause}")))
}

impl DeviceCrate {
    pub fn folder(&self) -> &Path {
        self.manifest.parent().unwrap_or(&self.manifest)
    }

    /// The shims that its build script or `[package.metadata.ptx]` names.
    pub fn shims(&self) -> Result<Option<Shims>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Settings {
            shims: Option<PathBuf>,
            #[serde(default)]
            nvcc_flags: Vec<String>,
        }
        if let Some(folder) = self.script_variables.get("PTX_SHIMS") {
            let flags = self.script_variables.get("PTX_NVCC_FLAGS").into_iter();
            let flags = flags
                .flat_map(|flags| flags.split_terminator('\x1f'))
                .map(String::from);
            return Shims::open(&self.folder().join(folder), flags.collect()).map(Some);
        }
        // `cargo metadata` refuses a dependency that lies below a workspace and is no member of it.
        let text = fs::read_to_string(&self.manifest)?;
        let invalid = |cause: toml::de::Error| {
            let (manifest, cause) = (self.manifest.display(), cause.message());
            Error::Invalid(format!("{manifest}: in `package.metadata.ptx`: {cause}"))
        };
        let manifest: toml::Table = text.parse().map_err(invalid)?;
        let table = || manifest.get("package")?.get("metadata")?.get("ptx");
        let Some(table) = table() else {
            return Ok(None);
        };
        let settings = Settings::deserialize(table.clone()).map_err(invalid)?;
        let open = |folder| Shims::open(&self.folder().join(folder), settings.nvcc_flags);
        let shims = settings.shims.map(open).transpose()?;
        Ok(shims.map(|shims| shims.of_ptx_sys(self.name == "ptx_sys")))
    }
}

pub(crate) struct Job<'a> {
    pub build: &'a Build,
    pub manifest: &'a Path,
    pub rustc: &'a Rustc,
    pub sysroot: &'a Sysroot,
    pub target_dir: &'a Path,
    pub target: Target,
}

pub(crate) fn build(job: &Job) -> Result<Built> {
    let tools = &job.build.tools;
    let mut command = cargo(tools, "rustc", job.manifest);
    command.args([
        "--lib",
        "--crate-type=rlib",
        "--release",
        "--target",
        TRIPLE,
    ]);
    command.arg("--message-format=json-render-diagnostics");
    command.arg("--target-dir").arg(job.target_dir);
    command.args(
        job.build
            .features
            .iter()
            .map(|name| format!("--features={name}")),
    );
    command.args((!job.build.default_features).then_some("--no-default-features"));
    let names = command
        .get_envs()
        .map(|(name, _)| name.to_string_lossy().into_owned());
    for name in names.collect::<Vec<_>>() {
        if INHERITED.iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
        .env("CARGO_BUILD_BUILD_DIR", job.target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", flags(job).join("\x1f"))
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_RELEASE_LTO", "false")
        .env("PTX_TARGET", job.target.to_string())
        .env("RUSTC", job.rustc.program())
        .env("RUSTC_WRAPPER", wrapper(tools)?);

    fs::create_dir_all(job.target_dir)?;
    let lock_path = job.target_dir.join("ptx-build.lock");
    let lock = fs::File::create(&lock_path)?;
    lock.lock()?;
    let output = output(&mut command)?;
    let mut diagnostics = String::from_utf8_lossy(&output.stderr)
        .trim_end()
        .to_owned();
    if !output.status.success() {
        if diagnostics.contains("can't find crate for `std`") {
            diagnostics += "\nThe GPU has no `std`: every device crate needs `#![no_std]`, and no target has to be installed.";
        }
        return Err(Error::Compile {
            target: job.target,
            diagnostics,
        });
    }
    let device_folder = job.target_dir.join(TRIPLE);
    let messages = String::from_utf8_lossy(&output.stdout);
    let mut built = Built {
        crates: Vec::new(),
        sources: Vec::new(),
        warnings: diagnostics,
        kept: tempfile::tempdir_in(job.target_dir)?,
    };
    let mut script_variables = HashMap::new();
    for message in messages
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
    {
        match message {
            Message::BuildScriptExecuted {
                package_id,
                out_dir,
                env,
            } => {
                if out_dir.starts_with(&device_folder) {
                    script_variables.insert(package_id, HashMap::from_iter(env));
                }
            }
            Message::CompilerArtifact(artifact) => {
                let variables = script_variables.get(&artifact.package_id).cloned();
                built.add(artifact, variables.unwrap_or_default(), &device_folder);
            }
        }
    }
    for (index, DeviceCrate { rlib, .. }) in built.crates.iter_mut().enumerate() {
        let link = built.kept.path().join(format!("{index}.rlib"));
        let linked = fs::hard_link(&rlib, &link).or_else(|_| fs::copy(&rlib, &link).map(drop));
        linked?;
        *rlib = link;
    }
    Ok(built)
}

impl Built {
    fn add(
        &mut self,
        artifact: Artifact,
        script_variables: HashMap<String, String>,
        device_folder: &Path,
    ) {
        let file = |extension: &str| {
            let mut files = artifact.filenames.iter();
            files
                .find(|f| f.starts_with(device_folder) && f.extension() == Some(extension.as_ref()))
        };
        let Some(rlib) = file("rlib") else { return };
        // The kernel crate's rlib is reported under a name that every target shares.
        let own_rlib = file("rmeta").map(|rmeta| rmeta.with_extension("rlib"));
        let own_rlib = own_rlib.unwrap_or_else(|| rlib.clone());
        if let Ok(rule) = fs::read_to_string(rlib.with_extension("d")) {
            self.sources.extend(prerequisites(&rule));
        }
        self.sources.push(artifact.manifest_path.clone());
        self.crates.push(DeviceCrate {
            name: artifact.target.name,
            manifest: artifact.manifest_path,
            rlib: own_rlib,
            script_variables,
        });
    }
}

/// The files after the colon of a make rule.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\ ", "\0");
    let words = rule.split_whitespace().skip(1);
    let files = words.filter(|word| !matches!(*word, ":" | "\\"));
    files.map(|file| file.replace('\0', " ").into()).collect()
}

fn flags(job: &Job) -> Vec<String> {
    let targets = TargetSet::ALL.iter().map(|target| format!("\"{target}\""));
    let targets = targets.collect::<Vec<_>>().join(",");
    let included = TargetSet::ALL.iter().filter(|&t| job.target.includes(t));
    let mut flags = Vec::from(COMMON_FLAGS.map(String::from));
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
    flags.extend(job.build.rustc_flags.iter().cloned());
    flags
}

fn wrapper(tools: &Tools) -> Result<PathBuf> {
    let name = format!("wrapper-{}", key([WRAPPER]));
    let folder = tools.cache()?.folder_or_fill(&name, |folder| {
        let script = folder.join("rustc-wrapper");
        write_atomically(&script, WRAPPER)?;
        Ok(fs::set_permissions(
            &script,
            PermissionsExt::from_mode(0o755),
        )?)
    })?;
    Ok(folder.join("rustc-wrapper"))
}
