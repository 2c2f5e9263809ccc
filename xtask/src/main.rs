//! Maintainer commands: arguments in, one library call out.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, ValueEnum};
use ptx_generator::internal::{Difference, Generated, Options, Part, regenerate};

/// Commands for those who work on ptx-rs itself.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Reads the headers and ISA forms, and writes the catalogue, the wrappers and their shims.
    Regenerate(Regenerate),
    /// Runs every entry on the emulator or a GPU, and compares the results.
    Validate(Forwarded),
    /// Builds every variant of every instruction from Rust, and assembles it.
    Assemble(Forwarded),
    /// Runs random Rust functions on the host, the emulator and a GPU, and compares the results.
    Differential(Forwarded),
    /// Carries the examples, and the tests that run kernels, to a machine with a GPU.
    Gpu(Forwarded),
    /// Measures kernels and builds beside their peers.
    Bench(Forwarded),
    /// Runs every test that needs no GPU, doc tests too. Arguments go to `cargo test`.
    Test(Forwarded),
}

/// Arguments for another program, which has a `--help` of its own.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

#[derive(Args)]
struct Regenerate {
    /// Writes nothing, and fails if a generated file is not up to date.
    #[arg(long)]
    check: bool,
    /// Reads this CUDA toolkit instead of the pinned one.
    #[arg(long, value_name = "DIR")]
    cuda: Option<PathBuf>,
    /// Reads this CCCL, the folder that holds `cuda/ptx`, instead of the toolkit's.
    #[arg(long, value_name = "DIR")]
    cccl: Option<PathBuf>,
    /// Writes below this folder instead of into the repository.
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Generates one part, and leaves the other as it is.
    #[arg(long, value_name = "PART")]
    only: Option<Only>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Only {
    /// The instruction catalogue behind `ptx!`.
    Instructions,
    /// The function catalogue, the wrappers and their shims.
    Functions,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Regenerate(arguments) => arguments.run(),
        Task::Validate(forwarded) => run("ptx-validate", &forwarded),
        Task::Assemble(forwarded) => run("ptx-tests", &forwarded),
        Task::Differential(forwarded) => run("ptx-differential", &forwarded),
        Task::Gpu(forwarded) => run("ptx-gpu-tests", &forwarded),
        Task::Bench(forwarded) => run("ptx-bench", &forwarded),
        Task::Test(forwarded) => cargo("test", &["--workspace", "--no-fail-fast"], &forwarded),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn repository() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is a folder of the repository")
}

impl Regenerate {
    fn run(self) -> Result<()> {
        let Generated { output, changes } = regenerate(&Options {
            repository: repository().to_owned(),
            cuda: self.cuda,
            cccl: self.cccl,
            only: self.only.map(|only| match only {
                Only::Instructions => Part::Instructions,
                Only::Functions => Part::Functions,
            }),
        })?;
        if let Some(changes) = changes {
            println!("{changes}");
        }
        let root = self.out.as_deref().unwrap_or(repository());
        let total = output.files().count();
        if self.check {
            output.check(root)?;
            println!("{total} generated files are up to date");
        } else {
            let changes = output.write(root)?;
            let removed = changes.values().filter(|&&how| how == Difference::Stale);
            let removed = removed.count();
            let written = changes.len() - removed;
            println!("{total} generated files: {written} written, {removed} stale ones removed");
        }
        Ok(())
    }
}

/// These programs need the generated files, and this one must build without them.
fn run(package: &str, forwarded: &Forwarded) -> Result<()> {
    cargo("run", &["--quiet", "--package", package, "--"], forwarded)
}

/// Runs Cargo on the repository, with the user's arguments after the fixed ones.
fn cargo(command: &str, fixed: &[&str], forwarded: &Forwarded) -> Result<()> {
    let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let status = Command::new(cargo)
        .args([command, "--manifest-path"])
        .arg(repository().join("Cargo.toml"))
        .args(fixed)
        .args(&forwarded.arguments)
        .status()
        .context("cannot start cargo")?;
    ensure!(status.success(), "`cargo {command}` failed");
    Ok(())
}
