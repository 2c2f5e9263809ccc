//! Each kernel twice: `layer_*` with `ptx-device`, and `bare_*` with `ptx!` alone.
#![no_std]

use ptx_device::atomic::{self, Atomic, Ordering};
use ptx_device::wgmma::{self, Sums};
use ptx_device::{Float, Fragment, Output, Pipeline, RightFragment, SharedTile, Stages, Tile, TileMap};
use ptx_device::{block, field, thread, tma, warp};
use ptx_sys::*;

const ALL: u32 = u32::MAX;

#[kernel]
pub fn layer_elementwise(a: f32, y: Output<'_, f32>) {
    for (_, y) in y {
        *y = y.mul_add(a, a).sqrt().exp();
    }
}

/// It does the same job, and so is right for any launch shape too.
#[kernel]
pub unsafe fn bare_elementwise(a: f32, y: *mut f32, length: usize) {
    let clamp = |n: u64| u64::from(((n >> 32) as u32).min(1 << 21)) << 32 | u64::from(n as u32);
    let threads = u64::from(ptx!("%ntid.x") * ptx!("%ntid.y") * ptx!("%ntid.z"));
    let thread = (ptx!("%tid.z") * ptx!("%ntid.y") + ptx!("%tid.y")) * ptx!("%ntid.x") + ptx!("%tid.x");
    let plane = u64::from(ptx!("%ctaid.z") * ptx!("%nctaid.y") + ptx!("%ctaid.y"));
    let block = plane * u64::from(ptx!("%nctaid.x")) + u64::from(ptx!("%ctaid.x"));
    let blocks = u64::from(ptx!("%nctaid.z") * ptx!("%nctaid.y")) * u64::from(ptx!("%nctaid.x"));
    let mut index = (clamp(block) * threads) as usize + thread as usize;
    while index < length {
        let y = unsafe { &mut *y.add(index) };
        *y = math::expf(ptx!("sqrt.rn.f32", ptx!("fma.rn.f32", *y, a, a)));
        index += (clamp(blocks) * threads) as usize;
    }
}

#[kernel(threads = 256)]
pub unsafe fn layer_warp(floats: *mut f64, words: Global<u32>) {
    let index = (block::index().x * block::size().x + thread::index().x) as usize;
    unsafe {
        *floats.add(index) = warp::sum(*floats.add(index));
        let word = warp::inclusive_scan(words.add(index).read(), |a, b| a + b);
        let word = warp::max(word) ^ warp::ballot(word > 7);
        let old = Atomic::<_, atomic::Gpu>::new(words).fetch_add(word, Ordering::AcqRel);
        Atomic::<_, atomic::Block>::new(shared!(u32)).fetch_min(old, Ordering::Relaxed);
    }
}

#[kernel(threads = 256)]
pub unsafe fn bare_warp(floats: *mut f64, words: Global<u32>) {
    let index = (ptx!("%ctaid.x") * ptx!("%ntid.x") + ptx!("%tid.x")) as usize;
    unsafe {
        let mut sum = *floats.add(index);
        for mask in [16, 8, 4, 2, 1] {
            let low = ptx!("shfl.sync.bfly.b32", sum.to_bits() as u32, mask, 31, ALL);
            let high = ptx!("shfl.sync.bfly.b32", (sum.to_bits() >> 32) as u32, mask, 31, ALL);
            sum += f64::from_bits(u64::from(high) << 32 | u64::from(low));
        }
        *floats.add(index) = sum;
        let mut word = words.add(index).read();
        for distance in [1, 2, 4, 8, 16] {
            let (earlier, exists) = ptx!("shfl.sync.up.b32|p", word, distance, 0, ALL);
            if exists {
                word += earlier;
            }
        }
        let word = ptx!("redux.sync.max.u32", word, ALL) ^ ptx!("vote.sync.ballot.b32", word > 7, ALL);
        let old = ptx!("atom.acq_rel.gpu.global.add.u32", words, word);
        ptx!("atom.relaxed.cta.shared.min.u32", shared!(u32), old);
    }
}

#[kernel]
pub unsafe fn layer_mma(out: *mut [f32; 16]) {
    let tile = SharedTile::new(shared!(Tile<F16, 48, 64>));
    unsafe {
        let mut sums = Fragment::<f32, 32>::zero();
        for k in [0, 16, 32, 48] {
            sums.mma(&Fragment::load(tile, [0, k]), &RightFragment::load_transposed(tile, [16, k]));
        }
        *out.add(warp::lane() as usize) = core::array::from_fn(|index| sums.elements()[index]);
    }
}

#[kernel]
pub unsafe fn bare_mma(out: *mut [[f32; 4]; 4]) {
    let (tile, lane) = (shared!([u8; 48 * 128], align = 1024), ptx!("%laneid"));
    let mut sums = [[0f32; 4]; 4];
    unsafe {
        unroll!(for STEP in 0..4 {
            let row = tile.byte_add((lane % 16 * 128 + ((2 * STEP as u32 + lane / 16) ^ lane % 8) * 16) as usize);
            let a = ptx!("ldmatrix.sync.aligned.m8n8.x4.shared.b16", row);
            let row = tile.byte_add(((lane / 16 * 8 + lane % 8) * 128 + ((2 * STEP as u32 + lane / 8 % 2) ^ lane % 8) * 16) as usize);
            unroll!(for PART in 0..2 {
                let b = ptx!("ldmatrix.sync.aligned.m8n8.x4.shared.b16", (row, 2048 * (PART + 1)));
                for half in 0..2 {
                    let sums = &mut sums[2 * PART + half];
                    *sums = ptx!("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", a, [b[2 * half], b[2 * half + 1]], *sums);
                }
            });
        });
        *out.add(lane as usize) = sums;
    }
}

type Square = Tile<Bf16, 64, 64>;

#[repr(C)]
struct Pair {
    a: Square,
    b: Square,
}

#[kernel(threads = 160)]
pub unsafe fn layer_pipeline(#[grid_constant] map: &TileMap<Square>, steps: i32) {
    let mut ring = Pipeline::new(shared!(Stages<Pair, 2>));
    let (out, thread) = (SharedTile::new(shared!(Square)), thread::index().x);
    unsafe {
        if thread == 0 {
            ring.init(128);
        }
        block::sync();
        if thread == 128 {
            for step in 0..steps {
                let stage = ring.acquire(2 * Square::BYTES);
                map.load(SharedTile::new(field!(stage.buffer(), Pair, a)), [0, 64 * step], stage.barrier());
                map.load(SharedTile::new(field!(stage.buffer(), Pair, b)), [64, 64 * step], stage.barrier());
            }
        } else if thread < 128 {
            let mut sums = Sums::zero();
            for _ in 0..steps {
                let stage = ring.wait();
                let a = SharedTile::new(field!(stage.buffer(), Pair, a));
                let b = SharedTile::new(field!(stage.buffer(), Pair, b));
                sums.start(a, b.transposed(), true);
                wgmma::wait::<0>();
                stage.release();
            }
            sums.wait::<0>().narrow().store(out.rows::<16>(thread / 32), [0, 0]);
            tma::fence();
            block::sync_some(1, 128);
            if thread == 0 {
                map.store(out, [128, 0]);
                tma::commit();
                tma::wait_read::<0>();
            }
        }
    }
}

#[kernel(threads = 160)]
pub unsafe fn bare_pipeline(#[grid_constant] map: &TensorMap, steps: i32) {
    let buffers = shared!([u8; 2 * 16384 + 32], align = 1024);
    let (full, out) = (buffers.byte_add(2 * 16384).cast::<u64>(), shared!([u8; 8192], align = 1024));
    let (empty, thread, lane) = (full.add(2), ptx!("%tid.x"), ptx!("%laneid"));
    let (mut stage, mut parity) = (0u32, 0u32);
    unsafe {
        if thread == 0 {
            for stage in 0..2 {
                ptx!("mbarrier.init.shared.b64", full.add(stage), 1);
                ptx!("mbarrier.init.shared.b64", empty.add(stage), 128);
            }
            ptx!("fence.mbarrier_init.release.cluster");
            ptx!("fence.proxy.async.shared::cta");
        }
        ptx!("bar.sync", 0);
        if thread == 128 {
            for step in 0..steps {
                let (a, full) = (buffers.byte_add(16384 * stage as usize), full.add(stage as usize));
                while !ptx!("mbarrier.try_wait.parity.shared.b64", empty.add(stage as usize), parity ^ 1) {}
                ptx!("mbarrier.arrive.expect_tx.shared.b64 _", full, 16384);
                ptx!("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes", a, map, [64 * step, 0], full);
                ptx!("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes", (a, 8192), map, [64 * step, 64], full);
                (stage, parity) = if stage == 1 { (0, parity ^ 1) } else { (stage + 1, parity) };
            }
        } else if thread < 128 {
            let mut sums = Accumulator::<f32, 32>::zero();
            for _ in 0..steps {
                while !ptx!("mbarrier.try_wait.parity.shared.b64", full.add(stage as usize), parity) {}
                let start = (buffers.byte_add(16384 * stage as usize).addr() & 0x3FFFF) >> 4;
                let descriptor = |offset: u32| 0x4000_0040 << 32 | u64::from(start + 0x1_0000 + offset / 16);
                ptx!("wgmma.fence.sync.aligned", &mut sums);
                for k in [0, 32, 64, 96] {
                    ptx!("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16", &mut sums, descriptor(k), descriptor(8192 + k), true, 1, 1, 0, 0);
                }
                ptx!("wgmma.commit_group.sync.aligned");
                ptx!("wgmma.wait_group.sync.aligned", 0);
                ptx!("mbarrier.arrive.shared.b64 _", empty.add(stage as usize));
                (stage, parity) = if stage == 1 { (0, parity ^ 1) } else { (stage + 1, parity) };
            }
            let sums = ptx!("wgmma.wait_group.sync.aligned", 0, &mut sums);
            for (square, sums) in (0..).zip(sums.as_chunks::<8>().0) {
                let pairs = [0, 2, 4, 6].map(|index| ptx!("cvt.rn.bf16x2.f32", sums[index + 1], sums[index]));
                let offset = (thread / 32 * 16 + lane % 16) * 128 + ((2 * square + lane / 16) ^ lane % 8) * 16;
                ptx!("stmatrix.sync.aligned.m8n8.x4.shared.b16", out.byte_add(offset as usize), pairs);
            }
            ptx!("fence.proxy.async.shared::cta");
            ptx!("bar.sync", 1, 128);
            if thread == 0 {
                ptx!("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group", map, [0, 128], out);
                ptx!("cp.async.bulk.commit_group");
                ptx!("cp.async.bulk.wait_group.read", 0);
            }
        }
    }
}
