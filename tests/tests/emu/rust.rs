//! Faults in Rust kernels name their lines of Rust.

use std::sync::LazyLock;

use ptx_host::emulator::{Options, ThreadId};
use ptx_host::{Device, Launch};
use ptx_schema::Target;

use crate::kernels::{emulator, run};

/// Each kernel has its bug when it is launched with two blocks, and is correct with one.
const SOURCE: &str = r#"#![no_std]
use ptx_sys::{Accumulator, kernel, ptx, shared};

fn thread() -> usize { ptx!("%tid.x") as usize }
fn bug() -> bool { ptx!("%nctaid.x") == 2 }

#[kernel] pub unsafe fn bounds(_: *const u32, out: *mut u32) { unsafe {
    *out.add(65536 - 128 + thread() + bug() as usize) = 1; // bounds
} }
#[kernel] pub unsafe fn alignment(from: *const u32, out: *mut u64) { unsafe {
    *out = from.add(bug() as usize).cast::<u64>().read_volatile(); // alignment
} }
#[kernel] pub unsafe fn unwritten(_: *const u32, out: *mut u32) { unsafe {
    let cell = shared!([u32; 128]).element(thread());
    if !bug() || thread() != 9 { cell.write(1) }
    ptx!("bar.sync", 0);
    let value = cell.read(); // unwritten
    *out.add(thread()) = value + 1; // unwritten
} }
#[kernel] pub unsafe fn unordered(from: *const u32, out: *mut u32) { unsafe {
    let cells = shared!([u32; 128]);
    cells.element(thread()).write(*from.add(thread())); // unordered
    if !bug() { ptx!("bar.sync", 0) }
    *out.add(thread()) = cells.element(127 - thread()).read(); // unordered
} }
#[kernel] pub unsafe fn stuck(_: *const u32, _: *mut u32) { unsafe {
    let barrier = shared!(u64);
    if thread() == 0 { ptx!("mbarrier.init.shared.b64", barrier, 128 + bug() as u32) }
    ptx!("bar.sync", 0);
    let state: u64 = ptx!("mbarrier.arrive.shared.b64", barrier);
    while !ptx!("mbarrier.try_wait.shared.b64", barrier, state) {} // stuck
} }
#[kernel] pub unsafe fn parted(_: *const u32, out: *mut u32) { unsafe {
    if !bug() || thread() % 2 == 0 { ptx!("bar.sync", 0) } // parted
    *out.add(thread()) = 1;
} }
#[kernel] pub unsafe fn index(from: *const [u32; 128], out: *mut u32) { unsafe {
    *out.add(thread()) = (*from)[thread() + bug() as usize]; // index
} }
#[kernel] pub unsafe fn chained(from: *const u32, out: *mut f32) { unsafe {
    let tile = shared!([u32; 512], align = 128);
    for part in 0..4 { tile.element(part * 128 + thread()).write(0x3F80_3F80) }
    ptx!("fence.proxy.async");
    ptx!("bar.sync", 0);
    let descriptor = u64::from(tile.addr() >> 4) | 8 << 16 | 16 << 32;
    let mut sums = Accumulator::<f32, 4>::zero();
    for _ in 0..*from % 2 + 3 {
        ptx!("wgmma.fence.sync.aligned", &mut sums);
        ptx!("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16", &mut sums, descriptor, descriptor, true, 1, 1, 0, 0); // chained
        ptx!("wgmma.commit_group.sync.aligned");
    }
    if bug() { tile.element(thread()).write(0) } // chained
    *out.add(thread()) = ptx!("wgmma.wait_group.sync.aligned", 0, &mut sums)[3];
} }

unsafe fn put(to: *mut u32, at: usize, value: u32) { unsafe {
    *to.add(at) = value; // put
} }
unsafe fn put_last(to: *mut u32, value: u32) { unsafe {
    put(to, 65535 + bug() as usize, value); // put_last
} }
#[kernel] pub unsafe fn nested(from: *const u32, out: *mut u32) { unsafe {
    put_last(out, *from); // nested
} }

#[repr(C, align(16))] #[derive(Clone, Copy)] struct Fields { a: u32, b: u32, c: u32, d: u32 }
#[repr(C, align(16))] #[derive(Clone, Copy)] struct Padded { a: u32, b: u32, c: u32 }
#[kernel] pub unsafe fn three_fields(_: *const u32, out: *mut u32) { unsafe {
    let fields = out.cast::<Fields>();
    if thread() == 0 { *out.add(8) = (*fields).a + (*fields).b + (*fields).c } // three_fields
    if thread() == 64 { *out.add(3 - bug() as usize) = 1 } // three_fields
} }
#[kernel] pub unsafe fn padded(_: *const u32, out: *mut u32) { unsafe {
    let cells = shared!([Padded; 128]);
    if !bug() || thread() != 9 { cells.element(thread()).write(Padded { a: 1, b: 2, c: 3 }) }
    ptx!("bar.sync", 0);
    *out.cast::<Padded>().add(thread()) = cells.element(127 - thread()).read(); // padded
} }

#[kernel] pub unsafe fn transpose(from: *const u32, out: *mut u32) { unsafe {
    let tile = shared!([u32; 33 * 32]);
    let width = 33 - bug() as usize;
    let (row, column) = (thread() / 32, thread() % 32);
    tile.element(row * width + column).write(*from.add(thread()));
    ptx!("bar.sync", 0);
    let value = tile.element(column * width + row).read(); // transpose <script>
    *out.add(1024 * ptx!("%ctaid.x") as usize + thread()) = value;
} }
"#;

static PTX: LazyLock<String> = LazyLock::new(|| {
    ptx_tests::build(SOURCE, Target::SM_90A).unwrap_or_else(|error| panic!("{error}"))
});

/// The number of the line that ends in this comment.
fn line_of(mark: &str) -> u32 {
    SOURCE
        .lines()
        .position(|line| line.ends_with(&format!("// {mark}")))
        .unwrap() as u32
        + 1
}

#[test]
fn bugs_are_reported_and_their_twins_are_not() {
    let module = emulator(0, true).load(&PTX).unwrap();
    for (name, kind, words) in [
        ("bounds", "out of bounds", "thread (127,0,0)"),
        ("alignment", "misaligned", "multiple of 8"),
        ("unwritten", "uninitialised", "thread (9,0,0)"),
        ("unordered", "race", "of shared `cells`"),
        ("three_fields", "race", "(argument 2)"),
        ("padded", "uninitialised", "thread (118,0,0)"),
        ("stuck", "deadlock", "lacks 1 of 129 arrivals"),
        ("parted", "divergence", "0x55555555"),
        ("index", "panic", "the len is 128 but the index is 128"),
        ("chained", "race", "wgmma"),
    ] {
        run(&module, name, Launch::new(1, 128)).unwrap();
        let report = run(&module, name, Launch::new(2, 128))
            .unwrap_err()
            .to_string();
        assert!(
            report.starts_with(kind) && report.contains(words),
            "{name}: {report}"
        );
        for (index, _) in SOURCE
            .lines()
            .enumerate()
            .filter(|line| line.1.ends_with(&format!("// {name}")))
        {
            assert!(
                report.contains(&format!("lib.rs:{} ", index + 1)),
                "{name}: {report}"
            );
        }
    }
}

#[test]
fn a_report_has_the_inlined_calls_and_the_source() {
    let module = emulator(0, true).load(&PTX).unwrap();
    let ptx_host::Error::Emulator(error) = run(&module, "nested", Launch::new(2, 1)).unwrap_err()
    else {
        panic!("no fault");
    };
    let stack = error.fault().unwrap().site.source.iter();
    let stack = Vec::from_iter(stack.map(|frame| (frame.function.as_str(), frame.line)));
    assert_eq!(
        stack,
        ["put", "put_last", "nested"].map(|name| (name, line_of(name)))
    );
    let report = error.to_string();
    assert!(report.contains("*to.add(at) = value; // put\n"), "{report}");
    assert!(
        report.contains("^^^ out of bounds, in thread (0,0,0)"),
        "{report}"
    );
    assert!(report.contains("1: `put_last` at "), "{report}");
    ptx_tests::assemble(&PTX).unwrap();
}

#[test]
fn a_profile_names_the_line_with_bank_conflicts() {
    let device = Device::emulator_with(Options::default().profile(true));
    let module = device.load(&PTX).unwrap();
    run(&module, "transpose", Launch::new(1, 1024)).unwrap();
    let padded = device.take_profile().unwrap().totals;
    assert_eq!((padded.bank_conflicts, padded.shared_wavefronts), (0, 64));
    assert_eq!(
        (
            padded.global_sectors,
            padded.wasted_sectors(),
            padded.barriers
        ),
        (256, 0, 32)
    );
    assert_eq!(padded.active_lanes, 32 * padded.warp_instructions);

    run(&module, "transpose", Launch::new(2, 1024)).unwrap();
    let profile = device.take_profile().unwrap();
    assert_eq!(
        profile.totals.warp_instructions,
        2 * padded.warp_instructions
    );
    let mut slow = profile.kernels[0]
        .lines
        .iter()
        .filter(|line| line.counts.bank_conflicts > 0);
    let line = slow
        .next()
        .map(|line| (line.line, line.counts.bank_conflicts));
    assert_eq!(
        (line, slow.count()),
        (Some((line_of("transpose <script>"), 64 * 31)), 0)
    );
    let (text, page) = (profile.to_string(), profile.to_html());
    assert!(
        text.contains("32-way bank conflicts") && text.contains("128 bytes apart"),
        "{text}"
    );
    assert!(page.contains("// transpose &lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn a_trace_has_one_threads_lines_and_accesses() {
    let thread = ThreadId {
        block: [0; 3],
        thread: [33, 0, 0],
    };
    let mut emulator = ptx_host::emulator::Emulator::new(Options::default().trace(Some(thread)));
    let (module, buffer) = (
        emulator.load(&PTX).unwrap(),
        emulator.allocate(4096).unwrap(),
    );
    emulator.name_allocation(buffer, "cells");
    emulator.write(buffer + 4 * 33, &[7]).unwrap();
    let launch = ptx_host::emulator::Launch::new([1; 3], [1024, 1, 1]);
    emulator
        .launch(
            &module,
            "transpose",
            &launch,
            &[&buffer.to_le_bytes()[..]; 2],
        )
        .unwrap();
    let trace = emulator.take_output();
    let accesses = Vec::from_iter(
        trace
            .lines()
            .filter_map(|line| line.strip_prefix("trace:   ")),
    );
    assert_eq!(
        accesses,
        [
            "reads 0x7 (4 bytes) at offset 132 of buffer `cells`, which has 4096 bytes",
            "writes 0x7 (4 bytes) at offset 136 of shared `tile`, which has 4224 bytes",
            "reads 0x7 (4 bytes) at offset 136 of shared `tile`, which has 4224 bytes",
            "writes 0x7 (4 bytes) at offset 132 of buffer `cells`, which has 4096 bytes",
        ]
    );
    assert!(
        trace.contains(&format!(
            "lib.rs:{}: let value",
            line_of("transpose <script>")
        )),
        "{trace}"
    );
}
