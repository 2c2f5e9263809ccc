//! The undefined bits of global memory: those that kernels have copied there, and the bytes of new
//! allocations. They outlive a launch.

use super::fresh::{Fresh, Recent};
use super::{Memory, refused, slot_address, slot_of};
use crate::error::Error;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What an allocation holds, which decides whether a kernel may copy unwritten bytes to it.
///
/// The bytes stay unwritten there, and a kernel that then uses them is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contents {
    /// Numbers. Only bytes that have the shape of a struct's padding may be unwritten.
    Numbers,
    /// Values of some type. Any part of one may be unwritten, as in an enum, but not all of it.
    #[default]
    Values,
    /// Bytes that need never have been written, as in a `MaybeUninit`.
    Anything,
}

const CHUNK: usize = 32;

#[derive(Clone, Copy, Default)]
struct Chunk {
    undefined: [u8; CHUNK],
    /// What memory held when the last launch ended.
    values: [u8; CHUNK],
}

/// By address, the chunks that have undefined bits.
#[derive(Clone, Default)]
struct Chunks(BTreeMap<u64, Chunk>);

/// All that a launch can change of the undefined bits.
#[derive(Default)]
pub struct SavedBits(Chunks, Vec<Recent>);

#[derive(Default)]
pub struct UndefinedBits {
    chunks: Mutex<Chunks>,
    /// Spares most launches the lock.
    is_any: AtomicBool,
    /// By slot, the allocations that have bytes which were never written.
    fresh: BTreeMap<usize, Fresh>,
}

/// Splits `len` bytes into a chunk's address, an offset in it, and a range of those bytes.
fn parts(address: u64, len: usize) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let first = address as usize % CHUNK;
    (0..first + len).step_by(CHUNK).map(move |at| {
        let bytes = at.saturating_sub(first)..(at + CHUNK - first).min(len);
        (
            address - first as u64 + at as u64,
            first.saturating_sub(at),
            bytes,
        )
    })
}

impl UndefinedBits {
    /// What it takes to remember one more chunk.
    pub const CHUNK_COST: usize = 2 * size_of::<(u64, Chunk)>();

    fn lock(&self) -> MutexGuard<'_, Chunks> {
        self.chunks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether kernels have copied any here.
    #[inline]
    pub fn is_any(&self) -> bool {
        self.is_any.load(Relaxed)
    }

    /// The record of the allocation at `address`, and the offset in it.
    #[inline]
    fn fresh(&self, address: u64) -> Option<(&Fresh, usize)> {
        let slot = slot_of(address);
        let fresh = self.fresh.get(&slot)?;
        Some((fresh, address.checked_sub(slot_address(slot))? as usize))
    }

    /// The undefined bits of `len` bytes, if they have some.
    #[inline]
    pub fn get(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut bits = self.copied(address, len);
        if let Some((fresh, offset)) = self.fresh(address) {
            for at in fresh.unwritten(offset, len) {
                bits.get_or_insert_with(|| vec![0; len])[at] = u8::MAX;
            }
        }
        bits
    }

    #[inline]
    fn copied(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let (chunks, mut bits) = (self.is_any().then(|| self.lock())?, None);
        for (chunk, offset, bytes) in parts(address, len) {
            if let Some(chunk) = chunks.0.get(&chunk) {
                let found = &chunk.undefined[offset..][..bytes.len()];
                bits.get_or_insert_with(|| vec![0; len])[bytes].copy_from_slice(found);
            }
        }
        bits.filter(|bits| bits.iter().any(|&byte| byte != 0))
    }

    /// Returns how many chunks are new.
    pub fn set(&self, address: u64, bits: &[u8]) -> usize {
        if let Some((fresh, offset)) = self.fresh(address) {
            fresh.write(offset, bits.len());
        }
        self.is_any.store(true, Relaxed);
        let mut chunks = self.lock();
        let before = chunks.0.len();
        for (chunk, offset, bytes) in parts(address, bits.len()) {
            let undefined = &mut chunks.0.entry(chunk).or_default().undefined;
            undefined[offset..][..bytes.len()].copy_from_slice(&bits[bytes]);
        }
        chunks.0.len() - before
    }

    /// Makes `len` bytes defined.
    #[inline]
    pub fn define(&self, address: u64, len: usize) {
        if let Some((fresh, offset)) = self.fresh(address) {
            fresh.write(offset, len);
        }
        if !self.is_any() {
            return;
        }
        let (mut chunks, end) = (self.lock(), address + len as u64);
        for (&start, chunk) in chunks.0.range_mut(address & !(CHUNK as u64 - 1)..end) {
            let bytes = address.saturating_sub(start) as usize..CHUNK.min((end - start) as usize);
            chunk.undefined[bytes].fill(0);
        }
    }

    pub fn save(&self) -> SavedBits {
        let recent = self.fresh.values().map(Fresh::save);
        SavedBits(self.lock().clone(), recent.collect())
    }

    /// Goes back to an earlier state of the same launch.
    pub fn restore(&self, SavedBits(chunks, recent): &SavedBits) {
        self.is_any.store(!chunks.0.is_empty(), Relaxed);
        *self.lock() = chunks.clone();
        for (fresh, recent) in self.fresh.values().zip(recent) {
            fresh.restore(recent);
        }
    }

    /// Stops following which bytes of an allocation were ever written.
    pub(super) fn forget_fresh(&mut self, slot: usize) {
        self.fresh.remove(&slot);
    }
}

impl Memory {
    /// Takes all bytes of the allocation at `address` for unwritten.
    pub fn make_fresh(&mut self, address: u64) -> Result<(), Error> {
        let len = self.for_host(address, 0)?.0.len;
        let fresh = Fresh::new(len).ok_or_else(|| refused(len as u64 / 4, "checks"))?;
        self.undefined.fresh.insert(slot_of(address), fresh);
        Ok(())
    }

    /// Keeps the chunks that still exist, have undefined bits, and pass `keeps` with their bytes.
    fn retain_undefined(&mut self, keeps: impl Fn(&mut Chunk, [u8; CHUNK]) -> bool) {
        let mut chunks = self.undefined.lock();
        chunks.0.retain(|&address, chunk| {
            let (slot, mut values) = (slot_of(address), [0; CHUNK]);
            let (allocation, offset) = (&self.slots[slot], (address - slot_address(slot)) as usize);
            if offset >= allocation.len || chunk.undefined == [0; CHUNK] {
                return false;
            }
            allocation.read(offset, &mut values[..CHUNK.min(allocation.len - offset)]);
            keeps(chunk, values)
        });
        self.undefined.is_any.store(!chunks.0.is_empty(), Relaxed);
    }

    /// Forgets the chunks that have changed since the last launch. The host, or another GPU, can
    /// write some memory without this emulator's help.
    pub(super) fn forget_overwritten(&mut self) {
        self.retain_undefined(|chunk, values| chunk.values == values);
        self.undefined.fresh.retain(|_, fresh| fresh.settle());
    }

    /// Notes what the chunks hold. A launch without checks may have written any of them.
    pub fn end_launch(&mut self, was_checked: bool) {
        self.retain_undefined(|chunk, values| {
            chunk.values = values;
            was_checked
        });
        self.undefined.fresh.retain(|_, _| was_checked);
    }
}
