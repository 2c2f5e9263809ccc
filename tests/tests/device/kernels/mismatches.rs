//! Each line that ends in a comment must fail with that text, and no other line may.
#![no_std]

use ptx_device::atomic::{Atomic, Gpu};
use ptx_device::tile::{Swizzle64, Unswizzled};
use ptx_device::wgmma::Sums;
use ptx_device::{Fragment, Mbarrier, Output, SharedTile, Tile, TileMap};
use ptx_sys::{Bf16, E4M3, F16, Shared};

type A = Tile<Bf16, 64, 64>;

fn tile<L>() -> SharedTile<L> {
    unimplemented!()
}

pub unsafe fn copies(map: &TileMap<A>, full: Mbarrier) {
    unsafe {
        map.load(tile::<A>(), [0, 0], full);
        map.load(tile::<Tile<F16, 64, 64>>(), [0, 0], full); // mismatched types
        map.load(tile::<Tile<Bf16, 32, 64>>(), [0, 0], full); // mismatched types
        map.multicast(tile::<Tile<Bf16, 64, 128>>(), [0, 0], full, 3); // mismatched types
        map.store(tile::<Tile<Bf16, 64, 64, Swizzle64>>(), [0, 0]); // mismatched types
        map.store(tile::<A>(), [0, 0, 0]); // mismatched types
    }
}

pub unsafe fn products(sums: &mut Sums<64>, a: SharedTile<A>) {
    unsafe {
        sums.start(a, a.transposed(), true);
        sums.start(a, tile::<Tile<F16, 64, 64>>().transposed(), true); // is no right operand
        sums.start(a, tile::<Tile<Bf16, 64, 128>>().transposed(), true); // is no right operand
        sums.start(a, tile::<Tile<Bf16, 128, 64>>().transposed(), true); // is no right operand
        sums.start(tile::<Tile<Bf16, 128, 64>>(), a, true); // is no left operand
        sums.start(tile::<Tile<Bf16, 64, 64, Unswizzled>>(), a, true); // only swizzled tiles
        let bytes = tile::<Tile<E4M3, 64, 64, Swizzle64>>();
        sums.start(bytes, bytes.transposed(), true);
        sums.start(bytes, bytes, true); // Half
        Fragment::<F16, 16>::load(a, [0, 0]); // mismatched types
    }
}

pub unsafe fn read_in_flight(sums: &mut Sums<64>, a: SharedTile<A>) -> f32 {
    unsafe {
        let ready = sums.wait::<0>();
        sums.start(a, a, true); // cannot borrow
        ready.elements()[0]
    }
}

pub unsafe fn too_wide_a_scope(address: Shared<u32>) {
    unsafe { Atomic::<_, Gpu>::new(address) }; // cannot be atomic in the scope
}

pub fn aliased(mut out: Output<'_, u32>) {
    let first = out.iter_mut().next();
    let again = out.iter_mut().next(); // cannot borrow
    let _ = (first, again);
}

pub fn sent(out: Output<'_, u32>) -> impl Send {
    fn send(_: impl Send) {}
    send(out) // cannot be sent
}

pub mod views {
    use ptx_device::prelude::*;
    use ptx_device::view::{Part, Region};

    pub fn taken_twice(y: Rows<'_, u32, PerWarp>) {
        let first = y.own();
        let again = y.own(); // use of moved value
        let _ = (first, again);
    }

    pub fn cloned(y: Tiles<'_, u32, 8, 8>) {
        let _ = y.clone(); // no method named `clone`
    }

    pub fn aliased_runs(mut y: Part<'_, u32, PerBlock, 4>) {
        let first = y.runs().next();
        let again = y.runs().next(); // cannot borrow
        let _ = (first, again);
    }

    pub fn patch_and_element(mut y: Region<'_, u32, 2>) {
        let patch = y.patches().next();
        let element = y.iter_mut().next(); // cannot borrow
        let _ = (patch, element);
    }

    pub fn two_widths(mut y: Part<'_, u32, PerBlock, 4>, mut z: Region<'_, u32, 2, 2, 2>) {
        y.iter_mut(); // no method named `iter_mut`
        z.iter_mut(); // no method named `iter_mut`
    }

    pub fn whole_row(y: Part<'_, u32, PerWarp>) {
        y.into_slice(); // no method named `into_slice`
    }

    pub fn kept(y: Part<'_, u32, PerThread>, x: Matrix<'_, u32>) {
        fn keep<T: 'static>(_: T) {}
        keep(y.into_slice()); // escapes
        keep(x.row(0)); // escapes
    }

    pub fn sent(y: Chunks<'_, u32, PerWarp>, cells: SharedArray<'_, u32>) {
        fn send(_: impl Send) {}
        send(y); // cannot be sent
        send(cells); // cannot be sent
    }

    pub fn references(cells: SharedArray<'_, u32>, y: Scatter<'_, u32>, x: Matrix<'_, u32>) {
        let _ = &cells[0]; // cannot index
        let _ = &mut y[0]; // cannot index
        let _ = x[3]; // is no position in 2 dimensions
    }

    pub fn written_input(mut x: Matrix<'_, u32>) {
        x[[0, 0]] = 1; // cannot assign
    }

    pub fn not_plain(boxed: &'static u32) {
        warp::shuffle(boxed, 0); // cannot be shared
    }

    pub struct Everyone;
    impl ptx_device::view::Group for Everyone {} // is not satisfied
}
