// On another block's shared memory, ptxas 13.0 makes a 64-bit `atom` or `red` with `and`, `or`, `xor`,
// `min` or `max` a plain load and store. It does the same to an `add` of `f16x2` or `bf16x2`, whose
// operands it also adds as integers: 1 + 1 gives 32768.
//
// `nvcc -arch=sm_90 -run remote_atomics.cu` should print the same for both ranks. An H200 gives:
//
//   rank 0, 32 lanes: or.b64 0xffffffff, add.f16x2 32, add.f32 32
//   rank 1, 32 lanes: or.b64 0x10000, add.f16x2 1, add.f32 32
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda_fp16.h>

struct Cell {
    unsigned long long bits;
    __half2 halves;
    float single;
};

// Each of the first `lanes` lanes of block 0 sets its own bit in block `rank`, and adds 1 there.
__global__ void __cluster_dims__(2) update(int rank, int lanes) {
    __shared__ Cell cell;
    auto cluster = cooperative_groups::this_cluster();
    if (threadIdx.x == 0) cell = {0, __float2half2_rn(0), 0};
    cluster.sync();
    if (blockIdx.x == 0 && threadIdx.x < lanes) {
        Cell *target = cluster.map_shared_rank(&cell, rank);
        atomicOr(&target->bits, 1ull << threadIdx.x);
        atomicAdd(&target->halves, __float2half2_rn(1));
        atomicAdd(&target->single, 1);
    }
    cluster.sync();
    if (blockIdx.x == rank && threadIdx.x == 0)
        printf("rank %d, %2d lanes: or.b64 %#llx, add.f16x2 %g, add.f32 %g\n", rank, lanes,
               cell.bits, __low2float(cell.halves), cell.single);
}

int main() {
    for (int rank : {0, 1})
        for (int lanes : {1, 2, 32}) update<<<2, 32>>>(rank, lanes);
    return cudaDeviceSynchronize();
}
