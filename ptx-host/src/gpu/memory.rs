//! A GPU's memory, and copies to and from it.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};

use crate::error::Result;
use crate::work::{HostAddress, Transfer, length};

pub fn allocate(stream: &CudaStream, bytes: usize) -> Result<u64> {
    stream.context().bind_to_thread()?;
    // Even an empty slice needs an address.
    let bytes = bytes.max(1);
    // SAFETY: the stream is alive.
    Ok(unsafe {
        match stream.context().has_async_alloc() {
            true => result::malloc_async(stream.cu_stream(), bytes),
            false => result::malloc_sync(bytes),
        }
    }?)
}

/// Frees in the stream's own context, whichever is current on this thread.
///
/// # Safety
///
/// `allocate` gave the address, and all work that uses it comes before this point of the stream.
pub unsafe fn free(stream: &CudaStream, address: u64) -> Result<(), DriverError> {
    in_context(stream.context(), || {
        // SAFETY: the caller's contract.
        unsafe {
            if stream.context().has_async_alloc() {
                return result::free_async(address, stream.cu_stream());
            }
            result::stream::synchronize(stream.cu_stream())?;
            result::free_sync(address)
        }
    })
}

/// Runs `work` with `context` current, and then restores the thread's own. A value may be dropped
/// anywhere, so its destructor must not change which GPU other code is using.
pub fn in_context<T>(
    context: &CudaContext,
    work: impl FnOnce() -> Result<T, DriverError>,
) -> Result<T, DriverError> {
    let previous = result::ctx::get_current()?;
    if previous == Some(context.cu_ctx()) {
        return work();
    }
    // SAFETY: both contexts are alive, or the previous one is null.
    unsafe {
        result::ctx::set_current(context.cu_ctx())?;
        let outcome = work();
        result::ctx::set_current(previous.unwrap_or_default())?;
        outcome
    }
}

/// Page-locked host memory.
pub struct Pinned {
    context: Arc<CudaContext>,
    pub start: HostAddress,
}

impl Pinned {
    pub fn zeros(context: &Arc<CudaContext>, bytes: usize) -> Result<Self> {
        context.bind_to_thread()?;
        // SAFETY: the driver gives that many bytes, aligned to at least 256.
        let start = unsafe {
            let start = result::malloc_host(bytes.max(1), 0)?.cast::<u8>();
            start.write_bytes(0, bytes);
            HostAddress(start)
        };
        let context = context.clone();
        Ok(Pinned { context, start })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for every copy.
        let free = || unsafe { result::free_host(self.start.0.cast()) };
        self.context.record_err(in_context(&self.context, free));
    }
}

/// # Safety
///
/// The memory at both ends stays alive, and free of conflicts, until the transfer has ended.
pub unsafe fn transfer(stream: &CudaStream, transfer: &Transfer) -> Result<()> {
    stream.context().bind_to_thread()?;
    let stream = stream.cu_stream();
    // SAFETY: the caller's contract.
    let code = unsafe {
        match transfer {
            Transfer::Copy { from, to } => {
                sys::cuMemcpyDtoDAsync_v2(to.start, *from, length(to), stream)
            }
            Transfer::Upload { from, to } => {
                sys::cuMemcpyHtoDAsync_v2(to.start, from.0.cast(), length(to), stream)
            }
            Transfer::Download { from, to } => {
                sys::cuMemcpyDtoHAsync_v2(to.0.cast(), from.start, length(from), stream)
            }
            Transfer::Fill { pattern, to } => return Ok(fill(stream, pattern, to)?),
        }
    };
    Ok(code.result()?)
}

/// Uses only memsets and copies within the device, so that a graph can hold it.
///
/// # Safety
///
/// As for [`transfer`]. `to` holds a whole number of patterns, and at least one.
unsafe fn fill(stream: sys::CUstream, pattern: &[u8], to: &Range<u64>) -> Result<(), DriverError> {
    let (start, size) = (to.start, length(to));
    let period = [1, 2, 4].into_iter().find(|&period| {
        let fits = pattern.len().is_multiple_of(period) && start.is_multiple_of(period as u64);
        fits && pattern
            .chunks(period)
            .all(|unit| unit == &pattern[..period])
    });
    // SAFETY: the caller's contract.
    unsafe {
        match pattern[..period.unwrap_or(0)] {
            [a] => sys::cuMemsetD8Async(start, a, size, stream).result(),
            [a, b] => {
                sys::cuMemsetD16Async(start, u16::from_le_bytes([a, b]), size / 2, stream).result()
            }
            [a, b, c, d] => {
                let word = u32::from_le_bytes([a, b, c, d]);
                sys::cuMemsetD32Async(start, word, size / 4, stream).result()
            }
            _ => {
                // The first element is set a byte at a time, and what is filled is then doubled.
                for (address, &byte) in (start..).zip(pattern) {
                    result::memset_d8_async(address, byte, 1, stream)?;
                }
                let mut filled = pattern.len();
                while filled < size {
                    let step = filled.min(size - filled);
                    result::memcpy_dtod_async(start + filled as u64, start, step, stream)?;
                    filled += step;
                }
                Ok(())
            }
        }
    }
}

/// Copies from another GPU, on a stream of the one that `to` is in.
///
/// # Safety
///
/// As for [`transfer`].
pub unsafe fn copy_from_peer(
    stream: &CudaStream,
    peer: &CudaContext,
    from: u64,
    to: &Range<u64>,
) -> Result<()> {
    stream.context().bind_to_thread()?;
    let (own, peer, stream) = (stream.context().cu_ctx(), peer.cu_ctx(), stream.cu_stream());
    // SAFETY: the caller's contract.
    Ok(unsafe { result::memcpy_peer_async(own, to.start, peer, from, length(to), stream) }?)
}
