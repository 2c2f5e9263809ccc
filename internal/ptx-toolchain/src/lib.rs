//! Finds each tool when it is first needed, or installs it into the per-user cache, and runs it.
//!
//! [`Tools`] is the way to every tool. [`Nvcc`], [`Ptxas`] and [`Nvdisasm`] are the only code that
//! knows the command lines and messages of NVIDIA's programs. This crate knows nothing of kernel
//! crates, or of what an instruction means.

mod cache;
mod clang;
mod cuda;
mod cuda_version;
mod error;
mod file;
mod inputs;
mod install;
mod nvcc;
mod nvdisasm;
pub mod process;
pub mod ptxas;
mod rust;
mod shared_script;
mod tools;

pub use cache::{Cache, key, link, lock};
pub use clang::Clang;
pub use cuda::Cuda;
pub use cuda_version::CudaVersion;
pub use error::{Error, Result};
pub use file::{AtomicFile, write_atomically};
pub use inputs::{Inputs, Stamp, prerequisites};
pub use nvcc::{Nvcc, Translation};
pub use nvdisasm::Nvdisasm;
pub use ptxas::Ptxas;
pub use rust::Rustc;
pub use shared_script::SharedScript;
pub use tools::{Policy, Tools};
