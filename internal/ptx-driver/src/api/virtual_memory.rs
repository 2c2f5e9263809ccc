//! Reserving addresses, and mapping physical memory to them.

use std::ops::Range;
use std::os::fd::{IntoRawFd, RawFd};

use super::{Out, give, list};
use crate::context::Gpu;
use crate::device::Device;
use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;
use crate::memory::{Memory, Source};
use crate::reservation::{Access, GRANULARITY, Location, Physical, Properties, Reservation};
use crate::sharing;

/// The kind of every allocation.
pub(super) const PINNED: u32 = 1;
/// The one kind of handle that can be exported.
pub(super) const FILE_DESCRIPTOR: u32 = 1;
const ON_DEVICE: u32 = 1;

/// `CUmemAccessDesc` and `cudaMemAccessDesc`
#[repr(C)]
pub struct Grant {
    location: Location,
    flags: u32,
}

impl Device {
    pub(super) fn locate(&self, location: Location) -> Result<Gpu> {
        match location.kind {
            0 => Err(Code::InvalidValue.into()),
            ON_DEVICE => self.gpu(location.ordinal),
            _ => Err(unsupported("a pool or mapping of the host's memory")),
        }
    }

    /// # Safety
    ///
    /// `grants` is null or points to `count` of them.
    pub(super) unsafe fn grants(
        &self,
        grants: *const Grant,
        count: usize,
    ) -> Result<Vec<(Gpu, Access)>> {
        // SAFETY: the contract.
        let grants = unsafe { list(grants, count) }.iter();
        grants
            .map(|it| Ok((self.locate(it.location)?, Access::of(it.flags)?)))
            .collect()
    }
}

pub(super) fn check_handle_types(types: u32) -> Result {
    match types {
        0 | FILE_DESCRIPTOR => Ok(()),
        _ => Err(unsupported("a handle other than a file descriptor")),
    }
}

/// A descriptor of `file` for the program to own.
pub(super) fn export(file: &std::fs::File, out: Out<RawFd>, kind: u32) -> Result {
    Code::InvalidValue.unless(kind == FILE_DESCRIPTOR && out.is_some())?;
    let copy = file
        .try_clone()
        .map_err(|cause| Code::OutOfMemory.because(cause))?;
    give(out, copy.into_raw_fd())
}

impl Memory {
    /// The reservation that holds these bytes, which are about to change.
    fn reservation(&mut self, start: u64, bytes: usize) -> Result<(&mut Reservation, Range<u64>)> {
        self.repeats.forget();
        let range = start..start.saturating_add(bytes as u64);
        match self.allocations.range_mut(..=start).next_back() {
            Some((at, found)) if bytes > 0 && range.end <= at + found.bytes as u64 => {
                match &mut found.source {
                    Source::Reserved(reservation) => Ok((reservation, range)),
                    _ => Err(Code::InvalidValue.into()),
                }
            }
            _ => Err(Code::InvalidValue.into()),
        }
    }
}

fn is_whole(bytes: usize) -> bool {
    bytes > 0 && bytes.is_multiple_of(GRANULARITY)
}

api! { d;
    fn cuMemGetAllocationGranularity (out: Out<usize>, properties: Option<&Properties>, option: u32) {
        d.locate(properties.ok_or(Code::InvalidValue)?.location)?;
        give(out, GRANULARITY)
    }
    fn cuMemAddressReserve (out: Out<u64>, bytes: usize, alignment: usize, hint: u64, flags: u64) {
        Code::InvalidValue.unless(out.is_some() && is_whole(bytes) && (alignment == 0 || alignment.is_power_of_two()))?;
        let emulator = &mut ptx_streams::lock(&d.machine.emulator);
        give(out, d.memory.reserve(emulator, bytes, alignment.max(GRANULARITY))?)
    }
    fn cuMemAddressFree (start: u64, bytes: usize) {
        let is_empty = d.memory.reservation(start, bytes)?.0.mapped_bytes() == 0;
        Code::InvalidValue.unless(is_empty && d.memory.allocations.get(&start).is_some_and(|it| it.bytes == bytes))?;
        d.memory.remove(&mut ptx_streams::lock(&d.machine.emulator), start)
    }

    // Compression is a flag among the properties, and changes nothing that a program can see.
    fn cuMemCreate (out: Out<Handle>, bytes: usize, properties: Option<&Properties>, flags: u64) {
        let properties = *properties.ok_or(Code::InvalidValue)?;
        Code::InvalidValue.unless(is_whole(bytes) && properties.kind == PINNED)?;
        check_handle_types(properties.handle_types).and(d.locate(properties.location))?;
        d.memory.check_room(d.memory_bytes(), bytes)?;
        give(out, d.memory.physical.add(Physical { file: sharing::new_file(bytes)?, bytes, properties }))
    }
    fn cuMemRelease (memory: Handle) { Code::InvalidValue.unless(d.memory.physical.remove(memory).is_ok()) }
    fn cuMemGetAllocationPropertiesFromHandle (out: Out<Properties>, memory: Handle) { give(out, d.memory.physical.get(memory)?.properties) }
    fn cuMemExportToShareableHandle (out: Out<RawFd>, memory: Handle, kind: u32, flags: u64) {
        let memory = d.memory.physical.get(memory)?;
        Code::InvalidValue.unless(memory.properties.handle_types == kind)?;
        export(&memory.file, out, kind)
    }
    fn cuMemImportFromShareableHandle (out: Out<Handle>, descriptor: usize, kind: u32) {
        Code::InvalidValue.unless(kind == FILE_DESCRIPTOR)?;
        let file = sharing::reopen(std::process::id(), descriptor as RawFd)?;
        let bytes = file.metadata().map_err(|_| Code::InvalidValue)?.len() as usize;
        let properties = Properties { kind: PINNED, handle_types: kind, location: Location { kind: ON_DEVICE, ordinal: 0 }, rest: [0; 2] };
        give(out, d.memory.physical.add(Physical { file, bytes, properties }))
    }

    fn cuMemMap (start: u64, bytes: usize, offset: usize, memory: Handle, flags: u64) {
        Code::InvalidValue.unless(is_whole(bytes) && is_whole(start as usize))?;
        let physical = d.memory.physical.get(memory).map_err(|_| Code::InvalidValue)?;
        Code::NotSupported.unless(offset == 0 && bytes == physical.bytes)?;
        let file = physical.file.try_clone().map_err(|cause| Code::OutOfMemory.because(cause))?;
        let (reservation, range) = d.memory.reservation(start, bytes)?;
        reservation.map(&mut ptx_streams::lock(&d.machine.emulator), range, &file)
    }
    fn cuMemUnmap (start: u64, bytes: usize) {
        let (reservation, range) = d.memory.reservation(start, bytes)?;
        reservation.unmap(&mut ptx_streams::lock(&d.machine.emulator), range)
    }
    fn cuMemSetAccess (start: u64, bytes: usize, grants: *const Grant, count: usize) {
        // SAFETY: CUDA's contract.
        let grants = unsafe { d.grants(grants, count)? };
        let (reservation, range) = d.memory.reservation(start, bytes)?;
        grants.into_iter().try_for_each(|(gpu, access)| reservation.set_access(range.clone(), gpu, access))
    }
    fn cuMemGetAccess (out: Out<u64>, location: Option<&Location>, address: u64) {
        let gpu = d.locate(*location.ok_or(Code::InvalidValue)?)?;
        let (reservation, range) = d.memory.reservation(address, 1)?;
        give(out, reservation.access(&range, gpu).ok_or(Code::InvalidValue)? as u64)
    }
}
