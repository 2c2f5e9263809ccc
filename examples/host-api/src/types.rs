//! What can cross from the host to a kernel.
#![allow(missing_docs)]

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};
use half::f16;
use ptx_device::Output;
use ptx_sys::{DeviceCopy, KernelArg, KernelParam, constant, kernel};

/// Any `Pod` type crosses as it is: here two of `glam`'s.
#[kernel]
pub fn transform(matrix: Mat4, points: &[Vec3], out: Output<'_, Vec3>) {
    for (i, out) in out {
        *out = matrix.transform_point3(points[i]) + *OFFSET;
    }
}

#[constant]
pub static OFFSET: Vec3 = Vec3::ZERO;

/// A type may be both.
#[derive(Clone, Copy, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Gain(pub f32);

/// A `KernelArg` may hold `Pod` types, and have padding.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Light {
    pub is_on: bool,
    pub direction: Vec3,
    pub gain: Gain,
    pub bias: f16,
}

#[kernel]
pub fn shade(#[grid_constant] light: &Light, normals: &[Vec3], out: Output<'_, f16>) {
    for (i, out) in out.into_iter().filter(|_| light.is_on) {
        *out = f16::from_f32(light.gain.0 * light.direction.dot(normals[i])) + light.bias;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, KernelArg)]
#[repr(i16)]
pub enum Sign {
    Negative = -1,
    Zero,
    Positive,
}

/// An enum's variants may have fields.
#[derive(Clone, Copy, Debug, PartialEq, KernelArg)]
#[repr(C, u8)]
pub enum Step {
    Keep,
    Add(f64),
    Clamp { is_strict: bool, most: u16 },
}

impl Step {
    /// Host and device share this function.
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Step::Keep => x,
            Step::Add(y) => x + y,
            Step::Clamp { is_strict, most } => x.min(f64::from(most) - f64::from(is_strict)),
        }
    }
}

#[kernel]
pub fn classify(first: Step, steps: &[Step], out: Output<'_, Sign>) {
    for (i, out) in out {
        *out = match steps[i].apply(first.apply(0.0)) {
            ..0.0 => Sign::Negative,
            0.0 => Sign::Zero,
            _ => Sign::Positive,
        };
    }
}

/// Either buffer may be left out. The count is −1 without a bias.
#[kernel]
pub fn optional(bias: Option<&[i32]>, out: Option<Output<'_, i32>>) {
    for (_, out) in out.into_iter().flatten() {
        *out = bias.map_or(-1, |bias| bias.iter().sum());
    }
}

/// A matrix in compressed sparse rows. The host fills in a [`CsrArgs`].
#[derive(KernelParam)]
pub struct Csr<'a> {
    pub negates: bool,
    pub starts: &'a [u32],
    pub columns: &'a [u32],
    pub values: Strided<'a, f16>,
    pub bias: Option<&'a [f32]>,
}

/// Such a struct may be generic.
#[derive(KernelParam)]
pub struct Strided<'a, T: DeviceCopy> {
    pub stride: u8,
    pub elements: &'a [T],
}

/// And it may hold an output.
#[derive(KernelParam)]
pub struct Scaled<'a> {
    pub factor: Vec3,
    pub out: Output<'a, f32>,
}

#[kernel]
pub fn spmv(a: Csr<'_>, x: Strided<'_, f32>, y: Scaled<'_>) {
    for (row, out) in y.out {
        let terms = (a.starts[row] as usize..a.starts[row + 1] as usize).map(|i| {
            let value = a.values.elements[i * usize::from(a.values.stride)];
            value.to_f32() * x.elements[a.columns[i] as usize * usize::from(x.stride)]
        });
        let sum = terms.sum::<f32>() * y.factor.z + a.bias.map_or(0.0, |bias| bias[row]);
        *out = if a.negates { -sum } else { sum };
    }
}

/// A launcher takes what a name means, and not what it looks like.
pub mod shadowed {
    #[allow(non_camel_case_types)]
    type f32 = f64;

    #[ptx_sys::kernel]
    pub fn widths(one: f32, many: &[f32], out: ptx_device::Output<'_, f32>) {
        for (i, out) in out {
            *out = one + many[i];
        }
    }
}
