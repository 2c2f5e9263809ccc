//! The manual's canonical layouts of a `wgmma` factor in shared memory.

use super::exact::{Matrix, Part};

/// A factor at the start of an aligned image, as atoms of 8 rows of `swizzle` bytes with no gaps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tile {
    part: Part,
    /// The elements that it stores along `k`.
    depth: usize,
    /// Whether `m` or `n` runs along an atom's rows, and not `k`.
    transposed: bool,
    swizzle: usize,
}

/// The row of an atom that is not swizzled.
const PLAIN: usize = 16;

impl Tile {
    /// A tile of a product `n` wide. The widest swizzle leaves room only for the narrow ones.
    pub fn new(part: Part, depth: usize, transposed: bool, n: usize) -> Self {
        let swizzle = 128 >> ((n - 1) / 64);
        // The manual gives a swizzled tile no stride along `k`.
        let is_too_deep = !transposed && depth * part.bits() / 8 > swizzle;
        Self {
            part,
            depth,
            transposed,
            swizzle: if is_too_deep { PLAIN } else { swizzle },
        }
    }

    /// The bytes from one atom to the next along `k`, and along `m` or `n`.
    fn strides(self) -> (usize, usize) {
        let atom = 8 * self.swizzle;
        let atoms = match self.transposed {
            true => self.depth / 8,
            false => (self.depth * self.part.bits() / 8).div_ceil(self.swizzle),
        };
        (atom, atoms * atom)
    }

    /// Its descriptor, but for the address.
    pub fn descriptor(self) -> u64 {
        let (along_k, across) = self.strides();
        let (leading, stride) = match self.transposed && self.swizzle != PLAIN {
            true => (across, along_k),
            false => (along_k, across),
        };
        let mode = match self.swizzle {
            128 => 1,
            64 => 2,
            32 => 3,
            _ => 0,
        };
        (leading as u64 / 16) << 16 | (stride as u64 / 16) << 32 | mode << 62
    }

    /// Its first `lines` rows of A or columns of B, in the exact image.
    pub fn read(self, lines: usize) -> Matrix {
        let ((along_k, across), bits) = (self.strides(), self.part.bits());
        self.part.read((lines, self.depth), |(line, k)| {
            let (row, row_stride, bit, byte_stride) = match self.transposed {
                true => (k, along_k, line * bits, across),
                false => (line, across, k * bits, along_k),
            };
            let atom = row / 8 * row_stride + bit / 8 / self.swizzle * byte_stride;
            let byte = atom + row % 8 * self.swizzle + bit / 8 % self.swizzle;
            let swizzled = byte ^ (byte / 128 * 16 % self.swizzle);
            (swizzled * 8 + bit % 8) / bits
        })
    }
}
