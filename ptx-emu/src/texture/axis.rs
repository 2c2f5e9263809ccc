//! From one coordinate to the texels on either side of it.

use ptx_texture::{AddressMode, Extent, Geometry};

/// The whole of a weight, and one texel or level in fixed point.
pub const ONE: u32 = 256;

/// One axis of one level.
#[derive(Clone, Copy)]
pub struct Axis {
    pub size: u32,
    pub mode: AddressMode,
    /// The fractional bits that are kept of a normalized coordinate. `None` if it counts texels.
    pub precision: Option<u32>,
    pub offset: i32,
}

/// Two neighbours, of which `None` is the border, and the weight of the second.
#[derive(Clone, Copy)]
pub struct Pair {
    pub texels: [Option<u32>; 2],
    pub weight: u32,
}

impl Pair {
    pub fn single(texel: Option<u32>) -> Self {
        Pair {
            texels: [texel; 2],
            weight: 0,
        }
    }
}

/// The longest side for which every geometry keeps 21 bits of a normalized coordinate.
const SHORT_SIDE: u32 = 8192;

/// The fractional bits that are kept of a normalized coordinate. x and y go by the longer of them.
pub fn precision(extent: Extent, level: u32, axis: usize) -> u32 {
    let [width, height, depth] = extent.level_size(level);
    let side = if axis == 2 { depth } else { width.max(height) };
    let is_plain = !extent.geometry().is_layered() && extent.level_count() == 1;
    let long_side = if is_plain { 65_536 } else { 16_384 };
    21 + u32::from(side > SHORT_SIDE) + u32::from(side > long_side)
}

/// Whether [`precision`] has been measured for such sides.
pub fn has_known_precision(extent: Extent) -> bool {
    let [width, height, _] = extent.level_size(0);
    let geometries = [Geometry::D1, Geometry::D2, Geometry::Layered1];
    geometries.contains(&extent.geometry()) || width.max(height) <= SHORT_SIDE
}

impl Axis {
    /// A coordinate in texels, with the offset.
    fn position(self, coordinate: f64) -> f64 {
        // From 2²⁴ on, every float is even, and so is the same to each address mode.
        let coordinate = match coordinate.abs() >= f32::MIN_POSITIVE.into() {
            true => coordinate.clamp(-16_777_216.0, 16_777_216.0),
            false => 0.0,
        };
        let scaled = self.precision.map_or(coordinate, |bits| {
            let one = f64::from(1 << bits);
            (coordinate * one).floor() / one * f64::from(self.size)
        });
        scaled + f64::from(self.offset)
    }

    fn address(self, index: i64) -> Option<u32> {
        let size = i64::from(self.size);
        let index = match self.mode {
            AddressMode::Wrap => index.rem_euclid(size),
            AddressMode::Clamp => index.clamp(0, size - 1),
            AddressMode::Mirror => {
                let index = index.rem_euclid(2 * size);
                index.min(2 * size - 1 - index)
            }
            AddressMode::Border => index,
        };
        (0..size).contains(&index).then_some(index as u32)
    }

    pub fn nearest(self, coordinate: f64) -> Pair {
        Pair::single(self.address(self.position(coordinate).floor() as i64))
    }

    /// The neighbours that a gather returns.
    pub fn around(self, coordinate: f64) -> Pair {
        self.pair(self.fixed(coordinate))
    }

    /// The neighbours that a linear filter blends. Past a clamped edge, the first has all the weight.
    pub fn between(self, coordinate: f64) -> Pair {
        let last = i64::from(self.size - 1) * i64::from(ONE);
        self.pair(match self.mode {
            AddressMode::Clamp => self.fixed(coordinate).clamp(0, last),
            _ => self.fixed(coordinate),
        })
    }

    /// The distance from the centre of texel 0.
    fn fixed(self, coordinate: f64) -> i64 {
        ((self.position(coordinate) - 0.5) * f64::from(ONE) + 0.5).floor() as i64
    }

    fn pair(self, fixed: i64) -> Pair {
        let index = fixed.div_euclid(ONE.into());
        Pair {
            texels: [self.address(index), self.address(index + 1)],
            weight: fixed.rem_euclid(ONE.into()) as u32,
        }
    }
}
