//! Arrays, and the texture and surface objects through which kernels reach them.
//!
//! An object keeps its texels alive, and launchers order it with all other work on them. They
//! refuse an object of another device, and a launch that would write what it samples.
//!
//! ```
//! use ptx_host::Device;
//! use ptx_host::texture::{Extent, Filter, Sampler};
//!
//! let device = Device::emulator();
//! let array = device.upload_array(Extent::d2(2, 2), &[0u8, 85, 170, 255])?;
//! let texture = array.texture(Sampler {
//!     filter: Filter::Linear,
//!     normalized_values: true,
//!     ..Sampler::default()
//! })?;
//! # Ok::<(), ptx_host::Error>(())
//! ```

mod arguments;
mod array;
mod object;
mod texel;

pub use array::Array;
pub use object::{Surface, Texture};
pub use ptx_texture::{AddressMode, Channel, Extent, Filter, Format, Geometry, Sampler};
pub use texel::Texel;

use crate::error::Error;

fn invalid(what: &str, reason: String) -> Error {
    Error::Invalid(format!("invalid {what}: {reason}"))
}
