//! Products of random bits, against what the mmasim package makes of them (Xie et al., "MMA-Sim",
//! arXiv 2511.10909). `model.py` says how they are drawn.

use super::product::{F32_SUMS, M128_N8, Memories, SCALES, next};

/// The width, the bits that a value near 1 may have, the bits that it must have, and the code.
fn describe(name: &str) -> (usize, u32, u32, u32) {
    match name {
        "f32" | "tf32" => (32, 0x81FF_FFFF, 0x3E00_0000, 2),
        "f16" => (16, 0x8FFF, 0x3000, 0),
        "bf16" => (16, 0x81FF, 0x3E00, 1),
        "e4m3" => (8, 0x9F, 0x20, 0),
        "e5m2" => (8, 0x8F, 0x30, 1),
        "e2m3" => (6, 0x3F, 0, 3),
        "e3m2" => (6, 0x3F, 0, 4),
        "e2m1" => (4, 0xF, 0, 5),
        "ue8m0" => (8, 0x0F, 0x78, 1),
        "ue4m3" => (7, 0x1F, 0x20, 0),
        _ => panic!("no type is called {name}"),
    }
}

fn draw(name: &str, lines: usize, length: usize, state: &mut u32) -> Vec<Vec<u32>> {
    let (bits, free, fixed, _) = describe(name);
    let mut value = |line: usize| match next(state) {
        drawn if line % 8 == 6 && drawn >> 8 & 7 != 0 => 0,
        drawn if line % 2 == 1 => drawn >> (32 - bits) & free | fixed,
        drawn => drawn >> (32 - bits),
    };
    (0..lines)
        .map(|line| (0..length).map(|_| value(line)).collect())
        .collect()
}

fn pack(values: &[u32], bits: usize) -> u128 {
    values
        .iter()
        .rfold(0, |packed, &value| packed << bits | u128::from(value))
}

fn digest(kind: &str, [d, a, b]: [&str; 3], block: usize, scale: &str, state: &mut u32) -> u64 {
    let k = match kind {
        "f16" => 16,
        "tf32" => 8,
        "mxf4" | "mxf4nvf4" => 64,
        _ => 32,
    };
    let [rows, columns] = [(a, 128), (b, 8)].map(|(name, lines)| {
        let chunk = |values| pack(values, describe(name).0).to_le_bytes();
        let values = draw(name, lines, k, state);
        Vec::from_iter(
            values
                .iter()
                .map(|line| line.chunks(k / 2).flat_map(chunk).collect()),
        )
    });
    let mut memories = Memories::new(&rows, &columns);
    for (cells, sums) in memories.cells.iter_mut().zip(draw(d, 128, 8, state)) {
        cells[..8].copy_from_slice(&sums);
    }
    let code = |name| if k == 64 { 1 } else { describe(name).3 };
    let (mut instruction, mut kind) = (
        M128_N8 | code(a) << 7 | code(b) << 10,
        format!("kind::{kind}"),
    );
    if let Some(count) = k.checked_div(block) {
        for (column, lines) in SCALES.into_iter().zip([128, 8]) {
            for (line, scales) in draw(scale, lines, count, state).iter().enumerate() {
                let lanes = memories.cells[line % 32..].iter_mut().step_by(32);
                lanes.for_each(|cells| cells[column + line / 32] = pack(scales, 8) as u32);
            }
        }
        instruction |= describe(scale).3 << 23;
        kind += &format!(".block_scale.block{block}");
    } else if d == "f32" {
        instruction |= F32_SUMS;
    }
    let sums = memories.multiply(&kind, instruction, 1);
    let words = sums.iter().flat_map(|row| &row[..8]);
    words.fold(0, |digest: u64, &word| {
        digest.wrapping_mul(1_000_003).wrapping_add(word.into())
    })
}

#[test]
fn every_float_kind_has_the_models_bits() {
    let (lines, mut state) = (Vec::from_iter(include_str!("model.txt").lines().skip(1)), 1);
    assert_eq!(lines.len(), 83);
    let differs = |line: &&str| {
        let [kind, d, a, b, block, scale, expected] = Vec::from_iter(line.split(' '))[..] else {
            panic!("`{line}` does not have seven fields");
        };
        let found = digest(kind, [d, a, b], block.parse().unwrap(), scale, &mut state);
        format!("{found:016x}") != expected
    };
    assert_eq!(Vec::from_iter(lines.into_iter().filter(differs)), [""; 0]);
}
