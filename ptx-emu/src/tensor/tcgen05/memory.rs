//! One block's tensor memory: 128 lanes of 512 columns, with 32 bits in each cell.

use std::ops::Range;

pub const LANES: usize = 128;
pub const COLUMNS: usize = 576;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub lane: usize,
    pub column: usize,
}

impl Address {
    /// The top bits are ignored. CUTLASS leaves a scale's byte number in them.
    pub fn new(bits: u32) -> Self {
        Self {
            lane: (bits >> 16) as usize % LANES,
            column: bits as usize & 0xFFFF,
        }
    }
}

/// The cells of some lanes in a run of columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub lanes: u128,
    pub columns: Range<usize>,
}

impl Region {
    pub fn new(lanes: u128, first: usize, count: usize) -> Self {
        let columns = first..first + count;
        Self { lanes, columns }
    }

    /// The same lanes of each warp's 32.
    pub fn in_each_quarter(lanes: u32) -> u128 {
        u128::from(lanes) * 0x1_0000_0001_0000_0001_0000_0001
    }

    /// The lane and the column of each.
    pub fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        let lanes = (0..LANES).filter(|lane| self.lanes >> lane & 1 == 1);
        lanes.flat_map(|lane| self.columns.clone().map(move |column| (lane, column)))
    }
}

#[derive(Clone)]
pub struct TensorMemory(Vec<u32>);

impl TensorMemory {
    pub fn filled(value: u32) -> Self {
        Self(vec![value; LANES * COLUMNS])
    }

    #[inline]
    pub fn get(&self, lane: usize, column: usize) -> u32 {
        self.0[lane * COLUMNS + column]
    }

    #[inline]
    pub fn set(&mut self, lane: usize, column: usize, value: u32) {
        self.0[lane * COLUMNS + column] = value;
    }

    pub fn fill(&mut self, columns: Range<usize>, value: u32) {
        for lane in self.0.chunks_mut(COLUMNS) {
            lane[columns.clone()].fill(value);
        }
    }

    /// What [`Self::shift`] reads and writes.
    pub fn shifted(column: usize) -> Region {
        Region::new(u128::MAX, column, 8)
    }

    /// `tcgen05.shift.down`: in 8 columns, each lane takes the next one's cells, but for the last
    /// of each warp's 32.
    pub fn shift(&mut self, column: usize) {
        for (lane, column) in Self::shifted(column)
            .cells()
            .filter(|cell| cell.0 % 32 != 31)
        {
            self.set(lane, column, self.get(lane + 1, column));
        }
    }
}
