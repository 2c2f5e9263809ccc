// What the headers of older toolkits lack, so that every shim builds with each. Newer ones get nothing from here.
#pragma once

#if CUDART_VERSION < 13000
struct alignas(16) double4_16a : double4 {};
struct alignas(32) double4_32a : double4 {};
#endif

#if CUDART_VERSION < 13040
#include <cuda_fp4.h>

namespace ptx_rs {

// Exact for every number of a byte or less.
__device__ __forceinline__ __nv_bfloat16_raw to_bf16(float x) { return __float2bfloat16_rz(x); }

__device__ __forceinline__ __nv_bfloat162_raw to_bf16(__half2 x) {
  return __nv_bfloat162(to_bf16(__low2float(x)), to_bf16(__high2float(x)));
}

// A scale has the exponents of a half, and one more.
__device__ __forceinline__ float from_ue5m3(unsigned char bits) {
  return bits == 0xFF ? __uint_as_float(0x7FFF0000) : __uint_as_float(bits << 20) * 0x1p112f;
}

__device__ __forceinline__ unsigned char to_ue5m3(double x, __nv_saturation_t saturate = __NV_SATFINITE,
                                                  cudaRoundMode rounding = cudaRoundNearest) {
  bool down = rounding == cudaRoundZero || rounding == cudaRoundMinInf;
  if (isnan(x)) return 0xFF;
  if (fabs(x) > 0x1p17) return saturate == __NV_SATFINITE || (down && !isinf(x)) ? 0xFE : 0xFF;
  int exponent = max((__double2hiint(x) >> 20 & 0x7FF) - 1023, -14);
  double eighths = fabs(x) * __hiloint2double((1023 + 3 - exponent) << 20, 0);
  eighths = down ? floor(eighths) : rounding == cudaRoundPosInf ? ceil(eighths) : rint(eighths);
  return min((exponent + 14) * 8 + (int)eighths, saturate == __NV_SATFINITE || down ? 0xFE : 0xFF);
}

__device__ __forceinline__ double exact(double x) { return x; }
__device__ __forceinline__ double exact(__half x) { return __half2float(x); }
__device__ __forceinline__ double exact(__nv_bfloat16 x) { return __bfloat162float(x); }

template <class Pair, class... Modes>
__device__ __forceinline__ unsigned short to_ue5m3x2(Pair x, Modes... modes) {
  return to_ue5m3(exact(x.x), modes...) | to_ue5m3(exact(x.y), modes...) << 8;
}

} // namespace ptx_rs

#define PTX_TO_BF16(format)                                                                                       \
  __device__ __forceinline__ __nv_bfloat16_raw __nv_cvt_##format##_to_bf16raw(                                    \
      __nv_##format##_storage_t x, __nv_##format##_interpretation_t kind) {                                       \
    return ptx_rs::to_bf16(__half2float(__nv_cvt_##format##_to_halfraw(x, kind)));                                \
  }                                                                                                               \
  __device__ __forceinline__ __nv_bfloat162_raw __nv_cvt_##format##x2_to_bf162raw(                                \
      __nv_##format##x2_storage_t x, __nv_##format##_interpretation_t kind) {                                     \
    return ptx_rs::to_bf16(__half2(__nv_cvt_##format##x2_to_halfraw2(x, kind)));                                  \
  }
PTX_TO_BF16(fp8)
PTX_TO_BF16(fp6)
PTX_TO_BF16(fp4)

#define PTX_TO_UE5M3(one, two, Raw, Raw2, One, Two)                                                               \
  __device__ __forceinline__ __nv_fp8_storage_t __nv_cvt_##one##_to_ue5m3(                                        \
      Raw x, __nv_saturation_t saturate, cudaRoundMode rounding) {                                                \
    return ptx_rs::to_ue5m3(ptx_rs::exact(One(x)), saturate, rounding);                                           \
  }                                                                                                               \
  __device__ __forceinline__ __nv_fp8x2_storage_t __nv_cvt_##two##_to_ue5m3x2(                                    \
      Raw2 x, __nv_saturation_t saturate, cudaRoundMode rounding) {                                               \
    return ptx_rs::to_ue5m3x2(Two(x), saturate, rounding);                                                        \
  }
PTX_TO_UE5M3(halfraw, half2raw, __half_raw, __half2_raw, __half, __half2)
PTX_TO_UE5M3(bfloat16raw, bfloat162raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16, __nv_bfloat162)
PTX_TO_UE5M3(float, float2, float, float2, float, float2)
PTX_TO_UE5M3(double, double2, double, double2, double, double2)

__device__ __forceinline__ __half_raw __nv_cvt_ue5m3_to_halfraw(__nv_fp8_storage_t x) {
  return __float2half(ptx_rs::from_ue5m3(x));
}

__device__ __forceinline__ __nv_bfloat16_raw __nv_cvt_ue5m3_to_bf16raw(__nv_fp8_storage_t x) {
  return ptx_rs::to_bf16(ptx_rs::from_ue5m3(x));
}

__device__ __forceinline__ __half2_raw __nv_cvt_ue5m3x2_to_halfraw2(__nv_fp8x2_storage_t x) {
  return __half2(__nv_cvt_ue5m3_to_halfraw(x), __nv_cvt_ue5m3_to_halfraw(x >> 8));
}

__device__ __forceinline__ __nv_bfloat162_raw __nv_cvt_ue5m3x2_to_bf162raw(__nv_fp8x2_storage_t x) {
  return __nv_bfloat162(__nv_cvt_ue5m3_to_bf16raw(x), __nv_cvt_ue5m3_to_bf16raw(x >> 8));
}

struct __nv_fp8_ue5m3 {
  __nv_fp8_storage_t __x;
  __nv_fp8_ue5m3() = default;
  template <class Number>
  __device__ explicit __nv_fp8_ue5m3(Number x) : __x(ptx_rs::to_ue5m3(ptx_rs::exact(x))) {}
  __device__ explicit operator float() const { return ptx_rs::from_ue5m3(__x); }
  __device__ explicit operator double() const { return ptx_rs::from_ue5m3(__x); }
  __device__ explicit operator __half() const { return __nv_cvt_ue5m3_to_halfraw(__x); }
  __device__ explicit operator __nv_bfloat16() const { return __nv_cvt_ue5m3_to_bf16raw(__x); }
  __device__ explicit operator bool() const { return __x != 0; }
#define PTX_TO_INTEGER(Integer) \
  __device__ explicit operator Integer() const { return (Integer)__nv_bfloat16(*this); }
  PTX_TO_INTEGER(char) PTX_TO_INTEGER(signed char) PTX_TO_INTEGER(unsigned char)
  PTX_TO_INTEGER(short) PTX_TO_INTEGER(unsigned short) PTX_TO_INTEGER(int) PTX_TO_INTEGER(unsigned)
  PTX_TO_INTEGER(long) PTX_TO_INTEGER(unsigned long) PTX_TO_INTEGER(long long) PTX_TO_INTEGER(unsigned long long)
};

struct __nv_fp8x2_ue5m3 {
  __nv_fp8x2_storage_t __x;
  __nv_fp8x2_ue5m3() = default;
  template <class Pair>
  __device__ explicit __nv_fp8x2_ue5m3(Pair x) : __x(ptx_rs::to_ue5m3x2(x)) {}
  __device__ explicit operator float2() const { return {ptx_rs::from_ue5m3(__x), ptx_rs::from_ue5m3(__x >> 8)}; }
  __device__ explicit operator __half2() const { return __nv_cvt_ue5m3x2_to_halfraw2(__x); }
  __device__ explicit operator __nv_bfloat162() const { return __nv_cvt_ue5m3x2_to_bf162raw(__x); }
};

struct __nv_fp8x4_ue5m3 {
  __nv_fp8x4_storage_t __x;
  __nv_fp8x4_ue5m3() = default;
  template <class Pair>
  __device__ explicit __nv_fp8x4_ue5m3(Pair low, Pair high)
      : __x(ptx_rs::to_ue5m3x2(low) | (unsigned)ptx_rs::to_ue5m3x2(high) << 16) {}
  template <class Four>
  __device__ explicit __nv_fp8x4_ue5m3(Four x) : __nv_fp8x4_ue5m3(double2{x.x, x.y}, double2{x.z, x.w}) {}
  __device__ explicit operator float4() const {
    return {ptx_rs::from_ue5m3(__x), ptx_rs::from_ue5m3(__x >> 8), ptx_rs::from_ue5m3(__x >> 16),
            ptx_rs::from_ue5m3(__x >> 24)};
  }
};
#endif
