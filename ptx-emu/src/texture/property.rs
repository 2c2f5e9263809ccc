//! What `txq` and `suq` ask for. A GPU gives only the sides, so the rest are as the manual has them.

use ptx_texture::{AddressMode, Channel, Filter, Image, Sampler, Storage};

use super::surface::reported_size;

#[derive(Clone, Copy)]
pub enum Property {
    Side(usize),
    DataType,
    Order,
    Layers,
    Levels,
    IsNormalized,
    Filter,
    AddressMode(usize),
    IsLinear,
    /// CUDA has no multisample textures, and no sampler that overrides its texture.
    Zero,
}

impl Property {
    pub const NAMES: [(&str, Self); 15] = [
        ("width", Self::Side(0)),
        ("height", Self::Side(1)),
        ("depth", Self::Side(2)),
        ("channel_data_type", Self::DataType),
        ("channel_order", Self::Order),
        ("array_size", Self::Layers),
        ("num_mipmap_levels", Self::Levels),
        ("normalized_coords", Self::IsNormalized),
        ("filter_mode", Self::Filter),
        ("addr_mode_0", Self::AddressMode(0)),
        ("addr_mode_1", Self::AddressMode(1)),
        ("addr_mode_2", Self::AddressMode(2)),
        ("memory_layout", Self::IsLinear),
        ("num_samples", Self::Zero),
        ("force_unnormalized_coords", Self::Zero),
    ];

    /// A surface has no `sampler`. Formats are in OpenCL's codes.
    pub fn of(self, image: &Image, sampler: Option<Sampler>, level: u32) -> u32 {
        let (extent, settings) = (image.extent, sampler.unwrap_or_default());
        match self {
            Self::Side(axis) => reported_size(image, level, sampler.is_none())[axis],
            Self::DataType => match (image.format.channel, settings.normalized_values) {
                (Channel::I8, true) => 0x10D0,
                (Channel::I16, true) => 0x10D1,
                (Channel::U8, true) => 0x10D2,
                (Channel::U16, true) => 0x10D3,
                (Channel::I8, _) => 0x10D7,
                (Channel::I16, _) => 0x10D8,
                (Channel::I32, _) => 0x10D9,
                (Channel::U8, _) => 0x10DA,
                (Channel::U16, _) => 0x10DB,
                (Channel::U32, _) => 0x10DC,
                (Channel::F16, _) => 0x10DD,
                (Channel::F32, _) => 0x10DE,
            },
            Self::Order => [0x10B0, 0x10B2, 0x10B5][image.format.channels / 2],
            Self::Layers => extent.layer_count() * u32::from(extent.geometry().is_layered()),
            Self::Levels => extent.level_count() * u32::from(extent.is_mipmapped()),
            Self::IsNormalized => settings.normalizes_coordinates(extent).into(),
            Self::Filter => (settings.filter == Filter::Linear).into(),
            Self::AddressMode(axis) => match settings.address[axis] {
                AddressMode::Wrap => 0,
                AddressMode::Mirror => 1,
                AddressMode::Clamp => 3,
                AddressMode::Border => 4,
            },
            Self::IsLinear => (image.storage != Storage::Array).into(),
            Self::Zero => 0,
        }
    }
}
