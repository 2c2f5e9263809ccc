//! Building packed forms, and taking them apart.

use core::fmt;

use super::lanes::{Lanes, stride};
use super::*;

macro_rules! packed {
    ($($name:ident = [$lane:ident; $count:tt] $(, $zero:ident)?;)*) => {$(
        impl $name {
            /// The number of lanes.
            pub const LANES: usize = $count;
            /// 1 in every lane.
            pub const ONE: Self = Self::splat($lane::from_bits(Self::FORMAT.one() as _));
            $(
                /// +0 in every lane.
                pub const $zero: Self = Self(0);
            )?
            const STRIDE: usize = stride(Self::FORMAT);
            const LANE_MASK: u64 = (1 << Self::STRIDE) - 1;

            packed!(@new $lane $count);

            /// `lane` in every lane.
            #[inline(always)]
            pub const fn splat(lane: $lane) -> Self {
                Self::from_array([lane; $count])
            }

            /// The lane at `index`.
            ///
            /// # Panics
            ///
            /// If there is no such lane.
            #[inline(always)]
            #[track_caller]
            pub const fn lane(self, index: usize) -> $lane {
                assert!(index < $count, "lane index out of range");
                $lane::from_bits((self.0 as u64 >> (index * Self::STRIDE) & Self::LANE_MASK) as _)
            }

            /// A copy with `lane` at `index`.
            ///
            /// # Panics
            ///
            /// If there is no such lane.
            #[inline(always)]
            #[track_caller]
            pub const fn with_lane(self, index: usize, lane: $lane) -> Self {
                assert!(index < $count, "lane index out of range");
                let shift = index * Self::STRIDE;
                let others = self.0 as u64 & !(Self::LANE_MASK << shift);
                Self((others | (lane.to_bits() as u64 & Self::LANE_MASK) << shift) as _)
            }

            /// Rounds each lane as its own type's `from_f32` does.
            #[inline(always)]
            pub fn from_f32s(values: [f32; $count]) -> Self {
                Self::narrow(values)
            }

            /// Rounds each lane as its own type's `from_f64` does.
            #[inline(always)]
            pub fn from_f64s(values: [f64; $count]) -> Self {
                Self::narrow_doubles(values)
            }

            /// The same numbers.
            #[inline(always)]
            pub fn to_f32s(self) -> [f32; $count] {
                self.widen()
            }

            /// `==` in each lane.
            #[inline(always)]
            pub fn lanes_eq(self, other: Self) -> [bool; $count] {
                self.equal(other)
            }

            /// `!=` in each lane.
            #[inline(always)]
            pub fn lanes_ne(self, other: Self) -> [bool; $count] {
                self.equal(other).map(|equal| !equal)
            }

            /// `<` in each lane.
            #[inline(always)]
            pub fn lanes_lt(self, other: Self) -> [bool; $count] {
                self.less(other)
            }

            /// `<=` in each lane.
            #[inline(always)]
            pub fn lanes_le(self, other: Self) -> [bool; $count] {
                self.at_most(other)
            }

            /// `>` in each lane.
            #[inline(always)]
            pub fn lanes_gt(self, other: Self) -> [bool; $count] {
                other.less(self)
            }

            /// `>=` in each lane.
            #[inline(always)]
            pub fn lanes_ge(self, other: Self) -> [bool; $count] {
                other.at_most(self)
            }
        }

        impl From<[$lane; $count]> for $name {
            #[inline(always)]
            fn from(lanes: [$lane; $count]) -> Self {
                Self::from_array(lanes)
            }
        }

        impl From<$name> for [$lane; $count] {
            #[inline(always)]
            fn from(packed: $name) -> Self {
                packed.to_array()
            }
        }

        impl fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.widen().fmt(f)
            }
        }

        impl fmt::Display for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                display(&self.widen(), f)
            }
        }
    )*};
    (@new $lane:ident 2) => { packed!(@new $lane 2: 0 x, 1 y); };
    (@new $lane:ident 4) => { packed!(@new $lane 4: 0 x, 1 y, 2 z, 3 w); };
    (@new $lane:ident $count:tt: $($index:literal $field:ident),*) => {
        /// These lanes, from lane 0 on.
        #[inline(always)]
        pub const fn new($($field: $lane),*) -> Self {
            Self(0)$(.with_lane($index, $field))*
        }

        /// These lanes, from lane 0 on.
        #[inline(always)]
        pub const fn from_array([$($field),*]: [$lane; $count]) -> Self {
            Self::new($($field),*)
        }

        /// The lanes, from lane 0 on.
        #[inline(always)]
        pub const fn to_array(self) -> [$lane; $count] {
            [$(self.lane($index)),*]
        }
    };
}

packed! {
    F16x2 = [F16; 2], ZERO;
    Bf16x2 = [Bf16; 2], ZERO;
    F32x2 = [f32; 2], ZERO;
    E4M3x2 = [E4M3; 2], ZERO;
    E4M3x4 = [E4M3; 4], ZERO;
    E5M2x2 = [E5M2; 2], ZERO;
    E5M2x4 = [E5M2; 4], ZERO;
    E8M0x2 = [E8M0; 2];
    E8M0x4 = [E8M0; 4];
    E5M3x2 = [E5M3; 2], ZERO;
    E5M3x4 = [E5M3; 4], ZERO;
    E2M3x2 = [E2M3; 2], ZERO;
    E2M3x4 = [E2M3; 4], ZERO;
    E3M2x2 = [E3M2; 2], ZERO;
    E3M2x4 = [E3M2; 4], ZERO;
    E2M1x2 = [E2M1; 2], ZERO;
    E2M1x4 = [E2M1; 4], ZERO;
}

/// Writes `[1, 2.5]`. Width and precision apply to each lane.
#[inline]
fn display(lanes: &[f32], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    for (index, lane) in lanes.iter().enumerate() {
        f.write_str(if index == 0 { "[" } else { ", " })?;
        fmt::Display::fmt(lane, f)?;
    }
    f.write_str("]")
}
