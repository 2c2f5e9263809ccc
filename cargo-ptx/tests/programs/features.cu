// Linked objects, launches by kernels, graphs that allocate and branch, virtual memory, other processes
// and other GPUs. It is built with `-rdc` and child.cu. Its argument picks a part.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) check(call, #call)
#define EXPECT(holds) ((holds) ? (void)0 : (printf("failed: %s\n", #holds), exit(1)))
#define CODE(call) printf("%s: %d\n", #call, (int)(call))
// The driver is looked up as cudarc does it, since the toolkit has no library to link against.
#define TEXT(name) #name
#define CU(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), TEXT(name)))

void check(int code, const char *call) {
    if (code) printf("%s: %d\n", call, code), exit(2);
}

template <class T> __device__ __noinline__ T twice(T x) { return x + x; }
static __device__ __noinline__ const char *name() { return "parent"; }
__device__ int generations;
__constant__ int factor;

__global__ void descend(int *x, int depth);
__global__ void add(int *x, int n) { x[threadIdx.x] += n; }
__global__ void report(const int *x) { printf("after the %s: %d %d, %d generations\n", name(), x[0], x[3], generations); }
__global__ void too_wide(int *x) { add<<<1, 2000>>>(x, 1); }

__global__ void parent(int *x) {
    report<<<1, 1, 0, cudaStreamTailLaunch>>>(x);
    int *scratch;
    cudaStream_t stream;
    cudaMalloc(&scratch, 16);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMemsetAsync(scratch, 0, 16, stream);
    add<<<1, 4, 0, stream>>>(scratch, twice(x[0] + 1));
    cudaMemcpyAsync(x + 2, scratch, 8, cudaMemcpyDeviceToDevice, stream);
    descend<<<1, 4, 0, stream>>>(x, 3);
    cudaStreamDestroy(stream);
    printf("%s\n", cudaGetErrorString(cudaGetLastError()));
}

__global__ void count_down(int *x, cudaGraphConditionalHandle condition) { cudaGraphSetConditional(condition, --*x); }

// Long enough to be recalled.
__global__ void spin(const int *from, int *to) {
    int x = *from;
    for (int i = 0; i < 20000; i++) x = x * factor + (i == 19999);
    *to = x;
}

int *zeros() {
    int *x;
    OK(cudaMalloc(&x, 128));
    OK(cudaMemset(x, 0, 128));
    return x;
}

int at(const int *x) {
    int value;
    OK(cudaMemcpy(&value, x, sizeof value, cudaMemcpyDefault));
    return value;
}

void repeats() {
    int *x = zeros(), one = 1, zero = 0;
    OK(cudaMemcpyToSymbol(factor, &one, 4));
    auto after = [&](int *to) { return spin<<<1, 1>>>(x, to), at(to); };
    EXPECT(after(x + 1) == 1 && after(x + 1) == 1);
    OK(cudaMemset(x + 1, 0, 4));
    EXPECT(after(x + 1) == 1);
    for (int i = 1; i < 5; i++) EXPECT(after(x) == i);
    EXPECT(after(x + 1) == 5);
    OK(cudaMemcpyToSymbol(factor, &zero, 4));
    EXPECT(after(x + 1) == 1);

    // Pinned memory is at the emulator's own addresses, which a reset must give up.
    for (int i = 0; i < 2; i++) {
        OK(cudaDeviceReset());
        OK(cudaMallocHost(&x, 4));
    }
}

// Adds a conditional node to the stream's capture, and gives its bodies.
cudaGraph_t *branch(cudaStream_t stream, cudaGraphConditionalHandle condition, cudaGraphConditionalNodeType type, unsigned size) {
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    const cudaGraphNode_t *after;
    size_t count;
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &after, nullptr, &count));
    cudaGraphNodeParams it = {cudaGraphNodeTypeConditional};
    it.conditional.handle = condition, it.conditional.type = type, it.conditional.size = size;
    OK(cudaGraphAddNode(&node, graph, after, nullptr, count, &it));
    OK(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1, cudaStreamSetCaptureDependencies));
    return it.conditional.phGraph_out;
}

void conditions() {
    int *x = zeros();
    cudaStream_t stream, inner;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphConditionalHandle again, either, which;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&inner));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));
    OK(cudaGraphConditionalHandleCreate(&either, graph, 0, cudaGraphCondAssignDefault));
    OK(cudaGraphConditionalHandleCreate(&which, graph, 2, cudaGraphCondAssignDefault));
    auto fill = [&](cudaGraph_t body, int n, bool counts) {
        OK(cudaStreamBeginCaptureToGraph(inner, body, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
        add<<<1, 1, 0, inner>>>(x + 1, n);
        if (counts) count_down<<<1, 1, 0, inner>>>(x, again);
        OK(cudaStreamEndCapture(inner, nullptr));
    };
    OK(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
    add<<<1, 1, 0, stream>>>(x, 3);
    fill(*branch(stream, again, cudaGraphCondTypeWhile, 1), 1, true);
    cudaGraph_t *bodies = branch(stream, either, cudaGraphCondTypeIf, 2);
    for (int i = 0; i < 2; i++) fill(bodies[i], 10 + 10 * i, false);
    bodies = branch(stream, which, cudaGraphCondTypeSwitch, 3);
    for (int i = 0; i < 3; i++) fill(bodies[i], 100 + 100 * i, false);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, stream));
    printf("sum: %d\n", at(x + 1));
}

void graph_memory(bool uses_after_free) {
    int *x;
    cudaStream_t stream;
    cudaGraph_t graph, outer;
    cudaGraphNode_t node;
    cudaGraphExec_t executable, frees;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&x, 128, stream));
    OK(cudaMemsetAsync(x, 1, 128, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, stream));
    EXPECT(at(x) == 0x01010101);
    CODE(cudaGraphLaunch(executable, stream));
    OK(cudaFree(x));
    if (uses_after_free) return add<<<1, 1>>>(x, 1);
    CODE(cudaGraphLaunch(executable, stream));
    OK(cudaGraphCreate(&graph, 0));
    CODE(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, zeros()));
    OK(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, x));
    OK(cudaGraphInstantiate(&frees, graph));
    OK(cudaGraphLaunch(frees, stream));
    CODE(cudaGraphLaunch(executable, stream));

    x = zeros();
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, stream>>>(x, 4);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphCreate(&outer, 0));
    OK(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, graph));
    OK(cudaGraphInstantiate(&executable, outer));
    OK(cudaGraphLaunch(executable, stream));
    EXPECT(at(x) == 4);
}

// Three pages, of which the first two are the same memory. `last` is where a kernel writes at the end.
void virtual_memory(int last) {
    OK(cudaFree(0));
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemAccessDesc write = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    CUdeviceptr start;
    size_t page;
    OK(CU(cuMemGetAllocationGranularity)(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CODE(CU(cuMemCreate)(&memory, page + 1, &properties, 0));
    OK(CU(cuMemCreate)(&memory, page, &properties, 0));
    OK(CU(cuMemAddressReserve)(&start, 3 * page, 8 * page, 0, 0));
    EXPECT(page == 2 << 20 && start % (8 * page) == 0);
    for (int i = 0; i < 2; i++) OK(CU(cuMemMap)(start + i * page, page, 0, memory, 0));
    CODE(CU(cuMemMap)(start, page, 0, memory, 0));
    CODE(CU(cuMemSetAccess)(start, 3 * page, &write, 1));
    OK(CU(cuMemSetAccess)(start, 2 * page, &write, 1));
    OK(CU(cuMemMap)(start + 2 * page, page, 0, memory, 0));
    OK(CU(cuMemRelease)(memory));
    OK(cudaMemset((int *)start, 0, 4));
    add<<<1, 1>>>((int *)start, 7);
    EXPECT(at((int *)(start + page)) == 7);
    CODE(CU(cuMemAddressFree)(start, 3 * page));
    OK(CU(cuMemUnmap)(start, page));
    add<<<1, 1>>>((int *)(start + last * page), 1);
}

void linker() {
    const char *parts[] = {
        ".version 8.0\n.target sm_75\n.address_size 64\n.visible .global .u32 answer = 42;",
        ".version 8.0\n.target sm_75\n.address_size 64\n.extern .global .u32 answer;\n.visible .entry get(.param .u64 out) {"
        ".reg .b64 a; .reg .b32 v; ld.param.u64 a, [out]; ld.global.u32 v, [answer]; st.global.u32 [a], v; ret; }"};
    int *x = zeros();
    char log[64] = "not cleared";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}, *image, *arguments[] = {&x};
    CUlinkState link;
    CUmodule module;
    CUfunction kernel;
    OK(CU(cuLinkCreate)(2, options, values, &link));
    for (auto part : parts) OK(CU(cuLinkAddData)(link, CU_JIT_INPUT_PTX, (void *)part, strlen(part) + 1, "part", 0, 0, 0));
    OK(CU(cuLinkComplete)(link, &image, nullptr));
    OK(CU(cuModuleLoadData)(&module, image));
    OK(CU(cuLinkDestroy)(link));
    OK(CU(cuModuleGetFunction)(&kernel, module, "get"));
    OK(CU(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0));
    printf("%d, and the log is \"%s\"\n", at(x), log);
}

struct Exports {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
    cudaMemPoolPtrExportData pooled;
    int pool;
};

void exporter(char *program) {
    int *x = zeros(), *pooled, ends[2], status;
    void *own;
    unsigned long long used;
    Exports it;
    cudaEvent_t event;
    cudaMemPool_t pool;
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypePosixFileDescriptor, {cudaMemLocationTypeDevice}};
    add<<<1, 1>>>(x, 5);
    OK(cudaIpcGetMemHandle(&it.memory, x));
    CODE(cudaIpcOpenMemHandle(&own, it.memory, cudaIpcMemLazyEnablePeerAccess));
    CODE(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
    OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    OK(cudaIpcGetEventHandle(&it.event, event));
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMallocAsync(&pooled, 128, pool, 0));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    printf("the pool has lent %llu bytes\n", used);
    OK(cudaMemPoolExportToShareableHandle(&it.pool, pool, cudaMemHandleTypePosixFileDescriptor, 0));
    OK(cudaMemPoolExportPointer(&it.pooled, pooled));
    OK(cudaDeviceSynchronize());
    EXPECT(!fcntl(it.pool, F_SETFD, 0) && !pipe(ends) && write(ends[1], &it, sizeof it) == sizeof it);
    fflush(stdout);
    if (!fork()) dup2(ends[0], 0), execl(program, program, "importer", nullptr), _exit(3);
    EXPECT(wait(&status) > 0 && status == 0);
    printf("%d %d\n", at(x), at(pooled));
}

void importer() {
    int *x, *pooled;
    Exports it;
    cudaEvent_t event;
    cudaMemPool_t pool;
    EXPECT(read(0, &it, sizeof it) == sizeof it);
    OK(cudaIpcOpenMemHandle((void **)&x, it.memory, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenEventHandle(&event, it.event));
    OK(cudaMemPoolImportFromShareableHandle(&pool, (void *)(size_t)it.pool, cudaMemHandleTypePosixFileDescriptor, 0));
    cudaMemAccessDesc write = {{cudaMemLocationTypeDevice}, cudaMemAccessFlagsProtReadWrite};
    OK(cudaMemPoolSetAccess(pool, &write, 1));
    OK(cudaMemPoolImportPointer((void **)&pooled, pool, &it.pooled));
    OK(cudaStreamWaitEvent(0, event));
    OK(cudaMemcpy(pooled, x, 4, cudaMemcpyDefault));
    add<<<1, 1>>>(x, 10);
    OK(cudaDeviceSynchronize());
    OK(cudaIpcCloseMemHandle(x));
}

void peers() {
    int *first = zeros(), two = 2, own;
    OK(cudaMemcpyToSymbol(factor, &two, 4));
    OK(cudaSetDevice(1));
    OK(cudaMemcpyFromSymbol(&own, factor, 4));
    EXPECT(own == 0 && at(first) == 0);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    EXPECT(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
    add<<<1, 1>>>(first, 3);
    EXPECT(at(first) == 3);
    OK(cudaDeviceDisablePeerAccess(0));
    add<<<1, 1>>>(first, 3);
}

int main(int count, char **arguments) {
    auto is = [&](const char *part) { return count > 1 && !strcmp(arguments[1], part); };
    if (is("family")) parent<<<1, 1>>>(zeros());
    if (is("bad-child")) too_wide<<<1, 1>>>(zeros());
    if (is("repeats")) repeats();
    if (is("conditions")) conditions();
    if (is("graph-memory") || is("freed")) graph_memory(is("freed"));
    if (is("unmapped")) virtual_memory(0);
    if (is("mapped")) virtual_memory(1);
    if (is("no-access")) virtual_memory(2);
    if (is("linker")) linker();
    if (is("exporter")) exporter(arguments[0]);
    if (is("importer")) importer();
    if (is("old")) {
        CUmodule module;
        CUfunction kernel;
        OK(cudaFree(0));
        OK(CU(cuModuleLoadData)(&module, ".version 1.4\n.target sm_10\n.entry old() { exit; }"));
        OK(CU(cuModuleGetFunction)(&kernel, module, "old"));
        CODE(CU(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
    }
    if (is("peers")) peers();
    if (is("looked-up")) CODE(CU(cuDestroyExternalMemory)(nullptr));
    CODE(cudaDeviceSynchronize());
}
