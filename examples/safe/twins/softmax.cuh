#include "helpers.cuh"

KERNEL(256) softmax(const float* __restrict__ x, float* __restrict__ y, int columns) {
    x += size_t(blockIdx.x) * columns;
    y += size_t(blockIdx.x) * columns;
    float max = -INFINITY, sum = 0;
    for (int i = threadIdx.x; i < columns; i += 256) max = fmaxf(max, x[i]);
    max = block_reduce(max, Max());
    for (int i = threadIdx.x; i < columns; i += 256) sum += expf(x[i] - max);
    float scale = 1 / block_reduce(sum, Sum());
    for (int i = threadIdx.x; i < columns; i += 256) y[i] = expf(x[i] - max) * scale;
}
