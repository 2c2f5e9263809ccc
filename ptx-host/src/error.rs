//! What can go wrong.

use std::fmt;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a load, copy or launch failed. `Debug` prints the same text as `Display`, so `?` in `main`
/// and `unwrap` in a test show the emulator's whole report.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The machine has no NVIDIA driver, or no such GPU.
    #[error("no GPU: {0}")]
    NoGpu(String),
    /// NVIDIA's driver is installed, and does not start.
    #[error("NVIDIA's driver does not start: {0}\nrepair it, or set PTX_DEVICE=emulator")]
    BrokenDriver(String),
    /// The CUDA driver refused. A kernel's fault shows in whichever call comes next.
    #[error("{}", describe(.0))]
    Driver(DriverError),
    /// A kernel panicked on a GPU, with this line and message. The context cannot be used again.
    #[error("a kernel panicked at {0}")]
    Panic(String),
    /// The driver could not compile the module.
    #[error("{}\n{log}", describe(cause))]
    Load {
        /// The driver's code.
        cause: DriverError,
        /// What its assembler said.
        log: String,
    },
    /// The emulator refused, or found a fault.
    #[cfg(feature = "emulator")]
    #[error("{0}")]
    Emulator(ptx_emu::Error),
    /// The emulator found work on two streams that touches the same bytes, with no event between.
    #[error("race: {0}")]
    Race(String),
    /// The request makes no sense.
    #[error("{0}")]
    Invalid(String),
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        crate::gpu::mailbox::panic_behind(error).map_or(Error::Driver(error), Error::Panic)
    }
}

#[cfg(feature = "emulator")]
impl From<ptx_emu::Error> for Error {
    fn from(error: ptx_emu::Error) -> Self {
        Error::Emulator(error)
    }
}

fn describe(error: &DriverError) -> String {
    let text = error.error_string().unwrap_or(c"unknown error");
    let causes = match error.0 {
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS => "; a stack overflow shows so too",
        _ => "",
    };
    format!("{} ({:?}){causes}", text.to_string_lossy(), error.0)
}

#[cfg(feature = "emulator")]
impl From<ptx_streams::races::Race> for Error {
    fn from(race: ptx_streams::races::Race) -> Self {
        Error::Race(race.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
