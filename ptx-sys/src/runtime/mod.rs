//! What every kernel crate needs: parameters, statics, printing, panics, and the operations of
//! ordinary Rust that the GPU lacks.

#[cfg(any(target_arch = "nvptx64", test))]
mod arithmetic;
mod kernel_arg;
#[cfg(target_arch = "nvptx64")]
mod line;
#[cfg(target_arch = "nvptx64")]
mod memory;
#[cfg(target_arch = "nvptx64")]
mod panic;
pub mod param;
mod print;
mod shape;
mod shared;
mod statics;
mod tensor_map;

pub use kernel_arg::KernelArg;
pub use param::KernelParam;
pub use statics::{Constant, Variable};
pub use tensor_map::TensorMap;

/// What the output of `#[kernel]` and its kin refers to.
#[doc(hidden)]
pub mod __runtime {
    pub use super::kernel_arg::{Packed, layout_of, write_field};
    pub use super::param::{Head, Tail, Using, ptx_parameters, receive};
    pub use super::print::print;
    pub use super::shape::assume_block;
    pub use super::shared::{dynamic_shared, static_shared};
}
