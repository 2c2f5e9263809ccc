// Each kernel here is compiled twice: `name` with its bug, and `name_fixed` without. Its launch line
// also gives the fault's kind and some words of the report, which must name each line marked `//!`.
#include <cassert>
#include <cstdio>

//: grid=3 block=64 | out of bounds | block (2,0,0), thread (63,0,0)
TWINS(past_the_end) {
    out[WORDS - 192 + G + BUG] = 1; //!
}

//: grid=1 block=64 | out of bounds | offset 256 of shared
TWINS(into_the_next_array) {
    __shared__ volatile uint32_t first[64], second[64];
    first[T + BUG] = T; //!
    second[T] = T;
}

//: grid=1 block=32 shared=128 | out of bounds | dynamic shared memory, which has 128 bytes
TWINS(too_little_dynamic) {
    extern __shared__ volatile uint32_t cells[];
    cells[T * (1 + BUG)] = T; //!
}

__device__ __noinline__ uint32_t descend(uint32_t depth) { return depth ? descend(depth - 1) * 3 ^ depth : 1; }

//: grid=1 block=1 | out of bounds | the stack overflows
TWINS(endless_recursion) {
    out[0] = descend(BUG ? in[0] | 1 << 30 : in[0] % 8);
}

//: grid=1 block=32 | misaligned | multiple of 16
TWINS(odd_vector) {
    ((uint4*)out)[T] = ((const uint4*)(in + (BUG ? 2 : 4)))[T]; //!
}

//: grid=1 block=64 | uninitialised | stored to global memory
TWINS(half_filled) {
    __shared__ uint32_t cells[64];
    if (!BUG || T < 40) cells[T] = in[T];
    __syncthreads();
    uint32_t x = cells[63 - T]; //!
    out[T] = x * 3 + 1; //!
}

// The twin loads the same garbage, and drops it.
//: grid=1 block=32 | uninitialised | loaded at
TWINS(garbage_kept) {
    __shared__ volatile uint32_t cells[32];
    if (T < 20) cells[T] = in[T];
    uint32_t x = cells[T]; //!
    out[T] = T < 20 + BUG ? x : 0; //!
}

//: grid=1 block=64 | uninitialised | nothing has written
TWINS(bins_not_cleared) {
    __shared__ uint32_t bins[64];
    if (!BUG) bins[T] = 0;
    __syncthreads();
    atomicAdd(bins + in[T] % 64, 1);
    __syncthreads();
    out[T] = bins[T]; //!
}

//: grid=1 block=64 | race | shared
TWINS(barrier_missing) {
    __shared__ uint32_t cells[64];
    cells[T] = in[T]; //!
    if (!BUG) __syncthreads();
    out[T] = cells[(T + 32) % 64]; //!
}

//: grid=1 block=32 | race | write after an earlier read
TWINS(warp_taken_for_lockstep) {
    __shared__ uint32_t cells[32];
    cells[T] = in[T];
    __syncwarp();
    uint32_t x = cells[T ^ 1]; //!
    if (!BUG) __syncwarp();
    cells[T] = x + 1; //!
    __syncwarp();
    out[T] = cells[T ^ 2];
}

//: grid=1 block=32 | race | read after an earlier write
TWINS(shuffle_taken_for_a_barrier) {
    __shared__ uint32_t cells[32];
    cells[T] = in[T]; //!
    uint32_t x = __shfl_xor_sync(ALL, in[T], 1);
    if (!BUG) __syncwarp();
    out[T] = cells[T ^ 1] + x; //!
}

//: grid=8 block=1 | race | block (0,0,0)
TWINS(sum_across_blocks) {
    if (BUG) *out += in[G]; //!
    else atomicAdd(out, in[G]);
}

//: grid=2 block=64 | race | write after an earlier write
TWINS(values_differ) {
    *out = BUG ? T : 7; //!
}

//: grid=2 block=32 | race | atomic write
TWINS(scope_too_narrow) {
    if (BUG) atomicAdd_block(out, 1); //!
    else atomicAdd(out, 1);
}

//: grid=2 block=1 | race | read after an earlier write
TWINS(flag_without_release) {
    if (blockIdx.x == 1) {
        out[1] = in[0]; //!
        if (BUG) asm volatile("st.relaxed.gpu.u32 [%0], 1;" ::"l"(out) : "memory");
        else asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(out) : "memory");
    } else {
        for (uint32_t set = 0; !set;) asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(set) : "l"(out) : "memory");
        out[2] = out[1] + 1; //!
    }
}

//: grid=2 block=1 | race | read after an earlier write
TWINS(fence_too_narrow) {
    if (blockIdx.x == 0) {
        out[1] = in[0]; //!
        __threadfence();
        atomicExch(out, 1);
    } else {
        while (!atomicOr(out, 0)) {}
        BUG ? __threadfence_block() : __threadfence();
        out[2] = out[1] + 1; //!
    }
}

//: grid=1 block=32 | race | asynchronous copy, which may still be in flight
TWINS(wrong_group_awaited) {
    __shared__ uint32_t cells[64];
    for (int half = 0; half < 64; half += 32) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" ::"r"(shared(cells + half + T)), "l"(in + T) : "memory"); //!
    }
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    out[T] = cells[T + 32 * BUG]; //!
}

//: grid=1 block=32 | race | in flight
TWINS(too_few_bytes_expected) {
    __shared__ alignas(16) uint32_t cells[64];
    __shared__ uint64_t bar;
    if (T == 0) {
        init(&bar, 1);
        expect(&bar, BUG ? 128 : 256);
        bulk_load(cells, in, 128, &bar);
        bulk_load(cells + 32, in, 128, &bar); //!
    }
    __syncwarp();
    wait(&bar, 0);
    out[T] = cells[2 * T]; //!
}

//: grid=1 block=1 | race | write after an earlier read by an asynchronous copy
TWINS(source_reused) {
    __shared__ uint4 cell;
    for (uint32_t round = 0; round < 2; round++) {
        cell = {round, in[round], 2, 3}; //!
        fence_async();
        bulk_store(out + 4 * round, &cell, 16); //!
        if (!BUG || round) wait_bulk_reads();
    }
}

//: grid=1 block=1 | race | the block exits
TWINS(store_not_awaited) {
    __shared__ uint4 cell;
    cell = {in[0], 1, 2, 3};
    fence_async();
    bulk_store(out, &cell, 16); //!
    if (!BUG) wait_bulk_reads();
}

//: grid=1 block=64 | race | atomic read
TWINS(mbarrier_used_before_its_init) {
    __shared__ uint64_t bar;
    if (T == 40) init(&bar, 64); //!
    BUG ? __syncwarp() : __syncthreads();
    arrive(&bar); //!
}

//: grid=2 block=32 cluster=2 | race | that block has exited
TWINS(neighbour_gone) {
    __shared__ uint32_t cells[32];
    cells[T] = in[G];
    sync_cluster();
    asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(out[G]) : "r"(in_rank(cells + T, 1 - blockIdx.x))); //!
    if (!BUG) sync_cluster();
}

__device__ inline uint32_t* tile_of_ones() {
    __shared__ alignas(1024) uint32_t tile[2048];
    for (int i = T; i < 2048; i += 128) tile[i] = 0x3F803F80;
    fence_async();
    __syncthreads();
    return tile;
}

//: grid=1 block=128 | race | an accumulator is read while its wgmma is in flight
TWINS(accumulator_read_early) {
    uint32_t* tile = tile_of_ones();
    float d[32] = {};
    fence_products();
    multiply(d, descriptor(tile), descriptor(tile)); //!
    commit_products();
    wait_products<BUG>(d);
    ((float*)out)[T] = d[5]; //!
}

//: grid=1 block=128 | misuse | no wgmma.fence
TWINS(first_product_unfenced) {
    uint64_t tile = descriptor(tile_of_ones());
    float d[32] = {};
    if (!BUG) fence_products();
    multiply(d, tile, tile); //!
    commit_products();
    wait_products<0>(d);
    ((float*)out)[T] = d[5];
}

// The fence comes too early to cover the other warps' stores.
//: grid=1 block=128 | race | a wgmma reads
TWINS(tile_fenced_by_one_thread) {
    __shared__ alignas(1024) uint32_t tile[2048];
    for (int i = T; i < 2048; i += 128) tile[i] = 0x3F803F80; //!
    if (!BUG) __syncthreads();
    if (T == 0) fence_async();
    __syncthreads();
    float d[32] = {};
    fence_products();
    multiply(d, descriptor(tile), descriptor(tile)); //!
    commit_products();
    wait_products<0>(d);
    ((float*)out)[T] = d[5];
}

//: grid=1 block=64 | race | no fence.proxy.async follows
TWINS(source_fenced_before_its_stores) {
    __shared__ alignas(16) uint32_t cells[64];
    if (BUG) fence_async();
    cells[T] = in[T]; //!
    if (!BUG) fence_async();
    __syncthreads();
    if (T) return;
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" ::"l"(out), "r"(shared(cells)) : "memory"); //!
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

//: grid=1 block=128 | race | read by a wgmma
TWINS(tile_overwritten_early) {
    uint32_t* tile = tile_of_ones();
    float d[32] = {};
    fence_products();
    multiply(d, descriptor(tile), descriptor(tile)); //!
    commit_products();
    if (!BUG) wait_products<0>(d);
    tile[T] = 0; //!
    wait_products<0>(d);
    ((float*)out)[T] = d[5];
}

//: grid=1 block=128 | race | a register of A is written
TWINS(fragment_reloaded_early) {
    uint64_t b = descriptor(tile_of_ones());
    float d[4] = {};
    uint32_t a = in[T];
    fence_products();
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, {%4,%4,%4,%4}, %5, 1, 1, 1, 0;" //!
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %6; not.b32 %4, %4;"
                 "wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+r"(a) : "l"(b), "n"(+BUG));
    ((float*)out)[T] = d[0] + a;
}

// Rows 56 and up of the tile are never written, which spoils only the last rows and columns.
//: grid=1 block=128 | uninitialised | stored to global memory
TWINS(padding_reaches_the_result) {
    __shared__ alignas(1024) uint32_t tile[2048];
    for (int i = T; i < 56 * 32; i += 128) tile[i] = 0x3F803F80;
    fence_async();
    __syncthreads();
    float d[32] = {};
    fence_products();
    multiply(d, descriptor(tile), descriptor(tile)); //!
    commit_products();
    wait_products<0>(d);
    ((float*)out)[T] = d[BUG ? 28 : 24]; //!
}

//: grid=2 block=1 cluster=2 | out of bounds | in another block
TWINS(neighbour_as_own) {
    __shared__ uint32_t cell;
    cell = in[G];
    sync_cluster();
    if (BUG) asm volatile("ld.shared::cta.u32 %0, [%1];" : "=r"(out[G]) : "r"(in_rank(&cell, 1))); //!
    else asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(out[G]) : "r"(in_rank(&cell, 1)));
    sync_cluster();
}

//: grid=1 block=64 | deadlock | lacks 1 of 65 arrivals and 0 bytes
TWINS(count_too_high) {
    __shared__ uint64_t bar;
    if (T == 0) init(&bar, 64 + BUG);
    __syncthreads();
    arrive(&bar);
    wait(&bar, 0); //!
}

//: grid=1 block=1 | deadlock | lacks 0 of 1 arrivals and 16 bytes
TWINS(too_many_bytes_expected) {
    __shared__ uint4 cell;
    __shared__ uint64_t bar;
    init(&bar, 1);
    expect(&bar, 16 + 16 * BUG);
    bulk_load(&cell, in, 16, &bar);
    wait(&bar, 0); //!
}

//: grid=1 block=96 | deadlock | warps 0 to 1 wait
TWINS(different_barriers) {
    if (T < 64) asm volatile("bar.sync 1, 96;"); //!
    else asm volatile("bar.sync %0, 96; // the last warp" ::"n"(1 + BUG)); //!
}

//: grid=2 block=32 | deadlock | for a change at offset 4 of an allocation
TWINS(flag_never_set) {
    if (G == 32) atomicExch(out + !BUG, 1);
    for (int delay = 1; !*(volatile uint32_t*)(out + 1); delay++) __nanosleep(delay); //!
}

//: grid=1 block=64 | divergence | lanes 0x0000ffff of warp 0
TWINS(barrier_in_a_branch) {
    if (T < 16) {
        out[64 + T] = in[T];
        if (BUG) __syncthreads(); //!
    }
    out[T] = in[T];
}

//: grid=1 block=32 | divergence | divergent
TWINS(masks_disagree) {
    if (T < 16) out[T] = __ballot_sync(BUG ? ALL : 0xffff, in[T] & 1); //!
    __syncthreads(); //!
}

//: grid=1 block=32 | divergence | a lane that took no part
TWINS(shuffle_from_the_absent) {
    if (T < 16) out[T] = __shfl_xor_sync(0xffff, in[T], BUG ? 16 : 8); //!
}

//: grid=2 block=32 | panic | G < 64 - BUG
TWINS(assertion) {
    assert(G < 64 - BUG); //!
}

//: grid=1 block=32 | trap | thread (7,0,0)
TWINS(aborts) {
    if (BUG && T == 7) __trap(); //!
}

//: grid=1 block=32 | misuse | count 0
TWINS(count_of_zero) {
    __shared__ uint64_t bar;
    if (T == 0) init(&bar, !BUG); //!
}

extern "C" __global__ void greet(const uint32_t*, uint32_t*) {
    if (T < 2) printf("%s %d.%u %5.2f %lld\n", T ? "odd" : "even", blockIdx.x, T, 0.5 + T, -1ll << 40);
}
