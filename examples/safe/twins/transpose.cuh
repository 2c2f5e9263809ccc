#include "helpers.cuh"

// `rows` and `columns` are those of `y`.
KERNEL(256) transpose(const float* __restrict__ x, float* __restrict__ y, int rows, int columns) {
    __shared__ float tile[32][33];
    int top = blockIdx.y * 32, left = blockIdx.x * 32, c = threadIdx.x % 32;
#pragma unroll
    for (int base = 0; base < 32; base += 8) {
        int r = base + threadIdx.x / 32;
        tile[r][c] = left + r < columns && top + c < rows ? x[size_t(left + r) * rows + top + c] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int base = 0; base < 32; base += 8) {
        int r = base + threadIdx.x / 32;
        if (top + r < rows && left + c < columns) y[size_t(top + r) * columns + left + c] = tile[c][r];
    }
}
