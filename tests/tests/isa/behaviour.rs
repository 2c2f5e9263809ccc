//! What kernels written with `ptx!` compute, on a GPU if there is one and else on the emulator, and what their PTX and SASS hold.

use std::sync::LazyLock;

use ptx_schema::Target;

static PTX: LazyLock<String> = LazyLock::new(|| {
    let built = ptx_tests::build(include_str!("kernels/behaviour.rs"), Target::SM_90A);
    built.unwrap_or_else(|error| panic!("{error}"))
});

/// The first `words` that `kernel` leaves.
fn run(kernel: &str, threads: u32, words: usize) -> Vec<u32> {
    ptx_tests::run(&ptx_tests::device(), &PTX, kernel, threads, words)
}

fn text_of(kernel: &str) -> &'static str {
    let (_, rest) = PTX.split_once(&format!(".entry {kernel}(")).unwrap();
    rest.split(".entry").next().unwrap()
}

#[test]
fn shuffles_keep_their_mode_and_move_bits() {
    let expected = (0..32u32).flat_map(|lane| {
        [
            5,
            lane.saturating_sub(1),
            (lane > 0).into(),
            0x3FC0_0000,
            31,
        ]
    });
    assert_eq!(run("shuffles", 32, 160), expected.collect::<Vec<_>>());
}

#[test]
fn collectives_are_not_merged() {
    assert_eq!(text_of("active").matches("activemask").count(), 2);
    let expected = (0..32).flat_map(|lane| [u32::MAX, if lane < 16 { 0xFFFF } else { 0 }]);
    assert_eq!(run("active", 32, 64), expected.collect::<Vec<_>>());
}

#[test]
fn a_128_bit_swap_keeps_its_operands_in_order() {
    assert_eq!(run("swap_128", 1, 8), [3, 0, 4, 0, 1, 0, 2, 0]);
}

#[test]
fn a_phase_ends_with_its_last_arrival() {
    assert_eq!(run("phases", 1, 2), [0, 1]);
}

#[test]
fn operands_come_in_the_order_of_ptx_and_are_evaluated_once() {
    let expected = [
        0xC13C,
        0x6789_ABCD,
        u32::MAX,
        0x30,
        2f32.to_bits(),
        0xFFFF_FF80,
        0x105,
        0xFF07_FFFF,
        7,
    ];
    assert_eq!(run("arithmetic", 1, 9), expected);
}

#[test]
fn carry_chains_survive_unused_results_and_each_other() {
    assert_eq!(run("carries", 1, 4), [31, 9, 10, 1]);
}

#[test]
fn loads_keep_the_type_and_the_offset() {
    assert_eq!(run("loads", 1, 4), [3.0, 2.0, 2.0, 4.0].map(f32::to_bits));
    for kept in [
        "ld.volatile.shared.u32",
        "+8]",
        "+-4]",
        "fence.acq_rel.cta;",
    ] {
        assert!(text_of("loads").contains(kept), "{kept}");
    }
}

#[test]
fn optional_operands_are_told_apart_by_count_then_type() {
    assert_eq!(
        run("overloads", 1, 4),
        [0x3344, 0, 0x1122_3344, 0x1122_3344]
    );
    assert_eq!(text_of("overloads").matches("cp.async.ca").count(), 4);
}

#[test]
fn registers_that_can_change_are_read_each_time() {
    let reads = ["%clock", "%smid", "%warpid", "%laneid"]
        .map(|name| text_of("registers_twice").matches(name).count());
    assert_eq!(reads, [2, 2, 2, 0]);
}

#[test]
fn unrolled_loops_have_constant_indices() {
    assert_eq!(run("unrolled", 1, 2), [134, 155 + 105 + 55]);
}

#[test]
fn generic_code_chooses_the_shape_and_type_of_a_product() {
    assert_eq!(run("warp_products", 32, 64), [16, 4].repeat(32));
}

#[test]
fn accumulators_are_read_after_their_wait() {
    assert_eq!(run("warpgroup_product", 128, 4096), [16f32.to_bits(); 4096]);
    assert_eq!(run("warpgroup_overlap", 128, 256), [80, 32].repeat(128));
}

#[test]
fn fragments_stay_in_registers_and_products_overlap() {
    let sass = ptx_tests::sass(&PTX).unwrap();
    for (kernel, instructions) in &sass {
        let spills = instructions
            .iter()
            .filter(|line| line.contains("LDL") || line.contains("STL"));
        assert_eq!(spills.count(), 0, "{kernel}");
    }
    // ptxas puts a wait after each product when it has to serialise them.
    let waits = sass["warpgroup_overlap"]
        .iter()
        .filter(|line| line.contains("WARPGROUP.DEPBAR"));
    assert_eq!(waits.count(), 2);
}

#[test]
fn shared_addresses_become_shared_accesses() {
    let sass = ptx_tests::sass(&PTX).unwrap();
    let has = |opcode: &str| sass["overloads"].iter().any(|line| line.contains(opcode));
    assert!(has("LDS") && !has("LD.E"), "{:#?}", sass["overloads"]);
}
