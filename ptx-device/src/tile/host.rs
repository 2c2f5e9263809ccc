//! Makes a [`TileMap`] on the host.

use ptx_sys::__runtime::TiledTensor;
use ptx_sys::TensorMapEncoder;

use super::{Element, Swizzle, Tile, TileMap};

impl<T: Element, const ROWS: usize, const COLUMNS: usize, S: Swizzle, const RANK: usize>
    TileMap<Tile<T, ROWS, COLUMNS, S>, RANK>
{
    /// The map of a dense tensor in `buffer`, for a `ptx_host::Device`. `shape` lists the outermost
    /// dimension first, and a row is a multiple of 16 bytes. A launcher refuses the map once the
    /// buffer has been dropped.
    pub fn new<B, D: TensorMapEncoder<B, Element = T>>(
        device: &D,
        buffer: &B,
        shape: [usize; RANK],
    ) -> Result<Self, D::Error> {
        let inner = |dimension: usize| shape[dimension + 1..].iter().copied();
        let strides =
            core::array::from_fn(|dimension| inner(dimension).fold(1, usize::saturating_mul));
        Self::with_strides(device, buffer, shape, strides)
    }

    /// The same, with the elements between neighbours in each dimension. The last stride is 1, and
    /// the others are multiples of 16 bytes.
    pub fn with_strides<B, D: TensorMapEncoder<B, Element = T>>(
        device: &D,
        buffer: &B,
        shape: [usize; RANK],
        strides: [usize; RANK],
    ) -> Result<Self, D::Error> {
        let tensor = TiledTensor {
            shape: &shape,
            strides: &strides,
            tile: Self::BOX,
            swizzle: S::WIDTH,
        };
        // SAFETY: it was encoded from this type.
        (device.encode_tiled(buffer, tensor)).map(|map| unsafe { Self::from_raw(map) })
    }
}
