//! Virtual memory: addresses that a program reserves, and the physical memory that it maps there.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;

use ptx_emu::Emulator;

use crate::context::Gpu;
use crate::error::{Code, Result};
use crate::sharing::Region;

/// What sizes and addresses are multiples of.
pub const GRANULARITY: usize = 2 << 20;

/// The most that one allocation of the emulator can span.
pub const MOST_BYTES: usize = 32 << 30;

/// `CUmemAllocationProp`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    pub kind: u32,
    pub handle_types: u32,
    pub location: Location,
    pub rest: [u64; 2],
}

/// `CUmemLocation` and `cudaMemLocation`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub ordinal: i32,
}

/// What `cuMemCreate` makes.
pub struct Physical {
    pub file: File,
    pub bytes: usize,
    pub properties: Properties,
}

/// The numbers are CUDA's.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Access {
    #[default]
    None = 0,
    Read = 1,
    ReadWrite = 3,
}

impl Access {
    pub fn of(flags: u32) -> Result<Self> {
        let mut all = [Access::None, Access::Read, Access::ReadWrite].into_iter();
        Ok(all
            .find(|&it| it as u32 == flags)
            .ok_or(Code::InvalidValue)?)
    }
}

struct Mapping {
    end: u64,
    access: BTreeMap<Gpu, Access>,
}

/// One allocation of the emulator, which ends where its last mapping does.
pub struct Reservation {
    /// Where that allocation starts. The program's addresses start later, at their alignment.
    pub base: u64,
    region: Region,
    mappings: BTreeMap<u64, Mapping>,
}

impl Reservation {
    pub fn new(base: u64, end: u64) -> Result<Self> {
        Ok(Reservation {
            base,
            region: Region::new((end - base) as usize)?,
            mappings: BTreeMap::new(),
        })
    }

    pub fn mapped_bytes(&self) -> usize {
        (self.mappings.iter())
            .map(|(start, it)| (it.end - start) as usize)
            .sum()
    }

    /// `range` lies within the reservation.
    pub fn map(&mut self, emulator: &mut Emulator, range: Range<u64>, file: &File) -> Result {
        let before = self.mappings.range(..range.end).next_back();
        Code::InvalidValue.unless(before.is_none_or(|(_, it)| it.end <= range.start))?;
        let (end, access) = (range.end, BTreeMap::new());
        self.place(&range, Some(file))?;
        self.mappings.insert(range.start, Mapping { end, access });
        self.lend(emulator)
    }

    pub fn unmap(&mut self, emulator: &mut Emulator, range: Range<u64>) -> Result {
        self.check_whole(&range)?;
        self.place(&range, None)?;
        self.mappings.retain(|start, _| !range.contains(start));
        self.lend(emulator)
    }

    pub fn set_access(&mut self, range: Range<u64>, gpu: Gpu, access: Access) -> Result {
        self.check_whole(&range)?;
        for (_, mapping) in self.mappings.range_mut(range) {
            mapping.access.insert(gpu, access);
        }
        Ok(())
    }

    /// The least that `gpu` may do with any of these bytes, or nothing if some are not mapped.
    pub fn access(&self, range: &Range<u64>, gpu: Gpu) -> Option<Access> {
        let (mut at, mut least) = (range.start, Access::ReadWrite);
        while at < range.end {
            let (_, mapping) = self.mappings.range(..=at).next_back()?;
            let access = mapping.access.get(&gpu).copied().unwrap_or_default();
            least = if access < least { access } else { least };
            at = Some(mapping.end).filter(|&end| end > at)?;
        }
        Some(least)
    }

    /// Fails unless `range` consists of whole mappings.
    fn check_whole(&self, range: &Range<u64>) -> Result {
        let mut within = self.mappings.range(range.clone());
        let end = within.try_fold(range.start, |at, (&start, it)| {
            (start == at).then_some(it.end)
        });
        Code::InvalidValue.unless(end == Some(range.end))
    }

    fn place(&self, range: &Range<u64>, file: Option<&File>) -> Result {
        let (offset, bytes) = (range.start - self.base, range.end - range.start);
        self.region.place(offset as usize, bytes as usize, file)
    }

    fn lend(&self, emulator: &mut Emulator) -> Result {
        let end = self.mappings.values().last().map_or(self.base, |it| it.end);
        // SAFETY: `Memory::remove` frees the emulator's allocation before it drops the region.
        Ok(unsafe { emulator.map(self.base, self.region.start(), (end - self.base) as usize)? })
    }
}
