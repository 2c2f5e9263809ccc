//! The host code of the README, `docs/guide/tutorial.md` and `docs/guide/from-cuda.md`. `ptx-tests` checks that
//! the pages have the same text.

use gallery::Kernels;
use ptx_host::{Device, Launch, Result};

#[test]
fn saxpy_scales_and_adds() -> Result<()> {
    let device = Device::new()?; // a GPU if there is one, and else the emulator
    let (x, mut y) = (device.upload(&[1.0, 2.0])?, device.upload(&[10.0, 20.0])?);
    Kernels::new(&device)?.saxpy(Launch::for_elements(2), 2.0, &x, &mut y)?;
    assert_eq!(y.to_vec()?, [12.0, 24.0]);
    Ok(())
}

#[test]
fn runs_are_reversed() -> Result<()> {
    let device = Device::emulator();
    let kernels = Kernels::new(&device)?;
    let mut values = device.upload(&Vec::from_iter(0..100))?;
    kernels.reverse(Launch::auto(), &mut values)?;
    let expected = (0..64).rev().chain((64..100).rev());
    assert_eq!(values.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn the_host_table_runs() -> Result<()> {
    let (host, n, grid, block, bytes) = ([1.0, 2.0], 2, 1, 32, 0);
    let device = Device::new()?;
    let kernels = Kernels::new(&device)?;
    let x = device.upload(&host)?;
    let mut y = device.zeros::<f32>(n)?;
    y.copy_from(&host)?;
    let launch = Launch::new(grid, block).shared_bytes(bytes);
    kernels.saxpy(launch, 3.0, &x, &mut y)?;
    device.synchronize()?;
    assert_eq!(y.to_vec()?, [4.0, 8.0]);
    drop(x);
    Ok(())
}
