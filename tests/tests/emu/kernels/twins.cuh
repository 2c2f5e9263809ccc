// Compiles a kernel twice: `name` with its bug, and `name_fixed` without.
#define TWINS(name) \
    template <bool BUG> __device__ __forceinline__ void name##_body(const uint32_t* in, uint32_t* out); \
    KERNEL(name) { name##_body<true>(in, out); } \
    KERNEL(name##_fixed) { name##_body<false>(in, out); } \
    template <bool BUG> __device__ __forceinline__ void name##_body(const uint32_t* in, uint32_t* out)
