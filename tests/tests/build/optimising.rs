//! What the optimiser is told, and so what plain Rust costs.

use std::sync::LazyLock;

use ptx_build::{Compiled, Target};
use ptx_host::{Device, Launch};
use ptx_tests::repository;

use crate::{assert_has, count, kernels, ptx};

const SOURCE: &str = r#"
    use ptx_device::{Output, block, thread};

    #[derive(Clone, Copy, KernelArg)] #[repr(C)]
    pub struct Places { from: Global<f32>, to: Global<f32> }
    #[kernel] pub unsafe fn in_a_struct(p: Places) { unsafe { p.to.write(p.from.read()) } }

    #[kernel] pub unsafe fn read_only(x: &[f32], y: *mut f32) {
        unsafe { *y = x[0]; block::sync(); *y.add(1) = x[0] }
    }

    #[kernel] pub unsafe fn merged(x: f32, y: *mut f32) {
        math::exp2f(x + 1.0);
        unsafe { *y = math::exp2f(x); block::sync(); *y.add(1) = math::exp2f(x) }
    }

    #[kernel] pub unsafe fn clocks(y: *mut i64) {
        unsafe { *y = intrinsics::clock64() - intrinsics::clock64() }
    }

    #[kernel(threads = (8, 4))] pub unsafe fn known_block(y: *mut [u32; 32]) {
        unsafe { (*y)[thread::rank() as usize] = block::threads() }
    }

    #[kernel] pub fn zipped(x: Output<'_, u32>, y: Output<'_, u8>) {
        for ((_, x), (_, y)) in x.into_iter().zip(y) { (*x, *y) = (1, 2) }
    }

    #[kernel] pub unsafe fn ranged(x: &[u8], start: usize, end: usize, y: *mut u8) {
        unsafe { *y = x[start..end][0] }
    }"#;

static BUILT: LazyLock<Compiled> = LazyLock::new(|| {
    let layer = repository().join("ptx-device");
    let source = kernels(SOURCE).manifest(&format!("ptx-device = {{ path = {layer:?} }}"));
    let build = source.build().report_resources(true);
    let built = build.target(Target::SM_90A).compile();
    built.unwrap_or_else(|error| panic!("{error}"))
});

#[track_caller]
fn assert_counts(kernel: &str, expected: &[(&str, usize)]) {
    for &(prefix, times) in expected {
        let ptx = BUILT.ptx();
        assert_eq!(count(ptx, kernel, prefix), times, "`{prefix}` in:\n{ptx}");
    }
}

#[test]
fn a_global_address_keeps_its_space_in_a_struct() {
    assert_counts("in_a_struct", &[("ld.global", 1), ("st.global", 1)]);
}

#[test]
fn a_slice_is_read_once_through_the_read_only_cache() {
    assert_counts("read_only", &[("ld.global", 1), ("ld.global.nc", 1)]);
}

#[test]
fn only_pure_shims_are_merged_and_dropped() {
    assert_counts("merged", &[("ex2", 1)]);
    assert_eq!(BUILT.ptx().matches("%clock64").count(), 2);
}

#[test]
fn a_known_block_needs_no_bounds_check() {
    assert_counts("known_block", &[("call", 0), ("st.global", 1)]);
}

#[test]
fn a_zip_stays_in_registers() {
    assert_counts("zipped", &[("st.local", 0), ("st.global", 2)]);
}

#[test]
fn bounds_checks_leave_room_for_a_full_multiprocessor() {
    let ranged = BUILT.resources().iter().find(|r| r.kernel == "ranged");
    assert!(ranged.unwrap().registers <= 32, "{ranged:?}");
}

#[test]
fn a_bad_range_is_reported_as_on_the_host() {
    let device = Device::emulator();
    let (module, x) = (
        device.load(BUILT.ptx()).unwrap(),
        device.zeros::<u8>(10).unwrap(),
    );
    for (start, end) in [(11, 12), (3, 2), (0, usize::MAX), (4, 4)] {
        let panic = std::panic::catch_unwind(|| [0u8; 10].as_slice()[start..end][0]).unwrap_err();
        let arguments = [x.address(), 10, start as u64, end as u64, 0].map(u64::to_le_bytes);
        let arguments = arguments.each_ref().map(|bytes| &bytes[..]);
        // SAFETY: the kernel panics before it writes.
        let outcome = unsafe { module.launch("ranged", Launch::new(1, 1), &arguments) };
        let expected = panic.downcast_ref::<String>().unwrap();
        assert_has(&outcome.unwrap_err().to_string(), &[expected]);
    }
}

#[test]
fn a_long_loop_prefetches_its_next_row() {
    let ptx = ptx(r#"
        #[inline(always)]
        fn fold(data: &[u32], step: usize) -> u32 {
            let (mut at, mut state) = (0, 1u32);
            while let Some(&word) = data.get(at) {
                unroll!(for ROUND in 0..64 { state = (state ^ word).rotate_left(5).wrapping_mul(3) });
                at += step;
            }
            state
        }
        #[kernel] pub fn column(data: &[u32], step: usize, out: Global<u32>) { unsafe { out.write(fold(data, step)) } }
        #[kernel] pub fn row(data: &[u32], out: Global<u32>) { unsafe { out.write(fold(data, 1)) } }"#);
    assert_eq!(count(&ptx, "column", "prefetch"), 1, "{ptx}");
    assert_eq!(count(&ptx, "row", "prefetch"), 0, "{ptx}");

    let device = Device::emulator();
    let module = device.load(&ptx).unwrap();
    let words = Vec::from_iter(10..20u32);
    let (data, out) = (
        device.upload(&words).unwrap(),
        device.zeros::<u32>(1).unwrap(),
    );
    for step in [1, 3, 10, u64::MAX - 10] {
        let arguments = [data.address(), 10, step, out.address()].map(u64::to_le_bytes);
        let (launch, arguments) = (Launch::new(1, 1), arguments.each_ref().map(|it| &it[..]));
        // SAFETY: these are the kernel's parameters.
        unsafe { module.launch("column", launch, &arguments).unwrap() };
        let round = |state: u32, word: &u32| (state ^ word).rotate_left(5).wrapping_mul(3);
        let read = words.iter().step_by(step as usize);
        let right = read.flat_map(|word| [word; 64]).fold(1, round);
        assert_eq!(out.to_vec().unwrap(), [right]);
    }
}
