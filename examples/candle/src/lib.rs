//! A candle custom operation. CUDA tensors are used in place, and CPU tensors go through the emulator.
//!
//! ```sh
//! cargo test                    # CPU tensors
//! cargo test --features cuda    # CUDA tensors too
//! ```

use std::ops::Range;

use candle_core::{CpuStorage, CustomOp1, Error, Layout, Result, Shape, bail};
use ptx_host::{Device, Launch};

mod kernels {
    use ptx_device::prelude::*;

    #[kernel(threads = 256)]
    pub fn softmax(x: Matrix<'_, f32>, y: Rows<'_, f32, PerBlock>) {
        let Some((row, mut y)) = y.own() else { return };
        let x = x.row(row);
        let max = block::max(block::share(x).fold(f32::NEG_INFINITY, f32::max));
        let sum = block::sum(block::share(x).map(|x| (x - max).exp()).sum::<f32>());
        y.map_from(x, |x| (x - max).exp() / sum);
    }
}

ptx_host::include_kernels!();

/// Softmax over the last dimension of an `f32` tensor: `x.apply_op1_no_bwd(&softmax)`.
pub struct Softmax {
    device: Device,
    kernels: Kernels,
}

impl Softmax {
    /// Loads the kernel, for the tensors of `device`.
    pub fn new(device: &candle_core::Device) -> Result<Self> {
        let device = match device {
            candle_core::Device::Cpu => Device::emulator(),
            #[cfg(feature = "cuda")]
            candle_core::Device::Cuda(cuda) => Device::from_stream(cuda.cuda_stream()),
            other => bail!("softmax does not run on {other:?}"),
        };
        let kernels = Kernels::new(&device).map_err(Error::wrap)?;
        Ok(Softmax { device, kernels })
    }

    fn through_copies(&self, x: &[f32], shape: [usize; 2]) -> ptx_host::Result<Vec<f32>> {
        let (mut y, x) = (self.device.zeros(x.len())?, self.device.upload(x)?);
        self.kernels
            .softmax(Launch::auto(), (&x, shape), (&mut y, shape))?;
        y.to_vec()
    }
}

/// Where a tensor lies in its storage, and its rows and columns.
fn matrix(layout: &Layout) -> Result<(Range<usize>, [usize; 2])> {
    let Some((start, end)) = layout.contiguous_offsets() else {
        bail!("softmax needs a contiguous tensor");
    };
    let Some((&columns, outer)) = layout.dims().split_last() else {
        bail!("softmax needs a dimension");
    };
    Ok((start..end, [outer.iter().product(), columns]))
}

impl CustomOp1 for Softmax {
    fn name(&self) -> &'static str {
        "softmax"
    }

    fn cpu_fwd(&self, x: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (elements, shape) = matrix(layout)?;
        let y = self.through_copies(&x.as_slice()?[elements], shape);
        Ok((
            CpuStorage::F32(y.map_err(Error::wrap)?),
            layout.shape().clone(),
        ))
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        x: &candle_core::CudaStorage,
        layout: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        let (elements, shape) = matrix(layout)?;
        let (device, x) = (&x.device, x.as_cuda_slice::<f32>()?.slice(elements));
        let mut y = device.alloc_zeros::<f32>(x.len())?;
        let queued = self
            .kernels
            .softmax(Launch::auto(), (&x, shape), (&mut y, shape));
        queued.map_err(Error::wrap)?;
        let y = candle_core::CudaStorage::wrap_cuda_slice(y, device.clone());
        Ok((y, layout.shape().clone()))
    }
}
