//! Allocating and freeing.

use std::mem::MaybeUninit;

use cudarc::runtime::sys::{
    cudaExtent, cudaMemLocation, cudaMemoryType, cudaPitchedPtr, cudaPointerAttributes,
};

use super::{Out, Parts, give};
use crate::context::current_gpu;
use crate::copy::check_range;
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::memory::{Kind, PITCH_BYTES};

impl Device {
    fn allocate(&mut self, out: Out<u64>, kind: Kind, bytes: usize) -> Result {
        Code::InvalidValue.unless(out.is_some())?;
        let Parts {
            mut emulator,
            memory,
            ..
        } = self.parts()?;
        give(out, memory.allocate(&mut emulator, kind, bytes)?)
    }

    pub(super) fn free(&mut self, kinds: &[Kind], address: u64) -> Result {
        let Parts {
            mut emulator,
            memory,
            ..
        } = self.parts()?;
        memory.free(&mut emulator, kinds, address)
    }

    /// Freeing outside a stream waits for the device.
    pub(super) fn wait_and_free(&mut self, kinds: &[Kind], address: u64) -> Result {
        self.streams.synchronize_all()?;
        self.free(kinds, address)
    }

    fn allocate_rows(
        &mut self,
        out: Out<u64>,
        pitch: Out<usize>,
        width: usize,
        rows: usize,
    ) -> Result {
        let padded = width
            .checked_next_multiple_of(PITCH_BYTES)
            .ok_or(Code::OutOfMemory)?;
        give(pitch, padded)?;
        self.allocate(out, Kind::Device, padded.saturating_mul(rows))
    }

    fn is_managed(&self, address: u64) -> Result {
        Code::InvalidValue.unless(
            self.memory
                .find(address)
                .is_some_and(|(_, it)| it.kind == Kind::Managed),
        )
    }
}

api! { d;
    fn cudaMalloc (out: Out<u64>, bytes: usize) { d.allocate(out, Kind::Device, bytes) }
    fn cuMemAlloc_v2 (out: Out<u64>, bytes: usize) {
        Code::InvalidValue.unless(bytes > 0)?;
        d.allocate(out, Kind::Device, bytes)
    }
    fn cudaMallocPitch (out: Out<u64>, pitch: Out<usize>, width: usize, rows: usize) { d.allocate_rows(out, pitch, width, rows) }
    fn cuMemAllocPitch_v2 (out: Out<u64>, pitch: Out<usize>, width: usize, rows: usize, element: u32) { d.allocate_rows(out, pitch, width, rows) }
    fn cudaMalloc3D (out: Out<cudaPitchedPtr>, sides: cudaExtent) {
        let (mut start, mut pitch) = (MaybeUninit::new(0), MaybeUninit::new(0));
        d.allocate_rows(Some(&mut start), Some(&mut pitch), sides.width, sides.height.saturating_mul(sides.depth))?;
        // SAFETY: both started with a value.
        let (ptr, pitch) = unsafe { (start.assume_init() as *mut _, pitch.assume_init()) };
        give(out, cudaPitchedPtr { ptr, pitch, xsize: sides.width, ysize: sides.height })
    }
    fn cuMemAllocManaged | cudaMallocManaged (out: Out<u64>, bytes: usize, flags: u32) { d.allocate(out, Kind::Managed, bytes) }
    fn cuMemFree_v2 | cudaFree (address: u64) { d.wait_and_free(&[Kind::Device, Kind::Managed], address) }

    fn cuMemAllocHost_v2 | cudaMallocHost (out: Out<u64>, bytes: usize) { d.allocate(out, Kind::Pinned, bytes) }
    fn cuMemHostAlloc | cudaHostAlloc (out: Out<u64>, bytes: usize, flags: u32) { d.allocate(out, Kind::Pinned, bytes) }
    fn cuMemFreeHost | cudaFreeHost (address: u64) { d.wait_and_free(&[Kind::Pinned], address) }
    fn cuMemHostRegister_v2 | cudaHostRegister (start: *mut u8, bytes: usize, flags: u32) {
        let Parts { mut emulator, memory, .. } = d.parts()?;
        // SAFETY: CUDA's contract.
        unsafe { memory.register(&mut emulator, start, bytes) }
    }
    fn cuMemHostUnregister | cudaHostUnregister (address: u64) {
        d.streams.synchronize_all()?;
        let Parts { mut emulator, memory, .. } = d.parts()?;
        memory.unregister(&mut emulator, address)
    }
    fn cuMemHostGetDevicePointer_v2 | cudaHostGetDevicePointer (out: Out<u64>, address: u64, flags: u32) {
        Code::InvalidValue.unless(d.memory.find(address).is_some_and(|(_, it)| it.kind != Kind::Device))?;
        give(out, d.memory.for_kernels(address))
    }

    // Managed memory never moves, so hints of where it should be change nothing.
    fn cuMemPrefetchAsync_v2 | cudaMemPrefetchAsync (address: u64, bytes: usize, to: cudaMemLocation, flags: u32, stream: Handle) {
        d.streams.resolve(stream).and(d.is_managed(address))
    }
    fn cuMemAdvise_v2 | cudaMemAdvise (address: u64) { d.is_managed(address) }
    fn cuStreamAttachMemAsync | cudaStreamAttachMemAsync (stream: Handle, address: u64) { d.streams.resolve(stream).and(d.is_managed(address)) }

    fn cuMemGetInfo_v2 | cudaMemGetInfo (free: Out<usize>, total: Out<usize>) {
        give(free, d.memory_bytes().saturating_sub(d.memory.used()))?;
        give(total, d.memory_bytes())
    }
    fn cuMemGetAddressRange_v2 (base: Out<u64>, bytes: Out<usize>, address: u64) {
        let (start, found) = d.memory.find(address).ok_or(Code::NotFound)?;
        let _either_may_be_null = (give(base, start), give(bytes, found.bytes));
        Ok(())
    }
    fn cudaPointerGetAttributes (out: Out<cudaPointerAttributes>, address: u64) {
        let is_variable = check_range(&d.parts()?.emulator, address, 1).is_ok();
        let kind = d.memory.find(address).map(|(_, it)| it.kind).or(is_variable.then_some(Kind::Device));
        let pointer = |is_valid: bool, address: u64| if is_valid { address as *mut _ } else { std::ptr::null_mut() };
        give(out, cudaPointerAttributes {
            type_: match kind {
                None => cudaMemoryType::cudaMemoryTypeUnregistered,
                Some(Kind::Pinned) => cudaMemoryType::cudaMemoryTypeHost,
                Some(Kind::Device) => cudaMemoryType::cudaMemoryTypeDevice,
                Some(Kind::Managed) => cudaMemoryType::cudaMemoryTypeManaged,
            },
            device: d.memory.find(address).map_or(if is_variable { current_gpu().0 as i32 } else { -2 }, |(_, it)| it.gpu.0 as i32),
            devicePointer: pointer(kind.is_some(), d.memory.for_kernels(address)),
            hostPointer: pointer(kind != Some(Kind::Device), address),
            reserved: [0; 8],
        })
    }
}
