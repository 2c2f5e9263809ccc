//! One package that holds both kernels and host code.
//!
//! Its manifest lists the modules that are also for the GPU. Those are copied, line for line, into
//! a generated `no_std` crate in the target folder, which has only the dependencies that they name.
//! That crate is then built like any other, and its paths are turned back into the package's.

mod manifest;
mod sources;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::{Metadata, Package};
use fs_err as fs;
use ptx_toolchain::{Inputs, key, write_atomically};
use serde::Deserialize;

use crate::error::{Error, Result};
use sources::Sources;

/// What `[package.metadata.ptx]` says of the device's share.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Settings {
    device_modules: Option<Vec<String>>,
    /// Those to keep though no device module names them.
    device_dependencies: Vec<String>,
    shims: Option<PathBuf>,
}

/// The device's share of a package.
#[derive(Clone, Debug)]
pub(crate) struct DeviceShare {
    /// The package's folder.
    folder: PathBuf,
    /// That of the generated crate.
    pub generated: PathBuf,
    /// The generated crate's files, by their paths within it.
    files: BTreeMap<PathBuf, String>,
    /// What it was made from.
    inputs: Inputs,
    /// Those of the inputs that are sources of device code. They are the same in a published copy.
    pub sources: Vec<PathBuf>,
    /// The package's features that can change the device code.
    pub features: BTreeSet<String>,
}

impl DeviceShare {
    /// That of the package with this manifest, or `None` if it is a plain kernel crate.
    pub fn of(workspace: &Metadata, manifest: &Path, target_dir: &Path) -> Result<Option<Self>> {
        let Some(package) = workspace
            .packages
            .iter()
            .find(|p| p.manifest_path == manifest)
        else {
            return Ok(None);
        };
        let settings = package.metadata.get("ptx").map(Settings::deserialize);
        let settings = settings.transpose().map_err(|cause| {
            let manifest = manifest.display();
            Error::Invalid(format!("{manifest}: in `package.metadata.ptx`: {cause}"))
        })?;
        let settings = settings.unwrap_or_default();
        let Some(modules) = &settings.device_modules else {
            return Ok(None);
        };
        let folder = manifest.parent().unwrap_or(manifest).to_owned();
        let (crate_name, root, mut sources) = read_sources(package, &folder, modules)?;
        sources.names.extend(
            settings
                .device_dependencies
                .iter()
                .map(|n| n.replace('-', "_")),
        );

        let root_folder = workspace.workspace_root.as_std_path();
        let (text, mut features) =
            manifest::generate(package, root_folder, &crate_name, &root, &sources.names)?;
        let is_tested = |name: &&String| {
            sources
                .files
                .values()
                .any(|f| f.contains(&format!("{name:?}")))
        };
        features.extend(package.features.keys().filter(is_tested).cloned());
        let mut inputs = Inputs::default();
        inputs
            .files
            .extend(sources.files.keys().map(|file| folder.join(file)));
        inputs.files.extend(sources.included);
        inputs
            .files
            .extend(settings.shims.map(|shims| folder.join(shims)));
        let read = Vec::from_iter(inputs.files.iter().cloned());
        inputs
            .files
            .extend([manifest.into(), root_folder.join("Cargo.toml")]);
        let (mut files, lock) = (sources.files, root_folder.join("Cargo.lock"));
        files.insert("Cargo.toml".into(), text);
        if lock.exists() {
            files.insert(LOCK_SOURCE.into(), fs::read_to_string(&lock)?);
        }
        inputs.add_optional(lock);
        let id = key([folder.as_os_str().as_encoded_bytes()]);
        let generated = target_dir.join(format!("packages/{crate_name}-{}", &id[..12]));
        fs::create_dir_all(&generated)?;
        Ok(Some(DeviceShare {
            folder,
            generated: fs::canonicalize(generated)?,
            features,
            files,
            inputs,
            sources: read,
        }))
    }

    /// Writes the crate, and gives its manifest. Unchanged files are left alone, so that an edit to
    /// host code compiles nothing.
    pub fn write(&self) -> Result<PathBuf> {
        for (file, text) in &self.files {
            let path = self.generated.join(file);
            if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                continue;
            }
            fs::create_dir_all(path.parent().unwrap_or(&self.generated))?;
            if file == Path::new(LOCK_SOURCE) {
                write_atomically(self.generated.join("Cargo.lock"), text)?;
            }
            write_atomically(path, text)?;
        }
        Ok(self.generated.join("Cargo.toml"))
    }

    fn own_paths(&self, text: &str) -> String {
        text.replace(
            &*self.generated.to_string_lossy(),
            &self.folder.to_string_lossy(),
        )
    }

    /// Has what was built of the copy speak of the package.
    pub fn restore(&self, ptx: &mut String, warnings: &mut String, inputs: &mut Inputs) {
        (*ptx, *warnings) = (self.own_paths(ptx), self.own_paths(warnings));
        inputs
            .files
            .retain(|file| !file.starts_with(&self.generated));
        inputs
            .absent
            .retain(|file| !file.starts_with(&self.generated));
        inputs.extend(self.inputs.clone());
    }

    /// The same for an error of rustc's.
    pub fn explain(&self, error: Error) -> Error {
        let Error::Compile {
            target,
            diagnostics,
        } = error
        else {
            return error;
        };
        let diagnostics = self.own_paths(&diagnostics)
            + "\nFor the GPU, this package has only its `device-modules`, with `core` and the dependencies that they name.";
        Error::Compile {
            target,
            diagnostics,
        }
    }
}

/// The workspace's lock file as it was last copied. Cargo prunes the copy that it uses.
const LOCK_SOURCE: &str = "workspace.lock";

/// The name and root file of the crate that declares the device modules, and their sources.
fn read_sources(
    package: &Package,
    folder: &Path,
    modules: &[String],
) -> Result<(String, PathBuf, Sources)> {
    let is_crate = |target: &&cargo_metadata::Target| {
        !(target.is_custom_build() || target.is_test() || target.is_bench() || target.is_example())
    };
    for target in package.targets.iter().filter(is_crate) {
        let root = target.src_path.as_std_path();
        let root = root.strip_prefix(folder).unwrap_or(root);
        if let Some(sources) = Sources::read(folder, root, modules)? {
            return Ok((target.name.replace('-', "_"), root.into(), sources));
        }
    }
    Err(Error::Invalid(format!(
        "{}: `device-modules` is {modules:?}, and neither src/lib.rs nor src/main.rs declares any of them",
        package.manifest_path
    )))
}
