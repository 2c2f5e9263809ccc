//! `cuda_fp6.h`.

use ptx_float::Format;

use super::convert::{self, Interpretation};
use crate::fp6::nv_fp6_interpretation_t;

names! {
    convert::encode_with_mode: nv_cvt_double_to_fp6 nv_cvt_double2_to_fp6x2 nv_cvt_float_to_fp6 nv_cvt_float2_to_fp6x2
        nv_cvt_halfraw_to_fp6 nv_cvt_halfraw2_to_fp6x2 nv_cvt_bfloat16raw_to_fp6
        nv_cvt_bfloat16raw2_to_fp6x2;
    convert::decode_as: nv_cvt_fp6_to_halfraw nv_cvt_fp6x2_to_halfraw2 nv_cvt_fp6_to_bf16raw
        nv_cvt_fp6x2_to_bf162raw;
    convert::round_two_pairs: e3m2x4_from_f16x2_f16x2 e3m2x4_from_bf16x2_bf16x2
        e2m3x4_from_f16x2_f16x2 e2m3x4_from_bf16x2_bf16x2;
    convert::round: e3m2_from_f16 e3m2_from_bf16 e3m2_from_f32 e3m2_from_f64 e3m2_from_u16
        e3m2_from_u32 e3m2_from_u64 e3m2_from_i16 e3m2_from_i32 e3m2_from_i64 e3m2_to_f16
        e3m2_to_bf16 e3m2x2_from_f16x2 e3m2x2_from_bf16x2 e3m2x2_from_float2 e3m2x2_from_double2
        e3m2x2_to_f16x2 e3m2x4_from_float4 e3m2x4_from_double4 e3m2x4_from_double4_16a
        e3m2x4_from_double4_32a e2m3_from_f16 e2m3_from_bf16 e2m3_from_f32 e2m3_from_f64
        e2m3_from_u16 e2m3_from_u32 e2m3_from_u64 e2m3_from_i16 e2m3_from_i32 e2m3_from_i64
        e2m3_to_f16 e2m3_to_bf16 e2m3x2_from_f16x2 e2m3x2_from_bf16x2 e2m3x2_from_float2
        e2m3x2_from_double2 e2m3x2_to_f16x2 e2m3x4_from_float4 e2m3x4_from_double4
        e2m3x4_from_double4_16a e2m3x4_from_double4_32a
        e2m3x2_to_bf16x2 e3m2x2_to_bf16x2;
    convert::widen: e3m2_to_f32 e3m2_to_f64 e3m2x2_to_float2 e3m2x4_to_float4 e2m3_to_f32
        e2m3_to_f64 e2m3x2_to_float2 e2m3x4_to_float4;
    convert::truncate: e3m2_to_u8 e3m2_to_u16 e3m2_to_u32 e3m2_to_u64 e3m2_to_i8 e3m2_to_i16
        e3m2_to_i32 e3m2_to_i64 e2m3_to_u8 e2m3_to_u16 e2m3_to_u32 e2m3_to_u64 e2m3_to_i8
        e2m3_to_i16 e2m3_to_i32 e2m3_to_i64;
    convert::is_nonzero: e3m2_to_bool e2m3_to_bool;
}

impl Interpretation for nv_fp6_interpretation_t {
    #[inline]
    fn format(self) -> Format {
        match self {
            Self::NV_E2M3 => Format::E2M3,
            Self::NV_E3M2 => Format::E3M2,
        }
    }
}
