//! Seeded textures, samplers and operands, inside and outside their ranges.

use ptx_emu::texture::{AddressMode, Channel, Filter, Format, Geometry, Image, Sampler, Storage};

use super::fetch::Kind;
use super::{Operands, extent, float};
use crate::input::{Object, Random};

const EDGES: [f32; 10] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    1e-40,
    1e9,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

fn between(random: &mut Random, least: f32, most: f32) -> f32 {
    least + (most - least) * (random.below(1 << 24) as f32 / (1 << 24) as f32)
}

fn is_one_in(random: &mut Random, count: u64) -> bool {
    random.below(count) == 0
}

/// Floats lie within a few powers of two of each other, so that each shows in a blend.
pub fn texels(image: &Image, random: &mut Random) -> Vec<u8> {
    let channel = image.format.channel;
    let values = (0..image.bytes() / channel.bytes() as u64).map(|_| match channel {
        Channel::F32 if is_one_in(random, 64) => float(random.pick(&EDGES)),
        Channel::F32 => random.bits() & 0x807F_FFFF | (122 + random.below(10)) << 23,
        Channel::F16 => random.bits() & 0x83FF | (10 + random.below(10)) << 10,
        _ => random.bits(),
    });
    values
        .flat_map(|value| value.to_le_bytes().into_iter().take(channel.bytes()))
        .collect()
}

pub fn texture(kind: Kind, random: &mut Random) -> Object {
    use Channel::*;
    let channel = match kind.result {
        U32 => random.pick(&[U8, U16, U32]),
        I32 => random.pick(&[I8, I16, I32]),
        _ => random.pick(&[U8, U16, I8, I16, F16, F32, F32]),
    };
    let most = if kind.geometry.is_cube() {
        5
    } else {
        [40, 11, 6][kind.geometry.rank() - 1]
    };
    let size = [(); 3].map(|()| 1 + random.below(most) as u32);
    let mut image = Image {
        format: Format::new(channel, random.pick(&[1, 2, 4])),
        extent: extent(kind.geometry, size, 1 + random.below(3) as u32),
        storage: Storage::Array,
    };
    let wants_levels = kind.has_level || kind.has_gradients;
    if kind.takes_linear_memory() {
        (image.format.channels, image.storage) =
            (Object::channels_in_buffer(channel), Storage::Linear);
    } else if wants_levels != is_one_in(random, 5) {
        let levels = image.extent.most_levels();
        image.extent = image
            .extent
            .levels(levels - random.below(levels.min(2).into()) as u32);
    } else if kind.geometry == Geometry::D2 && is_one_in(random, 3) {
        image.format.channels = Object::channels_in_buffer(channel);
        image.storage = Storage::Pitched(image.pitch(0).next_multiple_of(32));
    }
    let filter = |random: &mut Random| match kind.result == F32 && !is_one_in(random, 4) {
        true => Filter::Linear,
        false => Filter::Point,
    };
    let mut sampler = Sampler {
        address: [(); 3].map(|()| random.pick(&AddressMode::ALL)),
        filter: filter(random),
        normalized_coordinates: !is_one_in(random, 3),
        normalized_values: kind.result == F32 && !channel.is_float(),
        border: [(); 4].map(|()| between(random, -1.25, 1.25)),
        level_filter: filter(random),
        ..Sampler::default()
    };
    if is_one_in(random, 3) {
        sampler.level_bias = between(random, -1.5, 1.5);
        sampler.level_clamp = [between(random, 0.0, 1.0), between(random, 1.0, 4.0)];
    }
    Object {
        image,
        sampler: Some(sampler),
        texels: texels(&image, random),
    }
}

pub fn operands(kind: Kind, texture: &Object, random: &mut Random) -> Operands {
    let (extent, geometry) = (texture.image.extent, kind.geometry);
    let is_normalized = (texture.sampler).is_some_and(|it| it.normalizes_coordinates(extent));
    let sides = match geometry.is_cube() {
        true => vec![extent.level_size(0)[0]; 3],
        false => extent.level_size(0)[..geometry.rank()].to_vec(),
    };
    let mut at = Vec::from_iter(kind.has_samples.then(|| random.pick(&[0, 0, 0, 1])));
    if geometry.is_layered() {
        at.push(random.pick(&[0, 0, 1, 1, 2, 3, 1 << 16, u64::MAX]));
    }
    at.extend(sides.iter().map(|&side| {
        let side = side as f32;
        let texels = match random.below(16) {
            _ if kind.is_indexed => return (random.below(side as u64 + 4) as i64 - 2) as u64,
            0 => return float(random.pick(&EDGES)),
            _ if geometry.is_cube() => return float(between(random, -3.0, 3.0)),
            1..4 => random.within(4 * side as i64) as f32 / 2.0,
            4..8 => between(random, -1.5 * side, 2.5 * side),
            _ => between(random, -1.0, side + 1.0),
        };
        float(if is_normalized { texels / side } else { texels })
    }));
    let level = match kind.is_indexed {
        true => random.below(4),
        false => float(between(random, -0.5, extent.level_count() as f32)),
    };
    let reach = (1 << random.below(4)) as f32;
    let [dx, dy] = [(); 2].map(|()| {
        let gradient = sides
            .iter()
            .map(|&side| float(between(random, -reach, reach) / side as f32));
        gradient.collect()
    });
    let offset = sides
        .iter()
        .map(|_| ((random.below(16) as i64 - 8) >> random.below(3)) as u64);
    vec![
        ("at", at),
        ("level", vec![level]),
        ("dx", dx),
        ("dy", dy),
        ("offset", offset.collect()),
        ("depth", vec![float(between(random, -1.0, 1.0))]),
    ]
}
