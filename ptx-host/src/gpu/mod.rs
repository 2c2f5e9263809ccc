//! A real GPU, through cudarc and the driver calls that it does not wrap.
//!
//! Every call here exists in driver 535.

pub mod driver;
pub mod fault;
pub mod graph;
pub mod interop;
pub mod mailbox;
pub mod memory;
pub mod module;
pub mod tensor_map;
pub mod texture;
