//! Signs and payloads of NaNs, and the edges of float arithmetic.

use core::hint::black_box;

use crate::cases::narrow;

/// Cases that are alike for both widths.
macro_rules! float {
    ($module:ident, $float:ident, $bits:ty) => {
        mod $module {
            use super::*;

            const SIGN: $bits = 1 << (<$bits>::BITS - 1);

            pub fn float(bits: u64) -> $float {
                black_box($float::from_bits(bits as $bits))
            }

            /// The bits of `x`, after it has really been a float.
            pub fn seen(x: $float) -> u64 {
                let mut place = 0.0;
                // SAFETY: it is a local variable.
                unsafe { (&raw mut place).write_volatile(x) };
                black_box(place).to_bits() as _
            }

            /// The same for a result of arithmetic, whose NaN may be any.
            pub fn computed(x: $float) -> u64 {
                if x.is_nan() { 1 } else { seen(x) }
            }

            pub fn signs(a: u64, b: u64) -> u64 {
                let (x, y) = (float(a), float(b));
                digest![
                    seen(-x),
                    seen(x.abs()),
                    seen(-x.abs()),
                    seen(x.copysign(y)),
                    seen(x.copysign(1.0)),
                    seen(x.copysign(-1.0)),
                    seen((2.0 as $float).copysign(-x)),
                    seen(if a < b { -x } else { y.abs() }),
                    (-x).is_sign_negative(),
                    (-x).total_cmp(&y),
                    (x * y).abs().is_sign_negative(),
                    computed(-x + y),
                ]
            }

            pub fn signs_by_bits(a: u64, _: u64) -> u64 {
                let bits = black_box(float(a)).to_bits();
                let forms = [bits ^ SIGN, bits & !SIGN, bits | SIGN, bits << 1 >> 1];
                crate::cases::digest(&forms.map(|bits| seen($float::from_bits(bits))))
            }

            pub fn sign_in_a_loop(a: u64, b: u64) -> u64 {
                seen((0..b % 5).fold(float(a), |x, i| if i == 2 { x.abs() } else { -x }))
            }

            pub fn choices(a: u64, b: u64) -> u64 {
                let (x, y) = (float(a), float(b));
                digest![
                    seen(if x < 1.0 { 1.0 } else { x }),
                    seen(if x >= 1.5 { 1.5 } else { x }),
                    seen(if x <= 0.0 { 0.0 } else { x }),
                    seen(if x < 0.0 { 0.0 } else { x }),
                    seen(if x > y { y } else { x }),
                    seen(if x > y { x } else { y }),
                    seen(x.clamp(-2.0, 1.5)),
                    if x <= 0.0 { 0 } else { x.to_bits() },
                    if y > 1.0 {
                        (1.0 as $float).to_bits()
                    } else {
                        y.to_bits()
                    },
                    f64::from(x as f32).abs().to_bits() >> 63,
                    x.abs() >= -3.5,
                    -y.abs() < 2.0,
                ]
            }

            pub fn zeros(a: u64, b: u64) -> u64 {
                let (x, whole) = (|| float(a), $float::from(b as i8));
                let pick = |choose: fn($float) -> $float| computed(choose(x()));
                digest![
                    pick(|x| if x < 0.0 { x } else { 0.0 }),
                    pick(|x| if x <= 0.0 { x } else { 0.0 }),
                    pick(|x| if x > 0.0 { x } else { 0.0 }),
                    pick(|x| if x >= 0.0 { x } else { 0.0 }),
                    pick(|x| if x > 0.0 { x } else { -0.0 }),
                    pick(|x| if x < -0.0 { x } else { -0.0 }),
                    pick(|x| if x > 0.0 { 0.0 } else { x }),
                    pick(|x| if x >= 0.0 { 0.0 } else { x }),
                    pick(|x| if x <= 0.0 { -0.0 } else { x }),
                    pick(|x| -if x != 3.0 { 0.0 } else { 1.0 }),
                    pick(|x| if x < 2.0 { 1.0 } else { -0.0 }),
                    pick(|x| (if x < 0.0 { 0.0 } else { x as f32 }) as $float),
                    if x() < 0.0 { 0.0 } else { x() as f32 }.to_bits() == 0,
                    if x() > 0.0 { 0.0 } else { x() as f64 }.to_bits() == 0,
                    pick(|x| 1.0 / if x < 0.0 { x } else { 0.0 }),
                    computed(Some(x()).filter(|&x| x < whole).unwrap_or(whole)),
                    computed(Some(x()).filter(|&x| x >= whole).unwrap_or(whole)),
                ]
            }

            pub fn arithmetic(a: u64, b: u64) -> u64 {
                let (x, y) = (float(a), float(b));
                // Either zero may be the lesser, and a signalling NaN may or may not spread.
                let (p, q) = (black_box(x + 0.0), black_box(y + 0.0));
                digest![
                    computed(p.min(q)),
                    computed(p.max(q)),
                    computed(
                        p.min(-2.0)
                            .min($float::from_bits($float::INFINITY.to_bits() + 1))
                    ),
                    computed(x / y),
                    computed(x % y),
                    computed(x * y + x),
                    computed(x.signum()),
                    computed(x.midpoint(y)),
                    computed(x.next_up()),
                    x.classify(),
                    x.partial_cmp(&y).map_or(9, |order| order as i8),
                ]
            }

            pub fn casts(a: u64, b: u64) -> u64 {
                let x = float(a);
                digest![
                    x as i8,
                    x as u8,
                    x as i16,
                    x as u16,
                    x as i32,
                    x as u32,
                    x as isize,
                    x as usize,
                    narrow(x as u128),
                    narrow(x as i128 as u128),
                    seen(b as $float),
                    seen(b as i64 as $float),
                    seen($float::from(b as i8)),
                    seen($float::from(b & 1 == 1)),
                    seen($float::from(-i8::from(a < b))),
                ]
            }
        }
    };
}

float!(single, f32, u32);
float!(double, f64, u64);

#[inline(never)]
fn negated(x: f32) -> f32 {
    -x
}

cases! {
    negated_f32: |a, _| single::seen(-single::float(a));
    negated_f64: |a, _| double::seen(-double::float(a));
    negated_in_a_call: |a, _| negated(single::float(a)).to_bits().into();
    signs_f32: single::signs;
    signs_f64: double::signs;
    signs_by_bits_f32: single::signs_by_bits;
    signs_by_bits_f64: double::signs_by_bits;
    sign_in_a_loop_f32: single::sign_in_a_loop;
    sign_in_a_loop_f64: double::sign_in_a_loop;
    choices_f32: single::choices;
    choices_f64: double::choices;
    zeros_f32: single::zeros;
    zeros_f64: double::zeros;
    exact_libm_f32: |a, b| {
        let (x, y) = (single::float(a), single::float(b));
        let each = [libm::sqrtf(x), libm::fmaf(x, y, x), libm::floorf(x), libm::ceilf(x), libm::truncf(x), libm::rintf(x), libm::roundf(x), libm::roundf(x - y)];
        crate::cases::digest(&each.map(single::computed))
    };
    exact_libm_f64: |a, b| {
        let (x, y) = (double::float(a), double::float(b));
        let each = [libm::sqrt(x), libm::fma(x, y, x), libm::floor(x), libm::ceil(x), libm::trunc(x), libm::rint(x), libm::round(x), libm::round(x - y)];
        crate::cases::digest(&each.map(double::computed))
    };
    arithmetic_f32: single::arithmetic;
    arithmetic_f64: double::arithmetic;
    casts_f32: single::casts;
    casts_f64: double::casts;
}
