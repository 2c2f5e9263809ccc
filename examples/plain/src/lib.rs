//! The host side of twenty untuned kernels: seeded inputs, and the launch of each kernel and of its
//! twin in CUDA C++.
//!
//! It times nothing, and does not compile the twins: `cargo xtask bench plain` does both.

mod duel;
mod problems;

pub use duel::{Duel, Rivals, Side, Size};
pub use problems::{New, PROBLEMS};

ptx_host::include_kernels!(plain_kernels);
