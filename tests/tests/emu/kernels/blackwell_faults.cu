// Twins, as in faults.cu, for sm_100a: tensor memory, pairs of blocks and cluster launch control.

#define SYNC() { asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory"); __syncthreads(); \
                 asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory"); }
#define CLUSTER_SYNC() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")
#define PROXY_FENCE() asm volatile("fence.proxy.async;" ::: "memory")
#define ALLOCATE(group, slot, columns) if (T < 32) asm volatile( \
    "tcgen05.alloc.cta_group::" #group ".sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(shared(slot)), "r"(columns) : "memory")
#define FREE(group, address, columns) if (T < 32) asm volatile( \
    "tcgen05.dealloc.cta_group::" #group ".sync.aligned.b32 %0, %1;" ::"r"(address), "r"(columns) : "memory")
#define LOAD(value, address) asm volatile( \
    "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(value) : "r"(address + (T / 32 % 4 << 21)) : "memory")
#define STORE(address, value) asm volatile( \
    "tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address + (T / 32 % 4 << 21)), "r"(value) : "memory")
#define WAIT(kind) asm volatile("tcgen05.wait::" #kind ".sync.aligned;" ::: "memory")
#define MMA(modifiers, d, a, b, instruction, accumulates) asm volatile( \
    "{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma." modifiers " [%0], %1, %2, %3, p; }" \
    ::"r"(d), "l"(a), "l"(b), "r"(instruction), "r"(int(accumulates)) : "memory")
#define F16 "cta_group::1.kind::f16"
#define COMMIT(bar) asm volatile( \
    "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(shared(bar)) : "memory")
#define COMMIT_TO_PAIR(bar) asm volatile( \
    "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;" \
    ::"r"(shared(bar)), "h"(uint16_t(3)) : "memory")
#define AWAIT(bar) while (!test(bar, 0)) {}

// 128 rows of 16 halves with no swizzle, which serve as A and as B; 32 columns; and an mbarrier.
#define SETUP(group) \
    __shared__ __align__(128) uint32_t tile[1024]; __shared__ uint32_t slot; __shared__ uint64_t bar; \
    for (int i = T; i < 1024; i += blockDim.x) tile[i] = 0x3C003C00; \
    if (T == 0) init(&bar, 1); \
    ALLOCATE(group, &slot, 32); PROXY_FENCE(); SYNC(); \
    uint32_t d = slot, x = 0; uint64_t matrix = 0x0000400800800000 | (shared(tile) >> 4 & 0x3FFF)
#define FINISH(group) out[G] = x; SYNC(); FREE(group, d, 32)
// f32 sums of 128 x 16, and a pair's 256 x 16.
constexpr uint32_t SHAPE = 8 << 24 | 2 << 17 | 1 << 4, PAIR_SHAPE = SHAPE + (8 << 24);

//: grid=1 block=32 | misuse | exits without a tcgen05.dealloc of columns 0..64
TWINS(leaked) {
    __shared__ uint32_t slot;
    ALLOCATE(1, &slot, 64); //!
    if (!BUG) FREE(1, slot, 64);
}

//: grid=1 block=32 | misuse | 48 columns
TWINS(odd_allocation) {
    __shared__ uint32_t slot;
    ALLOCATE(1, &slot, in[0] / ALL + (BUG ? 48 : 64)); //!
    FREE(1, slot, 64);
}

//: grid=1 block=32 | misuse | relinquished
TWINS(allocation_without_permit) {
    __shared__ uint32_t slot;
    if (BUG) asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
    ALLOCATE(1, &slot, 32); //!
    FREE(1, slot, 32);
}

//: grid=1 block=32 | deadlock | for tensor memory to be freed
TWINS(too_many_columns) {
    __shared__ uint32_t slots[2];
    ALLOCATE(1, &slots[0], BUG ? 512 : 256);
    ALLOCATE(1, &slots[1], 256); //!
    out[T] = slots[1];
    FREE(1, slots[0], 256);
    FREE(1, slots[1], 256);
}

//: grid=1 block=128 | misuse | columns 0..32, which are no allocation
TWINS(freed_twice) {
    SETUP(1);
    FINISH(1);
    if (BUG) FREE(1, d, 32); //!
}

//: grid=1 block=128 | out of bounds | column 32 of tensor memory, which is not allocated
TWINS(product_wider_than_allocation) {
    SETUP(1);
    if (T == 0) MMA(F16, d + (BUG ? 24 : 16), matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=32 | out of bounds | none allocated
TWINS(used_after_free) {
    SETUP(1);
    if (BUG) FREE(1, d, 32);
    STORE(d, T); //!
    WAIT(st);
    FINISH(1);
}

//: grid=1 block=128 | misaligned | not a multiple of 32
TWINS(half_way_into_a_warps_lanes) {
    SETUP(1);
    STORE(d + (BUG << 20), T); //!
    WAIT(st);
    FINISH(1);
}

//: grid=1 block=128 | misuse | the same address
TWINS(an_address_for_each_thread) {
    SETUP(1);
    STORE(d + BUG * (T % 32 << 16), T); //!
    WAIT(st);
    FINISH(1);
}

//: grid=1 block=128 | race | has not waited for a tcgen05.commit
TWINS(sums_read_before_the_wait) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    if (!BUG) AWAIT(&bar);
    SYNC();
    LOAD(x, d); //!
    WAIT(ld);
    FINISH(1);
}

//: grid=1 block=128 | race | has not waited for a tcgen05.commit
TWINS(committed_by_another_thread) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, false); //!
    SYNC();
    if (T == BUG) COMMIT(&bar);
    AWAIT(&bar);
    LOAD(x, d); //!
    WAIT(ld);
    FINISH(1);
}

//: grid=1 block=128 | race | no tcgen05.wait::st
TWINS(store_not_awaited) {
    SETUP(1);
    STORE(d, T); //!
    if (!BUG) WAIT(st);
    SYNC();
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, true); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=128 | race | no tcgen05.wait::ld
TWINS(load_not_awaited) {
    SETUP(1);
    STORE(d, T);
    WAIT(st);
    LOAD(x, d); //!
    if (!BUG) WAIT(ld);
    SYNC();
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=256 | race | nothing orders the two warps
TWINS(warpgroups_share_lanes) {
    SETUP(1);
    if (T < 128) STORE(d, T); //!
    WAIT(st);
    if (!BUG) SYNC();
    if (T >= 128) LOAD(x, d); //!
    WAIT(ld);
    FINISH(1);
}

//: grid=1 block=128 | race | tcgen05.dealloc writes column 0
TWINS(freed_in_flight) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    if (!BUG) AWAIT(&bar);
    FINISH(1); //!
}

//: grid=1 block=128 | race | read by the tensor cores, which may still be in flight
TWINS(operand_overwritten_in_flight) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    SYNC();
    if (!BUG) AWAIT(&bar);
    tile[T] = 0; //!
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=128 | race | no fence.proxy.async
TWINS(operand_without_proxy_fence) {
    SETUP(1);
    tile[T] = 0; //!
    if (!BUG) PROXY_FENCE();
    SYNC();
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=128 | uninitialised | from tensor memory
TWINS(first_product_accumulates) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix, matrix, SHAPE, BUG);
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    LOAD(x, d); //!
    WAIT(ld);
    FINISH(1); //!
}

// The rows of A that nothing wrote only spoil their own rows of D.
//: grid=1 block=128 | uninitialised | from tensor memory
TWINS(partial_tile) {
    SETUP(1);
    __shared__ __align__(128) uint32_t a[1024];
    for (int i = T; i < 1024; i += 128) if (i % 512 < 400) a[i] = 0x3C003C00;
    PROXY_FENCE();
    SYNC();
    if (T == 0) MMA(F16, d, matrix + (int(shared(a) - shared(tile)) >> 4), matrix, SHAPE, false);
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    LOAD(x, d); //!
    WAIT(ld);
    if (T >= 100 + BUG) x = 0;
    FINISH(1); //!
}

//: grid=1 block=128 | misuse | in one for `wgmma` they hold 0
TWINS(hopper_descriptor) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix ^ uint64_t(BUG) << 46, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=128 | misuse | no shape with M = 256 and N = 16
TWINS(shape_of_a_pair) {
    SETUP(1);
    if (T == 0) MMA(F16, d, matrix, matrix, BUG ? PAIR_SHAPE : SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=1 block=128 | misuse | collector buffer that is not filled
TWINS(empty_collector) {
    SETUP(1);
    if (T == 0 && !BUG) MMA(F16 ".collector::a::fill", d, matrix, matrix, SHAPE, false);
    if (T == 0) MMA(F16 ".collector::a::lastuse", d + 16, matrix, matrix, SHAPE, false); //!
    if (T == 0) COMMIT(&bar);
    AWAIT(&bar);
    FINISH(1);
}

//: grid=2 block=128 cluster=2 | race | in rank 1
TWINS(peer_not_ready) {
    SETUP(2);
    CLUSTER_SYNC();
    tile[T] = 0; //!
    PROXY_FENCE();
    if (BUG) { SYNC(); } else CLUSTER_SYNC();
    if (G == 0) MMA("cta_group::2.kind::f16", d, matrix, matrix, PAIR_SHAPE, false); //!
    if (G == 0) COMMIT_TO_PAIR(&bar);
    AWAIT(&bar);
    LOAD(x, d);
    WAIT(ld);
    CLUSTER_SYNC();
    FINISH(2);
}

//: grid=2 block=32 cluster=2 | deadlock | for its peer block
TWINS(one_of_a_pair_allocates) {
    __shared__ uint32_t slot;
    if (BUG && blockIdx.x == 1) return;
    ALLOCATE(2, &slot, 32); //!
    FREE(2, slot, 32);
}

//: grid=4 block=1 | race | asynchronous copy
TWINS(response_read_before_the_wait) {
    __shared__ uint4 response;
    __shared__ uint64_t bar;
    init(&bar, 1);
    expect(&bar, 16);
    asm volatile("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];" ::"r"(shared(&response)), "r"(shared(&bar)) : "memory"); //!
    if (!BUG) AWAIT(&bar);
    out[G] = response.x; //!
    AWAIT(&bar);
}
