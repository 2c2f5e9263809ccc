//! C = A × Bᵀ on Blackwell's tensor cores, with A, B and C in bf16 and `f32` sums. A is M×K, B is
//! N×K and C is M×N, all by rows. It has only run on the emulator, so its speed is unknown.
//!
//! Blocks stay for the whole product, and take one 128×256 tile of C after another. In each, one
//! thread feeds a ring of buffers with TMA, another starts the products, and a warpgroup writes the
//! sums out. Tensor memory holds two tiles, so one is written while the next is summed.
#![no_std]

use ptx_device::tcgen05::{self, Columns, ROWS};
use ptx_device::{Mbarrier, Pipeline, SharedTile, Stages, Tile, TileMap};
use ptx_device::{block, field, thread, tma, warp};
use ptx_sys::{Bf16, Shared, kernel, ptx, shared};

/// The threads of a block: the writing warpgroup, a loading warp and a multiplying warp.
pub const THREADS: u32 = (WRITERS + 2) * warp::SIZE;
/// The rows and columns of a tile of C.
pub const TILE: [usize; 2] = [ROWS, TILE_N];

const TILE_N: usize = 256;
const TILE_K: usize = 64;
const PANEL_N: usize = 64;
const STAGES: usize = 4;
const WRITERS: u32 = 4;

/// A stage's part of A.
pub type TileA = Tile<Bf16, ROWS, TILE_K>;
/// A stage's part of B.
pub type TileB = Tile<Bf16, TILE_N, TILE_K>;
/// What one store takes: a quarter of a warp's rows of C.
pub type Panel = Tile<Bf16, 32, PANEL_N>;

#[repr(C)]
struct Operands {
    a: TileA,
    b: TileB,
}

/// The dynamic shared memory of a block.
#[repr(C)]
pub struct Storage {
    stages: Stages<Operands, STAGES>,
    panels: [Panel; WRITERS as usize],
    /// For each half of tensor memory, the barrier that says that its sums are complete.
    summed: [u64; 2],
    /// And the one that says that they have been read.
    read: [u64; 2],
    memory: Columns<{ 2 * TILE_N }>,
}

type Ring = Pipeline<Operands, STAGES>;

/// A block's turn at one tile of C.
struct Turn {
    corner: [i32; 2],
    sums: Columns<TILE_N>,
    summed: Mbarrier,
    read: Mbarrier,
    /// That of both barriers' phase.
    parity: u32,
}

/// # Safety
///
/// The maps are of live matrices with `m`, `n` and `k` as their sides, and C overlaps neither of
/// the others. Each block has the bytes of a [`Storage`].
#[kernel(threads = THREADS, min_blocks = 1)]
pub unsafe fn gemm(
    #[grid_constant] a: &TileMap<TileA>,
    #[grid_constant] b: &TileMap<TileB>,
    #[grid_constant] c: &TileMap<Panel>,
    m: u32,
    n: u32,
    k: u32,
) {
    let (storage, thread) = (shared!(dynamic Storage), thread::index().x);
    let (ring, slot) = (
        Ring::new(field!(storage, Storage, stages)),
        field!(storage, Storage, memory),
    );
    let summed = |half: u32| Mbarrier::new(field!(storage, Storage, summed).element(half as usize));
    let read = |half: u32| Mbarrier::new(field!(storage, Storage, read).element(half as usize));
    unsafe {
        // The shuffle tells ptxas that the number is the same across the warp.
        let warp = warp::shuffle(thread / warp::SIZE, 0);
        if warp == 0 {
            Columns::allocate(slot);
            tcgen05::relinquish();
        } else if thread == warp::SIZE {
            for half in 0..2 {
                summed(half).init(1);
                read(half).init(WRITERS * warp::SIZE);
            }
            ring.init(1);
        }
        sync();

        let (memory, steps) = (slot.read(), k.div_ceil(TILE_K as u32));
        let across = n.div_ceil(TILE_N as u32);
        let (tiles, blocks) = (m.div_ceil(ROWS as u32) * across, ptx!("%nctaid.x"));
        let own = (0..).map(|turn| (turn, block::index().x + turn * blocks));
        let turns = own
            .take_while(|own| own.1 < tiles)
            .map(|(turn, tile)| Turn {
                corner: [tile / across * ROWS as u32, tile % across * TILE_N as u32]
                    .map(|at| at as i32),
                sums: memory.part(turn % 2),
                summed: summed(turn % 2),
                read: read(turn % 2),
                parity: turn / 2 % 2,
            });
        if warp < WRITERS {
            write(
                c,
                field!(storage, Storage, panels).element(warp as usize),
                warp,
                turns,
            );
        } else if warp::elect() {
            match warp == WRITERS {
                true => load(ring, a, b, steps, turns),
                false => multiply(ring, steps, turns),
            }
        }

        sync();
        if warp == 0 {
            memory.free();
        }
    }
}

/// A barrier that also orders uses of tensor memory.
#[inline(always)]
fn sync() {
    tcgen05::fence_before_sync();
    block::sync();
    tcgen05::fence_after_sync();
}

#[inline(always)]
fn tiles(buffer: Shared<Operands>) -> (SharedTile<TileA>, SharedTile<TileB>) {
    let (a, b) = (field!(buffer, Operands, a), field!(buffer, Operands, b));
    (SharedTile::new(a), SharedTile::new(b))
}

/// # Safety
/// One thread of each block runs this call, once the ring is set up.
#[inline(always)]
unsafe fn load(
    mut ring: Ring,
    a: &TileMap<TileA>,
    b: &TileMap<TileB>,
    steps: u32,
    turns: impl Iterator<Item = Turn>,
) {
    for [row, column] in turns.map(|turn| turn.corner) {
        for step in 0..steps {
            unsafe {
                let stage = ring.acquire(size_of::<Operands>() as u32);
                let ((a_tile, b_tile), k) = (tiles(stage.buffer()), step as i32 * TILE_K as i32);
                a.load(a_tile, [row, k], stage.barrier());
                b.load(b_tile, [column, k], stage.barrier());
            }
        }
    }
}

/// # Safety
/// One thread of each block runs this call, once the ring and the barriers are set up.
#[inline(always)]
unsafe fn multiply(mut ring: Ring, steps: u32, turns: impl Iterator<Item = Turn>) {
    for turn in turns {
        unsafe {
            turn.read.wait(turn.parity ^ 1);
            for step in 0..steps {
                let stage = ring.wait();
                let (a, b) = tiles(stage.buffer());
                tcgen05::fence_after_sync();
                turn.sums.multiply(a, b.transposed(), step > 0);
                stage.release_after_products();
            }
            tcgen05::commit(turn.summed);
        }
    }
}

/// # Safety
/// Each writing warp runs this call with a panel of its own, once the barriers are set up.
#[inline(always)]
unsafe fn write(
    c: &TileMap<Panel>,
    panel: Shared<Panel>,
    warp: u32,
    turns: impl Iterator<Item = Turn>,
) {
    let (panel, lane) = (SharedTile::new(panel), warp::lane());
    unsafe {
        for turn in turns {
            turn.summed.wait(turn.parity);
            tcgen05::fence_after_sync();
            for part in 0..(TILE_N / PANEL_N) as u32 {
                let sums = turn.sums.part::<PANEL_N>(part).load();
                tma::wait_read::<0>();
                warp::sync();
                for (chunk, sums) in (0..).zip(sums.as_chunks::<8>().0) {
                    let to = panel.element(lane, 8 * chunk).cast::<Chunk>();
                    to.write(Chunk(sums.map(Bf16::from_f32)));
                }
                tma::fence();
                warp::sync();
                if lane == 0 {
                    let [row, column] = turn.corner;
                    let row = row + (warp * warp::SIZE) as i32;
                    c.store(panel, [row, column + part as i32 * PANEL_N as i32]);
                    tma::commit();
                }
            }
            tcgen05::fence_before_sync();
            turn.read.arrive();
        }
        tma::wait::<0>();
    }
}

/// The 16 bytes that a swizzle keeps together.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Chunk([Bf16; 8]);
