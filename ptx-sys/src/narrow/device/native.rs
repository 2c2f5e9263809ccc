//! Which instruction does each operation, and from which target on.

use super::Compute;
use crate::narrow::lanes::{Lanes, stride};
use crate::narrow::*;
use crate::ptx;

/// Methods that are one instruction on `Self` alone.
macro_rules! instructions {
    ($type:literal $(, $method:ident($($operand:ident),*) = $opcode:literal)*) => {$(
        #[inline(always)]
        fn $method(self $(, $operand: Self)*) -> Self {
            ptx!(concat!($opcode, $type), self $(, $operand)*)
        }
    )*};
}

macro_rules! arithmetic {
    ($type:literal) => {
        // Without `.rn`, ptxas may fuse a product with a sum.
        instructions!(
            $type,
            plus(b) = "add.rn",
            minus(b) = "sub.rn",
            times(b) = "mul.rn"
        );
    };
}

macro_rules! comparisons {
    ($type:literal, $lanes:tt) => {
        comparisons!($type, $lanes, equal = ".eq", less = ".lt", at_most = ".le");
    };
    ($type:literal, $lanes:tt $(, $method:ident = $test:literal)+) => {$(
        #[inline(always)]
        fn $method(self, b: Self) -> [bool; $lanes] {
            let holds = ptx!(concat!("setp", $test, $type), self, b);
            comparisons!(@array $lanes holds)
        }
    )+};
    (@array 1 $holds:ident) => { [$holds] };
    (@array 2 $holds:ident) => { [$holds.0, $holds.1] };
}

macro_rules! float16 {
    ($type:literal, $lanes:tt) => {
        arithmetic!($type);
        comparisons!($type, $lanes);
        instructions!(
            $type,
            fused(b, c) = "fma.rn",
            negated() = "neg",
            magnitude() = "abs"
        );
        #[cfg(ptx_supports = "sm_80")]
        instructions!($type, smaller(b) = "min", larger(b) = "max");
    };
}

macro_rules! bfloat16 {
    ($type:literal, $lanes:tt) => {
        #[cfg(ptx_supports = "sm_90")]
        arithmetic!($type);
        #[cfg(ptx_supports = "sm_90")]
        comparisons!($type, $lanes);
        #[cfg(ptx_supports = "sm_80")]
        instructions!($type, fused(b, c) = "fma.rn", negated() = "neg", magnitude() = "abs");
        #[cfg(ptx_supports = "sm_80")]
        instructions!($type, smaller(b) = "min", larger(b) = "max");
        #[cfg(all(ptx_supports = "sm_80", not(ptx_supports = "sm_90")))]
        bfloat16!(@from_fma);
    };
    (@from_fma) => {
        #[inline(always)]
        fn plus(self, b: Self) -> Self {
            self.fused(Self::ONE, b)
        }

        #[inline(always)]
        fn minus(self, b: Self) -> Self {
            b.fused(Self::from_lane_bits(|_| Bf16::NEG_ONE.packed()), self)
        }

        #[inline(always)]
        fn times(self, b: Self) -> Self {
            self.fused(b, Self::from_lane_bits(|_| Bf16::NEG_ZERO.packed()))
        }
    };
}

impl Compute<1> for F16 {
    float16!(".f16", 1);

    #[inline(always)]
    fn widen(self) -> [f32; 1] {
        [ptx!("cvt.f32.f16", self)]
    }

    #[inline(always)]
    fn narrow([a]: [f32; 1]) -> Self {
        ptx!("cvt.rn.f16.f32", a)
    }

    #[inline(always)]
    fn narrow_doubles([a]: [f64; 1]) -> Self {
        ptx!("cvt.rn.f16.f64", a)
    }
}

impl Compute<2> for F16x2 {
    float16!(".f16x2", 2);

    #[inline(always)]
    fn widen(self) -> [f32; 2] {
        self.to_array().map(F16::to_f32)
    }

    #[inline(always)]
    fn narrow([low, high]: [f32; 2]) -> Self {
        #[cfg(ptx_supports = "sm_80")]
        return ptx!("cvt.rn.f16x2.f32", high, low);
        #[cfg(not(ptx_supports = "sm_80"))]
        Self::new(F16::from_f32(low), F16::from_f32(high))
    }

    #[inline(always)]
    fn narrow_doubles(doubles: [f64; 2]) -> Self {
        Self::from_array(doubles.map(F16::from_f64))
    }
}

impl Compute<1> for Bf16 {
    bfloat16!(".bf16", 1);

    #[cfg(ptx_supports = "sm_80")]
    #[inline(always)]
    fn narrow([a]: [f32; 1]) -> Self {
        ptx!("cvt.rn.bf16.f32", a)
    }

    #[cfg(ptx_supports = "sm_90")]
    #[inline(always)]
    fn narrow_doubles([a]: [f64; 1]) -> Self {
        ptx!("cvt.rn.bf16.f64", a)
    }
}

impl Compute<2> for Bf16x2 {
    bfloat16!(".bf16x2", 2);

    #[cfg(ptx_supports = "sm_80")]
    #[inline(always)]
    fn narrow([low, high]: [f32; 2]) -> Self {
        ptx!("cvt.rn.bf16x2.f32", high, low)
    }

    #[inline(always)]
    fn narrow_doubles(doubles: [f64; 2]) -> Self {
        Self::from_array(doubles.map(Bf16::from_f64))
    }
}

impl Compute<1> for Tf32 {
    #[cfg(ptx_supports = "sm_90")]
    #[inline(always)]
    fn narrow([a]: [f32; 1]) -> Self {
        ptx!("cvt.rn.tf32.f32", a)
    }
}

impl Compute<2> for F32x2 {
    #[cfg(ptx_supports = "sm_100")]
    arithmetic!(".f32x2");
    #[cfg(ptx_supports = "sm_100")]
    instructions!(".f32x2", fused(b, c) = "fma.rn");
}

/// The conversions of a pair that widens to `.f16x2`.
#[cfg(ptx_supports = "sm_89")]
macro_rules! pair {
    ($type:literal) => {
        #[inline(always)]
        fn narrow([low, high]: [f32; 2]) -> Self {
            ptx!(concat!("cvt.rn.satfinite", $type, ".f32"), high, low)
        }

        #[inline(always)]
        fn to_halves(self) -> [F16; 2] {
            // A 6-bit lane's two spare bits must be zero.
            let clean = Self::from_lane_bits(|at| self.lane_bits(at));
            ptx!(concat!("cvt.rn.f16x2", $type), clean).to_array()
        }

        #[inline(always)]
        fn widen(self) -> [f32; 2] {
            self.to_halves().map(F16::to_f32)
        }
    };
}

macro_rules! float8 {
    ($($name:ident $type:literal)*) => {$(
        impl Compute<2> for $name {
            #[cfg(ptx_supports = "sm_89")]
            pair!($type);

            #[cfg(ptx_supports = "sm_89")]
            #[inline(always)]
            fn from_halves(halves: [F16; 2]) -> Self {
                ptx!(concat!("cvt.rn.satfinite", $type, ".f16x2"), F16x2::from_array(halves))
            }
        }
    )*};
}

float8!(E4M3x2 ".e4m3x2" E5M2x2 ".e5m2x2");

#[cfg(any(
    ptx_supports = "sm_100f",
    ptx_supports = "sm_110f",
    ptx_supports = "sm_120f"
))]
mod microscaling {
    use super::*;

    impl Compute<2> for E2M3x2 {
        pair!(".e2m3x2");
    }

    impl Compute<2> for E3M2x2 {
        pair!(".e3m2x2");
    }

    impl Compute<2> for E2M1x2 {
        pair!(".e2m1x2");
    }

    impl Compute<2> for E8M0x2 {
        #[inline(always)]
        fn narrow([low, high]: [f32; 2]) -> Self {
            ptx!("cvt.rp.satfinite.ue8m0x2.f32", high, low)
        }

        #[inline(always)]
        fn widen(self) -> [f32; 2] {
            ptx!("cvt.rn.bf16x2.ue8m0x2", self).widen()
        }
    }
}

#[cfg(not(any(
    ptx_supports = "sm_100f",
    ptx_supports = "sm_110f",
    ptx_supports = "sm_120f"
)))]
mod microscaling {
    use super::*;

    impl Compute<2> for E2M3x2 {}
    impl Compute<2> for E3M2x2 {}
    impl Compute<2> for E2M1x2 {}
    impl Compute<2> for E8M0x2 {}
}

impl Compute<2> for E5M3x2 {
    #[cfg(ptx_supports = "sm_107f")]
    #[inline(always)]
    fn narrow([low, high]: [f32; 2]) -> Self {
        ptx!("cvt.rn.satfinite.ue5m3x2.f32", high, low)
    }

    #[cfg(ptx_supports = "sm_107f")]
    #[inline(always)]
    fn widen(self) -> [f32; 2] {
        ptx!("cvt.rn.bf16x2.ue5m3x2", self).widen()
    }
}

/// One lane or four of a format whose instructions all convert two.
macro_rules! by_pairs {
    ($($one:ident $pair:ident $four:ident;)*) => {$(
        impl Compute<1> for $one {
            by_pairs!(@one $pair, widen, narrow, f32, 0.0);
            by_pairs!(@one $pair, to_halves, from_halves, F16, F16::ZERO);
        }

        impl Compute<4> for $four {
            by_pairs!(@four $pair, widen, narrow, f32);
            by_pairs!(@four $pair, to_halves, from_halves, F16);
        }
    )*};
    (@one $pair:ident, $to:ident, $from:ident, $wide:ty, $zero:expr) => {
        #[inline(always)]
        fn $to(self) -> [$wide; 1] {
            [$pair::from_packed(self.lane_bits(0)).$to()[0]]
        }

        #[inline(always)]
        fn $from([a]: [$wide; 1]) -> Self {
            Self::from_packed($pair::$from([a, $zero]).lane_bits(0))
        }
    };
    (@four $pair:ident, $to:ident, $from:ident, $wide:ty) => {
        #[inline(always)]
        fn $to(self) -> [$wide; 4] {
            let [a, b] = $pair::from_packed(self.packed()).$to();
            let [c, d] = $pair::from_packed(self.packed() >> const { 2 * stride(Self::FORMAT) }).$to();
            [a, b, c, d]
        }

        #[inline(always)]
        fn $from([a, b, c, d]: [$wide; 4]) -> Self {
            let (low, high) = ($pair::$from([a, b]).packed(), $pair::$from([c, d]).packed());
            Self::from_packed(low | high << const { 2 * stride(Self::FORMAT) })
        }
    };
}

by_pairs! {
    E4M3 E4M3x2 E4M3x4;
    E5M2 E5M2x2 E5M2x4;
    E8M0 E8M0x2 E8M0x4;
    E5M3 E5M3x2 E5M3x4;
    E2M3 E2M3x2 E2M3x4;
    E3M2 E3M2x2 E3M2x4;
    E2M1 E2M1x2 E2M1x4;
}
