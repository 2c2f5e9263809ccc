//! Stream capture. cudarc's graphs stay with one stream and one thread, and ours do not.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED};
use cudarc::driver::{CudaContext, CudaStream, result};

use crate::error::Result;

pub struct Graph {
    context: Arc<CudaContext>,
    executable: sys::CUgraphExec,
}

// SAFETY: it is launched under its context's lock, and destroyed once.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

/// The mode is relaxed, so that other streams may allocate and wait meanwhile.
pub fn begin(stream: &CudaStream) -> Result<()> {
    Ok(stream.begin_capture(CU_STREAM_CAPTURE_MODE_RELAXED)?)
}

pub fn end(stream: &CudaStream) -> Result<Graph> {
    let context = stream.context().clone();
    context.bind_to_thread()?;
    let mut executable = ptr::null_mut();
    // SAFETY: the stream is alive, and the graph is not used once it is destroyed.
    unsafe {
        let graph = result::stream::end_capture(stream.cu_stream())?;
        let outcome = sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0);
        context.record_err(result::graph::destroy(graph));
        outcome.result()?;
    }
    Ok(Graph {
        context,
        executable,
    })
}

impl Graph {
    /// # Safety
    ///
    /// All that the graph uses is alive, and the caller holds the context's lock.
    pub unsafe fn launch(&self, stream: &CudaStream) -> Result<()> {
        self.context.bind_to_thread()?;
        // SAFETY: the caller's contract.
        Ok(unsafe { result::graph::launch(self.executable, stream.cu_stream()) }?)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.context.record_err(self.context.bind_to_thread());
        // SAFETY: the driver lets launches that are under way finish.
        let _ = unsafe { result::graph::exec_destroy(self.executable) };
    }
}
