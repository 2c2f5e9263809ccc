//! Faulty uses of `fabric`, each beside the kernel that is right.

use ptx_emu::Emulator;

use crate::{assert_has, kernel, launch};

/// Puts 16 bytes in another GPU's buffer of 64, and gets them back.
const ROUND_TRIP: &str = "
    ld.global.v2.u32 {r0, r1}, [out]; mov.u64 w0, 48;
    st.shared.v4.u32 [source], {1, 2, 3, 4};
    mbarrier.init.layout::v1.shared.b64 [bar], 1;
    fence.proxy.async;
    fabric.try_put.async.shared::cta.mbarrier::complete_tx::16B.mbarrier::report::fabric.relaxed.sys.b128
        [r0, w0], [source], 16, [bar];
    fabric.submit; fabric.wait.sync_restrict::reads;
    st.shared.u32 [source], 9;
    mbarrier.arrive.expect_tx.shared.b64 _, [bar], 1;
    put: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra put;
    fabric.try_get.async.shared::cta.mbarrier::complete_tx::bytes.mbarrier::report::fabric.relaxed.sys.b128
        [result], [r0, w0], 16, [bar];
    fabric.submit.op_restrict::fetching;
    mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;
    got: mbarrier.try_wait.parity.shared.b64 p, [bar], 1; @!p bra got;
    ld.shared.u32 r2, [result+12]; st.global.u32 [out], r2;";

/// `r0` is the other GPU's endpoint, and `r1` the multicast one.
fn outcome(body: &str) -> Result<u32, ptx_emu::Error> {
    let [mut here, mut there] = [(); 2].map(|()| Emulator::default());
    let (out, near, far) = (here.allocate(8)?, here.allocate(64)?, there.allocate(64)?);
    let buffers = [here.share(near)?, there.share(far)?];
    let endpoints = [
        here.create_endpoint(&buffers[1])?,
        here.create_multicast_endpoint(&buffers)?,
    ];
    here.write(out, endpoints.map(u32::to_le_bytes).as_flattened())?;
    let shared = ".shared .align 16 .b8 source[16], result[16]; .shared .b64 bar;";
    let module = here.load(&kernel(shared, body).replace("sm_90a", "sm_100a"))?;
    here.launch(&module, "k", &launch(1, 1), &[&out.to_le_bytes()])?;
    let mut word = [0; 4];
    here.read(out, &mut word)?;
    Ok(u32::from_le_bytes(word))
}

#[test]
fn each_missing_step_is_reported() {
    assert_eq!(outcome(ROUND_TRIP).unwrap(), 4);
    for (right, wrong, words) in [
        (
            "fabric.submit.op_restrict::fetching;",
            "",
            "no fabric.submit follows",
        ),
        (
            "[r0, w0], [source]",
            "[77, w0], [source]",
            "is no logical endpoint",
        ),
        (
            "[r0, w0], [source]",
            "[r1, w0], [source]",
            "needs .multimem",
        ),
        (
            "layout::v1",
            "layout::v0",
            "needs an mbarrier with .layout::v1",
        ),
        ("got:", "exit; got:", "exits before a fabric operation"),
        ("w0, 48", "w0, 64", "out of bounds"),
        ("fabric.wait.sync_restrict::reads;", "", "race"),
        ("@!p bra got;", "", "race"),
    ] {
        let error = outcome(&ROUND_TRIP.replace(right, wrong)).expect_err(words);
        assert_has(&error.to_string(), words);
    }
}
