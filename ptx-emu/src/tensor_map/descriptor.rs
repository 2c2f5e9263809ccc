//! The emulator's own packing of a tensor map.
//!
//! Kernels build maps from zeroed bytes with `tensormap.replace`, so each field holds just what
//! that instruction writes, and there is no magic number.

use ptx_tensor_map::{Element, Fill, Im2col, Im2colWide, Interleave, Layout, Swizzle, Window};

/// A field, or an array of five with one for each dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Address,
    Stride,
    Dimension,
    BoxSide,
    ElementStride,
    /// One less than the rank.
    Rank,
    Element,
    Interleave,
    Swizzle,
    Fill,
    /// Tiled, im2col, or wide with or without a number of pixels.
    Window,
    LowerCorner,
    UpperCorner,
    SwizzleAtomicity,
    /// The allocation class, which lets a GPU read further ahead and changes no result.
    IsLarge,
}

impl Field {
    /// The offset, the size of one value and the number of values.
    fn place(self) -> (usize, usize, usize) {
        match self {
            Field::Address => (0, 8, 1),
            Field::Stride => (8, 8, 5),
            Field::Dimension => (48, 4, 5),
            Field::BoxSide => (68, 2, 5),
            Field::ElementStride => (78, 1, 5),
            Field::Rank => (83, 1, 1),
            Field::Element => (84, 1, 1),
            Field::Interleave => (85, 1, 1),
            Field::Swizzle => (86, 1, 1),
            Field::Fill => (87, 1, 1),
            Field::Window => (88, 1, 1),
            Field::LowerCorner => (90, 2, 3),
            Field::UpperCorner => (96, 2, 3),
            Field::SwizzleAtomicity => (102, 1, 1),
            Field::IsLarge => (103, 1, 1),
        }
    }

    /// The bytes of value `index`, if there is one.
    pub fn bytes(self, index: usize) -> Option<std::ops::Range<usize>> {
        let (offset, size, count) = self.place();
        (index < count).then(|| offset + index * size..offset + (index + 1) * size)
    }
}

/// In the order of `tensormap.replace`'s codes, which is not the driver's.
const ELEMENTS: [Element; 16] = {
    use Element::*;
    [
        U8, U16, U32, I32, U64, I64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz, U4, U4Padded,
        U6Padded,
    ]
};

/// The swizzles of 128 bytes, in the order of their atomicity's codes.
const WIDE_SWIZZLES: [Swizzle; 4] = {
    use Swizzle::*;
    [
        Bytes128,
        Bytes128Atom32,
        Bytes128Atom32Flip8,
        Bytes128Atom64,
    ]
};
/// The code of the swizzle that only `tensormap.replace` can set.
const SWIZZLE_96: u64 = 4;
/// The driver gives a tensor of so many bytes the large class.
const LARGE_BYTES: u128 = 128 << 10;

pub struct Descriptor(pub [u8; 128]);

impl Descriptor {
    fn set(&mut self, field: Field, values: impl IntoIterator<Item = u64>) {
        for (range, value) in (0..).map_while(|index| field.bytes(index)).zip(values) {
            let size = range.len();
            self.0[range].copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }

    fn get(&self, field: Field, count: usize) -> impl Iterator<Item = u64> {
        let ranges = (0..count).map_while(move |index| field.bytes(index));
        ranges.map(|range| {
            self.0[range]
                .iter()
                .rfold(0, |value, &byte| value << 8 | u64::from(byte))
        })
    }

    fn one(&self, field: Field) -> u64 {
        self.get(field, 1).sum()
    }

    fn choice<T: Copy>(&self, field: Field, choices: &[T]) -> Result<T, String> {
        let code = self.one(field);
        let choice = choices.get(code as usize).copied();
        choice.ok_or_else(|| format!("its field {field:?} is {code}"))
    }

    pub fn of(layout: &Layout) -> Self {
        let mut map = Descriptor([0; 128]);
        let element = ELEMENTS.iter().position(|&known| known == layout.element);
        map.set(Field::Address, [layout.address]);
        map.set(Field::Stride, layout.strides.iter().copied());
        map.set(Field::Dimension, layout.dimensions.iter().copied());
        map.set(
            Field::ElementStride,
            layout.element_strides.iter().map(|&step| step.into()),
        );
        map.set(Field::Rank, [layout.dimensions.len() as u64 - 1]);
        map.set(Field::Element, element.map(|code| code as u64));
        map.set(Field::Interleave, [layout.interleave as u64]);
        map.set(Field::Swizzle, [(layout.swizzle as u64).min(3)]);
        let atomicity = WIDE_SWIZZLES
            .iter()
            .position(|&known| known == layout.swizzle);
        map.set(Field::SwizzleAtomicity, atomicity.map(|code| code as u64));
        let outer = layout.dimensions[1..].iter().zip(&layout.strides);
        let outer = outer.map(|(&size, &stride)| u128::from(size - 1) * u128::from(stride));
        let row = u128::from(layout.dimensions[0]) * layout.element.bits()[0] as u128 / 8;
        map.set(
            Field::IsLarge,
            [u64::from(row + outer.sum::<u128>() >= LARGE_BYTES)],
        );
        map.set(Field::Fill, [layout.fill as u64]);
        match &layout.window {
            Window::Tiled { size } => map.set(Field::BoxSide, size.iter().map(|&side| side.into())),
            Window::Im2colWide(run) => {
                map.set(Field::Window, [2 + u64::from(run.pixels.is_none())]);
                map.set(
                    Field::BoxSide,
                    [run.channels.into(), run.pixels.unwrap_or(0).into()],
                );
                map.set(Field::LowerCorner, [run.lower_corner as u64]);
                map.set(Field::UpperCorner, [run.upper_corner as u64]);
            }
            Window::Im2col(run) => {
                map.set(Field::Window, [1]);
                map.set(Field::BoxSide, [run.channels.into(), run.pixels.into()]);
                map.set(
                    Field::LowerCorner,
                    run.lower_corner.iter().map(|&at| at as u64),
                );
                map.set(
                    Field::UpperCorner,
                    run.upper_corner.iter().map(|&at| at as u64),
                );
            }
        }
        map
    }

    /// The layout, which is yet to be checked, or why these bytes are no tensor map.
    pub fn layout(&self) -> Result<Layout, String> {
        let rank = self.choice(Field::Rank, &[1usize, 2, 3, 4, 5])?;
        let small = |field| {
            self.get(field, rank)
                .map(|value| value as u32)
                .collect::<Vec<_>>()
        };
        let corner = |field| {
            self.get(field, rank.saturating_sub(2))
                .map(|at| (at as i16).into())
                .collect()
        };
        let size = small(Field::BoxSide);
        let window = match (self.choice(Field::Window, &[0, 1, 2, 3])?, &size[..]) {
            (code @ (2 | 3), &[channels, pixels, ..]) => Window::Im2colWide(Im2colWide {
                lower_corner: (self.one(Field::LowerCorner) as i16).into(),
                upper_corner: (self.one(Field::UpperCorner) as i16).into(),
                channels,
                pixels: (code == 2).then_some(pixels),
            }),
            (1, &[channels, pixels, ..]) => Window::Im2col(Im2col {
                lower_corner: corner(Field::LowerCorner),
                upper_corner: corner(Field::UpperCorner),
                channels,
                pixels,
            }),
            _ => Window::Tiled { size },
        };
        let wrapped = |size| if size == 0 { 1 << 32 } else { size };
        let interleaves = [Interleave::None, Interleave::Bytes16, Interleave::Bytes32];
        if self.one(Field::Swizzle) == SWIZZLE_96 {
            return Err("the 96-byte swizzle is not emulated".into());
        }
        let swizzles = [
            Swizzle::None,
            Swizzle::Bytes32,
            Swizzle::Bytes64,
            self.choice(Field::SwizzleAtomicity, &WIDE_SWIZZLES)?,
        ];
        let layout = Layout {
            element: self.choice(Field::Element, &ELEMENTS)?,
            address: self.one(Field::Address),
            dimensions: self.get(Field::Dimension, rank).map(wrapped).collect(),
            strides: self.get(Field::Stride, rank - 1).collect(),
            element_strides: small(Field::ElementStride),
            interleave: self.choice(Field::Interleave, &interleaves)?,
            swizzle: self.choice(Field::Swizzle, &swizzles)?,
            fill: self.choice(Field::Fill, &[Fill::Zero, Fill::Nan])?,
            window,
        };
        Ok(layout)
    }
}
