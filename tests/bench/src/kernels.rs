//! The kernels of `examples/throughput`. The peer's results are checked as ours are.

use anyhow::{Context, Result};
use throughput::black_scholes::BlackScholes;
use throughput::quantise::Quantise;
use throughput::rms_norm::RmsNorm;
use throughput::smith_waterman::SmithWaterman;
use throughput::softmax::Softmax;
use throughput::sum::Sum;
use throughput::{Kernels, Problem};
use throughput_kernels::smith_waterman::QUERY;

use crate::cuda::{Cub, Peers};
use crate::gpu::Gpu;
use crate::race::Race;
use crate::results::{Peer, Row, Unit};

const RACE: Race = Race {
    rounds: 31,
    repeats: 20,
};

/// The elements that each memory-bound kernel reads: ten times a Hopper's L2, or more.
const ELEMENTS: usize = 1 << 28;

pub fn quantise(gpu: &Gpu) -> Result<Vec<Row>> {
    let kernels = Kernels::new(&gpu.device)?;
    let problem = Quantise::new(&kernels, ELEMENTS / 32)?;
    let title = "bf16 to fp8 in blocks of 32, 2²⁸ values";
    beside_a_copy(gpu, title, problem.traffic(), problem, 0.92)
}

pub fn rms_norm(gpu: &Gpu) -> Result<Vec<Row>> {
    let kernels = Kernels::new(&gpu.device)?;
    let problem = RmsNorm::new(&kernels, 32_768, 8192)?;
    beside_a_copy(
        gpu,
        "bf16 RMSNorm, 32768×8192",
        problem.traffic(),
        problem,
        0.92,
    )
}

pub fn softmax(gpu: &Gpu) -> Result<Vec<Row>> {
    let (kernels, mut rows) = (Kernels::new(&gpu.device)?, Vec::new());
    for columns in [1024, 4096, 16_384, 32_768, 65_536, 131_072] {
        let problem = Softmax::new(&kernels, (ELEMENTS / columns) as u32, columns)?;
        let title = format!("bf16 softmax, {}×{columns}", ELEMENTS / columns);
        rows.extend(beside_a_copy(
            gpu,
            &title,
            problem.traffic(),
            problem,
            0.95,
        )?);
    }
    Ok(rows)
}

/// The copy reads and writes as many bytes in all as the problem does.
fn beside_a_copy(
    gpu: &Gpu,
    title: &str,
    traffic: usize,
    problem: impl Problem,
    target: f64,
) -> Result<Vec<Row>> {
    let floats = traffic / 2 / size_of::<f32>();
    let random = Sum::new(&Kernels::new(&gpu.device)?, floats)?.values;
    let from = random.as_cuda().context("it is on a GPU")?;
    let mut to = gpu.stream.alloc_zeros::<f32>(floats)?;
    let copy = || Ok(gpu.stream.memcpy_dtod(&from, &mut to)?);
    let duel = Duel {
        title,
        unit: Unit::BytesPerSecond,
        work: traffic,
        peer: "device-to-device copy".into(),
        target,
    };
    duel.run(gpu, problem, copy)
}

pub fn sum(gpu: &Gpu) -> Result<Vec<Row>> {
    let (kernels, peers) = (Kernels::new(&gpu.device)?, Peers::get(gpu)?);
    let (problem, twin) = (Sum::new(&kernels, ELEMENTS)?, Sum::new(&kernels, ELEMENTS)?);
    let mut total = gpu.device.zeros(1)?;
    let mut workspace = (gpu.device).zeros(peers.cub(None, Cub::Sum(&twin.values, &mut total))?)?;
    let mut cub = |total: &mut _| peers.cub(Some(&mut workspace), Cub::Sum(&twin.values, total));
    cub(&mut total)?;
    twin.check_total(&total).context("CUB")?;
    let duel = Duel {
        title: "Sum of 2²⁸ floats",
        unit: Unit::BytesPerSecond,
        work: ELEMENTS * size_of::<f32>(),
        peer: format!("CUB {} `DeviceReduce`", peers.version("cub")?),
        target: 1.0,
    };
    duel.run(gpu, problem, || cub(&mut total).map(drop))
}

pub fn black_scholes(gpu: &Gpu) -> Result<Vec<Row>> {
    let (kernels, contracts, markets) = (Kernels::new(&gpu.device)?, 1 << 21, 32);
    let new = || BlackScholes::new(&kernels, contracts, markets);
    let title = "Black-Scholes, 2²¹ options in 32 markets";
    let work = (Unit::OptionsPerSecond, contracts * markets);
    beside_its_twin(gpu, title, work, new, Peers::black_scholes)
}

pub fn smith_waterman(gpu: &Gpu) -> Result<Vec<Row>> {
    let (kernels, count, length) = (Kernels::new(&gpu.device)?, 1 << 19, 150);
    let new = || SmithWaterman::new(&kernels, count, length);
    let title = "Smith-Waterman, 2¹⁹ alignments of 32×150";
    let work = (Unit::CellsPerSecond, count * length * QUERY);
    beside_its_twin(gpu, title, work, new, Peers::smith_waterman)
}

fn beside_its_twin<P: Problem>(
    gpu: &Gpu,
    title: &str,
    (unit, work): (Unit, usize),
    new: impl Fn() -> Result<P>,
    launch_twin: fn(&Peers, &mut P) -> Result<()>,
) -> Result<Vec<Row>> {
    let (peers, mut twin) = (Peers::get(gpu)?, new()?);
    launch_twin(peers, &mut twin)?;
    twin.check().context("CUDA C++")?;
    let duel = Duel {
        title,
        unit,
        work,
        peer: format!("CUDA C++, nvcc {}", peers.version("nvcc")?),
        target: 0.99,
    };
    duel.run(gpu, new()?, || launch_twin(peers, &mut twin))
}

/// A row that is yet to be measured.
struct Duel<'a> {
    title: &'a str,
    unit: Unit,
    /// How much one launch does, of what `unit` counts.
    work: usize,
    peer: String,
    target: f64,
}

impl Duel<'_> {
    fn run(
        self,
        gpu: &Gpu,
        mut problem: impl Problem,
        peer: impl FnMut() -> Result<()>,
    ) -> Result<Vec<Row>> {
        problem.solve()?;
        let seconds = RACE.duel(gpu.contender(|| problem.launch()), gpu.contender(peer))?;
        let [ours, measured] = seconds.map(|seconds| seconds.rate(self.work as f64));
        Ok(vec![Row {
            title: self.title.into(),
            unit: self.unit,
            ours,
            peer: Some(Peer {
                name: self.peer,
                measured,
                target: Some(self.target),
            }),
        }])
    }
}
