//! Arithmetic and comparisons on half and bfloat16, single or paired.

use core::cmp::Ordering::{Equal, Greater, Less};

use ptx_float::Value;

use crate::narrow::Compute;
use crate::narrow::lanes::Lanes;

#[inline]
fn one<T: Lanes<N>, const N: usize>() -> T {
    T::from_lane_bits(|_| T::FORMAT.one())
}

/// Within 0 and 1, where NaN gives 0.
#[inline]
fn saturate<T: Lanes<N>, const N: usize>(a: T) -> T {
    a.larger(T::from_packed(0)).smaller(one())
}

/// `result`, but NaN wherever an operand is.
#[inline]
fn spread_nan<T: Lanes<N>, const N: usize>(a: T, b: T, result: T) -> T {
    T::from_values(|at| match (a.value(at), b.value(at)) {
        (Value::Nan, _) | (_, Value::Nan) => Value::Nan,
        _ => result.value(at),
    })
}

macro_rules! functions {
    ($($name:ident($($operand:ident),*) = $result:expr;)*) => {$(
        #[inline]
        pub fn $name<T: Lanes<N>, const N: usize>($($operand: T),*) -> T {
            $result
        }
    )*};
}

functions! {
    add(a, b) = a.plus(b);
    sub(a, b) = a.minus(b);
    mul(a, b) = a.times(b);
    div(a, b) = a.over(b);
    add_sat(a, b) = saturate(a.plus(b));
    sub_sat(a, b) = saturate(a.minus(b));
    mul_sat(a, b) = saturate(a.times(b));
    pos(a) = a;
    neg(a) = a.negated();
    abs(a) = a.magnitude();
    min(a, b) = a.smaller(b);
    max(a, b) = a.larger(b);
    min_nan(a, b) = spread_nan(a, b, a.smaller(b));
    max_nan(a, b) = spread_nan(a, b, a.larger(b));
    nan_lanes(a) = neu::ones(a, a);
}

macro_rules! updates {
    ($($assign:ident = $compute:ident $(, $step:ident, $post_step:ident)?;)*) => {$(
        #[inline]
        pub fn $assign<T: Lanes<N>, const N: usize>(a: &mut T, b: T) {
            *a = a.$compute(b);
        }

        $(
            #[inline]
            pub fn $step<T: Lanes<N>, const N: usize>(a: &mut T) {
                $assign(a, one());
            }

            #[inline]
            pub fn $post_step<T: Lanes<N>, const N: usize>(a: &mut T) -> T {
                core::mem::replace(a, a.$compute(one()))
            }
        )?
    )*};
}

updates! {
    add_assign = plus, increment, post_increment;
    sub_assign = minus, decrement, post_decrement;
    mul_assign = times;
    div_assign = over;
}

#[inline]
pub fn is_nan<T: Lanes<1>>(a: T) -> bool {
    a.value(0) == Value::Nan
}

/// 1 or −1 for an infinity, and otherwise 0.
#[inline]
pub fn infinity_sign<T: Lanes<1>>(a: T) -> i32 {
    match a.value(0) {
        Value::Infinite { negative: true } => -1,
        Value::Infinite { negative: false } => 1,
        _ => 0,
    }
}

/// A module for each relation, with the three ways to report it.
macro_rules! relations {
    ($($name:ident: $holds:pat,)*) => {$(
        pub mod $name {
            use super::*;

            #[inline]
            fn holds<T: Lanes<N>, const N: usize>(a: T, b: T, at: usize) -> bool {
                matches!(a.widen()[at].partial_cmp(&b.widen()[at]), $holds)
            }

            /// Whether it holds in every lane.
            #[inline]
            pub fn all<T: Lanes<N>, const N: usize>(a: T, b: T) -> bool {
                (0..N).all(|at| holds(a, b, at))
            }

            /// 1 where it holds, and 0 elsewhere.
            #[inline]
            pub fn ones<T: Lanes<N>, const N: usize>(a: T, b: T) -> T {
                T::from_lane_bits(|at| T::FORMAT.one() * u64::from(holds(a, b, at)))
            }

            /// All bits set where it holds.
            #[inline]
            pub fn mask<T: Lanes<2>>(a: T, b: T) -> u32 {
                T::from_lane_bits(|at| 0xFFFF * u64::from(holds(a, b, at))).packed() as u32
            }
        }
    )*};
}

relations! {
    eq: Some(Equal),
    ne: Some(Less | Greater),
    lt: Some(Less),
    le: Some(Less | Equal),
    gt: Some(Greater),
    ge: Some(Greater | Equal),
    equ: None | Some(Equal),
    neu: None | Some(Less | Greater),
    ltu: None | Some(Less),
    leu: None | Some(Less | Equal),
    gtu: None | Some(Greater),
    geu: None | Some(Greater | Equal),
}
