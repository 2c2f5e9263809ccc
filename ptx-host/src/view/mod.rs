//! Arguments with a shape, and the launches that fit them.
//!
//! The checks here keep the promises of `ptx_sys::view`, on which safe kernels rely.

mod arguments;
mod needs;
mod shape;

pub(crate) use needs::Needs;
pub use shape::Shape;
