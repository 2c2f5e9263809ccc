//! C = A × Bᵀ by cuBLASLt, with `f32` sums and C in bf16.

use std::ffi::c_void;
use std::{mem, ptr};

use ::gemm::Matrix;
use anyhow::{Result, ensure};
use cudarc::cublaslt::sys::cublasLtMatmulDescAttributes_t::{
    self as Attribute, CUBLASLT_MATMUL_DESC_FAST_ACCUM, CUBLASLT_MATMUL_DESC_TRANSA,
};
use cudarc::cublaslt::sys::cublasLtMatmulPreferenceAttributes_t::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
use cudarc::cublaslt::sys::cudaDataType;
use cudarc::cublaslt::{result, sys};
use ptx_device::tile::Element;
use ptx_host::Buffer;
use ptx_sys::{Bf16, E4M3};

use crate::gpu::Gpu;

/// What NVIDIA advises for Hopper.
const WORKSPACE_BYTES: usize = 32 << 20;
const MOST_CHOICES: usize = 16;

pub type Algorithm = sys::cublasLtMatmulAlgo_t;

/// An element type of both implementations.
pub trait Operand: Element + Into<f64> {
    const TYPE: cudaDataType;
    /// Whether the sums stay in the tensor cores throughout, as ours do. Only fp8 has the choice.
    const FAST_ACCUMULATION: bool;
}

impl Operand for Bf16 {
    const TYPE: cudaDataType = cudaDataType::CUDA_R_16BF;
    const FAST_ACCUMULATION: bool = false;
}

impl Operand for E4M3 {
    const TYPE: cudaDataType = cudaDataType::CUDA_R_8F_E4M3;
    const FAST_ACCUMULATION: bool = true;
}

/// With its version. A [`Matmul`] has shown that the library is there.
pub fn name() -> String {
    // SAFETY: it takes nothing.
    let version = unsafe { sys::cublasLtGetVersion() };
    let (major, minor, patch) = (version / 10_000, version / 100 % 100, version % 100);
    format!("cuBLASLt {major}.{minor}.{patch}")
}

pub struct Matmul<'a> {
    gpu: &'a Gpu,
    handle: sys::cublasLtHandle_t,
    operation: sys::cublasLtMatmulDesc_t,
    /// cuBLASLt stores by columns, so it computes Cᵀ = B × Aᵀ, and these are B, A and C.
    matrices: [(*mut c_void, sys::cublasLtMatrixLayout_t); 3],
    workspace: Buffer<u8>,
}

fn describe<T: Operand>(matrix: &Matrix<T>) -> Result<(*mut c_void, sys::cublasLtMatrixLayout_t)> {
    let [rows, columns] = matrix.shape.map(|side| side as u64);
    let layout = result::create_matrix_layout(T::TYPE, columns, rows, matrix.pitch as i64)?;
    Ok((matrix.buffer.as_ptr().cast(), layout))
}

impl<'a> Matmul<'a> {
    pub fn new<T: Operand>(
        gpu: &'a Gpu,
        a: &'a Matrix<T>,
        b: &'a Matrix<T>,
        c: &'a Matrix<Bf16>,
    ) -> Result<Self> {
        // SAFETY: it only tries to load the library.
        let is_present = unsafe { sys::is_culib_present() };
        ensure!(is_present, "cuBLASLt is not on the library path");
        let sums = sys::cublasComputeType_t::CUBLAS_COMPUTE_32F;
        let matmul = Matmul {
            gpu,
            handle: result::create_handle()?,
            operation: result::create_matmul_desc(sums, cudaDataType::CUDA_R_32F)?,
            matrices: [describe(b)?, describe(a)?, describe(c)?],
            workspace: gpu.device.zeros(WORKSPACE_BYTES)?,
        };
        matmul.set(CUBLASLT_MATMUL_DESC_TRANSA, 1i32)?;
        let is_fast = i8::from(T::FAST_ACCUMULATION);
        matmul.set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, is_fast)?;
        Ok(matmul)
    }

    fn set<V>(&self, attribute: Attribute, value: V) -> Result<()> {
        let (value, bytes) = (ptr::from_ref(&value).cast(), size_of::<V>());
        // SAFETY: the value has so many bytes, and cuBLASLt refuses a wrong number.
        Ok(unsafe { result::set_matmul_desc_attribute(self.operation, attribute, value, bytes) }?)
    }

    /// The choices of its heuristic.
    pub fn algorithms(&self) -> Result<Vec<Algorithm>> {
        let [b, a, c] = self.matrices.map(|(_, layout)| layout);
        let (preference, mut count) = (result::create_matmul_pref()?, 0);
        let limit = ptr::from_ref(&WORKSPACE_BYTES).cast();
        // SAFETY: the handles are live, and there is room for as many results as are asked for.
        #[rustfmt::skip]
        let choices = unsafe {
            let mut choices = [mem::zeroed::<sys::cublasLtMatmulHeuristicResult_t>(); MOST_CHOICES];
            result::set_matmul_pref_attribute(
                preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, limit, size_of::<usize>(),
            )?;
            let status = sys::cublasLtMatmulAlgoGetHeuristic(
                self.handle, self.operation, b, a, c, c, preference,
                MOST_CHOICES as i32, choices.as_mut_ptr(), &mut count,
            );
            result::destroy_matmul_pref(preference)?;
            status.result()?;
            choices
        };
        let choices = choices.iter().take(count as usize);
        Ok(choices.map(|choice| choice.algo).collect())
    }

    /// Queues the product.
    pub fn launch(&self, algorithm: &Algorithm) -> Result<()> {
        let [(b, b_layout), (a, a_layout), (c, c_layout)] = self.matrices;
        let [one, zero] = [&1f32, &0f32].map(|scale| ptr::from_ref(scale).cast());
        let workspace = self.workspace.as_ptr().cast();
        let stream = self.gpu.stream.cu_stream().cast();
        // SAFETY: each layout is that of its buffer, and buffers are freed in stream order.
        #[rustfmt::skip]
        unsafe {
            result::matmul(
                self.handle, self.operation, one, zero, b, b_layout, a, a_layout,
                c, c_layout, c, c_layout, algorithm, workspace, WORKSPACE_BYTES, stream,
            )?;
        };
        Ok(())
    }
}

impl Drop for Matmul<'_> {
    fn drop(&mut self) {
        // SAFETY: each handle is live, and is not used again. A failure would only leak it.
        unsafe {
            for (_, layout) in self.matrices {
                let _ = result::destroy_matrix_layout(layout);
            }
            let _ = result::destroy_matmul_desc(self.operation);
            let _ = result::destroy_handle(self.handle);
        }
    }
}
