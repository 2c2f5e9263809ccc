//! Blocks that talk through global memory give on several cores what they give on one.

use ptx_emu::{Emulator, Error, FaultKind, Launch, Options};

const BLOCKS: u32 = 40;
const THREADS: u32 = 64;
const WORDS: usize = 4096;

/// `x` is a hash of `id`, and takes longer in some blocks than in others. `own` is the thread's word
/// of `out`, and `lone` holds for the first thread of each block.
fn kernel(body: &str) -> String {
    format!(
        ".version 9.0 .target sm_90a .address_size 64
         .entry k(.param .u64 counters, .param .u64 results) {{
            .reg .b64 count, out, own, a; .reg .b32 id, b, t, x, n, r<4>; .reg .pred p, lone;
            ld.param.u64 count, [counters]; ld.param.u64 out, [results];
            mov.u32 b, %ctaid.x; mov.u32 t, %tid.x; setp.eq.u32 lone, t, 0;
            mad.lo.u32 id, b, {THREADS}, t; mad.wide.u32 own, id, 4, out;
            rem.u32 n, b, 3; mad.lo.u32 n, n, 300, 300; mov.u32 x, id;
         hash:
            mad.lo.u32 x, x, 1664525, 1013904223; sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra hash;
            {body}
         }}"
    )
}

#[derive(Debug, PartialEq)]
struct Run {
    steps: Result<u64, String>,
    counters: Vec<u32>,
    results: Vec<u32>,
}

/// Also gives the memory that it took, or its fault.
fn run(body: &str, options: Options) -> (Run, Result<u64, Error>) {
    let mut emulator = Emulator::new(options);
    let module = emulator.load(&kernel(body)).unwrap();
    let buffers = [(); 2].map(|()| emulator.allocate(4 * WORDS).unwrap());
    let [first, second] = buffers.map(u64::to_le_bytes);
    let launch = Launch::new([BLOCKS, 1, 1], [THREADS, 1, 1]);
    let outcome = emulator.launch(&module, "k", &launch, &[&first, &second]);
    let [counters, results] = buffers.map(|buffer| {
        let mut words = vec![[0; 4]; WORDS];
        emulator.read(buffer, words.as_flattened_mut()).unwrap();
        words.into_iter().map(u32::from_le_bytes).collect()
    });
    let steps = (outcome.as_ref().map(|it| it.steps)).map_err(Error::to_string);
    (
        Run {
            steps,
            counters,
            results,
        },
        outcome.map(|it| it.memory),
    )
}

/// The runs under two seeds, which are the same on one core and on three, with and without checks.
fn runs(body: &str, keeps_cores: bool) -> [Run; 2] {
    [0, 5].map(|seed| {
        let on = |threads| Options::default().seed(seed).threads(threads);
        let (one, memory) = run(body, on(1));
        let (several, more_memory) = run(body, on(3));
        assert_eq!(several, one, "seed {seed}");
        assert_eq!(run(body, on(3).checks(false)).0, one, "seed {seed}");
        // Only a run that has stayed on several cores has kept what it overwrote.
        assert_eq!(
            more_memory.unwrap() > memory.unwrap(),
            keeps_cores,
            "seed {seed}"
        );
        one
    })
}

#[test]
fn tickets_are_drawn_in_the_same_order() {
    let [ordered, seeded] = runs(
        "atom.global.add.u32 r0, [count], 1; st.global.u32 [own], r0;",
        true,
    );
    let all = Vec::from_iter(0..BLOCKS * THREADS);
    assert_eq!(ordered.results[..all.len()], all);
    let mut tickets = seeded.results[..all.len()].to_vec();
    assert!(
        tickets
            .chunks(64)
            .zip(all.chunks(64))
            .any(|(a, b)| a.iter().min() != b.first())
    );
    tickets.sort();
    assert_eq!(tickets, all);
}

#[test]
fn work_after_the_last_atomic_is_shared_too() {
    let body = "atom.global.exch.b32 r0, [count], x; mov.u32 n, 500;
        more: mad.lo.u32 r0, r0, 69069, 1; sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra more;
        st.global.u32 [own], r0;";
    let [ordered, seeded] = runs(body, true);
    assert_ne!(ordered.results, seeded.results);
}

#[test]
fn a_loop_of_swaps_retries_as_often() {
    let body = "@!lone ret; mov.u32 n, 0; add.u64 a, count, 4; ld.global.u32 r0, [a];
        retry: mov.u32 r1, r0; mad.lo.u32 r2, r1, 31, x; atom.global.cas.b32 r0, [count+4], r1, r2;
        add.u32 n, n, 1; setp.ne.u32 p, r0, r1; @p bra retry; st.global.u32 [own], n;";
    let [ordered, _] = runs(body, true);
    assert_eq!(ordered.results.iter().sum::<u32>(), BLOCKS);
}

/// The block that draws the last ticket sums the first word of each.
fn last_block_sums(fence: &str) -> String {
    format!(
        "@!lone ret; st.global.u32 [own], b; {fence} atom.global.add.u32 r0, [count], 1; {fence}
         setp.ne.u32 p, r0, {BLOCKS} - 1; @p ret; mov.u32 r1, 0; mov.u32 n, 0;
         sum: mad.wide.u32 a, n, 4 * {THREADS}, out; ld.global.u32 r2, [a]; add.u32 r1, r1, r2;
         add.u32 n, n, 1; setp.ne.u32 p, n, {BLOCKS}; @p bra sum; st.global.u32 [count+4], r1;"
    )
}

#[test]
fn what_one_core_releases_another_acquires() {
    for run in runs(&last_block_sums("fence.acq_rel.gpu;"), true) {
        assert_eq!(run.counters[..2], [BLOCKS, (0..BLOCKS).sum()]);
    }
}

#[test]
fn a_race_is_reported_as_on_one_core() {
    let [one, several] =
        [1, 3].map(|threads| run(&last_block_sums(""), Options::default().threads(threads)));
    assert_eq!(several.0, one.0);
    assert!(matches!(several.1, Err(Error::Fault(fault)) if fault.kind == FaultKind::Race));
}

#[test]
fn blocks_that_wait_for_later_ones_go_back_to_one_core() {
    let body = format!(
        "ld.global.u32 r1, [own]; add.u32 r1, r1, 1; st.global.u32 [own], r1; @lone red.global.add.u32 [count], 1;
         wait: ld.volatile.global.u32 r0, [count]; setp.ne.u32 p, r0, {BLOCKS}; @p bra wait;"
    );
    for run in runs(&body, false) {
        // The first try has been undone.
        assert_eq!(run.results.iter().sum::<u32>(), BLOCKS * THREADS);
    }
}
