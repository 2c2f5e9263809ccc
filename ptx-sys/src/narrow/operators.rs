//! Arithmetic and equality, which single numbers and packed forms share.

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::*;

macro_rules! binary {
    ($name:ident, $operator:ident::$method:ident, $assign:ident::$update:ident, $compute:ident) => {
        impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.$compute(other)
            }
        }

        impl $assign for $name {
            #[inline(always)]
            fn $update(&mut self, other: Self) {
                *self = self.$compute(other);
            }
        }
    };
}

/// What even a scale can do.
macro_rules! multiplicative {
    ($($name:ident)*) => {$(
        binary!($name, Mul::mul, MulAssign::mul_assign, times);
        binary!($name, Div::div, DivAssign::div_assign, over);

        impl $name {
            /// The smaller, lane by lane if packed. A number beats NaN, and −0 is less than +0.
            #[inline(always)]
            pub fn min(self, other: Self) -> Self {
                self.smaller(other)
            }

            /// The larger, lane by lane if packed. A number beats NaN, and −0 is less than +0.
            #[inline(always)]
            pub fn max(self, other: Self) -> Self {
                self.larger(other)
            }
        }

        /// Compares numbers, not bits. Packed forms are equal if all their lanes are.
        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                all(self.equal(*other))
            }
        }
    )*};
}

macro_rules! arithmetic {
    ($($name:ident)*) => {$(
        multiplicative!($name);
        binary!($name, Add::add, AddAssign::add_assign, plus);
        binary!($name, Sub::sub, SubAssign::sub_assign, minus);

        impl Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                self.negated()
            }
        }

        impl $name {
            /// The magnitude, lane by lane if packed.
            #[inline(always)]
            pub fn abs(self) -> Self {
                self.magnitude()
            }

            /// `self * factor + addend`, rounded once.
            #[inline(always)]
            pub fn mul_add(self, factor: Self, addend: Self) -> Self {
                self.fused(factor, addend)
            }
        }
    )*};
}

multiplicative!(E8M0 E8M0x2 E8M0x4 E5M3 E5M3x2 E5M3x4);
arithmetic! {
    F16 F16x2 Bf16 Bf16x2 Tf32 F32x2
    E4M3 E4M3x2 E4M3x4 E5M2 E5M2x2 E5M2x4
    E2M3 E2M3x2 E2M3x4 E3M2 E3M2x2 E3M2x4 E2M1 E2M1x2 E2M1x4
}

#[inline(always)]
fn all<const N: usize>(lanes: [bool; N]) -> bool {
    lanes.iter().fold(true, |all, &lane| all & lane)
}
