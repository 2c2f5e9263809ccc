//! Compiles the C++ shims that a kernel calls, and no others.
//!
//! Each crate's symbols are its own. One that two crates define, whether a shim or a function or
//! variable behind it, is linked as `<symbol>$<the crate's number>`.

mod folder;
mod object;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ptx_codegen::{Foreign, ShimCrate};
use ptx_schema::Target;
use ptx_toolchain::{Cuda, Inputs, Tools};

use self::folder::Folder;
use self::object::{Object, Recipe};
use crate::cargo::DeviceCrate;
use crate::error::{Error, Result};
use crate::link::{self, LinkError, Linker};
use crate::version::Need;

/// The shims of every crate of a build.
pub(crate) struct Shims {
    folders: Vec<Folder>,
    /// What the code generator is told of the same crates.
    pub crates: Vec<ShimCrate>,
}

/// Some shims of one file, compiled.
pub(crate) struct Part {
    /// The number of its crate.
    owner: usize,
    symbols: Vec<String>,
    object: Object,
}

/// The PTX of just these shims from `folder`, as a build would splice them in.
pub fn compile_shims(folder: &Path, symbols: &[impl AsRef<str>], target: Target) -> Result<String> {
    let shims = Shims::new(vec![(Folder::open(folder, Vec::new())?, None)])?;
    let mut wanted: BTreeSet<_> = symbols.iter().map(|s| s.as_ref().to_owned()).collect();
    let parts = shims.compile(&Tools::new(), &mut None, &wanted, target)?;
    wanted.retain(|symbol| !parts.iter().any(|part| part.symbols.contains(symbol)));
    if !wanted.is_empty() {
        return Err(LinkError::Undefined(wanted.into_iter().collect()).into());
    }
    let mut linker = Linker::empty(target);
    shims.link(&parts, &mut linker, &Foreign::default())?;
    Ok(linker.into_text())
}

fn private_name(symbol: &str, owner: usize) -> String {
    format!("{symbol}${owner}")
}

impl Shims {
    pub fn of(crates: &[DeviceCrate]) -> Result<Self> {
        let mut folders = Vec::new();
        for device_crate in crates {
            folders.extend(Folder::of(device_crate)?.map(|folder| (folder, Some(device_crate))));
        }
        Shims::new(folders)
    }

    fn new(folders: Vec<(Folder, Option<&DeviceCrate>)>) -> Result<Self> {
        let describe = |(_, c): &(Folder, Option<&DeviceCrate>)| {
            c.map_or_else(ShimCrate::default, |c| ShimCrate {
                title: format!("`{}` in {}", c.name, c.folder().display()),
                sources: c.sources.clone(),
                symbols: BTreeMap::new(),
            })
        };
        let mut crates: Vec<_> = folders.iter().map(describe).collect();
        let folders: Vec<_> = folders.into_iter().map(|(folder, _)| folder).collect();
        for folder in &folders {
            for symbol in folder.user_symbols()? {
                let owners = owners(&folders, symbol)?;
                for &(owner, _) in &owners {
                    let linked = match owners.len() {
                        1 => symbol.clone(),
                        _ => private_name(symbol, owner),
                    };
                    crates[owner].symbols.insert(symbol.clone(), linked);
                }
            }
        }
        Ok(Shims { folders, crates })
    }

    /// Compiles the shims among `undefined`, those that they call, and the files with checks. If that
    /// takes a toolkit and `cuda` is none, it is fetched and left there.
    pub fn compile(
        &self,
        tools: &Tools,
        cuda: &mut Option<Cuda>,
        undefined: &BTreeSet<String>,
        target: Target,
    ) -> Result<Vec<Part>> {
        let mut pending: BTreeMap<(usize, &Path), BTreeSet<String>> = BTreeMap::new();
        for (owner, folder) in self.folders.iter().enumerate() {
            let files = folder.files_with_checks()?.into_iter();
            pending.extend(files.map(|file| ((owner, file), BTreeSet::new())));
        }
        for linked in undefined {
            let (symbol, owner) = linked.rsplit_once('$').unwrap_or((linked, ""));
            if let Some(place) = self.find(symbol, owner.parse().ok())? {
                pending.entry(place).or_default().insert(symbol.to_owned());
            }
        }
        let mut parts: Vec<Part> = Vec::new();
        while let Some(((owner, file), symbols)) = pending.pop_first() {
            let cuda = match cuda {
                Some(cuda) => cuda,
                None => cuda.insert(tools.cuda()?),
            };
            let (folder, symbols) = (&self.folders[owner], Vec::from_iter(symbols));
            folder.check_toolkit(file, &symbols, cuda)?;
            let recipe = Recipe {
                file,
                symbols: &symbols,
                flags: &folder.flags,
                target,
                of_ptx_sys: folder.of_ptx_sys,
            };
            let object = recipe.object(tools, cuda)?;
            let imports = object.imports.clone();
            parts.push(Part {
                owner,
                symbols,
                object,
            });
            for symbol in imports {
                let has = |part: &Part| {
                    part.symbols.contains(&symbol) || part.object.exports.contains(&symbol)
                };
                if let Some(place) = self.find(&symbol, Some(owner))?
                    && !parts.iter().any(|part| part.owner == place.0 && has(part))
                {
                    pending.entry(place).or_default().insert(symbol);
                }
            }
        }
        Ok(parts)
    }

    /// The crate and file of the shim that `symbol` means in the crate `user`.
    fn find(&self, symbol: &str, user: Option<usize>) -> Result<Option<(usize, &Path)>> {
        let owners = owners(&self.folders, symbol)?;
        match owners.iter().find(|(owner, _)| Some(*owner) == user) {
            None if owners.len() > 1 => Err(self.ambiguous(symbol, owners.iter().map(|o| o.0))),
            own => Ok(own.or(owners.first()).copied()),
        }
    }

    fn ambiguous(&self, symbol: &str, owners: impl Iterator<Item = usize>) -> Error {
        let titles = Vec::from_iter(owners.map(|owner| &*self.crates[owner].title));
        Error::Invalid(format!(
            "`{symbol}` is defined by the shims of {}, so another crate cannot name it",
            titles.join(" and of ")
        ))
    }

    /// Adds the parts to the module, and checks their types against Rust's calls.
    pub fn link(&self, parts: &[Part], linker: &mut Linker, rust: &Foreign) -> Result<()> {
        let mut definers: BTreeMap<&String, BTreeSet<usize>> = BTreeMap::new();
        for part in parts {
            for symbol in &part.object.exports {
                definers.entry(symbol).or_default().insert(part.owner);
            }
        }
        for (owner, shim_crate) in self.crates.iter().enumerate() {
            for symbol in shim_crate.symbols.keys() {
                definers.entry(symbol).or_default().insert(owner);
            }
        }
        definers.retain(|_, owners| owners.len() > 1);
        for Part {
            owner,
            symbols,
            object,
        } in parts.iter().filter(|p| !p.symbols.is_empty())
        {
            let rename = |name: &mut String| {
                if definers
                    .get(name)
                    .is_some_and(|owners| owners.contains(owner))
                {
                    *name = private_name(name, *owner);
                }
            };
            let mut linked = symbols.clone();
            linked.iter_mut().for_each(rename);
            if definers.is_empty() {
                linker.add_shims(&object.ptx, &linked)?;
            } else {
                let mut module = link::parse(&object.ptx)?;
                module.visit_names_mut(&mut { rename });
                linker.add_shims(&module.to_string(), &linked)?;
            }
            for (symbol, linked) in symbols.iter().zip(&linked) {
                check_types(symbol, linked, object, rust)?;
            }
        }
        match linker
            .undefined()
            .iter()
            .find_map(|name| definers.get_key_value(name))
        {
            Some((symbol, owners)) => Err(self.ambiguous(symbol, owners.iter().copied())),
            None => Ok(()),
        }
    }

    /// What the parts were made from, and the folders in which a new shim may appear.
    pub fn inputs(&self, parts: &[Part]) -> Inputs {
        let mut inputs = Inputs::default();
        inputs
            .files
            .extend(self.folders.iter().map(|folder| folder.path.clone()));
        for Part { object, .. } in parts {
            inputs
                .files
                .extend(object.files.iter().map(|file| file.path.clone()));
            inputs.absent.extend(object.absent.iter().cloned());
        }
        inputs
    }
}

impl Part {
    /// The version of PTX that it needs, if it is linked.
    pub fn need(&self) -> Option<Need> {
        Need::declared(&self.object.ptx).filter(|_| !self.symbols.is_empty())
    }
}

/// Each crate that has the shim `symbol`, with its file.
fn owners<'a>(folders: &'a [Folder], symbol: &str) -> Result<Vec<(usize, &'a Path)>> {
    let mut owners = Vec::new();
    for (owner, folder) in folders.iter().enumerate() {
        owners.extend(folder.file_of(symbol)?.map(|file| (owner, file)));
    }
    Ok(owners)
}

fn check_types(symbol: &str, linked: &str, object: &Object, rust: &Foreign) -> Result<()> {
    let Some(cpp) = object
        .types
        .get(symbol)
        .and_then(|letters| types::signature(letters))
    else {
        return Ok(());
    };
    let mut calls = rust.calls.iter();
    match calls.find(|((name, called), _)| name == linked && !called.agrees_with(&cpp)) {
        Some(((_, called), place)) => Err(Error::Invalid(format!(
            "{place}: the types of the shim `{symbol}` differ: Rust has {called}, and C++ has {cpp}"
        ))),
        None => Ok(()),
    }
}
