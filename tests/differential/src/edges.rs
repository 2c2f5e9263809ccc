//! Random scalars, most of them at an edge of some type.

use fastrand::Rng;

use crate::value::{Lane, Scalar};

const WIDTHS: [u32; 5] = [8, 16, 32, 64, 128];

/// One of `items`, which is not empty.
pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// True in `percent` cases of a hundred.
pub fn chance(rng: &mut Rng, percent: u32) -> bool {
    rng.u32(..100) < percent
}

/// The bits of a value of this type.
pub fn scalar(rng: &mut Rng, scalar: Scalar) -> u128 {
    let bits = match scalar {
        Scalar::Bool => rng.bool().into(),
        Scalar::F32 | Scalar::F64 => float(rng, scalar),
        _ => integer(rng, scalar),
    };
    bits & scalar.mask()
}

/// `bits`, or one of its neighbours.
pub fn near(rng: &mut Rng, bits: u128) -> u128 {
    bits.wrapping_add_signed(pick(rng, &[-1, 0, 0, 1]))
}

fn integer(rng: &mut Rng, scalar: Scalar) -> u128 {
    let width = pick(rng, &WIDTHS).min(scalar.bits());
    let power = 1 << rng.u32(..scalar.bits());
    match rng.u32(..20) {
        0 => 0,
        1 => u128::MAX,
        2 | 3 => scalar.top_bit(),
        4 => near(rng, scalar.top_bit()),
        5..=7 => rng.u128(..10),
        8 => rng.u128(..10).wrapping_neg(),
        9 => near(rng, width.into()),
        10 => rng.u128(..130),
        11 => near(rng, power),
        12 => near(rng, power.wrapping_neg()),
        13 => near(rng, 1 << (width - 1)),
        14 => near(rng, u128::MAX << (width - 1)),
        // Small if it is truncated to a narrower type.
        15 | 16 => rng.u128(1..4) << width.min(scalar.bits() / 2) | rng.u128(..4),
        17 => rng.u128(..) >> (128 - width),
        _ => rng.u128(..),
    }
}

fn float(rng: &mut Rng, scalar: Scalar) -> u128 {
    let (fraction, of): (u32, fn(f64) -> u128) = match scalar {
        Scalar::F32 => (23, |x| (x as f32).into_lane()),
        _ => (52, f64::into_lane),
    };
    let (infinity, any_fraction) = (of(f64::INFINITY), rng.u128(1..1 << fraction));
    let limit = pick(rng, &[7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127]);
    let magnitude = match rng.u32(..16) {
        0 | 1 => 0,
        2 => near(rng, infinity),
        3 => infinity | 1 << (fraction - 1),
        4 => infinity | any_fraction,
        5 => pick(rng, &[1, any_fraction]),
        6 => near(rng, 1 << fraction),
        7 => near(rng, of(1.0)),
        8 | 9 => near(rng, of((1u128 << limit) as f64)),
        10 | 11 => of(f64::from(rng.u32(..12)) / 2.0),
        12 => of(f64::from(rng.u32(..70_000)) / 2.0),
        13 | 14 => of(rng.f64() * 300.0),
        _ => rng.u128(..),
    };
    magnitude ^ if chance(rng, 40) { scalar.top_bit() } else { 0 }
}
