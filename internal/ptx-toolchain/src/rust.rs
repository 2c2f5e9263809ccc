//! rustc and the source of `core`.

use std::path::{Path, PathBuf};

use crate::cache::lock;
use crate::error::{Error, Result};
use crate::install::Package;
use crate::process::{announce, run_with_progress, stdout};
use crate::tools::{Policy, Tools, folder_holding};

/// The Rust compiler in use.
#[derive(Clone, Debug)]
pub struct Rustc {
    program: PathBuf,
    sysroot: PathBuf,
    identity: String,
    release: String,
}

impl Rustc {
    /// The compiler itself, not rustup's proxy, so it is the same in every folder.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The release, such as `1.95.0` or `1.97.0-nightly`.
    pub fn release(&self) -> &str {
        &self.release
    }

    /// The folder of its libraries.
    pub fn sysroot(&self) -> &Path {
        &self.sysroot
    }

    /// All of `rustc -vV`, which tells any two compilers apart.
    pub fn identity(&self) -> &str {
        &self.identity
    }
}

impl Tools {
    /// The compiler that `RUSTC` names, or else the one on `PATH`.
    #[doc(hidden)]
    pub fn rustc(&self) -> Result<Rustc> {
        let named = PathBuf::from(self.variable("RUSTC").unwrap_or("rustc".as_ref()));
        let sysroot = match self.evident_sysroot() {
            Some(sysroot) => sysroot.to_owned(),
            None => (stdout(self.command(&named).args(["--print", "sysroot"]))?.trim_end()).into(),
        };
        let program = Some(sysroot.join("bin/rustc")).filter(|real| real.is_file());
        let program = program.unwrap_or(named);
        let identity = stdout(self.command(&program).arg("-vV"))?;
        let release = identity.lines().find_map(|l| l.strip_prefix("release: "));
        let release = release
            .ok_or_else(|| Error::Invalid(format!("{} names no release", program.display())))?;
        Ok(Rustc {
            release: release.to_owned(),
            program,
            sysroot,
            identity,
        })
    }

    /// The toolchain that rustup has already chosen, as it has for a build script or `cargo ptx`.
    /// Asking again would take a tenth of a small build.
    fn evident_sysroot(&self) -> Option<&Path> {
        self.variable("RUSTUP_TOOLCHAIN")?;
        let sysroot = Path::new(self.variable("CARGO")?).ancestors().nth(2)?;
        let rustc = sysroot.join("bin/rustc");
        let is_chosen = (self.variable("RUSTC")).is_none_or(|named| named == rustc);
        (is_chosen && rustc.is_file() && sysroot.join("lib/rustlib").is_dir()).then_some(sysroot)
    }

    /// The `library` folder of `rustc`'s own source. Only the exact release fits, under any policy.
    #[doc(hidden)]
    pub fn rust_src(&self, rustc: &Rustc) -> Result<PathBuf> {
        let release = rustc.release();
        let is_stable = !release.contains('-');
        let package = Package {
            title: format!("rust-src {release} (55 MB)"),
            folder: format!("rust-src-{release}"),
            conda: Vec::from_iter(is_stable.then(|| format!("rust-src={release}"))),
            with_dependencies: false,
            wheels: &[],
            by_hand: "run `rustup component add rust-src`, \
                      or set RUST_SRC_PATH to the `library` folder of this compiler's source",
        };
        let open = |folder: &Path| {
            let places = ["lib/rustlib/src/rust/library", ""];
            folder_holding(folder, &places, "core/src/lib.rs")
        };
        // An editor's RUST_SRC_PATH may belong to another compiler, so the compiler's own wins.
        let named = self.variable("RUST_SRC_PATH").map(PathBuf::from);
        let candidates = [rustc.sysroot.clone()].into_iter().chain(named);
        let tools = self.clone().policy(Policy::Compatible);
        let mut attempts = match tools.find(&package, candidates, open) {
            Err(Error::MissingTool { attempts, .. }) => attempts,
            other => return other,
        };
        if let Some(rustup) = self.program("rustup").filter(|_| self.downloads) {
            let lock_file = self.cache()?.path("store/rustup.lock");
            let _lock = lock(&lock_file, "rust-src")?;
            announce("downloading rust-src with rustup (PTX_NO_DOWNLOAD=1 turns this off)");
            let mut command = self.command(rustup);
            command.args(["component", "add", "rust-src"]);
            if let Some(toolchain) = rustc.sysroot.file_name() {
                command.arg("--toolchain").arg(toolchain);
            }
            match run_with_progress(&mut command).and_then(|()| open(&rustc.sysroot)) {
                Ok(library) => return Ok(library),
                Err(reason) => attempts.push(reason.to_string()),
            }
        }
        Err(package.missing(attempts))
    }
}
