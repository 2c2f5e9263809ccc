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
    /// `.s8.s4`, whose rows have no padding.
    is_signed: bool,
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
        let ty = m.require(&["b8", "b8x16", "s8"].map(|name| (name, name)))?;
        let bits = match ty {
            "b8x16" => m.require(&[("b6x16_p32", 6), ("b4x16_p64", 4)])?,
            "s8" => m.require(&[("s4", 4)])?,
            _ => 8,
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
            is_signed: ty == "s8",
        }))
    }

    /// How many lanes point to a row.
    pub fn rows(self) -> usize {
        8 * self.registers
    }

    /// The bytes of a row in shared memory.
    pub fn row_bytes(self) -> usize {
        if self.is_signed { 8 } else { 16 }
    }

    /// The bytes that a row's elements become. Each has its padding, or its sign, on top.
    pub fn widen(self, row: [u8; 16]) -> [u8; 16] {
        let bytes = widen_to_bytes(u128::from_le_bytes(row), self.bits, 0).to_le_bytes();
        bytes.map(|byte| {
            if self.is_signed && byte >= 8 {
                byte | 0xF0
            } else {
                byte
            }
        })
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
