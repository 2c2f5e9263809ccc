//! What a device has, and what a kernel declares.

use ptx_text::Function;

/// What a device has. The emulator describes the H100 that it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// Its major and minor version, such as `(9, 0)`.
    pub compute_capability: (u32, u32),
    /// How many multiprocessors there are.
    pub multiprocessors: u32,
    /// The bytes of global memory. For the emulator, its memory limit.
    pub memory_bytes: u64,
    /// The bytes of the L2 cache.
    pub l2_bytes: u32,
    /// The most shared memory that one block can have, static and dynamic together.
    pub shared_bytes_per_block: u32,
    /// The most threads that one multiprocessor runs at once.
    pub threads_per_multiprocessor: u32,
}

/// The shapes that a kernel's directives allow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockLimits {
    /// The block that it requires: `.reqntid`.
    pub threads: Option<[u32; 3]>,
    /// A block with as many threads as it allows: `.maxntid`.
    pub max_threads: Option<[u32; 3]>,
    /// The cluster that it requires: `.reqnctapercluster`.
    pub cluster: Option<[u32; 3]>,
}

impl BlockLimits {
    pub(crate) fn of(kernel: &Function) -> Self {
        let extent = |name: &str| {
            let directive = kernel
                .signature
                .directives
                .iter()
                .find(|d| d.name == name)?;
            Some([0, 1, 2].map(|axis| directive.values.get(axis).copied().unwrap_or(1)))
        };
        BlockLimits {
            threads: extent("reqntid"),
            max_threads: extent("maxntid"),
            cluster: extent("reqnctapercluster"),
        }
    }
}
