//! The host's side of the matrix product in `kernels/`: operands, launch and checks.
//!
//! It does not know whether its device is a GPU or the emulator, and times nothing.

pub mod blackwell;
mod format;
mod product;
mod size;
mod thin;

pub use format::{BF16, FP8, Format};
pub use product::{Matrix, Product};
pub use size::Size;

ptx_host::include_kernels!(gemm_kernels);
