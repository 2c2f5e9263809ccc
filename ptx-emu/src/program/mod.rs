//! A kernel and the functions it calls, in a form that is quick to run.

mod action;
mod copy;
mod kernel;
mod layout;
mod operands;
mod reg;
mod source;
mod special;
mod sync;
mod tcgen05;
mod texture;

pub use action::*;
pub use copy::*;
pub use kernel::{Function, Op, ParameterConstant, Program};
pub use layout::{Origin, Provenance, Root, Slot, Variable};
pub use reg::{Reg, Regs};
pub use source::Sources;
pub use special::Special;
pub use sync::*;
pub use tcgen05::{RowReduction, Tcgen05, TensorOp, TensorProduct};
pub use texture::{Boundary, Location, SizeQuery, SurfaceAccess, SurfaceOp, TextureFetch};
