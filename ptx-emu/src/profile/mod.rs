//! Says what each line of a kernel asks of a GPU's memory system. It counts, and claims no time.

mod cost;
mod counts;
mod environment;
mod html;
mod recorder;
mod report;
mod text;

pub use counts::{Access, Counts, Memory};
pub(crate) use environment::ProfileFile;
pub(crate) use recorder::{OpProfile, Recorder, kernel_profile};
pub use report::{KernelProfile, LineProfile, Profile};
