//! Selections beside `filter` and `dedup`.

use algorithms::{Kernels, below};
use anyhow::{Result, ensure};
use fastrand::Rng;
use ptx_algorithms::Workspace;
use ptx_host::Launch;

use crate::random;

pub fn check(
    kernels: &Kernels,
    workspace: &mut Workspace,
    rng: &mut Rng,
    length: usize,
) -> Result<()> {
    let (device, auto) = (kernels.module().device(), Launch::auto());
    let mut count = device.upload(&[usize::MAX])?;
    let words = random(length, || rng.u32(..u32::MAX));
    let (x, mut y) = (device.upload(&words)?, device.zeros(length)?);
    for limit in [rng.u32(..), [0, u32::MAX][rng.usize(..2)]] {
        y.fill(7)?;
        kernels.below(auto, limit, workspace.select(&x, &mut y, &mut count)?)?;
        let mut exact = below(limit, &words);
        ensure!(count.to_vec()? == [exact.len()], "the count of below");
        exact.resize(length, 7);
        ensure!(y.to_vec()? == exact, "below");
    }

    let bytes = random(length + 1, || rng.u8(..3));
    let (x, mut y) = (device.upload(&bytes)?, device.zeros(length)?);
    let (x, mut exact) = (x.slice(1..), bytes[1..].to_vec());
    kernels.dedup(auto, &x, workspace.select(&x, &mut y, &mut count)?)?;
    exact.dedup();
    ensure!(y.slice(..count.to_vec()?[0]).to_vec()? == exact, "dedup");

    let mut points = random(length, || [(); 3].map(|()| rng.i32(..)));
    let (x, mut y) = (device.upload(&points)?, device.zeros(length)?);
    kernels.wide_points(auto, workspace.select(&x, &mut y, &mut count)?)?;
    points.retain(|[x, _, z]| x > z);
    let found = y.slice(..count.to_vec()?[0]).to_vec()?;
    ensure!(found == points, "wide_points");
    Ok(())
}
