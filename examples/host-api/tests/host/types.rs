//! The types that cross, and the shapes of launchers.

use glam::{Mat4, Vec3, vec3};
use half::f16;
use host_api::start;
use host_api::types::{CsrArgs, Gain, Light, ScaledArgs, Sign, Step, StridedArgs};
use ptx_host::{KernelArg, Result};

use crate::launch;

#[test]
fn glam_and_half_cross_as_they_are() -> Result<()> {
    let (device, kernels) = start()?;
    let points = device.upload(&[Vec3::X, vec3(1.0, 2.0, 3.0)])?;
    let (mut moved, mut shades) = (device.zeros::<Vec3>(2)?, device.zeros(2)?);
    kernels.set_offset(Vec3::Z)?;
    kernels.transform(
        launch(),
        Mat4::from_scale(Vec3::splat(2.0)),
        &points,
        &mut moved,
    )?;
    assert_eq!(moved.to_vec()?, [vec3(2.0, 0.0, 1.0), vec3(2.0, 4.0, 7.0)]);
    let light = Light {
        is_on: true,
        direction: Vec3::ONE,
        gain: Gain(0.5),
        bias: f16::ONE,
    };
    kernels.shade(launch(), light, &points, &mut shades)?;
    assert_eq!(shades.to_vec()?, [1.5, 4.0].map(f16::from_f32));
    Ok(())
}

#[test]
fn enums_cross_in_both_directions() -> Result<()> {
    let (device, kernels) = start()?;
    let clamp = |is_strict| Step::Clamp { is_strict, most: 0 };
    let steps = device.upload(&[Step::Keep, Step::Add(-3.0), clamp(true), clamp(false)])?;
    let mut signs = device.zeros(4)?;
    kernels.classify(launch(), Step::Add(2.0), &steps, &mut signs)?;
    assert_eq!(
        signs.to_vec()?,
        [Sign::Positive, Sign::Negative, Sign::Negative, Sign::Zero]
    );
    Ok(())
}

#[test]
fn any_bytes_become_a_valid_enum() {
    let mut bytes = [[2; 16], [3; 16]];
    bytes.iter_mut().for_each(|bytes| Step::make_valid(bytes));
    // SAFETY: that is what is tested.
    let steps = unsafe { std::mem::transmute::<[[u8; 16]; 2], [Step; 2]>(bytes) };
    assert_eq!(
        steps,
        [
            Step::Clamp {
                is_strict: true,
                most: 0x0202
            },
            Step::Keep
        ]
    );
    let mut written = [0; 16];
    steps[0].write_to(&mut written);
    assert_eq!(written, [2, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 2, 0, 0, 0, 0]);
}

#[test]
fn a_buffer_may_be_left_out_or_empty() -> Result<()> {
    let (device, kernels) = start()?;
    let (bias, mut out) = (device.upload(&[1, 2, 4])?, device.zeros(4)?);
    kernels.optional(launch(), Some(&bias), None)?;
    kernels.optional(launch(), None, Some(&mut out))?;
    kernels.optional(launch(), Some(&bias), out.slice_mut(1..))?;
    kernels.optional(launch(), bias.slice(1..), out.slice_mut(2..))?;
    kernels.optional(launch(), &device.zeros(0)?, out.slice_mut(3..))?;
    assert_eq!(out.to_vec()?, [-1, 7, 6, 0]);
    Ok(())
}

#[test]
fn structs_of_slices_nest() -> Result<()> {
    let (device, kernels) = start()?;
    let (indices, bias) = (
        device.upload(&[0, 2, 3, 0, 1, 1])?,
        device.upload(&[0.5, 0.25])?,
    );
    let values = device.upload(&[1.0, 2.0, 3.0].map(f16::from_f32))?;
    let (x, mut y) = (device.upload(&[10.0, 0.0, 100.0])?, device.zeros(2)?);
    let a = CsrArgs {
        negates: true,
        starts: indices.slice(..3),
        columns: indices.slice(3..),
        values: StridedArgs {
            stride: 1,
            elements: &values,
        },
        bias: Some(&bias),
    };
    let x = StridedArgs {
        stride: 2,
        elements: &x,
    };
    kernels.spmv(
        launch(),
        a,
        x,
        ScaledArgs {
            factor: vec3(0.0, 0.0, 2.0),
            out: &mut y,
        },
    )?;
    assert_eq!(y.to_vec()?, [-420.5, -600.25]);
    Ok(())
}

#[test]
fn a_shadowed_primitive_is_what_it_stands_for() -> Result<()> {
    let (device, kernels) = start()?;
    let (many, mut out) = (device.upload(&[1e300f64, 2.0])?, device.zeros::<f64>(2)?);
    kernels.widths(launch(), 0.1f64, &many, &mut out)?;
    assert_eq!(out.to_vec()?, [1e300, 2.1]);
    Ok(())
}

#[test]
fn a_generic_kernel_is_launched_generically() -> Result<()> {
    let (device, kernels) = start()?;
    let (mut singles, mut halves) = (device.zeros(3)?, device.zeros(1)?);
    kernels.fill::<f32, 2>(launch(), &mut singles, 1.5)?;
    kernels.fill::<f16, 1>(launch(), &mut halves, f16::PI)?;
    assert_eq!(
        (singles.to_vec()?, halves.to_vec()?),
        (vec![1.5, 0.0, 1.5], vec![f16::PI])
    );
    Ok(())
}

#[test]
fn two_modules_each_have_a_forward() -> Result<()> {
    let (device, kernels) = start()?;
    let (mut a, mut b) = (device.zeros(1)?, device.zeros(1)?);
    kernels.basic.attention.forward(launch(), &mut a)?;
    kernels.basic.mlp.forward(launch(), 2.5, &mut b)?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![1], vec![2.5]));
    Ok(())
}

#[test]
fn the_ptx_names_the_packages_own_files() {
    let ptx = host_api::Kernels::PTX[0].1;
    assert!(ptx.contains("src/types.rs") && !ptx.contains("packages/host_api"));
}
