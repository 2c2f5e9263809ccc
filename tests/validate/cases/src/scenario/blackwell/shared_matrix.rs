//! The manual's canonical layouts of a matrix in shared memory, and their descriptors.

use super::factors::Factor;
use crate::input::Random;

/// A matrix of 16-byte chunks, in rows that are contiguous up to the swizzle's width.
#[derive(Clone, Copy)]
pub struct SharedMatrix {
    start: usize,
    /// 16 where nothing is swizzled.
    width: usize,
    /// The swizzle with 32-byte atoms, whose pattern has 4 rows.
    has_wide_atoms: bool,
    rows: usize,
    row_bytes: usize,
    /// Whether K runs down the rows.
    is_transposed: bool,
}

impl SharedMatrix {
    /// Room for `rows` of `row_bytes` from `start` on, with any swizzle at least as wide as a row.
    pub fn by_rows(start: usize, rows: usize, row_bytes: usize, random: &mut Random) -> Self {
        let widths = [16, row_bytes.max(32), 64, 128];
        Self {
            start,
            width: random.pick(&widths),
            has_wide_atoms: false,
            rows,
            row_bytes,
            is_transposed: false,
        }
    }

    /// Room for so many `lines` of `factor`.
    pub fn of(
        start: usize,
        (factor, lines): (&Factor, usize),
        is_transposed: bool,
        random: &mut Random,
    ) -> Self {
        let k = factor.lines[0].len();
        if !is_transposed {
            return Self::by_rows(start, lines, k * factor.width / 8, random);
        }
        let has_wide_atoms = factor.width == 32;
        Self {
            start,
            width: if has_wide_atoms {
                128
            } else {
                random.pick(&[16, 32, 64, 128])
            },
            has_wide_atoms,
            rows: k,
            row_bytes: lines * factor.width / 8,
            is_transposed,
        }
    }

    fn pattern_bytes(self) -> usize {
        self.width * if self.has_wide_atoms { 4 } else { 8 }
    }

    /// The bytes from one column of patterns to the next.
    fn panel_bytes(self) -> usize {
        self.rows.next_multiple_of(8) * self.width
    }

    /// The next multiple of 1024 after it.
    pub fn end(self) -> usize {
        let panels = self.row_bytes.div_ceil(self.width);
        (self.start + panels * self.panel_bytes()).next_multiple_of(1024)
    }

    /// Where byte number `byte` of a row lies.
    pub fn offset(self, row: usize, byte: usize) -> usize {
        let plain = byte / self.width * self.panel_bytes() + row * self.width + byte % self.width;
        let twist = match self.has_wide_atoms {
            true => plain / 128 % 4 * 32,
            false => plain / 128 % (self.width / 16) * 16,
        };
        self.start + (plain ^ twist)
    }

    /// Its descriptor, if shared memory starts at address 0.
    pub fn descriptor(self) -> u64 {
        let (leading, stride) = match self.is_transposed && self.width == 16 {
            true => (self.pattern_bytes(), self.panel_bytes()),
            false => (self.panel_bytes(), self.pattern_bytes()),
        };
        let mode = match self.width {
            _ if self.has_wide_atoms => 1,
            128 => 2,
            64 => 4,
            32 => 6,
            _ => 0,
        };
        let field = |bytes: usize| bytes as u64 >> 4;
        mode << 61 | 1 << 46 | field(stride) << 32 | field(leading) << 16 | field(self.start)
    }

    /// Writes `lines`, which are of `factor`. A chunk has its padding at its end.
    pub fn write(self, factor: &Factor, lines: &[Vec<f64>], memory: &mut [u8]) {
        let (per_chunk, bits) = (128 / factor.width, factor.ty.bits());
        for (line, values) in lines.iter().enumerate() {
            for (k, &value) in values.iter().enumerate() {
                let (row, place) = if self.is_transposed {
                    (k, line)
                } else {
                    (line, k)
                };
                let chunk = memory[self.offset(row, place / per_chunk * 16)..].first_chunk_mut();
                let (chunk, shift) = (chunk.expect("it has room"), place % per_chunk * bits);
                let others = u128::from_le_bytes(*chunk) & !(((1 << bits) - 1) << shift);
                *chunk = (others | u128::from(factor.ty.encode(value)) << shift).to_le_bytes();
            }
        }
    }
}
