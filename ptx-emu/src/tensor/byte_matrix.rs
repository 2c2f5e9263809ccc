//! `ldmatrix` and `stmatrix` of bytes, and of narrower elements that become bytes.

use super::element::widen_to_bytes;
use crate::alu::modifiers::{Decoded, Modifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    M8N16,
    M16N16,
    M16N8,
}

/// Matrices whose rows in shared memory have 16 elements. Each lane points to one row.
#[derive(Clone, Copy, Debug)]
pub struct ByteMatrices {
    shape: Shape,
    /// How many registers the fragment has.
    pub registers: usize,
    /// The width of an element in shared memory.
    pub bits: usize,
}

impl ByteMatrices {
    /// Claims all but the state space, unless the shape is another.
    pub(crate) fn take(m: &mut Modifiers) -> Decoded<Option<Self>> {
        use Shape::*;
        let Some(shape) = m.choice(&[("m8n16", M8N16), ("m16n16", M16N16), ("m16n8", M16N8)])
        else {
            return Ok(None);
        };
        let count = m.require(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
        let bits = match m.require(&[("b8", false), ("b8x16", true)])? {
            true => m.require(&[("b6x16_p32", 6), ("b4x16_p64", 4)])?,
            false => 8,
        };
        let registers = count << u32::from(shape == M16N16);
        let is_store = m.opcode == "stmatrix";
        if registers > 4 || m.flag("trans") == (shape == M8N16) || is_store != (shape == M16N8) {
            return Err(m.invalid("does not exist in that shape"));
        }
        Ok(Some(Self {
            shape,
            registers,
            bits,
        }))
    }

    /// How many lanes point to a row.
    pub fn rows(self) -> usize {
        8 * self.registers
    }

    /// The bytes that a row's elements become. Each has its padding on top.
    pub fn widen(self, row: [u8; 16]) -> [u8; 16] {
        widen_to_bytes(u128::from_le_bytes(row), self.bits, 0).to_le_bytes()
    }

    /// The register, the lane and the byte that hold an element of a row.
    pub fn holder(self, row: usize, column: usize) -> (usize, usize, usize) {
        match self.shape {
            Shape::M8N16 => (row / 8, row % 8 * 4 + column / 4, column % 4),
            Shape::M16N16 => (
                row / 16 * 2 + column / 8,
                column % 8 * 4 + row % 16 / 4,
                row % 4,
            ),
            Shape::M16N8 => (
                row / 8,
                column % 8 * 4 + row % 8 / 2,
                column / 8 * 2 + row % 2,
            ),
        }
    }
}
