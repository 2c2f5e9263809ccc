// One warp makes one access. Each lane's byte offset is an argument, and -1 leaves the lane out.
#include <cstdint>
struct Offsets { int of[32]; };

#define PATTERN(name, base, access) \
    extern "C" __global__ void name(const __grid_constant__ Offsets offsets, char* buffer) { \
        [[maybe_unused]] __shared__ alignas(1024) char tile[16384]; \
        int offset = offsets.of[threadIdx.x]; \
        uint32_t a = offset, b = a + 1, c = a + 2, d = a + 3; \
        uint64_t address = (base) + offset; \
        if (offset >= 0) asm volatile(access : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "l"(address) : "memory"); \
        /* Keeps the loads. */ \
        if (a * b * c * d == 0x12345677) __trap(); \
    }
#define GLOBAL __cvta_generic_to_global(buffer)
#define SHARED __cvta_generic_to_shared(tile)
#define WIDTH(bytes, type, registers) \
    PATTERN(global_load_##bytes, GLOBAL, "ld.global" type " " registers ", [%4];") \
    PATTERN(global_store_##bytes, GLOBAL, "st.global" type " [%4], " registers ";") \
    PATTERN(shared_load_##bytes, SHARED, "ld.shared" type " " registers ", [%4];") \
    PATTERN(shared_store_##bytes, SHARED, "st.shared" type " [%4], " registers ";")
WIDTH(1, ".u8", "%0")
WIDTH(2, ".u16", "%0")
WIDTH(4, ".u32", "%0")
WIDTH(8, ".v2.u32", "{%0,%1}")
WIDTH(16, ".v4.u32", "{%0,%1,%2,%3}")
PATTERN(matrix_load_1, SHARED, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%4];")
PATTERN(matrix_load_2, SHARED, "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%4];")
PATTERN(matrix_load_4, SHARED, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];")
PATTERN(matrix_store_4, SHARED, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0,%1,%2,%3};")
