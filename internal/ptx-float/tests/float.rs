//! Holds the crate to literal values, to a search through each narrow format, and to the host's
//! own arithmetic.

use ptx_float::Overflow::{Ieee, Saturate};
use ptx_float::Rounding::{Down, NearestAway, NearestEven, Stochastic, TowardZero, Up};
use ptx_float::{Format, Value};

fn from_f32(number: f32, to: Format) -> u64 {
    Format::F32.convert(number.to_bits().into(), to, NearestEven, Saturate)
}

#[test]
fn the_largest_number_is_not_taken_for_infinity() {
    assert_eq!(Format::E4M3.to_f64(0x7E), 448.0);
    assert!(Format::E4M3.to_f64(0x7F).is_nan());
    assert_eq!(Format::E5M2.to_f64(0x7B), 57344.0);
    assert_eq!(Format::E5M2.to_f64(0x7C), f64::INFINITY);
    assert!(Format::E5M2.to_f64(0x7D).is_nan());
    for (format, bits, smallest, largest) in [
        (Format::Tf32, 32, 2f64.powi(-136), 2047.0 * 2f64.powi(117)),
        (Format::F16, 16, 2f64.powi(-24), 65504.0),
        (Format::Bf16, 16, 2f64.powi(-133), 255.0 * 2f64.powi(120)),
        (Format::E2M3, 6, 0.125, 7.5),
        (Format::E3M2, 6, 0.0625, 28.0),
        (Format::E2M1, 4, 0.5, 6.0),
        (Format::Ue8M0, 8, 2f64.powi(-126), 2f64.powi(127)),
        (Format::Ue4M3, 7, 2f64.powi(-9), 448.0),
    ] {
        let mask = format.magnitude_mask();
        assert_eq!(format.bits(), bits);
        assert_eq!(
            format.to_f64(mask & mask.wrapping_neg()),
            smallest,
            "{format:?}"
        );
        assert_eq!(format.to_f64(format.max_finite()), largest, "{format:?}");
        assert_eq!(format.to_f64(format.one()), 1.0, "{format:?}");
    }
}

#[test]
fn just_above_a_tie_rounds_up() {
    let tie = 1.0 + 2f64.powi(-11);
    assert_eq!(Format::F16.nearest(tie), 0x3C00);
    assert_eq!(Format::F16.nearest(tie.next_up()), 0x3C01);
    assert_eq!(from_f32(1.0625, Format::E4M3), 0x38);
    assert_eq!(from_f32(1.0625f32.next_up(), Format::E4M3), 0x39);
    assert_eq!(from_f32(1.125f32.next_up(), Format::E5M2), 0x3D);
    // Through f32, this integer would first become a tie.
    let integer = Value::from_u64((1 << 60) + (1 << 52) + 1);
    assert_eq!(Format::Bf16.encode(integer, NearestEven, Ieee), 0x5D81);
}

#[test]
fn conversions_work_in_constants() {
    const BITS: [u64; 2] = [Format::E4M3.nearest(-2.25), Format::E4M3.nearest(1.5)];
    assert_eq!(BITS, [0xC1, 0x3C]);
}

#[test]
fn every_gap_of_every_narrow_format_rounds_both_ways() {
    for &format in Format::ALL.iter().filter(|format| format.bits() <= 16) {
        for low in 0..format.max_finite() {
            let high = low + 1;
            let (below, above) = (format.to_f64(low), format.to_f64(high));
            assert!(below < above);
            let tie = below.midpoint(above);
            let even = if format == Format::Ue8M0 {
                high
            } else {
                high & !1
            };
            // The number, and what nearest-even, nearest-away and away-from-zero make of it.
            for (number, nearest, away, outward) in [
                (below, low, low, low),
                (below.next_up(), low, low, high),
                (tie.next_down(), low, low, high),
                (tie, even, high, high),
                (tie.next_up(), high, high, high),
                (above.next_down(), high, high, high),
            ] {
                let round = |x: f64, mode| Format::F64.convert(x.to_bits(), format, mode, Ieee);
                let modes = [NearestEven, NearestAway, TowardZero, Down, Up];
                assert_eq!(
                    modes.map(|mode| round(number, mode)),
                    [nearest, away, low, low, outward]
                );
                if format.sign_mask() != 0 {
                    let magnitudes = modes.map(|mode| round(-number, mode) ^ format.sign_mask());
                    assert_eq!(magnitudes, [nearest, away, low, outward, low]);
                }
            }
        }
    }
}

#[test]
fn overflow_follows_the_format_and_the_choice() {
    for (format, number, rounding, ieee, saturated) in [
        (Format::F16, 65519.9, NearestEven, 0x7BFF, 0x7BFF),
        (Format::F16, 65520.0, NearestEven, 0x7C00, 0x7BFF),
        (Format::F16, -1e300, Up, 0xFBFF, 0xFBFF),
        (Format::F16, -1e300, Down, 0xFC00, 0xFBFF),
        (Format::F16, f64::INFINITY, TowardZero, 0x7C00, 0x7BFF),
        (Format::Tf32, 1e39, NearestAway, 0x7F80_0000, 0x7F7F_E000),
        (Format::E4M3, 464.0, NearestEven, 0x7E, 0x7E),
        (Format::E4M3, -464.1, NearestEven, 0xFF, 0xFE),
        (Format::E2M1, f64::NEG_INFINITY, NearestEven, 0xF, 0xF),
        (Format::E2M1, f64::NAN, NearestEven, 0x7, 0x7),
        (Format::Ue8M0, -2e38, Up, 0xFF, 0xFE),
        (Format::Ue8M0, 1e-60, Up, 0, 0),
    ] {
        let both =
            [Ieee, Saturate].map(|o| Format::F64.convert(number.to_bits(), format, rounding, o));
        assert_eq!(both, [ieee, saturated], "{format:?} {number}");
    }
}

#[test]
fn stochastic_rounding_is_unbiased() {
    for excess in [0, 1, 1000, 8191] {
        let rounded_up = (0..1 << 13).filter(|random| {
            Format::F32.convert(
                0xBF80_0000 + excess,
                Format::F16,
                Stochastic(random << 19),
                Ieee,
            ) == 0xBC01
        });
        assert_eq!(rounded_up.count() as u64, excess);
    }
}

/// Any bits, with short fractions, extreme exponents and exponents near 0 made common.
fn sample(rng: &mut fastrand::Rng, format: Format) -> u64 {
    let point = format.fraction_bits();
    let top = (1 << format.exponent_bits()) - 1;
    let exponent = match rng.u8(..8) {
        0 => rng.u64(..2),
        1 => top - rng.u64(..2),
        2 | 3 => rng.u64(..=top),
        _ => top / 2 + rng.u64(..8),
    };
    let fraction = (rng.u64(..) << rng.u32(..=point)) & ((1 << point) - 1);
    rng.u64(..) & format.sign_mask() | exponent << point | fraction
}

macro_rules! agrees_with_the_host {
    ($name:ident, $float:ty, $format:expr) => {
        #[test]
        fn $name() {
            let (format, mut rng) = ($format, fastrand::Rng::with_seed(1));
            let bits = |x: $float| {
                if x.is_nan() {
                    format.nan().unwrap()
                } else {
                    x.to_bits().into()
                }
            };
            for _ in 0..200_000 {
                let [a, b, c] = [(); 3].map(|()| sample(&mut rng, format));
                let [x, y, z] = [a, b, c].map(|bits| <$float>::from_bits(bits as _));
                assert_eq!(format.add(a, b, NearestEven), bits(x + y), "{x:e} + {y:e}");
                assert_eq!(format.sub(a, b, NearestEven), bits(x - y), "{x:e} - {y:e}");
                assert_eq!(format.mul(a, b, NearestEven), bits(x * y), "{x:e} * {y:e}");
                assert_eq!(format.div(a, b, NearestEven), bits(x / y), "{x:e} / {y:e}");
                assert_eq!(format.sqrt(a, NearestEven), bits(x.sqrt()), "sqrt {x:e}");
                for z in [z, -(x * y)] {
                    assert_eq!(
                        format.fma(a, b, bits(z), NearestEven),
                        bits(x.mul_add(y, z))
                    );
                }
                let value = format.decode(a);
                for (mode, whole) in [
                    (NearestEven, x.round_ties_even()),
                    (NearestAway, x.round()),
                    (TowardZero, x.trunc()),
                    (Down, x.floor()),
                    (Up, x.ceil()),
                ] {
                    assert_eq!(
                        format.encode(value.round_to_integral(mode), mode, Ieee),
                        bits(whole)
                    );
                    let integer = value.to_integer(mode, i64::MIN.into(), i64::MAX.into());
                    assert_eq!(integer, (!x.is_nan()).then_some((whole as i64).into()));
                }
                let integer = rng.i64(..) >> rng.u32(..64);
                assert_eq!(
                    format.encode(Value::from_i64(integer), NearestEven, Ieee),
                    bits(integer as $float)
                );
            }
        }
    };
}
agrees_with_the_host!(single_precision_agrees_with_the_host, f32, Format::F32);
agrees_with_the_host!(double_precision_agrees_with_the_host, f64, Format::F64);

#[test]
fn directed_results_bracket_the_exact_one() {
    let (format, mut rng) = (Format::F64, fastrand::Rng::with_seed(2));
    for _ in 0..100_000 {
        let [x, y] = [(); 2].map(|()| f64::from_bits(0x3E00_0000_0000_0000 + rng.u64(..1 << 58)));
        let (a, b) = (x.to_bits(), y.to_bits());
        let (sum, root) = (x + y, x.sqrt());
        // The nearest result, a number with the sign of its error, and ours in each direction.
        for (nearest, residue, directed) in [
            (
                sum,
                x.min(y) - (sum - x.max(y)),
                [Down, Up].map(|mode| format.add(a, b, mode)),
            ),
            (
                x * y,
                x.mul_add(y, -(x * y)),
                [Down, Up].map(|mode| format.mul(a, b, mode)),
            ),
            (
                x / y,
                (-x / y).mul_add(y, x),
                [Down, Up].map(|mode| format.div(a, b, mode)),
            ),
            (
                root,
                (-root).mul_add(root, x),
                [Down, Up].map(|mode| format.sqrt(a, mode)),
            ),
        ] {
            let low = if residue < 0.0 {
                nearest.next_down()
            } else {
                nearest
            };
            let high = if residue > 0.0 {
                nearest.next_up()
            } else {
                nearest
            };
            assert_eq!(directed, [low.to_bits(), high.to_bits()]);
        }
    }
    assert_eq!(Format::F16.sub(0x3C00, 0x3C00, Down), 0x8000);
    assert_eq!(Format::F16.sub(0x3C00, 0x3C00, Up), 0);
}
