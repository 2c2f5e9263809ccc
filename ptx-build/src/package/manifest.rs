//! The manifest of the generated crate.

use std::collections::BTreeSet;
use std::path::Path;

use cargo_metadata::Package;
use fs_err as fs;
use toml::{Table, Value};

use crate::error::{Error, Result};

/// The manifest of a library at `root`, with those of the package's dependencies that are `named`.
/// With it come the features that turn something on in those.
pub fn generate(
    package: &Package,
    workspace: &Path,
    crate_name: &str,
    root: &Path,
    named: &BTreeSet<String>,
) -> Result<(String, BTreeSet<String>)> {
    let mut own = read(package.manifest_path.as_ref())?;
    let mut top = read(&workspace.join("Cargo.toml"))?;
    let mut kept = BTreeSet::new();
    let mut prune = |table: &mut Table| {
        let mut dependencies = take(table, "dependencies");
        // The macros' output names `ptx_sys`, whether or not the user does.
        let is_used = |name: &str| name == "ptx_sys" || name != "ptx_host" && named.contains(name);
        dependencies.retain(|name, _| is_used(&name.replace('-', "_")));
        kept.extend(dependencies.keys().cloned());
        Table::from_iter([("dependencies".into(), dependencies.into())])
    };
    let mut manifest = prune(&mut own);
    let targets = take(&mut own, "target").into_iter();
    let targets = targets.filter_map(|(cfg, mut v)| Some((cfg, prune(v.as_table_mut()?).into())));
    let targets = Table::from_iter(targets);

    let is_kept = |entry: &&String| match entry.strip_prefix("dep:") {
        Some(dependency) => kept.contains(dependency),
        None => (entry.split_once('/')).is_none_or(|(d, _)| kept.contains(d.trim_end_matches('?'))),
    };
    let features = package.features.iter().map(|(name, entries)| {
        let entries = Vec::from_iter(entries.iter().filter(is_kept).cloned());
        (name.clone(), entries.into())
    });
    let features = Table::from_iter(features);
    let is_forwarded = |entry: &String| is_kept(&entry) && entry.contains([':', '/']);
    let forwarding = package
        .features
        .iter()
        .filter(|(_, list)| list.iter().any(is_forwarded));
    let forwarding = forwarding.map(|(name, _)| name.clone()).collect();

    let mut settings = take(&mut take(&mut take(&mut own, "package"), "metadata"), "ptx");
    settings.retain(|key, _| !key.starts_with("device-"));
    let (name, version) = (package.name.to_string(), package.version.to_string());
    let (edition, root) = (
        package.edition.as_str(),
        root.to_string_lossy().into_owned(),
    );
    let inherited = take(&mut take(&mut top, "workspace"), "dependencies");
    let (patch, release) = (
        take(&mut top, "patch"),
        take(&mut take(&mut top, "profile"), "release"),
    );
    manifest.extend(toml::toml! {
        features = features
        patch = patch
        target = targets
        [package]
        name = name
        version = version
        edition = edition
        build = false
        autobins = false
        metadata.ptx = settings
        [lib]
        name = crate_name
        path = root
        [profile]
        release = release
        [workspace]
        dependencies = inherited
    });
    Ok((manifest.to_string(), forwarding))
}

fn take(table: &mut Table, key: &str) -> Table {
    match table.remove(key) {
        Some(Value::Table(inner)) => inner,
        _ => Table::new(),
    }
}

/// A manifest with each path in it made absolute.
fn read(path: &Path) -> Result<Table> {
    fn anchor(table: &mut Table, folder: &Path) {
        for (key, value) in table {
            match value {
                Value::String(path) if key == "path" || key == "shims" => {
                    *path = folder.join(&path).to_string_lossy().into_owned();
                }
                Value::Table(inner) => anchor(inner, folder),
                _ => {}
            }
        }
    }
    let parsed = fs::read_to_string(path)?.parse();
    let mut table =
        parsed.map_err(|cause| Error::Invalid(format!("{}: {cause}", path.display())))?;
    anchor(&mut table, &path.with_file_name(""));
    Ok(table)
}
