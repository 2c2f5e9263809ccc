//! Seeded arguments that keep the contract of each function of `cub`.

use fastrand::Rng;
use ptx_generator::internal::twin::Frame;
use ptx_schema::function::{Function, Parameter, Scalar, Type};

use crate::twins::LAYOUTS;

/// Whether two runs of `function` on such arguments must give the same bytes.
pub fn is_repeatable(function: &Function) -> bool {
    !["ThreadTrap", "WarpId"].contains(&&*function.name)
}

fn scalar(scalar: Scalar, rng: &mut Rng) -> u128 {
    let top = 1 << (8 * scalar.size() - 1);
    let moderate = (rng.f64() - 0.5) * 2f64.powi(rng.i32(-8..12));
    match (scalar, rng.u8(..4)) {
        (Scalar::Bool, _) => rng.bool().into(),
        (_, 0) => [0, u128::MAX, top, top - 1][rng.usize(..4)],
        (_, 1) => rng.u128(..),
        (Scalar::F32, _) => (moderate as f32).to_bits().into(),
        (Scalar::F64, _) => moderate.to_bits().into(),
        (_, 2) => rng.u128(..70),
        _ => rng.u128(..),
    }
}

fn argument(parameter: &Parameter, threads: u32, rng: &mut Rng) -> u128 {
    match (&*parameter.name, &parameter.ty) {
        ("member_mask", _) => u32::MAX.into(),
        ("count", _) => threads.into(),
        (_, Type::Scalar(ty)) => scalar(*ty, rng),
        (name, ty) => panic!("nothing here makes a `{name}: {ty}`"),
    }
}

/// The frames of `threads` threads.
pub fn frames(function: &Function, threads: u32, rng: &mut Rng) -> Vec<u8> {
    let frame = Frame::new(function, &LAYOUTS);
    let mut bytes = vec![0; frame.size * threads as usize];
    for (parameter, offset) in function.parameters.iter().zip(frame.offsets) {
        let size = LAYOUTS.size(&parameter.ty);
        for frame in bytes.chunks_mut(frame.size) {
            let bits = argument(parameter, threads, rng).to_le_bytes();
            frame[offset..offset + size].copy_from_slice(&bits[..size]);
        }
    }
    bytes
}
