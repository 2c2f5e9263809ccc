//! One product with random operands: its launch, and its checks.

use std::fmt;

use anyhow::{Context, Result, ensure};
use gemm_kernels::{Relay, Schedule, Storage, THREADS};
use ptx_device::tile::Element;
use ptx_device::{Tile, TileMap};
use ptx_host::cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use ptx_host::{Buffer, Device, Launch};
use ptx_sys::{Bf16, Global};

use crate::{BF16, Format, Kernels, Size};

/// The terms that the CPU adds up for one check, at the most.
const MOST_TERMS: usize = 8_000_000;

/// A matrix by rows.
pub struct Matrix<T> {
    /// The elements.
    pub buffer: Buffer<T>,
    /// Its rows and columns.
    pub shape: [usize; 2],
    /// The elements from one row to the next, which make a multiple of the 16 bytes that TMA needs.
    pub pitch: usize,
}

impl<T: Element + Into<f64>> Matrix<T> {
    /// The same for each `seed`, padding included.
    fn random<const K: usize>(
        kernels: &Kernels,
        format: Format<T, K>,
        shape: [usize; 2],
        seed: u64,
    ) -> Result<Self> {
        let pitch = shape[1].next_multiple_of(16 / size_of::<T>());
        let mut buffer = kernels.module().device().zeros(shape[0] * pitch)?;
        let launch = Launch::for_elements(buffer.len() / 16);
        (format.randomise)(kernels, launch, seed, &mut buffer)?;
        Ok(Matrix {
            buffer,
            shape,
            pitch,
        })
    }

    /// Its map for tiles of this shape.
    pub(crate) fn map<const R: usize, const C: usize>(
        &self,
    ) -> ptx_host::Result<TileMap<Tile<T, R, C>>> {
        TileMap::with_strides(
            self.buffer.device(),
            &self.buffer,
            self.shape,
            [self.pitch, 1],
        )
    }

    /// So many random rows, or all if there are no more, each with its number.
    fn some_rows(&self, count: usize, seed: u64) -> Result<Vec<(usize, Vec<f64>)>> {
        let ([rows, columns], elements) = (self.shape, self.buffer.to_vec()?);
        let widen = |row| {
            elements[row * self.pitch..][..columns]
                .iter()
                .map(|&x| x.into())
        };
        let chosen = fastrand::Rng::with_seed(seed).choose_multiple(0..rows, count);
        Ok((chosen.into_iter().map(|row| (row, widen(row).collect()))).collect())
    }
}

/// C = A × Bᵀ, ready to launch.
pub struct Product<'a, T, const K: usize> {
    kernels: &'a Kernels,
    format: Format<T, K>,
    size: Size,
    /// A, which is M×K.
    pub a: Matrix<T>,
    /// B, which is N×K.
    pub b: Matrix<T>,
    c: Matrix<Bf16>,
    plan: Plan<'a>,
}

/// Queues a product.
pub(crate) type Plan<'a> = Box<dyn Fn() -> ptx_host::Result<()> + 'a>;

impl<'a, T: Element + Into<f64>, const K: usize> Product<'a, T, K> {
    /// Makes random operands, and a C of other random numbers.
    pub fn new(kernels: &'a Kernels, format: Format<T, K>, size: Size) -> Result<Self> {
        let Size { m, n, k } = size;
        let a = Matrix::random(kernels, format, [m, k], 1)?;
        let b = Matrix::random(kernels, format, [n, k], 2)?;
        let c = Matrix::random(kernels, BF16, [m, n], 3)?;
        let plan = match (format.thin)(kernels, [&a, &b], &c)? {
            Some(plan) => plan,
            None => Self::plan(kernels, format, [&a, &b], &c)?,
        };
        Ok(Product {
            kernels,
            format,
            size,
            a,
            b,
            c,
            plan,
        })
    }

    fn plan(
        kernels: &'a Kernels,
        format: Format<T, K>,
        [a, b]: [&Matrix<T>; 2],
        c: &Matrix<Bf16>,
    ) -> Result<Plan<'a>> {
        let (device, [m, n], steps) = (kernels.module().device(), c.shape, a.shape[1].div_ceil(K));
        let schedule = Schedule::new(m as u32, n as u32, steps as u32, multiprocessors(device)?);
        let sharers = usize::from(schedule.shares_tiles()) * schedule.blocks() as usize;
        let sums = device.zeros::<f32>(sharers * Relay::SUMS_PER_BLOCK)?;
        let flags = device.zeros::<u32>(sharers * Relay::FLAGS_PER_BLOCK)?;
        let launch =
            Launch::new(schedule.blocks(), THREADS).shared_bytes(size_of::<Storage<T, K>>() as u32);
        let (gemm, a, b, c) = (format.gemm, a.map()?, b.map()?, c.map()?);
        Ok(Box::new(move || {
            let relay = Relay {
                sums: Global::from_addr(sums.address()),
                flags: Global::from_addr(flags.address()),
            };
            // SAFETY: the kernel waits for the one before it. Its maps and relay are of buffers that
            // were made for the schedule, and are freed in stream order.
            unsafe { gemm(kernels, launch.early(), a, b, c, schedule, relay) }
        }))
    }

    /// Queues the product.
    pub fn launch(&self) -> Result<()> {
        Ok((self.plan)()?)
    }

    /// Compares C with sums in `f64`: all of a small one, or else where some random rows and columns
    /// cross. Says in how many elements.
    pub fn check(&self) -> Result<usize> {
        let Size { m, n, k } = self.size;
        let most = match m * n * k <= MOST_TERMS {
            true => m.max(n),
            false => (MOST_TERMS / k).isqrt(),
        };
        let (a, b) = (self.a.some_rows(most, 1)?, self.b.some_rows(most, 2)?);
        let c = self.c.buffer.to_vec()?;
        for (row, a) in &a {
            for (column, b) in &b {
                let exact: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
                let found = f64::from(c[row * self.c.pitch + column]);
                ensure!(
                    (found - exact).abs() <= exact.abs() / 256.0 + f64::from(self.slack()),
                    "{self}: C[{row}][{column}] is {found}, and should be {exact}"
                );
            }
        }
        Ok(a.len() * b.len())
    }

    /// A matrix like C before the launch, for another implementation to fill.
    pub fn spare_output(&self) -> Result<Matrix<Bf16>> {
        Matrix::random(self.kernels, BF16, self.c.shape, 3)
    }

    /// Compares all of C with a [`Product::spare_output`] that has been filled.
    pub fn check_against(&self, other: &Matrix<Bf16>) -> Result<()> {
        let (ours, theirs) = (&self.c.buffer, &other.buffer);
        let mut count = self.kernels.module().device().zeros::<u32>(1)?;
        let launch = Launch::for_elements(ours.len());
        (self.kernels).count_differences(launch, ours, theirs, self.slack(), &mut count)?;
        let count = count.to_vec()?[0];
        ensure!(count == 0, "{self}: {count} elements differ");
        Ok(())
    }

    fn slack(&self) -> f32 {
        (self.format.slack)(self.size.k as f32)
    }
}

impl<T, const K: usize> fmt::Display for Product<'_, T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.format.name, self.size)
    }
}

/// How many blocks `device` runs at once. The emulator gets so few that a small product fills them.
fn multiprocessors(device: &Device) -> Result<u32> {
    let Some(stream) = device.stream() else {
        return Ok(3 * gemm_kernels::CLUSTER);
    };
    let count = (stream.context()).attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    Ok(count.context("counting multiprocessors")? as u32)
}
