//! Aggregates, calls, statics and copies.

use core::hint::black_box;

use crate::cases::{digest, narrow, wide};

#[inline(never)]
fn pass<T>(value: T) -> T {
    black_box(value)
}

/// Passes a value to a function and back, directly and through a pointer.
fn round_trip<T>(value: T) -> T {
    #[inline(never)]
    #[allow(improper_ctypes_definitions)]
    extern "C" fn pass_as_c<T>(_: u8, value: T) -> T {
        black_box(value)
    }
    let value = black_box(pass::<T> as fn(T) -> T)(pass(value));
    black_box(pass_as_c::<T> as extern "C" fn(u8, T) -> T)(1, pass_as_c(2, value))
}

fn bytes<const N: usize>(a: u64, b: u64) -> u64 {
    let bytes: [u8; N] = core::array::from_fn(|i| (wide(a, b) >> (i % 16 * 8)) as u8);
    digest(&round_trip(bytes).map(u64::from))
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(u8, u64, u16, u128, &'static u32);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Aligned(u8, f32);

#[derive(Clone, Copy)]
enum Shape {
    Point,
    Line(i8),
    Box { wide: u16, open: bool },
    Far(i128),
}

trait Area {
    fn area(&self, scale: i8) -> (bool, i16);
}

impl Area for u8 {
    fn area(&self, scale: i8) -> (bool, i16) {
        (scale < 0, i16::from(*self) * i16::from(scale))
    }
}

impl Area for [u16; 3] {
    fn area(&self, scale: i8) -> (bool, i16) {
        (self[0] > self[2], self[1] as i16 ^ i16::from(scale))
    }
}

struct Node(u64, fn() -> &'static Node, Option<&'static Node>);

// rustc refuses a cycle of plain references for this target, so each goes through a function.
static PING: Node = Node(2, || &PONG, Some(&RING[1]));
static PONG: Node = Node(3, || &PONG, Some(&PING));
static RING: [Node; 2] = [
    Node(4, || &PING, None),
    Node(5, || &RING[0], Some(&Node(6, || &PONG, None))),
];

static PACKED: [Packed; 2] = [Packed(1, 2, 3, 4, &5), Packed(6, !7, 8, !9, &10)];
static WORDS: [&str; 3] = ["", "one", "größe"];
static WIDE: (u8, i128, f32) = (1, -2, f32::from_bits(0x7f81_2345));
static EMPTY: [u64; 0] = [];
static TABLE: [fn(u64) -> u64; 3] = [
    u64::swap_bytes,
    |x| x / 3,
    |x| WORDS[x as usize % 3].len() as u64,
];

struct Text([u8; 96], usize);

impl core::fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        let place = self.0.get_mut(self.1..self.1 + text.len());
        place
            .ok_or(core::fmt::Error)?
            .copy_from_slice(text.as_bytes());
        self.1 += text.len();
        Ok(())
    }
}

#[inline(never)]
fn pick<T>(first: bool, second: bool, a: T, b: T, c: T) -> T {
    if first {
        a
    } else if second {
        b
    } else {
        c
    }
}

#[inline(never)]
fn magnitude(x: i8) -> Option<i8> {
    x.checked_abs()
}

cases! {
    chosen_parameter: |a, b| {
        let (p, q) = (a < b, a & 1 == 1);
        let [x, y, z] = [a, b, !a].map(|bits| f32::from_bits(bits as u32));
        digest![
            pick(p, q, x, y, z).to_bits(),
            pick(p, q, a, b, !b),
            pick(p, q, a as i8, b as i8, !b as i8),
            narrow(pick(p, q, wide(a, b), wide(b, a), wide(a, a))),
            *pick(p, q, &a, &b, black_box(&7)),
        ]
    };
    chosen_result: |a, b| {
        let (x, y) = pass((a as u32, b as u32));
        let (small, _) = pass((a as i8, b as i8));
        digest![if a < b { x } else { y }, small == i8::MIN, small]
    };
    narrow_parameter: |a, _| magnitude(a as i8).map_or(999, |x| x as u64);
    odd_sizes: |a, b| digest![bytes::<1>(a, b), bytes::<3>(a, b), bytes::<5>(a, b), bytes::<7>(a, b), bytes::<11>(a, b), bytes::<17>(a, b)];
    small_scalars: |a, b| {
        let (flag, pair) = (round_trip(a < b), round_trip((a & 1 == 1, b as i8)));
        let halves = round_trip([a as i16, b as i16, 7]);
        digest![flag, pair.0, pair.1, round_trip(a as i8), round_trip(b as u16), halves[0], halves[1], halves[2], narrow(round_trip(wide(a, b)))]
    };
    enums: |a, b| {
        let shapes = [Shape::Point, Shape::Line(b as i8), Shape::Box { wide: b as u16, open: a < b }, Shape::Far(-i128::from(b))];
        match round_trip(Some(shapes[a as usize % 4]).filter(|_| b != 3)) {
            None => 1,
            Some(Shape::Point) => 2,
            Some(Shape::Line(length)) => length as u64,
            Some(Shape::Box { wide, open }) => digest![wide, open],
            Some(Shape::Far(far)) => narrow(far as u128),
        }
    };
    packed: |a, b| {
        let Packed(p, q, r, s, t) = round_trip(Packed(a as u8, b, a as u16, wide(b, a), &9));
        let Packed(v, w, x, y, z) = PACKED[a as usize % 2];
        digest![p, q, r, narrow(s), *t, v, w, x, narrow(y), *z]
    };
    over_aligned: |a, b| {
        let value = pass(Aligned(a as u8, f32::from_bits(b as u32)));
        digest![value.0, value.1.to_bits(), black_box(&raw const value).addr() % 64]
    };
    trait_objects: |a, b| {
        let (byte, halves) = (a as u8, [a as u16, b as u16, 9]);
        let shape: &dyn Area = if a < b { &byte } else { &halves };
        let (flag, area) = black_box(shape).area(b as i8);
        digest![flag, area, size_of_val(black_box(shape)), TABLE[a as usize % 3](b)]
    };
    linked_statics: |a, b| {
        let mut node = [&PING, &PONG, &RING[0]][a as usize % 3];
        (0..6).fold(0, |path, step| {
            node = node.2.filter(|_| b >> step & 1 == 1).unwrap_or_else(node.1);
            path * 10 + node.0
        })
    };
    plain_statics: |a, _| {
        let wide = black_box(&WIDE);
        let last = WORDS[a as usize % 3].chars().rev().nth(1).map_or(0, u32::from);
        digest![wide.0, narrow(wide.1 as u128), wide.2.to_bits(), last, black_box(&EMPTY).as_ptr().addr() % 8]
    };
    overlapping_copies: |a, b| {
        let mut words: [u32; 40] = core::array::from_fn(|i| i as u32 ^ a as u32);
        words.copy_within(a as usize % 7..33, b as usize % 8);
        black_box(&mut words).copy_within(..36, 2);
        black_box(&mut words).copy_within(3.., 0);
        words.rotate_left(b as usize % 40);
        digest(&words.map(u64::from))
    };
    sorted: |a, b| {
        let mut bytes = wide(a, b).to_le_bytes();
        bytes.sort_unstable();
        digest![narrow(u128::from_le_bytes(bytes)), bytes.contains(&0x45), bytes[..9] == bytes[7..]]
    };
    big_switch: |a, b| match black_box(a % 67) {
        0 => b,
        1 | 9 => b / 3,
        2 => b.swap_bytes(),
        3 => b.count_ones().into(),
        4 => b % 11,
        5..=8 => !b,
        10 => b << 3,
        15 => b.isqrt(),
        16 => black_box(b) ^ 5,
        31 | 32 => b.rotate_left(9),
        60..=66 => b >> 9,
        67.. => unreachable!(),
        _ => 77,
    };
    spare_bytes: |a, b| {
        let shape = |kind: u64| match kind % 5 {
            0 | 1 => Shape::Line(a as i8),
            2 => Shape::Point,
            3 => Shape::Box { wide: b as u16, open: a < b },
            _ => Shape::Far((a as i64).into()),
        };
        let first = shape(a);
        let second = if b <= 7 { first } else { shape(b) };
        match black_box([first, second])[1] {
            Shape::Far(far) => narrow(far as u128),
            _ => 0,
        }
    };
    formatted: |a, b| {
        use core::fmt::Write;
        let mut text = Text([0; 96], 0);
        let fits = write!(text, "{a:#x} {:>8} {:?}", b as i16, f32::from_bits(b as u32)).is_ok();
        let parsed = str::from_utf8(&text.0[2..3]).map(str::parse::<u8>);
        digest![fits, digest(&text.0.map(u64::from)), matches!(parsed, Ok(Ok(7)))]
    };
}
