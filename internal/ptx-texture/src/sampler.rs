//! How a texture is read.

use crate::{Channel, Extent, Format, Image, Storage};

/// What a coordinate outside the texture reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AddressMode {
    /// The texture repeats. Without normalized coordinates, this clamps.
    Wrap,
    /// The nearest texel.
    #[default]
    Clamp,
    /// The texture repeats, and every other copy is mirrored. Without normalized coordinates, this clamps.
    Mirror,
    /// [`Sampler::border`].
    Border,
}

impl AddressMode {
    /// Every one, in the order of CUDA's numbers.
    pub const ALL: [Self; 4] = [Self::Wrap, Self::Clamp, Self::Mirror, Self::Border];
}

/// What is read between texels, or between levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest.
    #[default]
    Point,
    /// A blend, with weights in 256ths. The texture must be read as floats.
    Linear,
}

/// How a texture is read. The default takes the nearest texel, as it is, and clamps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    /// For x, y and z.
    pub address: [AddressMode; 3],
    /// Within a level.
    pub filter: Filter,
    /// Whether coordinates run from 0 to 1, and not over the texels. With several levels they always do.
    pub normalized_coordinates: bool,
    /// Whether integers of 8 or 16 bits are read as floats from 0, or -1, to 1.
    pub normalized_values: bool,
    /// The border's colour. A texture that is read as integers takes the low bits of each float.
    pub border: [f32; 4],
    /// Between levels.
    pub level_filter: Filter,
    /// Added to the level of detail.
    pub level_bias: f32,
    /// The least and the greatest level of detail.
    pub level_clamp: [f32; 2],
}

impl Default for Sampler {
    fn default() -> Self {
        Sampler {
            address: Default::default(),
            filter: Filter::Point,
            normalized_coordinates: false,
            normalized_values: false,
            border: [0.0; 4],
            level_filter: Filter::Point,
            level_bias: 0.0,
            level_clamp: [0.0, 16.0],
        }
    }
}

impl Sampler {
    /// The type that a kernel gets for each channel of `format`: `F32`, `I32` or `U32`.
    pub fn result(&self, format: Format) -> Channel {
        match format.channel {
            channel if channel.is_float() || self.normalized_values => Channel::F32,
            channel if channel.is_signed() => Channel::I32,
            _ => Channel::U32,
        }
    }

    /// Whether the coordinates of a texture of this extent run from 0 to 1.
    pub fn normalizes_coordinates(&self, extent: Extent) -> bool {
        self.normalized_coordinates || extent.level_count() > 1 || extent.geometry().is_cube()
    }

    /// Says why it cannot read `image`.
    pub fn check(&self, image: &Image) -> Result<(), String> {
        image.check()?;
        let channel = image.format.channel;
        if self.normalized_values && !channel.is_normalizable() {
            return Err(format!(
                "only integers of 8 or 16 bits can be normalized, not {channel:?}"
            ));
        }
        let blends = self.filter == Filter::Linear && image.storage != Storage::Linear
            || self.level_filter == Filter::Linear && image.extent.is_mipmapped();
        match blends && self.result(image.format) != Channel::F32 {
            true => Err(format!(
                "a linear filter needs floats or normalized values, not plain {channel:?}"
            )),
            false => Ok(()),
        }
    }
}
