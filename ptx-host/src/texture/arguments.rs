//! What the host gives for a texture or a surface.

use ptx_sys::DeviceCopy;
use ptx_sys::object::{Geometry, Linear, Sample, Sampled, Stored};
use ptx_sys::param::Value;
use ptx_texture::{Channel, Storage};

use super::object::Object;
use super::{Surface, Texture};
use crate::argument::Argument;
use crate::call::Call;

impl Object {
    fn add_to<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.object(&self.resource, self.access.clone(), self.handle)
    }
}

// SAFETY: the texture is lent, and the launch is refused unless it is of that kind.
unsafe impl<T: Sample, G: Geometry> Argument<Sampled<T, G>> for &Texture {
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        let image = &self.object.image;
        let channel = match self.sampler.result(image.format) {
            Channel::F32 => "f32",
            Channel::I32 => "i32",
            _ => "u32",
        };
        let geometry = match image.storage {
            Storage::Linear => Linear::NAME,
            _ => image.extent.geometry().name(),
        };
        let wanted = (G::NAME, T::CHANNEL);
        match (geometry, channel) == wanted {
            true => self.object.add_to(call),
            false => call.refuse_because(format!(
                "it takes a {} texture that gives {}, not a {geometry} one that gives {channel}",
                wanted.0, wanted.1
            )),
        }
    }
}

// SAFETY: the surface is lent, and the launch is refused unless it is of that kind.
unsafe impl<T: DeviceCopy, G: Geometry> Argument<Stored<T, G>> for &Surface {
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        let image = &self.0.image;
        let geometry = match image.extent.geometry() {
            // Its faces are layers.
            cube if cube.is_cube() => ptx_texture::Geometry::Layered2.name(),
            other => other.name(),
        };
        let (bytes, wanted) = (image.format.bytes(), (G::NAME, size_of::<T>()));
        match (geometry, bytes) == wanted {
            true => self.0.add_to(call),
            false => call.refuse_because(format!(
                "it takes a {} surface with texels of {} bytes, not a {geometry} one with texels of {bytes}",
                wanted.0, wanted.1
            )),
        }
    }
}

// SAFETY: the texture is lent, and its handle is a `u64`.
unsafe impl Argument<Value<u64>> for &Texture {
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        self.object.add_to(call)
    }
}

// SAFETY: the surface is lent, and its handle is a `u64`.
unsafe impl Argument<Value<u64>> for &Surface {
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        self.0.add_to(call)
    }
}
