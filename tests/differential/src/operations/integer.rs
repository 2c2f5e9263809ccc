//! Integers, `bool`, and casts.

use core::num::NonZero;

use crate::operation::{Operation, operations};

/// `U` and `S` are the unsigned and the signed type of `T`'s width.
macro_rules! any_integer {
    ($($t:ty, $u:ty, $s:ty;)*) => {&[$(operations! {
        type T = $t;
        type U = $u;
        type S = $s;
        12 |a: T, b: T| -> T { a + b };
        12 |a: T, b: T| -> T { a - b };
        12 |a: T, b: T| -> T { a * b };
        10 |a: T, b: T| -> T { a & b };
        8 |a: T, b: T| -> T { a | b };
        8 |a: T, b: T| -> T { a ^ b };
        4 |a: T| -> T { !a };
        4 |a: T, b: T| -> T { a / b } if a.checked_div(b).is_some();
        4 |a: T, b: T| -> T { a % b } if a.checked_rem(b).is_some();
        3 |a: T, k: T| -> T { a / k } if a.checked_div(k).is_some();
        3 |a: T, k: T| -> T { a % k } if a.checked_rem(k).is_some();
        8 |a: T, b: T| -> T { a << b };
        8 |a: T, b: T| -> T { a >> b };
        6 |a: T, k: u32| -> T { a << k };
        6 |a: T, k: u32| -> T { a >> k };
        3 |a: T, k: u32, l: u32| -> T { (a >> k) & (((1 as T) << l) - 1) };
        2 |a: T, b: T, c: u32| -> T { (a << c) | b.unbounded_shr(T::BITS - c % T::BITS) };
        24 |a: T, b: T| -> bool { a < b };
        12 |a: T, b: T| -> bool { a <= b };
        12 |a: T, b: T| -> bool { a > b };
        16 |a: T, b: T| -> bool { a >= b };
        10 |a: T, b: T| -> bool { a == b };
        10 |a: T, b: T| -> bool { a != b };
        16 |a: T, k: T, l: T| -> bool { (k..=l).contains(&a) };
        4 |a: T, b: T| -> bool { a & b == 0 };
        1 |a: T, b: T| -> i8 { a.cmp(&b) as i8 };
        4 |a: T, b: T| -> T { a.min(b) };
        4 |a: T, b: T| -> T { a.max(b) };
        3 |a: T, k: T, l: T| -> T { a.clamp(k, l) } if k <= l;
        2 |a: T, b: T| -> T { a.midpoint(b) };
        3 |a: T, b: T| -> U { a.abs_diff(b) };
        4 |a: T| -> T { a.wrapping_neg() };
        1 |a: T, b: T| -> T { a.wrapping_div(b) } if b != 0;
        1 |a: T, b: T| -> T { a.wrapping_rem(b) } if b != 0;
        1 |a: T, b: T| -> T { a.wrapping_div_euclid(b) } if b != 0;
        1 |a: T, b: T| -> T { a.wrapping_rem_euclid(b) } if b != 0;
        1 |a: T, b: u32| -> T { a.wrapping_pow(b % 70) };
        3 |a: T, b: T| -> T { a.saturating_add(b) };
        3 |a: T, b: T| -> T { a.saturating_sub(b) };
        3 |a: T, b: T| -> T { a.saturating_mul(b) };
        1 |a: T, b: T| -> T { a.saturating_div(b) } if b != 0;
        1 |a: T, b: u32| -> T { a.saturating_pow(b % 70) };
        2 |a: T, b: u32| -> T { a.unbounded_shl(b) };
        2 |a: T, b: u32| -> T { a.unbounded_shr(b) };
        3 |a: T, b: u32| -> T { a.rotate_left(b) };
        3 |a: T, b: u32| -> T { a.rotate_right(b) };
        3 |a: T| -> T { a.swap_bytes() };
        2 |a: T| -> T { a.reverse_bits() };
        2 |a: T| -> u32 { a.count_ones() };
        1 |a: T| -> u32 { a.count_zeros() };
        2 |a: T| -> u32 { a.leading_zeros() };
        2 |a: T| -> u32 { a.trailing_zeros() };
        1 |a: T| -> u32 { a.leading_ones() };
        1 |a: T| -> u32 { a.trailing_ones() };
        1 |a: T| -> u32 { a.ilog2() } if a > 0;
        1 |a: T| -> T { a.isqrt() } if a >= 0;
        1 |a: T, b: u8| -> u8 { a.to_le_bytes()[b as usize % size_of::<T>()] };
        1 |a: T, b: u8, k: u8| -> T {
            let mut bytes = a.to_be_bytes();
            bytes[k as usize % size_of::<T>()] = b;
            T::from_le_bytes(bytes)
        };
        1 |a: T, b: T, c: u8| -> bool {
            let end = c as usize % (size_of::<T>() + 1);
            a.to_le_bytes()[..end] < b.to_le_bytes()[..end]
        };
        2 |a: T, b: T| -> bool { a.overflowing_add(b).1 };
        2 |a: T, b: T| -> bool { a.overflowing_sub(b).1 };
        2 |a: T, b: T| -> bool { a.overflowing_mul(b).1 };
        1 |a: T| -> bool { a.overflowing_neg().1 };
        4 |a: T, b: T| -> Option<T> { a.checked_add(b) };
        4 |a: T, b: T| -> Option<T> { a.checked_sub(b) };
        4 |a: T, b: T| -> Option<T> { a.checked_mul(b) };
        2 |a: T, b: T| -> Option<T> { a.checked_div(b) };
        2 |a: T, b: T| -> Option<T> { a.checked_rem(b) };
        1 |a: T, b: T| -> Option<T> { a.checked_rem_euclid(b) };
        3 |a: T| -> Option<T> { a.checked_neg() };
        3 |a: T, b: u32| -> Option<T> { a.checked_shl(b) };
        3 |a: T, b: u32| -> Option<T> { a.checked_shr(b) };
        1 |a: T, b: u32| -> Option<T> { a.checked_pow(b % 70) };
        1 |a: T| -> Option<T> { NonZero::new(a).map(NonZero::get) };
        1 |a: T| -> Option<u32> { a.checked_ilog10() };
        1 |a: T| -> Option<u32> { a.checked_ilog2() };
        3 |a: bool| -> T { a as T };
        2 |a: bool| -> T { (a as S).wrapping_neg() as T };
        4 Arithmetic |a: f32| -> T { a as T };
        4 Arithmetic |a: f64| -> T { a as T };
        5 |a: T| -> f32 { a as f32 };
        5 |a: T| -> f64 { a as f64 };
    }),*]};
}

macro_rules! signed {
    ($($t:ty, $u:ty;)*) => {&[$(operations! {
        type T = $t;
        type U = $u;
        6 |a: T| -> T { -a };
        3 |a: T| -> T { a.abs() };
        3 |a: T| -> T { a.wrapping_abs() };
        2 |a: T| -> T { a.saturating_abs() };
        2 |a: T| -> T { a.saturating_neg() };
        2 |a: T| -> T { a.signum() };
        3 |a: T| -> U { a.unsigned_abs() };
        4 |a: T| -> bool { a.is_negative() };
        2 |a: T| -> Option<T> { a.checked_abs() };
        1 |a: T, b: U| -> T { a.saturating_add_unsigned(b) };
        1 |a: T, b: U| -> T { a.saturating_sub_unsigned(b) };
        1 |a: T, b: U| -> Option<T> { a.checked_add_unsigned(b) };
        1 |a: U, b: T| -> U { a.saturating_add_signed(b) };
        1 |a: U, b: T| -> Option<U> { a.checked_add_signed(b) };
        1 |a: U, b: U| -> U { a.div_ceil(b) } if b != 0;
        1 |a: U, b: U| -> Option<U> { a.checked_next_multiple_of(b) };
        2 |a: U| -> Option<U> { a.checked_next_power_of_two() };
        2 |a: U| -> bool { a.is_power_of_two() };
        2 |a: U, b: U| -> bool { a.is_multiple_of(b) };
        2 |a: U, b: U, c: U| -> U { a.carrying_mul(b, c).1 };
        1 |a: U, b: U, c: bool| -> bool { a.carrying_add(b, c).1 };
        1 |a: U, b: U, c: bool| -> bool { a.borrowing_sub(b, c).1 };
    }),*]};
}

/// `W` is twice as wide as `T`.
macro_rules! widening {
    ($($t:ty, $w:ty;)*) => {&[$(operations! {
        type T = $t;
        type W = $w;
        6 |a: T, b: T| -> W { a as W * b as W };
        3 |a: T, k: W| -> W { a as W * k };
        3 |a: T, b: T, c: W| -> W { a as W * b as W + c };
        3 |a: T, b: T| -> T { ((a as W * b as W) >> T::BITS) as T };
        2 |a: T, b: T| -> W { (a as W) << T::BITS | b as W };
        2 |a: W| -> T { (a >> T::BITS) as T };
    }),*]};
}

/// `T` with each integer type `V`.
macro_rules! mixed {
    ($t:ty) => { mixed!($t: u8, u16, u32, u64, u128, i8, i16, i32, i64, i128) };
    ($t:ty: $($v:ty),*) => {&[$(operations! {
        type T = $t;
        type V = $v;
        16 |a: V| -> T { a as T };
        4 |a: T, b: V| -> T { a << b };
        4 |a: T, b: V| -> T { a >> b };
        1 |a: V| -> Option<T> { T::try_from(a).ok() };
    }),*]};
}

pub const ALL: &[&[&[Operation]]] = &[
    any_integer! {
        u8, u8, i8; u16, u16, i16; u32, u32, i32; u64, u64, i64; u128, u128, i128;
        i8, u8, i8; i16, u16, i16; i32, u32, i32; i64, u64, i64; i128, u128, i128;
    },
    signed! { i8, u8; i16, u16; i32, u32; i64, u64; i128, u128; },
    widening! {
        u8, u16; u16, u32; u32, u64; u64, u128;
        i8, i16; i16, i32; i32, i64; i64, i128;
    },
    mixed!(u8),
    mixed!(u16),
    mixed!(u32),
    mixed!(u64),
    mixed!(u128),
    mixed!(i8),
    mixed!(i16),
    mixed!(i32),
    mixed!(i64),
    mixed!(i128),
    &[operations! {
        12 |a: bool, b: bool| -> bool { a && b };
        12 |a: bool, b: bool| -> bool { a || b };
        6 |a: bool, b: bool| -> bool { a ^ b };
        3 |a: bool, b: bool| -> bool { a < b };
        6 |a: bool| -> bool { !a };
        2 |a: u8| -> u8 { a.to_ascii_uppercase() };
        2 |a: u8| -> bool { a.is_ascii_hexdigit() };
        1 |a: u32| -> Option<u32> { char::from_u32(a).and_then(|x| x.to_digit(36)) };
        1 |a: u32| -> Option<u8> { char::from_u32(a).map(|x| x.len_utf8() as u8) };
    }],
];
