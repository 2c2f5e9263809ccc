//! The kernels that work on each row of a matrix by itself.
#![allow(missing_docs)]

use anyhow::{Result, ensure};
use ptx_host::{Buffer, Device, Launch};
use safe_kernels::layer_norm::EPSILON;
use safe_kernels::top_k::{Entry, K, NONE};

use crate::{Kernels, Problem, close, each_row, floats, random};

pub struct Softmax {
    pub shape: [usize; 2],
    pub x: Buffer<f32>,
    pub y: Buffer<f32>,
}

impl Softmax {
    pub fn new(device: &Device, shape: [usize; 2]) -> Result<Self> {
        // So large that the exponentials overflow unless the maximum is taken off.
        let x = device.upload(&random(1, shape[0] * shape[1], |rng| {
            100.0 + 8.0 * rng.f32()
        }))?;
        Ok(Softmax {
            shape,
            y: device.zeros(x.len())?,
            x,
        })
    }
}

impl Problem for Softmax {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let Softmax { shape, x, y } = self;
        Ok(kernels.softmax(Launch::auto(), (&*x, *shape), (y, *shape))?)
    }

    fn check(&self) -> Result<()> {
        let ([rows, columns], x, y) = (self.shape, self.x.to_vec()?, self.y.to_vec()?);
        each_row(rows, |row| {
            let [x, y] = [&x, &y].map(|all| &all[row * columns..][..columns]);
            let powers = x.iter().map(|&x| f64::from(x).exp());
            let sum: f64 = powers.clone().sum();
            powers
                .zip(y)
                .try_for_each(|(power, &y)| close(y, power / sum, power / sum))
        })
    }
}

pub struct LayerNorm {
    pub shape: [usize; 2],
    pub x: Buffer<f32>,
    pub gain: Buffer<f32>,
    pub bias: Buffer<f32>,
    pub y: Buffer<f32>,
}

impl LayerNorm {
    pub fn new(device: &Device, shape @ [rows, columns]: [usize; 2]) -> Result<Self> {
        Ok(LayerNorm {
            shape,
            x: device.upload(&random(1, rows * columns, |rng| 1.0 + 3.0 * rng.f32()))?,
            gain: device.upload(&floats(2, columns))?,
            bias: device.upload(&floats(3, columns))?,
            y: device.zeros(rows * columns)?,
        })
    }
}

impl Problem for LayerNorm {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let (x, y) = ((&self.x, self.shape), (&mut self.y, self.shape));
        Ok(kernels.layer_norm(Launch::auto(), x, &self.gain, &self.bias, y)?)
    }

    fn check(&self) -> Result<()> {
        let ([rows, columns], x, y) = (self.shape, self.x.to_vec()?, self.y.to_vec()?);
        let (gain, bias) = (self.gain.to_vec()?, self.bias.to_vec()?);
        each_row(rows, |row| {
            let x = x[row * columns..][..columns].iter().map(|&x| f64::from(x));
            let mean = x.clone().sum::<f64>() / columns as f64;
            let variance = x.clone().map(|x| (x - mean).powi(2)).sum::<f64>() / columns as f64;
            let deviation = (variance + f64::from(EPSILON)).sqrt();
            x.enumerate().try_for_each(|(i, x)| {
                let exact = (x - mean) / deviation * f64::from(gain[i]) + f64::from(bias[i]);
                close(y[row * columns + i], exact, 1.0)
            })
        })
    }
}

pub struct TopK {
    pub shape: [usize; 2],
    pub x: Buffer<f32>,
    pub y: Buffer<Entry>,
}

impl TopK {
    pub fn new(device: &Device, shape @ [rows, columns]: [usize; 2]) -> Result<Self> {
        // Each row has about as many different values as columns, so there are ties.
        let most = columns as i32 / 2;
        let x = device.upload(&random(1, rows * columns, |rng| {
            rng.i32(-most..=most) as f32
        }))?;
        Ok(TopK {
            shape,
            x,
            y: device.zeros(rows * K)?,
        })
    }
}

impl Problem for TopK {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        Ok(kernels.top_k(Launch::auto(), (&self.x, self.shape), &mut self.y)?)
    }

    fn check(&self) -> Result<()> {
        let ([rows, columns], x, y) = (self.shape, self.x.to_vec()?, self.y.to_vec()?);
        each_row(rows, |row| {
            let entries = x[row * columns..][..columns].iter().zip(0..);
            let mut exact: Vec<_> = entries.map(|(&x, column)| Entry(x, column)).collect();
            exact.sort_by(|a, b| b.0.total_cmp(&a.0));
            exact.resize(K, NONE);
            let found = &y[row * K..][..K];
            ensure!(found == exact, "{found:?} should be {exact:?}");
            Ok(())
        })
    }
}

pub struct Scan {
    pub shape: [usize; 2],
    pub x: Buffer<u32>,
    pub y: Buffer<u32>,
}

impl Scan {
    pub fn new(device: &Device, shape: [usize; 2]) -> Result<Self> {
        let x = device.upload(&random(1, shape[0] * shape[1], |rng| rng.u32(1..)))?;
        Ok(Scan {
            shape,
            y: device.zeros(x.len())?,
            x,
        })
    }
}

impl Problem for Scan {
    fn launch(&mut self, kernels: &Kernels) -> Result<()> {
        let Scan { shape, x, y } = self;
        Ok(kernels.scan(Launch::auto(), (&*x, *shape), (y, *shape))?)
    }

    fn check(&self) -> Result<()> {
        let ([rows, columns], x, y) = (self.shape, self.x.to_vec()?, self.y.to_vec()?);
        each_row(rows, |row| {
            let mut sum = 0u32;
            for i in row * columns..(row + 1) * columns {
                sum = sum.wrapping_add(x[i]);
                ensure!(y[i] == sum, "{} should be {sum}", y[i]);
            }
            Ok(())
        })
    }
}
