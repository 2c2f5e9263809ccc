//! A texture whose texels say where they are, so that the manual alone gives each fetch's result.

use ptx_emu::texture::{Channel, Format, Image, Sampler, Storage};
use ptx_float::Format as Float;

use super::fetch::Kind;
use super::{Operands, extent, float};
use crate::Form;
use crate::input::{Object, Random};

const SIZE: [u32; 3] = [4, 8, 2];
const LAYERS: u32 = 2;

/// Each channel counts up from its own start. A half holds all these numbers.
fn label(texel: u64, channel: u64) -> u64 {
    texel + 256 * channel + 1
}

pub fn texture(kind: Kind) -> Object {
    let mut extent = extent(kind.geometry, SIZE, LAYERS);
    if (kind.has_level || kind.has_gradients) && !kind.takes_linear_memory() {
        extent = extent.levels(2);
    }
    let image = Image {
        format: Format::new(kind.result, 4),
        extent,
        storage: match kind.takes_linear_memory() {
            true => Storage::Linear,
            false => Storage::Array,
        },
    };
    let labels = (0..image.bytes() / 4).map(|at| label(at / 4, at % 4));
    let words = labels.map(|label| match kind.result {
        Channel::F32 => (label as f32).to_bits(),
        _ => label as u32,
    });
    Object {
        image,
        sampler: Some(Sampler {
            normalized_coordinates: true,
            ..Sampler::default()
        }),
        texels: words.flat_map(u32::to_le_bytes).collect(),
    }
}

/// Operands that name some texel, and the registers that the call then returns.
pub fn fetch(
    kind: Kind,
    form: &Form,
    texture: &Object,
    random: &mut Random,
) -> (Operands, Vec<u64>) {
    let (extent, rank) = (texture.image.extent, kind.geometry.rank());
    let level = random.below(extent.level_count().into()) as u32;
    let size = extent.level_size(level);
    let slice = random.below(extent.slices().into());
    // A gather also reads the next texel along each axis.
    let pick = |random: &mut Random| {
        size.map(|side| random.below((side - u32::from(kind.gathers)).max(1).into()) as i64)
    };
    let texel = pick(random);
    let from = match kind.has_offset {
        // The GPU takes those integers for floats, and only agrees with the manual about zero.
        _ if kind.is_indexed && kind.has_gradients => [0; 3],
        // Linear memory ignores an offset, so only zero is right for the manual too.
        true if !kind.takes_linear_memory() => pick(random),
        _ => texel,
    };
    let texel = if kind.has_offset { texel } else { from };
    let centre = if kind.gathers { 1.0 } else { 0.5 };
    let [s, t, r] = [0, 1, 2].map(|axis| (from[axis] as f32 + centre) / size[axis] as f32);
    let place = match kind.geometry.is_cube() {
        true => direction(slice % 6, 2.0 * s - 1.0, 2.0 * t - 1.0)
            .map(float)
            .to_vec(),
        false if kind.is_indexed => from[..rank].iter().map(|&index| index as u64).collect(),
        false => [s, t, r].map(float)[..rank].to_vec(),
    };
    // One texel of the level. On a cubemap it leads along s, towards the middle of the face.
    let mut step = [1.0 / size[0] as f32, 0.0, 0.0];
    if kind.geometry.is_cube() {
        let [from, to] =
            [0.0, 2.0 * step[0].copysign(0.5 - s)].map(|s| direction(slice % 6, s, 0.0));
        step = [0, 1, 2].map(|axis| to[axis] - from[axis]);
    }
    let layer = slice / u64::from(extent.slices() / extent.layer_count());
    let indices = [
        kind.has_samples.then_some(0),
        kind.geometry.is_layered().then_some(layer),
    ];
    let operands = vec![
        ("at", indices.into_iter().flatten().chain(place).collect()),
        (
            "level",
            vec![if kind.is_indexed {
                level.into()
            } else {
                float(level as f32)
            }],
        ),
        ("dx", step.map(float).to_vec()),
        (
            "offset",
            (0..rank)
                .map(|axis| (texel[axis] - from[axis]) as u64)
                .collect(),
        ),
    ];

    let index = |dx: i64, dy: i64| {
        let [width, height, _] = size.map(i64::from);
        let within = ((slice as i64 + texel[2]) * height + texel[1] + dy) * width + texel[0] + dx;
        texture.image.level_offset(level) / 16 + within as u64
    };
    let labels = match ["r", "g", "b", "a"].iter().position(|name| form.has(name)) {
        Some(channel) => {
            [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(dx, dy)| label(index(dx, dy), channel as u64))
        }
        None => [0, 1, 2, 3].map(|channel| label(index(0, 0), channel)),
    };
    let labels = if kind.gives_zeros() { [0; 4] } else { labels };
    let halves = labels.map(|label| Float::F16.nearest(label as f64));
    let mut results = match kind.result {
        _ if form.has("f16") => halves.to_vec(),
        _ if form.has("f16x2") => vec![halves[0] | halves[1] << 16, halves[2] | halves[3] << 16],
        Channel::F32 => labels.map(|label| float(label as f32)).to_vec(),
        _ => labels.to_vec(),
    };
    // The predicate, if there is one, says that the texels are resident.
    results.push(1);
    (operands, results)
}

/// The direction of the point (s, t) of a face, by the table in CUDA's guide.
fn direction(face: u64, s: f32, t: f32) -> [f32; 3] {
    let faces = [
        [1.0, -t, -s],
        [-1.0, -t, s],
        [s, 1.0, t],
        [s, -1.0, -t],
        [s, -t, 1.0],
        [-s, -t, -1.0],
    ];
    faces[face as usize].map(|component| 2.0 * component)
}
