//! A stand-in for CUDA's driver library and for the runtime library of CUDA 13, over the emulator.
//! `cargo ptx emulate` runs a program with it. It is internal to ptx-rs.
//!
//! `api` has the C functions, which only convert arguments. The other modules are one GPU that is
//! like an H100, with one context. Work runs when it is queued, and `ptx-streams` checks that any
//! other order that CUDA allows would give the same result.

// Most C functions here are one assignment and success, which `Ok(a = b)` says in one line.
#![allow(clippy::unit_arg)]

mod api;
mod array;
mod attributes;
mod device;
mod error;
mod fatbin;
mod graph;
mod handle;
mod heap;
mod kernel;
mod machine;
mod mapped;
mod memory;
mod stream;
mod work;
