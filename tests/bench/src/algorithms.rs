//! `ptx-algorithms` beside CUB. The results of both are checked against the CPU.

use std::cell::RefCell;

use ::algorithms::Kernels;
use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice};
use ptx_algorithms::Workspace;
use ptx_host::{Buffer, KernelArg, Launch};

use crate::cuda::Peers;
use crate::gpu::Gpu;
use crate::race::Race;
use crate::results::{Peer, Row, Unit};

const RACE: Race = Race {
    rounds: 31,
    repeats: 10,
};

/// Each length, with how it is written and the target of a scan.
const LENGTHS: [(usize, &str, f64); 3] = [
    (1 << 28, "2²⁸", 1.10),
    (1 << 22, "2²²", 0.95),
    (1 << 16, "2¹⁶", 0.95),
];

type Ours<'a, T> = &'a dyn Fn(&mut Workspace, &Buffer<T>, &mut Buffer<T>) -> Result<()>;

pub fn run(gpu: &Gpu) -> Result<Vec<Row>> {
    let (kernels, auto, mut rows) = (Kernels::new(&gpu.device)?, Launch::auto(), Vec::new());
    for (length, count, target) in LENGTHS {
        let (words, floats) = ::algorithms::inputs(length);
        let (word_sums, sums) = ::algorithms::running_sums(&words, &floats);
        let ours: Ours<u32> =
            &|workspace, x, y| Ok(kernels.running_sums(auto, workspace.scan(x, y)?)?);
        rows.push(duel(
            gpu,
            format!("Scan of {count} `u32`"),
            [&words, &word_sums],
            ours,
            "scan_u32",
            Some(target),
        )?);

        let ours: Ours<f32> =
            &|workspace, x, y| Ok(kernels.running_float_sums(auto, workspace.scan(x, y)?)?);
        rows.push(duel(
            gpu,
            format!("Scan of {count} `f32`"),
            [&floats, &sums],
            ours,
            "scan_f32",
            Some(target),
        )?);

        let ours: Ours<f32> = &|workspace, x, y| Ok(kernels.sum(auto, workspace.reduce(x, y)?)?);
        rows.push(duel(
            gpu,
            format!("Reduction of {count} `f32`"),
            [&floats, &sums[length - 1..]],
            ours,
            "sum",
            None,
        )?);
    }
    Ok(rows)
}

/// Races `ours` and the function `cub` of `peers.cu`, which both turn `input` into `exact`.
fn duel<T: KernelArg + Pod>(
    gpu: &Gpu,
    title: String,
    [input, exact]: [&[T]; 2],
    ours: Ours<T>,
    cub: &str,
    target: Option<f64>,
) -> Result<Row> {
    let (device, peers) = (&gpu.device, Peers::get(gpu)?);
    let (x, y) = (
        device.upload(input)?,
        RefCell::new(device.zeros(exact.len())?),
    );
    let mut workspace = Workspace::new(device)?;
    let mut scratch = device.zeros(peers.cub(cub, None, &x, &mut y.borrow_mut())?)?;
    let mut ours = || ours(&mut workspace, &x, &mut y.borrow_mut());
    let mut theirs = || {
        peers
            .cub(cub, Some(&mut scratch), &x, &mut y.borrow_mut())
            .map(drop)
    };
    for (name, launch) in [
        ("Rust", &mut ours as &mut dyn FnMut() -> _),
        ("CUB", &mut theirs),
    ] {
        y.borrow_mut().fill(T::zeroed())?;
        launch()?;
        let found = y.borrow().to_vec()?;
        ensure!(
            cast_slice::<T, u32>(&found) == cast_slice::<T, u32>(exact),
            "{title}: the result of {name} is wrong"
        );
    }
    let seconds = RACE.duel(gpu.contender(ours), gpu.contender(theirs))?;
    let [ours, measured] =
        seconds.map(|seconds| seconds.rate((size_of_val(input) + size_of_val(exact)) as f64));
    let name = format!("CUB {}", peers.version("cub")?);
    Ok(Row {
        title,
        unit: Unit::BytesPerSecond,
        ours,
        peer: Some(Peer {
            name,
            measured,
            target,
        }),
    })
}
