//! Device, pinned and managed memory, and copies between any of them.

use std::collections::BTreeMap;

use ptx_emu::Emulator;
use ptx_streams::{HostAddress, Transfer};

use crate::error::{Code, Result, unsupported};
use crate::mapped::Addresses;

/// What the rows of a pitched allocation are padded to.
pub const PITCH_BYTES: usize = 512;

/// The numbers are the runtime's `cudaMemoryType`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Pinned = 1,
    Device = 2,
    Managed = 3,
}

pub struct Allocation {
    pub kind: Kind,
    pub bytes: usize,
    /// For memory that the program has registered, the other address by which kernels reach it.
    pub alias: Option<u64>,
}

#[derive(Default)]
pub struct Memory {
    allocations: BTreeMap<u64, Allocation>,
    addresses: Addresses,
    /// The heap of kernels that call `malloc`, once there is one.
    pub heap: Option<u64>,
}

impl Memory {
    pub fn allocate(&mut self, emulator: &mut Emulator, kind: Kind, bytes: usize) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        let free = (emulator.options_mut().memory_limit as usize).saturating_sub(self.used());
        if bytes > free {
            let message =
                format!("{bytes} bytes are more than the {free} left; raise --memory-limit");
            return Err(Code::OutOfMemory.because(message));
        }
        let address = match kind {
            Kind::Device => self.addresses.allocate(emulator, bytes)?,
            _ => self.addresses.allocate_mapped(emulator, bytes)?,
        };
        let alias = None;
        self.allocations
            .insert(address, Allocation { kind, bytes, alias });
        Ok(address)
    }

    /// Frees what `allocate` gave, if it is of one of these kinds.
    pub fn free(&mut self, emulator: &mut Emulator, kinds: &[Kind], address: u64) -> Result {
        if address == 0 {
            return Ok(());
        }
        let found = self.allocations.get(&address);
        let found = found.filter(|found| kinds.contains(&found.kind) && found.alias.is_none());
        let message = || format!("no live allocation of that kind starts at {address:#x}");
        let &Allocation { kind, bytes, .. } =
            found.ok_or_else(|| Code::InvalidValue.because(message()))?;
        self.allocations.remove(&address);
        match kind {
            Kind::Device => Ok(emulator.free(address)?),
            // SAFETY: `allocate` mapped it.
            _ => unsafe { self.addresses.free_mapped(emulator, address, bytes) },
        }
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
        let (kind, alias) = (Kind::Pinned, Some(alias));
        self.allocations
            .insert(address, Allocation { kind, bytes, alias });
        Ok(())
    }

    pub fn unregister(&mut self, emulator: &mut Emulator, address: u64) -> Result {
        let alias = self.allocations.get(&address).and_then(|found| found.alias);
        emulator.free(alias.ok_or(Code::NotRegistered)?)?;
        self.allocations.remove(&address);
        Ok(())
    }

    /// The address by which kernels reach what the host has at `address`.
    pub fn for_kernels(&self, address: u64) -> u64 {
        let aliased = self
            .find(address)
            .and_then(|(start, it)| Some(it.alias? + address - start));
        aliased.unwrap_or(address)
    }

    /// The allocation that holds `address`, and where it starts.
    pub fn find(&self, address: u64) -> Option<(u64, &Allocation)> {
        let (&start, found) = self.allocations.range(..=address).next_back()?;
        (address - start < found.bytes as u64).then_some((start, found))
    }

    pub fn used(&self) -> usize {
        self.allocations.values().map(|found| found.bytes).sum()
    }
}

/// Which ends of a copy the program says are on the device.
#[derive(Clone, Copy)]
pub struct Direction {
    pub from_device: bool,
    pub to_device: bool,
}

impl Direction {
    pub const ANY: Direction = Direction::new(false, false);
    pub const UP: Direction = Direction::new(false, true);
    pub const DOWN: Direction = Direction::new(true, false);
    pub const WITHIN: Direction = Direction::new(true, true);

    const fn new(from_device: bool, to_device: bool) -> Self {
        Direction {
            from_device,
            to_device,
        }
    }

    /// From the runtime's `cudaMemcpyKind`.
    pub fn of(kind: u32) -> Result<Self> {
        let all = [Self::ANY, Self::UP, Self::DOWN, Self::WITHIN, Self::ANY];
        Ok(*all.get(kind as usize).ok_or(Code::InvalidDirection)?)
    }
}

/// Fails unless the emulator has these bytes, of which there is at least one.
pub fn check_range(emulator: &Emulator, address: u64, bytes: usize) -> Result<(), ptx_emu::Error> {
    // Allocations lie far apart, so both ends are in one or the range is in none.
    [address, address.saturating_add(bytes as u64 - 1)]
        .into_iter()
        .try_for_each(|at| emulator.read(at, &mut [0]))
}

/// A copy in the emulator's terms, or nothing if it knows neither end.
pub fn copy(
    emulator: &Emulator,
    [to, from]: [u64; 2],
    bytes: usize,
    direction: Direction,
) -> Result<Option<Transfer>> {
    let is_known = |address, is_claimed| match check_range(emulator, address, bytes) {
        Ok(()) => Ok(true),
        Err(cause) if is_claimed || check_range(emulator, address, 1).is_ok() => Err(cause.into()),
        Err(_) => Code::InvalidValue.unless(address != 0).map(|()| false),
    };
    let range = |start: u64| start..start + bytes as u64;
    let host = |address| HostAddress(address as *mut u8);
    let ends = (
        is_known(to, direction.to_device)?,
        is_known(from, direction.from_device)?,
    );
    Ok(match ends {
        (true, true) => Some(Transfer::Copy {
            from,
            to: range(to),
        }),
        (true, false) => Some(Transfer::Upload {
            from: host(from),
            to: range(to),
        }),
        (false, true) => Some(Transfer::Download {
            from: range(from),
            to: host(to),
        }),
        (false, false) => None,
    })
}
