//! The compiler of device crates, and the source of its `core`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::cache::{key, lock};
use crate::error::{Error, Result};
use crate::inputs::Stamp;
use crate::install::Package;
use crate::process::{announce, run_with_progress, stdout};
use crate::tools::{Policy, Tools, folder_holding};

/// The newest release that ptx-rs is tested with. A later one may break or miscompile kernels.
const NEWEST_TESTED: &str = "1.96.0";

/// The Rust compiler that builds device crates.
#[derive(Clone, Debug)]
pub struct Rustc {
    program: PathBuf,
    sysroot: PathBuf,
    identity: String,
    release: String,
    cargo: PathBuf,
    in_place_of: Option<String>,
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

    /// The Cargo that goes with it.
    pub fn cargo(&self) -> &Path {
        &self.cargo
    }

    /// The release of the user's own compiler, if that was too new to be used.
    pub fn in_place_of(&self) -> Option<&str> {
        self.in_place_of.as_deref()
    }

    /// Whether it is of a later minor release than any that ptx-rs is tested with.
    pub fn is_untested(&self) -> bool {
        let numbers = |release: &str| -> Vec<u32> {
            let parts = release.split('.').take(2);
            parts.map(|part| part.parse().unwrap_or(u32::MAX)).collect()
        };
        numbers(&self.release) > numbers(NEWEST_TESTED)
    }
}

impl Tools {
    /// The compiler of device crates: the one that `PTX_RUSTC` names, or else the user's own, unless
    /// that is newer than any tested one.
    #[doc(hidden)]
    pub fn rustc(&self) -> Result<Rustc> {
        if let Some(named) = self.variable("PTX_RUSTC") {
            let chosen = self.open_rustc(named.as_ref(), None);
            return chosen.map_err(|cause| Error::Invalid(format!("PTX_RUSTC: {cause}")));
        }
        let named = Path::new(self.variable("RUSTC").unwrap_or("rustc".as_ref()));
        let own = self.open_rustc(named, self.evident_sysroot())?;
        if !own.is_untested() {
            return Ok(Rustc {
                cargo: self.cargo(),
                ..own
            });
        }
        let in_place_of = Some(own.release);
        Ok(Rustc {
            in_place_of,
            ..self.newest_tested_rustc()?
        })
    }

    /// The user's own Cargo.
    #[doc(hidden)]
    pub fn cargo(&self) -> PathBuf {
        self.variable("CARGO").unwrap_or("cargo".as_ref()).into()
    }

    fn newest_tested_rustc(&self) -> Result<Rustc> {
        let standard_library = format!("rust-std-{}-unknown-linux-gnu", std::env::consts::ARCH);
        let package = Package {
            title: format!("Rust {NEWEST_TESTED} for device crates (200 MB)"),
            folder: format!("rust-{NEWEST_TESTED}"),
            conda: ["rust", &standard_library]
                .map(|name| format!("{name}={NEWEST_TESTED}"))
                .into(),
            // It would bring a C compiler, and the host has one.
            with_dependencies: false,
            wheels: &[],
            by_hand: "run `rustup toolchain install` for that release, \
                      or set PTX_RUSTC=rustc to use your own compiler untested",
        };
        let open = |folder: &Path| self.open_rustc(&folder.join("bin/rustc"), Some(folder));
        let rustup = self.program("rustup");
        let from_rustup = || {
            let mut command = self.command(rustup.as_ref()?);
            command.args(["run", NEWEST_TESTED, "rustc", "--print", "sysroot"]);
            let sysroot = stdout(command.env("RUSTUP_AUTO_INSTALL", "0")).ok()?;
            Some(PathBuf::from(sysroot.trim_end()))
        };
        // Asking rustup takes time, so a cached copy comes first.
        let installed = self.cache()?.folder(&package.folder).or_else(from_rustup);
        let tools = self.clone().policy(Policy::Compatible);
        let mut attempts = match tools.find(&package, installed, open) {
            Err(Error::MissingTool { attempts, .. }) => attempts,
            other => return other,
        };
        let install = ["toolchain", "install", NEWEST_TESTED, "--no-self-update"];
        let parts = ["--profile", "minimal", "--component", "rust-src"];
        let added = self.run_rustup(&package.title, [install, parts].concat());
        attempts.extend(added.err().map(|reason| reason.to_string()));
        from_rustup().map_or_else(|| Err(package.missing(attempts)), |folder| open(&folder))
    }

    /// Has rustup download `what`, if there is a rustup and downloads are on.
    fn run_rustup(&self, what: &str, arguments: Vec<impl AsRef<OsStr>>) -> Result<()> {
        let Some(rustup) = self.program("rustup").filter(|_| self.downloads) else {
            return Ok(());
        };
        let _lock = lock(&self.cache()?.path("store/rustup.lock"), what)?;
        announce(&format!(
            "downloading {what} with rustup (PTX_NO_DOWNLOAD=1 turns this off)"
        ));
        run_with_progress(self.command(rustup).args(arguments))
    }

    fn open_rustc(&self, named: &Path, sysroot: Option<&Path>) -> Result<Rustc> {
        let sysroot = match sysroot {
            Some(sysroot) => sysroot.to_owned(),
            None => (stdout(self.command(named).args(["--print", "sysroot"]))?.trim_end()).into(),
        };
        let real = sysroot.join("bin/rustc");
        let program = if real.is_file() { &real } else { named }.to_owned();
        let identity = self.remembered(
            &key([real.as_os_str().as_encoded_bytes()]),
            || Stamp::of(&real).map(|stamp| stamp.to_string()),
            || stdout(self.command(&program).arg("-vV")),
        )?;
        let release = identity.lines().find_map(|l| l.strip_prefix("release: "));
        let release = release
            .ok_or_else(|| Error::Invalid(format!("{} names no release", program.display())))?;
        let cargo = Some(sysroot.join("bin/cargo")).filter(|cargo| cargo.is_file());
        Ok(Rustc {
            cargo: cargo.unwrap_or_else(|| self.cargo()),
            in_place_of: None,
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
        let mut arguments = Vec::from(["component", "add", "rust-src"].map(OsStr::new));
        if let Some(toolchain) = rustc.sysroot.file_name() {
            arguments.extend(["--toolchain".as_ref(), toolchain]);
        }
        let added = self.run_rustup("rust-src", arguments);
        attempts.extend(added.err().map(|reason| reason.to_string()));
        open(&rustc.sysroot).map_err(|_| package.missing(attempts))
    }
}
