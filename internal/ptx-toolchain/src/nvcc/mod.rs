//! The CUDA C++ compiler.

mod host;
mod search;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use ptx_schema::{PtxVersion, Target};

use crate::cache::{key, link};
use crate::cuda::{Cuda, virtual_architecture};
use crate::error::{Error, Result};
use crate::inputs::{Inputs, Stamp, prerequisites};
use crate::process::stdout;
use crate::ptxas::Ptxas;
use crate::tools::Tools;

/// nvcc splits its arguments at commas, and pastes them into shell commands between double quotes.
const UNSAFE_FOR_NVCC: [char; 7] = ['$', '`', '"', '\'', '\\', ',', '\n'];

/// The variables that may change what nvcc makes. It is given no others but [`PLUMBING`], so that
/// [`Nvcc::identity`] is complete.
const SETTINGS: [&str; 7] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
];

/// The variables that programs need to start at all.
const PLUMBING: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "HOME", "TMPDIR"];

/// nvcc, set up for one target. The language is C++17 unless a flag names another.
#[derive(Clone)]
#[must_use]
pub struct Nvcc {
    tools: Tools,
    cuda: Cuda,
    target: Target,
    host_compiler: Option<PathBuf>,
    host_headers: PathBuf,
    flags: Vec<OsString>,
}

/// A file compiled to PTX.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The PTX.
    pub ptx: String,
    /// The compilers, every file that they read, and every place where a header was not.
    pub inputs: Inputs,
    /// Those of the files that belong neither to the toolkit nor to the system.
    pub own_files: Vec<PathBuf>,
    /// The stamp of each file, taken after the run.
    pub stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether no file was saved during the run, so that the stamps are of what nvcc read.
    pub is_settled: bool,
}

/// From 13.1 on nvcc keeps `volatile` on a thread's own memory, where it changes no result and needs PTX 9.1.
fn for_older_drivers(ptx: &str) -> String {
    ptx.replace(".volatile.local.", ".local.")
}

impl Nvcc {
    /// The nvcc of `cuda`, which runs with the variables of `tools`.
    pub fn new(tools: &Tools, cuda: &Cuda, target: Target) -> Result<Self> {
        let named = tools.variable("CXX").and_then(|name| tools.program(name));
        let host_compiler = named.or_else(|| tools.program("c++"));
        Ok(Nvcc {
            host_compiler: host_compiler.filter(|_| tools.variable("NVCC_CCBIN").is_none()),
            host_headers: host::headers(tools)?,
            tools: tools.clone(),
            cuda: cuda.clone(),
            target,
            flags: Vec::new(),
        })
    }

    /// The host's compiler, unless nvcc is left to choose one.
    pub fn host_compiler(&self) -> Option<&Path> {
        self.host_compiler.as_deref()
    }

    /// Adds flags.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Adds a folder of headers.
    pub fn include(self, folder: impl AsRef<Path>) -> Self {
        let flag = OsString::from_iter(["-I".as_ref(), folder.as_ref().as_os_str()]);
        self.flags([flag])
    }

    /// The PTX of `source`. nvcc declares its own version, and this declares the one that every
    /// driver of CUDA 13 takes, unless the code needs more.
    pub fn ptx(&self, source: &str) -> Result<String> {
        let ptx = for_older_drivers(&String::from_utf8_lossy(&self.compile("-ptx", source)?));
        let own = self.cuda.version().ptx();
        if own <= PtxVersion::CUDA_13 {
            return Ok(ptx);
        }
        let [own, usual] = [own, PtxVersion::CUDA_13].map(|it| format!(".version {it}"));
        let lowered = ptx.replacen(&own, &usual, 1);
        let report = Ptxas::new(&self.cuda, self.target)
            .check_only()
            .run(&lowered)?;
        Ok(report.cubin.map_or(ptx, |_| lowered))
    }

    /// `source` as the preprocessor leaves it for the device.
    pub fn preprocessed(&self, source: &str) -> Result<String> {
        let text = self.compile("-E", source)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// The cubin of `source`.
    pub fn cubin(&self, source: &str) -> Result<Vec<u8>> {
        self.compile("-cubin", source)
    }

    /// A shared library with the host and device code of `source`.
    pub fn shared_library(&self, source: &str) -> Result<Vec<u8>> {
        let libraries = self.cuda.root().join("lib");
        let flags = ["-Xcompiler=-fPIC".into(), "-L".into(), libraries];
        self.clone().flags(flags).compile("-shared", source)
    }

    /// The command that compiles `file` to `out`, for a caller that times it. `phase` is a flag such
    /// as `-ptx`.
    pub fn command(&self, phase: &str, file: &Path, out: &Path) -> Result<Command> {
        let mut command = self.command_with(|folder| Ok(folder.to_owned()))?;
        command.arg(phase).arg(file).arg("-o").arg(out);
        Ok(command)
    }

    fn compile(&self, phase: &str, source: &str) -> Result<Vec<u8>> {
        let mut scratch = Scratch::new(&std::env::current_dir()?)?;
        fs::write(scratch.path("source.cu"), source)?;
        let folder = scratch.path("");
        self.run(
            &mut scratch,
            &folder,
            &[phase, "source.cu", "-o", "out"].map(OsStr::new),
        )?;
        Ok(fs::read(scratch.path("out"))?)
    }

    /// A name for all that decides its output, but for the files that [`Nvcc::translate`] reports.
    pub fn identity(&self) -> Result<String> {
        let command = self.command_with(|folder| Ok(folder.to_owned()))?;
        let settings = SETTINGS.map(|name| self.tools.variable(name).unwrap_or_default());
        let parts = [command.get_program()].into_iter().chain(settings);
        let parts = parts.chain(command.get_args());
        Ok(key(parts.map(OsStr::as_encoded_bytes)))
    }

    /// The PTX of `file`, between the texts `before` and `after`. nvcc runs in the file's folder.
    pub fn translate(&self, before: &str, file: &Path, after: &str) -> Result<Translation> {
        let folder = file.parent().unwrap_or(file);
        let mut scratch = Scratch::new(folder)?;
        let [source, out, rule] = ["shims.cu", "out.ptx", "out.d"].map(|name| scratch.path(name));
        let included = scratch
            .harmless(folder)?
            .join(file.file_name().unwrap_or_default());
        fs::write(
            &source,
            format!("{before}\n#include \"{}\"\n{after}\n", included.display()),
        )?;
        let start = Stamp::of(&source).map(|stamp| stamp.changed);
        let flags = ["-ptx", "--frandom-seed=1", "-MD", "-MT", "out", "-MF"].map(OsStr::new);
        let files = [rule.as_ref(), "-o".as_ref(), out.as_ref(), source.as_ref()];
        self.run(&mut scratch, folder, &[&flags[..], &files].concat())?;

        let headers = prerequisites(&fs::read_to_string(&rule)?).into_iter();
        let headers = headers.filter(|path| *path != source);
        let headers: Vec<_> = headers.map(|path| scratch.restore(&path)).collect();
        let own_files = headers.iter().filter(|path| !self.is_provided(path));
        let own_files: Vec<_> = own_files.cloned().collect();
        let settings = SETTINGS.iter().filter_map(|name| self.tools.variable(name));
        let texts = settings.chain(self.flags.iter().map(OsString::as_os_str));
        let texts = texts.map(|text| text.to_string_lossy().into_owned());
        let named = search::named_paths(texts.collect(), folder);
        let (mut inputs, passed_over) = search::inputs(&headers, &own_files, named);
        inputs.files.extend(headers);
        inputs.files.insert(self.cuda.nvcc());
        inputs.files.extend(self.host_compiler.clone());

        let stamps = inputs.files.iter().map(|f| (f.clone(), Stamp::of(f)));
        let stamps: Vec<_> = stamps.collect();
        let passed_over = passed_over.iter().filter(|path| path.is_file());
        let all = stamps.iter().map(|(_, stamp)| *stamp);
        let mut all = all.chain(passed_over.map(|path| Stamp::of(path)));
        Ok(Translation {
            is_settled: all.all(|stamp| stamp.is_some_and(|s| Some(s.changed) < start)),
            ptx: for_older_drivers(&without_path_hashes(&fs::read_to_string(&out)?)),
            inputs,
            own_files,
            stamps,
        })
    }

    /// Whether `header` came with the toolkit, the host's compiler or the system.
    fn is_provided(&self, header: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let (header, cccl) = (real(header), self.cuda.cccl());
        let system = ["/usr/include", "/usr/lib"].map(Path::new);
        let mut folders = [self.cuda.include(), &cccl, &self.host_headers]
            .into_iter()
            .chain(system);
        folders.any(|folder| header.starts_with(real(folder)))
    }

    /// Runs it in `folder`. cuRAND's headers are fetched only for code that turns out to want them.
    fn run(&self, scratch: &mut Scratch, folder: &Path, arguments: &[&OsStr]) -> Result<()> {
        let mut attempt = |nvcc: &Nvcc| {
            let mut command = nvcc.command_with(|folder| scratch.harmless(folder))?;
            stdout(command.args(arguments).current_dir(folder)).map(drop)
        };
        match attempt(self) {
            Err(Error::Program { output, .. }) if output.contains("fatal error: curand") => {
                attempt(&self.clone().include(self.tools.curand()?))
            }
            outcome => outcome,
        }
    }

    /// nvcc with every flag but its phase and files. `spell` gives the name for a folder of headers.
    fn command_with(&self, mut spell: impl FnMut(&Path) -> Result<PathBuf>) -> Result<Command> {
        let mut command = Command::new(self.cuda.nvcc());
        command.env_clear();
        for name in SETTINGS.into_iter().chain(PLUMBING) {
            command.envs(self.tools.variable(name).map(|value| (name, value)));
        }
        // `-arch=sm_90a` would also compile for plain sm_90, which lacks `wgmma`.
        let (target, architecture) = (self.target, virtual_architecture(self.target));
        command.arg(format!("-gencode=arch={architecture},code={target}"));
        command.arg("-Wno-deprecated-gpu-targets").args(host::FLAGS);
        command.arg("-I").arg(spell(&self.host_headers)?);
        if let Some(host_compiler) = &self.host_compiler {
            command.arg("-ccbin").arg(host_compiler);
        }
        let mut texts = self.flags.iter().filter_map(|flag| flag.to_str());
        if !texts.any(|flag| flag.starts_with("-std") || flag.starts_with("--std")) {
            command.arg("-std=c++17");
        }
        for flag in &self.flags {
            let folder = flag.to_str().and_then(|flag| flag.strip_prefix("-I"));
            match folder.filter(|folder| !folder.is_empty()) {
                Some(folder) => command.arg("-I").arg(spell(folder.as_ref())?),
                None => command.arg(flag),
            };
        }
        if !self.cuda.cccl().starts_with(self.cuda.include()) {
            command.arg("-I").arg(spell(&self.cuda.cccl())?);
        }
        Ok(command)
    }
}

/// nvcc names what is `static` after a hash of the path of `shims.cu`, which differs in each run.
fn without_path_hashes(ptx: &str) -> String {
    const FILE: &str = "_8_shims_cu";
    let pieces = ptx.split_inclusive(FILE).map(|piece| {
        let head = piece.strip_suffix(FILE);
        match head.and_then(|head| head.get(..head.len().checked_sub(8)?)) {
            Some(head) => format!("{head}00000000{FILE}"),
            None => piece.to_owned(),
        }
    });
    pieces.collect()
}

/// The temporary folder of one run.
struct Scratch {
    folder: tempfile::TempDir,
    /// What relative paths start from.
    base: PathBuf,
    /// Each link, and the folder that it stands for.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Scratch {
    fn new(base: &Path) -> Result<Self> {
        Ok(Scratch {
            folder: tempfile::tempdir()?,
            base: base.to_owned(),
            links: Vec::new(),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A name for `folder` that survives nvcc's shell.
    fn harmless(&mut self, folder: &Path) -> Result<PathBuf> {
        let folder = self.base.join(folder);
        if !folder.to_string_lossy().contains(UNSAFE_FOR_NVCC) {
            return Ok(folder);
        }
        let link = self.path(&format!("folder{}", self.links.len()));
        self::link(&folder, &link)?;
        self.links.push((link.clone(), folder));
        Ok(link)
    }

    /// The lasting name of a path that nvcc reports.
    fn restore(&self, path: &Path) -> PathBuf {
        let mut links = self.links.iter();
        let linked =
            links.find_map(|(link, folder)| Some(folder.join(path.strip_prefix(link).ok()?)));
        linked.unwrap_or_else(|| self.base.join(path))
    }
}
