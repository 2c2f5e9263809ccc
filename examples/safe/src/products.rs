//! The kernels that multiply matrices.
#![allow(missing_docs)]

use anyhow::Result;
use ptx_host::{Buffer, Device, Launch};
use ptx_sys::F16;
use safe_kernels::gemv::GROUP;

use crate::{Kernels, Problem, close_to_sum, each_row, floats, random};

pub struct Gemv {
    /// That of `words`.
    pub shape: [usize; 2],
    pub words: Buffer<u32>,
    pub scales: Buffer<f32>,
    pub x: Buffer<F16>,
    pub y: Buffer<f32>,
}

impl Gemv {
    pub fn new(device: &Device, shape @ [rows, words]: [usize; 2]) -> Result<Self> {
        Ok(Gemv {
            shape,
            words: device.upload(&random(1, rows * words, |rng| rng.u32(..)))?,
            scales: device.upload(&floats(2, rows * words.div_ceil(GROUP)))?,
            x: device.upload(&random(3, 8 * words, |rng| F16::from_f32(rng.f32() - 0.5)))?,
            y: device.zeros(rows)?,
        })
    }
}

impl Problem for Gemv {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let [rows, words] = self.shape;
        let (words, scales) = (
            (&self.words, self.shape),
            (&self.scales, [rows, words.div_ceil(GROUP)]),
        );
        Ok(kernels.gemv(Launch::auto(), words, scales, &self.x, &mut self.y)?)
    }

    fn check(&self) -> Result<()> {
        let ([rows, count], words, scales) =
            (self.shape, self.words.to_vec()?, self.scales.to_vec()?);
        let x: Vec<_> = self.x.to_vec()?.into_iter().map(F16::to_f32).collect();
        let y = self.y.to_vec()?;
        each_row(rows, |row| {
            let terms = x.iter().enumerate().map(|(i, &x)| {
                let weight = f64::from(words[row * count + i / 8] >> (i % 8 * 4) & 15) - 8.0;
                weight
                    * f64::from(scales[row * count.div_ceil(GROUP) + i / 8 / GROUP])
                    * f64::from(x)
            });
            close_to_sum(y[row], terms)
        })
    }
}

pub struct Spmv {
    pub starts: Buffer<u32>,
    pub columns: Buffer<u32>,
    pub values: Buffer<f32>,
    pub x: Buffer<f32>,
    pub y: Buffer<f32>,
}

impl Spmv {
    /// A square matrix. Its rows have fewer than `most` entries, within 4,096 of the diagonal.
    pub fn new(device: &Device, [rows, most]: [usize; 2]) -> Result<Self> {
        let (mut rng, mut starts, mut columns) = (fastrand::Rng::with_seed(1), vec![0], Vec::new());
        for row in 0..rows {
            let length = if row == 0 {
                most - 1
            } else {
                rng.usize(..most)
            };
            columns.extend((0..length).map(|_| ((row + rng.usize(..4096)) % rows) as u32));
            starts.push(u32::try_from(columns.len())?);
        }
        Ok(Spmv {
            starts: device.upload(&starts)?,
            values: device.upload(&floats(2, columns.len()))?,
            columns: device.upload(&columns)?,
            x: device.upload(&floats(3, rows))?,
            y: device.zeros(rows)?,
        })
    }
}

impl Problem for Spmv {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let Spmv {
            starts,
            columns,
            values,
            x,
            y,
        } = self;
        Ok(kernels.spmv(Launch::auto(), starts, columns, values, x, y)?)
    }

    fn check(&self) -> Result<()> {
        let (starts, columns) = (self.starts.to_vec()?, self.columns.to_vec()?);
        let (values, x, y) = (self.values.to_vec()?, self.x.to_vec()?, self.y.to_vec()?);
        each_row(y.len(), |row| {
            let entries = starts[row] as usize..starts[row + 1] as usize;
            close_to_sum(
                y[row],
                entries.map(|i| f64::from(values[i]) * f64::from(x[columns[i] as usize])),
            )
        })
    }
}

pub struct Gemm {
    /// The rows and columns of `c`, and the length of each sum.
    pub size: [usize; 3],
    pub a: Buffer<f32>,
    pub b: Buffer<f32>,
    pub c: Buffer<f32>,
}

impl Gemm {
    pub fn new(device: &Device, size @ [m, n, k]: [usize; 3]) -> Result<Self> {
        let (a, b) = (
            device.upload(&floats(1, m * k))?,
            device.upload(&floats(2, k * n))?,
        );
        Ok(Gemm {
            size,
            a,
            b,
            c: device.zeros(m * n)?,
        })
    }
}

impl Problem for Gemm {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let [m, n, k] = self.size;
        let (a, b, c) = ((&self.a, [m, k]), (&self.b, [k, n]), (&mut self.c, [m, n]));
        Ok(kernels.gemm(Launch::auto(), a, b, c)?)
    }

    /// Of a product with over 1,000 columns it checks one element in 61, along the diagonals.
    fn check(&self) -> Result<()> {
        let ([m, n, k], a, b, c) = (
            self.size,
            self.a.to_vec()?,
            self.b.to_vec()?,
            self.c.to_vec()?,
        );
        let step = if n > 1000 { 61 } else { 1 };
        each_row(m, |row| {
            (row % step..n).step_by(step).try_for_each(|column| {
                let terms =
                    (0..k).map(|i| f64::from(a[row * k + i]) * f64::from(b[i * n + column]));
                close_to_sum(c[row * n + column], terms)
            })
        })
    }
}
