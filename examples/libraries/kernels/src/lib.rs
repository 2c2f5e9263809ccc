//! Kernels that call NVIDIA's libraries. `twins.cu` has each one in C++.
//!
//! # Safety
//!
//! Each kernel is launched with [`BLOCKS`] blocks of [`THREADS`] threads, and each of its buffers has
//! [`WORDS`] words.
#![no_std]
#![allow(clippy::missing_safety_doc)]
// C++ gets the address of a reference, and only of a copy of a value.
#![allow(clippy::needless_borrows_for_generic_args)]

use ptx_sys::ptx;

macro_rules! bound {
    ($($name:ident)*) => {$(
        #[doc = concat!("What the build script binds as `", stringify!($name), "`.")]
        pub mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}

bound!(cg wmma cuda cub curand complex);

pub mod arithmetic;
pub mod collectives;
pub mod copies;
pub mod gemm;
pub mod groups;
pub mod random;

/// The blocks of a launch.
pub const BLOCKS: u32 = 2;
/// The threads of a block.
pub const THREADS: u32 = 128;
/// The words of a buffer: four for each thread.
pub const WORDS: usize = (4 * BLOCKS * THREADS) as usize;

/// The thread's place in the grid.
fn index() -> u32 {
    let (block, thread): (u32, u32) = (ptx!("%ctaid.x"), ptx!("%tid.x"));
    block * THREADS + thread
}
