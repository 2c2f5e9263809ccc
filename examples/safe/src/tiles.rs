//! The kernels that stage their data in shared memory.
#![allow(missing_docs)]

use anyhow::{Result, ensure};
use ptx_host::{Buffer, Device, Launch};
use safe_kernels::stencil::WEIGHTS;

use crate::{Kernels, Problem, close_to_sum, each_row, floats, random};

pub struct Stencil {
    pub shape: [usize; 2],
    pub x: Buffer<f32>,
    pub y: Buffer<f32>,
}

impl Stencil {
    pub fn new(device: &Device, shape: [usize; 2]) -> Result<Self> {
        let x = device.upload(&floats(1, shape[0] * shape[1]))?;
        Ok(Stencil {
            shape,
            y: device.zeros(x.len())?,
            x,
        })
    }
}

impl Problem for Stencil {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let Stencil { shape, x, y } = self;
        Ok(kernels.stencil(Launch::auto(), (&*x, *shape), (y, *shape))?)
    }

    fn check(&self) -> Result<()> {
        const STEPS: [[isize; 2]; 9] = [
            [0, 0],
            [0, 1],
            [0, -1],
            [1, 0],
            [-1, 0],
            [0, 2],
            [0, -2],
            [2, 0],
            [-2, 0],
        ];
        let ([rows, columns], x, y) = (self.shape, self.x.to_vec()?, self.y.to_vec()?);
        each_row(rows, |row| {
            (0..columns).try_for_each(|column| {
                let terms = STEPS.into_iter().filter_map(|[down, right]| {
                    let r = row.checked_add_signed(down).filter(|&r| r < rows)?;
                    let c = column.checked_add_signed(right).filter(|&c| c < columns)?;
                    let weight = WEIGHTS[(down + right).unsigned_abs()];
                    Some(f64::from(weight) * f64::from(x[r * columns + c]))
                });
                close_to_sum(y[row * columns + column], terms)
            })
        })
    }
}

pub struct Transpose {
    /// That of `y`.
    pub shape: [usize; 2],
    pub x: Buffer<f32>,
    pub y: Buffer<f32>,
}

impl Transpose {
    pub fn new(device: &Device, shape: [usize; 2]) -> Result<Self> {
        let x = device.upload(&floats(1, shape[0] * shape[1]))?;
        Ok(Transpose {
            shape,
            y: device.zeros(x.len())?,
            x,
        })
    }
}

impl Problem for Transpose {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let [rows, columns] = self.shape;
        let (x, y) = ((&self.x, [columns, rows]), (&mut self.y, [rows, columns]));
        Ok(kernels.transpose(Launch::auto(), x, y)?)
    }

    fn check(&self) -> Result<()> {
        let ([rows, columns], x, y) = (self.shape, self.x.to_vec()?, self.y.to_vec()?);
        each_row(rows, |row| {
            let wrong =
                (0..columns).find(|column| y[row * columns + column] != x[column * rows + row]);
            ensure!(wrong.is_none(), "column {wrong:?} is wrong");
            Ok(())
        })
    }
}

pub struct Histogram {
    pub blocks: u32,
    pub bytes: Buffer<u8>,
    pub counts: Buffer<u32>,
}

impl Histogram {
    pub fn new(device: &Device, length: usize) -> Result<Self> {
        Ok(Histogram {
            // Each block ends with 256 atomics in global memory, so it should have much to count.
            blocks: length.div_ceil(1 << 15).clamp(1, 4096) as u32,
            bytes: device.upload(&random(1, length, |rng| rng.u8(..)))?,
            counts: device.zeros(256)?,
        })
    }
}

impl Problem for Histogram {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        Ok(kernels.histogram(Launch::new(self.blocks, 256), &self.bytes, &mut self.counts)?)
    }

    /// It holds after one launch, since each adds to the counts.
    fn check(&self) -> Result<()> {
        let (found, mut exact) = (self.counts.to_vec()?, [0; 256]);
        self.bytes
            .to_vec()?
            .into_iter()
            .for_each(|byte| exact[usize::from(byte)] += 1);
        ensure!(found == exact, "{found:?} should be {exact:?}");
        Ok(())
    }
}
