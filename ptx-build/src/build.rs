//! The settings of a build, and its steps in order.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::thread;

use ptx_codegen::{Output, Panic};
use ptx_schema::Target;
use ptx_toolchain::{Cuda, Inputs, Ptxas, Rustc, Tools, process, write_atomically};

use crate::cargo::{self, Built};
use crate::codegen;
use crate::error::{Error, Result};
use crate::link::Linker;
use crate::package::DeviceShare;
use crate::record::{self, Record};
use crate::resources::{self, ResourceCheck, Resources};
use crate::shims::{Part, Shims};
use crate::sysroot::Sysroot;
use crate::version::{self, Need};

/// The crates whose lines are never the user's.
const LIBRARIES: [&str; 3] = ["ptx_sys", "ptx_device", "ptx_float"];

/// A build of one kernel crate.
#[derive(Clone)]
#[must_use]
pub struct Build {
    pub(crate) path: PathBuf,
    pub(crate) targets: Vec<Target>,
    pub(crate) features: Vec<String>,
    pub(crate) default_features: bool,
    pub(crate) panic: Panic,
    pub(crate) rustc_flags: Vec<String>,
    pub(crate) target_dir: Option<PathBuf>,
    pub(crate) tools: Tools,
    pub(crate) resource_check: ResourceCheck,
    pub(crate) report_resources: bool,
    pub(crate) prebuilt: Option<PathBuf>,
}

/// A kernel crate, compiled and linked for one target.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub(crate) target: Target,
    pub(crate) ptx: String,
    pub(crate) crate_name: String,
    pub(crate) records: Vec<Record>,
    /// The name and manifest of each crate that it depends on, however indirectly.
    pub(crate) dependencies: Vec<(String, PathBuf)>,
    pub(crate) cubin: Option<Cubin>,
    pub(crate) inputs: Inputs,
    /// Those of `inputs`.
    files: Vec<PathBuf>,
    /// Set if the crate is the device modules of a package.
    pub(crate) share: Option<DeviceShare>,
    pub(crate) warnings: String,
    pub(crate) resources: Vec<Resources>,
}

/// Machine code.
#[derive(Clone, Debug)]
pub(crate) struct Cubin {
    /// Which drivers load it depends on the toolkit that made it.
    pub toolkit_major: u32,
    pub bytes: Vec<u8>,
}

impl Build {
    /// A build of the crate with this folder or `Cargo.toml`. If its manifest lists
    /// `device-modules`, only those are built.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Build {
            path: path.into(),
            targets: Vec::new(),
            features: Vec::new(),
            default_features: true,
            panic: Panic::default(),
            rustc_flags: Vec::new(),
            target_dir: None,
            tools: Tools::new(),
            resource_check: ResourceCheck::default(),
            report_resources: false,
            prebuilt: None,
        }
    }

    /// Adds a target. With none, the build is for `sm_75`, whose code runs on every later GPU.
    pub fn target(mut self, target: Target) -> Self {
        if !self.targets.contains(&target) {
            self.targets.push(target);
        }
        self
    }

    /// Turns on a Cargo feature of the kernel crate.
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.features.push(name.into());
        self
    }

    /// Sets whether the kernel crate's default features are on.
    pub fn default_features(self, default_features: bool) -> Self {
        Build {
            default_features,
            ..self
        }
    }

    /// Sets what a panic does.
    pub fn panic(self, panic: Panic) -> Self {
        Build { panic, ..self }
    }

    /// Passes a flag to rustc for every device crate, such as `-Cdebug-assertions`.
    pub fn rustc_flag(mut self, flag: impl Into<String>) -> Self {
        self.rustc_flags.push(flag.into());
        self
    }

    /// Sets Cargo's folder for the device build, in place of `target/ptx`. Crates that share one
    /// compile their dependencies once.
    pub fn target_dir(self, folder: impl Into<PathBuf>) -> Self {
        let target_dir = Some(folder.into());
        Build { target_dir, ..self }
    }

    /// Sets where the tools come from, and whether they may be downloaded.
    pub fn tools(self, tools: Tools) -> Self {
        Build { tools, ..self }
    }

    /// Sets what is done about local memory, spills and serialised `wgmma`.
    pub fn resource_check(self, resource_check: ResourceCheck) -> Self {
        Build {
            resource_check,
            ..self
        }
    }

    /// Sets whether each kernel's registers, stack and spills are wanted, so that ptxas is fetched
    /// if need be. [`Build::generate`] then shows them.
    pub fn report_resources(self, report_resources: bool) -> Self {
        Build {
            report_resources,
            ..self
        }
    }

    /// Has a library carry its compiled kernels in this folder of its package.
    ///
    /// [`Build::generate`] fills it when `PTX_PREBUILD` is set. In a copy that `cargo package` made,
    /// it takes them from there, unless the sources or settings differ.
    pub fn prebuilt(self, folder: impl Into<PathBuf>) -> Self {
        let prebuilt = Some(folder.into());
        Build { prebuilt, ..self }
    }

    /// Compiles and links the crate for its one target.
    pub fn compile(&self) -> Result<Compiled> {
        match self.chosen_targets() {
            [target] => self.compile_for(*target),
            _ => Err(Error::Invalid(
                "`compile` takes one target: use `compile_all`".into(),
            )),
        }
    }

    /// Compiles and links the crate for each target.
    pub fn compile_all(&self) -> Result<Vec<Compiled>> {
        let targets = self.chosen_targets().iter();
        targets.map(|&target| self.compile_for(target)).collect()
    }

    fn chosen_targets(&self) -> &[Target] {
        if self.targets.is_empty() {
            &Target::ALL[..1]
        } else {
            &self.targets
        }
    }

    fn compile_for(&self, target: Target) -> Result<Compiled> {
        let tools = &self.tools;
        let manifest = match self.path.is_dir() {
            true => self.path.join("Cargo.toml"),
            false => self.path.clone(),
        };
        let manifest = fs_err::canonicalize(manifest)?;
        // Each of these waits for a program, and together they would be a tenth of a small build.
        let (rustc, cuda, workspace) = thread::scope(|scope| {
            let rustc = scope.spawn(|| tools.rustc());
            let cuda = tools.clone().downloads(false).cuda();
            let workspace = cargo::metadata(tools, &manifest);
            let rustc = rustc.join().unwrap_or_else(|panic| resume_unwind(panic));
            (rustc, cuda, workspace)
        });
        // Without a toolkit, only shims call for one, and then the pinned one comes.
        let mut cuda = match cuda {
            Err(ptx_toolchain::Error::MissingTool { .. }) => None,
            found => Some(found?),
        };
        cuda.iter().try_for_each(|cuda| cuda.check_target(target))?;
        let (workspace, rustc) = (workspace?, &rustc?);
        let target_dir = match &self.target_dir {
            Some(folder) => std::path::absolute(folder)?,
            None => workspace.target_directory.join("ptx").into(),
        };
        note_other_compiler(rustc);
        let _llvm = codegen::Loading::start(rustc);
        let sysroot = &Sysroot::get(tools, rustc)?;
        let share = DeviceShare::of(&workspace, &manifest, &target_dir)?;
        let (manifest, root_folder) = match &share {
            Some(share) => (share.write()?, share.generated.as_path()),
            None => (manifest, workspace.workspace_root.as_std_path()),
        };
        let Built {
            crates,
            mut inputs,
            mut warnings,
            kept: _kept,
        } = cargo::build(&cargo::Job {
            tools,
            manifest: &manifest,
            workspace: root_folder,
            features: &self.features,
            default_features: self.default_features,
            rustc_flags: &self.rustc_flags,
            rustc,
            sysroot,
            target_dir: &target_dir,
            target,
        })
        .map_err(|error| {
            share
                .iter()
                .fold(error, |error, share| share.explain(error))
        })?;
        let root = crates
            .first()
            .filter(|c| c.manifest == manifest)
            .ok_or_else(|| {
                Error::Invalid(format!("{} has no library for the GPU", manifest.display()))
            })?;

        let rlibs: Vec<_> = crates.iter().map(|c| c.rlib.clone()).collect();
        let libraries = crates
            .iter()
            .filter(|c| LIBRARIES.contains(&c.name.as_str()));
        let libraries: Vec<_> = libraries.map(|c| c.folder().join("src")).collect();
        let shims = Shims::of(&crates)?;
        let job = codegen::Job {
            target: codegen::known_to_llvm(target),
            version: version::for_llvm(codegen::known_to_llvm(target)),
            panic: self.panic,
            sysroot,
            rlibs: &rlibs,
            libraries: &libraries,
            shims: &shims.crates,
        };
        let Output {
            ptx: unlinked,
            foreign,
        } = codegen::emit_ptx(tools, rustc, &job)?;
        let (unlinked, records) =
            record::read(&unlinked).map_err(|error| Error::Invalid(error.to_string()))?;

        let mut linker = Linker::new(&unlinked, target)?;
        let marked = version::marked(&unlinked, target, cuda.as_ref())?;
        linker.require(marked.version);
        let parts = shims.compile(tools, &mut cuda, &linker.undefined(), target)?;
        shims.link(&parts, &mut linker, &foreign)?;
        linker.workarounds = codegen::workarounds(tools);
        let mut ptx = linker.finish(&records, target)?;
        if let Some(share) = &share {
            share.restore(&mut ptx, &mut warnings, &mut inputs);
        }

        let least = parts.iter().map(Part::need).fold(marked, Need::or_later);
        let enough = version::upper_bound(target, &foreign.assembly, cuda.as_ref());
        inputs.extend(shims.inputs(&parts));
        // What the build itself has written follows from the rest.
        inputs.files.retain(|file| !file.starts_with(&target_dir));
        inputs.absent.retain(|file| !file.starts_with(&target_dir));
        let mut compiled = Compiled {
            target,
            ptx: least.clone().or_later(Some(enough)).declare(&ptx),
            cubin: None,
            crate_name: root.name.clone(),
            records,
            dependencies: (crates[1..]
                .iter()
                .map(|c| (c.name.clone(), c.manifest.clone())))
            .collect(),
            files: inputs.files.iter().cloned().collect(),
            inputs,
            share,
            warnings,
            resources: Vec::new(),
        };
        self.assemble(&mut compiled, cuda, least)?;
        Ok(compiled)
    }

    /// Runs ptxas if it is wanted, for the lowest version from `least` on, the cubin and the resources.
    fn assemble(&self, compiled: &mut Compiled, found: Option<Cuda>, least: Need) -> Result<()> {
        let cuda = match (self.resource_check, self.report_resources) {
            (ResourceCheck::Off, false) => None,
            (ResourceCheck::Warn, false) => found,
            _ => Some(found.map_or_else(|| self.tools.cuda(), Ok)?),
        };
        let Some(cuda) = cuda else { return Ok(()) };
        let target = compiled.target;
        let ptxas = Ptxas::new(&cuda, target).verbose();
        let (ptx, report) = version::lowest(&ptxas, &cuda, &compiled.ptx, least)?;
        compiled.resources =
            resources::read(&report, &ptx).map_err(|error| version::explain(error, &cuda))?;
        let toolkit_major = cuda.version().major;
        compiled.cubin = report.cubin.map(|bytes| Cubin {
            toolkit_major,
            bytes,
        });
        compiled.ptx = ptx;
        let warnings = compiled.resources.iter().flat_map(Resources::warnings);
        let warnings: Vec<_> = warnings.map(|text| format!("{text} ({target})")).collect();
        match self.resource_check {
            ResourceCheck::Deny if !warnings.is_empty() => return Err(Error::Resources(warnings)),
            ResourceCheck::Warn => {
                let lines = warnings.iter().map(|text| format!("\nwarning: {text}"));
                compiled.warnings.extend(lines);
            }
            _ => {}
        }
        Ok(())
    }
}

fn note_other_compiler(rustc: &Rustc) {
    static ONCE: Once = Once::new();
    let Some(own) = rustc.in_place_of() else {
        return;
    };
    ONCE.call_once(|| {
        process::note(&format!(
            "device crates are built by Rust {}, since {own} is newer than any that ptx-rs is \
             tested with (PTX_RUSTC picks another compiler)",
            rustc.release()
        ));
    });
}

impl Compiled {
    /// The target.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The module, which any CUDA host can load.
    pub fn ptx(&self) -> &str {
        &self.ptx
    }

    /// The machine code that ptxas made of [`Compiled::ptx`], if it ran.
    pub fn cubin(&self) -> Option<&[u8]> {
        self.cubin.as_ref().map(|cubin| &*cubin.bytes)
    }

    /// rustc's warnings, as it printed them, and those about resources.
    pub fn warnings(&self) -> &str {
        self.warnings.trim_start()
    }

    /// What each kernel needs, or nothing if ptxas did not run.
    pub fn resources(&self) -> &[Resources] {
        &self.resources
    }

    /// The files and folders that it was made from.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.files
    }

    /// Writes the PTX, all at once or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write_atomically(path, &self.ptx)?)
    }
}
