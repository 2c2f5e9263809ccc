//! What the checks report, and what they let pass.

use ptx_emu::{Emulator, Options};

use crate::{RARE_FORMS, assert_has, kernel, launch, run};

#[test]
fn atomics_that_ptxas_gets_wrong_in_another_block_are_reported() {
    let outcome = |operation: &str, rank: u32| {
        let body = format!(
            "mov.u32 r0, cell; mov.u64 w0, 1; st.shared.u64 [cell], 0;
             barrier.cluster.arrive; barrier.cluster.wait;
             mov.u32 r1, %ctaid.x; setp.eq.u32 p, r1, 0; mapa.shared::cluster.u32 r0, r0, {rank};
             @p red.shared::cluster.{operation};
             barrier.cluster.arrive; barrier.cluster.wait;"
        );
        let ptx = kernel(".shared .b64 cell;", &body);
        run(&ptx, launch(2, 1).cluster([2, 1, 1]), |_| {})
    };
    for (operation, words) in [
        ("max.u64 [r0], w0", "a plain load and store"),
        ("add.noftz.bf16x2 [r0], r1", "as one integer"),
    ] {
        outcome(operation, 0).unwrap();
        assert_has(&outcome(operation, 1).unwrap_err().to_string(), words);
    }
    outcome("add.u64 [r0], w0", 1).unwrap();
    outcome("max.u32 [r0], r1", 1).unwrap();
}

#[test]
fn garbage_may_choose_between_computations_whose_result_is_dropped() {
    let outcome = |path: &str, stored: &str| {
        let body = format!(
            ".local .b32 cell; ld.local.u32 r0, [cell]; setp.ne.u32 p, r0, 0; mov.u32 r1, 1; @p bra done;
             {path} done: setp.eq.u32 q, t, 99; selp.b32 r2, r1, 5, q; st.u32 [own], {stored};"
        );
        run(&kernel(RARE_FORMS.0, &body), launch(1, 32), |_| {}).map_err(|error| error.to_string())
    };
    let computes = "call (r1), triple, (r0);";
    assert_eq!(outcome(computes, "r2").unwrap()[0], 5);
    assert_has(
        &outcome(computes, "r1").unwrap_err(),
        "is stored to global memory",
    );
    assert_has(
        &outcome("st.u32 [own], 0;", "r2").unwrap_err(),
        "decides a branch",
    );
}

#[test]
fn garbage_does_not_spoil_what_all_its_paths_agree_on() {
    let outcome = |[first, second]: [&str; 2]| {
        let body = format!(
            ".local .b32 cell; ld.local.u32 r0, [cell]; setp.ne.u32 p, r0, 0; mov.u32 r1, 1; @p bra other;
             {first} bra done; other: {second} done: st.u32 [own], r1;"
        );
        run(&kernel("", &body), launch(1, 32), |_| {}).map_err(|error| error.to_string())
    };
    let (copy, count) = ("mov.u32 r1, t;", "add.u32 r1, r1, 1;");
    let through = |reg| format!("shl.b32 {reg}, t, 1; add.u32 r1, {reg}, r1;");
    assert_eq!(outcome([copy; 2]).unwrap()[3], 3);
    assert_eq!(outcome([count; 2]).unwrap()[3], 2);
    assert_eq!(outcome([&through("r2"), &through("r3")]).unwrap()[3], 7);
    for paths in [
        [copy, ""],
        [count, "sub.u32 r1, r1, 1;"],
        [count, &count.repeat(2)],
        ["mov.u32 r1, r0;"; 2],
        [
            count,
            "again: add.u32 r1, r1, 1; setp.lt.u32 q, r1, t; @q bra again;",
        ],
    ] {
        assert_has(&outcome(paths).unwrap_err(), "is stored to global memory");
    }
}

#[test]
fn the_bytes_of_a_merged_load_that_nothing_uses_do_not_race() {
    for (load, unused) in [
        (
            "ld.v4.u32 {r0, r1, r2, r3}, [out]; add.u32 r4, r0, r1; add.u32 r4, r4, r2;",
            12,
        ),
        (
            "ld.v2.u64 {w0, w1}, [out]; mov.b64 {r0, r1}, w0; cvt.u32.u64 r2, w1; add.u32 r4, r0, r2;",
            12,
        ),
        (
            "ld.u32 r0, [out]; prmt.b32 r1, r0, 0, 0x7770; bfe.u32 r2, r0, 8, 16; add.u32 r4, r1, r2;",
            3,
        ),
    ] {
        let outcome = |offset: u32| {
            let body = format!(
                "setp.eq.u32 p, t, 0; @p bra reader; st.u8 [out+{offset}], 1; exit;
                 reader: {load} st.u32 [out+64], r4;"
            );
            run(&kernel("", &body), launch(1, 2), |_| {})
        };
        outcome(unused).unwrap();
        assert_has(&outcome(unused - 1).unwrap_err().to_string(), "race");
    }
}

#[test]
fn a_swap_of_one_byte_touches_no_other() {
    let mut emulator = Emulator::new(Options::default().footprint(true));
    let body =
        "{ .reg .b64 __ptx_byte_address; cvt.u64.u32 w0, t; add.u64 __ptx_byte_address, out, w0;
        and.b64 w1, __ptx_byte_address, -4; atom.global.cas.b32 r0, [w1], 0, 0x04030201; }";
    let (module, out) = (
        emulator.load(&kernel("", body)).unwrap(),
        emulator.allocate(3).unwrap(),
    );
    emulator
        .launch(&module, "k", &launch(1, 3), &[&out.to_le_bytes()])
        .unwrap();
    let mut bytes = [0; 3];
    emulator.read(out, &mut bytes).unwrap();
    assert_eq!(bytes, [1, 2, 3]);
    assert_eq!(
        emulator.footprint().atomics,
        std::slice::from_ref(&(out..out + 3))
    );
    emulator.name_allocation(out, "flags");
    let error = emulator
        .launch(&module, "k", &launch(1, 4), &[&out.to_le_bytes()])
        .unwrap_err();
    assert_has(&error.to_string(), "offset 3 of buffer `flags`");
}

#[test]
fn a_pointer_keeps_its_origin_when_it_is_shuffled_in_halves() {
    for join in [
        "bfi.b64 w0, w1, w0, 32, 32;",
        "shl.b64 w1, w1, 32; or.b64 w0, w0, w1;",
    ] {
        let outcome = |offset: u32| {
            let body = format!(
                "cvta.shared.u64 w0, near; shr.u64 w1, w0, 32; cvt.u32.u64 r0, w0; cvt.u32.u64 r1, w1;
                 shfl.sync.bfly.b32 r0, r0, 1, 31, -1; shfl.sync.bfly.b32 r1, r1, 1, 31, -1;
                 cvt.u64.u32 w0, r0; cvt.u64.u32 w1, r1; {join}
                 st.shared.u32 [far], 0; st.u32 [w0+{offset}], 0;"
            );
            run(
                &kernel(".shared .b32 near[4], far[1024];", &body),
                launch(1, 32),
                |_| {},
            )
        };
        outcome(12).unwrap();
        assert_has(
            &outcome(2048).unwrap_err().to_string(),
            "its address comes from",
        );
    }
}

/// Launches each body in turn, on an allocation of which the host has written only the first word.
fn on_new_memory(bodies: &[&str], options: Options) -> Result<(), String> {
    let mut emulator = Emulator::new(options);
    let out = emulator.allocate(4 * 4099).unwrap();
    emulator.mark_unwritten(out).unwrap();
    emulator.write(out, &[0; 4]).unwrap();
    for body in bodies {
        let body = format!("mov.u32 r0, %ctaid.x; mad.wide.u32 own, r0, 256, own; {body}");
        let module = emulator.load(&kernel("", &body)).unwrap();
        let outcome = emulator.launch(&module, "k", &launch(64, 64), &[&out.to_le_bytes()]);
        outcome.map_err(|error| error.to_string())?;
    }
    Ok(())
}

#[test]
fn new_global_memory_is_unwritten_until_something_writes_it() {
    let clear = "st.global.u32 [own+8], 0;";
    let add = "ld.global.u32 r1, [own+8]; add.u32 r1, r1, t; st.global.u32 [own+8], r1;";
    let branch = "ld.global.u32 r1, [own+12]; setp.eq.u32 p, r1, 7; @p trap;";
    let cases: [(&[&str], _); 9] = [
        (&[add], Some("or that nothing has written")),
        (&[clear, add], None),
        (&["st.global.u16 [own+8], 0;", add], Some("is stored")),
        (&[clear, branch], Some("decides a branch")),
        (&["ld.global.u32 r1, [own+8];"], None),
        (&["red.global.add.u32 [out], 1;"], None),
        (&["red.global.add.u32 [out+4], 1;"], Some("atomic updates")),
        (&["red.global.or.b32 [own+8], 1;", add], None),
        (&["atom.global.exch.b32 r1, [own+8], 1;", add], None),
    ];
    for (bodies, words) in cases {
        // Several cores and several schedules both undo a launch, and run it again.
        for options in [Options::default(), Options::default().schedules(3)] {
            match (on_new_memory(bodies, options), words) {
                (Err(report), Some(words)) => assert_has(&report, words),
                (outcome, _) => assert!(
                    outcome.is_ok() && words.is_none(),
                    "{bodies:?}: {outcome:?}"
                ),
            }
        }
    }
    on_new_memory(&[add], Options::default().checks(false)).unwrap();
}
