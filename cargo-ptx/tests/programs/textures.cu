// Arrays, textures and surfaces through the runtime. It prints the same on a GPU. Its argument picks a part.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

#define OK(call) check(call, #call)
#define CODE(what, call) printf("%s: %d\n", what, (int)(call))

void check(cudaError_t code, const char *call) {
    if (code != cudaSuccess) printf("%s: %s\n", call, cudaGetErrorName(code)), exit(2);
}

enum Way { LINEAR, ROW, PLANE, GATHER, LAYER, VOLUME, CUBE, LEVEL };

__global__ void sample(Way way, cudaTextureObject_t texture, float *out) {
    int i = threadIdx.x;
    float x = (i - 1) / 4.0f, y = (6 - i) / 8.0f;
    switch (way) {
    case LINEAR: out[i] = tex1Dfetch<float>(texture, 3 * i - 1); break;
    case ROW: out[i] = tex1D<float>(texture, x); break;
    case PLANE: out[i] = tex2D<float>(texture, x, y); break;
    case GATHER: out[i] = tex2Dgather<float4>(texture, x, y, 0).y; break;
    case LAYER: out[i] = tex2DLayered<float>(texture, x, y, i / 2); break;
    case VOLUME: out[i] = tex3D<float>(texture, x, y, i / 8.0f); break;
    case CUBE: out[i] = texCubemap<float>(texture, x - 0.5f, 2 * y - 0.5f, i % 3 - 0.75f); break;
    case LEVEL: out[i] = tex2DLod<float>(texture, x, y, i / 4.0f); break;
    }
}

__global__ void negate(cudaSurfaceObject_t surface, int shift, cudaSurfaceBoundaryMode mode) {
    int x = 4 * threadIdx.x + shift, y = threadIdx.y;
    float texel = mode == cudaBoundaryModeTrap ? surf2Dread<float>(surface, x, y) : surf2Dread<float>(surface, x, y, cudaBoundaryModeZero);
    surf2Dwrite(-texel, surface, x, y, cudaBoundaryModeZero);
}

const cudaChannelFormatDesc FLOATS = {32, 0, 0, 0, cudaChannelFormatKindFloat};
float squares[128];

cudaResourceDesc of(cudaArray_t array) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    return resource;
}

cudaArray_t array(cudaExtent extent, unsigned flags = 0, cudaChannelFormatDesc format = FLOATS) {
    cudaArray_t array;
    OK(cudaMalloc3DArray(&array, &format, extent, flags));
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(extent.width, extent.height ? extent.height : 1, extent.depth ? extent.depth : 1);
    copy.srcPtr = make_cudaPitchedPtr(squares, extent.width * format.x / 8, extent.width, copy.extent.height);
    copy.dstArray = array, copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
    return array;
}

void print(const char *name, const float *values, int count) {
    printf("%s:", name);
    for (int i = 0; i < count; i++) printf(" %.9g", values[i]);
    printf("\n");
}

void show(const char *name, Way way, cudaResourceDesc resource, cudaTextureAddressMode mode, cudaTextureReadMode read = cudaReadModeElementType) {
    cudaTextureDesc sampler = {{mode, mode, mode}, way == LINEAR ? cudaFilterModePoint : cudaFilterModeLinear, read};
    sampler.normalizedCoords = way != LINEAR, sampler.borderColor[0] = -8;
    sampler.mipmapFilterMode = cudaFilterModeLinear, sampler.maxMipmapLevelClamp = 8;
    cudaTextureObject_t texture;
    float *out, values[8];
    OK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    OK(cudaMalloc(&out, sizeof values));
    sample<<<1, 8>>>(way, texture, out);
    OK(cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost));
    OK(cudaDestroyTextureObject(texture));
    print(name, values, 8);
}

void sampling() {
    float *memory;
    OK(cudaMalloc(&memory, sizeof squares));
    OK(cudaMemcpy(memory, squares, sizeof squares, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory, cudaCreateChannelDesc<float>(), 64};
    show("linear", LINEAR, resource, cudaAddressModeClamp);
    resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {memory, FLOATS, 5, 3, 32};
    show("pitched", PLANE, resource, cudaAddressModeMirror);
    show("row", ROW, of(array({5})), cudaAddressModeWrap);
    show("plane", PLANE, of(array({5, 3})), cudaAddressModeBorder);
    show("bytes", PLANE, of(array({9, 7}, 0, cudaCreateChannelDesc<unsigned char>())), cudaAddressModeClamp, cudaReadModeNormalizedFloat);
    show("gather", GATHER, of(array({5, 3}, cudaArrayTextureGather)), cudaAddressModeWrap);
    show("layers", LAYER, of(array({5, 3, 3}, cudaArrayLayered)), cudaAddressModeClamp);
    show("volume", VOLUME, of(array({5, 3, 3})), cudaAddressModeMirror);
    show("cubemap", CUBE, of(array({4, 4, 6}, cudaArrayCubemap)), cudaAddressModeClamp);

    cudaMipmappedArray_t mipmap;
    OK(cudaMallocMipmappedArray(&mipmap, &FLOATS, {8, 4}, 3));
    for (int i = 0; i < 3; i++) {
        cudaArray_t level;
        cudaExtent extent;
        OK(cudaGetMipmappedArrayLevel(&level, mipmap, i));
        OK(cudaArrayGetInfo(nullptr, &extent, nullptr, level));
        printf("level %d: %zu by %zu by %zu\n", i, extent.width, extent.height, extent.depth);
        OK(cudaMemcpy2DToArray(level, 0, 0, memory + i, 32, 4 * extent.width, extent.height, cudaMemcpyDeviceToDevice));
    }
    resource.resType = cudaResourceTypeMipmappedArray, resource.res.mipmap.mipmap = mipmap;
    show("mipmap", LEVEL, resource, cudaAddressModeWrap);
    OK(cudaFreeMipmappedArray(mipmap));
}

void surface(int shift, cudaSurfaceBoundaryMode mode) {
    cudaArray_t texels = array({4, 3}, cudaArraySurfaceLoadStore);
    cudaResourceDesc resource = of(texels);
    cudaSurfaceObject_t surface;
    OK(cudaCreateSurfaceObject(&surface, &resource));
    negate<<<1, dim3(4, 2)>>>(surface, shift, mode);
    float values[6];
    OK(cudaMemcpy2DFromArray(values, 12, texels, 4, 1, 12, 2, cudaMemcpyDeviceToHost));
    print("surface", values, 6);
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaFreeArray(texels));
}

cudaError_t texture(cudaResourceDesc resource, cudaTextureDesc sampler = {}) {
    cudaTextureObject_t texture;
    return cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
}

void refusals() {
    cudaArray_t made, plane = array({4, 4}), words = array({4, 4}, 0, cudaCreateChannelDesc<int>());
    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindUnsigned}, mixed = {8, 16, 0, 0, cudaChannelFormatKindSigned};
    CODE("three channels", cudaMallocArray(&made, &three, 4, 4));
    CODE("mixed channels", cudaMallocArray(&made, &mixed, 4, 4));
    CODE("no width", cudaMallocArray(&made, &FLOATS, 0, 4));
    CODE("too wide", cudaMallocArray(&made, &FLOATS, 131073, 1));
    CODE("depth and no height", cudaMalloc3DArray(&made, &FLOATS, {4, 0, 4}));
    CODE("oblong faces", cudaMalloc3DArray(&made, &FLOATS, {4, 3, 6}, cudaArrayCubemap));
    CODE("too many layers", cudaMalloc3DArray(&made, &FLOATS, {4, 3, 2049}, cudaArrayLayered));
    CODE("copy past the end", cudaMemcpy2DToArray(plane, 4, 0, squares, 16, 16, 4, cudaMemcpyHostToDevice));
    cudaMipmappedArray_t mipmap;
    CODE("too many levels", cudaMallocMipmappedArray(&mipmap, &FLOATS, {4, 4}, 9));
    CODE("missing level", cudaGetMipmappedArrayLevel(&made, mipmap, 3));
    CODE("filtered integers", texture(of(words), {{}, cudaFilterModeLinear}));
    CODE("normalized words", texture(of(words), {{}, cudaFilterModePoint, cudaReadModeNormalizedFloat}));
    CODE("normalized floats", texture(of(plane), {{}, cudaFilterModePoint, cudaReadModeNormalizedFloat}));
    char *memory;
    OK(cudaMalloc(&memory, 1024));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory + 4, FLOATS, 64};
    CODE("misaligned row", texture(resource));
    resource.res.linear = {memory + 256, FLOATS, 64};
    CODE("half-aligned row", texture(resource));
    resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {memory, FLOATS, 4, 4, 16};
    CODE("odd pitch", texture(resource));
    resource.res.pitch2D = {memory + 32, FLOATS, 4, 4, 32};
    CODE("misaligned rectangle", texture(resource));
    cudaSurfaceObject_t surface;
    CODE("surface of memory", cudaCreateSurfaceObject(&surface, &resource));
    resource = of(plane);
    CODE("surface without the flag", cudaCreateSurfaceObject(&surface, &resource));
    CODE("no texture", cudaDestroyTextureObject(0));
    CODE("no array", cudaFreeArray(nullptr));
}

int main(int, char **arguments) {
    for (int i = 0; i < 128; i++) squares[i] = i * i;
    if (!strcmp(arguments[1], "sampling")) sampling(), surface(8, cudaBoundaryModeZero);
    if (!strcmp(arguments[1], "refusals")) refusals();
    if (!strcmp(arguments[1], "outside")) surface(8, cudaBoundaryModeTrap);
    if (!strcmp(arguments[1], "misaligned")) surface(2, cudaBoundaryModeZero);
    if (!strcmp(arguments[1], "srgb")) {
        cudaTextureDesc sampler = {{}, cudaFilterModePoint, cudaReadModeNormalizedFloat, 1};
        CODE("sRGB", texture(of(array({4, 4}, 0, cudaCreateChannelDesc<unsigned char>())), sampler));
    }
}
