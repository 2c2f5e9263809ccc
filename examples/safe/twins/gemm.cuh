#include "helpers.cuh"

KERNEL(256, 2) gemm(const float* __restrict__ a, const float* __restrict__ b,
                    float* __restrict__ c, int m, int n, int depth) {
    __shared__ alignas(16) float xs[8][132], ys[8][128];
    int top = blockIdx.y * 128, left = blockIdx.x * 128, t = threadIdx.x;
    int row = t / 32 * 16, column = t % 32 * 4;
    Vector<float> sums[16] = {};
    for (int first = 0; first < depth; first += 8) {
        int ar = top + t / 2, ac = first + t % 2 * 4, br = first + t / 32, bc = left + column;
        auto x = load(a + size_t(ar) * depth + ac, ar < m ? depth - ac : 0);
        auto y = load(b + size_t(br) * n + bc, br < depth ? n - bc : 0);
        for (int j = 0; j < 4; j++) xs[t % 2 * 4 + j][t / 2] = x.at[j];
        *reinterpret_cast<Vector<float>*>(&ys[t / 32][column]) = y;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++) {
#pragma unroll
            for (int i = 0; i < 16; i++) {
                for (int j = 0; j < 4; j++) sums[i].at[j] += xs[k][row + i] * ys[k][column + j];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        int r = top + row + i;
        if (r < m) store(c + size_t(r) * n + left + column, n - left - column, sums[i]);
    }
}
