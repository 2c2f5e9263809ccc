//! Six kernels that run as fast as the GPU allows. It knows nothing of the host.
//!
//! Memory limits `quantise`, `rms_norm`, `softmax` and `sum`, so each thread has several loads of 16 bytes in
//! flight. Arithmetic limits `black_scholes` and `smith_waterman`, which are plain, safe Rust.
#![no_std]

pub mod black_scholes;
pub mod quantise;
pub mod rms_norm;
pub mod smith_waterman;
pub mod softmax;
pub mod sum;

use core::array::from_fn;

use ptx_sys::{Bf16x2, KernelArg};

/// Eight numbers. Being aligned to their size, they are loaded and stored by one instruction.
#[derive(Clone, Copy, Default, KernelArg)]
#[repr(C, align(16))]
pub struct Bf16x8(pub [Bf16x2; 4]);

impl Bf16x8 {
    /// Rounds each number.
    #[inline(always)]
    pub fn from_f32s(x: [f32; 8]) -> Self {
        Bf16x8(from_fn(|i| Bf16x2::from_f32s([x[2 * i], x[2 * i + 1]])))
    }

    /// The same numbers.
    #[inline(always)]
    pub fn to_f32s(self) -> [f32; 8] {
        let pairs = self.0.map(Bf16x2::to_f32s);
        from_fn(|i| pairs[i / 2][i % 2])
    }
}
