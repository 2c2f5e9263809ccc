//! What every kernel crate needs: parameters, statics, printing, panics, and the operations of
//! ordinary Rust that the GPU lacks.

#[cfg(any(target_arch = "nvptx64", test))]
mod arithmetic;
mod digest;
mod hints;
mod kernel_arg;
mod libm;
#[cfg(target_arch = "nvptx64")]
mod line;
#[cfg(target_arch = "nvptx64")]
mod memory;
pub mod object;
#[cfg(target_arch = "nvptx64")]
mod panic;
pub mod param;
mod print;
mod probe;
mod shape;
mod shared;
mod statics;
mod tensor_map;
pub mod view;

pub use kernel_arg::{DeviceCopy, KernelArg};
pub use param::KernelParam;
pub use statics::{Constant, Variable};
pub use tensor_map::{TensorMap, TensorMapEncoder};

/// What the output of `#[kernel]` and its kin refers to.
#[doc(hidden)]
pub mod __runtime {
    pub use bytemuck::{Pod, Zeroable};

    pub use super::digest::{Names, layout_of, offset_in};
    pub use super::hints::usually;
    pub use super::kernel_arg::{AsPod, Packed, piece_of};
    pub use super::param::{Head, Signature, Tail, Using, ptx_parameters, receive};
    pub use super::print::print;
    pub use super::probe::{Either, Is, IsNot, Route, StandIn, Unwrap, route};
    pub use super::shape::assume_block;
    pub use super::shared::{dynamic_shared, static_shared};
    pub use super::tensor_map::TiledTensor;
}
