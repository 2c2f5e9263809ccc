//! How a product spreads D over one block's lanes, and what it reads beside each row.
//!
//! Each lane computes one row of D, or one half or quarter of a row. It finds its row of A, its
//! sparsity metadata and its scales in its own warp's lanes, which is why kernels repeat those.

use super::Refusal;
use super::instruction::{Instruction, Mma};
use super::memory::{Address, LANES, Region, TensorMemory};
use crate::tensor::element::Shape;

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    /// The rows of D in one block.
    pub rows: usize,
    /// The columns of D in one lane.
    pub width: usize,
    /// Where only 16 lanes of each 32 are used, the first of them.
    half: Option<usize>,
}

impl Layout {
    pub fn new(mma: &Mma, Shape { m, n, .. }: Shape, d: Address) -> Result<Self, Refusal> {
        let rows = m / mma.blocks;
        let folds = mma.is_weight_stationary || mma.blocks == 2 && !mma.is_sparse;
        let half = (rows < LANES && !folds).then_some(d.lane);
        if d.lane != 0 && half != Some(16) {
            return Err(format!("cannot have D start at lane {}", d.lane));
        }
        let width = if folds { n * rows / LANES } else { n };
        Ok(Self { rows, width, half })
    }

    pub fn lanes(self) -> u128 {
        let half = |first: usize| Region::in_each_quarter(0xFFFF << first);
        self.half.map_or(u128::MAX, half)
    }

    /// The row of D that a lane has, and the first of its columns.
    pub fn place(self, lane: usize) -> (usize, usize) {
        match self.half {
            Some(_) => (lane / 32 * 16 + lane % 16, 0),
            None => (lane % self.rows, lane / self.rows * self.width),
        }
    }
}

/// The columns of sparsity metadata, which has 2 bits for each stored unit.
pub(super) fn metadata_columns(it: &Instruction) -> usize {
    it.shape.k * it.a.bits() / it.unit_bits / 16
}

/// The place along K of each stored element of the sparse row in `lane`.
pub(super) fn sparse_places(
    memory: &TensorMemory,
    (lane, column): (usize, usize),
    it: &Instruction,
) -> Result<Vec<usize>, Refusal> {
    let (bits, unit_bits) = (it.a.bits(), it.unit_bits);
    let place = |at: usize| {
        let unit = at * bits / unit_bits;
        let group = unit / 2;
        // With wider elements, two lanes 8 apart share their rows' bits, half and half.
        let word = match unit_bits {
            16 => {
                memory.get((lane & !8) + group / 4 * 8, column) >> (2 * (lane & 8) + group % 4 * 4)
            }
            _ => memory.get(lane, column + group / 8) >> (group % 8 * 4),
        };
        let indices = [word & 3, word >> 2 & 3];
        if indices[0] == indices[1] || bits == 32 && !matches!(indices, [0, 1] | [2, 3]) {
            return Err(format!(
                "finds the sparsity index {:#06b} for the row in lane {lane}, which has no meaning",
                word & 15
            ));
        }
        let index = indices[unit % 2] as usize;
        Ok((group * 4 + index) * unit_bits / bits + at % (unit_bits / bits).max(1))
    };
    (0..it.shape.k).map(place).collect()
}

/// The scales of the rows of A, or of the columns of B. Each 32 of them fill one column.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScaleLayout {
    pub column: usize,
    pub lines: usize,
    pub first_byte: usize,
    /// The scales of one line.
    pub count: usize,
}

impl ScaleLayout {
    /// How far on a line's scales continue when they outrun its word.
    fn stride(self) -> usize {
        self.lines.next_multiple_of(128) / 32
    }

    pub fn regions(self) -> impl Iterator<Item = Region> {
        let words = 0..(self.first_byte + self.count).div_ceil(4);
        words.flat_map(move |word| {
            (0..self.lines.div_ceil(32)).map(move |at| {
                let lanes = u32::MAX >> (32 - (self.lines - 32 * at).min(32));
                let column = self.column + word * self.stride() + at;
                Region::new(Region::in_each_quarter(lanes), column, 1)
            })
        })
    }

    /// The scales of `line`, as the warp that has `lane` finds them.
    pub fn read(self, memory: &TensorMemory, lane: usize, line: usize) -> impl Iterator<Item = u8> {
        (self.first_byte..self.first_byte + self.count).map(move |byte| {
            let column = self.column + byte / 4 * self.stride() + line / 32;
            (memory.get(lane / 32 * 32 + line % 32, column) >> (byte % 4 * 8)) as u8
        })
    }
}

/// The zero-column mask descriptor of `tcgen05.mma.ws`.
#[derive(Clone, Copy, Debug)]
pub(super) struct ZeroColumns(pub u64);

impl ZeroColumns {
    /// The column of the matrix in shared memory at which B starts.
    pub fn shift(self) -> usize {
        (self.0 >> 56 & 0x3F) as usize
    }

    /// Whether B's `column` counts as zeros, where each `width` columns have a mask of their own.
    pub fn has(self, column: usize, width: usize) -> bool {
        let (mask, byte) = (column / width, |at: usize| {
            (self.0 >> (8 * at) & 0xFF) as usize
        });
        let (skipped, used) = (byte(5) + 1, byte(6) + 1);
        let starts_skipped = self.0 >> (32 + mask) & 1 == 1;
        let place = column % width + byte(mask) + if starts_skipped { used } else { 0 };
        self.0 >> 39 & 1 == 1 && place % (used + skipped) >= used
    }
}
