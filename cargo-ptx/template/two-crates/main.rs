use ptx_host::{Device, Launch, Result};

ptx_host::include_kernels!(kernels);

fn saxpy(a: f32, x: &[f32], y: &[f32]) -> Result<Vec<f32>> {
    // A GPU if there is one, and otherwise the emulator.
    let device = Device::new()?;
    let kernels = Kernels::new(&device)?;
    let (x, mut y) = (device.upload(x)?, device.upload(y)?);
    kernels.saxpy(Launch::for_elements(y.len()), a, &x, &mut y)?;
    y.to_vec()
}

fn main() -> Result<()> {
    println!("{:?}", saxpy(2.0, &[1.0, 2.0, 3.0], &[10.0, 20.0, 30.0])?);
    Ok(())
}

#[test]
fn saxpy_matches_the_cpu() -> Result<()> {
    let x: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let y: Vec<f32> = x.iter().map(|x| x.sin()).collect();
    let expected: Vec<f32> = x.iter().zip(&y).map(|(x, y)| 0.3 * x + y).collect();
    assert_eq!(saxpy(0.3, &x, &y)?, expected);
    Ok(())
}
