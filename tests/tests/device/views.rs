//! Views, shared arrays and safe collectives.

use fastrand::Rng;
use ptx_device::prelude::*;
use ptx_host::{Buffer, Error, Launch, Module, Result, Shape};
use ptx_sys::{Bf16, F16};

use crate::{call, load, output};

/// What the kernels add to the element at this position.
fn mark([plane, row, column]: [usize; 3]) -> u32 {
    (1 + plane * 1_000_000 + row * 1000 + column) as u32
}

fn positions([planes, rows, columns]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..planes * rows * columns).map(move |i| [i / columns / rows, i / columns % rows, i % columns])
}

/// Launches a kernel that marks its output, whose dimensions are the last of the three.
fn marking(
    module: &Module,
    kernel: &str,
    launch: Launch,
    y: &mut Buffer<u32>,
    sides: [usize; 3],
    [plane, pitch]: [usize; 2],
) -> Result<()> {
    let matrix = Shape::new([sides[1], sides[2]]).row_stride(pitch);
    let volume = Shape::new(sides).row_stride(pitch).plane_stride(plane);
    match kernel {
        "rows_block" => call!(module, kernel, launch, Rows<u32, PerBlock> = (y, matrix)),
        "rows_warp" => call!(module, kernel, launch, Rows<u32, PerWarp> = (y, matrix)),
        "rows_lanes" => call!(module, kernel, launch, Rows<u32, PerLanes<4>> = (y, matrix)),
        "rows_thread" => call!(module, kernel, launch, Rows<u32, PerThread> = (y, matrix)),
        "rows_wide" => call!(module, kernel, launch, Rows<u32, PerLanes<8>, 4> = (y, matrix)),
        "chunks" => call!(module, kernel, launch, Chunks<u32, PerWarp, 70, 3> = y),
        "tiles" => call!(module, kernel, launch, Tiles<u32, 5, 12> = (y, matrix)),
        "patches" => call!(module, kernel, launch, Tiles<u32, 6, 16, 3, 4> = (y, matrix)),
        _ => call!(module, kernel, launch, Tiles3<u32, 2, 3, 7> = (y, volume)),
    }
}

/// The emulator would report two owners of one element as a race.
#[test]
fn a_launch_is_refused_or_gives_each_element_one_owner() -> Result<()> {
    let ((device, module), mut rng) = (load(), Rng::with_seed(17));
    for kernel in [
        "rows_block",
        "rows_warp",
        "rows_lanes",
        "rows_thread",
        "rows_wide",
        "chunks",
        "tiles",
        "patches",
        "bricks",
    ] {
        let (mut accepted, mut refused) = (0, 0);
        for _ in 0..80 {
            let sides = match kernel {
                "chunks" => [1, 1, rng.usize(..400)],
                "bricks" => [rng.usize(..5), rng.usize(..8), rng.usize(..16)],
                _ => [1, rng.usize(..14), rng.usize(..45)],
            };
            let pitch = (sides[2] + rng.usize(..5)).saturating_sub(1);
            let plane = (sides[1] * pitch + rng.usize(..9)).saturating_sub(1);
            let offset = |[z, y, x]: [usize; 3]| z * plane + y * pitch + x;
            let needed = positions(sides).map(|at| offset(at) + 1).max().unwrap_or(0);
            let length = if kernel == "chunks" {
                needed
            } else {
                (needed + rng.usize(..9)).saturating_sub(1)
            };
            let block = rng
                .choice([
                    [1, 1, 1],
                    [8, 1, 1],
                    [37, 1, 1],
                    [4, 4, 2],
                    [32, 3, 1],
                    [3, 5, 2],
                ])
                .unwrap();
            let launch = match rng.u8(..4) {
                0 => Launch::auto(),
                1 => Launch::auto_grid(block),
                2 => Launch::new(rng.u32(1..16), block),
                _ => Launch::new([rng.u32(1..8), rng.u32(1..5), rng.u32(1..4)], block),
            };
            let (mut y, mut expected) = (device.zeros::<u32>(length)?, vec![0; length]);
            match marking(&module, kernel, launch, &mut y, sides, [plane, pitch]) {
                Ok(()) => {
                    positions(sides).for_each(|at| expected[offset(at)] = mark(at));
                    accepted += 1;
                }
                Err(Error::Invalid(_)) => refused += 1,
                Err(error) => panic!("{kernel} {sides:?} {launch:?}: {error}"),
            }
            assert_eq!(
                y.to_vec()?,
                expected,
                "{kernel} {sides:?} {pitch} {launch:?}"
            );
        }
        assert!(
            accepted >= 15 && refused >= 10,
            "{kernel}: {accepted} and {refused}"
        );
    }
    Ok(())
}

#[test]
fn a_refusal_says_what_would_fit() -> Result<()> {
    let (device, module) = load();
    let mut y = device.zeros::<u32>(400_000)?;
    for (kernel, launch, sides, pitch, expected) in [
        (
            "rows_warp",
            Launch::new(2, 64),
            [1, 5, 9],
            9,
            "the 5 rows of its output need a grid of at least [3, 1, 1], not [2, 1, 1]",
        ),
        (
            "rows_warp",
            Launch::auto_grid(48),
            [1, 5, 9],
            9,
            "groups of 32 threads, which do not divide a block of 48",
        ),
        (
            "rows_block",
            Launch::new([5, 2], 64),
            [1, 5, 9],
            9,
            "extends only along x, not [5, 2, 1]",
        ),
        (
            "tiles",
            Launch::new([1, 1, 2], 64),
            [1, 5, 9],
            9,
            "extends only along x and y",
        ),
        (
            "tiles",
            Launch::auto(),
            [1, 400_000, 1],
            1,
            "need a grid of [1, 80000, 1], and none exceeds",
        ),
        ("tiles", Launch::auto(), [1, 5, 9], 8, "overlap"),
        (
            "tiles",
            Launch::auto(),
            [1, 1000, 401],
            401,
            "needs 401000 elements, and its buffer has 400000",
        ),
    ] {
        let error = marking(&module, kernel, launch, &mut y, sides, [0, pitch])
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(kernel) && error.contains(expected),
            "{error}"
        );
    }
    let error =
        call!(module, "rotate", Launch::auto(), u32 = 0, Scatter<u64> = &mut device.zeros(1)?);
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("to work out a grid from")
    );
    Ok(())
}

#[test]
fn inputs_follow_their_strides_and_stop_at_their_edges() -> Result<()> {
    let (device, module) = load();
    let (x, sides) = (device.upload(&Vec::from_iter(1..200u32))?, [3, 5, 9]);
    for [plane, pitch] in [[45, 9], [60, 12], [0, 3], [9, 27]] {
        let mut y = device.zeros::<[u32; 8]>(3 * 5 * 9)?;
        let shape = Shape::new(sides).row_stride(pitch).plane_stride(plane);
        call!(module, "inputs", Launch::auto(), Volume<u32> = (&x, shape), Tiles3<[u32; 8], 2, 4, 4> = (&mut y, sides))?;
        let expected = positions(sides).map(|[z, y, x]| {
            let at = |x: usize| {
                if x < 9 {
                    (1 + z * plane + y * pitch + x) as u32
                } else {
                    0
                }
            };
            let (before, rest) = (x.checked_sub(1).map_or(7, at), 100 * (5 - y).min(2) + 9 - x);
            [
                at(x),
                at(x + 1),
                at(x + 2),
                at(x + 3),
                before,
                at(x),
                at(x),
                rest as u32,
            ]
        });
        assert_eq!(y.to_vec()?, Vec::from_iter(expected), "{shape:?}");
    }
    Ok(())
}

#[test]
fn shares_visit_each_item_once() -> Result<()> {
    let (device, module) = load();
    for (length, skip, blocks, threads) in [
        (0, 0, 1, 32),
        (5, 2, 1, 3),
        (1203, 0, 1, 5),
        (1203, 3, 2, 45),
        (2500, 7, 1, 64),
    ] {
        let values = Vec::from_iter((0..length).map(|i: usize| (i * i % 1000 + 1) as u16));
        let (x, mut sums) = (device.upload(&values)?, device.zeros::<u64>(8)?);
        call!(module, "shares", Launch::new(blocks, threads), &[u16] = &x, usize = skip, Atomics<u64> = &mut sums)?;
        let values = Vec::from_iter(values[skip..].iter().map(|&x| u64::from(x)));
        let (all, sevens): (u64, u64) = (
            values.iter().sum(),
            values[..values.len() / 7 * 7].iter().sum(),
        );
        let pairs: u64 = (0..)
            .zip(&values[..values.len() / 2])
            .map(|(i, x)| 2 * i * x)
            .sum();
        let (blocks, warps) = (u64::from(blocks), u64::from(blocks * threads.div_ceil(32)));
        let expected = [
            all,
            all,
            blocks * all,
            warps * pairs,
            all,
            blocks * sevens,
            if skip == 0 { all } else { 0 },
            (0..values.len()).map(|i| values[i / 3]).sum(),
        ];
        assert_eq!(sums.to_vec()?, expected, "{length} from {skip}");
    }
    Ok(())
}

#[test]
fn shared_arrays_keep_their_values_apart() -> Result<()> {
    let (device, module) = load();
    let x = device.upload(&Vec::from_iter(1..=60u32))?;
    // The last needs more than the 48 KiB that a launch has by default.
    for (threads, length, [rows, columns]) in
        [(7, 13, [4, 5]), (64, 3, [7, 13]), (96, 0, [130, 100])]
    {
        let mut y = device.zeros::<[u32; 8]>(150)?;
        call!(module, "shared_arrays", Launch::new(2, threads), Matrix<u32> = (&x, [6, 10]),
            SharedArray<u8> = length, SharedArray<u32, 2> = [rows, columns], Output<[u32; 8]> = &mut y)?;
        let expected = (0..150).map(|i| {
            let (row, column) = (i / columns % rows, i % columns);
            let from_tile = if row < 6 && (1..=10).contains(&column) {
                10 * row + column
            } else {
                0
            };
            let (from_line, sum) = (
                if i < length { i } else { 99 },
                40 * (i % 2) + 4 * (i % 5) + 6,
            );
            [
                i % 9 % 2,
                i % 9,
                500 + i % 9,
                from_line,
                from_tile,
                sum,
                [5, 6, 0][i % 3],
                0,
            ]
            .map(|n| n as u32)
        });
        assert_eq!(y.to_vec()?, Vec::from_iter(expected), "{threads} threads");
    }
    let refused = call!(module, "shared_arrays", Launch::new(1, 1), Matrix<u32> = (&x, [6, 10]),
        SharedArray<u8> = 1, SharedArray<u32, 2> = [1 << 31, 2], Output<[u32; 8]> = &mut device.zeros(1)?);
    assert!(
        refused
            .unwrap_err()
            .to_string()
            .contains("no block has the shared memory")
    );
    Ok(())
}

#[test]
fn collectives_are_right_for_any_block() {
    for block in [
        [2, 1, 1],
        [31, 1, 1],
        [33, 1, 1],
        [8, 4, 2],
        [7, 9, 1],
        [256, 1, 1],
        [288, 1, 1],
        [19, 17, 3],
        [32, 32, 1],
    ] {
        let n: u32 = block.into_iter().product();
        let through =
            |rank: u32| (0..=rank).fold(0u32, |b, t| b.wrapping_mul(2 * t + 3).wrapping_add(t));
        let expected = (0..n).map(|rank| {
            let group = |size: u32| size.min(n - rank / size * size);
            let before = rank.checked_sub(1).map_or(0, through);
            [
                n * (n - 1) / 2,
                6u32.wrapping_sub(n),
                -1i32 as u32,
                1u32.wrapping_sub(n),
                n,
                n.div_ceil(3),
                2,
                n - 1,
                n - 1 - rank,
                through(rank),
                rank,
                before,
                through(n - 1),
                group(32),
                group(8),
                rank / 32 * 32,
            ]
        });
        let found = output::<[u32; 16]>("block_collectives", Launch::new(1, block), n as usize);
        assert_eq!(found, Vec::from_iter(expected), "{block:?}");
    }
}

#[test]
fn a_shuffle_from_no_lane_gives_the_callers_own_value() -> Result<()> {
    let (device, module) = load();
    for (lanes, distance) in [
        (32, 1),
        (32, 31),
        (32, 32),
        (32, 33),
        (32, u32::MAX),
        (20, 5),
    ] {
        let mut y = device.zeros::<[u32; 3]>(lanes as usize)?;
        call!(module, "far_shuffles", Launch::new(1, lanes), u32 = distance, Output<[u32; 3]> = &mut y)?;
        let expected = (0..lanes).map(|lane: u32| {
            let sources = [
                lane.checked_sub(distance),
                lane.checked_add(distance),
                Some(lane ^ distance),
            ];
            sources.map(|source| source.filter(|&source| source < lanes).unwrap_or(lane))
        });
        assert_eq!(
            y.to_vec()?,
            Vec::from_iter(expected),
            "{distance} among {lanes}"
        );
    }
    Ok(())
}

#[test]
fn a_grid_waits_for_all_its_blocks() -> Result<()> {
    let (device, module) = load();
    let mut cells = device.upload(&Vec::from_iter(0..6 * 40u64))?;
    for _ in 0..2 {
        call!(module, "rotate", Launch::new([3, 2], 40).cooperative(), u32 = 3, Scatter<u64> = &mut cells)?;
    }
    assert_eq!(cells.to_vec()?, Vec::from_iter((6..240).chain(0..6)));
    Ok(())
}

#[test]
fn narrow_floats_are_atomic() -> Result<()> {
    let (device, module) = load();
    let (mut halves, mut brains) = (device.zeros::<F16>(3)?, device.zeros::<Bf16>(3)?);
    call!(module, "half_atomics", Launch::new(2, 50), Atomics<F16> = &mut halves, Scatter<Bf16> = &mut brains)?;
    assert_eq!(
        Vec::from_iter(halves.to_vec()?.into_iter().map(F16::to_f32)),
        [50.0, 198.0, 2.0]
    );
    assert_eq!(
        Vec::from_iter(brains.to_vec()?.into_iter().map(Bf16::to_f32)),
        [200.0, 0.0, 100.0]
    );
    Ok(())
}
