//! Arrays, slices, structs and enums.

use crate::operation::{Operation, operations};
use crate::prelude::{Level, Padded, Shape, replace_at, swapped};

macro_rules! any_element {
    ($($t:ty),*) => {&[$(operations! {
        type T = $t;
        8 |a: T, b: T, c: T, d: T| -> [T; 4] { [a, b, c, d] };
        3 |k: T, l: T, m: T, n: T| -> [T; 4] { [k, l, m, n] };
        1 |a: T| -> [T; 4] { [a; 4] };
        5 |a: [T; 4], b: u32, c: T| -> [T; 4] { let mut x = a; x[b as usize % 4] = c; x };
        2 |a: [T; 4], b: u8, c: u8| -> [T; 4] {
            let mut x = a;
            x.swap(b as usize % 4, c as usize % 4);
            x
        };
        2 |a: [T; 4]| -> [T; 4] { let mut x = a; x.reverse(); x };
        8 |a: [T; 4], b: u32| -> T { a[b as usize % 4] };
        2 |a: [T; 4], b: u8| -> T { a[b as usize] } if b < 4;
        3 |a: [T; 4], k: u8| -> T { a[k as usize % 4] };
        2 |a: [T; 4], b: u64| -> Option<T> { a.get(b as usize).copied() };
        1 |a: [T; 4], b: [T; 4]| -> bool { a == b };
        1 |a: [T; 4], b: u8, c: T| -> T {
            let mut x = a;
            replace_at(&mut x, b as usize % 4, c);
            x[2]
        };
        1 |a: T, b: T, c: u8| -> T { swapped(Padded(c, a, c as i16, b)).3 };
        2 |a: bool, b: T| -> Option<T> { a.then_some(b) };
        1 |a: Option<T>, b: Option<T>| -> Option<T> { a.or(b) };
        12 |a: Option<T>, b: T| -> T { a.unwrap_or(b) };
        1 |a: Option<T>| -> T { a.unwrap() } if a.is_some();
        1 |a: Option<T>, b: Option<T>| -> bool { a < b };
    }),*]};
}

/// Work on each element, which LLVM may pack into vectors.
macro_rules! integer_element {
    ($($t:ty),*) => {&[$(operations! {
        type T = $t;
        2 |a: [T; 4], b: [T; 4]| -> [T; 4] { [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]] };
        2 |a: [T; 4], b: T| -> [T; 4] { [a[0].max(b), a[1].max(b), a[2].max(b), a[3].max(b)] };
        1 |a: [T; 4], b: T| -> [T; 4] { [b - a[0], b - a[1], b - a[2], b - a[3]] };
        1 |a: [T; 4], b: u32| -> [T; 4] { [a[0] >> b, a[1] >> b, a[2] >> b, a[3] >> b] };
        1 |a: [T; 4]| -> T { a.iter().sum::<T>() };
        1 |a: [T; 4], b: [T; 4]| -> i32 {
            (a[0] as i32 * b[0] as i32 + a[1] as i32 * b[1] as i32)
                + (a[2] as i32 * b[2] as i32 + a[3] as i32 * b[3] as i32)
        };
        1 |a: [T; 4], b: T| -> bool { a.contains(&b) };
        1 |a: [T; 4]| -> Option<T> { a.iter().copied().min() };
    }),*]};
}

/// Copies and fills of odd and of unknown lengths.
macro_rules! odd_length {
    ($($t:ty),*) => {&[$(operations! {
        type T = $t;
        4 |a: T, b: T, c: T| -> [T; 7] { [a, b, c, c, a, b, a] };
        2 |a: [T; 7], b: u8, c: T| -> [T; 7] { let mut x = a; x[b as usize % 8..].fill(c); x };
        2 |a: [T; 7], b: u8, c: u8| -> [T; 7] {
            let mut x = a;
            x.copy_within(2..2 + b as usize % 4, c as usize % 5);
            x
        };
        2 |a: [T; 7], b: [T; 4], c: u8| -> [T; 7] {
            let mut x = a;
            x[c as usize % 4..][..4].copy_from_slice(&b);
            x
        };
        3 |a: [T; 7], b: u32| -> T { a[b as usize % 7] };
        1 |a: [T; 7], b: T, c: u8, d: u8| -> T {
            let mut x = [b; 33];
            x[c as usize % 27..][..7].copy_from_slice(&a);
            x[d as usize % 33]
        };
    }),*]};
}

/// Loops that index a slice, with offsets and strides that may leave it or overflow.
macro_rules! indexing {
    ($($t:ty),*) => {&[$(operations! {
        type T = $t;
        4 |a: [T; 7], b: u8, c: u64, d: u64| -> T {
            let (x, mut sum) = (&a[..(b as usize >> 3) % 4 + 4], 0 as T);
            for i in 0..b as usize % 5 { sum = sum * 3 + x[i * c as usize + d as usize]; }
            sum
        } if (0..b as u64 % 5).all(|i| i * c + d < (b as u64 >> 3) % 4 + 4);
        3 |a: [T; 7], b: u8, c: u32, d: T| -> T {
            let mut sum = 0 as T;
            for i in 0..b as u32 % 12 {
                let x = a[(i + c) as usize];
                if x < d { break; }
                sum = sum * 3 + x;
            }
            sum
        } if (0..b as u32 % 12).map(|i| a.get((i + c) as usize))
            .find(|x| x.is_none_or(|&x| x < d)).is_none_or(|x| x.is_some());
        3 |a: [T; 7], b: u8, c: u64| -> [T; 7] {
            let mut x = a;
            for i in 0..b as usize % 10 { if b >> i & 1 == 1 { x[c as usize - i] += 5; } }
            x
        } if (0..b as u64 % 10).all(|i| b >> i & 1 == 0 || c - i < 7);
        3 |a: [T; 7], b: u8, c: u8, d: u8| -> T {
            let (x, mut sum) = (&a[d as usize % 2..], 0 as T);
            for i in 0..b as usize % 4 {
                for j in 0..c as usize % 4 { sum = sum * 3 + x[i * (d as usize % 4) + j]; }
            }
            sum
        } if (b % 4 == 0 || c % 4 == 0 || (b % 4 - 1) * (d % 4) + c % 4 <= 7 - d % 2);
    }),*]};
}

pub const ALL: &[&[&[Operation]]] = &[
    any_element!(
        bool, u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64
    ),
    integer_element!(u8, u16, u32, u64, i8, i16, i32, i64),
    indexing!(u8, u32, u64),
    odd_length!(u8, i16, u32, u64, f32),
    &[operations! {
        4 |a: u32| -> [u8; 4] { a.to_le_bytes() };
        2 |a: i32| -> [i8; 4] { a.to_be_bytes().map(|x| x as i8) };
        2 |a: u64| -> [i16; 4] { [a as i16, (a >> 16) as i16, (a >> 32) as i16, (a >> 48) as i16] };
        4 |a: [u8; 4]| -> u32 { u32::from_le_bytes(a) };
        2 |a: [u8; 4]| -> i32 { i32::from_be_bytes(a) };
        2 |a: [u8; 4]| -> f32 { f32::from_le_bytes(a) };
        2 |a: [i8; 4]| -> u32 { u32::from_le_bytes(a.map(|x| x as u8)) };
        2 |a: [u16; 4]| -> u32 { a[1] as u32 | (a[2] as u32) << 16 };
        2 |a: [i16; 4]| -> [i16; 4] { a.map(i16::wrapping_abs) };
        1 |a: Option<i8>| -> Shape { a.map_or(Shape::Empty, Shape::Byte) };
        1 |a: bool, b: u16, c: i64| -> Shape { if a { Shape::Pair(b, c) } else { Shape::Empty } };
        1 |a: f32, b: bool| -> Shape { Shape::Real(a, b) };
        1 |a: u8, b: i64, c: f32| -> Shape {
            match a % 5 {
                0 => Shape::Empty,
                1 => Shape::Byte(b as i8),
                2 => Shape::Pair(a as u16, b),
                3 => Shape::Real(c, b < 0),
                _ => Shape::Wide(b as u128),
            }
        };
        1 |a: Shape, b: Shape, c: u8| -> Shape { [a, b, Shape::Wide(7)][c as usize % 3] };
        1 |a: Shape, b: Shape| -> bool { a == b };
        2 |a: u32| -> Level { [Level::High, Level::Low, Level::Middle][a as usize % 3] };
        2 |a: bool, b: bool| -> Level {
            if a { Level::Low } else if b { Level::Middle } else { Level::High }
        };
        1 |a: Level| -> i64 { a as i64 };
        1 |a: Level| -> u16 { a as u16 };
        1 |a: Level, b: Level| -> bool { a < b };
        1 |a: u8, b: i16, c: i16| -> i16 {
            let table: [fn(i16, i16) -> i16; 3] = [i16::wrapping_mul, i16::saturating_sub, i16::min];
            table[a as usize % 3](b, c)
        };
        1 |a: bool, b: u64, c: u8| -> u64 {
            let (x, y) = (|z: u8| b ^ z as u64, |z: u8| b.rotate_left(z as u32));
            let chosen: &dyn Fn(u8) -> u64 = if a { &x } else { &y };
            chosen(c)
        };
    }],
];
