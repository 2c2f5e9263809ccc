//! Hands a build's rlibs to the code generator.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use ptx_codegen::{Input, Llvm, Output, Panic, ShimCrate};
use ptx_schema::{PtxVersion, Target};
use ptx_toolchain::{Rustc, Tools};

use crate::error::{Error, Result};
use crate::sysroot::{self, Sysroot};

pub(crate) struct Job<'a> {
    pub target: Target,
    /// LLVM refuses one that is older than the target.
    pub version: PtxVersion,
    pub panic: Panic,
    pub sysroot: &'a Sysroot,
    pub rlibs: &'a [PathBuf],
    /// Folders of source whose lines mean nothing to the user.
    pub libraries: &'a [PathBuf],
    pub shims: &'a [ShimCrate],
}

/// `target`, or for one that is newer than rustc's LLVM, the latest that it includes.
pub(crate) fn known_to_llvm(target: Target) -> Target {
    match target {
        Target::SM_107 => Target::SM_103,
        Target::SM_107F | Target::SM_107A => Target::SM_103F,
        known => known,
    }
}

pub(crate) fn emit_ptx(tools: &Tools, rustc: &Rustc, job: &Job) -> Result<Output> {
    let job = ptx_codegen::Job {
        target: job.target.to_string(),
        version: (job.version.major.into(), job.version.minor.into()),
        panic: job.panic,
        workarounds: workarounds(tools),
        crates: job.rlibs.iter().cloned().map(Input::Rlib).collect(),
        core: Some(job.sysroot.core()),
        libraries: [job.libraries, &[sysroot::SOURCE_PREFIX.into()]].concat(),
        shims: job.shims.to_vec(),
    };
    ptx_codegen::emit_ptx(llvm(rustc)?, job).map_err(|error| Error::Invalid(error.to_string()))
}

/// Whether known faults of LLVM and ptxas are worked around. Tests turn that off to see them.
pub(crate) fn workarounds(tools: &Tools) -> bool {
    (tools.variable("PTX_NO_WORKAROUNDS")).is_none_or(|value| value == "0")
}

/// Loads LLVM while Cargo runs, since that takes as long as compiling a small kernel.
pub(crate) struct Loading(Option<JoinHandle<()>>);

impl Loading {
    pub fn start(rustc: &Rustc) -> Self {
        let (sysroot, identity) = (rustc.sysroot().to_owned(), rustc.identity().to_owned());
        // `emit_ptx` reports a failure.
        let load = move || drop(Llvm::of_rustc(&sysroot, &identity));
        Loading(Some(thread::spawn(load)))
    }
}

/// The process must not end in the middle of it.
impl Drop for Loading {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

fn llvm(rustc: &Rustc) -> Result<Llvm> {
    Llvm::of_rustc(rustc.sysroot(), rustc.identity()).map_err(|error| Error::MissingTool {
        tool: "rustc's LLVM library".into(),
        attempts: vec![error.to_string()],
        advice: "Use a Rust toolchain from rustup, which comes with one.".into(),
    })
}

/// The LLVM library that `rustc` runs on.
pub fn llvm_library(rustc: &Rustc) -> Result<PathBuf> {
    Ok(llvm(rustc)?.path().to_owned())
}
