//! `tcgen05.cp`, from shared memory to tensor memory.

use super::Refusal;
use super::memory::{Address, LANES, Region, TensorMemory};
use crate::alu::modifiers::{Decoded, Modifiers};
use crate::tensor::descriptor::Descriptor;
use crate::tensor::element::widen_to_bytes;

/// Which row of the source each lane takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rows {
    /// 128 rows.
    All,
    /// 4 rows, each for one lane of a warp's 32.
    OnePerWarp,
    /// 64 rows. Warps 0 and 2 have the first half.
    Alternate,
    /// 64 rows. Warps 0 and 1 have the first half.
    Neighbours,
    /// 32 rows, for every warp.
    Broadcast,
}

#[derive(Clone, Copy, Debug)]
pub struct SharedCopy {
    rows: Rows,
    /// The 16-byte chunks of a row.
    chunks: usize,
    /// The width in the source of what becomes a byte.
    bits: usize,
}

impl SharedCopy {
    /// Claims the shape, the multicast and the formats.
    pub fn take(m: &mut Modifiers) -> Decoded<Self> {
        let (rows, chunks) = m.require(&[
            ("128x256b", (Rows::All, 2)),
            ("128x128b", (Rows::All, 1)),
            ("4x256b", (Rows::OnePerWarp, 2)),
            ("64x128b", (Rows::Alternate, 1)),
            ("32x128b", (Rows::Broadcast, 1)),
        ])?;
        let rows = match rows {
            Rows::Alternate => m.require(&[
                ("warpx2::02_13", Rows::Alternate),
                ("warpx2::01_23", Rows::Neighbours),
            ])?,
            Rows::Broadcast => m.require(&[("warpx4", rows)])?,
            _ => rows,
        };
        let bits = match m.flag("b8x16") {
            true => m.require(&[("b6x16_p32", 6), ("b4x16_p64", 4)])?,
            false => 8,
        };
        Ok(Self { rows, chunks, bits })
    }

    /// The cells that a copy to `to` writes.
    pub fn region(self, to: Address) -> Result<Region, Refusal> {
        let lanes = match (self.rows, to.lane) {
            (Rows::OnePerWarp, lane @ ..32) => Region::in_each_quarter(1 << lane),
            (_, 0) => u128::MAX,
            (_, lane) => return Err(format!("cannot start at lane {lane} of tensor memory")),
        };
        Ok(Region::new(lanes, to.column, 4 * self.chunks))
    }

    /// The words of the source, row after row.
    pub(super) fn fetch(
        self,
        descriptor: u64,
        read: &mut dyn FnMut(u32, usize) -> u128,
    ) -> Result<Vec<u64>, Refusal> {
        let source = Descriptor::of_tcgen05(descriptor, "its source")?;
        let mut words = Vec::new();
        for row in 0..=self.row_of(LANES - 1) {
            for chunk in 0..self.chunks {
                let packed = read(source.address(row, 16 * chunk, false), 2 * self.bits);
                let bytes = widen_to_bytes(packed, self.bits, 6);
                words.extend((0..4).map(|word| u64::from((bytes >> (32 * word)) as u32)));
            }
        }
        Ok(words)
    }

    fn row_of(self, lane: usize) -> usize {
        match self.rows {
            Rows::All => lane,
            Rows::OnePerWarp => lane / 32,
            Rows::Alternate => lane % 64,
            Rows::Neighbours => lane / 64 * 32 + lane % 32,
            Rows::Broadcast => lane % 32,
        }
    }

    pub(super) fn apply(self, memory: &mut TensorMemory, to: &Region, words: &[u64]) {
        for (lane, column) in to.cells() {
            let at = self.row_of(lane) * to.columns.len() + column - to.columns.start;
            memory.set(lane, column, words[at] as u32);
        }
    }
}
