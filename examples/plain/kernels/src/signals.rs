//! Rotations in the complex plane.

use core::f32::consts::PI;
use core::ops::{Add, Mul, Sub};

use ptx_device::prelude::*;

/// The points of one transform.
pub const POINTS: usize = 512;

/// A real part and an imaginary part.
#[derive(Clone, Copy, KernelArg)]
#[repr(C, align(8))]
pub struct Complex(pub f32, pub f32);

impl Complex {
    fn from_angle(angle: f32) -> Self {
        let (sine, cosine) = angle.sin_cos();
        Complex(cosine, sine)
    }
}

impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Complex(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Complex {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Complex(self.0 - other.0, self.1 - other.1)
    }
}

impl Mul for Complex {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Complex(
            self.0 * other.0 - self.1 * other.1,
            self.0 * other.1 + self.1 * other.0,
        )
    }
}

/// The Fourier transform of each [`POINTS`] numbers, by radix 2 in shared memory.
#[kernel(threads = 256, contract)]
pub fn fft(signals: &[Complex], spectra: Chunks<'_, Complex, PerBlock, POINTS>) {
    let Some((signal, spectrum)) = spectra.own() else {
        return;
    };
    let (points, t) = (shared_array![Complex; POINTS], thread::rank() as usize);
    for i in [t, t + POINTS / 2] {
        points.set(
            (i as u32).reverse_bits() >> 23,
            signals[signal * POINTS + i],
        );
    }
    block::sync();
    for stage in 0..POINTS.ilog2() {
        let half = 1 << stage;
        let (k, first) = (t % half, t / half * 2 * half + t % half);
        let even = points.at(first);
        let odd = points.at(first + half) * Complex::from_angle(-PI * k as f32 / half as f32);
        points.set(first, even + odd);
        points.set(first + half, even - odd);
        block::sync();
    }
    for (i, out) in spectrum {
        *out = points.at(i);
    }
}

/// Rotary position embedding of `[tokens, heads, pairs]` pairs of numbers.
#[kernel(contract)]
pub fn rope(x: &[Complex], heads: usize, pairs: usize, y: Output<'_, Complex>) {
    for (i, y) in y {
        let (token, pair) = (i / (heads * pairs), i % pairs);
        let frequency = 10_000f32.powf(-(pair as f32) / pairs as f32);
        *y = x[i] * Complex::from_angle(token as f32 * frequency);
    }
}
