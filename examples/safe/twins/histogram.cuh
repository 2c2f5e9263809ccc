#include "helpers.cuh"

KERNEL(256) histogram(const unsigned char* __restrict__ bytes, unsigned* __restrict__ counts,
                      size_t length) {
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    size_t rank = size_t(blockIdx.x) * 256 + threadIdx.x, threads = size_t(gridDim.x) * 256;
    for_each_wide(bytes, length, rank, threads, [&](unsigned char byte) {
        atomicAdd(&bins[byte], 1);
    });
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}
