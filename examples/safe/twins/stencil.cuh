#include "helpers.cuh"

KERNEL(256) stencil(const float* __restrict__ x, float* __restrict__ y, int rows, int columns) {
    __shared__ float tile[36][68];
    int top = blockIdx.y * 32, left = blockIdx.x * 64;
#pragma unroll
    for (unsigned base = 0; base < 36 * 68; base += 256) {
        unsigned i = base + threadIdx.x, r = top + i / 68 - 2, c = left + i % 68 - 2;
        bool is_inside = i < 36 * 68 && r < rows && c < columns;
        float value = is_inside ? x[size_t(r) * columns + c] : 0;
        if (i < 36 * 68) tile[i / 68][i % 68] = value;
    }
    __syncthreads();
#pragma unroll
    for (int base = 0; base < 32; base += 4) {
        int r = base + threadIdx.x / 64, c = threadIdx.x % 64;
        if (top + r >= rows || left + c >= columns) continue;
        auto at = [&](int i, int j) { return tile[r + 2 + i][c + 2 + j]; };
        auto ring = [&](int d) { return at(0, -d) + at(0, d) + at(-d, 0) + at(d, 0); };
        float sum = -5.0f * at(0, 0) + 4.0f / 3 * ring(1) - 1.0f / 12 * ring(2);
        y[size_t(top + r) * columns + left + c] = sum;
    }
}
