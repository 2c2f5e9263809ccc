//! A GPU's arrays, and its texture and surface objects.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUaddress_mode, CUarray_format, CUfilter_mode};
use cudarc::driver::sys::{CUmemorytype, CUresourcetype};
use cudarc::driver::{CudaContext, CudaStream};
use ptx_texture::{AddressMode, Channel, Filter, Geometry, Image, Sampler, Storage};

use super::memory::in_context;
use crate::error::Result;
use crate::work::HostAddress;

/// Where texels are, in the driver's terms.
#[derive(Clone, Copy)]
pub enum Texels {
    Array(sys::CUarray),
    Mipmap(sys::CUmipmappedArray),
    Memory(u64),
}

// SAFETY: any thread can give the driver its handles.
unsafe impl Send for Texels {}
// SAFETY: as above.
unsafe impl Sync for Texels {}

fn channel_format(channel: Channel) -> CUarray_format {
    match channel {
        Channel::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::U32 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::I8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        Channel::I16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        Channel::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        Channel::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        Channel::F32 => CUarray_format::CU_AD_FORMAT_FLOAT,
    }
}

/// The width, the height, and the depth or slices of a level.
fn sides(image: &Image, level: u32) -> [usize; 3] {
    let [width, height, depth] = image.extent.level_size(level);
    [width, height, depth * image.extent.slices()].map(|side| side as usize)
}

/// Owns an array or a mipmap.
pub struct Array {
    context: Arc<CudaContext>,
    pub texels: Texels,
}

impl Array {
    pub fn new(context: &Arc<CudaContext>, image: &Image) -> Result<Self> {
        let (extent, [width, height, depth]) = (image.extent, sides(image, 0));
        let geometry = extent.geometry();
        let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
        let description = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: if geometry.rank() > 1 { height } else { 0 },
            Depth: match geometry {
                Geometry::D1 | Geometry::D2 => 0,
                _ => depth,
            },
            Format: channel_format(image.format.channel),
            NumChannels: image.format.channels as u32,
            Flags: flag(geometry.is_layered(), sys::CUDA_ARRAY3D_LAYERED)
                | flag(geometry.is_cube(), sys::CUDA_ARRAY3D_CUBEMAP)
                | flag(extent.fits_surface(), sys::CUDA_ARRAY3D_SURFACE_LDST),
        };
        context.bind_to_thread()?;
        let (mut array, mut mipmap) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the driver reads the description, and writes the handle.
        let texels = unsafe {
            if extent.is_mipmapped() {
                sys::cuMipmappedArrayCreate(&mut mipmap, &description, extent.level_count())
                    .result()?;
                Texels::Mipmap(mipmap)
            } else {
                sys::cuArray3DCreate_v2(&mut array, &description).result()?;
                Texels::Array(array)
            }
        };
        let context = context.clone();
        Ok(Array { context, texels })
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for every use.
        let destroy = || unsafe {
            match self.texels {
                Texels::Array(array) => sys::cuArrayDestroy(array).result(),
                Texels::Mipmap(mipmap) => sys::cuMipmappedArrayDestroy(mipmap).result(),
                Texels::Memory(_) => Ok(()),
            }
        };
        self.context.record_err(in_context(&self.context, destroy));
    }
}

impl Texels {
    /// One level of a mipmap, which lives as long as that does. Anything else is its own only level.
    ///
    /// # Safety
    ///
    /// The texels are alive, in this context.
    pub unsafe fn level(self, context: &CudaContext, level: u32) -> Result<Self> {
        let Texels::Mipmap(mipmap) = self else {
            return Ok(self);
        };
        context.bind_to_thread()?;
        let mut array = ptr::null_mut();
        // SAFETY: the caller's contract.
        unsafe { sys::cuMipmappedArrayGetLevel(&mut array, mipmap, level) }.result()?;
        Ok(Texels::Array(array))
    }

    /// Queues a copy of every level from the host, or to it.
    ///
    /// # Safety
    ///
    /// The texels are an array of `image`. It and as many bytes at `host` stay alive, and free of
    /// conflicts, until the copy has ended.
    pub unsafe fn transfer(
        self,
        stream: &CudaStream,
        image: &Image,
        host: HostAddress,
        uploads: bool,
    ) -> Result<()> {
        stream.context().bind_to_thread()?;
        let (mut from, mut to) = (
            CUmemorytype::CU_MEMORYTYPE_HOST,
            CUmemorytype::CU_MEMORYTYPE_ARRAY,
        );
        if !uploads {
            (from, to) = (to, from);
        }
        for level in 0..image.extent.level_count() {
            // SAFETY: the caller's contract.
            let Texels::Array(array) = (unsafe { self.level(stream.context(), level)? }) else {
                unreachable!("the texels are an array");
            };
            let ([_, height, depth], pitch) = (sides(image, level), image.pitch(level) as usize);
            let start = host.0.wrapping_add(image.level_offset(level) as usize);
            // The type of each end says which of its fields count.
            let copy = sys::CUDA_MEMCPY3D {
                srcXInBytes: 0,
                srcY: 0,
                srcZ: 0,
                srcLOD: 0,
                srcMemoryType: from,
                srcHost: start.cast(),
                srcDevice: 0,
                srcArray: array,
                reserved0: ptr::null_mut(),
                srcPitch: pitch,
                srcHeight: height,
                dstXInBytes: 0,
                dstY: 0,
                dstZ: 0,
                dstLOD: 0,
                dstMemoryType: to,
                dstHost: start.cast(),
                dstDevice: 0,
                dstArray: array,
                reserved1: ptr::null_mut(),
                dstPitch: pitch,
                dstHeight: height,
                WidthInBytes: pitch,
                Height: height,
                Depth: depth,
            };
            // SAFETY: the caller's contract.
            unsafe { sys::cuMemcpy3DAsync_v2(&copy, stream.cu_stream()) }.result()?;
        }
        Ok(())
    }

    fn describe(self, image: &Image) -> sys::CUDA_RESOURCE_DESC {
        // SAFETY: the union holds only numbers and pointers.
        let mut res: sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1 = unsafe { std::mem::zeroed() };
        let (format, channels) = (
            channel_format(image.format.channel),
            image.format.channels as u32,
        );
        let kind = match (self, image.storage) {
            (Texels::Array(array), _) => {
                res.array.hArray = array;
                CUresourcetype::CU_RESOURCE_TYPE_ARRAY
            }
            (Texels::Mipmap(mipmap), _) => {
                res.mipmap.hMipmappedArray = mipmap;
                CUresourcetype::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY
            }
            (Texels::Memory(address), Storage::Pitched(pitch)) => {
                (res.pitch2D.devPtr, res.pitch2D.pitchInBytes) = (address, pitch as usize);
                (res.pitch2D.format, res.pitch2D.numChannels) = (format, channels);
                [res.pitch2D.width, res.pitch2D.height, _] = sides(image, 0);
                CUresourcetype::CU_RESOURCE_TYPE_PITCH2D
            }
            (Texels::Memory(address), _) => {
                (res.linear.devPtr, res.linear.sizeInBytes) = (address, image.bytes() as usize);
                (res.linear.format, res.linear.numChannels) = (format, channels);
                CUresourcetype::CU_RESOURCE_TYPE_LINEAR
            }
        };
        sys::CUDA_RESOURCE_DESC {
            resType: kind,
            res,
            flags: 0,
        }
    }
}

fn describe_sampler(sampler: &Sampler, image: &Image) -> sys::CUDA_TEXTURE_DESC {
    let filter = |filter| match filter {
        Filter::Point => CUfilter_mode::CU_TR_FILTER_MODE_POINT,
        Filter::Linear => CUfilter_mode::CU_TR_FILTER_MODE_LINEAR,
    };
    let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
    sys::CUDA_TEXTURE_DESC {
        addressMode: sampler.address.map(|mode| match mode {
            AddressMode::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
            AddressMode::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
            AddressMode::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
            AddressMode::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
        }),
        filterMode: filter(sampler.filter),
        flags: flag(
            sampler.result(image.format) != Channel::F32,
            sys::CU_TRSF_READ_AS_INTEGER,
        ) | flag(
            sampler.normalized_coordinates,
            sys::CU_TRSF_NORMALIZED_COORDINATES,
        ),
        maxAnisotropy: 0,
        mipmapFilterMode: filter(sampler.level_filter),
        mipmapLevelBias: sampler.level_bias,
        minMipmapLevelClamp: sampler.level_clamp[0],
        maxMipmapLevelClamp: sampler.level_clamp[1],
        borderColor: sampler.border,
        reserved: [0; 12],
    }
}

/// Owns a texture or surface object.
pub struct Object {
    context: Arc<CudaContext>,
    pub handle: u64,
    is_surface: bool,
}

impl Object {
    /// A texture, or with no sampler a surface.
    ///
    /// # Safety
    ///
    /// The texels hold `image`, are of this context, and outlive the object.
    pub unsafe fn new(
        context: &Arc<CudaContext>,
        texels: Texels,
        image: &Image,
        sampler: Option<Sampler>,
    ) -> Result<Self> {
        context.bind_to_thread()?;
        let (resource, mut handle) = (texels.describe(image), 0);
        // SAFETY: the caller's contract.
        unsafe {
            match sampler.map(|sampler| describe_sampler(&sampler, image)) {
                Some(sampler) => {
                    sys::cuTexObjectCreate(&mut handle, &resource, &sampler, ptr::null())
                }
                None => sys::cuSurfObjectCreate(&mut handle, &resource),
            }
        }
        .result()?;
        Ok(Object {
            context: context.clone(),
            handle,
            is_surface: sampler.is_none(),
        })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for every use.
        let destroy = || unsafe {
            match self.is_surface {
                true => sys::cuSurfObjectDestroy(self.handle).result(),
                false => sys::cuTexObjectDestroy(self.handle).result(),
            }
        };
        self.context.record_err(in_context(&self.context, destroy));
    }
}
