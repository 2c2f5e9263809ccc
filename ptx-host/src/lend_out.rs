//! Lends our buffers to cudarc's libraries.

use std::sync::Arc;

use cudarc::driver::{CudaView, CudaViewMut};
use ptx_sys::DeviceCopy;

use crate::buffer::{Buffer, ViewMut};
use crate::device::Device;
use crate::error::Result;
use crate::gpu::interop::Alias;
use crate::history::OPEN;
use crate::work::length;

impl<T: DeviceCopy> Buffer<T> {
    /// The buffer as cudarc's libraries take it. `None` on the emulator, or if the GPU has failed.
    pub fn as_cuda(&self) -> Option<CudaView<'_, T>> {
        // SAFETY: the view only reads.
        Some(unsafe { self.expose(false) }.ok()??.into_view())
    }

    /// [`Buffer::as_cuda`], for writing.
    pub fn as_cuda_mut(&mut self) -> Option<CudaViewMut<'_, T>> {
        // SAFETY: the buffer is borrowed mutably.
        unsafe { self.expose(true) }.ok()?
    }

    /// # Safety
    ///
    /// The view is written through only if `writes`, and then the caller has the only access.
    unsafe fn expose(&self, writes: bool) -> Result<Option<CudaViewMut<'_, T>>> {
        let Device { stream, context } = self.device();
        let Some(cuda) = stream.cuda() else {
            return Ok(None);
        };
        let (whole, lent) = (self.resource.addresses(), [self.access(writes)]);
        let mut state = context.lock();
        cuda.context().bind_to_thread()?;
        let alias = state.slot(self.resource.slot).alias.get_or_insert_with(|| {
            // SAFETY: each view borrows a buffer that owns the memory.
            Arc::new(unsafe { Alias::new(cuda, whole.start, length(&whole)) })
        });
        let alias = alias.clone();
        // The view may be for a library call on any capturing stream.
        for capture in 0..state.captures.len() {
            state.hold(capture, &lent)?;
            state.captures[capture].accesses.extend_from_slice(&lent);
        }
        if state.capture_of(stream).is_none() {
            state.order(stream, &lent)?;
            alias.publish()?;
            (state.slot(self.resource.slot).history).add(stream, OPEN, &lent[0]);
        }
        let start = (self.address() - whole.start) as usize;
        // SAFETY: the slot keeps the alias for as long as the buffer lives, and the bytes are its.
        Ok(
            unsafe {
                (*Arc::as_ptr(&alias)).view(start..start + length(&self.range()), self.len())
            },
        )
    }
}

impl<T: DeviceCopy> ViewMut<'_, T> {
    /// [`Buffer::as_cuda`], for writing.
    pub fn as_cuda_mut(&mut self) -> Option<CudaViewMut<'_, T>> {
        // SAFETY: the view is borrowed mutably.
        unsafe { self.expose(true) }.ok()?
    }
}
