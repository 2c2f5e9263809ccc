//! Device, pinned and managed memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, Weak};

use ptx_emu::Emulator;

use crate::context::{Gpu, current_gpu};
use crate::device_runtime::DeviceRuntime;
use crate::error::{Code, Result, unsupported};
use crate::handle::{Handle, Table};
use crate::mapped::Addresses;
use crate::pool::Pools;
use crate::repeats::Repeats;
use crate::reservation::{self, Physical, Reservation};
use crate::sharing::{self, Region};

/// What the rows of a pitched allocation are padded to.
pub const PITCH_BYTES: usize = 512;

/// The numbers are the runtime's `cudaMemoryType`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Pinned = 1,
    Device = 2,
    Managed = 3,
}

/// Which call made an allocation.
pub enum Source {
    Plain,
    /// With the other address by which kernels reach it.
    Registered(u64),
    Pool(Handle),
    /// It keeps its address while it is live, or any node can make it so.
    Graph {
        is_live: bool,
        nodes: Weak<u64>,
        peers: BTreeSet<Gpu>,
    },
    /// From another process.
    Imported,
    Reserved(Reservation),
}

pub struct Allocation {
    pub gpu: Gpu,
    pub kind: Kind,
    pub source: Source,
    pub bytes: usize,
    /// Where its bytes are, if other processes can map them.
    shared: Option<(File, Region)>,
}

impl Allocation {
    fn used(&self) -> usize {
        match &self.source {
            Source::Reserved(reservation) => reservation.mapped_bytes(),
            _ => self.bytes,
        }
    }
}

#[derive(Default)]
pub struct Memory {
    pub allocations: BTreeMap<u64, Allocation>,
    addresses: Addresses,
    pub pools: Pools,
    pub physical: Table<Physical>,
    /// Each GPU that has been given access to another, with that other.
    pub peers: BTreeSet<(Gpu, Gpu)>,
    pub most_used_by_graphs: BTreeMap<Gpu, usize>,
    pub runtime: DeviceRuntime,
    pub repeats: Repeats,
}

impl Memory {
    pub fn check_room(&self, limit: usize, bytes: usize) -> Result {
        let free = limit.saturating_sub(self.used());
        let message =
            || format!("{bytes} bytes are more than the {free} left; raise --memory-limit");
        (bytes <= free)
            .then_some(())
            .ok_or_else(|| Code::OutOfMemory.because(message()))
    }

    fn add(&mut self, address: u64, gpu: Gpu, kind: Kind, source: Source, bytes: usize) -> u64 {
        let shared = None;
        self.allocations.insert(
            address,
            Allocation {
                gpu,
                kind,
                source,
                bytes,
                shared,
            },
        );
        address
    }

    pub fn allocate(&mut self, emulator: &mut Emulator, kind: Kind, bytes: usize) -> Result<u64> {
        self.allocate_on(emulator, current_gpu(), kind, Source::Plain, bytes)
    }

    pub fn allocate_on(
        &mut self,
        emulator: &mut Emulator,
        gpu: Gpu,
        kind: Kind,
        source: Source,
        bytes: usize,
    ) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        self.remove_all(emulator, |it| {
            matches!(&it.source, Source::Graph { is_live: false, nodes, .. } if nodes.strong_count() == 0)
        })?;
        self.check_room(emulator.options_mut().memory_limit as usize, bytes)?;
        let address = match kind {
            Kind::Device => {
                let address = self.addresses.allocate(emulator, bytes)?;
                if emulator.options_mut().checks {
                    emulator.mark_unwritten(address)?;
                }
                address
            }
            _ => self.addresses.allocate_mapped(emulator, bytes)?,
        };
        Ok(self.add(address, gpu, kind, source, bytes))
    }

    /// The address of memory that is not live until its node runs. `bytes` is not 0.
    pub fn allocate_for_graph(
        &mut self,
        emulator: &mut Emulator,
        gpu: Gpu,
        peers: BTreeSet<Gpu>,
        bytes: usize,
    ) -> Result<Arc<u64>> {
        let address =
            Arc::new(self.allocate_on(emulator, gpu, Kind::Device, Source::Plain, bytes)?);
        let (is_live, nodes) = (false, Arc::downgrade(&address));
        self.add(
            *address,
            gpu,
            Kind::Device,
            Source::Graph {
                is_live,
                nodes,
                peers,
            },
            bytes,
        );
        Ok(address)
    }

    /// Allocates or frees a graph's memory, and gives its extent.
    pub fn set_live(&mut self, address: u64, live: bool) -> Result<Range<u64>> {
        match self.allocations.get_mut(&address) {
            Some(Allocation {
                source: Source::Graph { is_live, .. },
                gpu,
                bytes,
                ..
            }) if *is_live != live => {
                *is_live = live;
                let (gpu, extent) = (*gpu, address..address + *bytes as u64);
                let used = self.used_by_graphs(gpu);
                let most = self.most_used_by_graphs.entry(gpu).or_default();
                *most = used.max(*most);
                Ok(extent)
            }
            _ => {
                let verb = if live { "allocated" } else { "freed" };
                Err(Code::InvalidValue
                    .because(format!("a graph's memory at {address:#x} is {verb} twice")))
            }
        }
    }

    pub fn used_by_graphs(&self, gpu: Gpu) -> usize {
        let is_counted = |it: &&Allocation| {
            it.gpu == gpu && matches!(it.source, Source::Graph { is_live: true, .. })
        };
        self.allocations
            .values()
            .filter(is_counted)
            .map(|it| it.bytes)
            .sum()
    }

    pub fn reserve(
        &mut self,
        emulator: &mut Emulator,
        bytes: usize,
        alignment: usize,
    ) -> Result<u64> {
        if bytes.saturating_add(alignment) > reservation::MOST_BYTES {
            return Err(unsupported("reserving 32 GiB or more at once"));
        }
        let base = self.addresses.allocate(emulator, 0)?;
        let start = base.next_multiple_of(alignment as u64);
        let source = Source::Reserved(Reservation::new(base, start + bytes as u64)?);
        Ok(self.add(start, current_gpu(), Kind::Device, source, bytes))
    }

    /// Moves a device allocation to a file, which is another process's or else a new one. Gives
    /// that file and the size.
    pub fn share(
        &mut self,
        emulator: &mut Emulator,
        address: u64,
        theirs: Option<File>,
    ) -> Result<(&File, usize)> {
        self.repeats.forget();
        let Allocation { shared, bytes, .. } = self
            .allocations
            .get_mut(&address)
            .ok_or(Code::InvalidValue)?;
        let (bytes, is_new) = (*bytes, theirs.is_none());
        if let Some((file, _)) = shared {
            return Ok((file, bytes));
        }
        let (file, region) = (
            theirs.map_or_else(|| sharing::new_file(bytes), Ok)?,
            Region::new(bytes)?,
        );
        region.place(0, bytes, Some(&file))?;
        // SAFETY: the region has that many bytes, and `remove` frees the allocation before it.
        unsafe {
            if is_new {
                emulator.read(
                    address,
                    std::slice::from_raw_parts_mut(region.start(), bytes),
                )?;
            }
            emulator.map(address, region.start(), bytes)?;
        }
        Ok((&shared.insert((file, region)).0, bytes))
    }

    /// Whether only this process's own work on the GPU changes an address, and under that name alone.
    pub fn is_private(&self, address: u64) -> bool {
        let Some((_, found)) = self.find(address) else {
            let mut all = self.allocations.values();
            // A variable, unless it is the other address of registered memory.
            return !all.any(|it| matches!(it.source, Source::Registered(at) if (at..at + it.bytes as u64).contains(&address)));
        };
        found.kind == Kind::Device
            && found.shared.is_none()
            && !matches!(found.source, Source::Reserved(_))
    }

    /// Frees what `allocate` gave, if it is of one of these kinds.
    pub fn free(&mut self, emulator: &mut Emulator, kinds: &[Kind], address: u64) -> Result {
        let found = self
            .allocations
            .get(&address)
            .filter(|it| kinds.contains(&it.kind));
        match found.map(|it| &it.source) {
            _ if address == 0 => Ok(()),
            Some(Source::Plain | Source::Pool(_)) => self.remove(emulator, address),
            Some(Source::Graph { .. }) => self.set_live(address, false).map(drop),
            _ => Err(Code::InvalidValue.because(format!(
                "no live allocation of that kind starts at {address:#x}"
            ))),
        }
    }

    /// Ends an allocation of any kind.
    pub fn remove(&mut self, emulator: &mut Emulator, address: u64) -> Result {
        self.repeats.forget();
        let found = self
            .allocations
            .remove(&address)
            .ok_or(Code::InvalidValue)?;
        match (&found.source, found.kind) {
            (Source::Registered(at) | Source::Reserved(Reservation { base: at, .. }), _) => {
                Ok(emulator.free(*at)?)
            }
            (_, Kind::Device) => Ok(emulator.free(address)?),
            // SAFETY: `allocate` mapped it.
            _ => unsafe { self.addresses.free_mapped(emulator, address, found.bytes) },
        }
    }

    fn remove_all(
        &mut self,
        emulator: &mut Emulator,
        test: impl Fn(&Allocation) -> bool,
    ) -> Result {
        let chosen = self
            .allocations
            .iter()
            .filter(|it| test(it.1))
            .map(|it| *it.0);
        Vec::from_iter(chosen)
            .into_iter()
            .try_for_each(|address| self.remove(emulator, address))
    }

    pub fn reset(&mut self, emulator: &mut Emulator, gpu: Gpu) -> Result {
        self.repeats.forget();
        self.peers.retain(|pair| pair.0 != gpu && pair.1 != gpu);
        self.remove_all(emulator, |it| it.gpu == gpu)?;
        self.runtime.reset(emulator)
    }

    /// # Safety
    ///
    /// The memory stays valid until it is unregistered.
    pub unsafe fn register(
        &mut self,
        emulator: &mut Emulator,
        start: *mut u8,
        bytes: usize,
    ) -> Result {
        Code::InvalidValue.unless(!start.is_null() && bytes > 0)?;
        let address = start as u64;
        let last = self.allocations.range(..address + bytes as u64).next_back();
        Code::AlreadyRegistered
            .unless(last.is_none_or(|(at, last)| at + last.bytes as u64 <= address))?;
        if !start.cast::<u32>().is_aligned() {
            return Err(unsupported(
                "registering memory that is not aligned to 4 bytes",
            ));
        }
        let alias = self.addresses.allocate(emulator, 0)?;
        // SAFETY: the contract.
        unsafe { emulator.map(alias, start, bytes)? };
        self.add(
            address,
            current_gpu(),
            Kind::Pinned,
            Source::Registered(alias),
            bytes,
        );
        Ok(())
    }

    pub fn unregister(&mut self, emulator: &mut Emulator, address: u64) -> Result {
        let source = self.allocations.get(&address).map(|found| &found.source);
        Code::NotRegistered.unless(matches!(source, Some(Source::Registered(_))))?;
        self.remove(emulator, address)
    }

    /// The address by which kernels reach what the host has at `address`.
    pub fn for_kernels(&self, address: u64) -> u64 {
        match self.find(address).map(|(start, it)| (start, &it.source)) {
            Some((start, Source::Registered(alias))) => alias + (address - start),
            _ => address,
        }
    }

    /// The allocation that holds `address`, and where it starts.
    pub fn find(&self, address: u64) -> Option<(u64, &Allocation)> {
        let (&start, found) = self.allocations.range(..=address).next_back()?;
        (address - start < found.bytes as u64).then_some((start, found))
    }

    pub fn used(&self) -> usize {
        self.allocations.values().map(Allocation::used).sum()
    }
}
