//! Where a package stands in its workspace.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use cargo_metadata::{Metadata, MetadataCommand};
use fs_err as fs;
use ptx_toolchain::process::stdout;
use ptx_toolchain::{Tools, key};

use super::call::Call;
use super::config;
use crate::error::{Error, Result};

/// The workspace of `manifest`, as the user's own Cargo sees it. What it says of other packages may be old.
pub fn metadata(tools: &Tools, manifest: &Path) -> Result<Metadata> {
    let cargo = || {
        let mut command = tools.command(tools.cargo());
        command.args(["metadata", "--quiet", "--no-deps", "--format-version=1"]);
        command.arg("--manifest-path").arg(manifest);
        command
    };
    let state = || {
        let mut files = config::inputs(tools).ok()?.files;
        files.extend(inherited_from(manifest));
        files.insert(manifest.to_owned());
        let contents: Vec<_> = files
            .iter()
            .map(|it| fs::read(it).ok())
            .collect::<Option<_>>()?;
        let (command, others) = (cargo(), [std::env::current_dir().ok()?]);
        let paths = Vec::from_iter(files.into_iter().chain(crate_roots(manifest)).chain(others));
        let variables = Call::variables_of(&command)
            .into_iter()
            .flat_map(<[_; 2]>::from);
        let names = variables.chain(paths.iter().map(|it| it.as_os_str()));
        let contents = contents.iter().map(Vec::as_slice);
        Some(key(names.map(OsStr::as_encoded_bytes).chain(contents)))
    };
    let question = key([manifest.as_os_str().as_encoded_bytes()]);
    let text = tools.remembered(&question, state, || stdout(&mut cargo()))?;
    MetadataCommand::parse(text)
        .map_err(|cause| Error::Invalid(format!("cannot read `cargo metadata`: {cause}")))
}

/// The libraries and programs that Cargo finds by their names alone.
fn crate_roots(manifest: &Path) -> Vec<PathBuf> {
    let source = manifest.with_file_name("src");
    let programs = fs::read_dir(source.join("bin"))
        .into_iter()
        .flatten()
        .flatten();
    let programs = programs.flat_map(|it| [it.path(), it.path().join("main.rs")]);
    let all = programs.chain(["lib.rs", "main.rs"].map(|name| source.join(name)));
    all.filter(|file| file.is_file()).collect()
}

/// The manifests from which a package may inherit.
pub fn inherited_from(manifest: &Path) -> Vec<PathBuf> {
    let table = fs::read_to_string(manifest).unwrap_or_default();
    let table: toml::Table = table.parse().unwrap_or_default();
    if table.contains_key("workspace") {
        return Vec::new();
    }
    let named = (table.get("package")).and_then(|it| it.get("workspace")?.as_str());
    let folders = match named {
        Some(folder) => vec![manifest.with_file_name(folder)],
        None => manifest.ancestors().skip(2).map(Path::to_owned).collect(),
    };
    let files = folders.into_iter().map(|it| it.join("Cargo.toml"));
    files.filter(|file| file.exists()).collect()
}
