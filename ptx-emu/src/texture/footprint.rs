//! Which texels a fetch reads, and with what weights.

use ptx_texture::{AddressMode, Filter, Geometry, Image, Sampler, Storage};

use super::axis::{Axis, ONE, Pair, precision};
use super::cube::Point;
use super::fetch::{Detail, Fetch, Mode};
use super::{blend, detail, texel};

#[derive(Clone, Copy, Default)]
struct Tap {
    /// The texel's offset in the image, or `None` for the border.
    offset: Option<u64>,
    weight: u32,
    /// Whether it has weight along each axis, though their product may round to nothing.
    is_used: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Combination {
    Zeros,
    /// The first tap, as it is.
    Point,
    Blend,
    Gather(usize),
}

pub struct Footprint<'a> {
    image: &'a Image,
    sampler: &'a Sampler,
    combination: Combination,
    /// The two depths of each level, each with x changing first.
    quads: [[Tap; 4]; 4],
    /// How many levels it reads.
    count: usize,
}

/// `weight` 256ths of `whole`, with a half rounded up.
fn share(whole: u32, weight: u32) -> u32 {
    (whole * weight + ONE / 2) / ONE
}

impl<'a> Footprint<'a> {
    pub fn new(image: &'a Image, sampler: &'a Sampler, fetch: &Fetch) -> Self {
        let mut footprint = Footprint {
            image,
            sampler,
            combination: Combination::Zeros,
            quads: Default::default(),
            count: 0,
        };
        match fetch.mode {
            _ if fetch.is_for_linear_memory() && image.storage != Storage::Linear => {}
            Mode::Index => footprint.index(fetch),
            Mode::Gather(channel) => {
                footprint.combination = Combination::Gather(channel);
                footprint.add_level(fetch, 0, ONE);
            }
            Mode::Sample => footprint.sample(fetch, detail::level(fetch, image.extent, sampler)),
        }
        footprint
    }

    fn index(&mut self, fetch: &Fetch) {
        let extent = self.image.extent;
        // Linear memory ignores levels and offsets.
        let (level, offsets) = match (self.image.storage, fetch.detail) {
            (Storage::Linear, _) => (0, [0; 3]),
            (_, Detail::Level(level)) => (level, fetch.offsets()),
            _ => (0, fetch.offsets()),
        };
        // ptxas has a fetch clamp its coordinates if it names a level.
        let clamps = matches!(fetch.detail, Detail::Level(_));
        if level >= extent.level_count() || fetch.sample.is_some_and(|sample| sample != 0) {
            return;
        }
        let size = extent.level_size(level);
        let inside = |index: i64, size: u32| match clamps {
            true => Some(index.clamp(0, i64::from(size) - 1) as u32),
            false => u32::try_from(index).ok().filter(|&index| index < size),
        };
        let at = [0, 1, 2].map(|axis| {
            let index = i64::from(fetch.at[axis] as i32) + i64::from(offsets[axis]);
            inside(index, size[axis])
        });
        let slice = inside(fetch.layer.into(), extent.layer_count());
        if let Some(offset) = slice.and_then(|slice| self.offset(level, slice, at)) {
            (self.combination, self.count) = (Combination::Point, 1);
            self.quads[0][0] = Tap {
                offset: Some(offset),
                weight: ONE,
                is_used: true,
            };
        }
    }

    fn sample(&mut self, fetch: &Fetch, level: u32) {
        let (extent, sampler) = (self.image.extent, self.sampler);
        let blends_levels = sampler.level_filter == Filter::Linear && extent.is_mipmapped();
        self.combination = match blends_levels || sampler.filter == Filter::Linear {
            true => Combination::Blend,
            false => Combination::Point,
        };
        let (first, weight) = match blends_levels {
            true => (level / ONE, level % ONE),
            false => ((level + ONE / 2) / ONE, 0),
        };
        self.add_level(fetch, first, ONE - weight);
        if weight != 0 {
            self.add_level(fetch, first + 1, weight);
        }
    }

    fn axis(&self, fetch: &Fetch, level: u32, axis: usize) -> Axis {
        let (extent, sampler) = (self.image.extent, self.sampler);
        let mode = match sampler.address[axis] {
            AddressMode::Wrap | AddressMode::Mirror
                if !sampler.normalized_coordinates && !fetch.geometry.is_cube() =>
            {
                AddressMode::Clamp
            }
            mode => mode,
        };
        Axis {
            size: extent.level_size(level)[axis],
            mode,
            precision: (sampler.normalizes_coordinates(extent))
                .then(|| precision(extent, level, axis)),
            offset: fetch.offsets()[axis],
        }
    }

    /// Adds the taps of one level, whose weights add up to `whole`.
    fn add_level(&mut self, fetch: &Fetch, level: u32, whole: u32) {
        let layer = fetch.layer.min(self.image.extent.layer_count() - 1);
        let (slice, at) = match fetch.geometry.is_cube() {
            true => {
                let point = Point::new(fetch.at.map(f32::from_bits));
                (6 * layer + point.face(), point.coordinates())
            }
            false => (layer, fetch.at.map(|bits| f32::from_bits(bits).into())),
        };
        // A plain row is sampled as a rectangle, at y = 0.
        let rank = match fetch.geometry {
            Geometry::D1 => 2,
            other => other.rank(),
        };
        let [x, y, z] = [0, 1, 2].map(|index| {
            let axis = self.axis(fetch, level, index);
            match (fetch.mode, self.sampler.filter) {
                _ if index >= rank => Pair::single(Some(0)),
                (Mode::Gather(_), _) => axis.around(at[index]),
                (_, Filter::Point) => axis.nearest(at[index]),
                (_, Filter::Linear) => axis.between(at[index]),
            }
        });
        // The weight is split along z, x and y in turn, so the parts always add up.
        let far = match whole {
            ONE => z.weight,
            _ => whole - share(whole, ONE - z.weight),
        };
        let sides = |pair: Pair| 1 + usize::from(pair.weight != 0);
        let parts = [(z.texels[0], whole - far), (z.texels[1], far)];
        for (side, (depth, part)) in parts.into_iter().enumerate() {
            if part == 0 {
                continue;
            }
            let right = share(part, x.weight);
            let left = part - right;
            let (first, last) = (share(left, ONE - y.weight), share(right, y.weight));
            let weights = [first, right - last, left - first, last];
            self.quads[2 * self.count + side] = std::array::from_fn(|corner| Tap {
                offset: self.offset(
                    level,
                    slice,
                    [x.texels[corner % 2], y.texels[corner / 2], depth],
                ),
                weight: weights[corner],
                is_used: corner % 2 < sides(x) && corner / 2 < sides(y),
            });
        }
        self.count += 1;
    }

    fn offset(&self, level: u32, slice: u32, [x, y, z]: [Option<u32>; 3]) -> Option<u64> {
        let image = self.image;
        let [_, height, _] = image.extent.level_size(level).map(u64::from);
        // No texture has both depth and slices.
        let row = u64::from(slice + z?) * height + u64::from(y?);
        let column = u64::from(x?) * image.format.bytes() as u64;
        debug_assert!(level == 0 || image.storage == Storage::Array);
        Some(image.level_offset(level) + row * image.pitch(level) + column)
    }

    /// The bits of the four results. `read` fills its bytes from an offset in the image.
    pub fn evaluate<E>(
        &self,
        mut read: impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<[u32; 4], E> {
        let (format, sampler) = (self.image.format, self.sampler);
        let gathers = matches!(self.combination, Combination::Gather(_));
        let mut texels = [[[0; 4]; 4]; 4];
        for (quad, texels) in self.quads[..2 * self.count].iter().zip(&mut texels) {
            for (tap, texel) in quad.iter().zip(texels) {
                *texel = match tap.offset {
                    _ if !tap.is_used && !gathers => continue,
                    None => texel::border(format, sampler),
                    Some(offset) => {
                        let bytes = &mut [0; 16][..format.bytes()];
                        read(offset, bytes)?;
                        texel::channels(format, bytes)
                    }
                };
            }
        }
        let each = |result: &dyn Fn(usize) -> u32| {
            [0, 1, 2, 3].map(|at| if at < format.channels { result(at) } else { 0 })
        };
        Ok(match self.combination {
            Combination::Zeros => [0; 4],
            Combination::Point => each(&|at| texel::widen(format, sampler, texels[0][0][at])),
            Combination::Blend => each(&|at| {
                let quads: [_; 4] = std::array::from_fn(|quad| {
                    [0, 1, 2, 3].map(|corner| {
                        let tap = self.quads[quad][corner];
                        tap.is_used
                            .then_some((texels[quad][corner][at], tap.weight))
                    })
                });
                blend::blend(format.channel, &quads.as_chunks().0[..self.count])
            }),
            Combination::Gather(at) => [2, 3, 1, 0].map(|corner| {
                let bits = texels[0][corner][at];
                match format.channel.is_float() || sampler.normalized_values {
                    true => {
                        let quad = [Some((bits, ONE)), None, None, None];
                        blend::blend(format.channel, &[[quad, [None; 4]]])
                    }
                    false => texel::widen(format, sampler, bits),
                }
            }),
        })
    }
}
