//! The limits of steps, memory, stacks and cooperative launches.

use ptx_emu::{Emulator, Error, Launch};

use crate::{assert_has, kernel, launch, refusal, run};

#[test]
fn limits_end_runaway_kernels() {
    let forever = kernel("", "again: add.u32 r0, r0, 1; bra again;");
    let error = run(&forever, launch(50, 64), |options| {
        options.step_limit = 10_000
    })
    .unwrap_err();
    assert!(
        matches!(&error, Error::StepLimit { limit: 10_000, site } if site.ptx_line == 3),
        "{error}"
    );

    let greedy = kernel("", ".local .b32 all[100000]; st.local.u32 [all+399996], t;");
    let error = run(&greedy, launch(1, 64), |options| {
        options.memory_limit = 1 << 22
    })
    .unwrap_err();
    assert!(
        matches!(
            error,
            Error::MemoryLimit {
                purpose: "stacks",
                ..
            }
        ),
        "{error}"
    );
    let error = Emulator::default().allocate(usize::MAX).unwrap_err();
    assert!(matches!(error, Error::MemoryLimit { .. }), "{error}");
}

#[test]
fn a_grid_barrier_needs_every_block_to_fit() {
    let ptx = kernel(
        "",
        "red.global.add.u32 [out], 1; mov.u32 r1, %nctaid.x;
         again: ld.volatile.global.u32 r0, [out]; setp.lt.u32 p, r0, r1; @p bra again;",
    );
    let alone_on_its_multiprocessor = |blocks| launch(blocks, 1).shared_bytes(120 << 10);
    assert_eq!(
        run(&ptx, alone_on_its_multiprocessor(132), |_| {}).unwrap()[0],
        132
    );
    assert_has(
        &refusal(&ptx, alone_on_its_multiprocessor(135)),
        "3 more blocks cannot start",
    );
}

#[test]
fn a_cooperative_launch_must_fit_on_the_gpu() {
    let ptx = kernel("", "mov.u32 r0, %envreg2; setp.eq.u32 p, r0, 0; @p trap;");
    for (launch, most) in [
        (
            &(|blocks| launch(blocks, 1024)) as &dyn Fn(u32) -> Launch,
            264,
        ),
        (&|blocks| launch(blocks, 1).shared_bytes(120 << 10), 132),
        (&|blocks| launch(blocks, 256).registers(80), 396),
    ] {
        run(&ptx, launch(most).cooperative(), |_| {}).unwrap();
        assert_has(
            &refusal(&ptx, launch(most + 1).cooperative()),
            &format!("at most {most} of them"),
        );
    }
    assert_has(&refusal(&ptx, launch(1, 1)), "needs a cooperative launch");
}

#[test]
fn the_stack_limit_is_the_launchs_the_devices_or_the_modules() {
    let descend =
        ".func (.reg .b32 y) descend(.reg .b32 x) { .reg .pred p; .reg .b32 z; mov.u32 y, 0;
        setp.eq.u32 p, x, 0; @p ret; sub.u32 z, x, 1; call (y), descend, (z); add.u32 y, y, x; }";
    let body = "mov.u32 r0, 1000; call (r1), descend, (r0); st.u32 [out], r1;";
    let (ptx, one) = (kernel(descend, body), launch(1, 1));
    assert_has(&refusal(&ptx, one), "overflows its 1024 bytes");
    assert_has(
        &refusal(&ptx, one.stack_bytes(8192)),
        "overflows its 8192 bytes",
    );
    assert_has(
        &refusal(&ptx, one.stack_bytes(1 << 20)),
        "the most is 523264",
    );
    let asks = format!(".global .u32 {} = 16384; {descend}", ptx_abi::stack::LIMIT);
    for out in [
        run(&ptx, one.stack_bytes(16384), |_| {}),
        run(&ptx, one, |options| options.stack_limit = 16384),
        run(&kernel(&asks, body), one, |_| {}),
    ] {
        assert_eq!(out.unwrap()[0], 500_500);
    }
    assert_has(
        &refusal(&kernel("", "alloca.u64 w0, 2000;"), one),
        "overflows its 1024 bytes",
    );
}

/// An H200 hangs on such a kernel.
#[test]
fn a_warpgroup_waits_for_registers_that_no_other_gives_up() {
    for directives in [".maxnreg 64", ".maxntid 256 .minnctapersm 4"] {
        let outcome = |kept: u32| {
            let body = format!(
                "setp.lt.u32 p, t, 128; @p setmaxnreg.inc.sync.aligned.u32 88;
                 @!p setmaxnreg.dec.sync.aligned.u32 {kept}; bar.sync 0;"
            );
            let ptx = kernel("", &body).replace("buffer) {", &format!("buffer) {directives} {{"));
            run(&ptx, launch(2, 256), |_| {})
        };
        outcome(40).unwrap();
        assert_has(&outcome(48).unwrap_err().to_string(), "give up registers");
    }
}
