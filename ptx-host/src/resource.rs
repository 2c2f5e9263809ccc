//! Memory or code that queued work may still use after its owner has let go of it.

use std::any::Any;
use std::mem;
use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::device::Device;
use crate::error::Result;
use crate::gpu::memory::in_context;
use crate::stream::Work;
use crate::work::{Access, Transfer};

/// What is released once the device is done with it.
pub enum Held {
    /// Device memory, which is freed in stream order.
    Memory(Range<u64>),
    /// Device memory that another allocator owns.
    Borrowed(Range<u64>),
    /// Pinned memory, a module, an array or its objects, for which the host has to wait.
    Other(#[expect(dead_code, reason = "it is held to be dropped")] Box<dyn Any + Send + Sync>),
}

pub struct Resource {
    /// The stream that made it, on which it is released.
    pub home: Device,
    pub slot: usize,
    held: Option<Held>,
}

impl Resource {
    pub fn new(home: &Device, held: Held) -> Arc<Self> {
        let buffer = match &held {
            Held::Memory(range) | Held::Borrowed(range) => Some(range.clone()),
            Held::Other(_) => None,
        };
        Arc::new_cyclic(|owner: &Weak<Resource>| Resource {
            slot: home.context.lock().add(owner.clone(), buffer),
            home: home.clone(),
            held: Some(held),
        })
    }

    /// Its addresses, if it is device memory.
    pub fn addresses(&self) -> Range<u64> {
        match &self.held {
            Some(Held::Memory(range) | Held::Borrowed(range)) => range.clone(),
            _ => 0..0,
        }
    }

    #[inline]
    pub fn is_borrowed(&self) -> bool {
        matches!(self.held, Some(Held::Borrowed(_)))
    }

    /// An access to all of it. For pinned memory and modules, the range is no device address.
    #[inline]
    pub fn whole(&self, writes: bool) -> Access {
        Access::whole(self.slot, writes)
    }

    fn release(&self, held: Held) {
        let (Device { stream, context }, all) = (&self.home, [self.whole(true)]);
        let mut state = context.lock();
        state.forget_buffer(self.slot);
        if let Some(capture) = state.capture_of(stream) {
            let later = Resource {
                home: self.home.clone(),
                slot: self.slot,
                held: Some(held),
            };
            return state.captures[capture].dropped.push(Box::new(later));
        }
        // The emulator has run all its work, and a wait there would only hide races.
        let is_gpu = stream.cuda().is_some();
        let is_ordered = !is_gpu || state.order(stream, &all).is_ok();
        state.remove(self.slot);
        drop(state);
        match held {
            // The device has failed, and its memory goes with its context.
            _ if !is_ordered => mem::forget(held),
            // SAFETY: the stream waits for every use.
            Held::Memory(range) => unsafe { stream.free(range.start) },
            Held::Other(_) if is_gpu => drop(stream.synchronize()),
            Held::Other(_) | Held::Borrowed(_) => {}
        }
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        let Some(held) = self.held.take() else { return };
        match self.home.stream().map(|stream| stream.context()) {
            Some(context) => context.record_err(in_context(context, || {
                self.release(held);
                Ok(())
            })),
            None => self.release(held),
        }
    }
}

impl Device {
    /// Queues or captures a transfer.
    ///
    /// # Safety
    ///
    /// The transfer is sound if nothing else touches what it is `lent`.
    pub(crate) unsafe fn queue(&self, transfer: &Transfer, lent: &[Access]) -> Result<()> {
        if transfer.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller's contract.
        unsafe { (self.context.lock()).submit(&self.stream, Work::Transfer(transfer), lent) }
    }

    /// Runs a transfer after all work that conflicts with it on any stream, and waits for its end.
    ///
    /// # Safety
    ///
    /// The transfer is sound if nothing else touches `access`.
    pub(crate) unsafe fn transfer_now(&self, transfer: &Transfer, access: Access) -> Result<()> {
        let (lent, mut state) = ([access], self.context.lock());
        state.refuse_capture(&self.stream, "a copy that the host waits for")?;
        state.order(&self.stream, &lent)?;
        let queued = match transfer.is_empty() {
            true => Ok(()),
            // SAFETY: the caller's contract, and the host's end is borrowed until the wait is over.
            false => unsafe { state.submit(&self.stream, Work::Transfer(transfer), &lent) },
        };
        drop(state);
        self.stream.synchronize().and(queued)
    }
}
