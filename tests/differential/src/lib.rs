//! Differential testing of the compiler: random safe Rust functions must give the same results on
//! the host, on the emulator and on a GPU.
//!
//! A [`Case`] is made from a seed alone, so a GPU machine needs only its PTX. A [`Checker`] runs
//! cases here, [`gpu`] runs them there, and [`Case::smaller`] proposes what to try after a failure.

mod case;
mod check;
mod device;
mod edges;
mod failure;
mod function;
mod generate;
pub mod gpu;
mod model;
mod operation;
mod operations;
mod prelude;
mod program;
mod reduce;
mod source;
mod value;

pub use case::{Case, Name};
pub use check::{Checked, Checker, MODULE_FUNCTIONS};
pub use failure::Failure;
