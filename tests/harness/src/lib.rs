//! The one way to test on a GPU, for validation, differential testing, benchmarks and tests.
//!
//! It compiles kernels from text, carries them to another machine in a [`Bundle`], and runs them
//! there in [`workers`]. It knows nothing of what any kernel computes.

mod bundle;
pub mod carried;
mod cuda;
mod kernel_crate;
mod places;
mod program;
pub mod source;
pub mod workers;

pub use bundle::Bundle;
pub use cuda::{assemble, assemble_functions, compiler, nvcc, sass};
pub use kernel_crate::{KernelCrate, build};
pub use places::{repository, scratch, tools};
pub use program::{Role, gpu, main};
