//! The interpreter's short cuts give the same words, faults and counts as its general path.

use ptx_emu::{Emulator, Launch, Options, ThreadId};

/// `own` is the thread's word of a buffer of 64, and `cell` its word of a shared array of 64.
fn run(body: &str, checks: bool) -> Result<Vec<u8>, String> {
    let ptx = format!(
        ".version 9.0 .target sm_90a .address_size 64
         .entry k(.param .u64 buffer) {{
            .shared .align 4 .b32 cells[64];
            .reg .b64 own; .reg .b32 t, x, first, cell; .reg .pred odd;
            ld.param.u64 own, [buffer]; mov.u32 t, %tid.x; mad.wide.u32 own, t, 4, own;
            mov.u32 first, cells; mad.lo.u32 cell, t, 4, first; st.shared.u32 [cell], t; bar.sync 0;
            and.b32 x, t, 1; setp.eq.u32 odd, x, 1;
            {body}
            st.global.u32 [own], x;
         }}"
    );
    let mut emulator = Emulator::new(Options::default().checks(checks));
    let (module, buffer) = (
        emulator.load(&ptx).unwrap(),
        emulator.allocate(256).unwrap(),
    );
    let launch = Launch::new([1; 3], [64, 1, 1]);
    let outcome = emulator.launch(&module, "k", &launch, &[&buffer.to_le_bytes()]);
    outcome.map_err(|error| error.to_string())?;
    let mut bytes = vec![0; 256];
    emulator.read(buffer, &mut bytes).unwrap();
    Ok(bytes)
}

#[test]
fn words_are_the_same() {
    for body in [
        "mad.lo.s32 cell, t, -4, first; ld.shared.u32 x, [cell+252];",
        "selp.u32 cell, cell, 0x7FFFFFFF, odd; @odd ld.shared.u32 x, [cell+-4];",
        "@odd st.shared.u32 [cell+-4], 99; bar.sync 0; ld.shared.u32 x, [cell];",
        "st.global.u32 [own], t; ld.global.u32 x, [own]; mad.lo.u32 x, x, x, x;",
    ] {
        assert_eq!(
            run(body, false).unwrap(),
            run(body, true).unwrap(),
            "{body}"
        );
    }
}

#[test]
fn counts_are_the_same() {
    let ptx = ".version 9.0 .target sm_90a .address_size 64 .entry k() {
        .reg .b32 t, x; .reg .pred p; mov.u32 t, %tid.x; mov.u32 x, 0;
        again: add.u32 x, x, 7; xor.b32 t, t, 1; setp.lt.u32 p, x, t; @p bra again; }";
    // A trace needs each step of its warp, which here is the only one.
    let traced = ThreadId {
        block: [0; 3],
        thread: [0; 3],
    };
    let [quick, general] = [None, Some(traced)].map(|trace| {
        let mut emulator = Emulator::new(Options::default().profile(true).trace(trace));
        let (module, launch) = (emulator.load(ptx).unwrap(), Launch::new([1; 3], [20, 1, 1]));
        let steps = emulator.launch(&module, "k", &launch, &[]).unwrap().steps;
        (steps, emulator.take_profile().totals)
    });
    assert_eq!(quick, general);
    assert_eq!(quick.1.warp_instructions, 2 + 3 * 4);
}

#[test]
fn faults_are_the_same() {
    for (body, kind) in [
        ("ld.shared.u32 x, [cell+4];", "out of bounds"),
        ("st.shared.u32 [cell+-4], x;", "out of bounds"),
        (
            "add.u32 cell, cell, x; st.shared.u32 [cell], x;",
            "misaligned",
        ),
        ("ld.global.u32 x, [own+4];", "out of bounds"),
        ("st.global.u32 [own+2], x;", "misaligned"),
    ] {
        let report = run(body, false).unwrap_err();
        assert!(report.starts_with(kind), "{body}: {report}");
        assert_eq!(report, run(body, true).unwrap_err());
    }
}
