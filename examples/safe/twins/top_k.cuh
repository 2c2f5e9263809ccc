#include "helpers.cuh"

constexpr int K = 8;
struct alignas(8) Entry { float value; unsigned column; };

KERNEL(256) top_k(const float* __restrict__ x, Entry* __restrict__ y, int rows, int columns) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    x += size_t(row) * columns;
    const Entry NONE = {-INFINITY, ~0u};
    Entry best[K], own = NONE;
    for (int j = 0; j < K; j++) best[j] = NONE;
    for (int i = lane; i < columns; i += 32) {
        float value = x[i];
        if (value > best[K - 1].value) {
            for (int j = K - 1; j >= 0; j--) {
                Entry kept = value > best[j].value ? Entry{value, unsigned(i)} : best[j];
                best[j] = j > 0 && value > best[j - 1].value ? best[j - 1] : kept;
            }
        }
    }
    for (int place = 0; place < K; place++) {
        float value = warp_reduce(best[0].value, Max());
        unsigned column = __reduce_min_sync(ALL, best[0].value == value ? best[0].column : ~0u);
        if (best[0].column == column) {
            for (int j = 0; j < K; j++) best[j] = j + 1 < K ? best[j + 1] : NONE;
        }
        if (lane == place) own = {value, column};
    }
    if (lane < K) y[size_t(row) * K + lane] = own;
}
