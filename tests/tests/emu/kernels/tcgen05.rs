#![no_std]

use ptx_device::tcgen05::{self, Columns, Instruction};
use ptx_device::tile::{Element, Swizzle32, Swizzle64, Swizzled};
use ptx_device::{Mbarrier, SharedTile, Tile, block, thread, tma};
use ptx_sys::{E4M3, E5M2, F16, Global, Shared, Tf32, kernel, ptx, shared};

/// A tile of small whole numbers, which differ with `seed`.
#[inline(always)]
unsafe fn fill<T: Element, const R: usize, const C: usize, S: Swizzled>(
    tile: Shared<Tile<T, R, C, S>>,
    seed: u32,
    narrow: impl Fn(f32) -> T,
) -> SharedTile<Tile<T, R, C, S>> {
    let tile = SharedTile::new(tile);
    for at in (thread::rank()..(R * C) as u32).step_by(128) {
        let (row, column) = (at / C as u32, at % C as u32);
        let value = ((row * seed + column * column) % 7) as f32 - 3.0;
        unsafe { tile.element(row, column).write(narrow(value)) };
    }
    tile
}

/// Adds five products to sums that start as their row's number.
#[kernel]
pub unsafe fn products(out: Global<[f32; 32]>) {
    let (slot, done, row) = (
        shared!(Columns<32>),
        Mbarrier::new(shared!(u64)),
        thread::rank(),
    );
    unsafe {
        let down = (
            fill(shared!(Tile<F16, 32, 128>), 1, F16::from_f32),
            fill(shared!(Tile<F16, 32, 32, Swizzle64>), 2, F16::from_f32),
        );
        let tf32 = (
            fill(shared!(Tile<Tf32, 128, 16, Swizzle64>), 3, Tf32::from_f32),
            fill(shared!(Tile<Tf32, 32, 16, Swizzle32>), 4, Tf32::from_f32),
        );
        let e4m3 = (
            fill(shared!(Tile<E4M3, 128, 32, Swizzle32>), 5, E4M3::from_f32),
            fill(shared!(Tile<E4M3, 32, 32, Swizzle32>), 6, E4M3::from_f32),
        );
        let e5m2 = (
            fill(shared!(Tile<E5M2, 128, 32, Swizzle32>), 8, E5M2::from_f32),
            fill(shared!(Tile<E5M2, 32, 32, Swizzle32>), 10, E5M2::from_f32),
        );
        let along = fill(shared!(Tile<F16, 128, 16, Swizzle32>), 11, F16::from_f32);
        if row < 32 {
            Columns::allocate(slot);
        } else if row == 32 {
            done.init(1);
        }
        tma::fence();
        block::sync();
        let sums = slot.read();
        sums.store([row as f32; 32]);
        tcgen05::fence_before_sync();
        block::sync();
        tcgen05::fence_after_sync();
        if row == 0 {
            sums.multiply(down.0.transposed(), down.1, true);
            sums.multiply(tf32.0, tf32.1.transposed(), true);
            sums.multiply(e4m3.0, e4m3.1.transposed(), true);
            sums.multiply(e5m2.0, e5m2.1.transposed(), true);
            let instruction = const {
                Instruction::<F16>::new(128, 32)
                    .transposed(false, true)
                    .negated()
                    .bits()
            };
            let (a, b) = (
                along.tcgen05_descriptor(0),
                down.1.tcgen05_transposed_descriptor(0),
            );
            ptx!(
                "tcgen05.mma.cta_group::1.kind::f16",
                sums.address(),
                a,
                b,
                instruction,
                true
            );
            tcgen05::commit(done);
        }
        done.wait(0);
        tcgen05::fence_after_sync();
        out.add(row as usize).write(sums.load());
        block::sync();
        if row < 32 {
            sums.free();
        }
    }
}
