//! A program that Cargo runs in rustc's place. It allows unstable features in device crates alone,
//! and tells how the kernel crate is compiled.
//!
//! It is compiled on the user's machine, so it uses `std` alone.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

fn main() -> io::Result<ExitCode> {
    let mut arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let rustc = arguments.remove(0);
    if !arguments.iter().any(|word| word == "nvptx64-nvidia-cuda") {
        return Command::new(rustc).args(arguments).status().map(exit_code);
    }
    if let Err(flag) = drop_processor_flags(&mut arguments) {
        eprintln!(
            "error: remove `-C{flag}` from rustflags: a build chooses its GPU with `--arch` or `Build::target`"
        );
        return Ok(ExitCode::FAILURE);
    }
    if env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
        tell_call()?;
        // rustc's defaults for these depend on whether it is incremental, and the PTX must not.
        let inlining = ["-Zinline-mir=yes", "-Zcross-crate-inline-threshold=never"];
        arguments.extend(inlining.map(OsString::from));
        if let Some(folder) = env::var_os("PTX_INCREMENTAL") {
            arguments.push(OsString::from_iter(["-Cincremental=".into(), folder]));
        }
    }
    loop {
        let mut command = Command::new(&rustc);
        command.args(&arguments).env("RUSTC_BOOTSTRAP", "1");
        let output = (command.stdin(Stdio::inherit()).stdout(Stdio::inherit())).output()?;
        // A crate may turn on one of our features itself, and twice is an error.
        let (errors, count) = (String::from_utf8_lossy(&output.stderr), arguments.len());
        arguments.retain(|word| {
            let feature = word.to_str().and_then(|word| {
                word.strip_prefix("-Zcrate-attr=feature(")?
                    .strip_suffix(')')
            });
            feature
                .is_none_or(|name| !errors.contains(&format!("`{name}` has already been enabled")))
        });
        if output.status.success() || arguments.len() == count {
            io::stderr().write_all(&output.stderr)?;
            return Ok(exit_code(output.status));
        }
    }
}

/// Prints the line that `call.rs` reads. Cargo passes it on.
fn tell_call() -> io::Result<()> {
    let bytes = OsString::into_encoded_bytes;
    let folder = bytes(env::current_dir()?.into());
    let arguments = Vec::from_iter(env::args_os().map(bytes));
    let variables = Vec::from_iter(env::vars_os().map(|(name, value)| [name, value].map(bytes)));
    let line = format!("ptx-call [{folder:?}, {arguments:?}, {variables:?}]\n");
    io::stdout().write_all(line.as_bytes())
}

/// Takes out the flags that describe the host's processor, which `[target.'cfg(all())']` gives to
/// every target. One that asks for another GPU than the build's is an error.
fn drop_processor_flags(arguments: &mut Vec<OsString>) -> Result<(), String> {
    let own = format!("target-cpu={}", env::var("PTX_TARGET").unwrap_or_default());
    for index in (1..arguments.len()).rev() {
        let Some(word) = arguments.get(index).and_then(|word| word.to_str()) else {
            continue;
        };
        let (flag, start) = match word.strip_prefix("-C") {
            Some(flag) => (flag, index),
            None if arguments[index - 1] == "-C" => (word, index - 1),
            None => continue,
        };
        if flag.starts_with("target-cpu=") || flag.starts_with("target-feature=") {
            if flag != own && (flag.contains("sm_") || flag.contains("ptx")) {
                return Err(flag.to_owned());
            }
            arguments.drain(start..=index);
        }
    }
    Ok(())
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let Some(code) = status.code() else {
        eprintln!("error: rustc ended with {status}");
        return ExitCode::FAILURE;
    };
    ExitCode::from(code as u8)
}
