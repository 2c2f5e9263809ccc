//! Matrix products, beside cuBLASLt's.

mod cublaslt;

use ::gemm::{BF16, FP8, Format, Kernels, Product, Size};
use anyhow::{Context, Result};

use self::cublaslt::{Matmul, Operand};
use crate::gpu::Gpu;
use crate::race::Race;
use crate::results::{Peer, Row, Unit};

/// The operations in one measurement, which take about 200 ms in bf16. The GPU holds its power by
/// swinging its clock, and a shorter one would catch only a part of a swing.
const BATCH_OPERATIONS: f64 = 1.4e14;
/// About as many launches as the driver queues.
const MOST_REPEATS: f64 = 1000.0;
/// The GPU's clock wanders, so a short trial cannot tell the best few of cuBLASLt's choices apart.
const FINALISTS: usize = 3;

pub fn bf16(gpu: &Gpu) -> Result<Vec<Row>> {
    let kernels = Kernels::new(&gpu.device)?;
    let cases = [
        ([4096; 3], Some(1.0)),
        ([8192; 3], Some(1.0)),
        ([2048; 3], Some(0.95)),
        ([8192, 1024, 4096], Some(0.95)),
        ([4001, 3000, 5000], None),
        ([16, 8192, 8192], Some(1.0)),
        ([128, 8192, 8192], Some(1.0)),
        ([512, 8192, 8192], Some(1.0)),
    ];
    (cases.into_iter())
        .map(|(sides, target)| compare(gpu, &kernels, BF16, sides, target))
        .collect()
}

pub fn fp8(gpu: &Gpu) -> Result<Vec<Row>> {
    let kernels = Kernels::new(&gpu.device)?;
    Ok(vec![compare(gpu, &kernels, FP8, [8192; 3], Some(0.95))?])
}

fn compare<T: Operand, const K: usize>(
    gpu: &Gpu,
    kernels: &Kernels,
    format: Format<T, K>,
    [m, n, k]: [usize; 3],
    target: Option<f64>,
) -> Result<Row> {
    let size = Size::new(m, n, k);
    let product = Product::new(kernels, format, size)?;
    product.launch()?;
    product.check()?;
    let expected = product.spare_output()?;
    let matmul = Matmul::new(gpu, &product.a, &product.b, &expected)?;
    let choices = matmul.algorithms()?;
    matmul.launch(choices.first().context("cuBLASLt has no algorithm")?)?;
    let same_as_cublaslt = || (product.check_against(&expected)).context("beside cuBLASLt");
    same_as_cublaslt()?;

    let repeats = (BATCH_OPERATIONS / size.operations()).clamp(1.0, MOST_REPEATS) as u32;
    let race = |rounds, repeats| Race { rounds, repeats };
    let mut peers: Vec<_> = (choices.iter())
        .map(|choice| gpu.contender(|| matmul.launch(choice)))
        .collect();
    let trial = race(5, repeats.div_ceil(10)).run(&mut peers)?;
    let mut ranked: Vec<_> = trial.into_iter().zip(peers).collect();
    ranked.sort_by(|a, b| a.0.median.total_cmp(&b.0.median));

    let mut contenders = vec![gpu.contender(|| product.launch())];
    contenders.extend(ranked.into_iter().take(FINALISTS).map(|(_, peer)| peer));
    // Only a close target needs the time that many rounds take.
    let rounds = if target >= Some(1.0) { 15 } else { 5 };
    let mut seconds = race(rounds, repeats).run(&mut contenders)?;
    let ours = seconds.remove(0);
    let peer = (seconds.into_iter()).min_by(|a, b| a.median.total_cmp(&b.median));
    // The launches have overlapped and reused their workspace since.
    same_as_cublaslt()?;

    let sides = match m == n && n == k {
        true => format!("{m}³"),
        false => format!("{m}×{n}×{k}"),
    };
    Ok(Row {
        title: format!("{} GEMM, {sides}", format.name),
        unit: Unit::FlopsPerSecond,
        ours: ours.rate(size.operations()),
        peer: Some(Peer {
            name: cublaslt::name(),
            measured: peer.expect("it has a choice").rate(size.operations()),
            target,
        }),
    })
}
