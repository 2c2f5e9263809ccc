//! CUDA arrays: texels in a layout of the device's own.

use std::fmt;
use std::sync::Arc;

use ptx_texture::{Extent, Format, Image, Storage};

use super::{Texel, invalid};
use crate::bytes;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::gpu::texture::{self as gpu, Texels};
use crate::resource::{Held, Resource};
use crate::work::{Access, HostAddress, Transfer};

/// Texels that kernels reach only through a [`Texture`](super::Texture) or a
/// [`Surface`](super::Surface). Clones and [levels](Array::level) share them.
///
/// The host sees them dense: x changes first, and then y, z, the face, the layer and the level.
#[derive(Clone)]
#[doc(alias = "cudaArray", alias = "cudaMipmappedArray")]
pub struct Array {
    pub(super) resource: Arc<Resource>,
    pub(super) image: Image,
    /// Its address on the emulator. On a GPU, where it would start in a dense mipmap.
    pub(super) start: u64,
    /// The driver's handle.
    pub(super) texels: Option<Texels>,
}

impl Device {
    /// An array of zeros.
    pub fn array(&self, format: Format, extent: Extent) -> Result<Array> {
        let array = self.allocate_array(format, extent)?;
        if self.is_gpu() {
            array.copy_from(&bytes::zeros::<u8>(array.image.bytes() as usize)?)?;
        }
        Ok(array)
    }

    /// An array that holds a copy of `texels`.
    pub fn upload_array<T: Texel>(&self, extent: Extent, texels: &[T]) -> Result<Array> {
        let array = self.allocate_array(T::FORMAT, extent)?;
        array.copy_from(texels)?;
        Ok(array)
    }

    /// The texels are not set yet.
    fn allocate_array(&self, format: Format, extent: Extent) -> Result<Array> {
        let image = Image {
            format,
            extent,
            storage: Storage::Array,
        };
        image.check().map_err(|reason| invalid("array", reason))?;
        (self.context.lock()).refuse_capture(&self.stream, "an allocation")?;
        let (held, start, texels) = match self.stream() {
            Some(stream) => {
                let owned = gpu::Array::new(stream.context(), &image)?;
                let texels = Some(owned.texels);
                (Held::Other(Box::new(owned)), 0, texels)
            }
            None => {
                let start = self.stream.allocate(image.bytes() as usize)?;
                (Held::Memory(start..start + image.bytes()), start, None)
            }
        };
        Ok(Array {
            resource: Resource::new(self, held),
            image,
            start,
            texels,
        })
    }
}

impl Array {
    /// What each texel holds.
    pub fn format(&self) -> Format {
        self.image.format
    }

    /// How many texels it has.
    pub fn extent(&self) -> Extent {
        self.image.extent
    }

    /// The stream that allocated it.
    pub fn device(&self) -> &Device {
        &self.resource.home
    }

    /// One level of a mipmap, as an array that shares its texels.
    pub fn level(&self, level: u32) -> Result<Array> {
        let (extent, count) = (self.extent(), self.extent().level_count());
        if level >= count {
            return Err(Error::Invalid(format!(
                "an array of {count} levels has no level {level}"
            )));
        }
        let texels = self.texels.zip(self.device().stream());
        // SAFETY: the array is alive, and its level shares its owner.
        let texels =
            texels.map(|(texels, stream)| unsafe { texels.level(stream.context(), level) });
        Ok(Array {
            resource: self.resource.clone(),
            image: Image {
                extent: extent.level(level),
                ..self.image
            },
            start: self.start + self.image.level_offset(level),
            texels: texels.transpose()?,
        })
    }

    /// Replaces every texel, after the launches so far. Any type will do that fills the array.
    pub fn copy_from<T: Texel>(&self, texels: &[T]) -> Result<()> {
        let start = HostAddress(texels.as_ptr().cast_mut().cast());
        // SAFETY: the slice has that many bytes, which are only read.
        unsafe { self.transfer(start, size_of_val(texels), true) }
    }

    /// Waits for the launches so far, and copies the texels back, as any type that fills the array.
    pub fn to_vec<T: Texel>(&self) -> Result<Vec<T>> {
        let mut texels = bytes::zeros::<T>(self.image.bytes() as usize / size_of::<T>())?;
        let start = HostAddress(texels.as_mut_ptr().cast());
        // SAFETY: the vector has that many bytes, and any are valid.
        unsafe { self.transfer(start, size_of_val(&texels[..]), false)? };
        Ok(texels)
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        Access {
            slot: self.resource.slot,
            range: self.start..self.start + self.image.bytes(),
            writes,
        }
    }

    /// # Safety
    ///
    /// `bytes` at `host` can be read, or unless it `uploads` be written.
    unsafe fn transfer(&self, host: HostAddress, bytes: usize, uploads: bool) -> Result<()> {
        let (device, access, held) = (self.device(), self.access(uploads), self.image.bytes());
        if bytes as u64 != held {
            return Err(Error::Invalid(format!(
                "{bytes} bytes for an array of {held}"
            )));
        }
        let Some((texels, stream)) = self.texels.zip(device.stream()) else {
            let range = access.range.clone();
            let transfer = match uploads {
                true => Transfer::Upload {
                    from: host,
                    to: range,
                },
                false => Transfer::Download {
                    from: range,
                    to: host,
                },
            };
            // SAFETY: the caller's contract.
            return unsafe { device.transfer_now(&transfer, access) };
        };
        let (lent, mut state) = ([access], device.context.lock());
        state.refuse_capture(&device.stream, "a copy that the host waits for")?;
        state.order(&device.stream, &lent)?;
        // SAFETY: the caller's contract, and the host's end is borrowed until the wait is over.
        let queued = unsafe { texels.transfer(stream, &self.image, host, uploads) };
        state.note(&device.stream, &lent);
        drop(state);
        device.stream.synchronize().and(queued)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (format, extent, device) = (self.format(), self.extent(), self.device());
        write!(f, "an array of {format:?} and {extent:?} on {device}")
    }
}
