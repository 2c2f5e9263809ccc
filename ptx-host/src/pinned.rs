//! Page-locked host memory.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::{fmt, slice};

use bytemuck::Zeroable;
use ptx_sys::DeviceCopy;

use crate::device::Device;
use crate::error::Result;
use crate::resource::{Held, Resource};
use crate::stream::Marker;
use crate::work::HostAddress;
use crate::{bytes, gpu};
use ptx_streams::lock;

/// Elements in page-locked host memory, which a stream can copy while the host goes on.
///
/// Looking at them waits for those copies.
#[doc(alias = "PinnedHostSlice")]
pub struct Pinned<T> {
    pub(crate) resource: Arc<Resource>,
    pub(crate) start: HostAddress,
    length: usize,
    /// The end of each copy that may be under way, and whether it writes here.
    copies: Mutex<Vec<(Marker, bool)>>,
    element: PhantomData<(T, fn(T))>,
}

/// What stands for pinned memory on the emulator.
#[derive(Clone, Copy)]
#[repr(align(256))]
struct Block(#[expect(dead_code, reason = "it is only reached through a pointer")] [u8; 256]);

// SAFETY: it is bytes.
unsafe impl Zeroable for Block {}

impl Device {
    /// `length` zeros in page-locked host memory, for this device's streams.
    pub fn alloc_pinned<T: DeviceCopy>(&self, length: usize) -> Result<Pinned<T>> {
        let size = bytes::size::<T>(length)?;
        let (start, held) = match self.stream() {
            Some(stream) => {
                let memory = gpu::memory::Pinned::zeros(stream.context(), size)?;
                (memory.start, Held::Other(Box::new(memory)))
            }
            None => {
                let mut memory = bytes::zeros::<Block>(size.div_ceil(size_of::<Block>()))?;
                (
                    HostAddress(memory.as_mut_ptr().cast()),
                    Held::Other(Box::new(memory)),
                )
            }
        };
        Ok(Pinned {
            resource: Resource::new(self, held),
            start,
            length,
            copies: Mutex::default(),
            element: PhantomData,
        })
    }
}

impl<T> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no element.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Notes a copy that has just been queued on `stream`.
    pub(crate) fn add_copy(&self, stream: &Device, writes: bool) -> Result<()> {
        let end = stream.stream.mark(false);
        // Without an event, only the stream can tell when the copy ends.
        let end = end.inspect_err(|_| drop(stream.stream.synchronize()))?;
        let mut copies = lock(&self.copies);
        copies.retain(|(earlier, wrote)| !(end.follows(earlier) && (writes || !wrote)));
        copies.push((end, writes));
        Ok(())
    }

    /// Waits for the copies that conflict, and for nothing that is queued after them.
    fn wait(&self, writes: bool) -> Result<()> {
        let mut copies = lock(&self.copies);
        let mut conflicts = copies.iter().filter(|(_, wrote)| writes || *wrote);
        conflicts.try_for_each(|(end, _)| end.synchronize())?;
        copies.retain(|(_, wrote)| !writes && !wrote);
        Ok(())
    }

    /// The elements, once every copy into them has ended.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.wait(false)?;
        // SAFETY: they are valid, and a copy into them needs `&mut self`.
        Ok(unsafe { slice::from_raw_parts(self.start.0.cast(), self.length) })
    }

    /// The elements, once every copy into or out of them has ended.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.wait(true)?;
        // SAFETY: they are valid, and any copy needs a borrow.
        Ok(unsafe { slice::from_raw_parts_mut(self.start.0.cast(), self.length) })
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} pinned elements for {}",
            self.length, self.resource.home
        )
    }
}
