//! Runs a decoded kernel, and tells an observer what happens.
//!
//! A launch is a queue of clusters. A cluster runs in rounds, in which each warp has a turn. A warp
//! is a set of splits: lanes that are at the same instruction, and run it together.

mod atomic;
mod barrier;
mod call;
mod cluster;
mod collective;
mod copy;
mod deadlock;
mod fabric;
mod format;
mod grid;
mod launch_control;
mod matrix;
mod mbarrier;
mod multimem;
mod pending;
mod register_pool;
mod relay;
mod short_cuts;
mod step;
mod system;
mod tensor_copy;
mod tensor_memory;
mod tensor_work;
mod texture;
mod transfer;
mod turn;

pub use grid::{least_resident, run};
