// The twin of the kernel that a new project starts with.

__global__ void saxpy(float a, const float* __restrict__ x, float* __restrict__ y, size_t count) {
    size_t threads = size_t(gridDim.x) * blockDim.x;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads) {
        y[i] += a * x[i];
    }
}
