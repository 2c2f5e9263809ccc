// What the twins use where the Rust kernels use ptx-device.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda_fp16.h>

#define KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void

constexpr unsigned ALL = 0xFFFFFFFF;

struct Sum { __device__ float operator()(float a, float b) const { return a + b; } };
struct Max { __device__ float operator()(float a, float b) const { return fmaxf(a, b); } };

template <class Op> __device__ float warp_reduce(float value, Op op) {
    for (int distance = 16; distance > 0; distance /= 2)
        value = op(value, __shfl_xor_sync(ALL, value, distance));
    return value;
}

// Gives the result to all 256 threads.
template <class Op> __device__ float block_reduce(float value, Op op) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ float result;
    value = Reduce(storage).Reduce(value, op);
    if (threadIdx.x == 0) result = value;
    __syncthreads();
    return result;
}

template <class T> struct alignas(16) Vector {
    static constexpr int N = 16 / sizeof(T);
    T at[N];
};

// The 16 bytes at `p`, of which only `there` elements may exist.
template <class T> __device__ Vector<T> load(const T* p, int there) {
    if (there >= Vector<T>::N && size_t(p) % 16 == 0) {
        Vector<T> v;
        *reinterpret_cast<uint4*>(&v) = __ldg(reinterpret_cast<const uint4*>(p));
        return v;
    }
    Vector<T> v;
#pragma unroll
    for (int i = 0; i < Vector<T>::N; i++) v.at[i] = i < there ? p[i] : T(0);
    return v;
}

template <class T> __device__ void store(T* p, int there, Vector<T> v) {
    if (there >= Vector<T>::N && size_t(p) % 16 == 0) {
        *reinterpret_cast<uint4*>(p) = *reinterpret_cast<uint4*>(&v);
        return;
    }
#pragma unroll
    for (int i = 0; i < Vector<T>::N; i++)
        if (i < there) p[i] = v.at[i];
}

// Visits this thread's share of `n` elements, 16 bytes at a time between the unaligned ends.
template <class T, class Index, class Visit>
__device__ void for_each_wide(const T* p, Index n, Index rank, Index threads, Visit visit) {
    constexpr int N = Vector<T>::N;
    Index head = min(Index(-size_t(p) % 16 / sizeof(T)), n), vectors = (n - head) / N;
    for (Index i = rank; i < vectors; i += threads) {
        Vector<T> v;
        *reinterpret_cast<uint4*>(&v) = __ldg(reinterpret_cast<const uint4*>(p + head) + i);
#pragma unroll
        for (int j = 0; j < N; j++) visit(v.at[j]);
    }
    if (rank < n - vectors * N) visit(p[rank < head ? rank : rank + vectors * N]);
}
