//! Kernel crates made from text.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use ptx_build::{Build, ResourceCheck, Target};

use crate::carried::{carried, hash};
use crate::places::{repository, scratch};

/// The linked PTX of a crate whose `lib.rs` is `source`, and which depends on `ptx-sys`.
pub fn build(source: &str, target: Target) -> Result<String, String> {
    KernelCrate::new(source).ptx(target)
}

/// A crate that depends on `ptx-sys`. All share one target folder, so that compiles once a target.
#[derive(Hash)]
pub struct KernelCrate {
    files: Vec<(String, String)>,
    manifest_tail: String,
}

impl KernelCrate {
    /// A crate whose `lib.rs` is `source`.
    pub fn new(source: &str) -> Self {
        KernelCrate {
            files: vec![("src/lib.rs".into(), source.into())],
            manifest_tail: String::new(),
        }
    }

    /// Adds a file.
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.into(), text.into()));
        self
    }

    /// Adds lines to the manifest, which until then ends in `[dependencies]`.
    pub fn manifest(mut self, lines: &str) -> Self {
        self.manifest_tail += &format!("{lines}\n");
        self
    }

    /// Adds a file of shims.
    pub fn shims(self, source: &str) -> Self {
        self.file("shims/shims.cu", source)
            .manifest("[package.metadata.ptx]\nshims = \"shims\"")
    }

    fn id(&self) -> u64 {
        hash(self)
    }

    fn write(&self, folder: &Path, version: u64) -> io::Result<()> {
        let manifest = format!(
            "[package]\nname = \"kernels\"\nversion = \"0.0.{version}\"\nedition = \"2024\"\n\
             [workspace]\n[dependencies]\nptx-sys = {{ path = {:?} }}\n{}",
            repository().join("ptx-sys"),
            self.manifest_tail,
        );
        // With the workspace's versions, Cargo needs no registry.
        let lock = fs::read_to_string(repository().join("Cargo.lock"))?;
        let own = [("Cargo.toml".into(), manifest), ("Cargo.lock".into(), lock)];
        for (path, text) in self.files.iter().chain(&own) {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        Ok(())
    }

    /// Writes the crate to a folder named after its content, and returns that.
    pub fn folder(&self) -> PathBuf {
        let folder = scratch().join(format!("crates/{:016x}", self.id()));
        if folder.exists() {
            return folder;
        }
        fs::create_dir_all(scratch().join("crates")).unwrap();
        let draft = tempfile::tempdir_in(scratch()).unwrap();
        self.write(draft.path(), self.id()).unwrap();
        // Another test may have written the same crate meanwhile.
        let renamed = fs::rename(draft.path(), &folder);
        assert!(folder.exists(), "{renamed:?}");
        folder
    }

    /// Its build, to be given a target and other settings.
    pub fn build(&self) -> Build {
        build_of(&self.folder())
    }

    /// As [`KernelCrate::build`], in a folder of the caller's. Cargo keeps only the latest output
    /// for each folder, so many crates can be built there in turn without filling the disk.
    pub fn build_in(&self, folder: &Path) -> io::Result<Build> {
        self.write(folder, hash(folder))?;
        Ok(build_of(folder))
    }

    /// Its linked PTX.
    pub fn ptx(&self, target: Target) -> Result<String, String> {
        carried((self, target), || {
            let compiled = self.build().target(target).compile();
            Ok(compiled.map_err(|error| error.to_string())?.ptx().into())
        })
    }
}

fn build_of(folder: &Path) -> Build {
    Build::new(folder)
        .target_dir(scratch().join("device"))
        .resource_check(ResourceCheck::Off)
}
