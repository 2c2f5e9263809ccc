//! A crate's shims: `.cu` files in one folder, in which each shim lies between
//! `#ifdef SHIM_<symbol>` and `#endif // SHIM_<symbol>`.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fs_err as fs;
use ptx_schema::PtxVersion;
use ptx_toolchain::{Cuda, CudaVersion};
use serde::Deserialize;

use crate::cargo::DeviceCrate;
use crate::error::{Error, Result};

/// A file with a block of this name has assertions, and is compiled even if no shim is called.
const CHECKS: &str = "CHECKS";

pub struct Folder {
    pub path: PathBuf,
    pub flags: Vec<String>,
    pub of_ptx_sys: bool,
    files: Vec<Source>,
}

struct Source {
    path: PathBuf,
    blocks: OnceCell<Blocks>,
}

/// The shims of a file, each with the PTX version that its first line says it needs.
type Blocks = BTreeMap<String, Option<PtxVersion>>;

impl Source {
    fn blocks(&self) -> Result<&Blocks> {
        if let Some(blocks) = self.blocks.get() {
            return Ok(blocks);
        }
        let text = fs::read(&self.path)?;
        let text = String::from_utf8_lossy(&text);
        let needs = |line: &str| {
            let (version, _) = line.split_once(PtxVersion::MARK)?.1.split_once(' ')?;
            PtxVersion::parse(version)
        };
        let block = |line| Some((opened_shim(line)?.to_owned(), needs(line)));
        let blocks = text.lines().filter_map(block);
        Ok(self.blocks.get_or_init(|| blocks.collect()))
    }
}

/// The shim whose block this line opens.
fn opened_shim(line: &str) -> Option<&str> {
    // A build script is not optimised, so the many lines of code are ruled out cheaply.
    if let [b'a'..=b'z' | b'}', ..] | [b' ', b' ', b'a'..=b'z', ..] | [b'#', b'e', ..] | [] =
        line.as_bytes()
    {
        return None;
    }
    let line = line.trim_start_matches('\u{feff}').trim_start();
    let name = line
        .strip_prefix("#ifdef")?
        .trim_start()
        .strip_prefix("SHIM_")?;
    name.split([' ', '\t', '\r', '/']).next()
}

impl Folder {
    /// The shims that the crate's build script or `[package.metadata.ptx]` names.
    pub fn of(device_crate: &DeviceCrate) -> Result<Option<Folder>> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Settings {
            shims: Option<PathBuf>,
            #[serde(default)]
            nvcc_flags: Vec<String>,
        }
        let DeviceCrate {
            manifest,
            script_variables,
            ..
        } = device_crate;
        let settings = if let Some(folder) = script_variables.get("PTX_SHIMS") {
            let flags = script_variables.get("PTX_NVCC_FLAGS").into_iter();
            let flags = flags.flat_map(|flags| flags.split_terminator('\x1f'));
            Settings {
                shims: Some(folder.into()),
                nvcc_flags: flags.map(String::from).collect(),
            }
        } else {
            // `cargo metadata` refuses a dependency that lies below a workspace and is no member of it.
            let text = fs::read_to_string(manifest)?;
            if !text.contains("shims") {
                return Ok(None);
            }
            let invalid = |cause: toml::de::Error| {
                let (manifest, cause) = (manifest.display(), cause.message());
                Error::Invalid(format!("{manifest}: in `package.metadata.ptx`: {cause}"))
            };
            let manifest: toml::Table = text.parse().map_err(invalid)?;
            let table = || manifest.get("package")?.get("metadata")?.get("ptx");
            let settings = table().cloned().map(Settings::deserialize).transpose();
            settings.map_err(invalid)?.unwrap_or_default()
        };
        let Some(folder) = settings.shims else {
            return Ok(None);
        };
        let folder = Folder::open(&device_crate.folder().join(folder), settings.nvcc_flags)?;
        let of_ptx_sys = device_crate.name == "ptx_sys";
        Ok(Some(Folder {
            of_ptx_sys,
            ..folder
        }))
    }

    pub fn open(path: &Path, flags: Vec<String>) -> Result<Self> {
        let path = fs::canonicalize(path)?;
        let mut files = Vec::new();
        for entry in fs::read_dir(&path)? {
            let (path, blocks) = (entry?.path(), OnceCell::new());
            if path.extension().is_some_and(|extension| extension == "cu") {
                files.push(Source { path, blocks });
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Folder {
            path,
            flags,
            of_ptx_sys: false,
            files,
        })
    }

    /// The file that has the shim `symbol`.
    pub fn file_of(&self, symbol: &str) -> Result<Option<&Path>> {
        for file in &self.files {
            // Those of `ptx-sys` are slow to read, and their symbols start with the file's name.
            let module = file.path.file_stem().unwrap_or_default().to_string_lossy();
            let may_have = !self.of_ptx_sys || symbol.starts_with(&format!("ptx_{module}_"));
            if may_have && file.blocks()?.contains_key(symbol) {
                return Ok(Some(&file.path));
            }
        }
        Ok(None)
    }

    /// Fails if one of `symbols`, which are in `file`, has an instruction that `cuda` lacks.
    pub fn check_toolkit(&self, file: &Path, symbols: &[String], cuda: &Cuda) -> Result<()> {
        let source = self.files.iter().find(|source| source.path == file);
        let blocks = source.map(Source::blocks).transpose()?;
        let needs = symbols
            .iter()
            .filter_map(|it| Some(((*blocks?.get(it)?)?, it)));
        let Some((version, symbol)) = needs.max().filter(|it| it.0 > cuda.version().ptx()) else {
            return Ok(());
        };
        let module = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = match symbol.strip_prefix(&format!("ptx_{module}_")) {
            Some(function) if self.of_ptx_sys => format!("ptx_sys::{module}::{function}"),
            _ => symbol.clone(),
        };
        let what = format!("`{name}` is PTX {version}, which");
        Err(cuda.lacks(&what, &CudaVersion::first_with(version)).into())
    }

    /// Every shim, unless they are those of `ptx-sys`.
    pub fn user_symbols(&self) -> Result<Vec<&String>> {
        let mut symbols = Vec::new();
        for file in self.files.iter().filter(|_| !self.of_ptx_sys) {
            symbols.extend(file.blocks()?.keys().filter(|&name| name != CHECKS));
        }
        Ok(symbols)
    }

    /// The files that every build compiles.
    pub fn files_with_checks(&self) -> Result<Vec<&Path>> {
        let mut paths = Vec::new();
        for file in self.files.iter().filter(|_| !self.of_ptx_sys) {
            paths.extend(file.blocks()?.contains_key(CHECKS).then_some(&*file.path));
        }
        Ok(paths)
    }
}
