//! Texture and surface objects, and the arithmetic of the texture unit.
//!
//! The manual gives the formulas, but not their precision. The rules here started from what
//! PantheonSim's authors measured on an RTX 3060, and are held to Hopper's records. A fetch has
//! three steps, none of which touches memory:
//!
//! 1. `detail` and `gradient` give the level of detail, in 256ths of a level.
//! 2. `cube`, `axis` and `footprint` give up to 16 texels, with whole weights that add up to 256.
//! 3. `texel` and `blend` turn their bytes into the result.

mod axis;
mod blend;
mod cube;
mod detail;
mod fetch;
mod footprint;
mod gradient;
mod property;
pub(crate) mod surface;
mod texel;

pub(crate) use axis::has_known_precision;
pub(crate) use fetch::{Detail, Fetch, Mode};
pub(crate) use footprint::Footprint;
pub(crate) use property::Property;
pub use ptx_texture::{
    ALIGNMENT, AddressMode, Channel, Extent, Filter, Format, Geometry, Image, Sampler, Storage,
};
