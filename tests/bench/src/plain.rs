//! The kernels of `examples/plain`, each beside its twin, once their results agree.

use std::cell::RefCell;

use ::plain::{Kernels, PROBLEMS, Rivals, Side, Size};
use anyhow::{Context, Result};
use ptx_harness::Bundle;
use ptx_host::Device;

use crate::cuda::{self, Peers};
use crate::gpu::Gpu;
use crate::race::Race;
use crate::results::Row;

const RACE: Race = Race {
    rounds: 11,
    repeats: 5,
};

fn rivals(device: &Device, bundle: Option<&Bundle>, size: Size) -> Result<Rivals> {
    Ok(Rivals {
        kernels: Kernels::new(device)?,
        twins: cuda::twins(device, "plain", bundle)?,
        size,
    })
}

pub fn run(gpu: &Gpu) -> Result<Vec<Row>> {
    let rivals = rivals(&gpu.device, gpu.bundle.as_ref(), Size::Timed)?;
    let name = format!("CUDA C++, nvcc {}", Peers::get(gpu)?.version("nvcc")?);
    let (mut rows, mut times) = (Vec::new(), Vec::new());
    for (title, new) in PROBLEMS {
        let duel = &RefCell::new(new(&rivals)?);
        duel.borrow_mut().check().context(title)?;
        let contender = |side| gpu.contender(move || duel.borrow_mut().launch(side));
        let seconds = RACE.duel(contender(Side::Rust), contender(Side::Cpp))?;
        rows.push(Row::of_launches(title, seconds, name.clone(), 0.95));
        times.push(seconds);
    }
    let title = "The geometric mean of those twenty";
    rows.push(Row::geometric_mean(title, &times, name, 1.02));
    Ok(rows)
}

/// The emulator looks for races and uninitialised memory meanwhile.
#[test]
fn each_kernel_agrees_with_its_twin() -> Result<()> {
    let rivals = rivals(&Device::emulator(), None, Size::Small)?;
    for (title, new) in PROBLEMS {
        new(&rivals)?.check().context(title)?;
    }
    Ok(())
}
