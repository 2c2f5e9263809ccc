//! CUDA arrays, and the numbers by which the driver and the runtime describe them.

use ptx_emu::texture::{Channel, Extent, Format, Image, Storage};

use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;

// The driver's flags and the runtime's are the same.
const LAYERED: u32 = 1;
const SURFACE: u32 = 2;
const CUBEMAP: u32 = 4;
const GATHER: u32 = 8;

/// An array, a mipmap, or one level of a mipmap.
#[derive(Clone)]
pub struct Array {
    pub address: u64,
    pub image: Image,
    /// The width, height and depth as the program gave them, with 0 for what it lacks.
    pub sides: [usize; 3],
    pub flags: u32,
    /// Those of a mipmap.
    pub levels: Vec<Handle>,
    /// Whether a mipmap owns it.
    pub is_level: bool,
}

/// With `levels`, it is a mipmap, and the count is clamped as CUDA does.
pub fn image(format: Format, sides: [usize; 3], flags: u32, levels: Option<u32>) -> Result<Image> {
    if flags & !(LAYERED | SURFACE | CUBEMAP | GATHER) != 0 {
        return Err(unsupported(&format!("an array with the flags {flags:#x}")));
    }
    let [width, height, depth] = sides.map(|side| u32::try_from(side).unwrap_or(u32::MAX));
    let is_cube = width == height && depth % 6 == 0;
    let extent = match (flags & (LAYERED | CUBEMAP), height, depth) {
        (0, 0, 0) => Extent::d1(width),
        (0, _, 0) => Extent::d2(width, height),
        _ if flags & GATHER != 0 => return Err(Code::InvalidValue.into()),
        (0, ..) => Extent::d3(width, height, depth),
        (LAYERED, 0, _) => Extent::d1(width).layers(depth),
        (LAYERED, ..) => Extent::d2(width, height).layers(depth),
        (CUBEMAP, _, 6) if is_cube => Extent::cube(width),
        _ if is_cube && flags & LAYERED != 0 => Extent::cube(width).layers(depth / 6),
        _ => return Err(Code::InvalidValue.because("a cubemap has six square faces")),
    };
    let extent = levels.map_or(extent, |count| {
        extent.levels(count.min(extent.most_levels()).max(1))
    });
    let image = Image {
        format,
        extent,
        storage: Storage::Array,
    };
    image
        .check()
        .map_err(|why| Code::InvalidValue.because(why))?;
    Code::InvalidValue.unless(flags & SURFACE == 0 || extent.fits_surface())?;
    Ok(image)
}

/// From a `CUarray_format` and a number of channels.
pub fn driver_format(number: u32, channels: u32) -> Result<Format> {
    const NUMBERS: [u32; 8] = [1, 2, 3, 8, 9, 10, 16, 32];
    let at = NUMBERS.iter().position(|&known| known == number);
    let at = at.ok_or_else(|| unsupported(&format!("the array format {number:#x}")))?;
    Ok(Format::new(Channel::ALL[at], channels as usize))
}

/// `cudaChannelFormatDesc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ChannelFormat {
    pub bits: [i32; 4],
    pub kind: u32,
}

impl ChannelFormat {
    /// The first kind after signed, unsigned, float and none.
    const FIRST_PACKED: u32 = 4;

    pub fn of(Format { channel, channels }: Format) -> Self {
        ChannelFormat {
            bits: [0, 1, 2, 3].map(|at| i32::from(at < channels) * 8 * channel.bytes() as i32),
            kind: if channel.is_float() {
                2
            } else {
                u32::from(!channel.is_signed())
            },
        }
    }

    pub fn format(self) -> Result<Format> {
        if self.kind >= Self::FIRST_PACKED {
            return Err(unsupported(&format!("the kind of channel {}", self.kind)));
        }
        let formats = Channel::ALL.into_iter();
        let mut formats =
            formats.flat_map(|channel| [1, 2, 4].map(|count| Format::new(channel, count)));
        let found = formats.find(|&format| {
            let known = Self::of(format);
            (known.bits, known.kind) == (self.bits, self.kind)
        });
        Ok(found.ok_or(Code::InvalidChannels)?)
    }
}
