// A program with a little of everything that `cargo ptx emulate` serves. It checks its own results,
// and prints the same on a GPU. Its argument picks a part.
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <vector>

#define OK(call) check(call, #call)
#define EXPECT(holds) ((holds) ? (void)0 : (printf("failed: %s\n", #holds), exit(1)))
#define CODE(call) printf("%s: %d\n", #call, (int)(call))

void check(cudaError_t code, const char *call) {
    if (code != cudaSuccess) printf("%s: %s\n", call, cudaGetErrorName(code)), exit(2);
}

__constant__ int factor;
__device__ int total;
__managed__ int shared_total = 5;

__global__ void scale(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }
__global__ void add(int *x, int n) { x[threadIdx.x] += n; }
__global__ void sum(const int *x) { atomicAdd(&total, x[threadIdx.x]), atomicAdd(&shared_total, 1); }
__global__ void fail(int n) { assert(n == 0); }
__global__ void stop() { __trap(); }
__global__ void uses_shared() { extern __shared__ int cells[]; cells[threadIdx.x] = 0; }

__global__ void rotate(int *x) {
    int next = x[(blockIdx.x + 1) % gridDim.x];
    cooperative_groups::this_grid().sync();
    x[blockIdx.x] = next;
}

__global__ void on_heap(int *out) {
    for (int round = 0; round < 3; round++) {
        int *own = new int[threadIdx.x + 1];
        for (int i = 0; i <= threadIdx.x; i++) ((volatile int *)own)[i] = i;
        out[threadIdx.x] += ((volatile int *)own)[threadIdx.x];
        delete[] own;
    }
    if (threadIdx.x == 0) printf("too much: %d\n", malloc(size_t(1) << 33) == nullptr);
}

int *counting(int n) {
    std::vector<int> host(n);
    for (int i = 0; i < n; i++) host[i] = i;
    int *x;
    OK(cudaMalloc(&x, n * sizeof(int)));
    OK(cudaMemcpy(x, host.data(), n * sizeof(int), cudaMemcpyHostToDevice));
    return x;
}

int at(const int *x) {
    int value;
    OK(cudaMemcpy(&value, x, sizeof value, cudaMemcpyDefault));
    return value;
}

void memory() {
    int three = 3, *x = counting(64), *pinned, *managed, *pooled, *registered, result;
    OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
    scale<<<2, 32>>>(x);
    shared_total += 100;
    sum<<<1, 64>>>(x);
    OK(cudaMemcpyFromSymbol(&result, total, sizeof result));
    EXPECT(result == 3 * 63 * 32 && shared_total == 169);

    OK(cudaMallocHost(&pinned, 128));
    OK(cudaMallocManaged(&managed, 128));
    std::vector<int> own(32, 7);
    OK(cudaHostRegister(own.data(), 128, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&registered, own.data(), 0));
    for (int i = 0; i < 32; i++) pinned[i] = managed[i] = i;
    for (int *each : {pinned, managed, registered}) add<<<1, 32>>>(each, 10);
    OK(cudaDeviceSynchronize());
    EXPECT(pinned[31] == 41 && managed[1] == 11 && own[5] == 17);
    OK(cudaHostUnregister(own.data()));

    OK(cudaMallocAsync(&pooled, 128, 0));
    OK(cudaMemsetAsync(pooled, 1, 128));
    OK(cudaMemcpy2D(pooled, 16, x + 1, 8, 4, 3, cudaMemcpyDeviceToDevice));
    EXPECT(at(pooled + 8) == 15 && at(pooled + 9) == 0x01010101);
    OK(cudaFreeAsync(pooled, 0));

    // More allocations than the emulator has addresses that the host can reach.
    for (int i = 0; i < 2500; i++) {
        OK(i % 2 ? cudaMallocManaged(&pooled, 4) : cudaMalloc(&pooled, 4));
        if (i % 2) EXPECT((*pooled = i) == at(pooled));
        OK(cudaFree(pooled));
    }

    void *arguments[] = {&x};
    OK(cudaLaunchCooperativeKernel((void *)rotate, 4, 1, arguments));
    EXPECT(at(x) == 3 && at(x + 3) == 0);
    on_heap<<<1, 32>>>(managed);
    OK(cudaDeviceSynchronize());
    EXPECT(managed[20] == 30 + 60);
    OK(cudaFree(managed));
    OK(cudaFreeHost(pinned));
}

// Two branches that must be joined. `ordered` says whether they are.
void fork_and_join(int *x, cudaStream_t first, cudaStream_t second, bool ordered) {
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event));
    add<<<1, 32, 0, first>>>(x, 1);
    add<<<1, 32, 0, second>>>(x + 32, 2);
    if (!ordered) add<<<1, 64, 0, first>>>(x, 10);
    OK(cudaEventRecord(event, second));
    OK(cudaStreamWaitEvent(first, event));
    if (ordered) add<<<1, 64, 0, first>>>(x, 10);
}

void streams(bool direct_is_ordered, bool graph_is_ordered) {
    int *x = counting(64), calls = 0;
    cudaStream_t first, second;
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    fork_and_join(x, first, second, direct_is_ordered);
    EXPECT(at(x + 40) == 52);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    fork_and_join(x, first, second, graph_is_ordered);
    OK(cudaLaunchHostFunc(first, [](void *calls) { ++*(int *)calls; }, &calls));
    OK(cudaStreamEndCapture(first, &graph));
    EXPECT(at(x + 40) == 52 && calls == 0);
    OK(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 3; i++) OK(cudaGraphLaunch(executable, second));
    OK(cudaStreamSynchronize(second));
    EXPECT(at(x) == 44 && at(x + 40) == 88 && calls == 3);
}

void codes() {
    int *x = counting(8), host[16];
    float time;
    void *arguments[] = {&x}, *huge;
    cudaStream_t stream, other;
    cudaEvent_t event, untimed;
    cudaGraph_t graph;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    CODE(cudaMalloc(&huge, size_t(1) << 50));
    CODE(cudaGetLastError());
    CODE(cudaGetLastError());
    CODE(cudaSetDevice(99));
    CODE(cudaFree(x + 1));
    CODE(cudaFreeHost(host));
    CODE(cudaHostUnregister(host));
    CODE(cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost));
    CODE(cudaMemcpy(host, x, 4, (cudaMemcpyKind)9));
    CODE(cudaMemcpy2D(host, 4, x, 4, 8, 1, cudaMemcpyDeviceToHost));
    CODE(cudaMemset(host, 0, 4));
    CODE(cudaMemcpyToSymbol(host, host, 4));
    CODE(cudaMemcpyToSymbol(factor, host, 8));
    CODE(cudaLaunchKernel((void *)scale, 1, 2000, arguments));
    CODE(cudaLaunchKernel((void *)scale, 0, 1, arguments));
    CODE(cudaLaunchKernel((void *)uses_shared, 1, 1, nullptr, 60000));
    CODE(cudaFuncSetAttribute(uses_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
    CODE(cudaFuncSetAttribute(uses_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    CODE(cudaLaunchKernel((void *)uses_shared, 1, 1, nullptr, 60000));
    CODE(cudaLaunchKernel((void *)codes, 1, 1, arguments));
    CODE(cudaLaunchCooperativeKernel((void *)rotate, 100000, 1, arguments));
    CODE(cudaEventElapsedTime(&time, event, event));
    OK(cudaEventRecord(untimed));
    CODE(cudaEventElapsedTime(&time, untimed, untimed));
    CODE(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    CODE(cudaStreamEndCapture(stream, &graph));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CODE(cudaStreamSynchronize(stream));
    CODE(cudaMemsetAsync(x, 0, 4, stream));
    CODE(cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CODE(cudaMemsetAsync(x, 0, 4, 0));
    CODE(cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CODE(cudaStreamWaitEvent(stream, untimed));
    CODE(cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(other, event));
    OK(cudaMemsetAsync(x, 0, 4, other));
    CODE(cudaStreamEndCapture(stream, &graph));
}

int main(int count, char **arguments) {
    auto is = [&](const char *part) { return count > 1 && !strcmp(arguments[1], part); };
    if (is("memory")) memory();
    if (is("streams")) streams(true, true);
    if (is("race")) streams(false, true);
    if (is("graph-race")) streams(true, false);
    if (is("codes")) codes();
    if (is("null")) add<<<1, 1>>>(nullptr, 1);
    if (is("misaligned")) add<<<1, 1>>>((int *)((char *)counting(8) + 1), 1);
    if (is("assert")) fail<<<1, 1>>>(1);
    if (is("trap")) stop<<<1, 1>>>();
    if (is("cleared") || is("not-cleared")) {
        int *x;
        OK(cudaMalloc(&x, 128));
        OK(cudaMemset(x, 0, is("cleared") ? 128 : 124));
        add<<<1, 32>>>(x, 1);
    }
    if (is("unsupported")) {
        CODE(cudaDestroyExternalMemory(nullptr));
    }
    void *later;
    CODE(cudaDeviceSynchronize());
    CODE(cudaMalloc(&later, 4));
}
