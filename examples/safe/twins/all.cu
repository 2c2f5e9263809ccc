// The kernels of ../kernels in CUDA C++: the same algorithms, with no bounds checks.
// `cargo xtask bench safe` checks their results, and times each beside its namesake.

#include "gemm.cuh"
#include "gemv.cuh"
#include "histogram.cuh"
#include "layer_norm.cuh"
#include "scan.cuh"
#include "softmax.cuh"
#include "spmv.cuh"
#include "stencil.cuh"
#include "top_k.cuh"
#include "transpose.cuh"
