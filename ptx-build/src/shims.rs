//! Compiles the C++ shims that a kernel calls, and no others.
//!
//! A crate's shims are `.cu` files in one folder. Each shim lies between `#ifdef SHIM_<symbol>` and
//! `#endif // SHIM_<symbol>`.

use fs_err as fs;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ptx_schema::Target;
use ptx_toolchain::{Cuda, Nvcc, Tools, Translation, key, write_atomically};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::link::{LinkError, Linker};

const FLAGS: [&str; 2] = ["-rdc=true", "-O3"];

/// The shims of `ptx-sys` that each stand for some inline assembly.
const ASSEMBLY_SHIMS: &str = "cuda_ptx.cu";

/// A folder of shims.
pub(crate) struct Shims {
    folder: PathBuf,
    flags: Vec<String>,
    /// The smallest first: a few are large, slow to search, and seldom wanted.
    files: Vec<Source>,
    /// Whether they are those of `ptx-sys`, which all compile with the pinned toolkit.
    of_ptx_sys: bool,
}

struct Source {
    path: PathBuf,
    text: String,
    symbols: OnceCell<BTreeSet<String>>,
}

impl Source {
    /// Those that it can define.
    fn symbols(&self) -> &BTreeSet<String> {
        let opened = || self.text.lines().filter_map(opened_shim).map(str::to_owned);
        self.symbols.get_or_init(|| opened().collect())
    }
}

/// Some shims of one file, compiled.
pub(crate) struct Object {
    pub symbols: Vec<String>,
    pub ptx: String,
    pub inputs: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    /// The file and what it included from outside the toolkit and the system, with their digests.
    inputs: BTreeMap<PathBuf, String>,
    ptx: String,
}

/// The PTX of just these shims from `folder`, as a build would splice them in.
pub fn compile_shims(folder: &Path, symbols: &[impl AsRef<str>], target: Target) -> Result<String> {
    let (shims, tools) = (Shims::open(folder, Vec::new())?, Tools::new());
    let mut wanted: BTreeSet<_> = symbols.iter().map(|s| s.as_ref().to_owned()).collect();
    let mut linker = Linker::empty(target);
    let mut cuda = None;
    while let Some(object) = shims.compile_some(&tools, &mut cuda, &wanted, target)? {
        wanted.retain(|symbol| !object.symbols.contains(symbol));
        linker.add_shims(&object.ptx, &object.symbols)?;
    }
    match wanted.is_empty() {
        true => Ok(linker.into_text()),
        false => Err(LinkError::Undefined(wanted.into_iter().collect()).into()),
    }
}

impl Shims {
    pub fn open(folder: &Path, flags: Vec<String>) -> Result<Self> {
        let folder = fs::canonicalize(folder)?;
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "cu") {
                files.push(Source {
                    text: fs::read_to_string(&path)?,
                    path,
                    symbols: OnceCell::new(),
                });
            }
        }
        files.sort_by_key(|file| (file.text.len(), file.path.clone()));
        Ok(Shims {
            folder,
            flags,
            files,
            of_ptx_sys: false,
        })
    }

    pub fn of_ptx_sys(self, of_ptx_sys: bool) -> Self {
        Shims { of_ptx_sys, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Compiles all of `wanted` that the first file with any of them has. If that takes a toolkit
    /// and `cuda` is none, it is fetched and left there.
    pub fn compile_some(
        &self,
        tools: &Tools,
        cuda: &mut Option<Cuda>,
        wanted: &BTreeSet<String>,
        target: Target,
    ) -> Result<Option<Object>> {
        let mut sources = self.files.iter().filter(|_| !wanted.is_empty());
        let Some(source) = sources.find(|source| !source.symbols().is_disjoint(wanted)) else {
            return Ok(None);
        };
        let file = &source.path;
        let symbols: Vec<_> = source.symbols().intersection(wanted).cloned().collect();
        let cuda = match cuda {
            Some(cuda) => cuda,
            None => cuda.insert(tools.cuda()?),
        };
        let recipe = [
            file.display().to_string(),
            cuda.to_string(),
            cuda.cccl().display().to_string(),
            target.to_string(),
        ];
        let recipe = recipe.iter().chain(&self.flags).chain(&symbols);
        let name = key(recipe.map(String::as_str).chain(FLAGS));
        let path = tools.cache()?.path(&format!("shims/{name}.json"));

        let cached = fs::read(&path)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let entry = match cached.filter(CacheEntry::is_fresh) {
            Some(entry) => entry,
            None => {
                let entry = self.compile(tools, cuda, file, &symbols, target)?;
                // Only a path that is not UTF-8 fails here, and that merely goes uncached.
                if let Ok(json) = serde_json::to_string(&entry) {
                    write_atomically(&path, &json)?;
                }
                entry
            }
        };
        Ok(Some(Object {
            symbols,
            ptx: entry.ptx,
            inputs: entry.inputs.into_keys().collect(),
        }))
    }

    fn compile(
        &self,
        tools: &Tools,
        cuda: &Cuda,
        file: &Path,
        symbols: &[String],
        target: Target,
    ) -> Result<CacheEntry> {
        // Thousands of `-D` would not fit in the one shell command that nvcc makes of them.
        let selection = symbols.iter().map(|name| format!("#define SHIM_{name}\n"));
        let nvcc = Nvcc::new(tools, cuda, target)?
            .flags(FLAGS)
            .flags(&self.flags);
        let compiled = nvcc.translate(file, &String::from_iter(selection));
        if self.of_ptx_sys && !cuda.has_pinned_headers() {
            let lacking = match &compiled {
                Ok(output) if file.ends_with(ASSEMBLY_SHIMS) => hollow(&output.ptx, symbols),
                Err(ptx_toolchain::Error::Program { output, .. }) => blamed(output, file)?,
                _ => BTreeSet::new(),
            };
            if !lacking.is_empty() {
                return Err(cuda.lacks_pinned(&rust_paths(file, &lacking)).into());
            }
        }
        let Translation { ptx, inputs } = compiled?;
        let inputs = inputs
            .into_iter()
            .map(|path| Ok((path.clone(), digest(&path)?)));
        Ok(CacheEntry {
            inputs: inputs.collect::<Result<_>>()?,
            ptx,
        })
    }
}

/// The shims of `file` that hold a line which nvcc's `complaints` name.
fn blamed(complaints: &str, file: &Path) -> Result<BTreeSet<String>> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let numbers = complaints.lines().filter_map(|line| {
        let place = match line.split_once("): error") {
            Some((place, _)) => place.rsplit_once('(')?,
            None => {
                let (number, path) = line.split_once("at line ")?.1.split_once(" of ")?;
                (path.trim_end(), number)
            }
        };
        place.0.ends_with(&*name).then(|| place.1.parse().ok())?
    });
    let text = fs::read_to_string(file)?;
    let shim_at = |number: usize| text.lines().take(number).filter_map(opened_shim).last();
    Ok(numbers.filter_map(shim_at).map(str::to_owned).collect())
}

/// Those of `symbols` whose PTX has no inline assembly. A header's guards may leave a function empty
/// without a word, as those of CUDA 13.2 do for `tcgen05.mma.kind::i8`.
fn hollow(ptx: &str, symbols: &[String]) -> BTreeSet<String> {
    let bodies = ptx.split(".visible .func").skip(1);
    let bodies = bodies.filter(|body| !body.contains("// begin inline asm"));
    let heads = bodies.filter_map(|body| body.lines().next());
    let words = heads.flat_map(|head| head.split([' ', '(']).map(str::to_owned));
    words.filter(|word| symbols.contains(word)).collect()
}

/// The wrappers of `ptx-sys` in front of `symbols`, whose shims are in `file`.
fn rust_paths(file: &Path, symbols: &BTreeSet<String>) -> String {
    let module = file.file_stem().unwrap_or_default().to_string_lossy();
    let (shim, wrapper) = (format!("ptx_{module}_"), format!("ptx_sys::{module}::"));
    let paths = symbols
        .iter()
        .map(|symbol| symbol.replacen(&shim, &wrapper, 1));
    let each = if symbols.len() > 1 { "each of " } else { "" };
    format!("{each}`{}`", Vec::from_iter(paths).join("`, `"))
}

fn opened_shim(line: &str) -> Option<&str> {
    line.trim().strip_prefix("#ifdef SHIM_")
}

fn digest(path: &Path) -> Result<String> {
    Ok(key([fs::read(path)?]))
}

impl CacheEntry {
    fn is_fresh(&self) -> bool {
        let mut inputs = self.inputs.iter();
        inputs.all(|(path, then)| digest(path).is_ok_and(|now| now == *then))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shim_without_its_instruction_is_found() {
        let ptx = ".visible .func  (.param .b32 func_retval0) whole(\n)\n{ // begin inline asm\n}\n\
                   .visible .func empty()\n{\nret;\n}\n.visible .func helper(\n)\n{\n}";
        let hollow = super::hollow(ptx, &["whole".into(), "empty".into()]);
        assert_eq!(Vec::from_iter(hollow), ["empty"]);
    }
}
