//! Capture and replay.

use host_api::{Kernels, start};
use ptx_host::{Device, Error, Result};

use crate::{assert_refused, launch};

#[test]
fn a_graph_runs_only_when_launched_and_reads_its_buffers_then() -> Result<()> {
    let (device, kernels) = start()?;
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    let (mut x, mut y, mut z) = (device.upload(&[1.0])?, device.zeros(1)?, device.zeros(1)?);
    let mut copy = device.zeros(1)?;
    let graph = stream.capture(|| {
        side.join(&stream)?;
        kernels.on(&stream).saxpy(launch(), 1.0, &x, &mut y)?;
        side.fill(&mut z, 100.0)?;
        stream.join(&side)?;
        kernels.on(&stream).saxpy(launch(), 1.0, &y, &mut z)?;
        stream.memcpy_dtod(&z, &mut copy)
    })?;
    assert_eq!(copy.to_vec()?, [0.0]);
    graph.launch()?;
    x.copy_from(&[10.0])?;
    // The graph keeps these alive.
    drop((x, y, z, kernels));
    graph.launch_on(&device)?;
    assert_eq!(copy.to_vec()?, [111.0]);
    Ok(())
}

#[test]
fn what_cuda_cannot_capture_is_refused_and_the_stream_recovers() -> Result<()> {
    let (device, kernels) = start()?;
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    let (mut x, pinned) = (stream.zeros::<f32>(1)?, device.alloc_pinned(1)?);
    let (earlier, mut doomed) = (side.record_event()?, Some(stream.zeros::<u8>(1)?));
    assert_refused(device.capture(|| Ok::<_, Error>(())), "default stream");
    assert_refused(
        stream.capture(|| stream.synchronize()),
        "cannot capture a wait",
    );
    assert_refused(
        stream.capture(|| x.to_vec().map(drop)),
        "cannot capture a copy",
    );
    assert_refused(
        stream.capture(|| stream.zeros::<u8>(1).map(drop)),
        "an allocation",
    );
    assert_refused(
        stream.capture(|| stream.memcpy_htod(&pinned, &mut x)),
        "pinned",
    );
    assert_refused(stream.capture(|| stream.wait(&earlier)), "of one capture");
    let unjoined = stream.capture(|| side.join(&stream).and_then(|()| side.fill(&mut x, 1.0)));
    assert_refused(unjoined, "has not joined");
    let graph = stream.capture(|| {
        doomed = None;
        kernels.on(&stream).fill::<f32, 1>(launch(), &mut x, 4.0)
    })?;
    graph.launch().and_then(|()| graph.launch())?;
    assert_eq!(x.to_vec()?, [4.0]);
    Ok(())
}

#[test]
fn the_emulator_reports_races_within_a_graph_and_beside_it() -> Result<()> {
    let device = Device::emulator();
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    let (kernels, mut x) = (Kernels::new(&stream)?, device.zeros(1)?);
    let racy = stream.capture(|| {
        side.join(&stream)?;
        side.fill(&mut x, 1.0)?;
        kernels.scale(launch(), &mut x)?;
        stream.join(&side)
    })?;
    assert_refused(racy.launch(), "race: the kernel `scale` writes");
    stream.synchronize()?;
    side.fill(&mut x, 1.0)?;
    // A captured wait orders nothing outside the graph.
    let graph = stream.capture(|| {
        side.join(&stream).and_then(|()| stream.join(&side))?;
        kernels.scale(launch(), &mut x)
    })?;
    assert_refused(graph.launch(), "that a fill wrote");
    Ok(())
}
