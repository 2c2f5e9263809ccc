//! Shifts, widening and narrow arithmetic.

use crate::cases::{narrow, wide};

/// Each way to guard a shift of a `$ty` by the wider amount `$by`.
macro_rules! guarded {
    ($ty:ty, $x:expr, $by:expr) => {{
        let (x, by, bits) = ($x as $ty, $by, <$ty>::BITS.into());
        digest![
            if by < bits { x >> by } else { 0 },
            if by < bits { x << by } else { 0 },
            if by >= bits { 0 } else { !x >> by },
            if by / bits == 0 { !x << by } else { 0 },
            if by < bits {
                x.rotate_left(by as u32)
            } else {
                0
            },
            if by < bits {
                x.rotate_right(by as u32)
            } else {
                0
            },
            if by < bits { (x & 0x3f) >> by } else { 0 },
            u32::try_from(by).map_or(0, |by| x.unbounded_shl(by)),
            u32::try_from(by)
                .ok()
                .and_then(|by| x.checked_shr(by))
                .unwrap_or(0),
        ]
    }};
}

/// Each negation and magnitude of a narrow integer, widened and compared.
macro_rules! negations {
    ($ty:ty, $a:expr, $b:expr) => {{
        let (x, y) = ($a as $ty, $b as $ty);
        digest![
            x.saturating_neg(),
            x.wrapping_neg(),
            x.wrapping_abs(),
            x.saturating_abs(),
            x.unsigned_abs(),
            x.wrapping_neg() < y,
            x.wrapping_abs() > y,
            x.saturating_sub(y),
            x.abs_diff(y),
            x.checked_rem(y).unwrap_or(1),
            f32::from(x.wrapping_neg()).to_bits(),
        ]
    }};
}

/// `value`, by way of a store that keeps its branch from becoming a `select`.
#[inline(always)]
fn in_a_branch<T: Copy>(value: T) -> T {
    core::hint::black_box(value)
}

cases! {
    guarded_right: |x, by| if by < 64 { x >> by } else { 0 };
    guarded_left: |x, by| if by < 64 { x << by } else { 0 };
    guarded_u8: |x, by| guarded!(u8, x, by);
    guarded_u16: |x, by| guarded!(u16, x, by);
    guarded_u32: |x, by| guarded!(u32, x, by);
    guarded_i32: |x, by| guarded!(i32, x, by);
    guarded_i64: |x, by| guarded!(i64, x, by);
    guarded_usize: |x, by| guarded!(usize, x, by);
    guarded_by_u128: |x, by| guarded!(usize, x, wide(x >> 63, by));
    guarded_by_u32: |x, by| guarded!(u16, x, by as u32);
    guarded_u128: |x, by| narrow(if by < 128 { wide(x, !x) >> by } else { 0 });
    guarded_mask: |_, by| if by < 32 { u64::from((1u32 << by) - 1) } else { 0 };
    guarded_in_a_loop: |x, by| (by..by.saturating_add(3)).map(|by| if by < 64 { x >> by } else { 0 }).fold(0, u64::wrapping_add);
    bit_cleared_of_128: |x, by| narrow(wide(x, !x) & !(1u128 << (by % 128)));
    every_shift_of_128_bits: |x, by| (0..128u32).skip(by as usize % 9).step_by(9).fold(0, |sum, by| digest![
        sum,
        narrow(wide(x, !x) << by),
        narrow(wide(x, !x) >> by),
        narrow((wide(x, !x) as i128 >> by) as u128),
        narrow(!(1u128 << 127 >> by)),
        narrow(wide(x, 5).rotate_left(by)),
        narrow(wide(x, 5).rotate_right(by)),
    ]);
    shifts_of_128_bits: |x, by| digest![
        narrow(wide(x, !x).wrapping_shl(by as u32)),
        narrow((wide(x, !x) as i128).wrapping_shr(by as u32) as u128),
        narrow(wide(x, 5).rotate_left(by as u32)),
    ];

    widened_top_bit_32: |a, _| match a as i32 { x @ -1..=0 => i64::from(x << 31) as u64, _ => 7 };
    widened_top_bit_16: |a, _| match a as i16 { x @ -1..=0 => i32::from(x << 15) as u64, _ => 7 };
    widened_top_bit_8: |a, _| match a as i8 { x @ -1..=0 => i32::from(x << 7) as u64, _ => 7 };
    widened_after_assert: |a, _| {
        let x = a as i32;
        if x.checked_add(1).is_none_or(|y| y as u32 > 1) { return 7 }
        assert!((-1..=0).contains(&x));
        i64::from(x << 31) as u64
    };
    widened_product: |a, _| match a as i32 { x @ 0..=1 => i64::from(x * i32::MIN) as u64, _ => 7 };
    widened_first: |a, _| digest![i64::from(a as i32) << 31, i32::from(a as i16) << 15, u64::from(a as u32) << 32];

    saturating_neg_16: |a, _| (a as i16).saturating_neg() as u64;
    wrapping_abs_16: |a, _| i32::from((a as i16).wrapping_abs()) as u64;
    wrapping_neg_16: |a, _| i32::from((a as i16).wrapping_neg()) as u64;
    negations_8: |a, b| negations!(i8, a, b);
    negations_16: |a, b| negations!(i16, a, b);
    subtracted_from_zero: |a, b| (0..=b % 3).fold(0i16, |rest, _| rest.wrapping_sub(a as i16).max(-32767) | 1) as u64;
    narrow_extremes: |a, b| {
        let (low, high) = ((a as i16).min(4), (a as u16).max(b as u16));
        digest![low, low == 4, high, high == b as u16, (a as u16).saturating_sub(9) == 0]
    };

    negated_then_rotated: |a, b| (a as u32).wrapping_neg().rotate_left(28).wrapping_add(b as u32).into();
    negated_then_shifted: |a, _| ((a as u32).wrapping_mul(a as u32).wrapping_neg() >> 17) as u64 + 1;
    negative_then_shifted: |a, b| {
        let shifted = ((a as i32 | i32::MIN) >> 3) as u32;
        digest![shifted, shifted <= 0xf800_0000, shifted < (b as u32 | 0xc000_0000), shifted.min(0xf800_0000)]
    };
    magnitude_of_the_minimum: |a, b| {
        let (x, y) = ((a as i32).wrapping_abs(), (a as i64).wrapping_abs());
        digest![x, x < 0, x.wrapping_neg() > 0, x.wrapping_rem(b as i32 | 7), y, y < 0, y.signum()]
    };
    negated_magnitude: |a, _| narrow(((a as i64).wrapping_abs() as u128).wrapping_neg());
    magnitude_is_negative: |a, b| if (a as i32).wrapping_abs() < 0 { b / 3 } else { (a as i32).wrapping_abs() as u64 };
    complement_under_equality: |a, b| {
        let (x, flipped) = (a as u32, !(a as u32));
        let inner = if x == 31 { in_a_branch(flipped & b as u32) } else { 1 };
        let wide = if a == 64 { in_a_branch(!a ^ b) } else { 2 };
        digest![flipped, inner, !a, wide]
    };
    signed_then_unsigned: |a, b| {
        let (x, y) = (a as u32, b as u32);
        let (mut first, mut second) = (y, y);
        if x as i32 > y as i32 { first = x << 11 } else if y >= x { second = x << 3 } else { first |= 345 }
        digest![first, second]
    };
    high_product_in_a_loop: |a, b| {
        let high = ((u64::from(a as u32) * u64::from(b as u32)) >> 32) as u32;
        (0..b as u32 % 9).fold(1u32, |sum, i| sum.wrapping_add(high).wrapping_add(i >> 2 & a as u32)).into()
    };
    chain_of_maxima: |a, b| (1..5).map(|k| (b as i32).wrapping_sub((a as i32).wrapping_mul(k))).fold(0, i32::max) as u64;
    mixed_extremes: |a, _| (((a as u32) << 26 | 24).max(5) as i32).min(0) as u64;

    division_128: |a, b| {
        let (x, y) = (wide(a, b), wide(b >> 40, a));
        digest![
            narrow(x.checked_div(y).unwrap_or(1)),
            narrow((x as i128).checked_rem_euclid(y as i128).unwrap_or(1) as u128),
            narrow(x / 10),
            narrow(x % 1_000_000_007),
            narrow((x as i128 / -7) as u128),
        ]
    };
    overflow_128: |a, b| {
        let (x, y) = (wide(a >> 50, b), wide(b >> 63, a));
        digest![
            x.overflowing_mul(y).1,
            (x as i128).wrapping_neg().overflowing_mul(y as i128).1,
            narrow((wide(a, b) as i128).saturating_mul(b as i64 as i128) as u128),
            narrow(wide(a, b).saturating_add(wide(b, a))),
            narrow(x.checked_pow(3).unwrap_or(1)),
        ]
    };
    overflow_64: |a, b| digest![
        a.overflowing_mul(b).1,
        (a as i64).saturating_mul(b as i64),
        (a as i32).saturating_mul(b as i32),
        (a as i8).saturating_mul(b as i8),
        (a as u16).saturating_mul(b as u16),
        a.carrying_add(b, a > b).1,
        a.midpoint(b),
    ];
    bit_counts: |a, b| digest![
        wide(a, b).leading_zeros(),
        wide(a, b).trailing_zeros(),
        wide(a, b).count_ones(),
        narrow(wide(a, b).swap_bytes()),
        narrow(wide(a, b).reverse_bits()),
        (a as u8).reverse_bits(),
        (a as u16).swap_bytes(),
        (a as u16).leading_zeros(),
        (a as u8).trailing_zeros(),
        (a as u8).rotate_right(b as u32),
        a.checked_ilog10().unwrap_or(99),
        a.isqrt(),
    ];
    orderings: |a, b| digest![
        a.cmp(&b),
        (a as i8).cmp(&(b as i8)),
        (wide(a, b) as i128).cmp(&(wide(b, a) as i128)),
        (a & 1 == 1).cmp(&(b & 1 == 1)),
        (a as i16).signum(),
    ];
}
