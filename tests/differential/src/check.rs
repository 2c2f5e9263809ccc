//! Compiles cases, and runs them on the host and the emulator.

use std::env::consts::EXE_EXTENSION;
use std::process::Command;

use anyhow::{Context, Result};
use ptx_build::Target;
use ptx_build::tools::Tools;
use ptx_harness::KernelCrate;
use ptx_host::Device;
use ptx_host::emulator::Options;
use ptx_toolchain::process;
use tempfile::TempDir;

use crate::case::{Case, SLOTS};
use crate::failure::Failure;
use crate::{device, program};

/// The seeds that share a module. Each such run of seeds takes the next of `TARGETS`.
pub const MODULE_FUNCTIONS: u64 = 500;
/// Hopper's own target, and the default one.
const TARGETS: [Target; 2] = [Target::SM_90A, Target::ALL[0]];
/// The candidates that are compiled together while shrinking.
const CANDIDATES: usize = 48;

/// What came of some cases.
#[derive(Default)]
pub struct Checked {
    /// Their module, unless it did not compile.
    pub ptx: Option<String>,
    /// In the order of the cases.
    pub failures: Vec<Failure>,
}

/// Checks one module at a time, in a folder of its own.
pub struct Checker {
    tools: Tools,
    folder: TempDir,
}

impl Checker {
    /// A checker that builds with these tools.
    pub fn new(tools: Tools) -> Result<Self> {
        Ok(Checker {
            tools,
            folder: tempfile::tempdir()?,
        })
    }

    /// Runs `cases` on the host and the emulator. If they do not compile or load, the only failure
    /// is that of the first function to blame.
    pub fn check(&self, cases: &[Case]) -> Result<Checked> {
        let (ptx, module) = match self.load(cases) {
            Ok(loaded) => loaded,
            Err(error) => {
                let failures = vec![self.blame(cases, error)?];
                return Ok(Checked {
                    ptx: None,
                    failures,
                });
            }
        };
        let on_host = self.run_on_host(cases)?;
        let failures = cases.iter().enumerate().filter_map(|(at, case)| {
            let on_host = on_host.iter().find(|failure| failure.name == case.name);
            let emulated = match device::run(&module, cases, &[at]) {
                Ok(mut failures) => failures.pop(),
                Err(error) => Some(Failure::new(case, 0, error)),
            };
            (on_host.cloned().or(emulated)).or_else(|| device::run_to_panic(&module, case, at))
        });
        Ok(Checked {
            failures: failures.collect(),
            ptx: Some(ptx),
        })
    }

    /// The module of `cases`, built with default settings for the first one's target.
    pub fn compile(&self, cases: &[Case]) -> Result<String> {
        let seed = cases.first().map_or(0, |case| case.name.seed);
        let target = TARGETS[(seed / MODULE_FUNCTIONS) as usize % TARGETS.len()];
        let build = KernelCrate::new(&program::device(cases)).build_in(self.folder.path())?;
        let compiled = build.tools(self.tools.clone()).target(target).compile()?;
        Ok(compiled.ptx().to_owned())
    }

    fn load(&self, cases: &[Case]) -> Result<(String, ptx_host::Module)> {
        let ptx = self.compile(cases)?;
        let module = Device::emulator_with(Options::default().threads(1)).load(&ptx)?;
        Ok((ptx, module))
    }

    /// Halves `cases`, which gave `error`, until one is left.
    fn blame(&self, mut cases: &[Case], mut error: anyhow::Error) -> Result<Failure> {
        self.load(&[]).context("not even an empty crate builds")?;
        while cases.len() > 1 {
            let (first, second) = cases.split_at(cases.len() / 2);
            (cases, error) = match self.load(first) {
                Err(error) => (first, error),
                Ok(_) => (second, error),
            };
        }
        Ok(Failure::new(&cases[0], 0, format!("{error:#}")))
    }

    /// The host's build is not optimised: that is quicker, and shares no fault with the device's.
    fn run_on_host(&self, cases: &[Case]) -> Result<Vec<Failure>> {
        let [source, slots] = ["host.rs", "slots"].map(|name| self.folder.path().join(name));
        let executable = source.with_extension(EXE_EXTENSION);
        fs_err::write(&source, program::host(cases))?;
        let compile = |level: &str| {
            let mut rustc = self.tools.command(self.tools.rustc()?.program());
            rustc.args(["--edition=2024", "-Cdebug-assertions=off", "-Cpanic=abort"]);
            rustc.args(["-Ccodegen-units=1", level]).arg(&source);
            process::stdout(rustc.arg("-o").arg(&executable))
        };
        // Without optimisation, LLVM's x86 back end now and then fails to copy the flags register.
        compile("-Copt-level=0").or_else(|_| compile("-Copt-level=1"))?;

        let before = cases.iter().flat_map(Case::before).flatten();
        fs_err::write(
            &slots,
            before
                .map(u128::to_ne_bytes)
                .collect::<Vec<_>>()
                .as_flattened(),
        )?;
        process::stdout(Command::new(executable).arg(&slots))?;
        let after = fs_err::read(slots)?;
        let after: Vec<_> = after
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u128::from_ne_bytes)
            .collect();
        Ok(device::compare(
            cases.iter(),
            after.as_chunks::<SLOTS>().0,
            "the host",
        ))
    }

    /// The smallest function found that still fails here, with its failure.
    pub fn shrink(&self, mut failure: Failure) -> Result<(Case, Failure)> {
        'smaller: loop {
            let case = Case::named(&failure.name)?;
            for candidates in case.smaller(failure.row).chunks(CANDIDATES) {
                if let Some(first) = self.check(candidates)?.failures.into_iter().next() {
                    failure = first;
                    continue 'smaller;
                }
            }
            return Ok((case, failure));
        }
    }
}
