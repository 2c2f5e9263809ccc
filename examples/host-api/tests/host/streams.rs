//! Streams, events, pinned memory and what a device says of itself.

use std::thread;

use host_api::{Kernels, start};
use ptx_host::{Buffer, Device, Launch, Result};

use crate::{assert_refused, launch};

#[test]
fn an_event_orders_two_streams_that_share_a_module() -> Result<()> {
    let (device, kernels) = start()?;
    let (side, count) = (device.new_stream()?, 1 << 14);
    let (mut x, mut y) = (device.zeros(count)?, device.zeros(count)?);
    let (start, all) = (device.record_event()?, Launch::for_elements(count));
    kernels.set_factor(3.0)?;
    kernels.fill::<f32, 1>(all, &mut x, 2.0)?;
    side.wait(&device.record_event()?)?;
    kernels.on(&side).saxpy(all, 1.0, &x, &mut y)?;
    kernels.on(&side).scale(all, &mut y)?;
    let end = side.record_event()?;
    // A download waits for whichever stream wrote.
    assert!(y.to_vec()?.iter().all(|&y| y == 6.0));
    assert!(!start.elapsed(&end)?.is_zero() && end.is_complete()?);
    Ok(())
}

/// The outcome of `second` on a stream that does not wait for a write of the first half of `x`.
fn after_a_write(second: impl Fn(&Device, &Kernels, &mut Buffer<f32>) -> Result<()>) -> Result<()> {
    let device = Device::emulator();
    let (side, kernels, mut x) = (
        device.new_stream()?,
        Kernels::new(&device)?,
        device.zeros(8)?,
    );
    side.wait(&device.record_event()?)?;
    kernels.scale(launch(), x.slice_mut(..4))?;
    second(&side, &kernels.on(&side), &mut x)
}

#[test]
fn the_emulator_reports_a_missing_event() -> Result<()> {
    let read =
        after_a_write(|side, kernels, x| kernels.saxpy(launch(), 1.0, &*x, &mut side.zeros(2)?));
    assert_refused(read, "race: the kernel `saxpy` reads");
    assert_refused(
        after_a_write(|side, _, x| side.fill(x, 0.0)),
        "the kernel `scale` wrote",
    );
    let copy = after_a_write(|side, _, x| side.memcpy_dtoh(x, &mut side.alloc_pinned(8)?));
    assert_refused(copy, "a copy to the host reads 16 bytes");
    // SAFETY: the emulator checks it.
    let raw =
        after_a_write(|_, kernels, x| unsafe { kernels.poke(Launch::new(1, 1), x.address()) });
    assert_refused(raw, "the kernel `poke` writes 4 bytes");

    after_a_write(|_, kernels, x| kernels.scale(launch(), x.slice_mut(4..)))?;
    after_a_write(|side, _, x| side.join(x.device()).and_then(|()| side.fill(x, 0.0)))?;
    after_a_write(|side, _, x| x.device().synchronize().and_then(|()| side.fill(x, 0.0)))?;
    after_a_write(|side, _, x| {
        side.join(&x.device().fork()?)
            .and_then(|()| side.fill(x, 0.0))
    })
}

#[test]
fn a_gpu_waits_where_the_emulator_reports() -> Result<()> {
    let (device, kernels) = start()?;
    let (side, count) = (
        device.new_stream()?,
        if device.is_gpu() { 1 << 24 } else { 64 },
    );
    let (mut x, mut y) = (device.zeros(count)?, device.zeros(count)?);
    // So few threads take long enough for the other stream to overtake them.
    kernels.fill::<f32, 1>(launch(), &mut x, 1.0)?;
    let outcome = kernels
        .on(&side)
        .saxpy(Launch::for_elements(count), 1.0, &x, &mut y);
    match device.is_gpu() {
        true => assert!(outcome.is_ok() && y.to_vec()?.iter().all(|&y| y == 1.0)),
        false => assert_refused(outcome, "race"),
    }
    Ok(())
}

#[test]
fn pinned_memory_is_copied_on_a_stream() -> Result<()> {
    let (device, kernels) = start()?;
    let (stream, mut y) = (device.new_stream()?, device.zeros(3)?);
    let (mut there, mut back) = (device.alloc_pinned(3)?, device.alloc_pinned(3)?);
    kernels.set_factor(2.0)?;
    for first in [1.0, 5.0] {
        there.as_mut_slice()?.copy_from_slice(&[first, 2.0, 3.0]);
        stream.memcpy_htod(&there, &mut y)?;
        kernels.on(&stream).scale(launch(), &mut y)?;
        stream.memcpy_dtoh(&y, &mut back)?;
        assert_eq!(back.as_slice()?, [2.0 * first, 4.0, 6.0]);
    }
    Ok(())
}

#[test]
fn threads_launch_on_streams_of_their_own() -> Result<()> {
    let (device, kernels) = start()?;
    let (x, mut y) = (device.upload(&[1.0; 4])?, device.zeros(16)?);
    thread::scope(|scope| {
        let (device, kernels, x) = (&device, &kernels, &x);
        let threads = Vec::from_iter(y.chunks_mut(4).map(|mut part| {
            scope.spawn(move || {
                let kernels = kernels.on(&device.new_stream()?);
                (0..10).try_for_each(|_| kernels.saxpy(launch(), 1.0, x, &mut part))
            })
        }));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(y.to_vec()?, [10.0; 16]);
    Ok(())
}

#[test]
fn occupancy_follows_threads_and_shared_memory() -> Result<()> {
    let (device, kernels) = start()?;
    let (properties, module) = (device.properties()?, kernels.module());
    assert_eq!(
        module.occupancy("scale", 512, 0)?,
        properties.threads_per_multiprocessor / 512
    );
    if properties.compute_capability == (9, 0) {
        assert_eq!(properties.shared_bytes_per_block, 227 << 10);
        assert_eq!(module.occupancy("scale", 32, 0)?, 32);
        assert_eq!(module.occupancy("hungry", 32, 0)?, 5);
        assert_eq!(module.occupancy("hungry", 32, 60 << 10)?, 2);
    }
    assert_refused(module.occupancy("absent", 32, 0), "no kernel `absent`");
    assert_refused(module.occupancy("scale", 0, 0), "1 to 1024 threads");
    Ok(())
}
