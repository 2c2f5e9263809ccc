//! The table of texture and surface objects.

use super::Memory;
use crate::error::Error;
use crate::texture::{ALIGNMENT, Image, Sampler, Storage, has_known_precision};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Object {
    pub address: u64,
    pub image: Image,
    /// `None` for a surface.
    pub sampler: Option<Sampler>,
}

/// No handle is used twice, so a stale one is always caught.
#[derive(Default)]
pub struct Objects {
    live: BTreeMap<u32, Object>,
    last: u32,
}

impl Memory {
    pub fn add_object(&mut self, object: Object) -> Result<u64, Error> {
        let Object { address, image, .. } = object;
        match object.sampler {
            Some(sampler) => sampler.check(&image),
            None => image.check_surface(),
        }
        .map_err(Error::Texture)?;
        let normalizes = |sampler: Sampler| sampler.normalizes_coordinates(image.extent);
        if object.sampler.is_some_and(normalizes) && !has_known_precision(image.extent) {
            let what = "normalized coordinates are not emulated in a volume, a cubemap or layers of rectangles with a width or height above 8192";
            return Err(Error::Texture(what.into()));
        }
        if image.storage != Storage::Array && !address.is_multiple_of(ALIGNMENT) {
            let message = format!("the address must be a multiple of {ALIGNMENT}");
            return Err(Error::Texture(message));
        }
        if self.find(address, image.bytes() as usize).is_none() {
            let (bytes, place) = (image.bytes(), self.describe(address));
            return Err(Error::Texture(format!(
                "there are no {bytes} bytes at {place}"
            )));
        }
        let handle = self.objects.last.checked_add(1);
        self.objects.last = handle.ok_or_else(|| Error::Texture("no handle is left".into()))?;
        self.objects.live.insert(self.objects.last, object);
        Ok(self.objects.last.into())
    }

    pub fn remove_object(&mut self, handle: u64) -> Result<(), Error> {
        let key = u32::try_from(handle).ok();
        match key.and_then(|key| self.objects.live.remove(&key)) {
            Some(_) => Ok(()),
            None => Err(Error::Texture(format!("{handle:#x} is no live object"))),
        }
    }

    /// A GPU reads only the low half of a handle.
    pub fn object(&self, handle: u64) -> Option<&Object> {
        self.objects.live.get(&(handle as u32))
    }
}
