//! Warps, blocks and clusters.

use ptx_device::atomic::{self, Atomic, Ordering::*};
use ptx_device::{Mbarrier, Output, Pipeline, Stages, block, cluster, grid, thread, tma, warp, warpgroup};
use ptx_sys::{Global, KernelArg, kernel, shared};

fn give<T: Copy>(out: Output<'_, T>, value: T) {
    out.into_iter().for_each(|(_, out)| *out = value);
}

/// It has padding, and so must not be shuffled as it lies.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
struct Mixed(u8, f64, u16);

#[kernel]
pub fn shuffles(out: Output<'_, [u32; 8]>) {
    let lane = warp::lane();
    let mixed = warp::shuffle_xor(Mixed(lane as u8, f64::from(lane) + 0.5, 1000 + lane as u16), 3);
    let bytes = warp::shuffle([lane as u8, 1, 2 * lane as u8], lane + 1);
    give(out, [
        warp::shuffle(lane, 5), warp::shuffle_up(lane, 2), warp::shuffle_down(lane, 2),
        warp::shuffle(1.5f32, 0).to_bits(),
        mixed.0.into(), (2.0 * mixed.1) as u32, mixed.2.into(), bytes[2].into(),
    ]);
}

#[kernel]
pub fn votes(out: Output<'_, [u32; 7]>) {
    let lane = warp::lane();
    give(out, [
        warp::all(lane < 32).into(), warp::all(lane < 31).into(),
        warp::any(lane == 7).into(), warp::any(lane == 32).into(),
        warp::ballot(lane % 4 == 1), warp::ballot(warp::elect()).count_ones(), warpgroup::index(),
    ]);
}

#[kernel]
pub fn reductions(out: Output<'_, [i64; 11]>) {
    let x = warp::lane() as i32 - 10;
    give(out, [
        warp::sum(x).into(), warp::min(x).into(), warp::max(x).into(), warp::max(x as u32).into(),
        warp::sum(i64::from(x) << 32), warp::min(i64::from(x)), warp::max(x as u64) as i64,
        warp::sum(x as f32) as i64, warp::max(f64::from(x)) as i64,
        warp::reduce(1 << warp::lane(), |a: i64, b| a | b),
        warp::reduce_groups::<4, _>(warp::lane(), |a, b| a + b).into(),
    ]);
}

/// Composes maps `x -> a x + b`, whose order matters.
#[kernel]
pub fn scans(out: Output<'_, [[u32; 2]; 2]>) {
    let then = |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)];
    let own = [2 * warp::lane() + 3, warp::lane()];
    give(out, [warp::inclusive_scan(own, then), warp::exclusive_scan(own, [1, 0], then)])
}

#[kernel]
pub fn block_sums(out: Output<'_, u32>) {
    let mut total = thread::rank();
    for _ in 0..2 {
        total = block::reduce(total, u32::wrapping_add);
    }
    give(out, total);
}

/// Each block counts its threads in its own shared memory, and adds its rank to that of block 0.
#[kernel(cluster = 2)]
pub unsafe fn shared_atomics(out: Output<'_, [u32; 2]>) {
    let cells = shared!([u32; 2]);
    unsafe {
        if thread::rank() == 0 {
            cells.write([0; 2]);
        }
        cluster::sync();
        Atomic::<_, atomic::Block>::new(cells.element(0)).fetch_add(1, Relaxed);
        Atomic::<_, atomic::Cluster>::new(cluster::map(cells.element(1), 0)).fetch_add(cluster::block_rank() + 1, Relaxed);
        cluster::sync();
        give(out, cells.read());
    }
}

/// The threads of both blocks update 64-bit words of block 0.
#[kernel(cluster = 2)]
pub unsafe fn remote_words(out: Output<'_, [i64; 6]>) {
    let cells = shared!([i64; 6]);
    let rank = grid::thread_rank() as i64;
    unsafe {
        if thread::rank() == 0 {
            cells.write([0, 0, -1, 1, 3, 0]);
        }
        cluster::sync();
        let cell = |at| cluster::map(cells.element(at), 0);
        let atomic = |at| Atomic::<_, atomic::Cluster>::new(cell(at));
        atomic(0).fetch_min(rank - 5, Relaxed);
        atomic(1).fetch_max(rank - 5, Acquire);
        atomic(2).fetch_and(!(1 << rank), Release);
        atomic(3).fetch_or(1 << rank, AcqRel);
        atomic(4).fetch_xor(1 << rank, SeqCst);
        Atomic::<_, atomic::Cluster>::new(cell(5).cast::<u64>()).fetch_max((rank - 5) as u64, Relaxed);
        cluster::sync();
        give(out, cells.read());
    }
}

/// Block 0 hands a word to block 1 through a flag. Only `Release` and `Acquire` make that no race.
#[kernel]
pub unsafe fn hand_over(words: Global<u32>, is_ordered: u64) {
    unsafe {
        let flag = Atomic::<_, atomic::Gpu>::new(words);
        match (grid::thread_rank(), is_ordered != 0) {
            (0, is_ordered) => {
                words.add(1).write(42);
                if is_ordered { flag.store(1, Release) } else { flag.store(1, Relaxed) }
            }
            (_, is_ordered) => {
                while 0 == if is_ordered { flag.load(Acquire) } else { flag.load(Relaxed) } {}
                words.add(2).write(words.add(1).read());
            }
        }
    }
}

#[kernel]
pub unsafe fn phases(out: Output<'_, [bool; 4]>) {
    let barrier = Mbarrier::new(shared!(u64));
    unsafe {
        barrier.init(2);
        let new = barrier.test(1);
        barrier.arrive();
        let after_one = barrier.test(0);
        barrier.arrive();
        give(out, [new, after_one, barrier.test(0), barrier.test(1)]);
    }
}

/// Rows of 32 words pass through a ring of three to every block, which each write their sums. The
/// blocks take turns to multicast a row.
#[kernel(threads = 64)]
pub unsafe fn column_sums(rows: Global<[u32; 32]>, count: u64, out: Global<[u32; 32]>) {
    let mut ring = Pipeline::new(shared!(Stages<[u32; 32], 3>, align = 16));
    let (sums, lane, blocks) = (shared!([u32; 32], align = 16), warp::lane(), cluster::blocks());
    unsafe {
        if thread::rank() == 0 {
            ring.init(blocks);
        }
        cluster::sync();
        if thread::rank() == 0 {
            for row in 0..count as u32 {
                let (stage, from) = (ring.acquire(128), rows.add(row as usize));
                if blocks == 1 {
                    tma::load(stage.buffer(), from, 1, stage.barrier());
                } else if row % blocks == cluster::block_rank() {
                    tma::multicast(stage.buffer(), from, 1, stage.barrier(), (1 << blocks) - 1);
                }
            }
            ring.drain();
        } else if warp::index() == 1 {
            let mut sum = 0;
            for _ in 0..count {
                let stage = ring.wait();
                sum += stage.buffer().element(lane as usize).read();
                warp::sync();
                match blocks {
                    1 if lane == 0 => stage.release(),
                    2.. if lane < blocks => stage.release_to(lane),
                    _ => {}
                }
            }
            sums.element(lane as usize).write(sum);
            tma::fence();
            warp::sync();
            if warp::elect() {
                tma::store(out.add(cluster::block_rank() as usize), sums, 1);
                tma::commit();
                tma::wait::<0>();
            }
        }
    }
}
