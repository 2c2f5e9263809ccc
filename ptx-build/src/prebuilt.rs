//! Compiled kernels that a library carries, so that its users compile none.
//!
//! The folder has what `generate` writes, and an index of what that was made from. It is used only
//! in a packaged copy, and only if the index still holds. A checkout always compiles, since its
//! dependencies may have changed too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fs_err as fs;
use ptx_toolchain::{key, write_atomically};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const INDEX: &str = "index.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    /// Launchers use what only one release of `ptx-host` has.
    release: String,
    settings: String,
    /// Whether each feature that the device code depends on was on.
    features: BTreeMap<String, bool>,
    /// The digest of each source, by its path in the package.
    sources: BTreeMap<String, String>,
    outputs: BTreeSet<String>,
}

pub(crate) struct Prebuilt<'a> {
    pub package: &'a Path,
    pub folder: PathBuf,
    /// The build's own settings, which the package's user cannot change.
    pub settings: String,
    /// The features that are on.
    pub features: &'a [String],
}

impl Prebuilt<'_> {
    /// Whether the package is one that `cargo package` made.
    pub fn is_packaged(&self) -> bool {
        self.package.join("Cargo.toml.orig").exists()
    }

    /// Copies the outputs to `out` and gives all that was read, or says why they do not fit.
    pub fn restore(&self, out: &Path) -> Result<Vec<PathBuf>> {
        let unfit = |why: &str| Err(Error::Invalid(why.into()));
        let index = fs::read(self.folder.join(INDEX))?;
        let index = serde_json::from_slice::<Index>(&index).ok();
        let Some(index) =
            index.filter(|i| i.format == FORMAT && i.release == env!("CARGO_PKG_VERSION"))
        else {
            return unfit("another release of ptx-rs built them");
        };
        let is_same = |(name, was_on): (&String, &bool)| self.features.contains(name) == *was_on;
        if index.settings != self.settings || !index.features.iter().all(is_same) {
            return unfit("they were built with other features or settings");
        }
        let mut read = vec![self.folder.clone()];
        for (source, expected) in &index.sources {
            let path = self.package.join(source);
            if digest(&path)? != *expected {
                return unfit(&format!("{source} has changed since they were built"));
            }
            read.push(path);
        }
        for name in index
            .outputs
            .iter()
            .filter_map(|name| Path::new(name).file_name())
        {
            write_atomically(out.join(name), fs::read(self.folder.join(name))?)?;
        }
        Ok(read)
    }

    /// Stores `outputs`, which were made from `sources` under those of `features` that are on.
    pub fn save(
        &self,
        outputs: &[PathBuf],
        sources: &[PathBuf],
        features: &BTreeSet<String>,
    ) -> Result<()> {
        let mut index = Index {
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").into(),
            settings: self.settings.clone(),
            features: (features
                .iter()
                .map(|f| (f.clone(), self.features.contains(f))))
            .collect(),
            sources: BTreeMap::new(),
            outputs: BTreeSet::new(),
        };
        for source in sources {
            let name = source.strip_prefix(self.package).unwrap_or(source).iter();
            let name = Vec::from_iter(name.map(|part| part.to_string_lossy())).join("/");
            index.sources.insert(name, digest(source)?);
        }
        fs::create_dir_all(&self.folder)?;
        // Without an index, a folder that is half written is not used.
        let _ = fs::remove_file(self.folder.join(INDEX));
        for output in outputs {
            let name = output.file_name().unwrap_or_default();
            write_atomically(self.folder.join(name), fs::read(output)?)?;
            index.outputs.insert(name.to_string_lossy().into_owned());
        }
        let text = serde_json::to_string_pretty(&index).map_err(std::io::Error::from)?;
        Ok(write_atomically(self.folder.join(INDEX), text)?)
    }
}

/// The digest of a file, or of all in a folder.
fn digest(path: &Path) -> Result<String> {
    if !path.is_dir() {
        return Ok(key([fs::read(path)?]));
    }
    let mut entries = BTreeMap::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        entries.insert(entry.file_name(), digest(&entry.path())?);
    }
    Ok(key([format!("{entries:?}")]))
}
