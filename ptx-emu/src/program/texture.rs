//! The operands of texture and surface instructions.

use super::reg::{Reg, Regs};
use crate::alu::Reduction;
use crate::texture::{Geometry, Mode};

/// An object, and a place in it.
pub struct Location {
    pub handle: Reg,
    pub geometry: Geometry,
    pub layer: Option<Reg>,
    /// One for each dimension, or a cubemap's direction.
    pub at: Regs,
}

/// `tex` or `tld4`
pub struct TextureFetch {
    pub location: Location,
    pub mode: Mode,
    /// Whether the coordinates are `.s32`.
    pub has_integers: bool,
    pub level: Option<Reg>,
    /// Those along x and then those along y, or none.
    pub gradients: Regs,
    pub offset: Regs,
    /// Whether it has a depth to compare with, which CUDA's samplers ignore.
    pub compares: bool,
    /// The sample of a multisample texture.
    pub sample: Option<Reg>,
    /// Four of 32 bits.
    pub results: Regs,
}

#[derive(Clone, Copy)]
pub enum SurfaceOp {
    Load,
    Store,
    Reduce(Reduction),
}

/// What an access outside a surface does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    Trap,
    Clamp,
    Zero,
}

/// `suld`, `sust` or `sured`
pub struct SurfaceAccess {
    pub location: Location,
    pub op: SurfaceOp,
    /// `.p`: x counts texels, not bytes.
    pub is_formatted: bool,
    pub boundary: Boundary,
    /// The bytes of each value.
    pub element: u8,
    pub values: Regs,
}

/// `txq` or `suq` of a side.
pub struct SizeQuery {
    pub handle: Reg,
    pub is_surface: bool,
    pub property: crate::texture::Property,
    pub level: Reg,
    pub result: Reg,
}
