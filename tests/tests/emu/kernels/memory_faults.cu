// More twins, as in faults.cu: bounds, unwritten memory, the stack, and polling.
#include <cooperative_groups.h>

//: grid=1 block=32 | uninitialised | from local memory that nothing has written is stored
TWINS(local_half_filled) {
    uint32_t cells[32];
#pragma unroll 1
    for (int i = 0; i < 32 - BUG; i++) cells[i] = in[i];
    uint32_t x = cells[T]; //!
    out[T] = x; //!
}

__device__ __noinline__ uint32_t pick(const uint32_t* in, int count, int index) {
    uint32_t cells[16];
#pragma unroll 1
    for (int i = 0; i < count; i++) cells[i] = in[i];
    return cells[index];
}

// The first call leaves good values where the second has its array.
//: grid=1 block=1 | uninitialised | nothing has written
TWINS(stale_frame) {
    out[0] = pick(in, 16, 9 + T);
    out[1] = pick(in, BUG ? 8 : 12, 9 + T) + 1; //!
}

//: grid=1 block=32 | uninitialised | stored to global memory
TWINS(half_a_scalar) {
    __shared__ volatile uint32_t cells[32];
    ((volatile uint16_t*)cells)[2 * T] = in[T];
    uint32_t x = cells[T]; //!
    out[T] = (BUG ? x : x & 0xffff) * 3; //!
}

struct alignas(16) Point { float x, y, z; };
struct Mixed { uint8_t tag; uint64_t value; uint32_t count; };

//: grid=1 block=32 | uninitialised | stored to global memory
TWINS(padding_from_shared) {
    __shared__ Point points[32];
    __shared__ Mixed mixed[32];
    if (!BUG) points[T].x = in[T];
    points[T].y = points[T].z = T;
    mixed[T].tag = mixed[T].value = mixed[T].count = T;
    __syncwarp();
    ((uint4*)out)[T] = ((uint4*)points)[T ^ 1]; //!
    ((Mixed*)out)[32 + T] = mixed[T ^ 1];
    for (int i = T; i < 128; i += 32) out[1024 + i] = ((uint32_t*)points)[i];
}

//: grid=1 block=1 | uninitialised | stored to global memory
TWINS(padding_from_local) {
    Mixed mixed[4];
#pragma unroll 1
    for (int i = 0; i < 4 - BUG; i++) mixed[i].tag = mixed[i].value = mixed[i].count = in[i];
    *(Mixed*)out = mixed[3 - T]; //!
}

//: grid=1 block=1 | uninitialised | a bulk copy takes it
TWINS(padding_in_a_bulk_copy) {
    __shared__ Point points[16];
    for (int i = 0; i < 16 - BUG; i++) points[i].x = points[i].y = points[i].z = in[i];
    fence_async();
    bulk_store(out, points, sizeof points); //!
    wait_bulk_reads();
}

//: grid=1 block=64 | race | shared `fields`
TWINS(unused_bytes) {
    __shared__ uint4 fields;
    if (T == 0) fields = {1, 2, 3, 4};
    __syncthreads();
    uint4 v = {};
    if (T == 32) (BUG ? fields.z : fields.w) = 5; //!
    if (T == 0) asm volatile(".pragma \"used_bytes_mask 0xfff\"; ld.shared.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(shared(&fields))); //!
    out[T] = v.x + v.y + v.z;
}

__device__ __noinline__ void fill(uint32_t* cells, int count) {
    for (int i = 0; i < count; i++) cells[i] = i;
}

//: grid=1 block=1 | out of bounds | offset 32 of a local variable, which has 32 bytes
TWINS(into_the_next_local) {
    uint32_t first[8], second[8], third[8];
    fill(first, 8 + T);
    fill(third, 8 + T);
    fill(second, 8 + T + BUG); //!
    out[0] = first[in[0] % 8] + second[in[1] % 8] + third[in[2] % 8];
}

// The distance, as an index of which the compiler and the emulator know nothing.
__device__ inline int64_t distance(const volatile uint32_t* from, const volatile uint32_t* to) {
    int64_t distance = 0;
    for (int bit = 0; bit < 64; bit++) {
        int is_set;
        asm volatile("{ .reg .pred p; setp.ne.b64 p, %1, 0; selp.b32 %0, 1, 0, p; }" : "=r"(is_set) : "l"((to - from) >> bit & 1));
        distance |= int64_t(is_set) << bit;
    }
    return distance;
}

// Hosts compute such indices, so that one pointer serves for several buffers.
//: grid=1 block=1 | out of bounds | offset 262144 of an allocation of 262144 bytes (argument 2)
TWINS(into_another_buffer) {
    out[0] = in[distance(in, out) + WORDS - !BUG]; //!
}

//: grid=1 block=1 | out of bounds | a read of 4 bytes
TWINS(index_with_a_high_bit) {
    const uint32_t* volatile pointer = in;
    out[0] = pointer[uint64_t(BUG + T) << 34]; //!
}

//: grid=1 block=1 | out of bounds | shared `far`, which has 64 bytes, but its address comes from offset 0 of shared `near`
TWINS(far_into_another_shared) {
    __shared__ volatile uint32_t near[16], far[16];
    near[BUG * distance(near, far)] = 1; //!
    // A difference that the kernel takes itself is a fair way from one to the other.
    int64_t step = far - near;
    asm volatile("" : "+l"(step));
    near[step] = 2;
    *(volatile int64_t*)out = step;
    near[*(volatile int64_t*)out] = 3;
}

//: grid=1 block=1 | out of bounds | but its address comes from offset 0 of a local variable
TWINS(far_into_another_local) {
    volatile uint32_t first[8], second[8];
    int64_t index = distance(first, second);
    first[BUG ? index : index & 7] = 1; //!
}

__device__ __noinline__ void put(volatile uint32_t* cells, int64_t index) { cells[index] = 1; }

//: grid=1 block=1 | out of bounds | but its address comes from offset 0 of a local variable
TWINS(far_through_a_call) {
    volatile uint32_t first[8], second[8];
    put(second, T);
    put(first, BUG * distance(first, second)); //!
}

__device__ __noinline__ volatile uint32_t* either(volatile uint32_t* a, volatile uint32_t* b, int depth) {
    if (depth == 0) return a;
    return either(b, a, depth - 1)[0] ? a : b;
}

//: grid=1 block=1 | out of bounds | but its address comes from offset 0 of shared `near`
TWINS(far_through_recursion) {
    __shared__ volatile uint32_t near[16], far[16];
    near[0] = far[0] = 1;
    either(near, far, 3 + T)[BUG * distance(near, far)] = 1; //!
}

//: grid=1 block=64 | out of bounds | but its address comes from offset 0 of shared `near`
TWINS(far_through_memory) {
    __shared__ volatile uint32_t near[64], far[64];
    __shared__ volatile uint32_t* volatile table[2];
    if (T < 2) table[T] = T ? far : near;
    __syncthreads();
    table[T & 1][T + (BUG && T == 40) * distance(near, far)] = 1; //!
}

//: grid=1 block=32 | out of bounds | but its address comes from offset 0 of shared `far`
TWINS(far_through_a_choice_and_a_shuffle) {
    __shared__ volatile uint32_t near[32], far[32];
    auto cells = (volatile uint32_t*)__shfl_xor_sync(ALL, uint64_t(T & 1 ? far : near), 1);
    cells[T + (BUG && T == 6) * distance(far, near)] = 1; //!
}

//: grid=1 block=1 | out of bounds | but its address comes from offset 0 of shared `near`
TWINS(far_in_a_copy) {
    __shared__ alignas(16) uint32_t near[16], far[16];
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(shared(near + BUG * distance(near, far))), "l"(in) : "memory"); //!
}

//: grid=1 block=1 | out of bounds | but its address comes from
TWINS(into_the_next_alloca) {
    auto first = (volatile uint32_t*)alloca(32 + 32 * T), second = (volatile uint32_t*)alloca(32 + 32 * T);
    second[0] = 1;
    first[7 + BUG] = 1; //!
}

__device__ __noinline__ void leak(volatile uint32_t* volatile* to) {
    volatile uint32_t cells[4];
    *to = cells;
}

__device__ __noinline__ uint32_t overwrite(volatile uint32_t* cell, int index) {
    volatile uint32_t cells[64];
    cells[index] = 2;
    *cell = 1;
    return cells[index];
}

//: grid=1 block=1 | out of bounds | a function that has returned
TWINS(dangling_local) {
    volatile uint32_t own, * volatile cell = &own;
    if (BUG) leak(&cell);
    out[0] = overwrite(cell + 8 * BUG, T); //!
}

// The fourth word looks like padding, so it may be copied to global memory and back.
//: grid=1 block=32 | uninitialised | from global memory to which unwritten bytes were copied
TWINS(padding_used_from_global) {
    __shared__ Point points[32];
    points[T].x = points[T].y = points[T].z = in[T];
    __syncwarp();
    ((uint4*)out)[T] = ((uint4*)points)[T ^ 1];
    __syncwarp();
    ((uint4*)out)[32 + T] = ((uint4*)out)[T ^ 1];
    __syncwarp();
    uint32_t word = out[128 + 4 * (T ^ 1) + 2 + BUG]; //!
    out[256 + T] = word + 1; //!
}

__constant__ uint32_t primes[4] = {2, 3, 5, 7}, squares[4] = {0, 1, 4, 9};

//: grid=1 block=4 | out of bounds | offset 16 of constant `primes`
TWINS(into_the_next_constant) {
    out[T] = primes[T + BUG] + squares[T]; //!
}

__device__ __noinline__ uint32_t descend(uint32_t depth) { return depth ? descend(depth - 1) * 3 ^ depth : 1; }

// On an H100, 63 is the most that runs.
//: grid=1 block=1 | out of bounds | the stack overflows its 1024 bytes
TWINS(deep_recursion) {
    out[0] = descend(63 + BUG + T);
}

//: grid=2 block=32 | trap | needs a cooperative launch
TWINS(grid_not_cooperative) {
    auto grid = cooperative_groups::this_grid();
    if (BUG || grid.is_valid()) grid.sync(); //!
}

// All but one of the warps that read it reach the barrier.
//: grid=1 block=1024 | race | thread (416,0,0)
TWINS(one_shared_reader_of_many) {
    __shared__ uint32_t cell;
    if (T == 0) cell = in[0];
    __syncthreads();
    out[T] = *(uint32_t* volatile)&cell; //!
    if (!BUG || T / 32 != 13) asm volatile("bar.sync 1, %0;" ::"n"(1024 - 32 * BUG) : "memory");
    if (T == 1023) cell = 0; //!
}

//: grid=20 block=1 | race | block (7,0,0)
TWINS(one_global_reader_of_many) {
    out[2 + G] = out[1]; //!
    if (!BUG || G != 7) __threadfence();
    if (atomicAdd(out, 1) < 19) return;
    __threadfence();
    out[1] = 1; //!
}

//: grid=1 block=32 | race | no fence.proxy.async follows
TWINS(global_store_then_bulk_load) {
    __shared__ alignas(16) uint32_t cells[32];
    __shared__ uint64_t bar;
    out[T] = in[T]; //!
    if (BUG) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    else asm volatile("fence.proxy.async.global;" ::: "memory");
    __syncwarp();
    if (T) return;
    init(&bar, 1);
    expect(&bar, 128);
    bulk_load(cells, out, 128, &bar); //!
    wait(&bar, 0);
}

//: grid=1 block=1 | race | no fence.proxy.async follows
TWINS(small_copy_then_bulk_store) {
    __shared__ uint4 cell;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(shared(&cell)), "l"(in) : "memory"); //!
    if (!BUG) fence_async();
    bulk_store(out, &cell, 16); //!
    wait_bulk_reads();
}

// The fence comes first in time, but nothing says so.
//: grid=1 block=64 | race | no fence.proxy.async follows
TWINS(fence_not_ordered_before_the_read) {
    __shared__ uint4 cell;
    if (T == 32) cell = {in[0], 1, 2, 3}; //!
    __syncthreads();
    if (T == 32) fence_async();
    if (!BUG) __syncthreads();
    if (T == 0) bulk_store(out, &cell, 16); //!
    wait_bulk_reads();
}

//: grid=1 block=128 | misuse | no wgmma.fence comes between
TWINS(later_product_unfenced) {
    __shared__ alignas(1024) uint32_t tile[2048];
    for (int i = T; i < 2048; i += 128) tile[i] = 0x3F803F80;
    fence_async();
    __syncthreads();
    float d[32] = {};
    for (int round = 0; round < 2; round++) {
        if (!BUG || round == 0) fence_products();
        multiply(d, descriptor(tile), descriptor(tile)); //!
        commit_products();
        wait_products<0>(d);
        d[3] *= 0.5f; //!
    }
    ((float*)out)[T] = d[3];
}

// The twin gives up after ten seconds.
//: grid=1 block=1 | deadlock | for a change at offset 0
TWINS(no_time_out) {
    long long start = clock64();
    while (!*(volatile uint32_t*)out && (BUG || clock64() - start < 20'000'000'000)) {} //!
}

//: grid=1 block=64 | divergence | different barriers
TWINS(two_whole_block_barriers) {
    if (BUG && T < 32) asm volatile("{ .reg .pred %whole_block; barrier.sync 0; } // first"); //!
    else asm volatile("{ .reg .pred %whole_block; barrier.sync 0; }"); //!
}
