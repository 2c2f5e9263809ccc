//! Textures and surfaces, as a kernel's parameters.
//!
//! Coordinates are in CUDA's order, x first. The hardware checks every one, so all of this is safe.
//!
//! ```
//! use ptx_device::prelude::*;
//! use ptx_device::texture::{D2, Surface, Texture};
//!
//! #[kernel]
//! pub fn enlarge(from: Texture<'_, f32, D2>, to: Surface<'_, f32, D2>) {
//!     let (x, y) = (thread::index().x as i32, block::index().x as i32);
//!     to.write([x, y], from.sample([x as f32 / 2.0, y as f32 / 2.0]));
//! }
//! ```

mod sample;
mod surface;

pub use ptx_sys::object::{
    Cube, D1, D2, D3, Geometry, Layered1, Layered2, LayeredCube, Linear, Sample,
};
pub use sample::Texture;
pub use surface::Surface;
