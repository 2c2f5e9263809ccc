// The second object of features.cu. Both have a `name` of their own, and both instantiate `twice`.
#include <cstdio>

template <class T> __device__ __noinline__ T twice(T x) { return x + x; }
static __device__ __noinline__ const char *name() { return "child"; }
extern __device__ int generations;

__global__ void descend(int *x, int depth) {
    x[threadIdx.x] = twice(x[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x > 0) return;
    generations++;
    if (depth > 1) descend<<<1, blockDim.x>>>(x, depth - 1);
    else printf("the last %s\n", name());
}
