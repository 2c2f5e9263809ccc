//! Histograms beside a loop that counts.

use algorithms::{Kernels, byte_counts};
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
    let most = rng.u8(..) >> rng.u8(..4);
    let bytes = random(length + 5, || rng.u8(..=most));
    let (x, mut counts) = (device.upload(&bytes)?, device.upload(&[9; 256])?);
    kernels.byte_counts(auto, workspace.histogram(&x.slice(5..), &mut counts)?)?;
    ensure!(counts.to_vec()? == byte_counts(&bytes[5..]), "byte_counts");

    // Up to 256 bins have a bank for each lane, and up to 8,192 are counted in shared memory.
    let floats = random(length, || rng.f32() * 1.2 - 0.1);
    let x = device.upload(&floats)?;
    let edge = [0, 1, 256, 257, 8192, 8193][rng.usize(..6)];
    for bins in [edge, rng.usize(2..256), rng.usize(258..16_384)] {
        let (width, mut exact) = (1.0 / bins as f32, vec![0; bins]);
        let mut counts = device.upload(&vec![9; bins])?;
        kernels.float_counts(auto, width, workspace.histogram(&x, &mut counts)?)?;
        for x in &floats {
            if let Some(count) = exact.get_mut((x / width) as usize) {
                *count += 1;
            }
        }
        ensure!(counts.to_vec()? == exact, "float_counts in {bins} bins");
    }
    Ok(())
}
