//! The emulator beside the same work in scalar Rust, and at ten times the grid.

use std::hint::black_box;
use std::time::Instant;

use ptx_emu::{Emulator, Launch, Options};

const THREADS: u32 = 256;

/// Each thread hashes its word `rounds` times over.
const HASH: &str = ".version 9.0 .target sm_90a .address_size 64
.entry hash(.param .u64 from, .param .u64 to, .param .u32 rounds) {
    .reg .b64 a<4>; .reg .b32 r<8>, x, left; .reg .pred more;
    mov.u32 r0, %ctaid.x; mov.u32 r1, %ntid.x; mov.u32 r2, %tid.x; mad.lo.s32 r3, r0, r1, r2;
    ld.param.u64 a0, [from]; mad.wide.u32 a1, r3, 4, a0; ld.global.u32 x, [a1];
    ld.param.u32 left, [rounds];
again:
    shr.u32 r4, x, 16; xor.b32 r5, r4, x; mul.lo.s32 r6, r5, 0x7FEB352D;
    shr.u32 r4, r6, 15; xor.b32 r5, r4, r6; mad.lo.s32 x, r5, 0x846CA68B, left;
    add.s32 left, left, -1; setp.ne.s32 more, left, 0; @more bra again;
    ld.param.u64 a2, [to]; mad.wide.u32 a3, r3, 4, a2; st.global.u32 [a3], x;
}";

fn hash(mut x: u32, rounds: u32) -> u32 {
    for left in (1..=rounds).rev() {
        x = (x ^ x >> 16).wrapping_mul(0x7FEB_352D);
        x = (x ^ x >> 15).wrapping_mul(0x846C_A68B).wrapping_add(left);
    }
    x
}

/// The least time of each, in seconds, of at least five runs and as many more as fit in a second.
/// They take turns, so that other work on the machine slows all alike.
fn times<const N: usize>(mut works: [&mut dyn FnMut(); N]) -> [f64; N] {
    let (begun, mut least) = (Instant::now(), [f64::INFINITY; N]);
    for _ in (0..).take_while(|&runs| runs < 5 || begun.elapsed().as_secs() < 1) {
        for (work, least) in works.iter_mut().zip(&mut least) {
            let start = Instant::now();
            work();
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    least
}

/// The time on the emulator and natively, and the bytes that the emulator used.
fn measure(blocks: u32, rounds: u32, options: Options) -> (f64, f64, u64) {
    let input: Vec<_> = (0..blocks * THREADS).collect();
    let mut expected = vec![0; input.len()];
    let mut natively = || {
        // `black_box` keeps the loop scalar.
        let pairs = expected.iter_mut().zip(&input);
        pairs.for_each(|(to, &from)| *to = hash(black_box(from), black_box(rounds)));
    };

    let mut emulator = Emulator::new(options);
    let module = emulator.load(HASH).unwrap();
    let bytes = |words: &[u32]| {
        words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<_>>()
    };
    let [from, to] = [(); 2].map(|()| emulator.allocate(4 * input.len()).unwrap());
    emulator.write(from, &bytes(&input)).unwrap();
    let (launch, mut memory) = (Launch::new([blocks, 1, 1], [THREADS, 1, 1]), 0);
    let arguments = [
        &from.to_le_bytes()[..],
        &to.to_le_bytes(),
        &rounds.to_le_bytes(),
    ];
    let mut emulate = || {
        memory = emulator
            .launch(&module, "hash", &launch, &arguments)
            .unwrap()
            .memory
    };
    let [emulated, native] = times([&mut emulate, &mut natively]);
    let mut output = vec![0; 4 * input.len()];
    emulator.read(to, &mut output).unwrap();
    assert!(
        output == bytes(&expected),
        "the emulator's hashes are wrong"
    );
    (emulated, native, memory)
}

/// In place of the store: an atomic sum of 256 words, and a store to a place that an atomic gives.
const SUM: &str = "and.b32 r4, x, 255; mad.wide.u32 a3, r4, 4, a2; red.global.add.f32 [a3], 1.0;";
const APPEND: &str =
    "atom.global.inc.u32 r4, [a2], 255999; mad.wide.u32 a3, r4, 4, a2; st.global.u32 [a3+4], x;";

/// The time of the same kernel with another ending.
fn with_ending(ending: &str, threads: usize) -> f64 {
    let mut emulator = Emulator::new(Options::default().threads(threads));
    let module = emulator
        .load(&HASH.replace("st.global.u32 [a3], x;", ending))
        .unwrap();
    let [from, to] = [(); 2].map(|()| {
        emulator
            .allocate(4000 * THREADS as usize + 4)
            .unwrap()
            .to_le_bytes()
    });
    let (launch, rounds) = (
        Launch::new([1000, 1, 1], [THREADS, 1, 1]),
        256u32.to_le_bytes(),
    );
    times([&mut || {
        emulator
            .launch(&module, "hash", &launch, &[&from, &to, &rounds])
            .unwrap();
    }])[0]
}

fn main() {
    let on = |threads| Options::default().threads(threads);
    for rounds in [256, 16, 1] {
        let [unchecked, checked] = [false, true].map(|checks| {
            let (emulated, native, _) = measure(1000, rounds, on(1).checks(checks));
            emulated / native
        });
        println!(
            "hash, {rounds} rounds a word, one core: {unchecked:.1}x native, {checked:.1}x with checks"
        );
    }
    for rounds in [256, 1] {
        let [plain, profiled] =
            [false, true].map(|profile| measure(1000, rounds, on(1).profile(profile)).0);
        println!(
            "profiling {rounds} rounds, with checks: {:.1}x the time",
            profiled / plain
        );
    }
    let [small, large] = [1000, 10_000].map(|blocks| measure(blocks, 16, on(1)));
    let (time, memory) = (large.0 / small.0, large.2 as f64 / small.2 as f64);
    println!("ten times the grid, with checks: {time:.1}x the time, {memory:.1}x the memory");
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let [one, all] = [1, 0].map(|threads| measure(1000, 256, on(threads)).0);
    println!(
        "{cores} cores, with checks: {:.1}x as fast as one",
        one / all
    );
    for (name, ending) in [
        ("atomic sums", SUM),
        ("atomics whose results it uses", APPEND),
    ] {
        let gain = with_ending(ending, 1) / with_ending(ending, 0);
        println!("the same, ending in {name}: {gain:.1}x");
    }
}
