//! Turns the syntax tree of a kernel, and of all that it calls, into a program.

mod address;
mod arithmetic;
mod builder;
mod control;
mod copies;
mod dataflow;
mod depot;
mod fabric;
mod flow;
mod launch_control;
mod matrix;
mod memory;
mod multimem;
mod names;
mod operand;
mod provenance;
mod registers;
mod scope;
mod sparse_load;
mod sparsity;
mod stack;
mod sync;
mod tcgen05;
mod tensor_maps;
mod texture;
mod used_bytes;
mod walk;

pub use walk::decode;
