//! The floating-point operations of `core`.

use crate::operation::{Operation, operations};

/// `U` holds `T`'s bits, and `V` is the other float.
macro_rules! floats {
    ($($t:ty, $u:ty, $v:ty;)*) => {&[$(operations! {
        type T = $t;
        type U = $u;
        type V = $v;
        14 Arithmetic |a: T, b: T| -> T { a + b };
        14 Arithmetic |a: T, b: T| -> T { a - b };
        14 Arithmetic |a: T, b: T| -> T { a * b };
        10 Arithmetic |a: T, b: T| -> T { a / b };
        6 Arithmetic |a: T, b: T, c: T| -> T { a * b + c };
        2 Arithmetic |a: T, b: T| -> T { a % b };
        2 Arithmetic |a: T| -> T { a.recip() };
        2 Arithmetic |a: T| -> T { a.signum() };
        2 Arithmetic |a: T, b: T| -> T { a.midpoint(b) };
        1 Arithmetic |a: T| -> T { a.to_degrees() };
        1 Arithmetic |a: T| -> T { a.to_radians() };
        // Of two zeros, these may return either.
        6 Arithmetic |a: T, b: T| -> T { a.min(b) } if (a != b || a.to_bits() == b.to_bits());
        6 Arithmetic |a: T, b: T| -> T { a.max(b) } if (a != b || a.to_bits() == b.to_bits());
        4 Arithmetic |a: T, k: T, l: T| -> T { a.clamp(k, l) }
            if (k <= l && (a != 0.0 || (k != 0.0 && l != 0.0)));
        10 Arithmetic |a: V| -> T { a as T };
        14 Neg |a: T| -> T { -a };
        10 Abs |a: T| -> T { a.abs() };
        8 Copysign |a: T, b: T| -> T { a.copysign(b) };
        3 |a: T, b: T| -> T { if a < b { a } else { b } };
        3 |a: T, b: T| -> T { if a >= b { a } else { b } };
        1 |a: T| -> T { a.next_up() };
        1 |a: T| -> T { a.next_down() };
        8 |a: U| -> T { T::from_bits(a) };
        10 |a: T| -> U { a.to_bits() };
        1 |a: T, b: T| -> i8 { a.total_cmp(&b) as i8 };
        1 Arithmetic |a: T, b: T| -> Option<i8> { a.partial_cmp(&b).map(|x| x as i8) };
        1 Arithmetic |a: T| -> u8 { a.classify() as u8 };
        16 Arithmetic |a: T, b: T| -> bool { a < b };
        10 Arithmetic |a: T, b: T| -> bool { a <= b };
        10 Arithmetic |a: T, b: T| -> bool { a > b };
        10 Arithmetic |a: T, b: T| -> bool { a >= b };
        8 Arithmetic |a: T, b: T| -> bool { a == b };
        8 Arithmetic |a: T, b: T| -> bool { a != b };
        6 Arithmetic |a: T, k: T, l: T| -> bool { (k..=l).contains(&a) };
        4 Arithmetic |a: T| -> bool { a.is_nan() };
        3 Arithmetic |a: T| -> bool { a.is_finite() };
        3 Arithmetic |a: T| -> bool { a.is_infinite() };
        2 Arithmetic |a: T| -> bool { a.is_normal() };
        2 Arithmetic |a: T| -> bool { a.is_subnormal() };
        4 Sign |a: T| -> bool { a.is_sign_negative() };
        2 Sign |a: T| -> bool { a.is_sign_positive() };
        2 Arithmetic |a: [T; 4]| -> T { a.iter().sum::<T>() };
        2 Arithmetic |a: [T; 4], b: [T; 4]| -> T {
            a.iter().zip(&b).fold(0.0 as T, |sum, (x, y)| sum + x * y)
        };
        3 |a: [T; 4]| -> [T; 4] { a.map(|x| -x) };
        3 |a: [T; 4]| -> [T; 4] { a.map(T::abs) };
    }),*]};
}

pub const ALL: &[&[&[Operation]]] = &[floats! { f32, u32, f64; f64, u64, f32; }];
