//! Twenty kernels as a first try would have them: safe, with bounds checks on and nothing tuned.
//!
//! Each file has a namesake in `twins`, with the same kernels in CUDA C++. They measure the
//! compiler, so a slow one is mended there and not here.
#![no_std]
#![forbid(unsafe_code)]

pub mod grids;
pub mod integers;
pub mod matrices;
pub mod particles;
pub mod pictures;
pub mod signals;
pub mod sparse;

ptx_sys::cuda_libm!();

/// A linear congruential generator with a permuted output.
struct Random(u32);

impl Random {
    fn new(seed: usize) -> Self {
        Random((seed as u32).wrapping_mul(0x9E37_79B9))
    }

    /// A number above 0, and at most 1.
    fn uniform(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = (self.0 >> ((self.0 >> 28) + 4) ^ self.0).wrapping_mul(277_803_737);
        (((word >> 22 ^ word) >> 8) + 1) as f32 / 16_777_216.0
    }
}
