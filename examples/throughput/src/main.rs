//! Checks each kernel at a small size, on a GPU or else on the emulator.

use anyhow::Result;
use ptx_host::Device;
use throughput::black_scholes::BlackScholes;
use throughput::quantise::Quantise;
use throughput::rms_norm::RmsNorm;
use throughput::smith_waterman::SmithWaterman;
use throughput::softmax::Softmax;
use throughput::sum::Sum;
use throughput::{Kernels, Problem};

fn main() -> Result<()> {
    let kernels = Kernels::new(&Device::new()?)?;
    for (name, mut problem) in problems(&kernels)? {
        problem.solve()?;
        println!("{name} matches the CPU");
    }
    Ok(())
}

/// Sizes that leave a block, a warp or a tile partly empty, and the least ones.
fn problems(kernels: &Kernels) -> Result<Vec<(&'static str, Box<dyn Problem + '_>)>> {
    Ok(vec![
        (
            "quantise, 601 groups",
            Box::new(Quantise::new(kernels, 601)?),
        ),
        (
            "rms_norm, 3×2504",
            Box::new(RmsNorm::new(kernels, 3, 2504)?),
        ),
        ("rms_norm, 2×8", Box::new(RmsNorm::new(kernels, 2, 8)?)),
        ("softmax, 7×1000", Box::new(Softmax::new(kernels, 7, 1000)?)),
        ("softmax, 2×8", Box::new(Softmax::new(kernels, 2, 8)?)),
        ("softmax, 2×4104", Box::new(Softmax::new(kernels, 2, 4104)?)),
        (
            "softmax, 2×70,008",
            Box::new(Softmax::new(kernels, 2, 70_008)?),
        ),
        ("sum, 100,003 floats", Box::new(Sum::new(kernels, 100_003)?)),
        ("sum, 1 float", Box::new(Sum::new(kernels, 1)?)),
        (
            "black_scholes, 301×5",
            Box::new(BlackScholes::new(kernels, 301, 5)?),
        ),
        (
            "smith_waterman, 150×41",
            Box::new(SmithWaterman::new(kernels, 150, 41)?),
        ),
    ])
}

/// The emulator looks for races and uninitialised memory unless it is told not to.
#[test]
fn each_check_fails_before_its_launch_and_passes_after() -> Result<()> {
    let kernels = Kernels::new(&Device::emulator())?;
    for (name, mut problem) in problems(&kernels)? {
        assert!(problem.check().is_err(), "{name}");
        problem.solve().map_err(|error| error.context(name))?;
    }
    Ok(())
}
