//! Ten kernels whose threads cooperate, with no `unsafe`. It knows nothing of the host.
//!
//! Each takes any size, and has a namesake in `twins`: the same algorithm in CUDA C++.
#![no_std]
#![forbid(unsafe_code)]

pub mod gemm;
pub mod gemv;
pub mod histogram;
pub mod layer_norm;
pub mod scan;
pub mod softmax;
pub mod spmv;
pub mod stencil;
pub mod top_k;
pub mod transpose;
