#include "helpers.cuh"

KERNEL(256) scan(const unsigned* __restrict__ x, unsigned* __restrict__ y, int columns) {
    using Scan = cub::BlockScan<unsigned, 256, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    x += size_t(blockIdx.x) * columns;
    y += size_t(blockIdx.x) * columns;
    unsigned carry = 0, total;
    for (int base = 0; base < columns; base += 4 * 256) {
        int i = base + 4 * threadIdx.x;
        auto v = load(x + i, columns - i);
        Scan(storage).InclusiveSum(v.at, v.at, total);
        for (int j = 0; j < 4; j++) v.at[j] += carry;
        store(y + i, columns - i, v);
        carry += total;
        __syncthreads();
    }
}
