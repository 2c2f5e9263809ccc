//! The kernels of `examples/safe`, each beside its twin. The twin's results are checked as ours are.

use std::cell::RefCell;

use ::safe::products::{Gemm, Gemv, Spmv};
use ::safe::rows::{LayerNorm, Scan, Softmax, TopK};
use ::safe::tiles::{Histogram, Stencil, Transpose};
use ::safe::{Kernels, Problem};
use anyhow::{Context, Result};
use ptx_host::{Device, Launch, Module};

use crate::cuda::{self, Peers};
use crate::gpu::Gpu;
use crate::race::Race;
use crate::results::{Peer, Row, Spread, Unit};

const RACE: Race = Race {
    rounds: 31,
    repeats: 10,
};

/// A problem that the CUDA C++ kernel of the same name can solve too.
trait Twin: Problem {
    fn launch_twin(&mut self, twins: &Module) -> Result<()>;

    /// How much one launch does: the bytes that it must move, or its operations.
    fn work(&self) -> (Unit, usize);
}

/// Implements [`Twin`] from the kernel's name, its grid, its buffers, its sizes and its work.
macro_rules! twins {
    ($($ty:ident $name:literal |$p:ident| $grid:expr, [$($buffer:ident),*], [$($size:expr),*], $work:expr;)*) => {$(
        impl Twin for $ty {
            fn launch_twin(&mut self, twins: &Module) -> Result<()> {
                let $p = self;
                let launch = Launch::new($grid.map(|blocks: usize| blocks as u32), 256);
                let arguments: &[&[u8]] = &[$(&$p.$buffer.address().to_le_bytes(),)* $(&$size.to_le_bytes()),*];
                // SAFETY: the twin takes these, and the problem's buffers have these sizes.
                Ok(unsafe { twins.launch($name, launch, arguments) }?)
            }

            fn work(&self) -> (Unit, usize) {
                let $p = self;
                $work
            }
        }
    )*};
}

fn bytes(count: usize) -> (Unit, usize) {
    (Unit::BytesPerSecond, count)
}

twins! {
    Softmax "softmax" |p| [p.shape[0], 1], [x, y], [p.shape[1] as i32], bytes(8 * p.x.len());
    LayerNorm "layer_norm" |p| [p.shape[0], 1], [x, gain, bias, y], [p.shape[1] as i32], bytes(8 * p.x.len());
    Scan "scan" |p| [p.shape[0], 1], [x, y], [p.shape[1] as i32], bytes(8 * p.x.len());
    TopK "top_k" |p| [p.shape[0].div_ceil(8), 1], [x, y], [p.shape[0] as i32, p.shape[1] as i32], bytes(4 * p.x.len());
    Stencil "stencil" |p| [p.shape[1].div_ceil(64), p.shape[0].div_ceil(32)], [x, y],
        [p.shape[0] as i32, p.shape[1] as i32], bytes(8 * p.x.len());
    Transpose "transpose" |p| [p.shape[1].div_ceil(32), p.shape[0].div_ceil(32)], [x, y],
        [p.shape[0] as i32, p.shape[1] as i32], bytes(8 * p.x.len());
    Histogram "histogram" |p| [p.blocks as usize, 1], [bytes, counts], [p.bytes.len()], bytes(p.bytes.len());
    Gemv "gemv" |p| [p.shape[0].div_ceil(8), 1], [words, scales, x, y],
        [p.shape[0] as i32, p.shape[1] as i32], bytes(4 * (p.words.len() + p.scales.len()));
    Spmv "spmv" |p| [p.y.len().div_ceil(8), 1], [starts, columns, values, x, y],
        [p.y.len() as i32], bytes(8 * p.values.len() + 12 * p.y.len());
    Gemm "gemm" |p| [p.size[1].div_ceil(128), p.size[0].div_ceil(128)], [a, b, c],
        [p.size[0] as i32, p.size[1] as i32, p.size[2] as i32], (Unit::FlopsPerSecond, 2 * p.c.len() * p.size[2]);
}

/// Makes a problem, at the size that is timed or else at a small one.
type New = fn(&Device, bool) -> Result<Box<dyn Twin>>;

macro_rules! problems {
    ($($title:literal $ty:ident $timed:expr, $small:expr;)*) => {
        [$(($title, |device, is_timed| Ok(Box::new($ty::new(device, if is_timed { $timed } else { $small })?)))),*]
    };
}

const PROBLEMS: [(&str, New); 10] = problems! {
    "Softmax, 16001×5001" Softmax [16_001, 5001], [2, 301];
    "Layer norm, 16001×5000" LayerNorm [16_001, 5000], [3, 1101];
    "Top 8 of each row, 16001×5001" TopK [16_001, 5001], [9, 101];
    "int4 GEMV, 32001×12008" Gemv [32_001, 1501], [9, 45];
    "9-point stencil, 8001×8001" Stencil [8001, 8001], [35, 67];
    "Transpose, 8001×8001" Transpose [8001, 8001], [35, 67];
    "Histogram of 2²⁸ + 3 bytes" Histogram (1 << 28) + 3, 5003;
    "SpMV, 500001 rows of 0 to 127" Spmv [500_001, 128], [19, 70];
    "Scan of each row, 16001×5000" Scan [16_001, 5000], [3, 1101];
    "f32 GEMM, 4001×4100×1004" Gemm [4001, 4100, 1004], [129, 7, 9];
};

/// Two of them again, with rows that are not aligned to 16 bytes. The mean leaves these out.
const UNALIGNED: [(&str, New); 2] = problems! {
    "Layer norm, unaligned, 16001×5001" LayerNorm [16_001, 5001], [3, 1103];
    "Scan of each row, unaligned, 16001×5001" Scan [16_001, 5001], [3, 1103];
};

pub fn run(gpu: &Gpu) -> Result<Vec<Row>> {
    let kernels = Kernels::new(&gpu.device)?;
    let twins = cuda::twins(&gpu.device, "safe", gpu.bundle.as_ref())?;
    let name = format!("CUDA C++, nvcc {}", Peers::get(gpu)?.version("nvcc")?);
    let duel = |(title, new): (&str, New)| -> Result<(Row, [Spread; 2])> {
        let mut twin = new(&gpu.device, true)?;
        twin.launch_twin(&twins)?;
        twin.check()
            .with_context(|| format!("{title}, in CUDA C++"))?;
        drop(twin);
        let mut problem = new(&gpu.device, true)?;
        problem.launch(&kernels)?;
        problem.check().with_context(|| title.to_owned())?;

        // Both work on the same buffers, so that where those lie favours neither.
        let ((unit, work), problem) = (problem.work(), RefCell::new(problem));
        let ours = gpu.contender(|| problem.borrow_mut().launch(&kernels));
        let peer = gpu.contender(|| problem.borrow_mut().launch_twin(&twins));
        let seconds = RACE.duel(ours, peer)?;
        let [ours, measured] = seconds.map(|seconds| seconds.rate(work as f64));
        let peer = Some(Peer {
            name: name.clone(),
            measured,
            target: Some(0.97),
        });
        Ok((
            Row {
                title: title.into(),
                unit,
                ours,
                peer,
            },
            seconds,
        ))
    };
    let (mut rows, times): (Vec<_>, Vec<_>) =
        PROBLEMS.into_iter().map(duel).collect::<Result<_>>()?;
    let title = "The geometric mean of those ten";
    rows.push(Row::geometric_mean(title, &times, name.clone(), 1.0));
    for problem in UNALIGNED {
        rows.push(duel(problem)?.0);
    }
    Ok(rows)
}

#[test]
fn the_twins_are_right() -> Result<()> {
    let device = Device::emulator();
    let twins = cuda::twins(&device, "safe", None)?;
    for (title, new) in PROBLEMS.into_iter().chain(UNALIGNED) {
        let mut problem = new(&device, false)?;
        problem.launch_twin(&twins).context(title)?;
        problem.check().context(title)?;
    }
    Ok(())
}
