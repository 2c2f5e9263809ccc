//! Turns the unoptimised bitcode in rlibs into PTX, with the LLVM library that came with rustc.
//!
//! rustc's own pipeline clones barriers, lowers float `%` inexactly and aborts on `u128` casts, and
//! no flag mends all that. So rustc stops before LLVM's passes, and this crate finishes the job.
//! It is internal to ptx-rs: any release may change it.

mod assembly;
mod bounds_checks;
mod counters;
mod culprit;
mod dominators;
mod error;
mod extremes;
mod foreign;
mod inlining;
mod job;
mod launch;
mod lent;
mod libm;
mod lines;
mod llvm;
mod load;
mod loops;
mod narrow;
mod panics;
mod pipeline;
mod prepare;
mod reductions;
mod runtime;
mod shared;
mod strides;
mod switches;
mod unroll;
mod workarounds;

pub use error::{Error, Result};
pub use foreign::{Foreign, Kind, Signature};
pub use job::{Input, Job, Panic, ShimCrate};
pub use llvm::Llvm;
pub use pipeline::{Output, emit_ptx};
pub use workarounds::work_around_ptxas;
