//! The emulator, on what nvcc and rustc really emit.

mod blackwell;
mod catalogue;
mod faults;
mod hardware;
mod kernels;
mod profile;
mod rust;
mod tensors;
mod textures;
mod unwritten;
