//! The host side of softmax.

use anyhow::{Result, ensure};
use ptx_host::{Buffer, Launch};
use throughput_kernels::Bf16x8;
use throughput_kernels::softmax::{MOST_WARPS, VECTORS};

use crate::{Kernels, Problem, check_each, numbers, random, vector};

/// The most warps in a block. With more, a multiprocessor has too few blocks to overlap.
const BLOCK_WARPS: u32 = 16;
/// The rows of a block, where each takes one warp.
const SHORT_ROWS: u32 = 4;

/// A matrix, and room for the softmax of its rows.
pub struct Softmax<'a> {
    kernels: &'a Kernels,
    launch: Launch,
    width: usize,
    matrix: Buffer<Bf16x8>,
    out: Buffer<Bf16x8>,
}

impl<'a> Softmax<'a> {
    /// A matrix of this shape. `columns` is a multiple of 8, up to 131,072.
    pub fn new(kernels: &'a Kernels, rows: u32, columns: usize) -> Result<Self> {
        ensure!(columns.is_multiple_of(8), "{columns} is no multiple of 8");
        let (device, width) = (kernels.module().device(), columns / 8);
        let number = |rng: &mut fastrand::Rng| match rng.u8(..) {
            0 => f32::NEG_INFINITY,
            _ => 16.0 * rng.f32() - 8.0,
        };
        let (warps, length) = (width.div_ceil(32 * VECTORS), rows as usize * width);
        ensure!(
            (1..=MOST_WARPS as usize).contains(&warps),
            "a row cannot have {columns} columns"
        );
        let (warps, blocks) = (
            warps as u32,
            (warps as u32).div_ceil(BLOCK_WARPS).next_power_of_two(),
        );
        Ok(Softmax {
            kernels,
            launch: match (warps, blocks) {
                (1, _) => Launch::new(rows.div_ceil(SHORT_ROWS), [32, SHORT_ROWS]),
                (_, 1) => Launch::new(rows, 32 * warps),
                _ => Launch::new(rows * blocks, 32 * warps.div_ceil(blocks)).cluster(blocks),
            },
            width,
            matrix: device.upload(&random(1, length, |rng| vector(|| number(rng))))?,
            out: device.zeros(length)?,
        })
    }

    /// The bytes that a launch reads and writes.
    pub fn traffic(&self) -> usize {
        2 * self.matrix.len() * size_of::<Bf16x8>()
    }
}

impl Problem for Softmax<'_> {
    fn launch(&mut self) -> Result<()> {
        let (matrix, width, out) = (&self.matrix, self.width as u32, &mut self.out);
        // SAFETY: `new` made the launch and `out` to fit the matrix.
        Ok(unsafe { self.kernels.softmax(self.launch, matrix, width, out) }?)
    }

    /// An element may be off by its rounding to bf16, and a little for the work in `f32`.
    fn check(&self) -> Result<()> {
        let (matrix, out, width) = (self.matrix.to_vec()?, self.out.to_vec()?, self.width);
        check_each(matrix.len() / width, |row| {
            let [values, found] = [&matrix, &out].map(|all| numbers(&all[row * width..][..width]));
            let total: f64 = values.clone().map(f64::exp).sum();
            for (column, (found, x)) in found.zip(values).enumerate() {
                let exact = x.exp() / total;
                ensure!(
                    (found - exact).abs() <= exact / 255.0,
                    "out[{row}][{column}] is {found}, and should be {exact}"
                );
            }
            Ok(())
        })
    }
}
