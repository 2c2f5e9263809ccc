//! The ptx-rs command line. Thin: arguments in, one library call out.

mod asm;
mod bind;
mod build;
mod doctor;
mod emulate;
mod emulator_options;
mod lookup;
mod new;
mod run;
mod run_argument;
mod run_profile;

use std::process::ExitCode;

use clap::Parser;

/// Build, run and look up GPU kernels written in Rust.
#[derive(Parser)]
#[command(name = "cargo-ptx", bin_name = "cargo ptx", version)]
enum Command {
    /// Make a working project: kernel, host program and test
    New(new::Arguments),
    /// Compile a kernel crate to linked PTX
    Build(build::Arguments),
    /// Launch a kernel of any PTX file
    Run(run::Arguments),
    /// Run a whole CUDA program on the emulator
    Emulate(emulate::Arguments),
    /// Show a kernel's PTX or SASS between its source lines
    Asm(asm::Arguments),
    /// Say which tools were found, and how to get the missing ones
    Doctor(doctor::Arguments),
    /// Write a crate of bindings for a CUDA C++ header or an API listing
    Bind(bind::Arguments),
    #[command(flatten)]
    Lookup(lookup::Command),
}

fn main() -> ExitCode {
    // Cargo passes an installed subcommand its own name; an alias does not.
    let arguments = std::env::args_os().enumerate();
    let arguments = arguments.filter(|(index, argument)| *index != 1 || argument != "ptx");
    match run(arguments.map(|(_, argument)| argument)) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: impl Iterator<Item = std::ffi::OsString>) -> anyhow::Result<ExitCode> {
    let outcome = match Command::parse_from(arguments) {
        Command::Emulate(arguments) => return arguments.run(),
        Command::New(arguments) => arguments.run(),
        Command::Run(arguments) => arguments.run(),
        Command::Asm(arguments) => arguments.run(),
        Command::Doctor(arguments) => arguments.run(),
        Command::Build(arguments) => arguments.run(),
        Command::Bind(arguments) => arguments.run(),
        Command::Lookup(command) => command.run(),
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
