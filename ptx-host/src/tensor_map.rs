//! Tensor maps, the descriptors that TMA copies read.
//!
//! A device remembers the buffer of each map that it encodes. So a launcher orders a kernel with
//! the buffer's other users, and refuses a map of another device or of a buffer that is gone.

use std::ops::Deref;

use ptx_sys::__runtime::TiledTensor;
pub use ptx_sys::TensorMap;
use ptx_sys::{DeviceCopy, TensorMapEncoder};
pub use ptx_tensor_map::{Element, Fill, Im2col, Im2colWide, Interleave, Layout, Swizzle, Window};

use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::{Error, Result};

/// The layout of a dense tensor in `buffer`, copied a `tile` at a time. Both list the innermost
/// dimension first.
pub fn tiled<T: DeviceCopy>(
    buffer: &Buffer<T>,
    element: Element,
    dimensions: &[u64],
    tile: &[u32],
    swizzle: Swizzle,
) -> Result<Layout> {
    let strides = dimensions
        .iter()
        .scan(element.size() as u64, |bytes, &length| {
            *bytes = bytes.saturating_mul(length);
            Some(*bytes)
        });
    let mut strides: Vec<_> = strides.collect();
    let (needed, held) = (strides.pop().unwrap_or(0), buffer.len() * size_of::<T>());
    if needed > held as u64 {
        return Err(Error::Invalid(format!(
            "a tensor of {dimensions:?} {element:?} has {needed} bytes, and the buffer only {held}"
        )));
    }
    Ok(Layout {
        element,
        address: buffer.address(),
        dimensions: dimensions.to_vec(),
        strides,
        element_strides: vec![1; dimensions.len()],
        interleave: Interleave::None,
        swizzle,
        fill: Fill::Zero,
        window: Window::Tiled {
            size: tile.to_vec(),
        },
    })
}

impl Device {
    /// Encodes `layout` for this device. A launcher takes the map for as long as the [`Buffer`] at
    /// the layout's address lives.
    pub fn tensor_map(&self, layout: &Layout) -> Result<TensorMap> {
        let map = self.stream.encode(layout)?;
        self.context.lock().add_tensor_map(map, layout.address);
        Ok(map)
    }

    /// Has launchers take a map that was encoded elsewhere, or of memory that is no [`Buffer`].
    ///
    /// # Safety
    ///
    /// In each launch that is given the map, its tensor is alive and this device can reach it.
    pub unsafe fn trust_tensor_map(&self, map: TensorMap) {
        self.context.lock().trust_tensor_map(map);
    }
}

// SAFETY: the layout is the tensor's, and is checked against the buffer's length.
unsafe impl<T: DeviceCopy> TensorMapEncoder<Buffer<T>> for Device {
    type Element = T;
    type Error = Error;

    fn encode_tiled(&self, buffer: &Buffer<T>, tensor: TiledTensor<'_>) -> Result<TensorMap> {
        let TiledTensor { shape, strides, .. } = tensor;
        let refuse = |why| {
            Error::Invalid(format!(
                "a tensor of shape {shape:?} and strides {strides:?} {why}"
            ))
        };
        self.check_owns(buffer.device(), "a tensor map")?;
        if strides.last() != Some(&1) {
            return Err(refuse("is not contiguous in its last dimension".into()));
        }
        let reaches = (shape.iter().zip(strides))
            .map(|(length, &stride)| length.saturating_sub(1).saturating_mul(stride));
        // A store writes all of the 16 bytes in which a row ends.
        let end = reaches.fold(1, usize::saturating_add);
        let per_chunk = 16 / size_of::<T>();
        if end.div_ceil(per_chunk) > buffer.len() / per_chunk {
            return Err(refuse(format!(
                "does not fit a buffer of {} elements",
                buffer.len()
            )));
        }
        let mut size = vec![1; shape.len()];
        size[..2].copy_from_slice(&[tensor.tile[1] as u32, tensor.tile[0] as u32]);
        let bytes = |&stride: &usize| stride.saturating_mul(size_of::<T>()) as u64;
        self.tensor_map(&Layout {
            // Plain copies only move bits.
            element: match size_of::<T>() {
                1 => Element::U8,
                2 => Element::U16,
                4 => Element::U32,
                _ => Element::U64,
            },
            address: buffer.address(),
            dimensions: shape.iter().rev().map(|&length| length as u64).collect(),
            strides: strides.iter().rev().skip(1).map(bytes).collect(),
            element_strides: vec![1; shape.len()],
            interleave: Interleave::None,
            swizzle: match tensor.swizzle {
                None => Swizzle::None,
                Some(32) => Swizzle::Bytes32,
                Some(64) => Swizzle::Bytes64,
                Some(_) => Swizzle::Bytes128,
            },
            fill: Fill::Zero,
            window: Window::Tiled { size },
        })
    }
}

// SAFETY: it hands on to the impl above. So `&view` and `&&buffer` do where `&buffer` does.
unsafe impl<T: DeviceCopy, B: Deref<Target = Buffer<T>>> TensorMapEncoder<B> for Device {
    type Element = T;
    type Error = Error;

    fn encode_tiled(&self, buffer: &B, tensor: TiledTensor<'_>) -> Result<TensorMap> {
        TensorMapEncoder::<Buffer<T>>::encode_tiled(self, buffer, tensor)
    }
}
