//! Arrays, textures and surfaces, from the host to a safe kernel.

use ptx_device::Output;
use ptx_device::texture::{
    Cube, D1, D2, D3, Layered1, Layered2, LayeredCube, Linear, Surface, Texture,
};
use ptx_host::texture::{Channel, Extent, Filter, Format, Sampler, Texel};
use ptx_host::{Device, Launch, Result};

use crate::{call, load};

fn linear() -> Sampler {
    Sampler {
        filter: Filter::Linear,
        level_filter: Filter::Linear,
        ..Sampler::default()
    }
}

/// A texture whose texels count up from 0. Its array is dropped at once.
fn counting<T: Texel + From<u8>>(
    device: &Device,
    extent: Extent,
) -> Result<ptx_host::texture::Texture> {
    let texels = Vec::from_iter((0..extent.level_texels(0) as u8).map(T::from));
    device
        .upload_array(extent, &texels)?
        .texture(Sampler::default())
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, reason: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn a_mipmap_is_filtered_gathered_and_fetched() -> Result<()> {
    let (device, module) = load();
    let texels = [
        [0f32, 1.0],
        [8.0, 2.0],
        [16.0, 3.0],
        [24.0, 4.0],
        [100.0, 5.0],
    ];
    let texture = (device.upload_array(Extent::d2(2, 2).levels(2), &texels)?).texture(linear())?;
    let mut out = device.zeros::<f32>(10)?;
    call!(module, "plane", Launch::new(1, 32), Texture<[f32; 2], D2> = &texture, Output<f32> = &mut out)?;
    assert_eq!(
        out.to_vec()?,
        [3.0, 4.0, 2.0, 1.0, 2.0, 1.25, 50.0, 100.0, 16.0, 0.0]
    );
    Ok(())
}

#[test]
fn each_geometry_has_its_texels_in_order() -> Result<()> {
    let (device, module) = load();
    let row = device
        .upload_array(Extent::d1(6), &[0i16, -1, -2, -3, -4, -5])?
        .texture(Sampler::default())?;
    let volume = counting::<u16>(&device, Extent::d3(2, 2, 3))?;
    let floats = |extent| counting::<f32>(&device, extent);
    let (cube, cubes) = (floats(Extent::cube(1))?, floats(Extent::cube(1).layers(2))?);
    let (rows, planes) = (
        floats(Extent::d1(2).layers(3))?,
        floats(Extent::d2(3, 2).layers(2))?,
    );
    let mut out = device.zeros::<f32>(9)?;
    call!(
        module, "geometries", Launch::new(1, 32),
        Texture<i32, D1> = &row, Texture<u32, D3> = &volume, Texture<f32, Cube> = &cube,
        Texture<f32, Layered1> = &rows, Texture<f32, Layered2> = &planes,
        Texture<f32, LayeredCube> = &cubes, Output<f32> = &mut out
    )?;
    assert_eq!(
        out.to_vec()?,
        [-5.0, 9.0, 9.0, 3.0, 5.0, 5.0, 9.0, 9.0, 10.0]
    );
    Ok(())
}

#[test]
fn a_kernel_makes_each_level_from_the_one_before() -> Result<()> {
    let (device, module) = load();
    let mipmap = device.array(f32::FORMAT, Extent::d2(4, 2).levels(3))?;
    mipmap
        .level(0)?
        .copy_from(&[1f32, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0])?;
    let halve = |from: &ptx_host::texture::Array, level| {
        let (from, to) = (from.texture(linear())?, mipmap.level(level)?.surface()?);
        call!(module, "halve", Launch::new(1, [4, 4, 1]), Texture<f32, D2> = &from, Surface<f32, D2> = &to)
    };
    halve(&mipmap.level(0)?, 1)?;
    halve(&mipmap.level(1)?, 2)?;
    assert_eq!(mipmap.to_vec::<f32>()?[8..], [6.0, 10.0, 8.0]);
    assert_refused(halve(&mipmap, 1), "could write the texels of a texture");
    Ok(())
}

#[test]
fn a_surface_moves_texels_of_each_size_and_ignores_what_is_outside() -> Result<()> {
    let (device, module) = load();
    let row = device.upload_array(Extent::d1(2), &[[1u32, 2, 3, 4], [5, 6, 7, 8]])?;
    let volume = device.upload_array(Extent::d3(2, 1, 2), &[1u8, 2, 3, 4])?;
    let rows = device.upload_array(Extent::d1(1).layers(2), &[[1i8, 2], [-3, -4]])?;
    let faces = device.upload_array(
        Extent::cube(1),
        &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0].map(|x| [x, -x]),
    )?;
    call!(
        module, "surfaces", Launch::new(1, 1),
        Surface<[u32; 4], D1> = &row.surface()?, Surface<u8, D3> = &volume.surface()?,
        Surface<[i8; 2], Layered1> = &rows.surface()?, Surface<[f32; 2], Layered2> = &faces.surface()?
    )?;
    assert_eq!(row.to_vec::<u32>()?, [5, 6, 7, 8, 0, 0, 0, 0]);
    assert_eq!(volume.to_vec::<u8>()?, [4, 2, 3, 4]);
    assert_eq!(rows.to_vec::<i8>()?, [-3, -4, -3, -4]);
    assert_eq!(faces.to_vec::<[f32; 2]>()?[..2], [[5.0, -5.0], [1.0, -1.0]]);
    Ok(())
}

#[test]
fn a_launcher_takes_only_a_texture_that_fits() -> Result<()> {
    let (device, module) = load();
    let (mut from, mut to) = (device.upload(&[1f32, 2.0])?, device.zeros::<f32>(2)?);
    let copy = |from: &_, to: &mut ptx_host::Buffer<f32>| {
        let from: &ptx_host::texture::Texture = from;
        call!(module, "copy", Launch::new(1, 32), Texture<f32, Linear> = from, Output<f32> = to)
    };
    let texture = from.texture(Sampler::default())?;
    from.copy_from(&[3.0, 4.0])?;
    assert_refused(
        copy(&texture, &mut from),
        "could write the texels of a texture",
    );
    drop(from);
    copy(&texture, &mut to)?;
    assert_eq!(to.to_vec()?, [3.0, 4.0]);

    let array = counting::<f32>(&device, Extent::d1(2))?;
    assert_refused(copy(&array, &mut to), "not a 1d one that gives f32");
    let integers = device.zeros::<u8>(2)?.texture(Sampler::default())?;
    assert_refused(copy(&integers, &mut to), "not a linear one that gives u32");
    let stranger = Device::emulator()
        .zeros::<f32>(2)?
        .texture(Sampler::default())?;
    assert_refused(copy(&stranger, &mut to), "of another device");
    Ok(())
}

#[test]
fn what_the_driver_would_refuse_is_explained() -> Result<()> {
    let (device, _) = load();
    let array = |extent| device.array(u32::FORMAT, extent);
    assert_refused(array(Extent::d2(4, 0)), "the height must be 1 to");
    assert_refused(array(Extent::d3(4, 4, 4).layers(2)), "no layers");
    assert_refused(array(Extent::cube(4).layers(u32::MAX)), "layers or faces");
    assert_refused(array(Extent::d1(4).levels(4)), "1 to 3 levels");
    assert_refused(
        device.array(Format::new(Channel::U8, 3), Extent::d1(4)),
        "not 3",
    );
    let mipmap = array(Extent::d1(4).levels(2))?;
    assert_refused(mipmap.level(2), "no level 2");
    assert_refused(mipmap.surface(), "one level of a mipmap");
    assert_refused(mipmap.texture(linear()), "a linear filter needs floats");
    assert_refused(mipmap.copy_from(&[0u32; 4]), "16 bytes for an array of 24");

    let (buffer, plain) = (device.zeros::<f32>(64)?, Sampler::default());
    assert_refused(buffer.slice(1..).texture(plain), "a multiple of 512");
    assert_refused(buffer.texture_2d([4, 4], 4, plain), "a multiple of 32");
    assert_refused(buffer.texture_2d([4, 9], 8, plain), "the buffer only 256");
    // SAFETY: the buffer outlives the view.
    let borrowed = unsafe { device.borrow_raw::<f32>(buffer.address(), 64) };
    assert_refused(borrowed.texture(plain), "could outlive");
    Ok(())
}
