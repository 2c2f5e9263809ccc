//! The CUDA C++ compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use ptx_schema::Target;

use crate::cache::link_folder;
use crate::cuda::Cuda;
use crate::error::Result;
use crate::process::stdout;
use crate::tools::Tools;

/// nvcc splits its arguments at commas, and pastes them into shell commands between double quotes.
const UNSAFE_FOR_NVCC: [char; 7] = ['$', '`', '"', '\'', '\\', ',', '\n'];

/// nvcc, set up for one target. The language is C++17 unless a flag names another.
#[derive(Clone)]
#[must_use]
pub struct Nvcc {
    tools: Tools,
    cuda: Cuda,
    target: Target,
    flags: Vec<OsString>,
}

/// A file compiled to PTX.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The PTX.
    pub ptx: String,
    /// The file, and what it included from outside the toolkit and the system.
    pub inputs: Vec<PathBuf>,
}

impl Nvcc {
    /// The nvcc of `cuda`, which runs with the variables of `tools`.
    pub fn new(tools: &Tools, cuda: &Cuda, target: Target) -> Result<Self> {
        Ok(Nvcc {
            tools: tools.clone(),
            cuda: cuda.clone(),
            target,
            flags: Vec::new(),
        })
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

    /// The PTX of `source`.
    pub fn ptx(&self, source: &str) -> Result<String> {
        let ptx = self.compile("-ptx", source)?;
        Ok(String::from_utf8_lossy(&ptx).into_owned())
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
        let mut command = self.command_with(|folder| scratch.harmless(folder))?;
        command.args([phase, "source.cu", "-o", "out"]);
        stdout(command.current_dir(scratch.path("")))?;
        Ok(fs::read(scratch.path("out"))?)
    }

    /// The PTX of `file` with the text `prelude` before it. nvcc runs in the file's folder.
    pub fn translate(&self, file: &Path, prelude: &str) -> Result<Translation> {
        let folder = file.parent().unwrap_or(file);
        let mut scratch = Scratch::new(folder)?;
        let [header, out, rule] = ["prelude.h", "out.ptx", "out.d"].map(|name| scratch.path(name));
        fs::write(&header, prelude)?;
        let mut command = self.command_with(|folder| scratch.harmless(folder))?;
        let mut source = file.to_owned();
        if file.to_string_lossy().contains(UNSAFE_FOR_NVCC) {
            // nvcc would follow a link to the file itself, and paste the real path.
            let name = file.file_name().unwrap_or_default();
            let linked = scratch.harmless(folder)?.join(name);
            source = scratch.path("source.cu");
            fs::write(&source, format!("#include \"{}\"\n", linked.display()))?;
        }
        command.args(["-ptx", "-include"]).arg(&header);
        command.args(["-MD", "-MT", "out", "-MF"]).arg(&rule);
        stdout(command.arg("-o").arg(&out).arg(source).current_dir(folder))?;

        let included = prerequisites(&fs::read_to_string(&rule)?).into_iter();
        let included = included.filter_map(|path| folder.join(path).canonicalize().ok());
        let fixed = [
            self.cuda.root(),
            &self.cuda.cccl(),
            Path::new("/usr/include"),
            Path::new("/usr/lib"),
            &scratch.path(""),
        ]
        .map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.into()));
        let inputs = included.filter(|path| !fixed.iter().any(|folder| path.starts_with(folder)));
        Ok(Translation {
            inputs: inputs.chain([file.to_owned()]).collect(),
            ptx: fs::read_to_string(&out)?,
        })
    }

    /// nvcc with every flag but its phase and files. `spell` gives the name for a folder of headers.
    fn command_with(&self, mut spell: impl FnMut(&Path) -> Result<PathBuf>) -> Result<Command> {
        let mut command = self.tools.command(self.cuda.nvcc());
        // `-arch=sm_90a` would also compile for plain sm_90, which lacks `wgmma`.
        let (real, ptx) = (
            self.target.to_string(),
            self.target.to_string().replace("sm_", "compute_"),
        );
        command.arg(format!("-gencode=arch={ptx},code={real}"));
        command.arg("-Wno-deprecated-gpu-targets");
        let named = self.tools.variable("CXX");
        let named = named.and_then(|name| self.tools.program(name));
        if let Some(host_compiler) = named.or_else(|| self.tools.program("c++")) {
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

/// The temporary folder of one run.
struct Scratch {
    folder: tempfile::TempDir,
    /// What relative paths start from.
    base: PathBuf,
    links: usize,
}

impl Scratch {
    fn new(base: &Path) -> Result<Self> {
        Ok(Scratch {
            folder: tempfile::tempdir()?,
            base: base.to_owned(),
            links: 0,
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
        self.links += 1;
        let link = self.path(&format!("folder{}", self.links));
        link_folder(&folder, &link)?;
        Ok(link)
    }
}

/// The files after the colon of a make rule.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\ ", "\0");
    let words = rule.split_whitespace().skip(1);
    let files = words.filter(|word| !matches!(*word, ":" | "\\"));
    files.map(|file| file.replace('\0', " ").into()).collect()
}
