//! Attention over random tensors: its launch, and its check against the CPU.

use std::f64::consts::TAU;
use std::fmt;

use anyhow::{Result, ensure};
use attention_kernels::{Mask, Queries, Results, Step, Storage, Task};
use ptx_device::{Half, TileMap, warpgroup};
use ptx_host::{Buffer, Launch};
use ptx_sys::{Bf16, F16};

use crate::Kernels;
use crate::plan::plan;

type Maps<T, const D: usize> = (
    TileMap<Queries<T, D>, 3>,
    TileMap<Step<T, D>, 3>,
    TileMap<Step<T, D>, 3>,
    TileMap<Results<T, D>, 3>,
);

type Launcher<T, const D: usize> =
    unsafe fn(&Kernels, Launch, Maps<T, D>, &Buffer<Task>, Mask, f32) -> ptx_host::Result<()>;

/// One of the kernels, and what its launch must know of it.
#[derive(Clone, Copy)]
pub struct Instance<T, const D: usize> {
    launcher: Launcher<T, D>,
    consumers: usize,
    shared_bytes: usize,
}

macro_rules! instances {
    ($($name:ident = $kernel:ident<$ty:ident, $d:literal, $consumers:literal, $stages:literal>;)*) => {$(
        #[doc = concat!("`", stringify!($ty), "` with heads of ", $d, ".")]
        pub const $name: Instance<$ty, $d> = Instance {
            // SAFETY: the launcher's contract is the kernel's.
            launcher: |kernels, launch, (q, k, v, o), tasks, mask, scale| unsafe {
                kernels.$kernel(launch, q, k, v, o, tasks, mask, scale)
            },
            consumers: $consumers,
            shared_bytes: size_of::<Storage<$ty, $d, $consumers, $stages>>(),
        };
    )*};
}

instances! {
    F16_64 = attention_f16_64<F16, 64, 3, 4>;
    F16_128 = attention_f16_128<F16, 128, 2, 2>;
    BF16_64 = attention_bf16_64<Bf16, 64, 3, 4>;
    BF16_128 = attention_bf16_128<Bf16, 128, 2, 2>;
}

/// What the check needs to know of an element type.
pub trait Number: Half + Into<f64> {
    /// Its usual name.
    const NAME: &str;
    /// The greatest relative error of one rounding.
    const ROUNDING: f64;
    /// Rounds to it.
    const NEAREST: fn(f64) -> Self;
}

impl Number for F16 {
    const NAME: &str = "f16";
    const ROUNDING: f64 = 1.0 / 2048.0;
    const NEAREST: fn(f64) -> Self = F16::from_f64;
}

impl Number for Bf16 {
    const NAME: &str = "bf16";
    const ROUNDING: f64 = 1.0 / 256.0;
    const NEAREST: fn(f64) -> Self = Bf16::from_f64;
}

/// Attention with head dimension `D`, ready to launch.
pub struct Problem<'a, T, const D: usize> {
    kernels: &'a Kernels,
    instance: Instance<T, D>,
    heads: usize,
    sequence: usize,
    mask: Mask,
    /// Q, K, V and O.
    tensors: [Buffer<T>; 4],
    maps: Maps<T, D>,
    blocks: u32,
    tasks: Buffer<Task>,
}

impl<'a, T: Number, const D: usize> Problem<'a, T, D> {
    /// Makes standard normal Q, K and V.
    pub fn new(
        kernels: &'a Kernels,
        instance: Instance<T, D>,
        heads: usize,
        mask: Mask,
    ) -> Result<Self> {
        let (device, sequence) = (kernels.module().device(), mask.sequence as usize);
        let (shape, length) = ([heads, sequence, D], heads * sequence * D);
        let random = |seed| device.upload(&normal(length, seed));
        let tensors = [random(1)?, random(2)?, random(3)?, device.zeros(length)?];
        let maps = (
            TileMap::new(device, &tensors[0], shape)?,
            TileMap::new(device, &tensors[1], shape)?,
            TileMap::new(device, &tensors[2], shape)?,
            TileMap::new(device, &tensors[3], shape)?,
        );
        // The emulator gets so few blocks that each has several tasks.
        let properties = device.properties()?;
        let blocks = if device.is_gpu() {
            properties.multiprocessors
        } else {
            2
        };
        let section = properties.l2_bytes as usize / 2 / (2 * sequence * D * size_of::<T>());
        let tasks = plan(
            heads,
            section.max(1),
            mask,
            instance.consumers,
            blocks as usize,
        );
        Ok(Problem {
            kernels,
            instance,
            heads,
            sequence,
            mask,
            tensors,
            maps,
            blocks,
            tasks: device.upload(&tasks)?,
        })
    }

    /// The multiplications and additions of the two products. A causal mask is taken to halve them.
    pub fn operations(&self) -> f64 {
        let whole = 4 * self.heads * self.sequence * self.sequence * D;
        (whole >> u32::from(self.mask.is_causal)) as f64
    }

    fn scale() -> f64 {
        (D as f64).sqrt().recip()
    }

    /// Queues the kernel.
    pub fn launch(&self) -> Result<()> {
        let Instance {
            launcher,
            consumers,
            shared_bytes,
        } = self.instance;
        let threads = (consumers as u32 + 1) * warpgroup::SIZE;
        let launch = Launch::new(self.blocks, threads).shared_bytes(shared_bytes as u32);
        let scale = Self::scale() as f32;
        // SAFETY: the maps are of four buffers of one shape, which are freed in stream order, and
        // the tasks were planned for this launch.
        Ok(unsafe {
            launcher(
                self.kernels,
                launch,
                self.maps,
                &self.tasks,
                self.mask,
                scale,
            )
        }?)
    }

    /// Compares O with attention in `f64`, and says in how many rows: all, or 16 of a large problem.
    pub fn check(&self) -> Result<usize> {
        let count = self.heads * self.sequence;
        let rows = match count {
            ..1000 => (0..count).collect(),
            _ => fastrand::Rng::with_seed(0).choose_multiple(0..count, 16),
        };
        let [q, k, v, o] = self.tensors.each_ref().map(Buffer::to_vec);
        let (q, k, v, o) = (q?, k?, v?, o?);
        for head in 0..self.heads {
            let own = rows.iter().filter(|&row| row / self.sequence == head);
            let mut own = own.peekable();
            if own.peek().is_none() {
                continue;
            }
            let length = self.sequence * D;
            let [keys, values] = [&k, &v].map(|all| widen(&all[head * length..][..length]));
            for row in own {
                let [query, found] = [&q, &o].map(|all| widen(&all[row * D..][..D]));
                let seen = if self.mask.is_causal {
                    row % self.sequence + 1
                } else {
                    self.sequence
                };
                let weights = softmax(&query, &keys[..seen * D], Self::scale());
                for (column, found) in found.into_iter().enumerate() {
                    let (mut exact, mut magnitude) = (0.0, 0.0);
                    for (key, weight) in weights.iter().enumerate() {
                        let term = weight * values[key * D + column];
                        exact += term;
                        magnitude += term.abs();
                    }
                    // The kernel rounds each weight to `T`, and then the result.
                    ensure!(
                        (found - exact).abs() <= T::ROUNDING * (magnitude + exact.abs()),
                        "{self}: O[{head}][{}][{column}] is {found}, and should be {exact}",
                        row % self.sequence
                    );
                }
            }
        }
        Ok(rows.len())
    }
}

impl<T: Number, const D: usize> fmt::Display for Problem<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mask = if self.mask.is_causal { "causal " } else { "" };
        write!(
            f,
            "{mask}{} [{}, {}, {D}]",
            T::NAME,
            self.heads,
            self.sequence
        )
    }
}

/// The weight of each row of `keys`.
fn softmax(query: &[f64], keys: &[f64], scale: f64) -> Vec<f64> {
    let score = |key: &[f64]| query.iter().zip(key).map(|(q, k)| q * k).sum::<f64>() * scale;
    let powers: Vec<f64> = keys.chunks(query.len()).map(score).map(f64::exp).collect();
    let total: f64 = powers.iter().sum();
    powers.iter().map(|power| power / total).collect()
}

fn widen<T: Number>(elements: &[T]) -> Vec<f64> {
    elements.iter().map(|&element| element.into()).collect()
}

/// Standard normal numbers. To save time they repeat, with a period that is a prime.
fn normal<T: Number>(length: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
    let period: Vec<T> = (0..length.min(100_003))
        .map(|_| T::NEAREST(draw()))
        .collect();
    let mut numbers = period.repeat(length.div_ceil(period.len()));
    numbers.truncate(length);
    numbers
}
