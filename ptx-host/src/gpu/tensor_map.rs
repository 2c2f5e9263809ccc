//! Has the driver encode a tensor map.

use std::ptr;

use cudarc::driver::sys::{self, CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B};
use ptx_sys::TensorMap;
use ptx_tensor_map::{Element, Fill, Interleave, Layout, Swizzle, Window};

use crate::error::{Error, Result};

#[cfg(not(feature = "cuda-13000"))]
fn needs_newer_bindings() -> Error {
    Error::Invalid("Blackwell's tensor maps need ptx-host's feature `cuda-13000`".into())
}

/// The driver's name for one of our values. Older versions of its API lack the second list.
macro_rules! translate {
    ($value:expr, $from:ident => $to:ident { $($ours:ident => $theirs:ident,)* } $({ $($new:ident => $latest:ident,)* })?) => {
        match $value {
            $($from::$ours => sys::$to::$theirs,)*
            $($(
                #[cfg(feature = "cuda-13000")]
                $from::$new => sys::$to::$latest,
                #[cfg(not(feature = "cuda-13000"))]
                $from::$new => return Err(needs_newer_bindings()),
            )*)?
        }
    };
}

pub fn encode(layout: &Layout) -> Result<TensorMap> {
    let rank = layout.dimensions.len();
    let window_fits = match &layout.window {
        Window::Tiled { size } => size.len() == rank,
        Window::Im2colWide(_) => true,
        Window::Im2col(run) => {
            [&run.lower_corner, &run.upper_corner].map(|corner| corner.len() + 2) == [rank; 2]
        }
    };
    if !window_fits || layout.strides.len() + 1 != rank || layout.element_strides.len() != rank {
        return Err(Error::Invalid(
            "the layout's lists disagree on the rank".into(),
        ));
    }
    let element = translate!(layout.element, Element => CUtensorMapDataType {
        U8 => CU_TENSOR_MAP_DATA_TYPE_UINT8,
        U16 => CU_TENSOR_MAP_DATA_TYPE_UINT16,
        U32 => CU_TENSOR_MAP_DATA_TYPE_UINT32,
        I32 => CU_TENSOR_MAP_DATA_TYPE_INT32,
        U64 => CU_TENSOR_MAP_DATA_TYPE_UINT64,
        I64 => CU_TENSOR_MAP_DATA_TYPE_INT64,
        F16 => CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        F32 => CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        F64 => CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
        Bf16 => CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        F32Ftz => CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ,
        Tf32 => CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
        Tf32Ftz => CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ,
    } {
        U4 => CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B,
        U4Padded => CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B,
        U6Padded => CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B,
    });
    let interleave = translate!(layout.interleave, Interleave => CUtensorMapInterleave {
        None => CU_TENSOR_MAP_INTERLEAVE_NONE,
        Bytes16 => CU_TENSOR_MAP_INTERLEAVE_16B,
        Bytes32 => CU_TENSOR_MAP_INTERLEAVE_32B,
    });
    let swizzle = translate!(layout.swizzle, Swizzle => CUtensorMapSwizzle {
        None => CU_TENSOR_MAP_SWIZZLE_NONE,
        Bytes32 => CU_TENSOR_MAP_SWIZZLE_32B,
        Bytes64 => CU_TENSOR_MAP_SWIZZLE_64B,
        Bytes128 => CU_TENSOR_MAP_SWIZZLE_128B,
    } {
        Bytes128Atom32 => CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B,
        Bytes128Atom32Flip8 => CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B,
        Bytes128Atom64 => CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B,
    });
    let fill = translate!(layout.fill, Fill => CUtensorMapFloatOOBfill {
        Zero => CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        Nan => CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
    });

    let mut map = TensorMap::from_bytes([0; 128]);
    let out = ptr::from_mut(&mut map).cast();
    let (rank, address) = (
        rank as u32,
        ptr::without_provenance_mut(layout.address as usize),
    );
    // An empty vector would give the driver a dangling pointer.
    let strides = [&layout.strides[..], &[0]].concat();
    let (lengths, strides) = (layout.dimensions.as_ptr(), strides.as_ptr());
    let (steps, l2) = (
        layout.element_strides.as_ptr(),
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
    );
    // SAFETY: `map` has a `CUtensorMap`'s size and alignment, and each list the length for `rank`.
    #[rustfmt::skip]
    let code = unsafe {
        match &layout.window {
            Window::Tiled { size } => sys::cuTensorMapEncodeTiled(
                out, element, rank, address, lengths, strides, size.as_ptr(),
                steps, interleave, swizzle, l2, fill,
            ),
            Window::Im2col(run) => sys::cuTensorMapEncodeIm2col(
                out, element, rank, address, lengths, strides,
                run.lower_corner.as_ptr(), run.upper_corner.as_ptr(), run.channels, run.pixels,
                steps, interleave, swizzle, l2, fill,
            ),
            #[cfg(feature = "cuda-13000")]
            Window::Im2colWide(run) => {
                use sys::CUtensorMapIm2ColWideMode::*;
                // cudarc panics on a function that the driver lacks.
                let mut version = 0;
                sys::cuDriverGetVersion(&mut version).result()?;
                if version < 12_080 {
                    return Err(Error::Invalid("a wide im2col needs a driver for CUDA 12.8".into()));
                }
                let mode = run.pixels.map_or(CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128, |_| CU_TENSOR_MAP_IM2COL_WIDE_MODE_W);
                sys::cuTensorMapEncodeIm2colWide(
                    out, element, rank, address, lengths, strides,
                    run.lower_corner, run.upper_corner, run.channels, run.pixels.unwrap_or(128),
                    steps, interleave, mode, swizzle, l2, fill,
                )
            }
            #[cfg(not(feature = "cuda-13000"))]
            Window::Im2colWide(_) => return Err(needs_newer_bindings()),
        }
    };
    Ok(code.result().map(|()| map)?)
}
