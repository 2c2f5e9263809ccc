//! What a tensor map describes, for the host and the emulator. Each encodes it in its own way.
//!
//! Each enum's discriminants are those of its `CUtensorMap*` counterpart.

mod walk;

#[doc(hidden)]
pub use walk::{Run, Walk};

/// The most bytes that the driver allows a box.
const BOX_LIMIT: usize = 228 << 10;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Element {
    U8,
    U16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    Bf16,
    F32Ftz,
    Tf32,
    Tf32Ftz,
    /// Four bits, packed in both memories. This and the rest need Blackwell.
    U4,
    /// Four bits. In shared memory, each 16 are followed by 8 bytes of padding.
    U4Padded,
    /// Six bits. A load follows each 16 by 4 bytes of padding, and a store takes each from a byte.
    U6Padded,
}

/// How many bytes of channels lie side by side, as in NC/8HWC8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Interleave {
    #[default]
    None,
    Bytes16,
    Bytes32,
}

/// The width within which 16-byte chunks are permuted in shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Swizzle {
    #[default]
    None,
    Bytes32,
    Bytes64,
    Bytes128,
    /// Keeps 32 bytes together. This and the rest need Blackwell.
    Bytes128Atom32,
    /// The same, and swaps the halves of each chunk in every other row. Only for loads.
    Bytes128Atom32Flip8,
    /// Keeps 64 bytes together.
    Bytes128Atom64,
}

/// What a load gives for an element outside the tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Fill {
    #[default]
    Zero,
    Nan,
}

/// The part of the tensor that one copy moves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Window {
    /// A box.
    Tiled {
        /// Its extent in each dimension, innermost first.
        size: Vec<u32>,
    },
    /// A run of pixels, as a convolution reads them.
    Im2col(Im2col),
    /// A run of pixels of one height and depth, for `.im2col::w` and its kin. It needs Blackwell.
    Im2colWide(Im2colWide),
}

/// The pixels that [`Window::Im2colWide`] moves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Im2colWide {
    /// Where the filter's first position is along W.
    pub lower_corner: i32,
    /// Its last position, counted from the last pixel.
    pub upper_corner: i32,
    /// The channels of each pixel.
    pub channels: u32,
    /// The pixels, or `None` for `.im2col::w::128`.
    pub pixels: Option<u32>,
}

/// The pixels that [`Window::Im2col`] moves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Im2col {
    /// For each spatial dimension, innermost first, where the filter's first position is.
    pub lower_corner: Vec<i32>,
    /// Likewise its last position, counted from the last pixel.
    pub upper_corner: Vec<i32>,
    /// The channels of each pixel.
    pub channels: u32,
    /// The pixels.
    pub pixels: u32,
}

/// The arguments of `cuTensorMapEncodeTiled`, `cuTensorMapEncodeIm2col` or `cuTensorMapEncodeIm2colWide`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The type of the elements.
    pub element: Element,
    /// The tensor in global memory.
    pub address: u64,
    /// Its extent in each dimension, innermost first.
    pub dimensions: Vec<u64>,
    /// The bytes between neighbours in each dimension but the first.
    pub strides: Vec<u64>,
    /// The step, in elements, in each dimension.
    pub element_strides: Vec<u32>,
    /// How channels are interleaved.
    pub interleave: Interleave,
    /// How shared memory is swizzled.
    pub swizzle: Swizzle,
    /// What lies outside the tensor.
    pub fill: Fill,
    /// What one copy moves.
    pub window: Window,
}

impl Element {
    /// The size in bytes, rounded up.
    pub fn size(self) -> usize {
        use Element::*;
        match self {
            U8 | U4 | U4Padded | U6Padded => 1,
            U16 | F16 | Bf16 => 2,
            U32 | I32 | F32 | F32Ftz | Tf32 | Tf32Ftz => 4,
            U64 | I64 | F64 => 8,
        }
    }

    /// The width in global memory and in shared memory, where padding counts.
    pub fn bits(self) -> [usize; 2] {
        match self {
            Element::U4 => [4, 4],
            Element::U4Padded => [4, 8],
            Element::U6Padded => [6, 8],
            _ => [8 * self.size(); 2],
        }
    }
}

impl Swizzle {
    /// The width in bytes, if it swizzles.
    pub fn span(self) -> Option<usize> {
        (self != Swizzle::None).then_some(16 << (self as usize).min(3))
    }
}

impl Layout {
    /// Says why the driver would refuse it, if it would.
    pub fn check(&self) -> Result<(), String> {
        macro_rules! require {
            ($holds:expr, $($message:tt)+) => {
                if !$holds {
                    return Err(format!($($message)+));
                }
            };
        }
        let (dimensions, strides, steps) = (&self.dimensions, &self.strides, &self.element_strides);
        let rank = dimensions.len();
        let plain = self.interleave == Interleave::None;
        let least = if plain && matches!(self.window, Window::Tiled { .. }) {
            1
        } else {
            3
        };
        require!(
            (least..=5).contains(&rank),
            "the rank is {rank}, but must be from {least} to 5"
        );
        require!(
            strides.len() == rank - 1 && steps.len() == rank,
            "rank {rank} needs {} strides and {rank} element strides",
            rank - 1
        );
        let unit = if self.interleave == Interleave::Bytes32 {
            32
        } else {
            16
        };
        require!(
            self.address.is_multiple_of(unit),
            "the address is no multiple of {unit}"
        );
        require!(
            dimensions.iter().all(|size| (1..=1 << 32).contains(size)),
            "the dimensions {dimensions:?} must be from 1 to 2^32"
        );
        require!(
            strides
                .iter()
                .all(|&stride| stride.is_multiple_of(unit) && stride < 1 << 40),
            "the strides {strides:?} must be multiples of {unit} below 2^40"
        );
        require!(
            steps.iter().all(|step| (1..=8).contains(step)),
            "the element strides {steps:?} must be from 1 to 8"
        );
        let inner = match &self.window {
            Window::Tiled { size } => {
                require!(
                    size.len() == rank && size.iter().all(|side| (1..=256).contains(side)),
                    "the box {size:?} must have {rank} sides, each from 1 to 256"
                );
                let counts = size
                    .iter()
                    .zip(steps)
                    .map(|(side, step)| (side / step) as usize);
                let bytes = counts.product::<usize>() * self.element.size();
                require!(
                    bytes <= BOX_LIMIT,
                    "the box has {bytes} bytes, but the most is {BOX_LIMIT}"
                );
                size[0]
            }
            Window::Im2colWide(run) => {
                let corners = [run.lower_corner, run.upper_corner];
                require!(
                    corners.iter().all(|&at| i16::try_from(at).is_ok()),
                    "the corners {corners:?} must be from -32768 to 32767"
                );
                let width = dimensions[usize::from(plain)] as i64;
                require!(
                    width + i64::from(corners[1] - corners[0]) > 0,
                    "the corners enclose nothing"
                );
                require!(
                    (1..=256).contains(&run.channels)
                        && (1..=1024).contains(&run.pixels.unwrap_or(128)),
                    "there must be 1 to 256 channels and 1 to 1024 pixels"
                );
                require!(
                    matches!(
                        self.swizzle,
                        Swizzle::Bytes64 | Swizzle::Bytes128 | Swizzle::Bytes128Atom32
                    ),
                    "a wide im2col needs the swizzle `Bytes64`, `Bytes128` or `Bytes128Atom32`"
                );
                run.channels
            }
            Window::Im2col(run) => {
                let bound = 1 << [15, 7, 4][rank - 3];
                for corner in [&run.lower_corner, &run.upper_corner] {
                    require!(
                        corner.len() == rank - 2
                            && corner.iter().all(|at| (-bound..bound).contains(at)),
                        "the corner {corner:?} must have {} offsets, each from -{bound} to below {bound}",
                        rank - 2
                    );
                }
                let spatial = &dimensions[usize::from(plain)..];
                let side = |axis: usize| {
                    spatial[axis] as i64
                        + i64::from(run.upper_corner[axis] - run.lower_corner[axis])
                };
                require!(
                    (0..rank - 2).all(|axis| side(axis) > 0),
                    "the corners enclose nothing"
                );
                require!(
                    (1..=256).contains(&run.channels) && (1..=1024).contains(&run.pixels),
                    "there must be 1 to 256 channels and 1 to 1024 pixels"
                );
                run.channels
            }
        };
        self.check_packing(inner)?;
        let row = inner as usize * self.element.bits()[1] / 8;
        require!(
            row.is_multiple_of(16),
            "a row of the box has {row} bytes, no multiple of 16"
        );
        let span = self.swizzle.span().unwrap_or(row);
        require!(
            !plain || row <= span,
            "a row of the box has {row} bytes, but the swizzle spans {span}"
        );
        let is_float =
            (Element::F16 as u8..=Element::Tf32Ftz as u8).contains(&(self.element as u8));
        require!(
            is_float || self.fill == Fill::Zero,
            "only floats can be filled with NaN"
        );
        Ok(())
    }

    /// The further rules for elements of less than a byte, of which a row of the box has `inner`.
    fn check_packing(&self, inner: u32) -> Result<(), String> {
        let is_aligned = |bytes: &u64| bytes.is_multiple_of(32);
        let why = match self.element {
            Element::U4 if !self.dimensions[0].is_multiple_of(2) || !inner.is_multiple_of(32) => {
                "a row of 4-bit elements must have whole bytes, and in the box whole chunks"
            }
            Element::U4Padded | Element::U6Padded
                if inner != 128
                    || !self.dimensions[0].is_multiple_of(128)
                    || !self.strides.iter().chain([&self.address]).all(is_aligned) =>
            {
                "padded elements need rows of 128 in the box, a multiple of that in the tensor, and an address and strides that are multiples of 32"
            }
            _ => return Ok(()),
        };
        Err(why.into())
    }
}
