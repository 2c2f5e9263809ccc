//! Which elements of a tensor a copy moves, and where they lie in shared memory.

use ptx_host::tensor_map::{
    Element, Fill, Im2col, Im2colWide, Interleave, Layout, Swizzle, Window,
};

use super::memory::{Memory, Place};
use super::reduction::Reduction;

/// The manual promises only a NaN. Hopper makes it of these bytes, whatever the type.
const NAN: [u8; 2] = [0xF7, 0x7F];

/// A new tensor whose rows lie `pitch` bytes apart.
pub fn tensor(
    memory: &mut Memory,
    element: Element,
    dimensions: &[u64],
    pitch: u64,
    window: Window,
) -> Layout {
    let mut strides = vec![pitch];
    for length in &dimensions[1..] {
        strides.push(strides[strides.len() - 1] * length);
    }
    let bytes = strides.pop().expect("it began with one");
    Layout {
        element,
        address: memory.new_global(bytes as usize).parts().1 as u64,
        dimensions: dimensions.into(),
        strides,
        element_strides: vec![1; dimensions.len()],
        interleave: Interleave::None,
        swizzle: Swizzle::None,
        fill: Fill::Zero,
        window,
    }
}

/// A tensor copy, apart from its direction.
pub struct TensorCopy<'a> {
    pub layout: &'a Layout,
    pub start: &'a [i64],
    /// What `.im2col` adds to each pixel's position, or the halo and the offset of `.im2col::w`.
    pub offsets: &'a [i64],
}

impl TensorCopy<'_> {
    /// The bytes of the least part of a row that is moved.
    fn unit(&self) -> usize {
        match (self.layout.interleave, self.layout.element) {
            (Interleave::Bytes16, _) => 16,
            (Interleave::Bytes32, _) => 32,
            (_, Element::U4 | Element::U4Padded) => 8,
            (_, Element::U6Padded) => 12,
            (_, element) => element.size(),
        }
    }

    /// How many steps of the innermost coordinate that is, and the room that it takes in the buffer.
    fn unit_extent(&self) -> (usize, usize) {
        match self.layout.element {
            Element::U4 => (16, 8),
            Element::U4Padded | Element::U6Padded => (16, 16),
            _ => (1, self.unit()),
        }
    }

    /// The elements in a row, and the outer coordinates of each row, in shared memory's order.
    fn rows(&self) -> (u32, Vec<Vec<i64>>) {
        let (layout, first) = (self.layout, &self.start[1..]);
        match &layout.window {
            // A gather or a scatter names each of its four rows.
            Window::Tiled { size } if self.start.len() > size.len() => {
                (size[0], first.iter().map(|&row| vec![row]).collect())
            }
            Window::Tiled { size } => {
                let steps = &layout.element_strides;
                let sides = || (1..size.len()).map(|axis| size[axis].div_ceil(steps[axis]));
                let row = |mut number: u32| {
                    let along = sides().zip(&steps[1..]).zip(first);
                    let coordinate = |((side, step), first): ((u32, &u32), &i64)| {
                        let index = number % side;
                        number /= side;
                        first + i64::from(index * step)
                    };
                    along.map(coordinate).collect()
                };
                (size[0], (0..sides().product()).map(row).collect())
            }
            Window::Im2col(Im2col {
                lower_corner: lower,
                upper_corner: upper,
                channels,
                pixels,
            }) => {
                // Pixels are counted like digits: those of the bounding box, and then the image.
                let pixel = |mut carry: i64| {
                    let mut row = Vec::new();
                    for axis in 0..lower.len() {
                        let (lower, upper) = (i64::from(lower[axis]), i64::from(upper[axis]));
                        let side = layout.dimensions[axis + 1] as i64 + upper - lower;
                        let digit = first[axis] - lower + carry;
                        row.push(lower + digit % side + self.offsets.get(axis).unwrap_or(&0));
                        carry = digit / side;
                    }
                    row.push(first[lower.len()] + carry);
                    row
                };
                (*channels, (0..i64::from(*pixels)).map(pixel).collect())
            }
            &Window::Im2colWide(Im2colWide {
                lower_corner,
                upper_corner,
                channels,
                pixels,
            }) => {
                let [halo, offset] = self.offsets.try_into().unwrap_or([0; 2]);
                let lower = i64::from(lower_corner);
                let side = layout.dimensions[1] as i64 + i64::from(upper_corner) - lower;
                let pixel = |number: i64| {
                    let (digit, mut row) = (first[0] - lower + number, first.to_vec());
                    row[0] = lower + digit % side + offset;
                    row[first.len() - 1] += digit / side;
                    row
                };
                let numbers = match pixels {
                    Some(pixels) => Vec::from_iter(0..i64::from(pixels) + halo),
                    None => {
                        let halos = (0..halo).flat_map(|at| [32, 64, 96, 128].map(|end| end + at));
                        (0..128).chain(halos).collect()
                    }
                };
                (channels, numbers.into_iter().map(pixel).collect())
            }
        }
    }

    /// For each unit of the buffer: its offset, and its place in the tensor if it has one.
    fn units(&self) -> Vec<(usize, Option<Place>)> {
        let (layout, unit, (width, rows)) = (self.layout, self.unit(), self.rows());
        let is_inside = |axis: usize, at: i64| (0..layout.dimensions[axis] as i64).contains(&at);
        let (step, room) = self.unit_extent();
        // The bytes that stay together, and after how many lines of 128 the pattern repeats.
        let (atom, lines) = match layout.swizzle {
            Swizzle::Bytes128Atom32 | Swizzle::Bytes128Atom32Flip8 => (32, 4),
            Swizzle::Bytes128Atom64 => (64, 2),
            other => (16, 1 << other as usize),
        };
        let flip = 8 * usize::from(layout.swizzle == Swizzle::Bytes128Atom32Flip8);
        let mut units = Vec::new();
        for row in rows {
            let base = (0..row.len()).try_fold(layout.address, |sum, axis| {
                is_inside(axis + 1, row[axis])
                    .then(|| sum + row[axis] as u64 * layout.strides[axis])
            });
            for at in (self.start[0]..self.start[0] + i64::from(width)).step_by(step) {
                let (linear, base) = (units.len() * room, base.filter(|_| is_inside(0, at)));
                let place =
                    base.map(|base| Place::Global(base as usize + at as usize / step * unit));
                let line = linear / 128;
                units.push((linear ^ (line % lines * atom) ^ (line % 2 * flip), place));
            }
        }
        units
    }

    /// Where each unit that lies within the tensor is.
    pub fn sources(&self) -> impl Iterator<Item = Place> {
        self.units().into_iter().filter_map(|unit| unit.1)
    }

    pub fn bytes(&self) -> usize {
        let (width, rows) = self.rows();
        width as usize / self.unit_extent().0 * rows.len() * self.unit()
    }

    /// Room in shared memory, at which the swizzle's pattern starts.
    fn buffer(&self, memory: &mut Memory) -> Place {
        let bytes = self.bytes() / self.unit() * self.unit_extent().1;
        memory.new_shared(bytes, 128 << (self.layout.swizzle as usize).min(3))
    }

    /// Returns a new buffer, into which this is loaded.
    pub fn loaded(&self, memory: &mut Memory) -> Place {
        let (buffer, unit) = (self.buffer(memory), self.unit());
        let fill = match self.layout.fill {
            Fill::Nan => NAN.repeat(unit / 2),
            _ => vec![0; unit],
        };
        for (offset, place) in self.units() {
            match place {
                Some(from) => memory.copied(buffer.after(offset), from, unit),
                None => memory.written(buffer.after(offset), &fill),
            }
        }
        buffer
    }

    /// Returns a new buffer, which is stored or reduced into the tensor.
    pub fn stored(&self, memory: &mut Memory, reduction: Option<Reduction>) -> Place {
        let buffer = self.buffer(memory);
        for (offset, place) in self.units() {
            match (place, self.layout.element) {
                (Some(to), Element::U6Padded) => memory.packed(to, buffer.after(offset)),
                (Some(to), _) => memory.moved(to, buffer.after(offset), self.unit(), reduction),
                (None, _) => {}
            }
        }
        buffer
    }
}
