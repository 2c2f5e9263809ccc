//! The descriptor that TMA copies read.

use bytemuck::Zeroable;

use super::KernelArg;
use super::digest::layout_of;
use super::kernel_arg::Packed;

/// An encoded tensor map, CUDA's `CUtensorMap`. The host makes one for a particular device, and a
/// kernel takes it as `#[grid_constant] map: &TensorMap`.
///
/// A launcher refuses a map that another device made, or whose buffer has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(128))]
#[doc(alias = "CUtensorMap")]
pub struct TensorMap([u8; 128]);

impl TensorMap {
    /// The map with these bytes, as an encoder wrote them.
    pub const fn from_bytes(bytes: [u8; 128]) -> Self {
        TensorMap(bytes)
    }

    /// Its bytes, whose meaning only the device knows.
    pub const fn to_bytes(self) -> [u8; 128] {
        self.0
    }
}

// SAFETY: it is bytes.
unsafe impl Zeroable for TensorMap {}

// SAFETY: it is bytes.
unsafe impl KernelArg for TensorMap {
    const LAYOUT: u64 = layout_of::<Self>("TensorMap", &[]);
    const HAS_TENSOR_MAP: bool = true;
    type Passed = Packed<Self>;
    type Pointee = ();

    fn tensor_maps(bytes: &[u8], visit: &mut dyn FnMut(&[u8])) {
        visit(bytes);
    }
}

/// A tensor whose copies only move bits, as a typed map asks for it. Each list has the outermost
/// dimension first.
#[doc(hidden)]
pub struct TiledTensor<'a> {
    pub shape: &'a [usize],
    /// In elements.
    pub strides: &'a [usize],
    /// The rows and columns that one copy moves.
    pub tile: [usize; 2],
    /// The swizzle's width in bytes.
    pub swizzle: Option<usize>,
}

/// A device that makes tensor maps of a buffer `B`. `ptx_host::Device` is one, and a typed map
/// needs to know no more of the host.
///
/// # Safety
///
/// The map describes the tensor that was asked for, which lies within the buffer.
pub unsafe trait TensorMapEncoder<B> {
    /// The buffer's element.
    type Element;
    /// Why a map cannot be made.
    type Error;

    #[doc(hidden)]
    fn encode_tiled(&self, buffer: &B, tensor: TiledTensor<'_>) -> Result<TensorMap, Self::Error>;
}
