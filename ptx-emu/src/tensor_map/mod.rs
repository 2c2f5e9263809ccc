//! Tensor maps, the descriptors that `cp.async.bulk.tensor` reads.
//!
//! As on a GPU, the 128 bytes are opaque, and only `tensormap.replace` may change them. They differ
//! from the driver's.

pub(crate) mod descriptor;

use crate::Error;
use descriptor::Descriptor;
pub use ptx_tensor_map::{Element, Fill, Im2col, Im2colWide, Interleave, Layout, Swizzle, Window};

/// An encoded tensor map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorMap([u8; 128]);

impl TensorMap {
    /// Encodes a layout, or refuses it as the driver would.
    pub fn encode(layout: &Layout) -> Result<Self, Error> {
        layout.check().map_err(Error::TensorMap)?;
        Ok(TensorMap(Descriptor::of(layout).0))
    }

    /// The bytes to pass as a parameter, or to write to global or constant memory.
    pub fn to_bytes(self) -> [u8; 128] {
        self.0
    }
}
