// Each Rust kernel in C++, with which its results and its code are compared.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <curand_kernel.h>
#include <mma.h>

namespace cg = cooperative_groups;
namespace wmma = nvcuda::wmma;

constexpr unsigned THREADS = 128;
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void

static __device__ unsigned place() { return blockIdx.x * THREADS + threadIdx.x; }

KERNEL groups(const unsigned *input, unsigned *output) {
  auto block = cg::this_thread_block();
  unsigned at = place();
  auto tile = cg::tiled_partition<16>(block);
  unsigned largest = cg::reduce(tile, +input[at], [](unsigned a, unsigned b) { return max(a, b); });
  if (tile.thread_rank() == 0) output[at / 16] = largest;
  cg::this_grid().sync();
  unsigned other = output[(at ^ THREADS) / 16];
  block.sync();
  output[THREADS + size_t(at)] = (largest + other) ^ block.thread_rank();
}

KERNEL gemm(const __half *input, float *output) {
  constexpr unsigned SIDE = 32;
  unsigned warp = place() / 32;
  if (warp >= 4) return;
  unsigned row = warp / 2 * 16 * SIDE, column = warp % 2 * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0.0f);
  for (unsigned k = 0; k < SIDE; k += 16) {
    wmma::load_matrix_sync(a, input + (row + k), SIDE);
    wmma::load_matrix_sync(b, input + ((SIDE + k) * SIDE + column), SIDE);
    wmma::mma_sync(c, a, b, c);
  }
  for (float &x : c.x) x *= 2;
  wmma::store_matrix_sync(output + (row + column), c, SIDE, wmma::mem_row_major);
}

#pragma nv_diag_suppress static_var_with_dynamic_init

KERNEL barrier(const unsigned *input, unsigned *output) {
  __shared__ unsigned words[THREADS];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, THREADS);
  block.sync();
  cuda::memcpy_async(block, words, input + blockIdx.x * THREADS, sizeof words, barrier);
  barrier.arrive_and_wait();
  output[place()] = words[THREADS - 1 - threadIdx.x];
}

KERNEL pipeline(const unsigned *input, unsigned *output) {
  __shared__ unsigned words[THREADS];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  pipeline.producer_acquire();
  cuda::memcpy_async(block, words, input + blockIdx.x * THREADS, sizeof words, pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  output[place()] = words[THREADS - 1 - threadIdx.x];
  pipeline.consumer_release();
  block.sync();
}

KERNEL scan(const unsigned *input, unsigned *output) {
  using Scan = cub::BlockScan<unsigned, THREADS>;
  __shared__ Scan::TempStorage storage;
  unsigned at = place(), sum;
  Scan(storage).ExclusiveSum(input[at], sum);
  output[at] = sum;
}

KERNEL reduce(const unsigned *input, unsigned *output) {
  using Reduce = cub::BlockReduce<unsigned, THREADS>;
  __shared__ Reduce::TempStorage storage;
  unsigned at = place(), first = *input;
  auto nearer = [&](unsigned a, unsigned b) { return (a ^ first) < (b ^ first) ? a : b; };
  unsigned nearest = Reduce(storage).Reduce(input[size_t(at) + 1], nearer);
  if (at % THREADS == 0) output[at / THREADS] = nearest;
}

template <class T, int N> struct Array { T items[N]; };

KERNEL sort(const Array<unsigned, 4> *input, Array<unsigned, 4> *output) {
  using Sort = cub::BlockRadixSort<unsigned, THREADS, 4>;
  __shared__ Sort::TempStorage storage;
  unsigned at = place();
  auto keys = input[at];
  Sort(storage).Sort(keys.items);
  output[at] = keys;
}

KERNEL philox(const unsigned *input, Array<float, 4> *output) {
  unsigned at = place();
  curandStatePhilox4_32_10_t state;
  curand_init(*input, at, 0, &state);
  output[at] = {curand_uniform(&state), curand_normal(&state), curand_normal(&state), 0};
}

KERNEL xorwow(const unsigned *input, Array<float, 4> *output) {
  unsigned at = place();
  curandStateXORWOW_t state;
  curand_init(input[at], at % 4, 0, &state);
  output[at] = {curand_uniform(&state), curand_normal(&state), curand_normal(&state), 0};
}

KERNEL complex(const Array<cuFloatComplex, 2> *input, Array<cuFloatComplex, 2> *output) {
  unsigned at = place();
  cuFloatComplex a = input[at].items[0], b = input[at].items[1];
  output[at] = {cuCdivf(cuCfmaf(a, b, a), cuConjf(b)), make_cuFloatComplex(cuCabsf(cuCsubf(a, b)), 0)};
}
