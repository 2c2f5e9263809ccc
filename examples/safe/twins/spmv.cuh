#include "helpers.cuh"

KERNEL(256) spmv(const unsigned* __restrict__ starts, const unsigned* __restrict__ columns,
                 const float* __restrict__ a, const float* __restrict__ x,
                 float* __restrict__ y, int rows) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float sum = 0;
    for (int i = starts[row] + lane, end = starts[row + 1]; i < end; i += 32) {
        sum += a[i] * x[columns[i]];
    }
    sum = warp_reduce(sum, Sum());
    if (lane == 0) y[row] = sum;
}
