//! Every operator and conversion of every type. This file is compiled for host and device alike.

use ptx_sys::*;

/// The words that a thread reads: three operands, an `f32` and an `f64` for each of four lanes,
/// and a pair of 16-bit floats.
pub type Inputs = [u64; 12];
pub const SINGLES: usize = 3;
pub const DOUBLES: usize = 7;
pub const HALVES: usize = 11;

/// More than any type needs.
pub const RESULTS: usize = 32;

pub type OnHost = fn(&Inputs, &mut dyn FnMut(&'static str, u64));

trait Outcome {
    fn record(self, word: &mut impl FnMut(u64));
}

macro_rules! outcomes {
    ($($($type:ty),* => |$value:ident| $word:expr;)*) => {$($(
        impl Outcome for $type {
            #[inline(always)]
            fn record(self, word: &mut impl FnMut(u64)) {
                let $value = self;
                word($word)
            }
        }
    )*)*};
}

outcomes! {
    F16, F16x2, Bf16, Bf16x2, Tf32, F32x2, E4M3, E4M3x2, E4M3x4, E5M2, E5M2x2, E5M2x4, E8M0,
    E8M0x2, E8M0x4, E5M3, E5M3x2, E5M3x4, E2M3, E2M3x2, E2M3x4, E3M2, E3M2x2, E3M2x4, E2M1, E2M1x2, E2M1x4, f32
        => |value| value.to_bits() as _;
    // Rust leaves the bits of a converted NaN open.
    f64 => |value| if value.is_nan() { u64::MAX } else { value.to_bits() };
    bool => |value| value.into();
    [bool; 2] => |lanes| u64::from(lanes[0]) | u64::from(lanes[1]) << 1;
    [bool; 4] => |lanes| u32::from_le_bytes(lanes.map(u8::from)).into();
}

impl<const N: usize> Outcome for [f32; N] {
    #[inline(always)]
    fn record(self, word: &mut impl FnMut(u64)) {
        self.iter().for_each(|lane| lane.record(word));
    }
}

#[inline(always)]
fn singles<const N: usize>(inputs: &Inputs) -> [f32; N] {
    core::array::from_fn(|at| f32::from_bits(inputs[SINGLES + at] as u32))
}

#[inline(always)]
fn doubles<const N: usize>(inputs: &Inputs) -> [f64; N] {
    core::array::from_fn(|at| f64::from_bits(inputs[DOUBLES + at]))
}

/// Reports the value of each expression in a group, under its text.
macro_rules! group {
    ($report:ident: $($value:expr),*) => {{
        $($value.record(&mut |word| $report(stringify!($value), word));)*
    }};
    (product $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: $a * $b, $a / $b, $a.min($b), $a.max($b), $a == $b)
    };
    (sum $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: $a + $b, $a - $b, -$a, $a.abs(), $a.mul_add($b, $c), $a * $b + $c)
    };
    (scalar $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: $a < $b, $a <= $b, $a > $b, $a >= $b, $a.to_f32(), $a.to_f64(),
            $T::from_f32(singles::<1>($i)[0]), $T::from_f64(doubles::<1>($i)[0]))
    };
    (packed $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: $a.lanes_ne($b), $a.lanes_lt($b), $a.lanes_ge($b), $a.to_f32s(),
            $T::from_f32s(singles($i)), $T::from_f64s(doubles($i)))
    };
    (from_f16 $r:ident $T:ident $i:ident $($operands:ident)*) => {
        group!($r: $T::from_f16(F16::from_bits($i[HALVES] as u16)))
    };
    (from_bf16 $r:ident $T:ident $i:ident $($operands:ident)*) => {
        group!($r: $T::from_bf16(Bf16::from_bits($i[HALVES] as u16)))
    };
    (from_pairs $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: Bf16x2::from($a), $T::from_f16x2(F16x2::from_bits($i[HALVES] as u32)),
            $T::from_bf16x2(Bf16x2::from_bits($i[HALVES] as u32)))
    };
    (to_f16 $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: F16::from($a), Bf16::from($a))
    };
    (to_f16x2 $r:ident $T:ident $i:ident $a:ident $b:ident $c:ident) => {
        group!($r: F16x2::from($a))
    };
}

/// For each type, a function that reports all its results, and a kernel that stores them.
macro_rules! operations {
    ($($name:ident $T:ident: $($group:ident)*;)*) => {
        $(
            #[inline(always)]
            fn $name(inputs: &Inputs, mut report: impl FnMut(&'static str, u64)) {
                let [a, b, _c] = [0, 1, 2].map(|at| $T::from_bits(inputs[at] as _));
                $(group!($group report $T inputs a b _c);)*
            }
        )*

        #[cfg(not(target_arch = "nvptx64"))]
        pub const ON_HOST: &[(&str, OnHost)] = &[$((stringify!($name), |inputs, report| $name(inputs, report))),*];

        #[cfg(target_arch = "nvptx64")]
        mod kernels {
            use super::*;
            $(
                #[kernel]
                pub unsafe fn $name(inputs: *const Inputs, results: *mut u64) {
                    let row = (ptx!("%ctaid.x") * ptx!("%ntid.x") + ptx!("%tid.x")) as usize;
                    unsafe {
                        let mut next = results.add(row * RESULTS);
                        super::$name(&inputs.add(row).read(), #[inline(always)] |_, word| {
                            next.write(word);
                            next = next.add(1);
                        });
                    }
                }
            )*
        }
    };
}

operations! {
    f16x1 F16: product sum scalar from_bf16;
    f16x2 F16x2: product sum packed;
    bf16x1 Bf16: product sum scalar from_f16;
    bf16x2 Bf16x2: product sum packed;
    tf32x1 Tf32: product sum scalar;
    f32x2 F32x2: product sum packed;
    e4m3x1 E4M3: product sum scalar from_f16 from_bf16 to_f16;
    e4m3x2 E4M3x2: product sum packed from_pairs to_f16x2;
    e4m3x4 E4M3x4: product sum packed;
    e5m2x1 E5M2: product sum scalar from_f16 from_bf16 to_f16;
    e5m2x2 E5M2x2: product sum packed from_pairs to_f16x2;
    e5m2x4 E5M2x4: product sum packed;
    e8m0x1 E8M0: product scalar from_f16 from_bf16;
    e8m0x2 E8M0x2: product packed from_pairs;
    e8m0x4 E8M0x4: product packed;
    e5m3x1 E5M3: product scalar from_f16 from_bf16;
    e5m3x2 E5M3x2: product packed from_pairs;
    e5m3x4 E5M3x4: product packed;
    e2m3x1 E2M3: product sum scalar from_f16 from_bf16 to_f16;
    e2m3x2 E2M3x2: product sum packed from_pairs to_f16x2;
    e2m3x4 E2M3x4: product sum packed;
    e3m2x1 E3M2: product sum scalar from_f16 from_bf16 to_f16;
    e3m2x2 E3M2x2: product sum packed from_pairs to_f16x2;
    e3m2x4 E3M2x4: product sum packed;
    e2m1x1 E2M1: product sum scalar from_f16 from_bf16 to_f16;
    e2m1x2 E2M1x2: product sum packed from_pairs to_f16x2;
    e2m1x4 E2M1x4: product sum packed;
}
