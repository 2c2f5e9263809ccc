//! Global memory, and the layout of the generic address space.
//!
//! Each allocation stands alone in the middle of a 64 GiB slot, so an address names its allocation
//! at once, even when it has run far past either end. No two start at the same offset in their
//! slots, so that an index with a stray high bit does not land in the next.

mod fresh;
mod multicast;
mod objects;
mod undefined;
mod words;

use multicast::Endpoint;
pub use multicast::SharedBuffer;
pub use objects::Object;
use objects::Objects;
pub use undefined::{Contents, SavedBits, UndefinedBits};
use words::Words;

use crate::error::Error;
use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const SLOT_BITS: u32 = 36;
const SLOT_MIDDLE: u64 = 1 << (SLOT_BITS - 1);

/// The generic address of shared address 0. Like the local window, it lies in the empty slot 0.
pub const SHARED_WINDOW: u64 = 0xD << 32;
pub const LOCAL_WINDOW: u64 = 0xE << 32;
/// The generic address of the kernel's parameters.
pub const PARAMETERS: u64 = slot_address(1);
/// What the driver gives cooperative groups for their grid-wide barrier, and then each block of a
/// kernel with `.minperctamemory`.
pub const GRID_WORKSPACE: u64 = slot_address(2);

/// The first local address, so that no variable's is null.
pub const LOCAL_START: u32 = 0x1000;
/// The most local memory that a GPU gives a thread.
pub const LOCAL_LIMIT: u32 = 512 << 10;
/// The first `.param` address of a kernel. Those of functions are local addresses, and lower.
pub const PARAM_START: u32 = 0x4000_0000;
/// The first shared address after those that the system reserves.
pub const SHARED_START: u32 = 0x400;
/// The most shared memory that a block can have.
pub const SHARED_LIMIT: u32 = 227 << 10;
/// A shared address holds its block's rank in the cluster from this bit up.
pub const RANK_SHIFT: u32 = 24;

pub const fn slot_address(slot: usize) -> u64 {
    let scatter = ((slot as u64).wrapping_mul(0x9E37) & 0xFFFF) << 18;
    ((slot as u64) << SLOT_BITS | SLOT_MIDDLE) - scatter
}

/// Where in the grid's workspace a block's own `bytes` start.
pub fn block_memory_offset(block: u64, bytes: u32) -> u64 {
    // The grid's barrier comes first.
    block.saturating_mul(bytes.into()).saturating_add(1024)
}

pub fn slot_of(address: u64) -> usize {
    (address >> SLOT_BITS) as usize
}

#[derive(Clone, PartialEq)]
pub enum Owner {
    /// With the name that the host has given it.
    Host(Option<String>),
    Freed,
    Variable(String),
    /// With the bytes and name of each, in order.
    Constants(Vec<(Range<usize>, String)>),
    Parameters,
    Driver,
    /// A buffer of another GPU.
    Peer,
    /// A multicast object, which has no bytes of its own. With the address of each of its buffers.
    Multicast(Vec<u64>),
}

/// The words are atomic because blocks run on several cores, and a faulty kernel may race.
pub struct Allocation {
    words: Words,
    pub len: usize,
    pub owner: Owner,
    pub contents: Contents,
}

/// Zeros that take no memory until they are written, or `None` if the system refuses them.
fn zeroed_words(count: usize) -> Option<Box<[AtomicU32]>> {
    if count == 0 {
        return Some(Box::default());
    }
    // SAFETY: the layout has a size.
    let words = unsafe { std::alloc::alloc_zeroed(Layout::array::<AtomicU32>(count).ok()?) };
    let slice = std::ptr::slice_from_raw_parts_mut(words.cast(), count);
    // SAFETY: the global allocator gave it for the slice's layout, and zero is an `AtomicU32`.
    (!words.is_null()).then(|| unsafe { Box::from_raw(slice) })
}

impl Allocation {
    /// For the few bytes that the emulator needs for itself.
    fn small(len: usize, owner: Owner) -> Self {
        let words = (0..len.div_ceil(4)).map(|_| AtomicU32::new(0)).collect();
        Allocation {
            words: Words::Own(words),
            len,
            owner,
            contents: Contents::default(),
        }
    }

    /// The bytes that count against the limit.
    fn counted(&self) -> u64 {
        if let Words::Lent(_) = self.words {
            0
        } else {
            self.len as u64
        }
    }

    #[inline]
    pub fn is_read_only(&self) -> bool {
        matches!(self.owner, Owner::Constants(_) | Owner::Parameters)
    }

    /// The constant that is nearest to `offset`, if this allocation holds constants.
    pub fn constant_near(&self, offset: i64) -> Option<&(Range<usize>, String)> {
        let Owner::Constants(constants) = &self.owner else {
            return None;
        };
        let next = constants.partition_point(|(bytes, _)| (bytes.end as i64) <= offset);
        let near = &constants[next.saturating_sub(1)..constants.len().min(next + 1)];
        near.iter().min_by_key(|(bytes, _)| {
            (bytes.start as i64 - offset).max(offset + 1 - bytes.end as i64)
        })
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        if (offset | bytes.len()) & 3 == 0 {
            for (chunk, word) in bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&self.words[offset / 4..])
            {
                *chunk = word.load(Relaxed).to_le_bytes();
            }
            return;
        }
        for (at, byte) in (offset..).zip(bytes) {
            *byte = self.words[at / 4].load(Relaxed).to_le_bytes()[at % 4];
        }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let whole = if offset & 3 == 0 { bytes.len() & !3 } else { 0 };
        for (chunk, word) in bytes[..whole]
            .as_chunks()
            .0
            .iter()
            .zip(&self.words[offset / 4..])
        {
            word.store(u32::from_le_bytes(*chunk), Relaxed);
        }
        for (at, &byte) in (offset + whole..).zip(&bytes[whole..]) {
            // Another core may own the word's other bytes.
            let (word, shift) = (&self.words[at / 4], at % 4 * 8);
            let old = (word.load(Relaxed) >> shift) as u8;
            word.fetch_xor(u32::from(old ^ byte) << shift, Relaxed);
        }
    }

    /// The words from an offset on, if it is aligned to them.
    #[inline]
    pub fn words<const N: usize>(&self, offset: usize) -> Option<&[AtomicU32; N]> {
        (offset.is_multiple_of(4)).then(|| self.words[offset / 4..].first_chunk())?
    }

    /// As [`Words::bytes`].
    pub fn bytes(&self, offset: usize, len: usize) -> Option<*mut u8> {
        self.words.bytes(offset..offset + len)
    }

    /// A place in words that follow "at".
    pub fn describe(&self, offset: i64) -> String {
        if let Some((bytes, name)) = self.constant_near(offset) {
            let (offset, len) = (offset - bytes.start as i64, bytes.len());
            return format!("offset {offset} of constant `{name}`, which has {len} bytes");
        }
        let len = self.len;
        let whole = match &self.owner {
            Owner::Host(Some(name)) => format!("buffer `{name}`, which has {len} bytes"),
            Owner::Host(None) | Owner::Driver => format!("an allocation of {len} bytes"),
            Owner::Freed => "an allocation that was freed".into(),
            Owner::Peer => format!("another GPU's buffer of {len} bytes"),
            Owner::Multicast(_) => "a multicast object, which only multimem can access".into(),
            Owner::Variable(name) => format!("`{name}`, which has {len} bytes"),
            Owner::Constants(_) => "the module's constants, of which there are none".into(),
            Owner::Parameters => format!("the kernel's {len} bytes of parameters"),
        };
        format!("offset {offset} of {whole}")
    }
}

pub struct Memory {
    /// Tells one emulator from another.
    pub identity: u64,
    slots: Vec<Allocation>,
    objects: Objects,
    endpoints: Vec<Endpoint>,
    pub undefined: UndefinedBits,
    used: u64,
}

/// A copy of all that kernels can write.
pub struct Saved {
    allocations: Vec<Vec<u8>>,
    undefined: SavedBits,
}

impl Default for Memory {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Memory {
            identity: NEXT.fetch_add(1, Relaxed),
            slots: (0..3)
                .map(|_| Allocation::small(0, Owner::Driver))
                .collect(),
            objects: Objects::default(),
            undefined: UndefinedBits::default(),
            endpoints: Vec::new(),
            used: 0,
        }
    }
}

impl Memory {
    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn slots(&self) -> &[Allocation] {
        &self.slots
    }

    pub fn allocate(&mut self, len: u64, owner: Owner, limit: u64) -> Result<u64, Error> {
        if self.used.saturating_add(len) > limit {
            let purpose = "allocations";
            return Err(Error::MemoryLimit { limit, purpose });
        }
        if len > SLOT_MIDDLE {
            let message = format!("cannot allocate {len} bytes; the most at once is {SLOT_MIDDLE}");
            return Err(Error::Memory(message));
        }
        let words =
            zeroed_words(len.div_ceil(4) as usize).ok_or_else(|| refused(len, "an allocation"))?;
        self.used += len;
        self.slots.push(Allocation {
            words: Words::Own(words),
            len: len as usize,
            owner,
            contents: Contents::default(),
        });
        Ok(slot_address(self.slots.len() - 1))
    }

    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        let slot = slot_of(address);
        match self.slots.get_mut(slot) {
            Some(found)
                if matches!(found.owner, Owner::Host(_)) && address == slot_address(slot) =>
            {
                self.used -= found.counted();
                *found = Allocation::small(0, Owner::Freed);
                self.undefined.forget_fresh(slot);
                Ok(())
            }
            _ => Err(Error::Memory(format!(
                "cannot free {address:#x}: no live allocation starts there"
            ))),
        }
    }

    /// Makes the allocation or variable at `address` be the first `len` bytes of `words`.
    pub fn map(
        &mut self,
        address: u64,
        words: &'static [AtomicU32],
        len: usize,
    ) -> Result<(), Error> {
        let slot = slot_of(address);
        let is_live =
            |found: &&mut Allocation| matches!(found.owner, Owner::Host(_) | Owner::Variable(_));
        let found = self
            .slots
            .get_mut(slot)
            .filter(is_live)
            .filter(|_| address == slot_address(slot));
        let Some(found) = found.filter(|_| len as u64 <= SLOT_MIDDLE) else {
            return Err(Error::Memory(format!(
                "cannot map {len} bytes at {address:#x}, where a live allocation must start"
            )));
        };
        self.used -= found.counted();
        (found.words, found.len) = (Words::Lent(words), len);
        self.undefined.forget_fresh(slot);
        Ok(())
    }

    pub fn name(&mut self, address: u64, name: &str) {
        if let Some(Allocation {
            owner: Owner::Host(known),
            ..
        }) = self.slots.get_mut(slot_of(address))
            && known.as_deref() != Some(name)
        {
            *known = Some(name.into());
        }
    }

    pub fn set_contents(&mut self, address: u64, contents: Contents) {
        if let Some(allocation) = self.slots.get_mut(slot_of(address)) {
            allocation.contents = contents;
        }
    }

    pub fn save(&self) -> Result<Saved, Error> {
        let copy = |allocation: &Allocation| {
            let (mut bytes, len) = (Vec::new(), allocation.len);
            bytes
                .try_reserve_exact(len)
                .map_err(|_| refused(len as u64, "a copy of the memory"))?;
            bytes.resize(len, 0);
            allocation.read(0, &mut bytes);
            Ok(bytes)
        };
        Ok(Saved {
            allocations: self.slots.iter().map(copy).collect::<Result<_, _>>()?,
            undefined: self.undefined.save(),
        })
    }

    pub fn restore(&self, saved: &Saved) {
        self.undefined.restore(&saved.undefined);
        self.slots
            .iter()
            .zip(&saved.allocations)
            .for_each(|(allocation, bytes)| allocation.write(0, bytes));
    }

    /// `block_memory` are the bytes of the grid's workspace, if its blocks have memory there.
    pub fn begin_launch(
        &mut self,
        parameters: &[u8],
        block_memory: Option<u64>,
        limit: u64,
    ) -> Result<(), Error> {
        let workspace = block_memory.unwrap_or(8);
        if block_memory.is_some() && self.used.saturating_add(workspace) > limit.min(SLOT_MIDDLE) {
            return Err(Error::MemoryLimit {
                limit,
                purpose: "the blocks' own memory",
            });
        }
        self.forget_overwritten();
        let allocation = Allocation::small(parameters.len(), Owner::Parameters);
        allocation.write(0, parameters);
        self.slots[slot_of(PARAMETERS)] = allocation;
        self.slots[slot_of(GRID_WORKSPACE)] = Allocation::small(workspace as usize, Owner::Driver);
        Ok(())
    }

    /// The allocation that holds all `len` bytes, and their offset in it.
    #[inline]
    pub fn find(&self, address: u64, len: usize) -> Option<(&Allocation, usize)> {
        let slot = slot_of(address);
        let allocation = self.slots.get(slot)?;
        let offset = address.checked_sub(slot_address(slot))? as usize;
        if let Owner::Constants(_) = allocation.owner {
            let (bytes, _) = allocation.constant_near(offset as i64)?;
            return (bytes.start <= offset && len <= bytes.end.checked_sub(offset)?)
                .then_some((allocation, offset));
        }
        (len <= allocation.len.checked_sub(offset)?).then_some((allocation, offset))
    }

    pub fn for_host(&self, address: u64, len: usize) -> Result<(&Allocation, usize), Error> {
        self.find(address, len).ok_or_else(|| {
            let place = self.describe(address);
            Error::Memory(format!("cannot copy {len} bytes at {place}"))
        })
    }

    /// An address in words that follow "at".
    pub fn describe(&self, address: u64) -> String {
        let slot = slot_of(address);
        match self.slots.get(slot).filter(|_| slot != 0) {
            Some(allocation) => {
                allocation.describe(address.wrapping_sub(slot_address(slot)) as i64)
            }
            None => format!("address {address:#x}, which is in no allocation"),
        }
    }
}

fn refused(bytes: u64, purpose: &str) -> Error {
    Error::Memory(format!(
        "out of memory: the system refuses {bytes} bytes for {purpose}"
    ))
}

/// How much a launch takes between two questions to the system.
const PROBE_BYTES: u64 = 32 << 20;

/// Counts the host memory that a launch takes.
pub struct Budget {
    used: AtomicU64,
    limit: u64,
}

impl Budget {
    pub fn new(used: u64, limit: u64) -> Self {
        let used = AtomicU64::new(used);
        Budget { used, limit }
    }

    pub fn take(&self, bytes: usize, purpose: &'static str) -> Result<(), Box<Error>> {
        let (bytes, limit) = (bytes as u64, self.limit);
        let before = self.used.fetch_add(bytes, Relaxed);
        if before + bytes > limit {
            return Err(Box::new(Error::MemoryLimit { limit, purpose }));
        }
        // A small allocation that fails aborts the process, so ask for room ahead of them.
        let room = bytes + 4 * PROBE_BYTES;
        if (before + bytes) / PROBE_BYTES != before / PROBE_BYTES {
            let probe = std::hint::black_box(zeroed_words(room as usize / 4));
            probe.ok_or_else(|| refused(room, purpose))?;
        }
        Ok(())
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }
}
