//! `cuda_bf16.h`.

pub(crate) use super::sixteen_bits::*;
use super::{arithmetic, convert};

names! {
    convert::same_bits: bf16_from_nv_bfloat16_raw bf16_to_nv_bfloat16_raw
        bf16x2_from_nv_bfloat162_raw bf16x2_to_nv_bfloat162_raw;
    convert::to_bits: bfloat16_as_short bfloat16_as_ushort;
    convert::from_bits: short_as_bfloat16 ushort_as_bfloat16;
    convert::join: make_bfloat162 halves2bfloat162 bf16x2_from_bf16_bf16;
    convert::splat: bfloat162bfloat162;
    convert::low: low2bfloat16;
    convert::high: high2bfloat16;
    convert::splat_low: low2bfloat162;
    convert::splat_high: high2bfloat162;
    convert::lows: lows2bfloat162;
    convert::highs: highs2bfloat162;
    convert::round_pair: floats2bfloat162_rn;
    convert::round_to_both: float2bfloat162_rn;
    convert::widen: bfloat162float bfloat1622float2 bf16_to_f32;
    convert::truncate: bfloat162char_rz bfloat162uchar_rz bfloat162int_rz bfloat162short_rz
        bfloat162uint_rz bfloat162ushort_rz bfloat162ull_rz bfloat162ll_rz bf16_to_i8 bf16_to_u8
        bf16_to_i16 bf16_to_u16 bf16_to_i32 bf16_to_u32 bf16_to_i64 bf16_to_u64;
    convert::is_nonzero: bf16_to_bool;
    convert::round_to_zero: float2bfloat16_rz;
    convert::round_down: float2bfloat16_rd;
    convert::round_up: float2bfloat16_ru;
    convert::round: double2bfloat16 float2bfloat16 float2bfloat16_rn float22bfloat162_rn
        int2bfloat16_rn short2bfloat16_rn uint2bfloat16_rn ushort2bfloat16_rn ull2bfloat16_rn
        ll2bfloat16_rn bf16_from_f16 bf16_from_f32 bf16_from_f64 bf16_from_i16 bf16_from_u16
        bf16_from_i32 bf16_from_u32 bf16_from_i64 bf16_from_u64;
    arithmetic::min_nan: hmin_nan hmin2_nan;
    arithmetic::max_nan: hmax_nan hmax2_nan;
    arithmetic::add: operator_add_bf16 operator_add_bf16x2;
    arithmetic::sub: operator_sub_bf16 operator_sub_bf16x2;
    arithmetic::mul: operator_mul_bf16 operator_mul_bf16x2;
    arithmetic::div: operator_div_bf16 operator_div_bf16x2;
    arithmetic::add_assign: operator_add_assign_bf16 operator_add_assign_bf16x2;
    arithmetic::sub_assign: operator_sub_assign_bf16 operator_sub_assign_bf16x2;
    arithmetic::mul_assign: operator_mul_assign_bf16 operator_mul_assign_bf16x2;
    arithmetic::div_assign: operator_div_assign_bf16 operator_div_assign_bf16x2;
    arithmetic::increment: operator_increment_bf16 operator_increment_bf16x2;
    arithmetic::decrement: operator_decrement_bf16 operator_decrement_bf16x2;
    arithmetic::post_increment: operator_post_increment_bf16 operator_post_increment_bf16x2;
    arithmetic::post_decrement: operator_post_decrement_bf16 operator_post_decrement_bf16x2;
    arithmetic::pos: operator_pos_bf16 operator_pos_bf16x2;
    arithmetic::neg: operator_neg_bf16 operator_neg_bf16x2;
    arithmetic::eq::all: operator_eq_bf16 operator_eq_bf16x2;
    arithmetic::neu::all: operator_ne_bf16 operator_ne_bf16x2;
    arithmetic::lt::all: operator_lt_bf16 operator_lt_bf16x2;
    arithmetic::le::all: operator_le_bf16 operator_le_bf16x2;
    arithmetic::gt::all: operator_gt_bf16 operator_gt_bf16x2;
    arithmetic::ge::all: operator_ge_bf16 operator_ge_bf16x2;
}
