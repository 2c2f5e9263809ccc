//! From a direction to a point on a face of a cubemap.

use super::gradient::difference;
use crate::alu::reciprocal;

/// Finer than any coordinate that the unit keeps.
const FINE: f64 = (1u64 << 50) as f64;

/// A direction, scaled to the surface of the cube from -1 to 1.
#[derive(Clone, Copy)]
pub struct Point {
    at: [f64; 3],
    /// The axis that its face is across.
    axis: usize,
    is_negative: bool,
}

impl Point {
    pub fn new(direction: [f32; 3]) -> Self {
        // ptxas scales the direction, and the unit then takes its longest component to be 1.
        let scale = reciprocal(direction.into_iter().map(f32::abs).fold(f32::NAN, f32::max));
        let scaled = direction.map(|component| component * scale);
        // The later axis wins a tie, and a NaN loses to any number.
        let sizes = scaled.map(|component| component.abs().max(-1.0));
        let axis = (0..3).max_by(|&a, &b| sizes[a].total_cmp(&sizes[b]));
        let axis = axis.unwrap_or_default();
        Point {
            at: scaled.map(
                |component| match component.is_normal() || component.is_infinite() {
                    true => component.clamp(-1.0, 1.0).into(),
                    false => 0.0,
                },
            ),
            axis,
            is_negative: scaled[axis] < 0.0,
        }
    }

    pub fn face(self) -> u32 {
        2 * self.axis as u32 + u32::from(self.is_negative)
    }

    /// Whether their faces are neighbours.
    pub fn adjoins(self, other: Point) -> bool {
        self.axis != other.axis
    }

    fn sign(self) -> f64 {
        if self.is_negative { -1.0 } else { 1.0 }
    }

    /// Where it is on its face, from 0 to 1.
    pub fn coordinates(self) -> [f64; 3] {
        let [x, y, z] = self.at;
        let (s, t) = [(-z, -y), (z, -y), (x, z), (x, -z), (x, -y), (-x, -y)][self.face() as usize];
        // Rounded down first, so that a tiny negative one stays left of the middle.
        let shift = |minor: f64| ((minor * FINE).floor() / FINE + 1.0) / 2.0;
        [shift(s), shift(t), 0.0]
    }

    /// The way to `other`, where a side is 1: across this face, then across the other face or along
    /// this one, and then along both.
    pub fn steps(self, other: Point) -> [f64; 3] {
        let second = match other.axis == self.axis {
            true => (self.axis + 1) % 3,
            false => other.axis,
        };
        let on_cube = |point: Point, axis: usize| match axis == point.axis {
            true => point.sign(),
            false => point.at[axis],
        };
        [self.axis, second, 3 - self.axis - second].map(|axis| {
            let [from, to] = [self, other].map(|point| on_cube(point, axis) as f32);
            difference(from, to) / 2.0
        })
    }
}
