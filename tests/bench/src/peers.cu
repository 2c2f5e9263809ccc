// The peers that are CUDA C++: CUB's algorithms, and twins of two kernels of examples/throughput.
// Each function queues its work on the default stream, and returns a cudaError_t.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "black_scholes.cu"

constexpr int QUERY = 32, MATCH = 2, MISMATCH = -3, OPEN = -5, EXTEND = -2;
struct Query { unsigned bases[QUERY]; };

__global__ __launch_bounds__(128)
void smith_waterman(Query query, const unsigned char* __restrict__ subjects,
                    size_t bases, int* __restrict__ scores, size_t count) {
    size_t threads = size_t(gridDim.x) * blockDim.x;
    for (size_t subject = size_t(blockIdx.x) * blockDim.x + threadIdx.x; subject < count;
         subject += threads) {
        int opened[QUERY], gaps[QUERY], best = 0;
        for (int i = 0; i < QUERY; i++) opened[i] = gaps[i] = OPEN;
        for (size_t at = subject; at < bases; at += count) {
            unsigned base = subjects[at];
            int diagonal = OPEN, above = OPEN, gap_above = OPEN;
#pragma unroll
            for (int i = 0; i < QUERY; i++) {
                gaps[i] = __viaddmax_s32(gaps[i], EXTEND, opened[i]);
                gap_above = __viaddmax_s32(gap_above, EXTEND, above);
                int pair = (query.bases[i] == base ? MATCH : MISMATCH) - OPEN;
                int cell = __viaddmax_s32_relu(diagonal, pair, max(gaps[i], gap_above));
                best = max(best, cell);
                above = cell + OPEN;
                diagonal = opened[i];
                opened[i] = above;
            }
        }
        scores[subject] = best;
    }
}

struct IsInLowerHalf {
    __device__ bool operator()(unsigned word) const { return word < 1u << 31; }
};

extern "C" {

int launch_black_scholes(unsigned blocks, unsigned threads, const Contract* contracts, size_t count,
                         const Market* markets, size_t market_count, Prices* prices) {
    black_scholes<<<blocks, threads>>>(contracts, count, markets, market_count, prices);
    return cudaGetLastError();
}

int launch_smith_waterman(unsigned blocks, unsigned threads, const Query* query,
                          const unsigned char* subjects, size_t bases, int* scores, size_t count) {
    smith_waterman<<<blocks, threads>>>(*query, subjects, bases, scores, count);
    return cudaGetLastError();
}

// With no workspace, each of these only says how many bytes one needs.
int launch_sum(void* workspace, size_t* workspace_bytes, const float* values, int count, float* total) {
    return cub::DeviceReduce::Sum(workspace, *workspace_bytes, values, total, count);
}

int launch_scan_u32(void* workspace, size_t* workspace_bytes, const unsigned* values, int count, unsigned* sums) {
    return cub::DeviceScan::InclusiveSum(workspace, *workspace_bytes, values, sums, count);
}

int launch_scan_f32(void* workspace, size_t* workspace_bytes, const float* values, int count, float* sums) {
    return cub::DeviceScan::InclusiveSum(workspace, *workspace_bytes, values, sums, count);
}

int launch_select(void* workspace, size_t* workspace_bytes, const unsigned* words, int count, unsigned* kept,
                  size_t* kept_count) {
    return cub::DeviceSelect::If(workspace, *workspace_bytes, words, kept, kept_count, count, IsInLowerHalf{});
}

int launch_histogram(void* workspace, size_t* workspace_bytes, const unsigned char* bytes, int count,
                     unsigned* counts) {
    return cub::DeviceHistogram::HistogramEven(workspace, *workspace_bytes, bytes, counts, 257, 0, 256, count);
}

int launch_sort(void* workspace, size_t* workspace_bytes, const unsigned* keys, int count, unsigned* sorted) {
    return cub::DeviceRadixSort::SortKeys(workspace, *workspace_bytes, keys, sorted, count);
}

int launch_sort_pairs(void* workspace, size_t* workspace_bytes, const unsigned* keys, int count,
                      unsigned* sorted_keys, const unsigned* values, unsigned* sorted_values) {
    return cub::DeviceRadixSort::SortPairs(workspace, *workspace_bytes, keys, sorted_keys, values, sorted_values,
                                           count);
}

extern const int nvcc_version[] = {__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__, __CUDACC_VER_BUILD__};
extern const int cub_version[] = {CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION};
}
