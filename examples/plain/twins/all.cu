// The kernels of ../kernels as a first try in CUDA C++ would have them: indices of 32 bits,
// `__restrict__`, and no bounds checks. Each takes its output last.

#define KERNEL extern "C" __global__ void
#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__

constexpr float PI = 3.14159265358979f;

__device__ int thread_rank() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
__device__ float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
__device__ float2 operator*(float2 a, float b) { return {a.x * b, a.y * b}; }
__device__ float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
__device__ float length(float2 a) { return sqrtf(dot(a, a)); }

__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator*(float3 a, float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ float3 operator*(float3 a, float b) { return {a.x * b, a.y * b, a.z * b}; }
__device__ float3 operator/(float3 a, float b) { return {a.x / b, a.y / b, a.z / b}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 normalize(float3 a) { return a * (1.0f / sqrtf(dot(a, a))); }

struct Random {
    unsigned state;
    __device__ Random(int seed) : state(seed * 0x9E3779B9u) {}
    __device__ float uniform() {
        state = state * 747796405u + 2891336453u;
        unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
        return float(((word >> 22 ^ word) >> 8) + 1) / 16777216.0f;
    }
};

#include "grids.cuh"
#include "integers.cuh"
#include "matrices.cuh"
#include "particles.cuh"
#include "pictures.cuh"
#include "signals.cuh"
#include "sparse.cuh"
