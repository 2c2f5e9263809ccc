//! The shape of a launch, and the limits that an H100 puts on it.

use crate::error::Error;

use crate::program::Program;
use crate::shape::Shape;

/// How many threads run a kernel, and how they are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
    shared_bytes: u32,
    cooperative: bool,
    pub(crate) stack_bytes: Option<u32>,
    registers: Option<u32>,
}

fn volume(extent: [u32; 3]) -> u64 {
    let sides = extent.into_iter();
    sides.fold(1, |volume, side| volume.saturating_mul(side.into()))
}

impl Launch {
    /// `grid` blocks of `block` threads.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Launch {
            grid,
            block,
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
            stack_bytes: None,
            registers: None,
        }
    }

    /// Groups the blocks into clusters. A kernel that declares its cluster size needs no call.
    pub fn cluster(mut self, blocks: [u32; 3]) -> Self {
        self.cluster = Some(blocks);
        self
    }

    /// Gives each block dynamic shared memory.
    pub fn shared_bytes(mut self, bytes: u32) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Runs all blocks at once, so that they can synchronise the grid. They must all fit on the GPU.
    pub fn cooperative(mut self) -> Self {
        self.cooperative = true;
        self
    }

    /// Sets each thread's stack, in place of [`Options::stack_limit`](crate::Options::stack_limit).
    pub fn stack_bytes(mut self, bytes: u32) -> Self {
        self.stack_bytes = Some(bytes);
        self
    }

    /// Says how many registers ptxas gives each thread, which limits the blocks that run at once.
    pub fn registers(mut self, registers: u32) -> Self {
        self.registers = Some(registers);
        self
    }

    pub(crate) fn check(&self, program: &Program) -> Result<Shape, Error> {
        macro_rules! require {
            ($holds:expr, $($message:tt)+) => {
                if !$holds {
                    return Err(Error::Launch(format!($($message)+)));
                }
            };
        }
        let Launch { grid, block, .. } = *self;
        let declared = |name| program.directive(name);
        let required_cluster = declared("reqnctapercluster");
        let explicit = self.cluster.or(required_cluster);
        let cluster = explicit.unwrap_or([1; 3]);
        for (what, extent, most) in [
            ("grid", grid, [i32::MAX as u32, 65535, 65535]),
            ("block", block, [1024, 1024, 64]),
            ("cluster", cluster, [16; 3]),
        ] {
            let fits = (0..3).all(|axis| (1..=most[axis]).contains(&extent[axis]));
            require!(
                fits,
                "the {what} is {extent:?}, but must be from [1, 1, 1] to {most:?}"
            );
        }
        let threads = volume(block);
        let most = declared("maxntid").map_or(1024, volume).min(1024);
        require!(
            threads <= most,
            "a block has {threads} threads, but this kernel allows {most}"
        );
        let needed = declared("reqntid").unwrap_or(block);
        require!(
            block == needed,
            "the block is {block:?}, but the kernel requires {needed:?}"
        );
        let needed = required_cluster.unwrap_or(cluster);
        require!(
            cluster == needed,
            "the cluster is {cluster:?}, but the kernel requires {needed:?}"
        );
        let has_size = explicit.is_some() || declared("explicitcluster").is_none();
        require!(has_size, "the kernel needs a cluster size");
        let blocks = volume(cluster);
        let most = declared("maxclusterrank").map_or(16, volume).min(16);
        require!(
            blocks <= most,
            "a cluster has {blocks} blocks, but this kernel allows {most}"
        );
        let grid = match declared("blocksareclusters") {
            Some(_) => std::array::from_fn(|axis| grid[axis].saturating_mul(cluster[axis])),
            None => grid,
        };
        let divides = (0..3).all(|axis| grid[axis].is_multiple_of(cluster[axis]));
        require!(
            divides,
            "the grid {grid:?} is no multiple of the cluster {cluster:?}"
        );
        let most = u32::MAX.into();
        require!(
            volume(grid) <= most,
            "the emulator runs at most {most} blocks"
        );
        let shared = u64::from(program.shared.declared) + u64::from(self.shared_bytes);
        require!(
            shared <= program.gpu.shared_bytes.into(),
            "a block needs {shared} bytes of shared memory, but the most is {}",
            program.gpu.shared_bytes
        );
        let shape = Shape {
            grid,
            block,
            cluster,
            gpu: program.gpu,
            explicit_cluster: explicit.is_some(),
            cooperative: self.cooperative,
            static_shared: program.shared.declared,
            dynamic_shared: self.shared_bytes,
            registers: self.registers,
        };
        require!(
            shape.resident_blocks() > 0,
            "a block of {threads} threads needs more registers than a multiprocessor has"
        );
        let (blocks, most) = (volume(grid), shape.resident_clusters() as u64 * blocks);
        require!(
            !self.cooperative || blocks <= most,
            "a cooperative launch has {blocks} blocks, but the GPU holds at most {most} of them at once"
        );
        Ok(shape)
    }
}
