//! Figures that the warplens project recorded on a B200 (github.com/Knarf04/warplens, Apache-2.0,
//! `validation/blackwell/measured/b200`).

use ptx_float::Format::F16;

use super::product::{F32_SUMS, M128_N8, Memories, next};

fn halves(values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let bytes = |value| (F16.nearest(value) as u16).to_le_bytes();
    values.into_iter().flat_map(bytes).collect()
}

fn multiply(memories: &Memories, times: usize) -> Vec<[u32; 32]> {
    memories.multiply("kind::f16", M128_N8 | F32_SUMS, times)
}

/// The last 16 rows of the same product, added up three times.
#[test]
fn random_sums_have_the_same_bits() {
    const RECORDED: &str = "
        41a1b6f0 40a5c3de 41a93b4c c10c848b 40f65d8a c1c54973 c0450bec c19c493c
        c1693604 bde75d00 c1f46f3c 413ce1b5 bd94dd00 41aae87e c0d2ec28 c1a1d900
        407eb044 c19afd28 c20b14d0 4172e9d7 414033d5 415f9bea 4103296e c1a8678c
        c152d5de c12ee97f 4192c19d c0ef1162 c0e1e370 c1b379df c0f886a4 41d51134
        41881920 c12b8b1d 415415e2 41bceecf c1d96809 c01a7d3c 417c8949 4042691c
        402096a4 41dfd68b c1899f67 c20704e4 406b27a4 4203e413 411f2b9e 41352183
        bf742c00 c118f60d 40dac670 c175939d c10ccf52 c078c9f4 c1a6b0ff 415e10a4
        40f8f51a bfeb25a0 c18456f5 40ad6b74 c0a6051e 41594727 421f669f c1985bff
        41a02319 c120f4b2 4038008c 414832dd c11e833e 410d9a23 c0bba4ae c130649f
        41875323 c0319780 c0f21948 409645e4 c2174508 414e9c31 c1b5eb0a 411c6f84
        c01b391c 40af517a 412af376 c1175e7c 41069427 c170f342 419e9050 3ff40878
        c22cbacc 411428fa c0eebf9c 41441c58 41efa54d 3f6b80f0 40a68d4a 41d5d5bd
        c09c1bae 41120b80 419f1e82 c05e17e8 406613f0 bf5fa160 4123912b 4203ee2e
        4164a63b 41009268 c067a014 c1bdabbb 413088ba bf4e6f10 c131b9c4 c01ee728
        c176373b 4197cedf 4104330f c0d266f0 400132e8 418b439d 3f41a310 4213b701
        c216695f 4124aa41 c1901552 40902afc 3e119800 413c7e88 bcbb3800 41afffd2";
    let mut state = 7;
    let mut line =
        |_| halves((0..16).map(|_| (f64::from(next(&mut state) >> 20) - 2048.0) / 1024.0));
    let lines = Vec::from_iter((0..128 + 8).map(&mut line));
    let d = multiply(&Memories::new(&lines[..128], &lines[128..]), 3);
    let found = d[112..]
        .iter()
        .flat_map(|row| &row[..8])
        .map(|word| format!("{word:08x}"));
    assert_eq!(
        Vec::from_iter(found),
        Vec::from_iter(RECORDED.split_whitespace())
    );
}

/// Beside two products of 2²⁴ (n + 1) that cancel, a third of n + 1 keeps only its top bits.
#[test]
fn small_terms_are_cut_off_towards_zero() {
    let row = |small: f64| {
        halves(
            [16384.0, small / 1024.0, -16384.0]
                .into_iter()
                .chain([0.0; 13]),
        )
    };
    let b = Vec::from_iter((1..=8).map(|n| halves([1024.0 * f64::from(n); 16])));
    let mut memories = Memories::new(&[row(1.0), row(-1.0), row(0.0)], &b);
    memories.cells[2].fill(7f32.to_bits());
    let d = multiply(&memories, 1);
    let row =
        |at: usize| Vec::from_iter(d[at][..8].iter().map(|&word| f32::from_bits(word) as i32));
    assert_eq!(row(0), [1, 2, 3, 4, 4, 6, 6, 8]);
    assert_eq!(row(1), [-1, -2, -3, -4, -4, -6, -6, -8]);
    assert_eq!(row(2), [7, 7, 7, 6, 6, 6, 6, 4]);
}

#[test]
fn subnormals_count() {
    let line = |first: [u16; 2]| {
        Vec::from_iter(first.into_iter().chain([0; 14]).flat_map(u16::to_le_bytes))
    };
    let b =
        [0x3C00, 1, 0x3FF, 0x400, 0x7BFF, 0x8001, 0x4000, 0x3800].map(|bits| line([bits, 0x3C00]));
    let a = [
        [1, 0],
        [0x82AA, 0],
        [0x8000, 0],
        [0x3C00, 1],
        [0x3C00, 0x8001],
        [0x3C00, 0x155],
    ]
    .map(line);
    let d = multiply(&Memories::new(&a, &b), 1);
    let row =
        |at: usize| Vec::from_iter(d[at][..8].iter().map(|word| format!("{word:08x}"))).join(" ");
    assert_eq!(
        row(0),
        "33800000 27800000 2c7fc000 2c800000 3b7fe000 a7800000 34000000 33000000"
    );
    assert_eq!(
        row(1),
        "b82a8000 ac2a8000 b12a5560 b12a8000 c02a6ab0 2c2a8000 b8aa8000 b7aa8000"
    );
    assert_eq!(d[2][..8], [0; 8]);
    assert_eq!(
        [d[3][0], d[4][0], d[5][0]],
        [0x3F80_0000, 0x3F7F_FFFF, 0x3F80_00AA]
    );
}

/// For A's first 9 rows, the 16-byte chunk of shared memory in which each starts.
#[test]
fn a_base_offset_turns_the_swizzle() {
    let mut memories = Memories::new(&[], &[halves((0..16).map(|k| f64::from(k == 0)))]);
    let numbers = halves((0..12 << 10).map(|at| f64::from(at / 8)));
    memories.shared[..numbers.len()].copy_from_slice(&numbers);
    for (descriptor, chunks) in [
        (0x8002_4020_0001_0008, [8, 12, 17, 21, 26, 30, 35, 39, 40]),
        (0x400E_4040_0001_0008, [10, 19, 28, 37, 46, 55, 56, 65, 74]),
    ] {
        memories.a = descriptor;
        let d = multiply(&memories, 1);
        assert_eq!(
            std::array::from_fn(|row| f32::from_bits(d[row][0]) as u32),
            chunks
        );
    }
}

/// For some lanes, the offsets in shared memory that columns 0 and 7 get.
#[test]
fn copies_fill_the_same_cells() {
    const NONE: u32 = u32::MAX;
    let mut memories = Memories::new(&[], &[]);
    memories.shared = (0..8 << 10)
        .flat_map(|word: u32| (4 * word).to_le_bytes())
        .collect();
    memories.cells.as_flattened_mut().fill(NONE);
    for (shape, recorded) in [
        (
            "128x256b",
            [
                [0x10, 0x81C],
                [0x200, 0xA0C],
                [0x600, 0xE0C],
                [0x7F0, 0xFFC],
            ],
        ),
        (
            "128x128b",
            [[0x10, NONE], [0x200, NONE], [0x600, NONE], [0x7F0, NONE]],
        ),
        (
            "4x256b",
            [[NONE; 2], [0x10, 0x81C], [0x30, 0x83C], [NONE; 2]],
        ),
        (
            "32x128b.warpx4",
            [[0x10, NONE], [0, NONE], [0, NONE], [0x1F0, NONE]],
        ),
    ] {
        let cells = memories.run(&format!(
            "@first tcgen05.cp.cta_group::1.{shape} [tensor], a;"
        ));
        let found = [1, 32, 96, 127].map(|lane| [cells[lane][0], cells[lane][7]]);
        assert_eq!(found, recorded, "{shape}");
    }
}
