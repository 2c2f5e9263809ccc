//! One PTX parser and printer, for the linker and the emulator alike. It is internal to ptx-rs,
//! and any release may change it.
//!
//! It knows the grammar of a module and nothing of what an instruction means: a mnemonic is kept as
//! it was spelt, so an instruction from a later ISA passes through unharmed. Comments are dropped
//! and constant expressions are folded; everything else survives printing.
//!
//! The crate `ptx-syntax` 0.5.0 is not used because it refuses ordinary nvcc output (an initialiser
//! such as `generic(table)`), and its 120,000 lines, a type for each instruction, take about 100 s of
//! CPU to compile, which every user's build script would pay.
//!
//! ```
//! use ptx_text::Module;
//!
//! let mut module: Module = ".version 9.0 .target sm_90a .entry a() { ret; }".parse()?;
//! module.visit_names_mut(&mut |name| name.push_str("_2"));
//! assert!(module.to_string().contains(".entry a_2("));
//! # Ok::<(), ptx_text::ParseError>(())
//! ```

mod names;
mod parse;
mod print;
mod tree;
mod types;

pub use parse::ParseError;
pub use tree::*;
pub use types::{Linkage, Space, Type};
