//! The emulator's own packing of a tensor map.
//!
//! Kernels build maps from zeroed bytes with `tensormap.replace`, so each field holds just what
//! that instruction writes, and there is no magic number.

use ptx_tensor_map::{Element, Fill, Im2col, Interleave, Layout, Swizzle, Window};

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
    IsIm2col,
    LowerCorner,
    UpperCorner,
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
            Field::IsIm2col => (88, 1, 1),
            Field::LowerCorner => (90, 2, 3),
            Field::UpperCorner => (96, 2, 3),
        }
    }

    /// The bytes of value `index`, if there is one.
    pub fn bytes(self, index: usize) -> Option<std::ops::Range<usize>> {
        let (offset, size, count) = self.place();
        (index < count).then(|| offset + index * size..offset + (index + 1) * size)
    }
}

/// In the order of `tensormap.replace`'s codes, which is not the driver's.
const ELEMENTS: [Element; 13] = {
    use Element::*;
    [
        U8, U16, U32, I32, U64, I64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz,
    ]
};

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
        map.set(Field::Swizzle, [layout.swizzle as u64]);
        map.set(Field::Fill, [layout.fill as u64]);
        match &layout.window {
            Window::Tiled { size } => map.set(Field::BoxSide, size.iter().map(|&side| side.into())),
            Window::Im2col(run) => {
                map.set(Field::IsIm2col, [1]);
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

    /// The layout, or why these bytes are no tensor map.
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
        let window = match (self.choice(Field::IsIm2col, &[false, true])?, &size[..]) {
            (true, &[channels, pixels, ..]) => Window::Im2col(Im2col {
                lower_corner: corner(Field::LowerCorner),
                upper_corner: corner(Field::UpperCorner),
                channels,
                pixels,
            }),
            _ => Window::Tiled { size },
        };
        let wrapped = |size| if size == 0 { 1 << 32 } else { size };
        let interleaves = [Interleave::None, Interleave::Bytes16, Interleave::Bytes32];
        let swizzles = [
            Swizzle::None,
            Swizzle::Bytes32,
            Swizzle::Bytes64,
            Swizzle::Bytes128,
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
        layout.check().map(|()| layout)
    }
}
