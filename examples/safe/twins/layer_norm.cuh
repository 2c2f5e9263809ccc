#include "helpers.cuh"

constexpr float EPSILON = 1e-5f;

KERNEL(256) layer_norm(const float* __restrict__ x, const float* __restrict__ gain,
                       const float* __restrict__ bias, float* __restrict__ y, int columns) {
    x += size_t(blockIdx.x) * columns;
    y += size_t(blockIdx.x) * columns;
    int t = threadIdx.x;
    float sum = 0, squares = 0;
    for_each_wide(x, columns, t, 256, [&](float x) { sum += x; });
    float mean = block_reduce(sum, Sum()) / columns;
    for_each_wide(x, columns, t, 256, [&](float x) { squares += (x - mean) * (x - mean); });
    float scale = rsqrtf(block_reduce(squares, Sum()) / columns + EPSILON);
    for (int i = 4 * t; i < columns; i += 4 * 256) {
        int there = columns - i;
        auto v = load(x + i, there), g = load(gain + i, there), b = load(bias + i, there);
        for (int j = 0; j < 4; j++) v.at[j] = (v.at[j] - mean) * scale * g.at[j] + b.at[j];
        store(y + i, there, v);
    }
}
