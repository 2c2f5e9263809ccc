//! Memory that any thread may read and write, by value.
//!
//! No reference to it ever exists, and each access is one `asm!`. So the compiler assumes nothing
//! about it, and PTX alone says what a race gives. `docs/internals/soundness.md` has the argument.

mod access;
mod scatter;
mod shared;

pub use scatter::Scatter;
pub use shared::SharedArray;
