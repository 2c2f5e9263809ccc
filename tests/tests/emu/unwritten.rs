//! What a kernel may copy to a buffer depends on the buffer's type, and unwritten bytes stay so.

use ptx_host::{Buffer, Device, DeviceCopy, Launch};

/// `part` copies out an enum of 32 bytes whose variant has a tag and three words. `whole` copies out one
/// of its spare words, and `branch` branches on the word at `offset`.
const PTX: &str = ".version 9.0 .target sm_90a .address_size 64
.entry part(.param .u64 to, .param .u32 offset) {
    .reg .b64 out; .reg .b32 r<8>; .shared .align 16 .b8 cell[32]; ld.param.u64 out, [to];
    st.shared.v4.u32 [cell], {1, 7, 7, 7};
    ld.shared.v4.u32 {r0, r1, r2, r3}, [cell]; ld.shared.v4.u32 {r4, r5, r6, r7}, [cell+16];
    st.global.v4.u32 [out], {r0, r1, r2, r3}; st.global.v4.u32 [out+16], {r4, r5, r6, r7}; }
.entry whole(.param .u64 to, .param .u32 offset) {
    .reg .b64 out; .reg .b32 r; .shared .align 16 .b8 cell[32]; ld.param.u64 out, [to];
    ld.shared.u32 r, [cell+16]; st.global.u32 [out+16], r; }
.entry branch(.param .u64 to, .param .u32 offset) {
    .reg .b64 at; .reg .b32 r; .reg .pred p; ld.param.u64 at, [to]; ld.param.u32 r, [offset];
    mad.wide.u32 at, r, 1, at; ld.global.u32 r, [at]; setp.eq.u32 p, r, 9; @p st.global.u32 [at], 0; }";

/// The report, if there is one.
fn run<T: DeviceCopy>(buffer: &Buffer<T>, kernel: &str, offset: u32) -> Option<String> {
    let module = buffer.device().load(PTX).unwrap();
    let arguments: [&[u8]; 2] = [&buffer.address().to_le_bytes(), &offset.to_le_bytes()];
    // SAFETY: it runs on the emulator.
    let launched = unsafe { module.launch(kernel, Launch::new(1, 1), &arguments) };
    let outcome = launched.and_then(|()| buffer.device().synchronize());
    outcome.err().map(|error| error.to_string())
}

fn zeros<T: DeviceCopy>() -> Buffer<T> {
    Device::emulator().zeros(32).unwrap()
}

#[track_caller]
fn assert_reported(report: Option<String>, words: &str) {
    let report = report.expect("there is no report");
    assert!(
        report.starts_with("uninitialised") && report.contains(words),
        "{report}"
    );
}

#[test]
fn the_type_of_a_buffer_says_what_may_be_unwritten() {
    assert_reported(run(&zeros::<u32>(), "part", 0), "is stored");
    assert_reported(run(&zeros::<[f32; 8]>(), "part", 0), "is stored");
    assert_eq!(run(&zeros::<u8>(), "part", 0), None);
    assert_eq!(run(&zeros::<(u32, [u32; 7])>(), "part", 0), None);
    assert_reported(run(&zeros::<(u32, [u32; 7])>(), "whole", 0), "is stored");
    assert_eq!(run(&zeros::<(u32, [u32; 32])>(), "whole", 0), None);
}

#[test]
fn a_later_launch_cannot_use_unwritten_bytes_until_they_are_written() {
    let mut buffer = zeros::<u8>();
    assert_eq!(run(&buffer, "part", 0), None);
    assert_eq!(run(&buffer, "branch", 4), None);
    buffer.copy_from(&buffer.to_vec().unwrap()).unwrap();
    assert_eq!(run(&buffer, "branch", 16), None);
    assert_eq!(run(&buffer, "part", 0), None);
    assert_reported(run(&buffer, "branch", 16), "decides a branch");
}
