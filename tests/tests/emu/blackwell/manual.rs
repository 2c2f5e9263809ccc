//! Rules of the manual that the validation cases do not reach.

use ptx_host::emulator::{Emulator, Launch};

use super::product::{F32_SUMS, M128_N8, Memories, SCALES};

/// Rows of 96 ones, whose three blocks have the scales 1, 2 and 4. The third is in the next word.
#[test]
fn only_sm_103a_has_a_k_of_96() {
    let ones = vec![vec![0x22; 48]; 8];
    let mut memories = Memories::new(&ones, &ones);
    let (a, b) = (SCALES[0], SCALES[1] + 4);
    for cells in &mut memories.cells {
        (cells[a], cells[a + 4], cells[b]) = (0x807F_FFFF, 0xFFFF_FF81, 0xFF7F_7F7F);
    }
    let instruction = M128_N8 | 1 << 7 | 1 << 10 | 1 << 23 | 2 << 29 | 1 << 31;
    let text = format!(
        "@first tcgen05.mma.cta_group::1.kind::mxf4.block_scale.block32 \
         [tensor], a, b, {instruction}, [tensor+{a}], [tensor+{b}], first;"
    );
    let refusal = memories.try_run(&text).unwrap_err().to_string();
    assert!(refusal.contains("sm_103a"), "{refusal}");
    memories.target = "sm_103a";
    assert_eq!(memories.run(&text)[3][..8], [(32.0f32 * 7.0).to_bits(); 8]);
}

#[test]
fn integer_sums_wrap_or_saturate() {
    let mut memories = Memories::new(&[vec![1; 32]], &[vec![1; 32]]);
    memories.cells[0][0] = i32::MAX as u32;
    let sum = |flag: u32| memories.multiply("kind::i8", M128_N8 | 2 << 4 | flag << 3, 1)[0][0];
    assert_eq!([sum(0), sum(1)], [i32::MAX as u32 + 32, i32::MAX as u32]);
}

#[test]
fn only_two_kinds_scale_d() {
    let instruction = M128_N8 | F32_SUMS;
    let run = |kind| {
        let text = format!(
            "@first tcgen05.mma.cta_group::1.{kind} [tensor], a, b, {instruction}, first, 2;"
        );
        Memories::new(&[], &[]).try_run(&text)
    };
    assert!(run("kind::f16").is_ok());
    assert!(
        run("kind::f8f6f4")
            .unwrap_err()
            .to_string()
            .contains("scales D")
    );
}

#[test]
fn the_target_limits_shared_memory() {
    let launch = |target| {
        let mut emulator = Emulator::default();
        let module = emulator.load(&format!(
            ".version 9.0 .target {target} .address_size 64 .entry k() {{}}"
        ))?;
        let launch = Launch::new([1; 3], [32, 1, 1]).shared_bytes(100 << 10);
        emulator.launch(&module, "k", &launch, &[])
    };
    assert!(launch("sm_100a").is_ok());
    assert!(
        launch("sm_120a")
            .unwrap_err()
            .to_string()
            .contains("101376")
    );
}
