//! A thread for each pixel of a square picture.

use core::f32::consts::TAU;
use core::iter::successors;

use glam::{Vec2, Vec3, vec2};
use ptx_device::prelude::*;

use crate::Random;

/// Where a pixel lies, from −1 to 1.
fn place(pixel: usize, side: usize) -> Vec2 {
    vec2((pixel % side) as f32, (pixel / side) as f32) * (2.0 / side as f32) - 1.0
}

/// How many steps each point stays near the origin, up to `limit`.
#[kernel(contract)]
pub fn mandelbrot(side: usize, limit: usize, steps: Output<'_, u32>) {
    for (pixel, steps) in steps {
        let c = place(pixel, side) - vec2(0.5, 0.0);
        let next = |&(x, y): &(f32, f32)| Some((x * x - y * y + c.x, 2.0 * x * y + c.y));
        let orbit = successors(Some((0.0, 0.0)), next).take(limit);
        *steps = orbit.take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32;
    }
}

/// A figure in the plane.
#[derive(Clone, Copy, KernelArg)]
#[repr(u32)]
pub enum Figure {
    /// A centre and a radius.
    Circle(Vec2, f32),
    /// A centre and half of each side.
    Rectangle(Vec2, Vec2),
    /// Two ends.
    Segment(Vec2, Vec2),
}

impl Figure {
    fn distance(&self, point: Vec2) -> f32 {
        match *self {
            Figure::Circle(centre, radius) => point.distance(centre) - radius,
            Figure::Rectangle(centre, half) => {
                let outside = (point - centre).abs() - half;
                outside.max(Vec2::ZERO).length() + outside.max_element().min(0.0)
            }
            Figure::Segment(start, end) => {
                let (along, offset) = (end - start, point - start);
                let part = (offset.dot(along) / along.length_squared()).clamp(0.0, 1.0);
                offset.distance(along * part)
            }
        }
    }
}

/// The signed distance from each pixel to the nearest figure.
#[kernel(contract)]
pub fn distance_field(figures: &[Figure], side: usize, field: Output<'_, f32>) {
    for (pixel, nearest) in field {
        let point = place(pixel, side);
        let distances = figures.iter().map(|figure| figure.distance(point));
        *nearest = distances.fold(f32::INFINITY, f32::min);
    }
}

/// A matt ball.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Sphere {
    /// Its centre.
    pub centre: Vec3,
    /// Its radius.
    pub radius: f32,
    /// What it reflects of each colour.
    pub albedo: Vec3,
}

impl Sphere {
    /// How far along the ray it is hit.
    fn hit(&self, origin: Vec3, direction: Vec3) -> Option<f32> {
        let offset = self.centre - origin;
        let along = offset.dot(direction);
        let square = along * along - offset.length_squared() + self.radius * self.radius;
        if square < 0.0 {
            return None;
        }
        Some(along - square.sqrt()).filter(|&distance| distance > 0.01)
    }
}

/// Spheres under a sky, with up to four bounces.
#[kernel(contract)]
pub fn path_tracer(spheres: &[Sphere], side: usize, samples: u32, image: Output<'_, Vec3>) {
    for (pixel, colour) in image {
        let (mut random, mut light) = (Random::new(pixel), Vec3::ZERO);
        for _ in 0..samples {
            let jitter = vec2(random.uniform(), random.uniform()) / side as f32;
            let mut direction = (place(pixel, side) + jitter).extend(1.5).normalize();
            let (mut origin, mut weight) = (Vec3::ZERO, Vec3::ONE);
            for _ in 0..4 {
                let mut nearest: Option<(f32, &Sphere)> = None;
                for sphere in spheres {
                    if let Some(distance) = sphere.hit(origin, direction)
                        && nearest.is_none_or(|(least, _)| distance < least)
                    {
                        nearest = Some((distance, sphere));
                    }
                }
                let Some((distance, sphere)) = nearest else {
                    light += weight * (0.6 + 0.4 * direction.y);
                    break;
                };
                origin += direction * distance;
                weight *= sphere.albedo;
                let z = 1.98 * random.uniform() - 0.99;
                let around = Vec2::from_angle(TAU * random.uniform()) * (1.0 - z * z).sqrt();
                let normal = (origin - sphere.centre) / sphere.radius;
                direction = (normal + around.extend(z)).normalize();
            }
        }
        *colour = (light / samples as f32).powf(1.0 / 2.2);
    }
}
