//! Reads C++ declarations with libclang.

mod ask;
mod classes;
mod constant;
mod describe;
mod instance;
mod macros;
mod precompiled;
mod probe;
mod record;
mod types;
mod unit;
mod walk;

pub(super) use precompiled::Include;
pub(super) use probe::{Listed, cannot_instantiate};
pub(super) use unit::{Reader, Unit, with_reader};
pub(super) use walk::Declarations;
