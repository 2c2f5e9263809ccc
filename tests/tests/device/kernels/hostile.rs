//! Safe kernels that try to break memory safety.
#![forbid(unsafe_code)]

use core::hint::black_box;

use ptx_device::atomic::Ordering::Relaxed;
use ptx_device::prelude::*;

use crate::views::Mixed;

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(0x1405_7B7E_F767_814F);
        (self.0 >> 33) as usize % limit.max(1)
    }

    /// An index at or just past an edge, or one that looks small when it is cut to 32 bits.
    fn index(&mut self, length: usize) -> usize {
        let far = [0, 0, 0, 0, 0, 1 << 31, 1 << 32, 1 << 62, usize::MAX - length];
        self.below(length + 2).wrapping_add(far[self.below(far.len())])
    }
}

/// Each `together` threads run a random program of their own. It races, skips barriers, meets
/// other collectives, exits early and indexes out of bounds. `invalid` counts the bad `bool`s seen.
#[kernel]
pub fn hostile(
    [seed, together, actions]: [u64; 3],
    x: Matrix<'_, u8>,
    bytes: SharedArray<'_, u8>,
    flags: SharedArray<'_, bool, 2>,
    rows: Rows<'_, u32, PerLanes<2>, 4>,
    cells: Scatter<'_, Mixed>,
    invalid: Atomics<'_, u32>,
) {
    let mut dice = Dice(seed ^ (grid::thread_rank() as u64 / together) << 20);
    let check = |flag: bool| _ = invalid.at(0).fetch_add(u32::from(black_box(flag) as u8 > 1), Relaxed);
    let (mixed, words) = (shared_array![Mixed; 5], shared_array![u32; 3, 8, pad = 1]);
    let (mut row, [height, width]) = (rows.own(), flags.shape());
    for _ in 0..12 {
        match dice.below(actions as usize) {
            // These cannot stop the launch.
            0 => bytes.fill(0xA5),
            1 => flags.fill(dice.below(2) == 0),
            2 => check(flags.get([dice.index(height), dice.index(width)]).unwrap_or(true)),
            3 => mixed.set(dice.below(5), Mixed(true, f64::from_bits(u64::MAX), 0xFFFF)),
            4 => check(mixed.get(dice.index(5)).is_some_and(|value| value.0)),
            5 => _ = black_box(x.vector::<16>([dice.index(x.rows()), dice.index(x.columns())])),
            6 => {
                let tile = x.tile([dice.index(x.rows()), dice.index(x.columns())], [dice.index(3), dice.index(9)]);
                (0..tile.rows()).for_each(|r| warp::share_wide(tile.row(r)).for_each(|byte| _ = black_box(byte)));
            }
            7 => shared_array![u8; 4, 6].load_with_halo(x, [dice.index(x.rows()), dice.index(x.columns())], dice.below(9)),
            8 => row.iter_mut().flat_map(|(_, row)| row.runs()).for_each(|(_, mut run)| {
                run.set_vector(dice.index(4), [1; 4]);
            }),
            9 => cells.set(dice.below(cells.len()), Mixed(true, 1.0, 1)),
            10 => check(cells.get(dice.index(cells.len())).is_some_and(|value| value.0)),
            // These may hang.
            11 => block::sync(),
            12 => _ = black_box(warp::shuffle(0xFFFF_FFFFu32, dice.below(70) as u32)),
            13 => check(warp::shuffle(true, dice.below(70) as u32)),
            14 => check(block::reduce(Mixed(true, 0.0, 0), |a, _| a).0),
            15 => check(block::scan(false, true, |a, b| a ^ b).0),
            16 => return,
            // These may panic.
            17 => bytes.set(dice.index(bytes.len()), 0xFF),
            18 => words.set_vector([dice.index(3), dice.index(8)], [u32::MAX; 4]),
            19 => cells.set(dice.index(cells.len()), Mixed(false, 0.0, 0)),
            20 => _ = black_box(x[[dice.index(x.rows()), dice.index(x.columns())]]),
            _ => check(block::shuffle(true, dice.below(block::threads() as usize + 1) as u32)),
        }
    }
}

/// Makes the mistake with this number.
#[kernel(threads = 64)]
pub fn mistakes(mistake: u32, y: Scatter<'_, u32>) {
    let (rank, cells) = (thread::rank(), shared_array![u32; 64]);
    cells.set(rank, rank);
    match mistake {
        0 => y.set(rank, cells.get(63 - rank).map_or(0, |_| 1) + cells.at(rank)), // race
        1 => y.set(rank / 2, rank), // race
        2 => y.set(rank, shared_array![u32; 64].at(rank)), // uninitialised
        3 => cells.set(rank + 64, 0), // panic
        4 => y.set(rank as i32 - 1, 0), // panic
        5 => grid::sync(), // panic
        6 => if rank < 40 { y.set(rank, warp::sum(1.0f32) as u32) }, // divergence
        _ => {
            if rank < mistake {
                block::sync(); // divergence
                y.set(rank, 1);
            }
            block::sync();
        }
    }
}
