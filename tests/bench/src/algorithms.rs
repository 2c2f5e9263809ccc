//! `ptx-algorithms` beside CUB. The results of both are checked against the CPU.

use std::cell::RefCell;

use ::algorithms::{self as cpu, Kernels};
use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice};
use ptx_algorithms::Workspace;
use ptx_host::{Buffer, Launch};

use crate::cuda::{Cub, Peers};
use crate::gpu::Gpu;
use crate::race::Race;
use crate::results::{Peer, Row, Unit};

const RACE: Race = Race {
    rounds: 15,
    repeats: 10,
};

/// Each length, with how it is written and its target. That of the longest is `target`.
fn lengths(target: f64) -> [(usize, &'static str, f64); 3] {
    [
        (1 << 28, "2²⁸", target),
        (1 << 22, "2²²", 0.95),
        (1 << 16, "2¹⁶", 0.95),
    ]
}

pub fn scans_and_sums(gpu: &Gpu) -> Result<Vec<Row>> {
    let (device, auto, mut rows) = (&gpu.device, Launch::auto(), Vec::new());
    let kernels = Kernels::new(device)?;
    for (length, count, target) in lengths(1.10) {
        let (words, floats) = cpu::inputs(length);
        let (word_sums, sums) = cpu::running_sums(&words, &floats);
        let duel = |title, elements: usize, target| Duel {
            gpu,
            title,
            work: (Unit::BytesPerSecond, 4 * elements),
            target,
        };
        rows.push(
            duel(format!("Scan of {count} `u32`"), 2 * length, Some(target)).run(
                (device.upload(&words)?, device.zeros(length)?),
                |workspace, (x, y)| kernels.running_sums(auto, workspace.scan(x, y)?),
                |(x, y)| Cub::ScanWords(x, y),
                |(_, y), _| held(y, &word_sums),
            )?,
        );
        rows.push(
            duel(format!("Scan of {count} `f32`"), 2 * length, Some(target)).run(
                (device.upload(&floats)?, device.zeros(length)?),
                |workspace, (x, y)| kernels.running_float_sums(auto, workspace.scan(x, y)?),
                |(x, y)| Cub::ScanFloats(x, y),
                |(_, y), _| held(y, &sums),
            )?,
        );
        rows.push(
            duel(format!("Reduction of {count} `f32`"), length + 1, None).run(
                (device.upload(&floats)?, device.zeros(1)?),
                |workspace, (x, y)| kernels.sum(auto, workspace.reduce(x, y)?),
                |(x, y)| Cub::Sum(x, y),
                |(_, y), _| held(y, &sums[length - 1..]),
            )?,
        );
    }
    Ok(rows)
}

pub fn select(gpu: &Gpu) -> Result<Vec<Row>> {
    const LIMIT: u32 = 1 << 31;
    let (device, kernels) = (&gpu.device, Kernels::new(&gpu.device)?);
    let row = |(length, count, target)| {
        let words = cpu::words(length);
        let kept = cpu::below(LIMIT, &words);
        let duel = Duel {
            gpu,
            title: format!("Select, half of {count} `u32`"),
            work: (Unit::BytesPerSecond, 4 * (length + kept.len())),
            target: Some(target),
        };
        duel.run(
            (
                device.upload(&words)?,
                device.zeros(length)?,
                device.zeros(1)?,
            ),
            |workspace, (x, y, n)| kernels.below(Launch::auto(), LIMIT, workspace.select(x, y, n)?),
            |(x, y, n)| Cub::Select(x, y, n),
            |(_, y, n), _| Ok(held(n, &[kept.len()])? && held(y, &kept)?),
        )
    };
    lengths(1.05).into_iter().map(row).collect()
}

pub fn histogram(gpu: &Gpu) -> Result<Vec<Row>> {
    let (device, kernels) = (&gpu.device, Kernels::new(&gpu.device)?);
    let row = |(length, count, target): (usize, _, _)| {
        let words = cpu::words(length / 4);
        let bytes: &[u8] = cast_slice(&words);
        let exact = cpu::byte_counts(bytes);
        let duel = Duel {
            gpu,
            title: format!("Histogram of {count} bytes"),
            work: (Unit::BytesPerSecond, length),
            target: Some(target),
        };
        // CUB gets its usual counts, of 32 bits.
        duel.run(
            (
                device.upload(bytes)?,
                device.zeros(256)?,
                device.zeros(256)?,
            ),
            |workspace, (x, y, _)| kernels.byte_counts(Launch::auto(), workspace.histogram(x, y)?),
            |(x, _, narrow)| Cub::Histogram(x, narrow),
            |(_, wide, narrow), side| match side {
                Side::Rust => held(wide, &exact),
                Side::Cub => held(narrow, &exact.map(|count| count as u32)),
            },
        )
    };
    lengths(1.00).into_iter().map(row).collect()
}

pub fn sort(gpu: &Gpu) -> Result<Vec<Row>> {
    let (device, auto, mut rows) = (&gpu.device, Launch::auto(), Vec::new());
    let kernels = Kernels::new(device)?;
    let duel = |title, length, target| Duel {
        gpu,
        title,
        work: (Unit::KeysPerSecond, length),
        target: Some(target),
    };
    for (length, count, target) in lengths(1.05) {
        let keys = cpu::words(length);
        let sorted = cpu::sorted(&keys);
        rows.push(
            duel(format!("Sort of {count} `u32` keys"), length, target).run(
                (device.upload(&keys)?, device.zeros(length)?),
                |workspace, (x, y)| workspace.sort(x, y, 32, |step| kernels.sort_words(auto, step)),
                |(x, y)| Cub::Sort(x, y),
                |(_, y), _| held(y, &sorted),
            )?,
        );
    }
    let mut lengths = lengths(1.00);
    (lengths[0].0, lengths[0].1) = (1 << 26, "2²⁶");
    for (length, count, target) in lengths {
        let (keys, values) = (cpu::words(length), cpu::indices(length));
        let sorted = cpu::sorted_with_indices(&keys);
        let inputs = [device.upload(&keys)?, device.upload(&values)?];
        rows.push(
            duel(format!("Sort of {count} pairs of `u32`"), length, target).run(
                (inputs, [device.zeros(length)?, device.zeros(length)?]),
                |workspace, ([x, v], [y, w])| {
                    workspace.sort_pairs((x, v), (y, w), 32, |step| kernels.sort_pairs(auto, step))
                },
                |(inputs, outputs)| Cub::SortPairs(inputs.each_ref(), outputs.each_mut()),
                |(_, [y, w]), _| Ok(held(y, &sorted.0)? && held(w, &sorted.1)?),
            )?,
        );
    }
    Ok(rows)
}

/// Whether `buffer` started with `exact`. It is cleared, so that the next contender cannot pass on
/// this one's result.
fn held<T: Pod>(buffer: &mut Buffer<T>, exact: &[T]) -> Result<bool> {
    let found = buffer.slice(..exact.len()).to_vec()?;
    buffer.fill(T::zeroed())?;
    Ok(cast_slice::<T, u8>(&found) == cast_slice::<T, u8>(exact))
}

#[derive(Clone, Copy, Debug)]
enum Side {
    Rust,
    Cub,
}

/// One row, before it is measured.
struct Duel<'a> {
    gpu: &'a Gpu,
    title: String,
    /// How much one run does.
    work: (Unit, usize),
    target: Option<f64>,
}

impl Duel<'_> {
    /// Races `ours` and `cub` on the same `buffers`, once the result of each `is_right`.
    fn run<B>(
        self,
        mut buffers: B,
        ours: impl Fn(&mut Workspace, &mut B) -> ptx_host::Result<()>,
        cub: impl Fn(&mut B) -> Cub<'_>,
        is_right: impl Fn(&mut B, Side) -> Result<bool>,
    ) -> Result<Row> {
        let (gpu, title, (unit, work)) = (self.gpu, self.title, self.work);
        let (peers, mut workspace) = (Peers::get(gpu)?, Workspace::new(&gpu.device)?);
        let mut scratch = gpu.device.zeros(peers.cub(None, cub(&mut buffers))?)?;
        let buffers = RefCell::new(buffers);
        let mut ours = || Ok(ours(&mut workspace, &mut buffers.borrow_mut())?);
        let mut theirs =
            || (peers.cub(Some(&mut scratch), cub(&mut buffers.borrow_mut()))).map(drop);
        for (side, launch) in [
            (Side::Rust, &mut ours as &mut dyn FnMut() -> Result<()>),
            (Side::Cub, &mut theirs),
        ] {
            launch()?;
            let is_right = is_right(&mut buffers.borrow_mut(), side)?;
            ensure!(is_right, "{title}: the result of {side:?} is wrong");
        }
        let seconds = RACE.duel(gpu.contender(ours), gpu.contender(theirs))?;
        let [ours, measured] = seconds.map(|seconds| seconds.rate(work as f64));
        Ok(Row {
            title,
            unit,
            ours,
            peer: Some(Peer {
                name: format!("CUB {}", peers.version("cub")?),
                measured,
                target: self.target,
            }),
        })
    }
}
