//! Texture and surface objects.

use std::ffi::c_void;

use ptx_emu::texture::{AddressMode, Channel, Extent, Filter, Format, Image, Sampler, Storage};

use super::{Out, give};
use crate::array::{ChannelFormat, driver_format};
use crate::device::Device;
use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;

/// `cudaResourceDesc` or `CUDA_RESOURCE_DESC`, which differ only in how they give a format.
#[repr(C)]
pub struct Resource<F> {
    kind: u32,
    /// An array, a mipmap or an address. Only an address has the fields below.
    start: usize,
    format: F,
    /// The bytes of a row; or the width, the height and the pitch.
    sizes: [usize; 3],
}

/// `cudaTextureDesc`
#[repr(C)]
pub struct RuntimeSampler {
    address: [u32; 3],
    filter: u32,
    read_mode: u32,
    srgb: u32,
    border: [f32; 4],
    normalized: u32,
    anisotropy: u32,
    levels: Levels,
    exact_trilinear: u32,
    seamless: u32,
}

/// The start of `CUDA_TEXTURE_DESC`.
#[repr(C)]
pub struct DriverSampler {
    address: [u32; 3],
    filter: u32,
    flags: u32,
    anisotropy: u32,
    levels: Levels,
    border: [f32; 4],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Levels {
    filter: u32,
    bias: f32,
    clamp: [f32; 2],
}

const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const SRGB: u32 = 0x10;
const SEAMLESS_CUBEMAP: u32 = 0x40;

impl RuntimeSampler {
    fn for_driver(&self, format: Format) -> Result<DriverSampler> {
        let (channel, normalizes) = (format.channel, self.read_mode != 0);
        Code::InvalidNormalization.unless(!normalizes || channel.bytes() < 4)?;
        Code::InvalidFilter.unless(self.filter == 0 || normalizes || channel.is_float())?;
        let flags = [
            (!normalizes, READ_AS_INTEGER),
            (self.normalized != 0, NORMALIZED_COORDINATES),
            (self.srgb != 0, SRGB),
            (self.seamless != 0, SEAMLESS_CUBEMAP),
        ];
        Ok(DriverSampler {
            address: self.address,
            filter: self.filter,
            flags: flags
                .iter()
                .map(|&(holds, flag)| u32::from(holds) * flag)
                .sum(),
            anisotropy: self.anisotropy,
            levels: self.levels,
            border: self.border,
        })
    }
}

impl DriverSampler {
    fn sampler(&self, image: &Image) -> Result<Sampler> {
        let (channel, has) = (image.format.channel, |flag| self.flags & flag != 0);
        let refused = [
            (has(SRGB) && channel == Channel::U8, "an sRGB texture"),
            (
                has(SEAMLESS_CUBEMAP) && image.extent.geometry().is_cube(),
                "a seamless cubemap",
            ),
            (self.anisotropy > 1, "an anisotropic filter"),
        ];
        if let Some((_, what)) = refused.iter().find(|(holds, _)| *holds) {
            return Err(unsupported(what));
        }
        let filter = |number: u32| {
            [Filter::Point, Filter::Linear]
                .get(number as usize)
                .copied()
        };
        let [x, y, z] = self
            .address
            .map(|number| AddressMode::ALL.get(number as usize).copied());
        let sampler = || {
            Some(Sampler {
                address: [x?, y?, z?],
                filter: filter(self.filter)?,
                normalized_coordinates: has(NORMALIZED_COORDINATES),
                normalized_values: channel.is_normalizable() && !has(READ_AS_INTEGER),
                border: self.border,
                level_filter: filter(self.levels.filter)?,
                level_bias: self.levels.bias,
                level_clamp: self.levels.clamp,
            })
        };
        Ok(sampler().ok_or(Code::InvalidValue)?)
    }
}

impl Device {
    fn image<F>(
        &self,
        resource: Option<&Resource<F>>,
        format: fn(&F) -> Result<Format>,
    ) -> Result<(u64, Image)> {
        let resource = resource.ok_or(Code::InvalidValue)?;
        if let kind @ (0 | 1) = resource.kind {
            let array = self.array(Handle(resource.start), kind == 1)?;
            return Ok((array.address, array.image));
        }
        let (format, [first, height, pitch]) = (format(&resource.format)?, resource.sizes);
        format
            .check()
            .map_err(|why| Code::InvalidValue.because(why))?;
        let side = |side: usize| u32::try_from(side).unwrap_or(u32::MAX);
        let (extent, storage) = match resource.kind {
            2 => (Extent::d1(side(first / format.bytes())), Storage::Linear),
            3 => (
                Extent::d2(side(first), side(height)),
                Storage::Pitched(pitch as u64),
            ),
            _ => return Err(Code::InvalidValue.into()),
        };
        let address = self.memory.for_kernels(resource.start as u64);
        Ok((
            address,
            Image {
                format,
                extent,
                storage,
            },
        ))
    }

    fn add_texture(
        &mut self,
        out: Out<u64>,
        (address, image): (u64, Image),
        sampler: &DriverSampler,
        view: *const c_void,
    ) -> Result {
        if !view.is_null() {
            return Err(unsupported("a resource view"));
        }
        let sampler = sampler.sampler(&image)?;
        give(
            out,
            self.parts()?
                .emulator
                .create_texture(address, image, sampler)?,
        )
    }
}

api! { d;
    fn cudaCreateTextureObject (out: Out<u64>, resource: Option<&Resource<ChannelFormat>>, sampler: Option<&RuntimeSampler>, view: *const c_void) {
        let texels = d.image(resource, |channels| channels.format())?;
        d.add_texture(out, texels, &sampler.ok_or(Code::InvalidValue)?.for_driver(texels.1.format)?, view)
    }
    fn cuTexObjectCreate (out: Out<u64>, resource: Option<&Resource<[u32; 2]>>, sampler: Option<&DriverSampler>, view: *const c_void) {
        let texels = d.image(resource, |&[format, channels]| driver_format(format, channels))?;
        d.add_texture(out, texels, sampler.ok_or(Code::InvalidValue)?, view)
    }
    fn cuSurfObjectCreate | cudaCreateSurfaceObject (out: Out<u64>, resource: Option<&Resource<()>>) {
        let resource = resource.filter(|it| it.kind == 0).ok_or(Code::InvalidValue)?;
        let array = d.array(Handle(resource.start), false)?.clone();
        give(out, d.parts()?.emulator.create_surface(array.address, array.image)?)
    }
    fn cuTexObjectDestroy | cudaDestroyTextureObject | cuSurfObjectDestroy | cudaDestroySurfaceObject (handle: u64) {
        d.memory.repeats.forget();
        if handle == 0 { Ok(()) } else { Ok(d.parts()?.emulator.destroy_object(handle)?) }
    }
}
