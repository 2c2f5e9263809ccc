//! Copies and fills that a stream queues.

use ptx_sys::DeviceCopy;

use crate::buffer::{Buffer, ViewMut};
use crate::device::Device;
use crate::error::Result;
use crate::pinned::Pinned;
use crate::work::Transfer;
use crate::{bytes, gpu};

/// These only queue their work, as a launch does. The two ends of a copy have the same length, and
/// `to` is `&mut` a buffer or a view.
impl Device {
    /// Sets every element of `to` to `value`.
    #[doc(alias = "memset")]
    pub fn fill<'a, T: DeviceCopy>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<()> {
        let to = to.into();
        self.check_owns(to.device(), "a fill")?;
        let (pattern, lent) = (bytes::of(&value), [to.access(true)]);
        // SAFETY: the pattern is one element.
        unsafe {
            self.queue(
                &Transfer::Fill {
                    pattern,
                    to: to.range(),
                },
                &lent,
            )
        }
    }

    /// Copies from the host. For a plain slice, use [`Buffer::copy_from`].
    pub fn memcpy_htod<'a, T: DeviceCopy>(
        &self,
        from: &Pinned<T>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let to = to.into();
        self.check_pinned(from, &to)?;
        let lent = [from.resource.whole(false), to.access(true)];
        // SAFETY: both ends have that many elements, and the pinned one waits for the copy.
        unsafe {
            self.queue(
                &Transfer::Upload {
                    from: from.start,
                    to: to.range(),
                },
                &lent,
            )?
        };
        from.add_copy(self, false)
    }

    /// Copies to the host. For a plain slice, use [`Buffer::copy_to`].
    pub fn memcpy_dtoh<T: DeviceCopy>(&self, from: &Buffer<T>, to: &mut Pinned<T>) -> Result<()> {
        self.check_pinned(to, from)?;
        let lent = [from.access(false), to.resource.whole(true)];
        // SAFETY: as in `memcpy_htod`.
        unsafe {
            self.queue(
                &Transfer::Download {
                    from: from.range(),
                    to: to.start,
                },
                &lent,
            )?
        };
        to.add_copy(self, true)
    }

    fn check_pinned<T>(&self, pinned: &Pinned<T>, buffer: &Buffer<T>) -> Result<()> {
        buffer.check_length(pinned.len())?;
        self.check_owns(buffer.device(), "a copy")?;
        self.check_owns(&pinned.resource.home, "a copy")?;
        // The graph could be launched while the host has a slice of it.
        (self.context.lock()).refuse_capture(&self.stream, "a copy of pinned memory")
    }

    /// Copies within this device, or to it from another. That also orders this stream with the one
    /// that allocated `from`.
    pub fn memcpy_dtod<'a, T: DeviceCopy>(
        &self,
        from: &Buffer<T>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let mut to = to.into();
        to.check_length(from.len())?;
        self.check_owns(to.device(), "a copy")?;
        let (source, lent) = (from.device(), [from.access(false), to.access(true)]);
        if self.shares_memory_with(source) {
            // SAFETY: both ends have that many elements, and their borrows keep them apart.
            return unsafe {
                self.queue(
                    &Transfer::Copy {
                        from: from.address(),
                        to: to.range(),
                    },
                    &lent,
                )
            };
        }
        for device in [self, source] {
            (device.context.lock()).refuse_capture(&device.stream, "a copy between devices")?;
        }
        let (Some(stream), Some(peer)) = (self.stream(), source.stream()) else {
            return to.copy_from(&from.to_vec()?);
        };
        // Each context knows only its own streams, so the source's stands in for this one there.
        let (read, written) = lent.split_at(1);
        source.context.lock().order(&source.stream, read)?;
        self.stream.wait(&source.stream.mark(false)?)?;
        let mut state = self.context.lock();
        state.order(&self.stream, written)?;
        // SAFETY: both ends have that many elements, and both contexts note the use.
        unsafe {
            gpu::memory::copy_from_peer(stream, peer.context(), from.address(), &to.range())?
        };
        state.note(&self.stream, written);
        drop(state);
        source.stream.wait(&self.stream.mark(false)?)?;
        source.context.lock().note(&source.stream, read);
        Ok(())
    }

    /// A new buffer on this device with the elements of one on any device.
    pub fn clone_dtod<T: DeviceCopy>(&self, from: &Buffer<T>) -> Result<Buffer<T>> {
        let mut to = self.zeros(from.len())?;
        self.memcpy_dtod(from, &mut to)?;
        Ok(to)
    }
}
