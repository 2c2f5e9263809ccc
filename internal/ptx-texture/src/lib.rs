//! What a texture or surface describes, for the host and the emulator.
//!
//! It knows nothing of how a GPU lays texels out, or of how they are sampled.

mod extent;
mod format;
mod image;
mod sampler;

pub use extent::{Extent, Geometry};
pub use format::{Channel, Format};
pub use image::{ALIGNMENT, Image, PITCH_ALIGNMENT, Storage};
pub use sampler::{AddressMode, Filter, Sampler};
