//! The `main` of a program that writes bundles, and whose copy runs them.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use ptx_host::Device;

use crate::bundle::Bundle;

/// What a program was started as.
pub enum Role {
    /// A command of `cargo xtask`, with arguments of its own.
    Command,
    /// The `run` of a bundle.
    Bundled {
        /// That bundle.
        bundle: Bundle,
        /// The file to write, which the command's `--import` reads.
        results: PathBuf,
    },
    /// One of the [workers](crate::workers) of a bundle's `run`.
    Worker {
        /// That bundle.
        bundle: Bundle,
        /// What was given to [`Bundle::worker`].
        arguments: Vec<String>,
    },
}

/// Runs this bundle on the first GPU.
#[derive(Parser)]
struct Arguments {
    /// Where the results go.
    #[arg(long, value_name = "FILE", default_value = "results.txt")]
    results: PathBuf,
    #[arg(long, hide = true)]
    worker: bool,
    #[arg(hide = true, requires = "worker")]
    arguments: Vec<String>,
}

/// Calls `run` with this program's role, and reports its error.
pub fn main(run: impl FnOnce(Role) -> Result<()>) -> ExitCode {
    let role = |bundle| match Arguments::parse() {
        Arguments {
            worker: true,
            arguments,
            ..
        } => Role::Worker { bundle, arguments },
        Arguments { results, .. } => Role::Bundled { bundle, results },
    };
    match Bundle::around_this_program().and_then(|it| run(it.map_or(Role::Command, role))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The device of a bundle's run: the first GPU, or the emulator if `PTX_DEVICE` asks for it.
pub fn gpu() -> ptx_host::Result<Device> {
    match env::var_os("PTX_DEVICE") {
        Some(name) if name == "emulator" => Ok(Device::emulator()),
        _ => Device::gpu(0),
    }
}
