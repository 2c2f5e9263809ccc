//! Literal cases for single instructions. Hopper's are held to hardware records elsewhere, so these
//! are mostly Blackwell's, worked out from the manual.

use ptx_emu::alu::{DecodeError, Decoration, Op, Reduction};
use ptx_emu::tensor::{Mma, Wgmma, WmmaTransfer};

fn decode(mnemonic: &str, sources: usize) -> Result<Op, DecodeError> {
    Op::decode(
        mnemonic,
        Decoration::default(),
        &vec![Decoration::default(); sources],
    )
}

#[track_caller]
fn check(mnemonic: &str, sources: &[u64], expected: u64) {
    let op = decode(mnemonic, sources.len()).unwrap();
    let result = op.apply(sources)[0];
    assert_eq!(
        result, expected,
        "{mnemonic} gave {result:#x}, not {expected:#x}"
    );
    let lanes: Vec<_> = sources.iter().map(|&source| [source; 32]).collect();
    let mut out = [0; 32];
    op.apply_warp(&lanes.iter().collect::<Vec<_>>(), &mut out, &mut [0; 32]);
    assert_eq!(out, [expected; 32], "{mnemonic} on a warp");
}

fn f(number: f32) -> u64 {
    number.to_bits().into()
}

fn pair(high: f32, low: f32) -> u64 {
    f(high) << 32 | f(low)
}

#[test]
fn values_that_are_easily_got_wrong() {
    check("cvt.rn.satfinite.e4m3x2.f32", &[f(-2.25), f(1.5)], 0xC13C);
    check("cvt.rn.f16x2.e4m3x2", &[0x7E7F], 0x5F00_7FFF);
    check("cvt.rn.f16x2.e5m2x2", &[0x7B7C], 0x7B00_7C00);
    check(
        "cvt.rn.f16.f64",
        &[(1.0 + 2f64.powi(-11)).next_up().to_bits()],
        0x3C01,
    );
    check(
        "shf.r.wrap.b32",
        &[0x89AB_CDEF, 0x0123_4567, 8],
        0x6789_ABCD,
    );
    check("bfe.u64", &[u64::MAX, 8, 40], 0xFF_FFFF_FFFF);
    check("max.u32", &[0xFFFF_FFFF, 0x7FFF_FFFF], 0xFFFF_FFFF);
}

#[test]
fn six_and_four_bit_floats() {
    check("cvt.rn.satfinite.e2m1x2.f32", &[f(-2.5), f(100.0)], 0xC7);
    check("cvt.rn.satfinite.e2m1x2.f32", &[f(f32::NAN), f(0.75)], 0x72);
    check(
        "cvt.rn.satfinite.relu.e2m1x2.f32",
        &[f(-3.0), f(0.26)],
        0x01,
    );
    check(
        "cvt.rn.satfinite.e2m3x2.f32",
        &[f(-1.125), f(f32::INFINITY)],
        0x291F,
    );
    check(
        "cvt.rn.satfinite.e3m2x2.f32",
        &[f(0.0625), f(-28.0)],
        0x013F,
    );
    check("cvt.rn.f16x2.e2m1x2", &[0xF1], 0xC600_3800);
    check("cvt.rn.relu.f16x2.e2m3x2", &[0x291F], 0x0000_4780);
    check("cvt.rn.f16x2.e3m2x2", &[0x013F], 0x2C00_CF00);
}

#[test]
fn scale_factors() {
    check("cvt.rz.ue8m0x2.f32", &[f(3.9), f(0.0)], 0x8000);
    check("cvt.rp.ue8m0x2.f32", &[f(2.1), f(f32::MAX)], 0x81FF);
    check(
        "cvt.rp.satfinite.ue8m0x2.f32",
        &[f(f32::NAN), f(f32::MAX)],
        0xFFFE,
    );
    check("cvt.rp.ue8m0x2.bf16x2", &[0x3F80_3F81], 0x7F80);
    check("cvt.rn.bf16x2.ue8m0x2", &[0x00FF], 0x0040_7FFF);
}

#[test]
fn stochastic_rounding_carries_out_of_the_dropped_bits() {
    // A quarter of a unit above 1, so three quarters more round it up.
    check(
        "cvt.rs.f16x2.f32",
        &[0x3F80_0800, 0xBF80_0800, 0x1800_17FF],
        0x3C01_BC00,
    );
    check(
        "cvt.rs.bf16x2.f32",
        &[0x3F80_4000, 0xBF80_4000, 0xBFFF_C000],
        0x3F80_BF81,
    );
    check(
        "cvt.rs.relu.satfinite.f16x2.f32",
        &[f(1e9), f(-1.0), 0],
        0x7BFF_0000,
    );
    let four = [f(1.0625), f(2.125), f(4.25), f(-8.5)];
    check(
        "cvt.rs.satfinite.e4m3x4.f32",
        &[&four[..], &[0xFFFF_0000]].concat(),
        0x3941_48D0,
    );
    let four = [f(1.25), f(2.5), f(0.25), f(-5.0)];
    check(
        "cvt.rs.satfinite.e2m1x4.f32",
        &[&four[..], &[0x00FF_00FF]].concat(),
        0x241F,
    );
}

#[test]
fn packed_and_mixed_precision() {
    check(
        "sub.f32x2",
        &[pair(5.0, 1.0), pair(2.0, 4.0)],
        pair(3.0, -3.0),
    );
    check(
        "fma.rp.f32x2",
        &[pair(1.0, 2.0), pair(1.0, 3.0), pair(1e-30, 1.0)],
        pair(1f32.next_up(), 7.0),
    );
    check(
        "mul.ftz.f32x2",
        &[pair(1e-20, 2.0), pair(-1e-20, 3.0)],
        pair(-0.0, 6.0),
    );
    check("sub.f32.f16", &[0x4000, f(0.5)], f(1.5));
    check("add.rz.sat.f32.bf16", &[0x4000, f(0.5)], f(1.0));
    check(
        "fma.rn.f32.f16",
        &[0x3C01, 0x3C01, f(-1.0)],
        f(1.0 / 512.0 + 1.0 / 1_048_576.0),
    );
    check("cvt.rn.satfinite.tf32.f32", &[f(f32::MAX)], 0x7F7F_E000);
}

#[test]
fn extremes_of_three_and_of_a_warp() {
    check("min.f32", &[f(1.0), f(f32::NAN), f(-2.0)], f(-2.0));
    check("max.abs.f32", &[f(1.0), f(-3.0), f(2.0)], f(3.0));
    check("max.NaN.f32", &[f(1.0), f(2.0), f(f32::NAN)], 0x7FFF_FFFF);
    let redux = |mnemonic, lanes: &[f32]| {
        let reduction = Reduction::decode(mnemonic).unwrap();
        lanes[1..]
            .iter()
            .fold(reduction.first(f(lanes[0])), |all, &lane| {
                reduction.apply(all, f(lane), false)
            })
    };
    assert_eq!(redux("redux.sync.max.f32", &[f32::NAN, -0.0, 0.0, -1.0]), 0);
    assert_eq!(redux("redux.sync.min.abs.f32", &[-3.0]), f(3.0));
    assert_eq!(
        redux("redux.sync.min.NaN.f32", &[1.0, -f32::NAN]),
        0x7FFF_FFFF
    );
}

#[test]
fn bad_instructions_are_refused_with_their_cause() {
    assert_eq!(
        decode("ld.global.u32", 1).unwrap_err(),
        DecodeError::NotArithmetic
    );
    for (mnemonic, sources, cause) in [
        ("add", 2, "lacks a type"),
        ("add.u32", 3, "takes 2 source operands, not 3"),
        ("add.sat.u64", 2, "cannot take .sat"),
        ("mul.u32", 2, "needs one of .lo, .hi, .wide"),
        ("mul.wide.u64", 2, "does not exist for that type"),
        ("cvt.s32.f32", 1, "needs one of .rni"),
    ] {
        let error = decode(mnemonic, sources).unwrap_err().to_string();
        assert!(error.contains(mnemonic) && error.contains(cause), "{error}");
    }
}

/// A mnemonic made of words that might plausibly meet.
fn scramble(rng: &mut fastrand::Rng, opcodes: &str, modifiers: &str, types: &str) -> String {
    let mut draw = |words: &str, count: std::ops::Range<usize>| {
        let words: Vec<_> = words.split_whitespace().collect();
        (0..rng.usize(count))
            .map(|_| words[rng.usize(..words.len())].to_owned())
            .collect::<Vec<_>>()
    };
    [
        draw(opcodes, 1..2),
        draw(modifiers, 0..3),
        draw(types, 1..4),
    ]
    .concat()
    .join(".")
}

#[test]
fn no_mnemonic_or_operand_causes_a_panic() {
    let opcodes = "add sub addc subc mul mad madc mul24 mad24 sad div rem abs neg min max dp4a dp2a
        and not lop3 shl shr shf.l popc clz brev bfind fns bfe bfi szext bmsk prmt set setp selp slct
        testp cvt cvt cvt cvt.pack fma rcp sqrt rsqrt sin ex2 tanh copysign vadd vshl vmad vavrg4 vset2";
    let modifiers = "rn rz rs rna rni ftz sat relu approx lo hi wide cc lt nan and clamp satfinite
        abs xorsign oob normal shr15";
    let types = "pred b1 u2 s4 s8 u16 s32 u32 s64 b64 s16x2 f16 bf16x2 tf32 f32 f32x2 f64 e4m3 e2m1x4 ue8m0x2";
    let (mut rng, mut decoded) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..100_000 {
        let mnemonic = scramble(&mut rng, opcodes, modifiers, types);
        let operand =
            |rng: &mut fastrand::Rng| [0, u64::MAX, 1 << 31, 1 << 63, rng.u64(..)][rng.usize(..5)];
        if let Ok(reduction) = Reduction::decode(&format!("atom.{mnemonic}")) {
            reduction.apply(operand(&mut rng), operand(&mut rng), true);
        }
        let Ok(op) = decode(&mnemonic, rng.usize(1..5)) else {
            continue;
        };
        decoded += 1;
        for _ in 0..50 {
            op.apply(
                &op.sources()
                    .iter()
                    .map(|_| operand(&mut rng))
                    .collect::<Vec<_>>(),
            );
        }
    }
    assert!(decoded > 500, "only {decoded} were decoded");
}

#[test]
fn no_matrix_mnemonic_causes_a_panic() {
    let opcodes = "mma.row.col mma.sp.row.col wmma.mma.row.col wmma.load.a.row wmma.load.b.row
        wmma.store.d.col wgmma.mma_async wgmma.mma_async.sp";
    let shapes = "m0n0k0 m8n8k4 m8n8k32 m8n8k129 m16n8k4 m16n8k8 m16n8k16 m16n8k64 m16n16k16 m8n32k16 m64n8k16 m64n0k16";
    let types = "f32 f16 s4 b1 f64 f16.f16 f32.tf32.tf32 f32.e4m3.e5m2 s32.u4.s4.s32 f64.f64.f64 s32.b1.b1.s32.and.popc";
    let (mut rng, mut decoded) = (fastrand::Rng::with_seed(6), 0);
    for _ in 0..30_000 {
        let mnemonic = scramble(&mut rng, opcodes, shapes, types);
        let garbage = [(); 8].map(|()| [(); 32].map(|()| rng.u64(..)));
        if let Ok(mma) = Mma::decode(&mnemonic, ptx_emu::tensor::Fp8Unit::Widened) {
            let sparsity = ptx_emu::tensor::Sparsity {
                metadata: &garbage[0],
                selector: rng.u32(..),
            };
            mma.apply(
                &garbage,
                &garbage,
                &garbage,
                Some(sparsity),
                None,
                &mut [[0; 32]; 8],
            );
            decoded += 1;
        }
        if let Ok(transfer) = WmmaTransfer::decode(&mnemonic) {
            transfer.pieces(31, u32::MAX, |piece| {
                assert!(piece.register < transfer.registers())
            });
        }
        if let Ok(wgmma) = Wgmma::decode(&mnemonic) {
            assert!(wgmma.accumulator_registers() > 0);
        }
    }
    assert!(decoded > 20, "only {decoded} were decoded");
}

#[test]
fn the_documented_departures_from_the_manual() {
    let merged = |mnemonic, selector, sources: [u64; 3]| {
        let d = Decoration {
            selector: Some(selector),
            negated: false,
        };
        Op::decode(mnemonic, d, &[Decoration::default(); 3])
            .unwrap()
            .apply(&sources)[0]
    };
    check("vadd.u32.u32.u32.sat", &[0xFFFF_FFFF, 1], 0);
    assert_eq!(merged("vadd.u32.u32.u32", "h1", [1, 2, 0]), 0);
    assert_eq!(merged("vsub.s32.s32.s32.sat", "b0", [0, 1, 0]), 0x7F);
    check(
        "vadd.u32.u32.u32.min",
        &[1 << 31, 0, 0xFFFF_FFFF],
        0xFFFF_FFFF,
    );
    assert_eq!(merged("vshl.u32.u32.u32.sat.clamp", "b0", [256, 0, 0]), 0);
    check("vmad.u32.u32.u32.sat", &[0xFFFF_FFFF, 1, 0], 0);
    check("cvt.rp.ftz.f16.f32", &[1], 1);
    check("fns.b32", &[1, 0, 1 << 31], 0);
    check("bfe.u64", &[1, 256, 1], 0);
    assert_eq!(decode("sub.cc.u32", 2).unwrap().apply(&[5, 3]), [2, 1]);
}
