//! Views, copies and tensor maps.

use host_api::basic::Described;
use host_api::start;
use ptx_host::tensor_map::{self, Element, Swizzle, TensorMap};
use ptx_host::{Buffer, Device, Result};
use ptx_sys::float4;

use crate::{assert_refused, launch};

#[test]
fn a_kernel_reads_one_part_of_a_buffer_and_writes_another() -> Result<()> {
    let (device, kernels) = start()?;
    let mut cache = device.upload(&[1.0, 2.0, 10.0, 20.0, 5.0])?;
    let (old, mut new) = cache.split_at_mut(2);
    kernels.saxpy(launch(), 2.0, &old, new.slice_mut(..2))?;
    assert_eq!(cache.to_vec()?, [1.0, 2.0, 12.0, 24.0, 5.0]);
    for (value, chunk) in (0u8..).zip(cache.chunks_mut(2)) {
        kernels.fill::<f32, 1>(launch(), chunk, f32::from(value))?;
    }
    kernels.saxpy(launch(), 1.0, cache.slice(5..), &mut device.zeros(0)?)?;
    assert_eq!(cache.slice(1..).slice(..=3).to_vec()?, [0.0, 1.0, 1.0, 2.0]);
    assert!(cache.try_slice(..6).is_none() && cache.try_slice_mut(..=usize::MAX).is_none());
    Ok(())
}

#[test]
fn the_emulator_calls_a_buffer_by_its_parameter() -> Result<()> {
    let device = Device::emulator();
    let (kernels, mut out) = (host_api::Kernels::new(&device)?, device.zeros(0)?);
    // SAFETY: the emulator checks it.
    assert_refused(
        unsafe { kernels.hungry(ptx_host::Launch::new(1, 1), &mut out, 0) },
        "`out`",
    );
    Ok(())
}

#[test]
fn a_cast_checks_size_and_alignment() -> Result<()> {
    let mut buffer = Device::new()?.zeros::<f32>(9)?;
    let [x, y, z, w] = [1.0, 2.0, 3.0, 4.0];
    buffer
        .slice_mut(4..8)
        .cast_mut()?
        .fill(float4 { x, y, z, w })?;
    assert_eq!(buffer.to_vec()?, [0.0, 0.0, 0.0, 0.0, x, y, z, w, 0.0]);
    assert_eq!(buffer.slice(4..5).cast::<u32>()?.to_vec()?, [x.to_bits()]);
    assert_refused(buffer.cast::<float4>(), "36 bytes");
    assert_refused(buffer.slice(1..5).cast::<float4>(), "aligned to 16");
    Ok(())
}

#[test]
fn copies_and_fills_keep_to_their_part() -> Result<()> {
    let device = Device::new()?;
    let (mut a, mut b) = (device.zeros::<[u8; 3]>(400_000)?, device.zeros(4)?);
    device.fill(a.slice_mut(1..), [1, 2, 3])?;
    a.slice_mut(2..3).copy_from(&[[7; 3]])?;
    device.memcpy_dtod(&a.slice(..3), b.slice_mut(1..))?;
    let mut back = [[9; 3]; 4];
    b.copy_to(&mut back)?;
    assert_eq!(back, [[0; 3], [0; 3], [1, 2, 3], [7; 3]]);
    assert!(
        device.clone_dtod(&a)?.to_vec()?[3..]
            .iter()
            .all(|&x| x == [1, 2, 3])
    );
    assert_refused(b.copy_to(&mut back[1..]), "3 elements for a buffer of 4");
    assert_refused(device.memcpy_dtod(&a, &mut b), "400000 elements");
    assert_refused(device.zeros::<u64>(usize::MAX / 4), "too many");
    Ok(())
}

#[test]
fn only_a_copy_crosses_between_devices() -> Result<()> {
    let ((device, kernels), other) = (start()?, Device::emulator());
    let mut theirs = other.clone_dtod(&device.upload(&[3.0f32])?)?;
    assert_eq!(device.clone_dtod(&theirs)?.to_vec()?, [3.0]);
    assert_refused(kernels.scale(launch(), &mut theirs), "another device");
    assert_refused(
        kernels.on(&other).scale(launch(), &mut theirs),
        "another device",
    );
    assert_refused(device.fill(&mut theirs, 0.0), "another device");
    let pinned = other.alloc_pinned::<f32>(1)?;
    assert_refused(
        device.memcpy_htod(&pinned, &mut device.zeros(1)?),
        "another device",
    );
    Ok(())
}

fn map(device: &Device, buffer: &Buffer<u32>) -> Result<TensorMap> {
    device.tensor_map(&tensor_map::tiled(
        buffer,
        Element::U32,
        &[8, 8],
        &[4, 4],
        Swizzle::None,
    )?)
}

#[test]
fn a_tensor_map_cannot_outlive_its_buffer_or_leave_its_device() -> Result<()> {
    let ((device, kernels), other) = (start()?, Device::emulator());
    let (kept, dropped) = (device.zeros(128)?, device.zeros(64)?);
    let (good, stale) = (map(&device, &kept.slice(64..))?, map(&device, &dropped)?);
    let unused = TensorMap::from_bytes([0; 128]);
    kernels.take_map(launch(), stale)?;
    kernels.take_maps(launch(), [Described(1, good), Described(2, unused)])?;
    drop(dropped);
    assert_refused(kernels.take_map(launch(), stale), "has been dropped");
    let maps = [Described(1, good), Described(2, stale)];
    assert_refused(kernels.take_maps(launch(), maps), "has been dropped");
    let theirs = other.zeros(64)?;
    assert_refused(
        kernels.take_map(launch(), map(&other, &theirs)?),
        "another device",
    );
    // SAFETY: the kernel does not use it.
    unsafe { device.trust_tensor_map(stale) };
    kernels.take_map(launch(), stale)
}
