//! Sorts beside the standard library's stable one.

use algorithms::{Kernels, indices, sorted_with_indices};
use algorithms_kernels::Score;
use anyhow::{Result, ensure};
use fastrand::Rng;
use ptx_algorithms::Workspace;
use ptx_host::{Device, Launch};

use crate::random;

pub fn check(
    kernels: &Kernels,
    workspace: &mut Workspace,
    rng: &mut Rng,
    length: usize,
) -> Result<()> {
    let (device, auto) = (kernels.module().device(), Launch::auto());
    // The fewer bits vary, the more keys are equal.
    let varying = [u32::MAX, rng.u32(..) & rng.u32(..), 0x0100_8001][rng.usize(..3)];
    let mut words = random(length, || rng.u32(..) | !varying);
    let (x, mut y) = (device.upload(&words)?, device.zeros(length)?);
    let (values, mut z) = (device.upload(&indices(length))?, device.zeros(length)?);
    workspace.sort_pairs((&x, &values), (&mut y, &mut z), 32, |step| {
        kernels.sort_pairs(auto, step)
    })?;
    let found = (y.to_vec()?, z.to_vec()?);
    ensure!(found == sorted_with_indices(&words), "sort_pairs");

    let bits = rng.u32(..=40);
    workspace.sort(&x, &mut y, bits, |step| kernels.sort_words(auto, step))?;
    words.sort_by_key(|&word| u64::from(word) % (1 << bits));
    ensure!(y.to_vec()? == words, "sort_words by {bits} bits");

    let mut bytes = random(length + 1, || rng.u8(..));
    let (x, mut y) = (device.upload(&bytes)?, device.zeros(length)?);
    workspace.sort(&x.slice(1..), &mut y, 8, |step| {
        kernels.sort_bytes(auto, step)
    })?;
    bytes[1..].sort_by_key(|byte| byte.cast_signed());
    ensure!(y.to_vec()? == bytes[1..], "sort_bytes");

    // Eight passes take long on the emulator.
    let length = if device.is_gpu() { length } else { length / 8 };
    let mut scores = random(length, || Score {
        player: rng.u32(..),
        points: f64::from(rng.i16(..) >> 4) / [7.0, -1e9][rng.usize(..2)],
    });
    let (x, mut y) = (device.upload(&scores)?, device.zeros(length)?);
    workspace.sort(&x, &mut y, 64, |step| kernels.sort_scores(auto, step))?;
    scores.sort_by(|a, b| b.points.total_cmp(&a.points));
    ensure!(y.to_vec()? == scores, "sort_scores");
    Ok(())
}

/// A sort, a selection and a histogram, whose counts and places exceed 32 bits too. They check each
/// other, since the buffers are too long to bring back.
pub fn check_beyond_32_bits(device: &Device) -> Result<()> {
    let (kernels, mut workspace) = (Kernels::new(device)?, Workspace::new(device)?);
    let (auto, length) = (Launch::auto(), (1 << 32) + 100_001);
    let (mut x, mut y) = (device.zeros::<u8>(length)?, device.zeros(length)?);
    let (mut count, mut counts) = (device.zeros(1)?, device.zeros(8)?);
    let (end, tail) = (length - 3, [5, 6, 7]);

    // 1, 2, 1, 2 and so on, with one run of three that shifts all the rest.
    x.slice_mut(..end).cast_mut()?.fill([1u8, 2])?;
    x.slice_mut(..2).fill(1)?;
    x.slice_mut(end..).copy_from(&tail)?;
    kernels.dedup(auto, &x, workspace.select(&x, &mut y, &mut count)?)?;
    ensure!(count.to_vec()? == [length - 2], "the count of dedup");
    ensure!(
        y.slice(end - 4..).to_vec()? == [1, 2, 5, 6, 7, 0, 0],
        "dedup"
    );
    kernels.byte_counts(auto, workspace.histogram(&y, &mut counts)?)?;
    let half = end as u64 / 2 - 1;
    ensure!(counts.to_vec()? == [2, half, half, 0, 0, 1, 1, 1], "dedup");

    // All but a few are 3.
    x.fill(3)?;
    x.slice_mut(..3).copy_from(&tail)?;
    x.slice_mut(end..).copy_from(&[2, 4, 1])?;
    workspace.sort(&x, &mut y, 8, |step| kernels.sort_bytes(auto, step))?;
    kernels.byte_counts(auto, workspace.histogram(&y, &mut counts)?)?;
    let exact = [0, 1, 1, length as u64 - 6, 1, 1, 1, 1];
    ensure!(counts.to_vec()? == exact, "byte_counts");
    kernels.dedup(auto, &y, workspace.select(&y, &mut x, &mut count)?)?;
    let runs = x.slice(..count.to_vec()?[0].min(8)).to_vec()?;
    ensure!(runs == [1, 2, 3, 4, 5, 6, 7], "sort_bytes");
    Ok(())
}

/// Only from about a million elements on does a sort take its long tiles.
#[test]
fn long_tiles_are_sorted_too() -> Result<()> {
    let device = Device::emulator_with(ptx_host::emulator::Options::default().seed(1));
    let (kernels, mut workspace) = (Kernels::new(&device)?, Workspace::new(&device)?);
    let mut words = algorithms::words(1_090_001);
    let (x, mut y) = (device.upload(&words)?, device.zeros(words.len())?);
    workspace.sort(&x, &mut y, 8, |step| {
        assert!(step.step == 0 || step.tile == 12_288);
        kernels.sort_words(Launch::auto(), step)
    })?;
    words.sort_by_key(|&word| word as u8);
    assert!(y.to_vec()? == words);
    Ok(())
}

#[test]
fn a_graph_can_replay_a_sort_and_a_histogram_on_new_inputs() -> Result<()> {
    let device = Device::emulator().new_stream()?;
    let (kernels, mut workspace) = (Kernels::new(&device)?, Workspace::new(&device)?);
    let (auto, length, mut rng) = (Launch::auto(), 20_001, Rng::with_seed(0));
    let (mut x, mut y) = (device.zeros::<u8>(length)?, device.zeros(length)?);
    let mut counts = device.zeros(256)?;
    let mut work = || {
        workspace.sort(&x, &mut y, 8, |step| kernels.sort_bytes(auto, step))?;
        kernels.byte_counts(auto, workspace.histogram(&y, &mut counts)?)
    };
    work()?;
    let graph = device.capture(work)?;
    for _ in 0..2 {
        let mut bytes = random(length, || rng.u8(..));
        x.copy_from(&bytes)?;
        graph.launch()?;
        bytes.sort_by_key(|byte| byte.cast_signed());
        assert_eq!(y.to_vec()?, bytes);
        assert_eq!(counts.to_vec()?, algorithms::byte_counts(&bytes));
    }
    Ok(())
}
