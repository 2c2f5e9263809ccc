//! How the threads of a launch are numbered, and how many the GPU holds at once.

use crate::memory::SHARED_START;
use crate::target::Gpu;

/// How many multiprocessors the emulated GPU has.
pub const MULTIPROCESSORS: u32 = 132;
/// On one multiprocessor.
pub const MOST_WARPS: u32 = 64;

/// A launch that the GPU would accept.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub gpu: Gpu,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: [u32; 3],
    pub explicit_cluster: bool,
    pub cooperative: bool,
    pub static_shared: u32,
    pub dynamic_shared: u32,
    /// For each thread, if known.
    pub registers: Option<u32>,
}

/// The coordinates of the element at `index`, with x fastest.
fn unflatten(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

/// Blocks are numbered cluster by cluster, and by rank within one.
impl Shape {
    pub fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn warps(&self) -> usize {
        self.threads().div_ceil(32) as usize
    }

    pub fn ranks(&self) -> u32 {
        self.cluster.iter().product()
    }

    pub fn cluster_grid(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid[axis] / self.cluster[axis])
    }

    pub fn clusters(&self) -> u32 {
        self.cluster_grid().iter().product()
    }

    pub fn thread_id(&self, thread: u32) -> [u32; 3] {
        unflatten(thread, self.block)
    }

    pub fn cluster_id(&self, block: u32) -> [u32; 3] {
        unflatten(block / self.ranks(), self.cluster_grid())
    }

    pub fn id_in_cluster(&self, block: u32) -> [u32; 3] {
        unflatten(block % self.ranks(), self.cluster)
    }

    pub fn block_id(&self, block: u32) -> [u32; 3] {
        let (outer, inner) = (self.cluster_id(block), self.id_in_cluster(block));
        std::array::from_fn(|axis| outer[axis] * self.cluster[axis] + inner[axis])
    }

    /// How many blocks one multiprocessor can hold at once.
    pub fn resident_blocks(&self) -> u32 {
        let shared = (self.static_shared + self.dynamic_shared).next_multiple_of(128);
        let by_shared = (self.gpu.shared_bytes + SHARED_START) / (shared + SHARED_START);
        // Each of four schedulers has 512 registers a lane, which it gives out in eights.
        let by_registers = |count: u32| 4 * (512 / count.clamp(1, 1024).next_multiple_of(8));
        let warps = self
            .registers
            .map_or(MOST_WARPS, by_registers)
            .min(self.gpu.resident_warps);
        by_shared
            .min(warps / self.warps() as u32)
            .min(self.gpu.resident_blocks)
    }

    /// How many clusters the GPU can hold at once.
    pub fn resident_clusters(&self) -> usize {
        (self.resident_blocks() * MULTIPROCESSORS / self.ranks()) as usize
    }
}
