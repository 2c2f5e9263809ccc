//! What a multicast object refuses. The validation cases check what it computes.

use ptx_host::{Device, Launch, Multicast};

#[test]
fn only_multimem_reaches_an_object_and_only_within_it() {
    let report = |text: &str, is_multicast: bool| {
        let buffers = [(); 2].map(|()| Device::emulator().zeros::<u32>(4).unwrap());
        let (object, device) = (Multicast::new(&buffers).unwrap(), buffers[0].device());
        let module = device.load(&format!(
            ".version 9.0 .target sm_90 .address_size 64
            .entry k(.param .u64 p) {{ .reg .b64 a; .reg .b32 x; ld.param.u64 a, [p]; mov.b32 x, %tid.x; {text} }}"
        ));
        let address = if is_multicast {
            object.address(0)
        } else {
            buffers[0].address()
        };
        // SAFETY: it runs on the emulator.
        let launched = unsafe {
            module
                .unwrap()
                .launch("k", Launch::new(1, 2), &[&address.to_le_bytes()])
        };
        let outcome = launched.and_then(|()| device.synchronize());
        outcome
            .err()
            .map_or(String::new(), |error| error.to_string())
    };
    assert_eq!(report("multimem.red.add.u32 [a+12], x;", true), "");
    for (text, is_multicast, expected) in [
        ("multimem.red.add.u32 [a+16], x;", true, "out of bounds"),
        (
            "multimem.red.add.u32 [a], x;",
            false,
            "needs a multicast object",
        ),
        ("ld.u32 x, [a];", true, "only multimem can access"),
        ("multimem.st.b32 [a], x;", true, "race"),
    ] {
        let report = report(text, is_multicast);
        assert!(report.contains(expected), "{text} {report}");
    }
}

#[test]
fn an_object_needs_buffers_of_one_size_on_different_gpus() {
    let [one, other] = [(); 2].map(|()| Device::emulator());
    let join = |second: &Device, length| {
        Multicast::new(&[one.zeros::<u8>(8).unwrap(), second.zeros(length).unwrap()]).is_ok()
    };
    assert_eq!(
        [join(&other, 8), join(&other, 4), join(&one, 8)],
        [true, false, false]
    );
}
