//! What a launch must be like for its arguments.

use std::fmt;

use ptx_sys::view::{Owner, Parts, Reserved};

use crate::launch::{Dimensions, Launch};
use crate::properties::BlockLimits;

/// Stands for a grid or a block that the launcher is to work out. No other launch has it.
const OPEN: [u32; 3] = [0; 3];

/// The most blocks that a grid has along `x`, `y` and `z`.
const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];

impl Launch {
    /// The least grid that covers the kernel's `Rows`, `Chunks` and `Tiles`. The block is the
    /// kernel's `threads`, or else 256 threads, or fewer if its `max_threads` says so.
    pub fn auto() -> Self {
        Launch::new(OPEN, OPEN)
    }

    /// As [`Launch::auto`], with this `block` of threads.
    pub fn auto_grid(block: impl Into<Dimensions>) -> Self {
        Launch::new(OPEN, block)
    }
}

/// What the arguments so far ask of a launch.
#[derive(Default)]
pub(crate) struct Needs {
    outputs: Vec<Output>,
    shared_bytes: u32,
}

/// An output that is divided into parts.
struct Output {
    parts: Parts,
    /// Its planes, rows and columns. A bare buffer is one row.
    extent: [usize; 3],
    /// How many of the grid's axes number its parts.
    axes: usize,
}

impl Needs {
    /// Forgets all, for the next launch.
    pub(crate) fn clear(&mut self) {
        self.outputs.clear();
        self.shared_bytes = 0;
    }

    /// Notes an output that has this many `dimensions`.
    pub(crate) fn cover(&mut self, parts: Parts, extent: [usize; 3], dimensions: usize) {
        let axes = if matches!(parts, Parts::Tiles(_)) {
            dimensions
        } else {
            1
        };
        self.outputs.push(Output {
            parts,
            extent,
            axes,
        });
    }

    /// Makes room for a shared array whose elements have `size` bytes.
    pub(crate) fn reserve<const D: usize>(
        &mut self,
        sides: [usize; D],
        size: usize,
    ) -> Result<Reserved<D>, String> {
        // Far more than any GPU has, and little enough for 32-bit arithmetic on the device.
        const MOST: usize = 1 << 24;
        let start = self.shared_bytes.next_multiple_of(16);
        let bound = sides
            .into_iter()
            .fold(size.max(1), |bytes, side| bytes.saturating_mul(side.max(1)));
        if bound.saturating_add(start as usize) > MOST {
            return Err(format!(
                "no block has the shared memory for an array of {sides:?}"
            ));
        }
        let sides = sides.map(|side| side as u32);
        self.shared_bytes = start + sides.into_iter().product::<u32>() * size as u32;
        Ok(Reserved {
            offset: start / 16,
            sides,
        })
    }

    /// `launch`, with whatever it leaves open filled in, or why it does not fit. The kernel's
    /// `limits` are asked for only if something is open.
    #[inline]
    pub(crate) fn fit(
        &self,
        launch: Launch,
        limits: impl FnOnce() -> BlockLimits,
    ) -> Result<Launch, String> {
        if self.outputs.is_empty() && self.shared_bytes == 0 && launch.grid != OPEN {
            return Ok(launch);
        }
        self.fit_views(launch, limits)
    }

    fn fit_views(
        &self,
        mut launch: Launch,
        limits: impl FnOnce() -> BlockLimits,
    ) -> Result<Launch, String> {
        let limits = if launch.grid == OPEN {
            limits()
        } else {
            BlockLimits::default()
        };
        if launch.grid == OPEN && launch.block == OPEN {
            let most = limits
                .max_threads
                .map_or(256, |sides| sides.into_iter().product());
            let threads = if most < 32 {
                most
            } else {
                most.min(256) / 32 * 32
            };
            launch.block = limits.threads.unwrap_or([threads, 1, 1]);
        }
        let threads = launch.block.into_iter().fold(1, u32::saturating_mul);
        if launch.grid == OPEN {
            launch.grid = self.least_grid(threads, launch.cluster.or(limits.cluster))?;
        }
        for output in &self.outputs {
            output.check(launch.grid, threads)?;
        }
        launch.shared_bytes = launch.shared_bytes.max(self.shared_bytes);
        Ok(launch)
    }

    fn least_grid(&self, threads: u32, cluster: Option<[u32; 3]>) -> Result<[u32; 3], String> {
        if self.outputs.is_empty() {
            return Err(
                "it has no `Rows`, `Chunks` or `Tiles` to work out a grid from: \
                use `Launch::new` or `Launch::for_elements`"
                    .into(),
            );
        }
        let mut grid = [1; 3];
        for output in &self.outputs {
            let blocks = output.blocks(threads)?;
            grid = [0, 1, 2].map(|axis| grid[axis].max(blocks[axis]));
        }
        let cluster = cluster.unwrap_or([1; 3]);
        Ok([0, 1, 2].map(|axis| grid[axis].next_multiple_of(cluster[axis].max(1))))
    }
}

impl Output {
    /// The blocks along `x`, `y` and `z` that give each part an owner.
    fn blocks(&self, threads: u32) -> Result<[u32; 3], String> {
        let [planes, rows, columns] = self.extent;
        let along_x = |owner, parts: usize| match owner {
            Owner::Block => Ok([parts, 1, 1]),
            Owner::Lanes(lanes) if threads > 0 && threads.is_multiple_of(lanes) => {
                Ok([parts.div_ceil((threads / lanes) as usize), 1, 1])
            }
            Owner::Lanes(lanes) => Err(format!(
                "{self} go to groups of {lanes} threads, which do not divide a block of {threads}"
            )),
        };
        let blocks = match self.parts {
            Parts::Rows(owner) => along_x(owner, rows)?,
            Parts::Chunks(owner, length) => along_x(owner, columns.div_ceil(length as usize))?,
            Parts::Tiles([z, y, x]) => [(columns, x), (rows, y), (planes, z)]
                .map(|(side, tile)| side.div_ceil(tile as usize)),
        };
        if (0..3).any(|axis| blocks[axis] > MOST_BLOCKS[axis]) {
            return Err(format!(
                "{self} need a grid of {blocks:?}, and none exceeds {MOST_BLOCKS:?}"
            ));
        }
        Ok(blocks.map(|blocks| blocks as u32))
    }

    fn check(&self, grid: [u32; 3], threads: u32) -> Result<(), String> {
        let blocks = self.blocks(threads)?;
        if (0..3).any(|axis| grid[axis] < blocks[axis]) {
            return Err(format!(
                "{self} need a grid of at least {blocks:?}, not {grid:?}"
            ));
        }
        // Blocks that differ only along an axis that does not number the parts would share one.
        if grid[self.axes..].iter().any(|&blocks| blocks != 1) {
            let axes = ["x", "x and y"][self.axes - 1];
            return Err(format!(
                "{self} need a grid that extends only along {axes}, not {grid:?}"
            ));
        }
        Ok(())
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [_, rows, length] = self.extent;
        match self.parts {
            Parts::Rows(_) => write!(f, "the {rows} rows of its output"),
            Parts::Chunks(_, chunk) => write!(f, "the chunks of {chunk} of its {length} elements"),
            Parts::Tiles(tile) => {
                let (tile, shape) = (&tile[3 - self.axes..], &self.extent[3 - self.axes..]);
                write!(f, "the tiles of {tile:?} of its output {shape:?}")
            }
        }
    }
}
