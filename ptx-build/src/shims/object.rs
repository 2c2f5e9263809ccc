//! Compiles some shims of one file, or takes them from the cache.
//!
//! An entry's name covers nvcc's command line and variables. The entry lists each file that was read
//! and each place where a header was not, and it serves only while all of that still holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fs_err as fs;
use ptx_schema::Target;
use ptx_text::{Item, Linkage, Space};
use ptx_toolchain::{Cuda, Nvcc, Ptxas, Stamp, Tools, Translation, key, write_atomically};
use serde::{Deserialize, Serialize};

use super::types;
use crate::error::{Error, Result};
use crate::link;
use crate::version::{self, Need};

/// How often nvcc runs before a file that keeps changing is given up on.
const MOST_RUNS: usize = 4;

/// What to compile.
pub struct Recipe<'a> {
    pub file: &'a Path,
    pub symbols: &'a [String],
    pub flags: &'a [String],
    pub target: Target,
    /// Whether both sides were generated together, for the pinned toolkit.
    pub of_ptx_sys: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Object {
    /// It declares the lowest version that it needs.
    pub ptx: String,
    /// The symbols that other objects can use.
    pub exports: BTreeSet<String>,
    pub imports: BTreeSet<String>,
    /// The letters of each shim, for [`types::signature`].
    pub types: BTreeMap<String, String>,
    pub files: Vec<File>,
    pub absent: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub path: PathBuf,
    stamp: Option<String>,
    /// The user's own files have one, since checking out or generating them again moves their stamps.
    digest: Option<String>,
}

fn digest(path: &Path) -> Option<String> {
    Some(key([fs::read(path).ok()?]))
}

impl File {
    fn is_unchanged(&self) -> bool {
        Stamp::of(&self.path).map(|stamp| stamp.to_string()) == self.stamp
            || self.digest.is_some() && digest(&self.path) == self.digest
    }
}

impl Recipe<'_> {
    pub fn object(&self, tools: &Tools, cuda: &Cuda) -> Result<Object> {
        let nvcc = Nvcc::new(tools, cuda, self.target)?;
        let nvcc = nvcc.flags(["-rdc=true", "-O3"]).flags(self.flags);
        // Thousands of `-D` would not fit in the one shell command that nvcc makes of them.
        let selection = self
            .symbols
            .iter()
            .map(|name| format!("#define SHIM_{name}\n"));
        let selection = String::from_iter(selection);
        let probe = match self.of_ptx_sys {
            true => String::new(),
            false => types::probe(self.symbols),
        };
        let file = self.file.to_string_lossy();
        let name = key([
            &*nvcc.identity()?,
            &file,
            &selection,
            &probe,
            env!("CARGO_PKG_VERSION"),
        ]);
        let path = tools.cache()?.path(&format!("shims/{name}.json"));
        let cached = fs::read(&path).ok();
        let cached = cached.and_then(|json| serde_json::from_slice::<Object>(&json).ok());
        if let Some(object) = cached.filter(Object::is_fresh) {
            return Ok(object);
        }

        let mut before: Option<Object> = None;
        for _ in 0..MOST_RUNS {
            let translation = self.translate(&nvcc, &selection, &probe)?;
            let is_settled = translation.is_settled;
            let object = self.read(translation, cuda)?;
            // Files that were the same before and after a run are those that it read.
            let is_repeat = before.is_some_and(|before| before.is_fresh());
            if (is_settled || is_repeat) && object.is_fresh() {
                // Only a path that is not UTF-8 fails here, and that merely goes uncached.
                if let Ok(json) = serde_json::to_string(&object) {
                    write_atomically(&path, json)?;
                }
                return Ok(object);
            }
            before = Some(object);
        }
        Err(Error::Invalid(format!(
            "{file} or one of its headers keeps changing while nvcc runs"
        )))
    }

    fn translate(&self, nvcc: &Nvcc, selection: &str, probe: &str) -> Result<Translation> {
        let mut translation = nvcc.translate(selection, self.file, probe);
        // The probe cannot name a shim that is missing, overloaded or in a namespace.
        if translation.is_err() && !probe.is_empty() {
            translation = nvcc.translate(selection, self.file, "");
        }
        Ok(translation?)
    }

    fn read(&self, translation: Translation, cuda: &Cuda) -> Result<Object> {
        let mut module = link::parse(&translation.ptx)?;
        let types = types::extract(&mut module);
        let (mut exports, mut imports) = (BTreeSet::new(), BTreeSet::new());
        for item in &module.items {
            let (name, linkage) = match item {
                Item::Function(function) => (&function.name, function.linkage),
                // Dynamic shared memory is `.extern`, and nothing defines it.
                Item::Variable(v)
                    if v.space == Space::Shared && v.linkage == Some(Linkage::Extern) =>
                {
                    continue;
                }
                Item::Variable(variable) => (&variable.name, variable.linkage),
                _ => continue,
            };
            match linkage {
                Some(Linkage::Extern) => imports.insert(name.clone()),
                None | Some(Linkage::Weak) => false,
                Some(_) => exports.insert(name.clone()),
            };
        }
        let ptxas = Ptxas::new(cuda, self.target).check_only();
        let (ptx, _) = version::lowest(
            &ptxas,
            cuda,
            &module.to_string(),
            Need::of_target(self.target),
        )?;
        let files = translation.stamps.into_iter().map(|(path, stamp)| {
            let digest = translation
                .own_files
                .contains(&path)
                .then(|| digest(&path))
                .flatten();
            // A digest that was taken after a later save is not of what nvcc read.
            let digest = digest.filter(|_| Stamp::of(&path) == stamp);
            File {
                stamp: stamp.map(|stamp| stamp.to_string()),
                digest,
                path,
            }
        });
        Ok(Object {
            ptx,
            exports,
            imports,
            types,
            files: files.collect(),
            absent: translation.inputs.absent,
        })
    }
}

impl Object {
    fn is_fresh(&self) -> bool {
        self.files.iter().all(File::is_unchanged) && !self.absent.iter().any(|path| path.exists())
    }
}
