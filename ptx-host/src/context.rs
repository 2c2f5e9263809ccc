//! What all streams of one device share: its allocations, their histories, and its captures.
//!
//! One lock covers finding what work must wait for, queuing it, and noting it, so two threads
//! cannot both miss each other's work. Nothing waits for the device under that lock.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use cudarc::driver::CudaContext;
use ptx_sys::TensorMap;

use crate::capture::{Capture, Owner};
use crate::error::{Error, Result};
use crate::gpu::interop::Alias;
use crate::history::History;
use crate::stream::{Stream, Work};
use crate::work::Access;
use ptx_streams::lock;

#[derive(Default)]
pub struct Context(Mutex<State>);

#[derive(Default)]
pub struct State {
    slots: Vec<Slot>,
    free_slots: Vec<usize>,
    /// The slot of each buffer, by its first address.
    buffers: BTreeMap<u64, usize>,
    /// The tensor of each map. `None` is one that the user vouches for.
    tensor_maps: HashMap<[u8; 128], Option<Access>>,
    pub captures: Vec<Capture>,
}

/// A buffer, a piece of pinned memory, or a module with its statics.
#[derive(Default)]
pub struct Slot {
    pub owner: Option<Weak<dyn std::any::Any + Send + Sync>>,
    pub history: History,
    /// Set once cudarc has been lent any of it.
    pub alias: Option<Arc<Alias>>,
    /// Empty unless it is a buffer.
    range: Range<u64>,
    tensor_maps: Vec<[u8; 128]>,
}

impl Context {
    /// The one for a GPU's context, however many `CudaContext` objects stand for that.
    pub fn of_gpu(cuda: &CudaContext) -> Arc<Self> {
        static CONTEXTS: Mutex<BTreeMap<usize, Weak<Context>>> = Mutex::new(BTreeMap::new());
        let mut contexts = lock(&CONTEXTS);
        let known = contexts.entry(cuda.cu_ctx().addr()).or_default();
        known.upgrade().unwrap_or_else(|| {
            let context = Arc::default();
            *known = Arc::downgrade(&context);
            context
        })
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl State {
    /// Gives the slot for something new. `buffer` has its addresses, if it is a buffer.
    pub fn add(
        &mut self,
        owner: Weak<dyn std::any::Any + Send + Sync>,
        buffer: Option<Range<u64>>,
    ) -> usize {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() - 1
        });
        self.slots[slot].owner = Some(owner);
        if let Some(range) = buffer {
            self.buffers.entry(range.start).or_insert(slot);
            self.slots[slot].range = range;
        }
        slot
    }

    pub fn slot(&mut self, slot: usize) -> &mut Slot {
        &mut self.slots[slot]
    }

    /// Has launchers refuse the maps of a buffer that has been dropped.
    pub fn forget_buffer(&mut self, slot: usize) {
        let Slot {
            range, tensor_maps, ..
        } = &mut self.slots[slot];
        if self.buffers.get(&range.start) == Some(&slot) {
            self.buffers.remove(&range.start);
        }
        for map in tensor_maps.drain(..) {
            self.tensor_maps.remove(&map);
        }
    }

    pub fn remove(&mut self, slot: usize) {
        self.slots[slot] = Slot::default();
        self.free_slots.push(slot);
    }

    /// Notes the buffer that holds `address`, if any, as that of `map`.
    pub fn add_tensor_map(&mut self, map: TensorMap, address: u64) {
        let Some((_, &slot)) = self.buffers.range(..=address).next_back() else {
            return;
        };
        let Slot {
            range, tensor_maps, ..
        } = &mut self.slots[slot];
        if range.contains(&address) {
            // A map can be used both to load and to store.
            let (range, writes) = (address..range.end, true);
            let access = Some(Access {
                slot,
                range,
                writes,
            });
            if !matches!(
                self.tensor_maps.insert(map.to_bytes(), access),
                Some(Some(_))
            ) {
                tensor_maps.push(map.to_bytes());
            }
        }
    }

    pub fn trust_tensor_map(&mut self, map: TensorMap) {
        self.tensor_maps.entry(map.to_bytes()).or_default();
    }

    /// What a launch with this map may touch. `None` if it must be refused.
    pub fn tensor_of(&self, map: &[u8; 128]) -> Option<Option<Access>> {
        // Zeros are no map, but may fill the unused places of an array.
        (self.tensor_maps.get(map).cloned()).or((*map == [0; 128]).then_some(None))
    }

    /// The index of the capture that `stream` is part of.
    #[inline]
    pub fn capture_of(&self, stream: &Arc<Stream>) -> Option<usize> {
        (self.captures.iter()).position(|capture| capture.before(stream).is_some())
    }

    pub fn refuse_capture(&self, stream: &Arc<Stream>, what: &str) -> Result<()> {
        match self.capture_of(stream) {
            Some(_) => Err(Error::Invalid(format!("a graph cannot capture {what}"))),
            None => Ok(()),
        }
    }

    /// Has `stream`, which is not capturing, wait for all work that conflicts with `accesses`.
    pub fn order(&self, stream: &Arc<Stream>, accesses: &[Access]) -> Result<()> {
        for access in accesses {
            let slot = &self.slots[access.slot];
            for other in slot.history.hazards(stream, access) {
                self.join(stream, other)?;
            }
            if let (Some(alias), Some(stream)) = (&slot.alias, stream.cuda()) {
                alias.wait_on(stream)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn join(&self, stream: &Stream, other: &Arc<Stream>) -> Result<()> {
        match self
            .captures
            .iter()
            .find_map(|capture| capture.before(other))
        {
            Some(before) => stream.wait(before),
            None => stream.wait(&other.mark(false)?),
        }
    }

    /// Notes work that has just been queued.
    pub fn note(&mut self, stream: &Arc<Stream>, accesses: &[Access]) {
        let epoch = stream.timeline.progress.epoch();
        for access in accesses {
            self.slots[access.slot].history.add(stream, epoch, access);
        }
    }

    /// Has a capture keep alive what `accesses` touch.
    pub fn hold(&mut self, capture: usize, accesses: &[Access]) -> Result<()> {
        for &Access { slot, .. } in accesses {
            if let Entry::Vacant(entry) = self.captures[capture].owners.entry(slot) {
                let owner: Option<Owner> = self.slots[slot].owner.as_ref().and_then(Weak::upgrade);
                let gone = || Error::Invalid("a buffer was dropped while it was captured".into());
                entry.insert(owner.ok_or_else(gone)?);
            }
        }
        Ok(())
    }

    /// Queues or captures `work`. A GPU first waits wherever an event is missing, so that safe code
    /// stays sound. The emulator does not, and reports the race.
    ///
    /// # Safety
    ///
    /// The work is sound if nothing else touches what it is `lent`.
    #[inline(always)]
    pub unsafe fn submit(
        &mut self,
        stream: &Arc<Stream>,
        work: Work,
        lent: &[Access],
    ) -> Result<()> {
        if let Some(capture) = self.capture_of(stream) {
            self.hold(capture, lent)?;
            // SAFETY: the caller's contract, and the graph owns what it is lent.
            return unsafe { self.captures[capture].add(stream, work, lent) };
        }
        // Most launches use what an earlier one did, in the same way.
        let epoch = stream.timeline.progress.epoch();
        let repeats = lent.iter().all(|access| {
            let slot = &self.slots[access.slot];
            slot.alias.is_none() && slot.history.repeats(stream, epoch, access)
        });
        if !repeats && stream.cuda().is_some() {
            self.order(stream, lent)?;
        }
        // SAFETY: the caller's contract, and conflicting work has run by the time that this does.
        let outcome = unsafe { stream.run(work, lent) };
        // Another thread may have begun to wait for the stream meanwhile.
        if !repeats || stream.timeline.progress.epoch() != epoch {
            self.note(stream, lent);
        }
        outcome
    }
}
