//! `cuda_fp8.h`.

use ptx_float::{Format, Overflow, Rounding};

use super::convert::{self, Interpretation};
use super::operands::{Integer, Source};
use crate::fp8::{nv_fp8_interpretation_t, nv_saturation_t};
use crate::intrinsics::cudaRoundMode;
use crate::narrow::lanes::Lanes;

names! {
    encode: nv_cvt_double_to_fp8 nv_cvt_double2_to_fp8x2 nv_cvt_float_to_fp8 nv_cvt_float2_to_fp8x2
        nv_cvt_halfraw_to_fp8 nv_cvt_halfraw2_to_fp8x2 nv_cvt_bfloat16raw_to_fp8
        nv_cvt_bfloat16raw2_to_fp8x2;
    convert::decode_as: nv_cvt_fp8_to_halfraw nv_cvt_fp8x2_to_halfraw2 nv_cvt_fp8_to_bf16raw
        nv_cvt_fp8x2_to_bf162raw;
    encode_scale: nv_cvt_bfloat16raw_to_e8m0 nv_cvt_bfloat162raw_to_e8m0x2 nv_cvt_float_to_e8m0
        nv_cvt_float2_to_e8m0x2 nv_cvt_double_to_e8m0 nv_cvt_double2_to_e8m0x2;
    decode_scale: nv_cvt_e8m0_to_bf16raw nv_cvt_e8m0x2_to_bf162raw;
    encode_e5m3: nv_cvt_halfraw_to_ue5m3 nv_cvt_half2raw_to_ue5m3x2 nv_cvt_bfloat16raw_to_ue5m3
        nv_cvt_bfloat162raw_to_ue5m3x2 nv_cvt_float_to_ue5m3 nv_cvt_float2_to_ue5m3x2
        nv_cvt_double_to_ue5m3 nv_cvt_double2_to_ue5m3x2;
    decode_e5m3: nv_cvt_ue5m3_to_halfraw nv_cvt_ue5m3x2_to_halfraw2 nv_cvt_ue5m3_to_bf16raw
        nv_cvt_ue5m3x2_to_bf162raw;
    convert::round_two_pairs: e5m2x4_from_f16x2_f16x2 e5m2x4_from_bf16x2_bf16x2
        e4m3x4_from_f16x2_f16x2 e4m3x4_from_bf16x2_bf16x2 e8m0x4_from_f16x2_f16x2
        e8m0x4_from_bf16x2_bf16x2 e5m3x4_from_f16x2_f16x2 e5m3x4_from_bf16x2_bf16x2;
    convert::round: e5m2_from_f16 e5m2_from_bf16 e5m2_from_f32 e5m2_from_f64 e5m2_from_u16
        e5m2_from_u32 e5m2_from_u64 e5m2_from_i16 e5m2_from_i32 e5m2_from_i64 e5m2_to_f16
        e5m2_to_bf16 e5m2x2_from_f16x2 e5m2x2_from_bf16x2 e5m2x2_from_float2 e5m2x2_from_double2
        e5m2x2_to_f16x2 e5m2x4_from_float4 e5m2x4_from_double4 e5m2x4_from_double4_16a
        e5m2x4_from_double4_32a e4m3_from_f16 e4m3_from_bf16 e4m3_from_f32 e4m3_from_f64
        e4m3_from_u16 e4m3_from_u32 e4m3_from_u64 e4m3_from_i16 e4m3_from_i32 e4m3_from_i64
        e4m3_to_f16 e4m3_to_bf16 e4m3x2_from_f16x2 e4m3x2_from_bf16x2 e4m3x2_from_float2
        e4m3x2_from_double2 e4m3x2_to_f16x2 e4m3x4_from_float4 e4m3x4_from_double4
        e4m3x4_from_double4_16a e4m3x4_from_double4_32a e8m0_from_f16 e8m0_from_bf16 e8m0_from_f32
        e8m0_from_f64 e8m0_from_u16 e8m0_from_u32 e8m0_from_u64 e8m0_from_i16 e8m0_from_i32
        e8m0_from_i64 e8m0_to_bf16 e8m0_to_f16 e8m0x2_from_f16x2 e8m0x2_from_bf16x2
        e8m0x2_from_float2 e8m0x2_from_double2 e8m0x2_to_bf16x2 e8m0x2_to_f16x2 e8m0x4_from_float4
        e8m0x4_from_double4 e8m0x4_from_double4_16a e8m0x4_from_double4_32a e4m3x2_to_bf16x2
        e5m2x2_to_bf16x2 e5m3_from_f16 e5m3_from_bf16 e5m3_from_f32 e5m3_from_f64 e5m3_from_u16
        e5m3_from_u32 e5m3_from_u64 e5m3_from_i16 e5m3_from_i32 e5m3_from_i64 e5m3_to_bf16
        e5m3_to_f16 e5m3x2_from_f16x2 e5m3x2_from_bf16x2 e5m3x2_from_float2 e5m3x2_from_double2
        e5m3x2_to_bf16x2 e5m3x2_to_f16x2 e5m3x4_from_float4 e5m3x4_from_double4
        e5m3x4_from_double4_16a e5m3x4_from_double4_32a;
    convert::widen: e5m2_to_f32 e5m2_to_f64 e5m2x2_to_float2 e5m2x4_to_float4 e4m3_to_f32
        e4m3_to_f64 e4m3x2_to_float2 e4m3x4_to_float4 e8m0_to_f32 e8m0_to_f64 e8m0x2_to_float2
        e8m0x4_to_float4 e5m3_to_f32 e5m3_to_f64 e5m3x2_to_float2 e5m3x4_to_float4;
    convert::truncate: e5m2_to_u8 e5m2_to_u16 e5m2_to_u32 e5m2_to_u64 e5m2_to_i8 e5m2_to_i16
        e5m2_to_i32 e5m2_to_i64 e4m3_to_u8 e4m3_to_u16 e4m3_to_u32 e4m3_to_u64 e4m3_to_i8
        e4m3_to_i16 e4m3_to_i32 e4m3_to_i64 e8m0_to_u8 e8m0_to_u16 e8m0_to_u32 e8m0_to_u64
        e8m0_to_i8 e8m0_to_i16 e8m0_to_i32 e8m0_to_i64 e5m3_to_u8 e5m3_to_u16 e5m3_to_u32
        e5m3_to_u64 e5m3_to_i8 e5m3_to_i16 e5m3_to_i32 e5m3_to_i64;
    convert::is_nonzero: e5m2_to_bool e4m3_to_bool e8m0_to_bool e5m3_to_bool;
}

impl Interpretation for nv_fp8_interpretation_t {
    #[inline]
    fn format(self) -> Format {
        match self {
            Self::NV_E4M3 => Format::E4M3,
            Self::NV_E5M2 => Format::E5M2,
        }
    }
}

#[inline]
fn overflow(saturate: nv_saturation_t) -> Overflow {
    match saturate {
        nv_saturation_t::NV_NOSAT => Overflow::Ieee,
        nv_saturation_t::NV_SATFINITE => Overflow::Saturate,
    }
}

#[inline]
pub fn encode<A: Source<N>, B: Integer, const N: usize>(
    source: A,
    saturate: nv_saturation_t,
    kind: nv_fp8_interpretation_t,
) -> B {
    B::wrap(
        convert::encode(
            source,
            kind.format(),
            Rounding::NearestEven,
            overflow(saturate),
        )
        .into(),
    )
}

#[inline]
#[track_caller]
pub fn encode_scale<A: Source<N>, B: Integer, const N: usize>(
    source: A,
    saturate: nv_saturation_t,
    mode: cudaRoundMode,
) -> B {
    let rounding = match mode {
        cudaRoundMode::cudaRoundZero => Rounding::TowardZero,
        cudaRoundMode::cudaRoundPosInf => Rounding::Up,
        _ => panic!("e8m0 takes `cudaRoundZero` or `cudaRoundPosInf`, not `{mode:?}`"),
    };
    B::wrap(convert::encode(source, Format::Ue8M0, rounding, overflow(saturate)).into())
}

#[inline]
pub fn decode_scale<B: Lanes<N>, const N: usize>(bits: impl Into<u64>) -> B {
    convert::decode(bits.into(), Format::Ue8M0)
}

#[inline]
pub fn encode_e5m3<A: Source<N>, B: Integer, const N: usize>(
    source: A,
    saturate: nv_saturation_t,
    mode: cudaRoundMode,
) -> B {
    let rounding = match mode {
        cudaRoundMode::cudaRoundNearest => Rounding::NearestEven,
        cudaRoundMode::cudaRoundZero | cudaRoundMode::cudaRoundMinInf => Rounding::TowardZero,
        cudaRoundMode::cudaRoundPosInf => Rounding::Up,
    };
    B::wrap(convert::encode(source, Format::Ue5M3, rounding, overflow(saturate)).into())
}

#[inline]
pub fn decode_e5m3<B: Lanes<N>, const N: usize>(bits: impl Into<u64>) -> B {
    convert::decode(bits.into(), Format::Ue5M3)
}
