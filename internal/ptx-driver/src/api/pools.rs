//! Pools, and allocating and freeing in a stream.

use std::os::fd::RawFd;

use super::virtual_memory::{FILE_DESCRIPTOR, Grant, PINNED, check_handle_types, export};
use super::{Out, Parts, give};
use crate::context::current_gpu;
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::memory::{Kind, Source};
use crate::pool::Pool;
use crate::reservation::{Access, Location};
use crate::sharing::{self, Ticket};
use crate::work::Work;

/// `CUmemPoolProps` and `cudaMemPoolProps`
#[repr(C)]
pub struct PoolProperties {
    kind: u32,
    handle_types: u32,
    pub location: Location,
    rest: [u64; 9],
}

// The attributes of a pool. Those below are switches of four bytes, and the rest have eight.
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED: u32 = 5;
const MOST_RESERVED: u32 = 6;
const USED: u32 = 7;
const MOST_USED: u32 = 8;

impl Device {
    fn pool(&mut self, pool: Handle) -> Result<&mut Pool> {
        let found = self.memory.pools.all.get_mut(pool).ok();
        Ok(found
            .filter(|it| !it.is_destroyed)
            .ok_or(Code::InvalidValue)?)
    }

    fn pool_identity(&mut self, pool: Handle) -> Result<u64> {
        sharing::identity(self.pool(pool)?.file.as_ref().ok_or(Code::InvalidValue)?)
    }

    fn used_of(&self, pool: Handle) -> usize {
        let all = self.memory.allocations.values();
        all.filter(|it| matches!(it.source, Source::Pool(own) if own == pool))
            .map(|it| it.bytes)
            .sum()
    }

    fn allocate_in(&mut self, out: Out<u64>, bytes: usize, pool: Handle, stream: Handle) -> Result {
        Code::InvalidValue.unless(out.is_some())?;
        let &mut Pool { gpu, ref peers, .. } = self.pool(pool)?;
        let peers = peers.clone();
        if bytes > 0 && self.streams.capture_status(stream)?.is_some() {
            let Parts {
                mut emulator,
                memory,
                ..
            } = self.parts()?;
            let address = memory.allocate_for_graph(&mut emulator, gpu, peers, bytes)?;
            drop(emulator);
            give(out, *address)?;
            return self.queue(stream, Work::Allocate(address));
        }
        let Parts {
            mut emulator,
            memory,
            ..
        } = self.parts()?;
        give(
            out,
            memory.allocate_on(&mut emulator, gpu, Kind::Device, Source::Pool(pool), bytes)?,
        )?;
        drop(emulator);
        let (used, pool) = (self.used_of(pool), self.pool(pool)?);
        Ok(pool.most_used = pool.most_used.max(used))
    }
}

api! { d;
    fn cuMemAllocAsync | cudaMallocAsync (out: Out<u64>, bytes: usize, stream: Handle) {
        let pool = d.memory.pools.current_of(d.streams.gpu_of(stream)?);
        d.allocate_in(out, bytes, pool, stream)
    }
    fn cuMemAllocFromPoolAsync | cudaMallocFromPoolAsync (out: Out<u64>, bytes: usize, pool: Handle, stream: Handle) {
        d.allocate_in(out, bytes, pool, stream)
    }
    fn cuMemFreeAsync | cudaFreeAsync (address: u64, stream: Handle) {
        if d.streams.capture_status(stream)?.is_some() {
            return d.free_node(address).and_then(|work| d.queue(stream, work));
        }
        if let Some(found) = d.memory.allocations.get(&address)
            && let Err(race) = d.machine.check_free(&*d.streams.timeline(stream)?, address..address + found.bytes as u64)
        {
            d.fail(race);
        }
        d.free(&[Kind::Device], address)
    }

    fn cuDeviceGetDefaultMemPool | cudaDeviceGetDefaultMemPool (out: Out<Handle>, device: i32) { give(out, d.memory.pools.default_of(d.gpu(device)?)) }
    fn cuDeviceGetMemPool | cudaDeviceGetMemPool (out: Out<Handle>, device: i32) { give(out, d.memory.pools.current_of(d.gpu(device)?)) }
    fn cuDeviceSetMemPool | cudaDeviceSetMemPool (device: i32, pool: Handle) {
        let gpu = d.gpu(device)?;
        Code::InvalidValue.unless(d.pool(pool)?.gpu == gpu)?;
        d.memory.pools.chosen.insert(gpu, pool);
        Ok(())
    }
    fn cuMemPoolCreate | cudaMemPoolCreate (out: Out<Handle>, properties: Option<&PoolProperties>) {
        let properties = properties.filter(|it| it.kind == PINNED).ok_or(Code::InvalidValue)?;
        check_handle_types(properties.handle_types)?;
        let file = (properties.handle_types != 0).then(|| sharing::new_file(0)).transpose()?;
        let gpu = d.locate(properties.location)?;
        give(out, d.memory.pools.all.add(Pool { gpu, file, ..Pool::default() }))
    }
    fn cuMemPoolDestroy | cudaMemPoolDestroy (pool: Handle) {
        let gpu = d.pool(pool)?.gpu;
        Code::InvalidValue.unless(pool != d.memory.pools.default_of(gpu))?;
        d.memory.pools.chosen.retain(|_, chosen| *chosen != pool);
        let pool = d.pool(pool)?;
        Ok((pool.is_destroyed, pool.file) = (true, None))
    }
    fn cuMemPoolTrimTo | cudaMemPoolTrimTo (pool: Handle) { d.pool(pool).map(drop) }

    fn cuMemPoolSetAttribute | cudaMemPoolSetAttribute (pool: Handle, attribute: u32, value: *const u64) {
        Code::InvalidValue.unless(!value.is_null())?;
        let (used, pool) = (d.used_of(pool), d.pool(pool)?);
        // SAFETY: CUDA's contract.
        let value = match attribute {
            1..RELEASE_THRESHOLD => unsafe { *value.cast::<u32>() }.into(),
            RELEASE_THRESHOLD => unsafe { *value },
            MOST_RESERVED | MOST_USED => return Ok(pool.most_used = used),
            _ => return Err(Code::InvalidValue.into()),
        };
        pool.settings.insert(attribute, value);
        Ok(())
    }
    fn cuMemPoolGetAttribute | cudaMemPoolGetAttribute (pool: Handle, attribute: u32, out: *mut u64) {
        Code::InvalidValue.unless(!out.is_null())?;
        let (used, pool) = (d.used_of(pool), d.pool(pool)?);
        let setting = pool.settings.get(&attribute).copied();
        // SAFETY: CUDA's contract.
        Ok(match attribute {
            1..RELEASE_THRESHOLD => unsafe { *out.cast() = setting.unwrap_or(1) as u32 },
            RELEASE_THRESHOLD => unsafe { *out = setting.unwrap_or(0) },
            RESERVED | USED => unsafe { *out = used as u64 },
            MOST_RESERVED | MOST_USED => unsafe { *out = pool.most_used as u64 },
            _ => return Err(Code::InvalidValue.into()),
        })
    }
    fn cuMemPoolSetAccess | cudaMemPoolSetAccess (pool: Handle, grants: *const Grant, count: usize) {
        // SAFETY: CUDA's contract.
        for (gpu, access) in unsafe { d.grants(grants, count)? } {
            let peers = &mut d.pool(pool)?.peers;
            if access == Access::None { peers.remove(&gpu) } else { peers.insert(gpu) };
        }
        Ok(())
    }
    fn cuMemPoolGetAccess | cudaMemPoolGetAccess (out: Out<u32>, pool: Handle, location: Option<&Location>) {
        let (gpu, pool) = (d.locate(*location.ok_or(Code::InvalidValue)?)?, d.pool(pool)?);
        give(out, if gpu == pool.gpu || pool.peers.contains(&gpu) { Access::ReadWrite } else { Access::None } as u32)
    }

    fn cuMemPoolExportToShareableHandle | cudaMemPoolExportToShareableHandle (out: Out<RawFd>, pool: Handle, kind: u32) {
        export(d.pool(pool)?.file.as_ref().ok_or(Code::InvalidValue)?, out, kind)
    }
    fn cuMemPoolImportFromShareableHandle | cudaMemPoolImportFromShareableHandle (out: Out<Handle>, descriptor: usize, kind: u32) {
        Code::InvalidValue.unless(kind == FILE_DESCRIPTOR)?;
        let file = Some(sharing::reopen(std::process::id(), descriptor as RawFd)?);
        give(out, d.memory.pools.all.add(Pool { gpu: current_gpu(), file, ..Pool::default() }))
    }
    fn cuMemPoolExportPointer | cudaMemPoolExportPointer (out: Out<Ticket>, address: u64) {
        let Some(&Source::Pool(pool)) = d.memory.allocations.get(&address).map(|it| &it.source) else {
            return Err(Code::InvalidValue.into());
        };
        d.pool_identity(pool).and_then(|pool| d.export_memory(out, address, pool))
    }
    fn cuMemPoolImportPointer | cudaMemPoolImportPointer (out: Out<u64>, pool: Handle, ticket: Option<&Ticket>) {
        let ticket = *ticket.ok_or(Code::InvalidValue)?;
        Code::InvalidValue.unless(ticket.pool == d.pool_identity(pool)?)?;
        let gpu = d.pool(pool)?.gpu;
        d.import_memory(out, ticket, gpu, Source::Pool(pool))
    }
}
