//! The types that generated functions use. This file is also a module of every generated crate.

/// An enum whose variants differ in size, alignment and niches.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Empty,
    Byte(i8),
    Pair(u16, i64),
    Real(f32, bool),
    Wide(u128),
}

/// An enum with no fields and scattered discriminants.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(i8)]
pub enum Level {
    Low = -128,
    Middle = -1,
    High = 5,
}

/// A struct with padding, which crosses a call in memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Padded<T>(pub u8, pub T, pub i16, pub T);

/// Swaps two fields, in a real call.
#[inline(never)]
pub fn swapped<T>(Padded(byte, first, half, second): Padded<T>) -> Padded<T> {
    Padded(byte, second, half, first)
}

/// Writes through a reference to the caller's stack, in a real call.
#[inline(never)]
pub fn replace_at<T>(items: &mut [T], at: usize, new: T) -> T {
    core::mem::replace(&mut items[at], new)
}
