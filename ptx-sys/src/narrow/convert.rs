//! Conversions between types: `From` where nothing is lost, and a name where something may be.

use super::*;
use crate::vector::{float2, float4};

macro_rules! lossless {
    ($($($from:ty),+ => $to:ty: |$value:ident| $body:expr;)*) => {$($(
        impl From<$from> for $to {
            #[inline(always)]
            fn from($value: $from) -> Self {
                $body
            }
        }
    )+)*};
}

lossless! {
    F16, Bf16, Tf32, E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1 => f32: |value| value.to_f32();
    F16, Bf16, Tf32, E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1 => f64: |value| value.to_f64();

    bool, i8, u8 => F16: |value| Self::from_f32(value.into());
    E4M3, E5M2, E2M3, E3M2, E2M1 => F16: |value| value.to_halves()[0];
    bool, i8, u8, E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1 => Bf16: |value| Self::from_f32(value.into());
    bool, i8, u8, F16, Bf16 => Tf32: |value| Self::from_f32(value.into());
    E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1 => Tf32: |value| Self::from_f32(value.into());
    E2M3, E3M2, E2M1 => E4M3: |value| Self::from_f32(value.into());
    E3M2, E2M1 => E5M2: |value| Self::from_f32(value.into());
    E2M1 => E2M3: |value| Self::from_f32(value.into());
    E2M1 => E3M2: |value| Self::from_f32(value.into());

    E4M3x2, E5M2x2, E2M3x2, E3M2x2, E2M1x2 => F16x2: |pair| Self::from_array(pair.to_halves());
    E4M3x2, E5M2x2, E8M0x2, E5M3x2, E2M3x2, E3M2x2, E2M1x2 => Bf16x2: |pair| Self::narrow(pair.widen());
    F16x2, Bf16x2, E4M3x2, E5M2x2, E8M0x2, E5M3x2, E2M3x2, E3M2x2, E2M1x2 => [f32; 2]: |pair| pair.widen();
    E4M3x4, E5M2x4, E8M0x4, E5M3x4, E2M3x4, E3M2x4, E2M1x4 => [f32; 4]: |four| four.widen();
    float2 => F32x2: |pair| Self::new(pair.x, pair.y);
    F16x2, Bf16x2, F32x2, E4M3x2, E5M2x2, E8M0x2, E5M3x2, E2M3x2, E3M2x2, E2M1x2 => float2: |pair| {
        let [x, y] = pair.widen();
        Self { x, y }
    };
    E4M3x4, E5M2x4, E8M0x4, E5M3x4, E2M3x4, E3M2x4, E2M1x4 => float4: |four| {
        let [x, y, z, w] = four.widen();
        Self { x, y, z, w }
    };
}

#[cfg(feature = "half")]
lossless! {
    half::f16 => F16: |value| Self::from_bits(value.to_bits());
    F16 => half::f16: |value| Self::from_bits(value.to_bits());
    half::bf16 => Bf16: |value| Self::from_bits(value.to_bits());
    Bf16 => half::bf16: |value| Self::from_bits(value.to_bits());
    [half::f16; 2] => F16x2: |pair| Self::from_array(pair.map(F16::from));
    F16x2 => [half::f16; 2]: |pair| pair.to_array().map(half::f16::from);
    [half::bf16; 2] => Bf16x2: |pair| Self::from_array(pair.map(Bf16::from));
    Bf16x2 => [half::bf16; 2]: |pair| pair.to_array().map(half::bf16::from);
}

macro_rules! rounding {
    ($($($to:ident),+: $method:ident($value:ident: $from:ty) $body:block)*) => {$($(
        impl $to {
            /// Rounds once, as the conversion from `f32` does.
            #[inline(always)]
            pub fn $method($value: $from) -> Self $body
        }
    )+)*};
}

rounding! {
    Bf16, E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1: from_f16(value: F16) {
        Self::from_halves([value])
    }
    F16, E4M3, E5M2, E8M0, E5M3, E2M3, E3M2, E2M1: from_bf16(value: Bf16) {
        Self::narrow(value.widen())
    }
    Bf16x2, E4M3x2, E5M2x2, E8M0x2, E5M3x2, E2M3x2, E3M2x2, E2M1x2: from_f16x2(pair: F16x2) {
        Self::from_halves(pair.to_array())
    }
    F16x2, E4M3x2, E5M2x2, E8M0x2, E5M3x2, E2M3x2, E3M2x2, E2M1x2: from_bf16x2(pair: Bf16x2) {
        Self::narrow(pair.widen())
    }
}
