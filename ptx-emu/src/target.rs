//! What differs between the GPUs that the emulator stands in for.

use crate::tensor::Fp8Unit;

/// The limits and the tensor cores of one multiprocessor.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    /// The most shared memory that a block can have.
    pub shared_bytes: u32,
    pub resident_warps: u32,
    pub resident_blocks: u32,
    pub fp8: Fp8Unit,
    /// Whether `tcgen05.mma` of 4-bit floats can have a K of 96.
    pub has_long_products: bool,
    /// Whether it is of the family of `sm_107`, with more tensor memory and more kinds of product.
    pub is_rubin: bool,
}

/// An H100, which also runs the PTX of every earlier target. A B200 has the same limits.
impl Default for Gpu {
    fn default() -> Self {
        Gpu {
            shared_bytes: 227 << 10,
            resident_warps: 64,
            resident_blocks: 32,
            fp8: Fp8Unit::Widened,
            has_long_products: false,
            is_rubin: false,
        }
    }
}

impl Gpu {
    /// The GPU for a module's `.target`, such as `sm_100a`.
    pub fn of(target: &str) -> Self {
        let smaller = Gpu {
            resident_warps: 48,
            resident_blocks: 24,
            ..Gpu::default()
        };
        match target.trim_end_matches(['a', 'f']) {
            "sm_103" => Gpu {
                has_long_products: target == "sm_103a",
                ..Gpu::default()
            },
            "sm_107" => Gpu {
                resident_warps: 32,
                resident_blocks: 16,
                has_long_products: target == "sm_107a",
                is_rubin: true,
                ..Gpu::default()
            },
            "sm_101" | "sm_110" => smaller,
            "sm_120" | "sm_121" => Gpu {
                shared_bytes: 99 << 10,
                fp8: Fp8Unit::Native,
                ..smaller
            },
            _ => Gpu::default(),
        }
    }
}
