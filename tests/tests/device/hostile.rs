//! Safe kernels that misbehave corrupt nothing, and the emulator names their mistakes.

use std::collections::HashMap;

use fastrand::Rng;
use ptx_device::prelude::*;
use ptx_host::emulator::{FaultKind, Options};
use ptx_host::{Device, Error, Launch, Result, Shape};

use crate::{PTX, call};

/// The bytes of the kernels' `Mixed`, whose first is a `bool`.
type Mixed = [u64; 3];

fn fault(outcome: Result<()>) -> Option<(FaultKind, String)> {
    match outcome.err()? {
        Error::Emulator(error) if error.fault().is_some() => {
            Some((error.fault()?.kind, error.to_string()))
        }
        error => panic!("{error}"),
    }
}

/// With its checks off the emulator runs on through races, but still stops at a bad access.
#[test]
fn no_program_gets_out_of_bounds_or_sees_an_invalid_value() -> Result<()> {
    let device = Device::emulator_with(Options::default().checks(false).seed(3));
    let (module, mut endings) = (device.load(&PTX)?, HashMap::new());
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let [rows, columns] = [rng.usize(..9), rng.usize(..40)];
        let (x, mut cells) = (
            device.upload(&vec![0xFFu8; rows * columns])?,
            device.zeros::<Mixed>(7)?,
        );
        let (mut y, mut invalid) = (
            device.zeros::<u32>(rows * (columns + 3))?,
            device.zeros::<u32>(1)?,
        );
        let program = [
            rng.u64(..),
            rng.choice([1, 5, 32, 1000]).unwrap(),
            rng.choice([11, 17, 22]).unwrap(),
        ];
        let outcome = call!(module, "hostile", Launch::auto_grid(2 * rng.u32(1..40)),
            [u64; 3] = program,
            Matrix<u8> = (&x, [rows, columns]),
            SharedArray<u8> = rng.usize(..40),
            SharedArray<bool, 2> = [rng.usize(..4), rng.usize(..7)],
            Rows<u32, PerLanes<2>, 4> = (&mut y, Shape::new([rows, columns]).row_stride(columns + 3)),
            Scatter<Mixed> = &mut cells,
            Atomics<u32> = &mut invalid);
        let ending = fault(outcome).map(|(kind, report)| {
            let is_named = matches!(
                kind,
                FaultKind::Panic | FaultKind::Deadlock | FaultKind::Divergence
            );
            assert!(is_named && program[2] > 11, "seed {seed}: {report}");
            format!("{kind:?}")
        });
        *endings.entry(ending.unwrap_or_default()).or_insert(0) += 1;
        assert_eq!(invalid.to_vec()?, [0], "seed {seed}");
        let y = y.to_vec()?;
        assert!(
            y.chunks(columns + 3).all(|row| row[columns..] == [0; 3]),
            "seed {seed}"
        );
    }
    assert!(
        ["", "Panic", "Divergence"]
            .iter()
            .all(|&ending| endings[ending] > 50),
        "{endings:?}"
    );
    Ok(())
}

#[test]
fn each_mistake_is_named_with_its_line() -> Result<()> {
    let source = include_str!("kernels/hostile.rs");
    let lines = (1..)
        .zip(source.lines())
        .skip_while(|(_, line)| !line.contains("fn mistakes"));
    let marked = Vec::from_iter(
        lines.filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1))),
    );
    assert_eq!(marked.len(), 8);
    for seed in 0..4 {
        let device = Device::emulator_with(Options::default().seed(seed));
        let module = device.load(&PTX)?;
        // The last two have part of a warp, and a whole warp, run one barrier more than the rest.
        for mistake in (0..7).chain([16, 32]) {
            let (number, kind) = marked[mistake.min(7) as usize];
            let outcome = call!(module, "mistakes", Launch::new(1, 64), u32 = mistake, Scatter<u32> = &mut device.zeros(64)?);
            let (_, report) = fault(outcome).unwrap_or_else(|| panic!("mistake {mistake} passes"));
            assert!(
                report.starts_with(kind) && report.contains(&format!("hostile.rs:{number}")),
                "mistake {mistake}: {report}"
            );
        }
    }
    Ok(())
}
