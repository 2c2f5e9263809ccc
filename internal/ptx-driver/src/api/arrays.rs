//! Making and freeing arrays.

use ptx_emu::texture::{Format, Image};

use super::{Out, Parts, give};
use crate::array::{self, Array, ChannelFormat, driver_format};
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::memory::Kind;

/// `cudaExtent`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sides([usize; 3]);

/// `CUDA_ARRAY_DESCRIPTOR`
#[repr(C)]
pub struct Flat {
    sides: [usize; 2],
    format: u32,
    channels: u32,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[repr(C)]
pub struct Description {
    sides: [usize; 3],
    format: u32,
    channels: u32,
    flags: u32,
}

impl Device {
    fn add_array(
        &mut self,
        out: Out<Handle>,
        format: Format,
        sides: [usize; 3],
        flags: u32,
        levels: Option<u32>,
    ) -> Result {
        Code::InvalidValue.unless(out.is_some())?;
        let image = array::image(format, sides, flags, levels)?;
        let Parts {
            mut emulator,
            memory,
            ..
        } = self.parts()?;
        let address = memory.allocate(&mut emulator, Kind::Device, image.bytes() as usize)?;
        drop(emulator);
        let mut array = Array {
            address,
            image,
            sides,
            flags,
            levels: Vec::new(),
            is_level: false,
        };
        let levels = (0..levels.map_or(0, |_| image.extent.level_count())).map(|level| {
            let extent = image.extent.level(level);
            let mut sides = sides;
            for (side, size) in sides
                .iter_mut()
                .zip(extent.level_size(0))
                .take(extent.geometry().rank())
            {
                *side = size as usize;
            }
            self.arrays.add(Array {
                address: address + image.level_offset(level),
                image: Image { extent, ..image },
                sides,
                is_level: true,
                ..array.clone()
            })
        });
        array.levels = levels.collect();
        give(out, self.arrays.add(array))
    }

    fn add_described(
        &mut self,
        out: Out<Handle>,
        it: Option<&Description>,
        levels: Option<u32>,
    ) -> Result {
        let it = it.ok_or(Code::InvalidValue)?;
        self.add_array(
            out,
            driver_format(it.format, it.channels)?,
            it.sides,
            it.flags,
            levels,
        )
    }

    /// An array, or a mipmap, by a handle that must be of that kind.
    pub(super) fn array(&self, handle: Handle, is_mipmap: bool) -> Result<&Array> {
        let array = self.arrays.get(handle)?;
        Code::InvalidHandle.unless(array.image.extent.is_mipmapped() == is_mipmap)?;
        Ok(array)
    }

    fn free_array(&mut self, handle: Handle, is_mipmap: bool) -> Result {
        Code::InvalidValue.unless(!self.array(handle, is_mipmap)?.is_level)?;
        let array = self.arrays.remove(handle)?;
        self.arrays
            .0
            .retain(|handle, _| !array.levels.contains(handle));
        self.wait_and_free(&[Kind::Device], array.address)
    }
}

fn format(channels: Option<&ChannelFormat>) -> Result<Format> {
    channels.ok_or(Code::InvalidValue)?.format()
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaCreateChannelDesc(
    x: i32,
    y: i32,
    z: i32,
    w: i32,
    kind: u32,
) -> ChannelFormat {
    let bits = [x, y, z, w];
    ChannelFormat { bits, kind }
}

api! { d;
    fn cudaMallocArray (out: Out<Handle>, channels: Option<&ChannelFormat>, width: usize, height: usize, flags: u32) {
        d.add_array(out, format(channels)?, [width, height, 0], flags, None)
    }
    fn cudaMalloc3DArray (out: Out<Handle>, channels: Option<&ChannelFormat>, sides: Sides, flags: u32) {
        d.add_array(out, format(channels)?, sides.0, flags, None)
    }
    fn cudaMallocMipmappedArray (out: Out<Handle>, channels: Option<&ChannelFormat>, sides: Sides, levels: u32, flags: u32) {
        d.add_array(out, format(channels)?, sides.0, flags, Some(levels))
    }
    fn cuArrayCreate_v2 (out: Out<Handle>, it: Option<&Flat>) {
        let &Flat { sides: [width, height], format, channels } = it.ok_or(Code::InvalidValue)?;
        d.add_array(out, driver_format(format, channels)?, [width, height, 0], 0, None)
    }
    fn cuArray3DCreate_v2 (out: Out<Handle>, it: Option<&Description>) { d.add_described(out, it, None) }
    fn cuMipmappedArrayCreate (out: Out<Handle>, it: Option<&Description>, levels: u32) { d.add_described(out, it, Some(levels)) }
    fn cuMipmappedArrayGetLevel | cudaGetMipmappedArrayLevel (out: Out<Handle>, mipmap: Handle, level: u32) {
        give(out, *d.array(mipmap, true)?.levels.get(level as usize).ok_or(Code::InvalidValue)?)
    }

    fn cuArrayDestroy (array: Handle) { d.free_array(array, false) }
    fn cuMipmappedArrayDestroy (mipmap: Handle) { d.free_array(mipmap, true) }
    fn cudaFreeArray (array: Handle) { if array == Handle::NULL { Ok(()) } else { d.free_array(array, false) } }
    fn cudaFreeMipmappedArray (mipmap: Handle) { if mipmap == Handle::NULL { Ok(()) } else { d.free_array(mipmap, true) } }

    fn cudaGetChannelDesc (out: Out<ChannelFormat>, array: Handle) { give(out, ChannelFormat::of(d.array(array, false)?.image.format)) }
    fn cudaArrayGetInfo (channels: Out<ChannelFormat>, sides: Out<Sides>, flags: Out<u32>, array: Handle) {
        let array = d.array(array, false)?;
        // Each may be null.
        let _ = (give(channels, ChannelFormat::of(array.image.format)), give(sides, Sides(array.sides)), give(flags, array.flags));
        Ok(())
    }
}
