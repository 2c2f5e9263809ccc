//! The host's side of the `sm_100a` kernel in `blackwell/`.

use anyhow::{Result, ensure};
use gemm_blackwell::{Storage, THREADS, TILE};
use ptx_device::TileMap;
use ptx_host::{Device, Launch};
use ptx_sys::Bf16;

use crate::Size;

ptx_host::include_kernels!(gemm_blackwell);

/// Multiplies random matrices with at most so many `blocks`, and compares all of C with sums in
/// `f64`. Says in how many elements.
pub fn check(device: &Device, size: Size, blocks: u32) -> Result<usize> {
    let Size { m, n, k } = size;
    // TMA needs rows that are a multiple of 16 bytes apart.
    let (pitch, c_pitch) = (k.next_multiple_of(8), n.next_multiple_of(8));
    let mut random = fastrand::Rng::with_seed(1);
    let mut matrix = |count| -> Vec<_> {
        (0..count)
            .map(|_| Bf16::from_f32(random.f32() * 4.0 - 2.0))
            .collect()
    };
    let (a, b) = (matrix(m * pitch), matrix(n * pitch));
    let (on_a, on_b) = (device.upload(&a)?, device.upload(&b)?);
    let on_c = device.upload(&matrix(m * c_pitch))?;
    let a_map = TileMap::with_strides(device, &on_a, [m, k], [pitch, 1])?;
    let b_map = TileMap::with_strides(device, &on_b, [n, k], [pitch, 1])?;
    let c_map = TileMap::with_strides(device, &on_c, [m, n], [c_pitch, 1])?;

    let tiles = (m.div_ceil(TILE[0]) * n.div_ceil(TILE[1])) as u32;
    let launch = Launch::new(blocks.min(tiles), THREADS).shared_bytes(size_of::<Storage>() as u32);
    let kernels = Kernels::new(device)?;
    // SAFETY: the maps are of these three buffers, which live until C has been read back.
    unsafe { kernels.gemm(launch, a_map, b_map, c_map, m as u32, n as u32, k as u32)? };

    let c = on_c.to_vec()?;
    let widen = |matrix: Vec<Bf16>| -> Vec<f64> { matrix.into_iter().map(f64::from).collect() };
    let (a, b) = (widen(a), widen(b));
    for (row, a) in a.chunks(pitch).enumerate() {
        for (column, b) in b.chunks(pitch).enumerate() {
            let exact: f64 = a[..k].iter().zip(b).map(|(a, b)| a * b).sum();
            let found = f64::from(c[row * c_pitch + column]);
            ensure!(
                (found - exact).abs() <= exact.abs() / 256.0 + k as f64 * 4e-6,
                "sm_100a {size}: C[{row}][{column}] is {found}, and should be {exact}"
            );
        }
    }
    Ok(m * n)
}
