// From 2.41 on, glibc declares C23's new functions as `noexcept`, and CUDA declares the same names
// without it. This gives glibc's declarations other names.
#pragma GCC system_header
#define cospi(x) __ptx_glibc_cospi(x)
#define cospif(x) __ptx_glibc_cospif(x)
#define rsqrt(x) __ptx_glibc_rsqrt(x)
#define rsqrtf(x) __ptx_glibc_rsqrtf(x)
#define sinpi(x) __ptx_glibc_sinpi(x)
#define sinpif(x) __ptx_glibc_sinpif(x)
#include_next <bits/mathcalls.h>
#undef cospi
#undef cospif
#undef rsqrt
#undef rsqrtf
#undef sinpi
#undef sinpif
