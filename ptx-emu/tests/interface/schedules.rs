//! Seeds, several cores, and polling.

use ptx_emu::{Emulator, FaultKind, Options};

use crate::{assert_has, kernel, launch, run};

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
