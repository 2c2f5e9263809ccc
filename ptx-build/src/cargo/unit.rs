//! One step of Cargo's, what it read, and whether Cargo was right to skip it.
//!
//! Cargo skips a step if no input is newer than its output. That misses a file that was replaced by
//! an older one. It also takes one project's crate for another's, if they share a target folder and
//! the crates have the same name and place. So each step has a record of its
//! inputs' paths and stamps, and a skipped step whose record differs is done again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cargo_metadata::{Artifact, BuildScript, PackageId};
use fs_err as fs;
use ptx_toolchain::{Inputs, Stamp, key, prerequisites, write_atomically};

use super::script_output::ScriptOutput;
use crate::error::{Error, Result};
use crate::sysroot::TRIPLE;

/// A run of rustc or of a build script.
pub struct Unit {
    /// The file without which Cargo does the step again.
    pub product: PathBuf,
    pub inputs: Inputs,
    was_skipped: bool,
}

/// One run of Cargo.
pub struct Run<'a> {
    pub target_dir: &'a Path,
    /// Where rustc runs.
    pub workspace: &'a Path,
    /// When it began, by the clock of the file system.
    pub start: Duration,
}

impl Run<'_> {
    /// Whether the file is where Cargo, rustc and build scripts put what they make.
    pub fn has_written(&self, file: &Path) -> bool {
        let outputs = [TRIPLE, "release"].map(|name| self.target_dir.join(name));
        outputs.iter().any(|folder| file.starts_with(folder))
    }
}

pub fn is_local(package: &PackageId) -> bool {
    package.repr.starts_with("path+")
}

/// The files in the `folder` of a package from a registry or git never do.
fn may_change(file: &Path, package: &PackageId, folder: &Path) -> bool {
    is_local(package) || !file.starts_with(folder)
}

/// The files and the variables that rustc has listed as a crate's inputs.
pub fn read_dep_info(file: &Path, run: &Run) -> Result<(Vec<PathBuf>, BTreeSet<String>)> {
    let text = fs::read_to_string(file)?;
    let sources = prerequisites(&text).into_iter();
    let variables = text.lines().filter_map(|l| l.strip_prefix("# env-dep:"));
    let names = variables.filter_map(|variable| variable.split('=').next());
    Ok((
        sources.map(|file| run.workspace.join(file)).collect(),
        names.map(String::from).collect(),
    ))
}

/// Where rustc lists the inputs of this library.
pub fn dep_info_of(product: &Path) -> PathBuf {
    let stem = product.file_stem().unwrap_or_default().to_string_lossy();
    product.with_file_name(format!("{}.d", stem.strip_prefix("lib").unwrap_or(&stem)))
}

impl Unit {
    /// The unit, and the source files of its crate.
    pub fn compilation(artifact: &Artifact, run: &Run) -> Result<(Unit, Vec<PathBuf>)> {
        let (product, dep_info) = files_of(artifact)?;
        let (sources, variables) = read_dep_info(&dep_info, run)?;
        let manifest = PathBuf::from(&artifact.manifest_path);
        let folder = manifest.with_file_name("");
        let files = sources.iter().cloned().chain([manifest]);
        let inputs = Inputs {
            files: (files.filter(|it| may_change(it, &artifact.package_id, &folder))).collect(),
            variables,
            ..Inputs::default()
        };
        let was_skipped = artifact.fresh;
        Ok((
            Unit {
                product,
                inputs,
                was_skipped,
            },
            sources,
        ))
    }

    /// The run of the build script of the package in `folder`.
    pub fn script(script: &BuildScript, folder: &Path, run: &Run) -> Result<Unit> {
        let output = ScriptOutput::read(script.out_dir.as_ref())?;
        let (product, values) = (output.file.clone(), |start| output.values(start));
        let mut inputs = Inputs::default();
        let variables = values("rerun-if-env-changed=");
        inputs.variables.extend(variables.map(String::from));
        let named = values("rerun-if-changed=").map(|path| folder.join(path));
        for path in named.filter(|it| may_change(it, &script.package_id, folder)) {
            inputs.add_optional(path);
        }
        // A script that names nothing depends on its whole package.
        if is_local(&script.package_id) && values("rerun-if-").next().is_none() {
            inputs.files.extend(children(folder));
        }
        let was_skipped = Stamp::of(&product).is_some_and(|stamp| stamp.changed < run.start);
        Ok(Unit {
            product,
            inputs,
            was_skipped,
        })
    }

    /// Records a step that was done. If one was wrongly skipped, this removes its product and says so.
    pub fn invalidate_if_stale(&self, run: &Run) -> Result<bool> {
        if self.inputs.files.is_empty() {
            return Ok(false);
        }
        let mut stamps = stamps(&self.inputs.files);
        stamps.retain(|(path, _)| !path.is_dir());
        // A hard link to the product moves its time of change.
        let mut record = format!("{:?}\n", Stamp::of(&self.product).map(|s| s.modified));
        for (path, stamp) in &stamps {
            record += &format!("{stamp} {}\n", path.display());
        }
        let name = key([self.product.as_os_str().as_encoded_bytes()]);
        let file = run.target_dir.join("inputs").join(name);
        if self.was_skipped {
            let is_stale = !fs::read(&file).is_ok_and(|old| old == record.as_bytes());
            if is_stale {
                fs::remove_file(&self.product)?;
            }
            return Ok(is_stale);
        }
        // The step may have read the old content of a file that was saved meanwhile.
        let mut outside = stamps
            .iter()
            .filter(|(path, _)| !path.starts_with(run.target_dir));
        let is_certain = outside.all(|(_, stamp)| stamp.changed <= run.start);
        write_atomically(file, if is_certain { &record } else { "" })?;
        Ok(false)
    }
}

/// The compiled file, and the file in which rustc lists its inputs.
fn files_of(artifact: &Artifact) -> Result<(PathBuf, PathBuf)> {
    let unknown = || Error::Invalid(format!("Cargo names no output of {}", artifact.package_id));
    // The root's rlib is reported under a name that every target shares, and its rmeta is not.
    let mut files = artifact.filenames.iter();
    let rmeta = files.find(|file| file.extension() == Some("rmeta"));
    let product = match rmeta {
        Some(rmeta) => rmeta.with_extension("rlib"),
        None => artifact.filenames.first().ok_or_else(unknown)?.clone(),
    };
    if artifact.target.is_custom_build() {
        // The reported file is a link, which Cargo makes again without compiling.
        let folder = children(product.parent().ok_or_else(unknown)?.as_ref());
        let mut dep_infos = folder
            .into_iter()
            .filter(|f| f.extension() == Some("d".as_ref()));
        let dep_info = dep_infos.next().ok_or_else(unknown)?;
        return Ok((
            dep_info.with_extension(std::env::consts::EXE_EXTENSION),
            dep_info,
        ));
    }
    let dep_info = dep_info_of(product.as_ref());
    Ok((product.into(), dep_info))
}

/// What is in `folder`, but for hidden files, target folders and the lock file, which builds write.
fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_written = |name: &str| name.starts_with('.') || ["target", "Cargo.lock"].contains(&name);
    let entries = entries.filter(|entry| !is_written(&entry.file_name().to_string_lossy()));
    let paths = entries.map(|entry| entry.path());
    let mut paths = Vec::from_iter(paths.filter(|path| !path.join("CACHEDIR.TAG").exists()));
    paths.sort();
    paths
}

/// Each file and folder that is among `paths` or lies in one, with its stamp.
pub fn stamps<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<(PathBuf, Stamp)> {
    let mut stamps = Vec::new();
    paths
        .into_iter()
        .for_each(|path| add_stamps(path, &mut stamps));
    stamps
}

fn add_stamps(path: &Path, stamps: &mut Vec<(PathBuf, Stamp)>) {
    stamps.extend(Stamp::of(path).map(|stamp| (path.to_owned(), stamp)));
    if !path.is_dir() {
        return;
    }
    // A link to a folder may lead in a circle.
    let children = children(path).into_iter();
    for child in children.filter(|child| !(child.is_symlink() && child.is_dir())) {
        add_stamps(&child, stamps);
    }
}
