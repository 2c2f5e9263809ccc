#include "helpers.cuh"

constexpr int GROUP = 16;

KERNEL(256) gemv(const unsigned* __restrict__ words, const float* __restrict__ scales,
                 const __half* __restrict__ x, float* __restrict__ y, int rows, int count) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    words += size_t(row) * count;
    scales += size_t(row) * ((count + GROUP - 1) / GROUP);
    float sum = 0;
    for (int i = lane; i < count; i += 32) {
        unsigned word = words[i];
        uint4 bits = reinterpret_cast<const uint4*>(x)[i];
        const __half* v = reinterpret_cast<const __half*>(&bits);
        float part = 0;
        for (int j = 0; j < 8; j++) {
            float weight = __uint_as_float(0x4B000000 | (word >> 4 * j & 15)) - 8388616.0f;
            part += weight * __half2float(v[j]);
        }
        sum += scales[i / GROUP] * part;
    }
    sum = warp_reduce(sum, Sum());
    if (lane == 0) y[row] = sum;
}
