//! A stand-in for CUDA's driver library and for the runtime library of CUDA 13, over the emulator.
//! `cargo ptx emulate` runs a program with it. It is internal to ptx-rs.
//!
//! `api` has the C functions, which only convert arguments. The other modules are GPUs that are
//! like an H100, in one address space. Work runs when it is queued, and `ptx-streams` checks that any
//! other order that CUDA allows would give the same result.

// Most C functions here are one assignment and success, which `Ok(a = b)` says in one line.
#![allow(clippy::unit_arg)]

mod api;
mod array;
mod attributes;
mod context;
mod copy;
mod device;
mod device_runtime;
mod error;
mod fatbin;
mod graph;
mod handle;
mod kernel;
mod link;
mod machine;
mod mapped;
mod memory;
mod pool;
mod reach;
mod repeats;
mod reservation;
mod sharing;
mod stream;
mod work;
