//! Tensor maps.

use ptx_emu::tensor_map::{Element, Fill, Im2col, Interleave, Layout, Swizzle, TensorMap, Window};

use super::{Out, give, list};
use crate::error::{Code, Result, unsupported};

const MOST_DIMENSIONS: u32 = 5;

/// What both kinds of map take.
struct Tensor {
    element: u32,
    rank: u32,
    address: u64,
    dimensions: *const u64,
    strides: *const u64,
    steps: *const u32,
    interleave: u32,
    swizzle: u32,
    fill: u32,
}

/// The one of `all` that has this discriminant, which is also CUDA's number for it.
fn choose<T: Copy>(all: &[T], number: u32, what: &str) -> Result<T> {
    let found = all.get(number as usize).copied();
    found.ok_or_else(|| unsupported(&format!("a tensor map with the {what} {number}")))
}

impl Tensor {
    /// # Safety
    ///
    /// Each list is as long as the rank makes it.
    unsafe fn encode(self, window: impl FnOnce(usize) -> Window) -> Result<[u8; 128]> {
        use Element::*;
        Code::InvalidValue.unless((1..=MOST_DIMENSIONS).contains(&self.rank))?;
        let rank = self.rank as usize;
        let elements = [
            U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16, F32Ftz, Tf32, Tf32Ftz,
        ];
        let interleaves = [Interleave::None, Interleave::Bytes16, Interleave::Bytes32];
        let swizzles = [
            Swizzle::None,
            Swizzle::Bytes32,
            Swizzle::Bytes64,
            Swizzle::Bytes128,
        ];
        // SAFETY: the contract.
        let layout = unsafe {
            Layout {
                element: choose(&elements, self.element, "element type")?,
                address: self.address,
                dimensions: list(self.dimensions, rank).to_vec(),
                strides: list(self.strides, rank - 1).to_vec(),
                element_strides: list(self.steps, rank).to_vec(),
                interleave: choose(&interleaves, self.interleave, "interleave")?,
                swizzle: choose(&swizzles, self.swizzle, "swizzle")?,
                fill: choose(&[Fill::Zero, Fill::Nan], self.fill, "fill")?,
                window: window(rank),
            }
        };
        Ok(TensorMap::encode(&layout)?.to_bytes())
    }
}

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cuTensorMapEncodeTiled (
        out: Out<[u8; 128]>, element: u32, rank: u32, address: u64, dimensions: *const u64, strides: *const u64,
        size: *const u32, steps: *const u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32
    ) {
        let tensor = Tensor { element, rank, address, dimensions, strides, steps, interleave, swizzle, fill };
        give(out, unsafe { tensor.encode(|rank| Window::Tiled { size: list(size, rank).to_vec() })? })
    }
    fn cuTensorMapEncodeIm2col (
        out: Out<[u8; 128]>, element: u32, rank: u32, address: u64, dimensions: *const u64, strides: *const u64,
        lower: *const i32, upper: *const i32, channels: u32, pixels: u32,
        steps: *const u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32
    ) {
        let tensor = Tensor { element, rank, address, dimensions, strides, steps, interleave, swizzle, fill };
        let window = |rank: usize| {
            let [lower_corner, upper_corner] = [lower, upper].map(|corner| unsafe { list(corner, rank.saturating_sub(2)) }.to_vec());
            Window::Im2col(Im2col { lower_corner, upper_corner, channels, pixels })
        };
        give(out, unsafe { tensor.encode(window)? })
    }
}
