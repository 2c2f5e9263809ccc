//! What can go wrong.

use std::{fmt, io};

use crate::cuda_version::CudaVersion;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tool could not be found or run. `Debug` prints the same text as `Display`, so `?` in a build script reads well.
#[derive(thiserror::Error)]
pub enum Error {
    /// A file could not be read or written, or a program could not be started. The message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A tool is not installed, and could not be.
    #[error("{tool} is missing\n{}{advice}", bullets(attempts))]
    MissingTool {
        /// The tool.
        tool: String,
        /// What was tried, and why it failed.
        attempts: Vec<String>,
        /// What to install.
        advice: String,
    },
    /// The toolkit at hand lacks something that the kernel uses.
    #[error(
        "{what} needs {needed}, and this is {found}\n\
         CUDA_HOME and PTX_CCCL_DIR choose. With neither, and no nvcc on PATH, CUDA {} is used.",
        CudaVersion::PINNED
    )]
    Toolkit {
        /// The function, instruction or target.
        what: String,
        /// A release that has it.
        needed: String,
        /// The toolkit at hand.
        found: String,
    },
    /// A program failed.
    #[error("{program} failed:\n{output}")]
    Program {
        /// The program.
        program: String,
        /// What it printed.
        output: String,
    },
    /// A setting or a tool's answer makes no sense.
    #[error("{0}")]
    Invalid(String),
}

fn bullets(items: &[String]) -> String {
    let lines = items.iter().map(|item| item.replace('\n', "\n    "));
    lines.map(|item| format!("  - {item}\n")).collect()
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
