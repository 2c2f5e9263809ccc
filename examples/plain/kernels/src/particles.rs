//! Forces and random walks.

use core::f32::consts::TAU;

use glam::Vec3;
use ptx_device::prelude::*;

use crate::Random;

/// A point with a mass.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Body {
    /// Where it is.
    pub position: Vec3,
    /// How heavy it is.
    pub mass: f32,
}

/// The pull of all bodies on each.
#[kernel(contract)]
pub fn n_body(bodies: &[Body], accelerations: Output<'_, Vec3>) {
    for (i, acceleration) in accelerations {
        let (own, mut sum) = (bodies[i].position, Vec3::ZERO);
        for other in bodies {
            let offset = other.position - own;
            let inverse = (offset.length_squared() + 0.01).rsqrt();
            sum += offset * (other.mass * inverse * inverse * inverse);
        }
        *acceleration = sum;
    }
}

/// The force on each atom of its `count` neighbours, which are listed by rank and then by atom.
#[kernel(contract)]
pub fn lennard_jones(atoms: &[Vec3], neighbours: &[u32], count: usize, forces: Output<'_, Vec3>) {
    for (i, force) in forces {
        let (own, mut sum) = (atoms[i], Vec3::ZERO);
        for rank in 0..count {
            let offset = own - atoms[neighbours[rank * atoms.len() + i] as usize];
            let square = offset.length_squared();
            if square < 16.0 {
                let inverse = 1.0 / (square + 0.5);
                let sixth = inverse * inverse * inverse;
                sum += offset * (inverse * sixth * (1.5 * sixth - 2.0));
            }
        }
        *force = sum;
    }
}

/// What an Asian call pays on one random path for each element.
#[kernel(contract)]
pub fn monte_carlo(steps: u32, drift: f32, volatility: f32, payoffs: Output<'_, f32>) {
    for (i, payoff) in payoffs {
        let (mut random, mut price, mut total) = (Random::new(i), 100.0, 0.0);
        for _ in 0..steps {
            let radius = (-2.0 * random.uniform().ln()).sqrt();
            let normal = radius * (TAU * random.uniform()).cos();
            price *= (drift + volatility * normal).exp();
            total += price;
        }
        *payoff = (total / steps as f32 - 90.0).max(0.0);
    }
}
