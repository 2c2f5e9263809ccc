//! The level of detail, in 256ths of a level.

use ptx_texture::{Extent, Sampler};

use super::axis::ONE;
use super::cube::Point;
use super::fetch::{Detail, Fetch};
use super::gradient;

/// What ptxas gives as the level of a fetch that names none.
const BASE_LEVEL: f32 = -32.0;
/// The driver limits a sampler's bias to this.
const MOST_BIAS: f32 = 15.0;

fn fixed(level: f32) -> i32 {
    (level.clamp(-1024.0, 1024.0) * ONE as f32) as i32
}

pub fn level(fetch: &Fetch, extent: Extent, sampler: &Sampler) -> u32 {
    let level = match fetch.detail {
        _ if extent.level_count() == 1 => return 0,
        Detail::Base => fixed(BASE_LEVEL),
        Detail::Level(bits) => fixed(f32::from_bits(bits)),
        Detail::Gradients(gradients) => of_gradients(fetch, gradients, extent.level_size(0)),
    };
    let biased = level + fixed(sampler.level_bias.clamp(-MOST_BIAS, MOST_BIAS));
    let [least, most] = sampler.level_clamp.map(fixed);
    let last = (extent.level_count() - 1) * ONE;
    (biased.min(most).max(least).max(0) as u32).min(last)
}

/// The unit takes gradients only for a row or a rectangle, with no depth to compare. For the rest,
/// the driver's code samples at the corners of a pixel, and the unit subtracts those.
fn of_gradients(fetch: &Fetch, gradients: [[f32; 3]; 2], size: [u32; 3]) -> i32 {
    let (from, axes) = (fetch.at.map(f32::from_bits), [0, 1, 2]);
    let corners = gradients.map(|vector| axes.map(|axis| from[axis] + vector[axis]));
    if fetch.geometry.is_cube() {
        let (from, corners) = (Point::new(from), corners.map(Point::new));
        let steps = corners.map(|to| from.steps(to));
        return match corners.iter().all(|to| to.face() == from.face()) {
            true => gradient::level(steps, [size[0]; 3]),
            false => gradient::level_over_edge(steps, corners.map(|to| from.adjoins(to)), size[0]),
        };
    }
    let gradients = match fetch.geometry.rank() == 3 || fetch.compares {
        true => corners.map(|to| axes.map(|axis| gradient::difference(from[axis], to[axis]))),
        false => gradients.map(|vector| vector.map(f64::from)),
    };
    gradient::level(gradients, size)
}
