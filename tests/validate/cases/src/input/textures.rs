//! Texture and surface objects, whose handles depend on the device.

use std::hash::{Hash, Hasher};

use ptx_emu::texture::{Channel, Image, Sampler, Storage};
use ptx_host::texture::{Array, Surface, Texel, Texture};
use ptx_host::{Device, Result};

/// A texture, or with no sampler a surface.
#[derive(Clone, Debug)]
pub struct Object {
    pub image: Image,
    pub sampler: Option<Sampler>,
    pub texels: Vec<u8>,
}

/// An [`Object`] on a device.
pub enum Live {
    Texture(Texture),
    Surface(Surface, Array),
}

impl Object {
    /// Stands for it in a digest, on any device.
    pub(super) fn description(&self) -> Vec<u8> {
        let settings = format!("{:?} {:?}", self.image, self.sampler);
        [settings.as_bytes(), &self.texels].concat()
    }

    pub fn create(&self, device: &Device) -> Result<Live> {
        let Image {
            format,
            extent,
            storage,
        } = self.image;
        if storage != Storage::Array {
            return Ok(Live::Texture(match format.channel {
                Channel::U8 => self.of_buffer::<[u8; 2]>(device),
                Channel::I8 => self.of_buffer::<[i8; 2]>(device),
                Channel::U16 => self.of_buffer::<u16>(device),
                Channel::I16 => self.of_buffer::<i16>(device),
                Channel::F16 => self.of_buffer::<ptx_sys::F16>(device),
                Channel::U32 => self.of_buffer::<[u32; 4]>(device),
                Channel::I32 => self.of_buffer::<[i32; 4]>(device),
                Channel::F32 => self.of_buffer::<[f32; 4]>(device),
            }?));
        }
        let array = device.array(format, extent)?;
        array.copy_from(&self.texels)?;
        Ok(match self.sampler {
            Some(sampler) => Live::Texture(array.texture(sampler)?),
            None => Live::Surface(array.surface()?, array),
        })
    }

    /// How many channels of this type a texel has outside an array.
    pub fn channels_in_buffer(channel: Channel) -> usize {
        [2, 1, 4][channel.bytes().ilog2() as usize]
    }

    fn of_buffer<T: Texel + ptx_sys::__runtime::Pod>(&self, device: &Device) -> Result<Texture> {
        assert_eq!(T::FORMAT, self.image.format);
        let (bytes, sampler) = (
            device.upload(&self.texels)?,
            self.sampler.unwrap_or_default(),
        );
        let buffer = bytes.cast::<T>()?;
        let [width, height, _] = self.image.extent.level_size(0);
        match self.image.storage {
            Storage::Pitched(pitch) => {
                buffer.texture_2d([width, height], pitch as usize / size_of::<T>(), sampler)
            }
            _ => buffer.texture(sampler),
        }
    }
}

impl Live {
    pub fn handle(&self) -> u64 {
        match self {
            Live::Texture(texture) => texture.handle(),
            Live::Surface(surface, _) => surface.handle(),
        }
    }

    /// The texels that a kernel may have changed.
    pub fn written(&self) -> Result<Vec<u8>> {
        match self {
            Live::Texture(_) => Ok(Vec::new()),
            Live::Surface(_, array) => array.to_vec(),
        }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.description() == other.description()
    }
}

impl Eq for Object {}

impl Hash for Object {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.image, &self.texels).hash(state);
    }
}
