//! Texture and surface objects.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use ptx_texture::{ALIGNMENT, Extent, Image, Sampler, Storage};

use super::{Array, Texel, invalid};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::gpu::texture::{self as gpu, Texels};
use crate::resource::{Held, Resource};
use crate::stream::Backend;
use crate::work::Access;

/// A texture object: texels and a [`Sampler`]. It is destroyed once its last clone has been dropped
/// and the device is done with it.
#[derive(Clone)]
#[doc(alias = "cudaTextureObject_t")]
pub struct Texture {
    pub(super) object: Object,
    pub(super) sampler: Sampler,
}

/// A surface object, through which kernels read and write an [`Array`]. It is destroyed once its last
/// clone has been dropped and the device is done with it.
#[derive(Clone)]
#[doc(alias = "cudaSurfaceObject_t")]
pub struct Surface(pub(super) Object);

#[derive(Clone)]
pub(super) struct Object {
    /// It owns the device's object, and shares in the texels.
    pub resource: Arc<Resource>,
    pub handle: u64,
    pub image: Image,
    /// What a launch does to the texels.
    pub access: Access,
}

impl Object {
    /// A texture, or with no sampler a surface. `texels` are those of `owner` that `access` names.
    fn new(
        owner: &Arc<Resource>,
        access: Access,
        texels: Option<Texels>,
        image: Image,
        sampler: Option<Sampler>,
    ) -> Result<Self> {
        let (device, address) = (&owner.home, access.range.start);
        let (handle, object): (_, Box<dyn Any + Send + Sync>) = match &device.stream.backend {
            Backend::Gpu(stream) => {
                let texels = texels.unwrap_or(Texels::Memory(address));
                // SAFETY: the object is dropped before the owner of its texels.
                let object =
                    unsafe { gpu::Object::new(stream.context(), texels, &image, sampler)? };
                (object.handle, Box::new(object))
            }
            #[cfg(feature = "emulator")]
            Backend::Emulator(machine) => {
                let object = crate::emulated::Object::new(machine, address, image, sampler)?;
                (object.handle, Box::new(object))
            }
        };
        Ok(Object {
            resource: Resource::new(device, Held::Other(Box::new((object, owner.clone())))),
            handle,
            image,
            access,
        })
    }
}

impl Array {
    /// A texture that reads this array.
    pub fn texture(&self, sampler: Sampler) -> Result<Texture> {
        (sampler.check(&self.image)).map_err(|reason| invalid("texture", reason))?;
        let object = Object::new(
            &self.resource,
            self.access(false),
            self.texels,
            self.image,
            Some(sampler),
        )?;
        Ok(Texture { object, sampler })
    }

    /// A surface of this array. For a mipmap, take a [level](Array::level) first.
    pub fn surface(&self) -> Result<Surface> {
        (self.image.check_surface()).map_err(|reason| invalid("surface", reason))?;
        Object::new(
            &self.resource,
            self.access(true),
            self.texels,
            self.image,
            None,
        )
        .map(Surface)
    }
}

/// A texture of a buffer sees what is written to the buffer between launches. The buffer must start
/// at a multiple of 512 bytes, as a new one does.
impl<T: Texel> Buffer<T> {
    /// A row of all its elements, which kernels can only fetch by index.
    pub fn texture(&self, sampler: Sampler) -> Result<Texture> {
        let width = u32::try_from(self.len()).unwrap_or(u32::MAX);
        self.texture_of(Extent::d1(width), Storage::Linear, sampler)
    }

    /// A rectangle whose rows start `pitch` elements apart, which makes a multiple of 32 bytes.
    pub fn texture_2d(
        &self,
        [width, height]: [u32; 2],
        pitch: usize,
        sampler: Sampler,
    ) -> Result<Texture> {
        let storage = Storage::Pitched(pitch.saturating_mul(size_of::<T>()) as u64);
        self.texture_of(Extent::d2(width, height), storage, sampler)
    }

    fn texture_of(&self, extent: Extent, storage: Storage, sampler: Sampler) -> Result<Texture> {
        let image = Image {
            format: T::FORMAT,
            extent,
            storage,
        };
        let refuse = |reason| Err(invalid("texture", reason));
        sampler.check(&image).or_else(refuse)?;
        let (needed, held) = (image.bytes(), self.len() * size_of::<T>());
        if needed > held as u64 {
            refuse(format!("it has {needed} bytes, and the buffer only {held}"))?;
        }
        if !self.address().is_multiple_of(ALIGNMENT) {
            refuse(format!("its address must be a multiple of {ALIGNMENT}"))?;
        }
        if self.resource.is_borrowed() {
            refuse("it could outlive memory that another allocator owns".into())?;
        }
        let object = Object::new(
            &self.resource,
            self.access(false),
            None,
            image,
            Some(sampler),
        )?;
        Ok(Texture { object, sampler })
    }
}

impl Texture {
    /// Its `cudaTextureObject_t`. A launch that is given only this number neither keeps the
    /// texture alive nor is ordered with other streams' work on its texels.
    pub fn handle(&self) -> u64 {
        self.object.handle
    }
}

impl Surface {
    /// Its `cudaSurfaceObject_t`. A launch that is given only this number neither keeps the
    /// surface alive nor is ordered with other streams' work on its texels.
    pub fn handle(&self) -> u64 {
        self.0.handle
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a texture of {:?} on {}",
            self.object.image, self.object.resource.home
        )
    }
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a surface of {:?} on {}",
            self.0.image, self.0.resource.home
        )
    }
}
