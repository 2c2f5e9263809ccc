//! Keeps order between our work and cudarc's, in both directions.
//!
//! A `CudaSlice` has an event for its last read and one for its last write, but cudarc uses them
//! only once its `CudaContext` object has made a stream. Two such objects may stand for one GPU, so
//! streams can differ while neither tracks anything.

use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, CudaViewMut, DriverError, SyncOnDrop};

/// One of cudarc's buffers, lent to a launch.
pub enum Loan<'a> {
    /// cudarc tracks it by this event.
    Tracked(&'a CudaEvent),
    /// It is only ever used on this other stream.
    Untracked(Arc<CudaStream>),
}

/// The event in a guard. The guard would record it only if our own context object tracks events.
fn event_of<'a>(guard: SyncOnDrop<'a>) -> Option<&'a CudaEvent> {
    match *ManuallyDrop::new(guard) {
        SyncOnDrop::Record(Some((event, _))) => Some(event),
        _ => None,
    }
}

impl<'a> Loan<'a> {
    /// Has `ours` wait for the buffer's earlier uses. `None` if the streams need no order.
    pub fn start(
        ours: &CudaStream,
        owner: Arc<CudaStream>,
        guard: SyncOnDrop<'a>,
    ) -> Result<Option<Self>, DriverError> {
        let (theirs, event) = (owner.context(), event_of(guard));
        if let Some(event) = event.filter(|_| theirs.is_managing_stream_synchronization()) {
            return Ok(Some(Loan::Tracked(event)));
        }
        // Whoever turns tracking off has promised to keep the order.
        if owner.cu_stream() == ours.cu_stream() || !theirs.is_event_tracking() {
            return Ok(None);
        }
        ours.join(&owner)?;
        Ok(Some(Loan::Untracked(owner)))
    }

    /// Has the buffer's later uses wait for `ours`.
    pub fn end(self, ours: &CudaStream) -> Result<(), DriverError> {
        match self {
            // All readers share one event, which must go on standing for the earlier ones.
            Loan::Tracked(event) => ours.wait(event).and_then(|()| event.record(ours)),
            Loan::Untracked(owner) => owner.join(ours),
        }
    }
}

/// One of our allocations as a `CudaSlice`, which does not own the memory.
pub struct Alias {
    slice: *mut CudaSlice<u8>,
    /// These borrow from `slice`.
    whole: ManuallyDrop<CudaViewMut<'static, u8>>,
    events: [Option<&'static CudaEvent>; 2],
    home: Arc<CudaStream>,
}

// SAFETY: it owns the slice, which is `Send` and `Sync`.
unsafe impl Send for Alias {}
// SAFETY: as above.
unsafe impl Sync for Alias {}

impl Alias {
    /// # Safety
    ///
    /// The memory is of `home`'s context, and outlives every view of the alias.
    pub unsafe fn new(home: &Arc<CudaStream>, address: u64, bytes: usize) -> Self {
        // SAFETY: the slice is freed only in `drop`. What borrows from it holds only shared
        // references to its fields, and an event is not borrowed from the stream in its guard.
        unsafe {
            let slice = Box::into_raw(Box::new(home.upgrade_device_ptr::<u8>(address, bytes)));
            let whole = ManuallyDrop::new((*slice).as_view_mut());
            let stream: &'static CudaStream = &*Arc::as_ptr(home);
            let [reader, writer] = [(); 2].map(|()| ptr::read(&*whole));
            let read = reader.into_view().view_ptr(stream).1;
            let write = writer.view_ptr_mut(stream).1;
            Alias {
                slice,
                whole,
                events: [read, write].map(event_of),
                home: home.clone(),
            }
        }
    }

    fn tracked_events(&self) -> impl Iterator<Item = &CudaEvent> {
        let is_tracked = self.home.context().is_managing_stream_synchronization();
        self.events
            .into_iter()
            .flatten()
            .filter(move |_| is_tracked)
    }

    /// Has `stream` wait for what cudarc has done with the memory on any stream.
    pub fn wait_on(&self, stream: &CudaStream) -> Result<(), DriverError> {
        (self.tracked_events()).try_for_each(|event| stream.wait(event))
    }

    /// Has cudarc's next use wait for the work so far on the memory's own stream.
    pub fn publish(&self) -> Result<(), DriverError> {
        (self.tracked_events()).try_for_each(|event| event.record(&self.home))
    }

    /// # Safety
    ///
    /// The bytes hold `length` elements, and the caller lends the view as it may lend them.
    pub unsafe fn view<T>(&self, bytes: Range<usize>, length: usize) -> Option<CudaViewMut<'_, T>> {
        // SAFETY: a view is plain references, and those of a part outlive the copy of the whole.
        unsafe {
            let mut whole = ptr::read(&*self.whole);
            let mut part = whole.try_slice_mut(bytes)?;
            let view = part.transmute_mut::<T>(length)?;
            Some(mem::transmute::<CudaViewMut<'_, T>, CudaViewMut<'_, T>>(
                view,
            ))
        }
    }
}

impl Drop for Alias {
    fn drop(&mut self) {
        self.home.context().record_err(self.wait_on(&self.home));
        // SAFETY: `new` boxed it, and no view is left.
        unsafe { Box::from_raw(self.slice) }.leak();
    }
}
