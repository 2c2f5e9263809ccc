//! A folder with all that a GPU run needs, for a machine that has only the driver.
//!
//! `run` is a copy of the program that wrote the bundle, and `files/` holds whatever that program
//! put there, each file compressed.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bzip2::Compression;
use bzip2::read::{BzDecoder, BzEncoder};
use fs_err as fs;
use ptx_records::Machine;
use ptx_toolchain::{process, write_atomically};

use crate::places::tools;

const MARK: (&str, &str) = ("bundle.txt", "ptx-rs bundle, version 1\n");
const NVCC: &str = "nvcc-version";
const FILES: &str = "files";
const EXTENSION: &str = "bz2";

/// A folder with all that a GPU run needs.
#[derive(Clone, Debug)]
pub struct Bundle {
    folder: PathBuf,
}

impl Bundle {
    /// An empty bundle, in a folder that is new, empty, or an older bundle.
    pub fn create(folder: &Path) -> Result<Self> {
        let bundle = Self::resume(folder)?;
        (bundle.files()?.iter()).try_for_each(|name| bundle.remove(name))?;
        Ok(bundle)
    }

    /// As [`Bundle::create`], but it keeps the files of an older bundle.
    pub fn resume(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        ensure!(
            folder.join(MARK.0).exists() || fs::read_dir(folder)?.next().is_none(),
            "{} holds other files: name a new folder for the bundle",
            folder.display()
        );
        write_atomically(folder.join(MARK.0), MARK.1)?;
        fs::create_dir_all(folder.join(FILES))?;
        let bundle = Self::open(folder)?;
        strip(&env::current_exe()?, &bundle.program())?;
        Ok(bundle)
    }

    /// A bundle that has been written.
    pub fn open(folder: &Path) -> Result<Self> {
        let mark = folder.join(MARK.0);
        ensure!(
            fs::read_to_string(&mark)?.trim() == MARK.1.trim(),
            "{}:1: not a bundle of version 1",
            mark.display()
        );
        let folder = std::path::absolute(folder)?;
        Ok(Bundle { folder })
    }

    /// The bundle of which this process is the `run`, if any.
    pub fn around_this_program() -> Result<Option<Self>> {
        let program = env::current_exe()?;
        let folder = program.parent().filter(|it| it.join(MARK.0).exists());
        folder.map(Self::open).transpose()
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its `run`.
    pub fn program(&self) -> PathBuf {
        self.folder.join(format!("run{}", env::consts::EXE_SUFFIX))
    }

    /// Tells the user what to do with it.
    pub fn announce(&self) {
        let program = self.program();
        println!(
            "on a machine with a Hopper GPU, start {}",
            program.display()
        );
    }

    /// The command that starts its `run` as a [worker](crate::Role::Worker).
    pub fn worker(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program());
        // Thousands of kernels that are run once would only churn the driver's cache.
        command.env("CUDA_CACHE_DISABLE", "1");
        command.args(["--worker", "--"]).args(arguments);
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(FILES).join(format!("{name}.{EXTENSION}"))
    }

    /// Adds or replaces a file, whole or not at all.
    pub fn put(&self, name: &str, content: &[u8]) -> Result<()> {
        let mut compressed = Vec::new();
        BzEncoder::new(content, Compression::best()).read_to_end(&mut compressed)?;
        Ok(write_atomically(self.path(name), compressed)?)
    }

    /// Adds a program.
    pub fn put_program(&self, name: &str, program: &Path) -> Result<()> {
        let stripped = tempfile::NamedTempFile::new()?.into_temp_path();
        strip(program, &stripped)?;
        self.put(name, &fs::read(&stripped)?)
    }

    /// Unpacks a program into `folder`, and returns its path.
    pub fn unpack(&self, name: &str, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(name);
        fs::write(&path, self.get(name)?)?;
        fs::set_permissions(&path, fs::metadata(self.program())?.permissions())?;
        Ok(path)
    }

    /// Notes the version of the nvcc that compiled its kernels, for [`Bundle::machine`].
    pub fn put_nvcc_version(&self) -> Result<()> {
        self.put(NVCC, tools().cuda()?.version().to_string().as_bytes())
    }

    /// The machine that it is running on, as records describe one.
    pub fn machine(&self) -> Result<Machine> {
        let text = process::stdout(Command::new("nvidia-smi").args(["--query", "--id=0"]))?;
        let field = |name: &str| {
            let mut fields = text.lines().filter_map(|line| line.split_once(':'));
            let found = fields.find(|(key, _)| key.trim() == name);
            let value = found.map(|(_, value)| value.trim().to_owned());
            value.with_context(|| format!("nvidia-smi does not give the {name}"))
        };
        Ok(Machine {
            card: field("Product Name")?,
            driver: field("Driver Version")?,
            ptxas: field("CUDA Version")?,
            nvcc: self.text(NVCC)?,
        })
    }

    /// Whether it has this file.
    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// A file's content.
    pub fn get(&self, name: &str) -> Result<Vec<u8>> {
        let (path, mut content) = (self.path(name), Vec::new());
        let read = BzDecoder::new(fs::File::open(&path)?).read_to_end(&mut content);
        read.with_context(|| format!("{} is damaged", path.display()))?;
        Ok(content)
    }

    /// A file's text.
    pub fn text(&self, name: &str) -> Result<String> {
        String::from_utf8(self.get(name)?)
            .with_context(|| format!("the bundle's {name} is no text"))
    }

    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        Ok(fs::remove_file(self.path(name))?)
    }

    /// The names of its files, in order.
    pub fn files(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.folder.join(FILES))? {
            let path = entry?.path();
            let name = path
                .file_stem()
                .filter(|_| path.extension() == Some(EXTENSION.as_ref()));
            names.extend(name.map(|name| name.to_string_lossy().into_owned()));
        }
        names.sort();
        Ok(names)
    }
}

/// Copies a program without its symbols, which are half its size.
fn strip(program: &Path, copy: &Path) -> Result<()> {
    process::stdout(Command::new("strip").arg("-o").args([copy, program]))?;
    Ok(())
}
