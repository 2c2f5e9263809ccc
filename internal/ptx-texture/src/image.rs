//! Texels in memory.

use crate::{Extent, Format, Geometry};

/// What the address of a texture in linear or pitched memory is a multiple of.
pub const ALIGNMENT: u64 = 512;
/// What its pitch is a multiple of.
pub const PITCH_ALIGNMENT: u64 = 32;

const MOST_PITCH: u64 = 2_097_120;

/// The kinds of memory that hold texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// A CUDA array. In the emulator it is dense, with one level after another.
    Array,
    /// A row in ordinary memory, which is read by index and never filtered.
    Linear,
    /// A rectangle in ordinary memory, with so many bytes from one row to the next.
    Pitched(u64),
}

/// The texels of a texture or surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// What each holds.
    pub format: Format,
    /// How many there are.
    pub extent: Extent,
    /// How they lie.
    pub storage: Storage,
}

impl Image {
    /// The bytes from one row of a level to the next.
    pub fn pitch(&self, level: u32) -> u64 {
        match self.storage {
            Storage::Pitched(pitch) => pitch,
            _ => u64::from(self.extent.level_size(level)[0]) * self.format.bytes() as u64,
        }
    }

    /// The bytes before a level.
    pub fn level_offset(&self, level: u32) -> u64 {
        let texels = (0..level).map(|level| self.extent.level_texels(level));
        texels.sum::<u64>() * self.format.bytes() as u64
    }

    /// The bytes from its first texel to the end of its last.
    pub fn bytes(&self) -> u64 {
        let [width, height, _] = self.extent.level_size(0).map(u64::from);
        match self.storage {
            Storage::Pitched(pitch) => pitch * (height - 1) + width * self.format.bytes() as u64,
            _ => self.level_offset(self.extent.level_count()),
        }
    }

    /// Says why the driver would refuse it. The other methods need an image that passes.
    pub fn check(&self) -> Result<(), String> {
        self.format.check()?;
        let (geometry, most) = match self.storage {
            Storage::Array => return self.extent.check(),
            Storage::Linear => (Geometry::D1, [1 << 28, 1, 1]),
            Storage::Pitched(_) => (Geometry::D2, [131_072, 65_000, 1]),
        };
        if self.extent.geometry() != geometry || self.extent.is_mipmapped() {
            let name = geometry.name();
            return Err(format!("that memory holds only a plain {name} texture"));
        }
        self.extent.check_sides(most)?;
        let row = u64::from(self.extent.level_size(0)[0]) * self.format.bytes() as u64;
        match self.storage {
            Storage::Pitched(pitch)
                if !(row..=MOST_PITCH).contains(&pitch) || pitch % PITCH_ALIGNMENT != 0 =>
            {
                Err(format!(
                    "the pitch must be a multiple of {PITCH_ALIGNMENT} bytes from {row} to {MOST_PITCH}, not {pitch}"
                ))
            }
            _ => Ok(()),
        }
    }

    /// Says why a surface cannot be made of it.
    pub fn check_surface(&self) -> Result<(), String> {
        self.check()?;
        if self.storage != Storage::Array || self.extent.is_mipmapped() {
            return Err("a surface is an array, or one level of a mipmap".into());
        }
        match self.extent.fits_surface() {
            true => Ok(()),
            false => Err("the row is too long for a surface".into()),
        }
    }
}
