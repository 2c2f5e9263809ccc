//! Why the emulator refused something, or stopped.

use crate::fault::{Fault, FaultKind, Site};

/// The error is boxed to keep the interpreter's results small.
pub type Result<T> = std::result::Result<T, Box<Error>>;

/// Why the emulator refused something, or stopped a kernel.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not PTX.
    #[error("malformed PTX: {0}")]
    Syntax(ptx_text::ParseError),
    /// The PTX parses but has no meaning.
    #[error("malformed PTX: line {line}: {message}")]
    Invalid {
        /// The line of the PTX, from 1.
        line: u32,
        /// What is wrong there.
        message: String,
    },
    /// A GPU could run this, but the emulator cannot.
    #[error("line {line}: `{instruction}` is not emulated")]
    NotEmulated {
        /// The line of the PTX, from 1.
        line: u32,
        /// The mnemonic, or the function that is called.
        instruction: String,
    },
    /// A GPU would refuse this launch.
    #[error("cannot launch: {0}")]
    Launch(String),
    /// The host named memory that does not exist.
    #[error("{0}")]
    Memory(String),
    /// The driver would refuse this tensor map.
    #[error("invalid tensor map: {0}")]
    TensorMap(String),
    /// The driver would refuse this texture or surface.
    #[error("invalid texture or surface: {0}")]
    Texture(String),
    /// The kernel seems to run for ever.
    #[error(
        "step limit: a block ran more than {limit} warp instructions; \
         if it would end, raise the step limit\n  at {site}"
    )]
    StepLimit {
        /// [`Options::step_limit`](crate::Options::step_limit).
        limit: u64,
        /// Where one of its threads was.
        site: Box<Site>,
    },
    /// The emulator would need too much of the host's memory.
    #[error(
        "memory limit: more than {limit} bytes are needed for {purpose}; raise the memory limit"
    )]
    MemoryLimit {
        /// [`Options::memory_limit`](crate::Options::memory_limit).
        limit: u64,
        /// What asked last.
        purpose: &'static str,
    },
    /// The kernel did something wrong.
    #[error("{0}")]
    Fault(Box<Fault>),
}

impl Error {
    /// The fault, if the kernel is to blame.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Error::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    pub(crate) fn is(&self, kind: FaultKind) -> bool {
        self.fault().is_some_and(|fault| fault.kind == kind)
    }

    pub(crate) fn of(
        kind: FaultKind,
        message: String,
        site: Site,
        other: Option<Site>,
    ) -> Box<Self> {
        Box::new(Error::Fault(Box::new(Fault {
            kind,
            message,
            site,
            other,
        })))
    }

    pub(crate) fn invalid(line: u32, message: impl Into<String>) -> Self {
        let message = message.into();
        Error::Invalid { line, message }
    }
}
