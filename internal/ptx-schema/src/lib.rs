//! The model of CUDA's device side, and the text format of the checked-in catalogue.
//!
//! It is all that readers and emitters share, so it knows neither C++ text nor Rust tokens.
//! Targets and SASS encodings are public; the catalogue's own model serves ptx-rs alone.

#[doc(hidden)]
pub mod function;
#[doc(hidden)]
pub mod instruction;
pub mod sass;
#[doc(hidden)]
pub mod status;
mod target;

pub use target::{PtxVersion, Target, TargetSet, UnknownTarget};
