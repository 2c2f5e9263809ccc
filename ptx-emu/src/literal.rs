//! The bits of literals.

use ptx_float::Format;
use ptx_text::Constant;

/// The bits of a literal in an operand of the given width.
pub fn literal_bits(constant: Constant, bits: u32, is_float: bool) -> u64 {
    let value = match constant {
        Constant::Int(value) if !is_float => return value as u64,
        Constant::F32(value) if bits == 32 || !is_float => return value.into(),
        Constant::F64(value) if bits == 64 => return value,
        Constant::Int(value) => value as f64,
        Constant::F32(value) => f32::from_bits(value).into(),
        Constant::F64(value) => f64::from_bits(value),
    };
    match bits {
        64 => value.to_bits(),
        16 => Format::F16.nearest(value),
        _ => (value as f32).to_bits().into(),
    }
}

/// What an operand holds, as far as a literal needs to know.
#[derive(Clone, Copy)]
pub struct Width {
    pub bits: u32,
    pub is_float: bool,
}

impl Width {
    pub const WORD: Width = Width {
        bits: 32,
        is_float: false,
    };
}
