//! The program behind `cargo xtask gpu`. A bundle holds a copy of it called `run`.

mod pack;
mod run;
mod step;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgGroup, Parser};
use ptx_harness::{Bundle, Role, carried};
use ptx_records::Records;

/// Carries the examples, and the tests that run kernels, to a machine with a GPU.
#[derive(Parser)]
#[command(bin_name = "cargo xtask gpu", group = ArgGroup::new("action").required(true))]
struct Arguments {
    /// Writes a folder whose `run` program runs them there.
    #[arg(long, value_name = "DIR", group = "action")]
    bundle: Option<PathBuf>,
    /// Takes the results of a bundle's `run` into the tests' hardware records.
    #[arg(long, value_name = "FILE", group = "action", conflicts_with = "filter")]
    import: Option<PathBuf>,
    /// Only the examples and test targets whose name contains one of these.
    filter: Vec<String>,
}

fn main() -> ExitCode {
    ptx_harness::main(|role| match role {
        Role::Bundled { bundle, results } => run::run(&bundle, &results),
        Role::Command | Role::Worker { .. } => command(Arguments::parse()),
    })
}

fn command(arguments: Arguments) -> Result<()> {
    if let Some(file) = arguments.import {
        let file = Records::read(&file)?.merge_into(&carried::records_folder(), |_, _| true)?;
        println!("wrote {}", file.display());
    }
    if let Some(folder) = arguments.bundle {
        let bundle = Bundle::create(&folder)?;
        pack::pack(&bundle, &arguments.filter)?;
        bundle.announce();
    }
    Ok(())
}
