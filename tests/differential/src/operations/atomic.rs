//! `core::sync::atomic`, as one thread sees it.

use core::sync::atomic::*;

use crate::operation::{Nan, Operation};
use crate::value::{Lane, Native};

// In a function, each of these names becomes one of the orderings that are allowed in its place.
const UPDATE: Ordering = Ordering::SeqCst;
const LOAD: Ordering = Ordering::SeqCst;
const STORE: Ordering = Ordering::SeqCst;
const FENCE: Ordering = Ordering::SeqCst;

/// As `operations!`, with the function's three cells in scope under the given name.
macro_rules! on_cells {
    (
        $cells:ident: $atomic:ty, $t:ty;
        $($weight:literal |$($name:ident: $operand:ty),*| -> $result:ty $body:block;)*
    ) => {{
        type T = $t;
        &[$(Operation {
            text: stringify!($body),
            aliases: &[("T", T::SCALAR)],
            operands: &[$((stringify!($name), <$operand as Native>::TYPE)),*],
            result: <$result as Native>::TYPE,
            weight: $weight,
            nan: Nan::Bits,
            is_atomic: true,
            evaluate: |values, state| {
                let [$($name),*] = values else { return None };
                $(let $name = <$operand as Native>::from_value($name);)*
                let $cells = <[T; 3]>::from_value(state).map(<$atomic>::new);
                let result: $result = $body;
                *state = $cells.map(<$atomic>::into_inner).into_value();
                Some(result.into_value())
            },
        }),*]
    }};
}

macro_rules! any_atomic {
    ($($atomic:ty, $t:ty;)*) => {&[$(on_cells! {
        cells: $atomic, $t;
        2 |a: u8| -> T { cells[a as usize % 3].load(LOAD) };
        2 |a: u8, b: T| -> T { cells[a as usize % 3].store(b, STORE); b };
        2 |a: u8, b: T| -> T { cells[a as usize % 3].swap(b, UPDATE) };
        1 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_and(b, UPDATE) };
        1 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_or(b, UPDATE) };
        1 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_xor(b, UPDATE) };
        1 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_nand(b, UPDATE) };
        2 |a: u8, b: T, c: T| -> T {
            match cells[a as usize % 3].compare_exchange(b, c, UPDATE, LOAD) {
                Ok(x) => x,
                Err(x) => !x,
            }
        };
        1 |a: u8, b: T| -> T {
            let update = |x: T| (x < b).then_some(x ^ b);
            cells[a as usize % 3].fetch_update(UPDATE, LOAD, update).unwrap_or(b)
        };
        1 |a: u8| -> T { fence(FENCE); cells[a as usize % 3].load(LOAD) };
        1 |a: u8| -> T { compiler_fence(FENCE); cells[a as usize % 3].load(LOAD) };
    }),*]};
}

macro_rules! integer_atomic {
    ($($atomic:ty, $t:ty;)*) => {&[$(on_cells! {
        cells: $atomic, $t;
        2 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_add(b, UPDATE) };
        2 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_sub(b, UPDATE) };
        2 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_min(b, UPDATE) };
        2 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_max(b, UPDATE) };
        1 |a: u8, b: T| -> T { cells[a as usize % 3].fetch_add(b, UPDATE); b };
    }),*]};
}

pub const ALL: &[&[&[Operation]]] = &[
    any_atomic! {
        AtomicBool, bool;
        AtomicU8, u8; AtomicU16, u16; AtomicU32, u32; AtomicU64, u64;
        AtomicI8, i8; AtomicI16, i16; AtomicI32, i32; AtomicI64, i64;
    },
    integer_atomic! {
        AtomicU8, u8; AtomicU16, u16; AtomicU32, u32; AtomicU64, u64;
        AtomicI8, i8; AtomicI16, i16; AtomicI32, i32; AtomicI64, i64;
    },
];
