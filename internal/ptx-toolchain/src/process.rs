//! Running programs, and telling the user about slow steps.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::error::{Error, Result};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Runs `command`, whether or not it succeeds.
pub fn output(command: &mut Command) -> Result<Output> {
    command.output().map_err(|cause| cannot_run(command, cause))
}

pub(crate) fn cannot_run(command: &Command, cause: io::Error) -> Error {
    let message = format!("cannot run {}: {cause}", command.get_program().display());
    io::Error::new(cause.kind(), message).into()
}

/// Runs `command` and returns its standard output.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = output(command)?;
    let text = String::from_utf8_lossy(&output.stdout);
    if output.status.success() {
        return Ok(text.into_owned());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    Err(failure(command, &format!("{errors}{text}")))
}

/// Runs a slow `command`, showing its latest line every few seconds.
pub fn run_with_progress(command: &mut Command) -> Result<()> {
    let log = tempfile::NamedTempFile::new()?;
    let sink = || log.as_file().try_clone();
    command.stdin(Stdio::null()).stdout(sink()?).stderr(sink()?);
    let mut child = command
        .spawn()
        .map_err(|cause| cannot_run(command, cause))?;
    let mut reader = log.reopen()?;
    let started = Instant::now();
    let mut next_report = PROGRESS_INTERVAL;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() >= next_report {
            let latest = last_lines(&mut reader, 1)?;
            let latest: String = latest.trim().chars().take(100).collect();
            progress(format!("  {} s  {latest}", next_report.as_secs()).trim_end());
            next_report += PROGRESS_INTERVAL;
        }
        thread::sleep(Duration::from_millis(20));
    };
    if status.success() {
        return Ok(());
    }
    let output = last_lines(&mut reader, 12)?;
    Err(failure(command, &output))
}

fn last_lines(log: &mut File, count: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.split(['\n', '\r']);
    let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();
    Ok(lines[lines.len().saturating_sub(count)..].join("\n"))
}

fn failure(command: &Command, output: &str) -> Error {
    Error::Program {
        program: command.get_program().to_string_lossy().into_owned(),
        output: output.trim_end().to_owned(),
    }
}

fn in_build_script() -> bool {
    env::var_os("OUT_DIR").is_some() && env::var_os("CARGO_CFG_TARGET_ARCH").is_some()
}

/// Says something that the user must not miss, even where Cargo's output goes to a file.
pub fn announce(message: &str) {
    if in_build_script() {
        println!("cargo::warning={}", message.replace('\n', " "));
    }
    progress(message);
}

/// Says something where the user sees a build's warnings.
pub fn note(message: &str) {
    match in_build_script() {
        true => println!("cargo::warning={message}"),
        false => eprintln!("note: {message}"),
    }
}

/// Says what is taking time. Cargo hides a build script's output, so there it goes to the terminal.
pub fn progress(message: &str) {
    let line = format!("ptx-build: {message}\n");
    let terminal = in_build_script().then(|| OpenOptions::new().write(true).open("/dev/tty"));
    // A message that cannot be shown is no reason to stop a build.
    let _ = match terminal {
        Some(Ok(mut terminal)) => terminal.write_all(format!("\r\x1b[K{line}").as_bytes()),
        _ => io::stderr().write_all(line.as_bytes()),
    };
}
