//! The emulator on PTX written by hand: what compilers rarely emit, limits, and bad input.

use ptx_emu::tensor_map::{Element, Fill, Interleave, Layout, Swizzle, TensorMap, Window};
use ptx_emu::{Emulator, Error, FaultKind, Launch, Options};

const HEADER: &str = ".version 9.0 .target sm_90a .address_size 64\n";
const WORDS: usize = 4096;

/// The body starts on line 3. `out` is the buffer, `t` the thread and `own` its word.
fn kernel(before: &str, body: &str) -> String {
    format!(
        "{HEADER}{before} .entry k(.param .u64 buffer) {{ .reg .b64 out, own, w<4>; \
         .reg .b32 t, r<8>; .reg .pred p, q; ld.param.u64 out, [buffer]; mov.u32 t, %tid.x; \
         mad.wide.u32 own, t, 4, out;\n{body} }}"
    )
}

fn launch(blocks: u32, threads: u32) -> Launch {
    Launch::new([blocks, 1, 1], [threads, 1, 1])
}

fn run(ptx: &str, launch: Launch, configure: impl Fn(&mut Options)) -> Result<Vec<u32>, Error> {
    let mut emulator = Emulator::default();
    configure(emulator.options_mut());
    let (module, out) = (emulator.load(ptx)?, emulator.allocate(4 * WORDS)?);
    emulator.launch(&module, "k", &launch, &[&out.to_le_bytes()])?;
    let mut words = vec![[0; 4]; WORDS];
    emulator.read(out, words.as_flattened_mut())?;
    Ok(words.into_iter().map(u32::from_le_bytes).collect())
}

fn refusal(ptx: &str, launch: Launch) -> String {
    run(ptx, launch, |_| {}).unwrap_err().to_string()
}

#[track_caller]
fn assert_has(message: &str, words: &str) {
    assert!(message.contains(words), "no `{words}` in: {message}");
}

const RARE_FORMS: (&str, &str) = (
    ".func (.reg .b32 y) triple(.reg .b32 x) { mul.lo.u32 y, x, 3; }
     .global .u32 grid[][2] = {{1, 2}, {3}}; .const .f32 half = 0.5;
     .shared .align 16 .b8 tile[512]; .shared .b64 bar;",
    ".reg .v2 .b32 pair; .reg .b128 wide;
     rem.u32 r0, t, 3;
     jumps: .branchtargets first, second, third;
     brx.idx r0, jumps;
     first: call (r1), triple, (t); bra done;
     second: ld.global.v2.u32 pair, [grid+8]; add.u32 r1, pair.x, pair.y; bra done;
     third: { .reg .b32 t; ld.const.f32 t, [half]; mul.f32 t, t, 14.0; cvt.rni.u32.f32 r1, t; }
     done: activemask.b32 r2;
     mov.b128 wide, {r1, r2, t, 9}; mov.b128 {w0, w1}, wide; mov.b64 {r3, r4}, w0;
     add.cc.u32 r5, r4, 1; addc.u32 r3, r3, 0;
     setp.eq.u32 p, t, 0;
     @p mbarrier.init.shared.b64 [bar], 1;
     @p mbarrier.arrive.expect_tx.shared.b64 _, [bar], 512;
     @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [out+512], 512, [bar];
     bar.sync 0;
     wait: mbarrier.try_wait.parity.shared.b64 q, [bar], 0; @!q bra wait;
     ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r6}, [tile];
     shfl.sync.bfly.b32 r6|q, r6, 1, 31, -1;
     atom.global.add.u32 r7, [out+2048], r6;
     st.global.u32 [own], r3;",
);

#[test]
fn tables_vectors_and_register_parameters_work_and_lanes_reconverge() {
    let out = run(&kernel(RARE_FORMS.0, RARE_FORMS.1), launch(1, 32), |_| {}).unwrap();
    // The carry is 1 only if `activemask` saw the whole warp.
    let expected: Vec<_> = (0..32).map(|t| [3 * t, 3, 7][t as usize % 3] + 1).collect();
    assert_eq!(out[..32], expected);
}

#[test]
fn a_function_has_constants_and_globals_of_its_own() {
    let body = ".const .u32 value[2] = {5, 6}; ld.const.u32 r0, [value+4];
        { .global .u32 value = 70; ld.global.u32 r1, [value]; }
        ld.const.u32 r2, [value]; st.global.v4.u32 [out], {r0, r1, r2, 0};";
    let out = run(
        &kernel(".const .u32 value = 9;", body),
        launch(1, 1),
        |_| {},
    )
    .unwrap();
    assert_eq!(out[..3], [6, 70, 5]);
}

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
fn meaningless_ptx_is_refused_with_its_line() {
    for (body, words) in [
        ("add.u32 r0, r1", "line 3: expected `,` or `;`"),
        (
            "\nfrobnicate.u32 r0;",
            "line 4: there is no instruction `frobnicate.u32`",
        ),
        ("add.u32 r0, r8, 1;", "line 3: `r8` is not declared"),
        ("bra nowhere;", "no label `nowhere`"),
        (
            "ld.global.v2.u32 r0, [out];",
            "has 1 parts, but 2 are needed",
        ),
        ("st.global.sideways.u32 [out], t;", "cannot take .sideways"),
        (".local .b8 big[600000];", "does not fit"),
        (
            "suld.p.1d.b32.trap {r0}, [out, {t}];",
            "line 3: `suld.p.1d.b32.trap` is not emulated",
        ),
    ] {
        assert_has(&refusal(&kernel("", body), launch(1, 1)), words);
    }
}

#[test]
fn launches_that_a_gpu_would_refuse_are_refused() {
    let plain = kernel(".shared .b8 tile[1024];", "st.shared.u32 [tile], t;");
    let with = |directive: &str| plain.replace(") {", &format!(") {directive} {{"));
    for (ptx, launch, words) in [
        (&plain, launch(0, 1), "the grid is [0, 1, 1]"),
        (&plain, Launch::new([1; 3], [32, 33, 1]), "1056 threads"),
        (
            &plain,
            launch(1, 1).shared_bytes(227 << 10),
            "233472 bytes of shared memory",
        ),
        (
            &plain,
            launch(3, 1).cluster([2, 1, 1]),
            "no multiple of the cluster",
        ),
        (&with(".maxntid 64"), launch(1, 65), "allows 64"),
        (&with(".reqntid 64"), launch(1, 32), "requires [64, 1, 1]"),
        (
            &with(".explicitcluster"),
            launch(1, 32),
            "needs a cluster size",
        ),
        (
            &plain.replace(" k(", " other("),
            launch(1, 1),
            "the module has [\"other\"]",
        ),
        (
            &plain.replace("buffer)", "buffer, .param .u8 more)"),
            launch(1, 1),
            "takes 2 arguments",
        ),
        (
            &plain.replace(".u64 buffer", ".u32 buffer"),
            launch(1, 1),
            "must have 4 bytes, but has 8",
        ),
    ] {
        assert_has(&refusal(ptx, launch), words);
    }
}

#[test]
fn the_host_cannot_reach_memory_that_is_not_there() {
    let mut emulator = Emulator::default();
    let module = emulator
        .load(&kernel(".const .u16 pair[2] = {1, 2};", "st.u32 [out], t;"))
        .unwrap();
    let (address, size) = module.global("pair").unwrap();
    emulator.write(address + 1, &[7, 8]).unwrap();
    let mut bytes = vec![0; size];
    emulator.read(address, &mut bytes).unwrap();
    assert_eq!(bytes, [1, 7, 8, 0]);

    let buffer = emulator.allocate(10).unwrap();
    let error = emulator.write(buffer + 8, &[0; 3]).unwrap_err();
    assert_has(&error.to_string(), "offset 8 of an allocation of 10 bytes");
    emulator.free(buffer).unwrap();
    assert!(emulator.free(buffer).is_err());
    for (pointer, words) in [
        (buffer, "freed"),
        (address, "read-only"),
        (0, "in no allocation"),
    ] {
        let error = emulator.launch(&module, "k", &launch(1, 1), &[&pointer.to_le_bytes()]);
        assert_has(&error.unwrap_err().to_string(), words);
    }
    let error = Emulator::default().launch(&module, "k", &launch(1, 1), &[&[0; 8]]);
    assert_has(&error.unwrap_err().to_string(), "another emulator");
}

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
fn a_seed_fixes_the_order_and_another_changes_it() {
    let tickets = kernel(
        "",
        "atom.global.add.u32 r0, [out], 1; mov.u32 r1, %ctaid.x; mad.wide.u32 own, r1, 512, own;
         st.global.u32 [own+4], r0;",
    );
    let order = |seed| run(&tickets, launch(6, 128), |options| options.seed = seed).unwrap();
    assert_eq!(order(0)[1..=768], (0..768).collect::<Vec<_>>());
    assert_eq!(order(5), order(5));
    assert!(order(5) != order(0) && order(5) != order(6));
}

#[test]
fn a_race_between_cores_is_reported_as_on_one() {
    // A block that finds its word already counted traps, which shows any run that was not undone.
    let ptx = kernel(
        "",
        "mov.u32 r0, %ctaid.x; mad.wide.u32 own, r0, 4, out; ld.global.u32 r1, [own];
         setp.ne.u32 p, r1, 0; @p trap; st.global.u32 [own], 1;
         setp.ge.u32 p, r0, 900; @p st.global.u32 [out+16000], r0;",
    );
    let report =
        |threads| run(&ptx, launch(2000, 1), |options| options.threads = threads).unwrap_err();
    let fault = report(1).fault().unwrap().clone();
    assert_eq!((fault.kind, fault.site.block[0]), (FaultKind::Race, 901));
    assert_eq!(fault.other.unwrap().block[0], 900);
    (0..5).for_each(|_| assert_eq!(report(4), report(1)));
}

#[test]
fn reductions_on_several_cores_come_in_the_order_of_one() {
    // A sum that depends on its order, and a word of the block's own that it reads back.
    let body = "mov.u32 r0, %ctaid.x; mad.lo.u32 r1, r0, 7919, t; mul.lo.u32 r1, r1, r1; cvt.rn.f32.s32 r1, r1;
        atom.global.add.f32 r2, [out], r1; mad.wide.u32 w0, r0, 4, out; red.global.add.u32 [w0+4], t;
        bar.sync 0; setp.eq.u32 p, t, 0; @p ld.global.u32 r3, [w0+4]; @p st.global.u32 [w0+8000], r3;";
    let sums = |body: &str, threads| {
        run(&kernel("", body), launch(500, 64), |options| {
            options.threads = threads
        })
    };
    let one = sums(body, 1).unwrap();
    let terms = (0..500u32)
        .flat_map(|block| (0..64).map(move |t| (block * 7919 + t).wrapping_pow(2) as i32 as f32));
    assert_eq!(f32::from_bits(one[0]), terms.sum::<f32>());
    assert_eq!(one[2000..2500], [2016; 500]);
    (0..3).for_each(|_| assert!(sums(body, 4).unwrap() == one));
    // The last block cannot know that the others have added theirs.
    let early = format!("{body} setp.eq.and.u32 p, r0, 499, p; @p ld.global.u32 r3, [out];");
    assert_has(
        &sums(&early, 4).unwrap_err().to_string(),
        "this read after an earlier atomic write",
    );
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

#[test]
fn many_schedules_find_the_seed_that_fails() {
    let ticket = "atom.global.add.u32 r0, [out], 1; setp.ne.u32 p, r0, t;";
    let (assumes_order, fair) = (
        kernel("", &format!("{ticket} @p trap;")),
        kernel("", ticket),
    );
    run(&assumes_order, launch(1, 64), |_| {}).unwrap();
    let error = run(&assumes_order, launch(1, 64), |options| {
        options.schedules = 20
    })
    .unwrap_err();
    let seed = error.fault().unwrap().site.seed;
    assert_has(&error.to_string(), &format!("with seed {seed}"));
    assert_eq!(
        run(&assumes_order, launch(1, 64), |options| options.seed = seed),
        Err(error)
    );
    assert_eq!(
        run(&fair, launch(1, 64), |options| options.schedules = 20).unwrap()[0],
        64
    );
}

#[test]
fn polling_is_a_deadlock_only_if_it_cannot_give_up() {
    let padding = "add.u32 r2, r2, 1;".repeat(100);
    let ptx = kernel(
        "",
        &format!(
            "again: ld.volatile.global.u32 r0, [out]; {padding} add.u32 r1, r1, 1;
         setp.eq.u32 p, r0, 0; setp.lt.and.u32 p, r1, 90000, p; @p bra again;"
        ),
    );
    run(&ptx, launch(1, 1), |_| {}).unwrap();
    let error = run(&ptx, launch(1, 1), |options| options.step_limit = 100_000).unwrap_err();
    assert_has(&error.to_string(), "if a loop would give up later");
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
fn a_footprint_has_what_all_cores_read_and_wrote() {
    let body = "mov.u32 r0, %ctaid.x; mad.wide.u32 own, r0, 256, own; ld.u32 r1, [out+8000]; st.u32 [own], r1;";
    let mut emulator = Emulator::new(Options::default().footprint(true).threads(2));
    let (module, out) = (
        emulator.load(&kernel("", body)).unwrap(),
        emulator.allocate(8004).unwrap(),
    );
    emulator
        .launch(&module, "k", &launch(20, 40), &[&out.to_le_bytes()])
        .unwrap();
    let rows = Vec::from_iter((0..20).map(|block| out + 256 * block..out + 256 * block + 160));
    assert_eq!(emulator.footprint().writes, rows);
    assert_eq!(
        emulator.footprint().reads,
        std::slice::from_ref(&(out + 8000..out + 8004))
    );
}

#[test]
fn tensor_maps_are_checked_as_the_driver_checks_them() {
    let good = Layout {
        element: Element::U16,
        address: 0x1000,
        dimensions: vec![64, 16, 4],
        strides: vec![128, 2048],
        element_strides: vec![1; 3],
        interleave: Interleave::None,
        swizzle: Swizzle::None,
        fill: Fill::Zero,
        window: Window::Tiled {
            size: vec![256, 228, 2],
        },
    };
    TensorMap::encode(&good).unwrap();
    let boxed = |size: &[u32]| Layout {
        window: Window::Tiled { size: size.into() },
        ..good.clone()
    };
    for (layout, words) in [
        (
            Layout {
                address: 8,
                ..good.clone()
            },
            "no multiple of 16",
        ),
        (
            Layout {
                strides: vec![100, 2048],
                ..good.clone()
            },
            "strides",
        ),
        (
            Layout {
                dimensions: vec![],
                ..good.clone()
            },
            "the rank is 0",
        ),
        (
            Layout {
                swizzle: Swizzle::Bytes128,
                ..good.clone()
            },
            "the swizzle spans 128",
        ),
        (
            Layout {
                fill: Fill::Nan,
                ..good.clone()
            },
            "only floats",
        ),
        (boxed(&[3, 1, 1]), "has 6 bytes"),
        (boxed(&[256, 256, 2]), "262144 bytes"),
    ] {
        assert_has(&TensorMap::encode(&layout).unwrap_err().to_string(), words);
    }
}

/// Swaps words, drops them, and puts in awkward numbers. Any answer will do but a panic.
#[test]
fn damaged_kernels_never_panic() {
    let ptx = kernel(RARE_FORMS.0, RARE_FORMS.1);
    let is_mark = |c: char| " ,;.[]{}()+".contains(c);
    let words: Vec<_> = ptx[HEADER.len()..].split_inclusive(is_mark).collect();
    let numbers = [
        "0",
        "-1",
        "4294967295",
        "9223372036854775807",
        "_",
        "{}",
        "%tid",
    ];
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(7), [0; 3]);
    for _ in 0..8000 {
        let mut damaged: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
        for _ in 0..random.usize(1..3) {
            let other = match random.bool() {
                true => numbers[random.usize(..numbers.len())],
                false => words[random.usize(..words.len())].trim_end_matches(is_mark),
            };
            let word = &mut damaged[random.usize(..words.len())];
            *word = other.to_owned() + &word[word.len() - 1..];
        }
        let limit =
            |options: &mut Options| (options.step_limit, options.memory_limit) = (2000, 1 << 24);
        outcomes[match run(
            &(HEADER.to_owned() + &damaged.concat()),
            launch(1, 32),
            limit,
        ) {
            Ok(_) => 0,
            Err(Error::Fault(_)) => 1,
            Err(_) => 2,
        }] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 10), "{outcomes:?}");
}
