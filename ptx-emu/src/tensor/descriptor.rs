//! The matrix descriptors of `wgmma` and `tcgen05`: where a matrix lies in shared memory.

use std::ops::Range;

use super::element::{Element, widen_to_bytes};
use super::fragment::Matrix;

/// The unit in which shared memory is addressed and swizzled.
const CHUNK: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    start: usize,
    leading_offset: usize,
    stride_offset: usize,
    /// The row of the swizzle pattern in which the matrix starts.
    base_offset: usize,
    /// The bytes in a row of the pattern; one chunk where nothing is swizzled.
    width: usize,
    /// The bytes that the swizzle keeps together.
    atom: usize,
    /// Whether `leading_offset` is the address at which a row goes on past a 128-byte boundary.
    is_leading_absolute: bool,
}

impl Descriptor {
    pub fn new(bits: u64) -> Self {
        let bytes = |shift: u32| (bits >> shift & 0x3FFF) as usize * CHUNK;
        Self {
            start: bytes(0),
            leading_offset: bytes(16),
            stride_offset: bytes(32),
            base_offset: (bits >> 49 & 7) as usize,
            width: [CHUNK, 128, 64, 32][(bits >> 62) as usize],
            atom: CHUNK,
            is_leading_absolute: false,
        }
    }

    /// `tcgen05` has two more modes, and a version number. An error is about the matrix `name`.
    pub fn of_tcgen05(bits: u64, name: &str) -> Result<Self, String> {
        let refuse = |why| Err(format!("has the descriptor {bits:#018x} for {name}, {why}"));
        if bits >> 46 & 7 != 1 {
            return refuse("whose bits 46 to 48 must hold 1; in one for `wgmma` they hold 0");
        }
        let descriptor = Self {
            is_leading_absolute: bits >> 52 & 1 == 1,
            ..Self::new(bits)
        };
        match bits >> 61 {
            0 | 4 | 6 if descriptor.is_leading_absolute => {
                refuse("but an absolute leading address needs the 128-byte swizzle")
            }
            0 | 2 | 4 | 6 => Ok(descriptor),
            1 => Ok(Self {
                width: 128,
                atom: 2 * CHUNK,
                ..descriptor
            }),
            _ => refuse("whose bits 61 to 63 name no swizzle"),
        }
    }

    pub fn has_wide_atoms(&self) -> bool {
        self.atom > CHUNK
    }

    /// The address of the chunk that starts `byte` bytes into contiguous row number `row`.
    pub fn address(&self, row: usize, byte: usize, transposed: bool) -> u32 {
        let (next_rows, next_bytes) = if transposed && self.width == CHUNK {
            (self.leading_offset, self.stride_offset)
        } else {
            (self.stride_offset, self.leading_offset)
        };
        let (start, byte) = match (self.start % 128 + byte).checked_sub(128) {
            Some(beyond) if self.is_leading_absolute => (self.leading_offset, beyond),
            _ => (self.start, byte),
        };
        let rows = if transposed && self.has_wide_atoms() {
            4
        } else {
            8
        };
        let within = row % rows * self.width + byte % self.width;
        let plain = start + row / rows * next_rows + byte / self.width * next_bytes + within;
        let twist = (plain >> 7).wrapping_sub(self.base_offset) & (self.width / self.atom - 1);
        ((plain ^ (twist * self.atom)) & 0x3FFFF) as u32
    }

    /// Reads some lines of `k` elements. They are contiguous along `k` unless `transposed`.
    /// `read` gives a number of bytes, which leaves out any padding, from the start of a chunk.
    pub fn load(
        &self,
        element: Element,
        lines: Range<usize>,
        k: usize,
        transposed: bool,
        read: &mut dyn FnMut(u32, usize) -> u128,
    ) -> Matrix {
        let mut matrix = Matrix::zeros(lines.len(), k);
        let (bits, first_line) = (element.bits(), lines.start);
        let packed_bits = match element {
            Element::Padded(format) => format.bits() as usize,
            _ => bits,
        };
        let per_chunk = 8 * CHUNK / bits;
        let (rows, places) = if transposed {
            (0..k, lines)
        } else {
            (lines, 0..k)
        };
        for row in rows {
            for first in (places.start / per_chunk * per_chunk..places.end).step_by(per_chunk) {
                let address = self.address(row, first * bits / 8, transposed);
                let mut chunk = read(address, per_chunk * packed_bits / 8);
                if packed_bits != bits {
                    chunk = widen_to_bytes(chunk, packed_bits, 6);
                }
                for place in first.max(places.start)..places.end.min(first + per_chunk) {
                    let at = match transposed {
                        true => (place - first_line) * k + row,
                        false => (row - first_line) * k + place,
                    };
                    let shifted = chunk >> ((place - first) * bits);
                    matrix.elements[at] = shifted as u64 & !(u64::MAX << bits);
                }
            }
        }
        matrix
    }
}
