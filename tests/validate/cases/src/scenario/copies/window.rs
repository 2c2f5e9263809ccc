//! Which elements of a tensor a copy moves, and where they lie in shared memory.

use ptx_host::tensor_map::{Element, Fill, Im2col, Interleave, Layout, Swizzle, Window};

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
    /// What `.im2col` adds to each pixel's position.
    pub offsets: &'a [i64],
}

impl TensorCopy<'_> {
    /// The bytes that one step in the innermost dimension covers.
    fn unit(&self) -> usize {
        match self.layout.interleave {
            Interleave::Bytes16 => 16,
            Interleave::Bytes32 => 32,
            _ => self.layout.element.size(),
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
        }
    }

    /// For each unit of the buffer: its offset, and its place in the tensor if it has one.
    fn units(&self) -> Vec<(usize, Option<Place>)> {
        let (layout, unit, (width, rows)) = (self.layout, self.unit(), self.rows());
        let is_inside = |axis: usize, at: i64| (0..layout.dimensions[axis] as i64).contains(&at);
        let chunks = (1 << layout.swizzle as usize) - 1;
        let mut units = Vec::new();
        for row in rows {
            let base = (0..row.len()).try_fold(layout.address, |sum, axis| {
                is_inside(axis + 1, row[axis])
                    .then(|| sum + row[axis] as u64 * layout.strides[axis])
            });
            for at in self.start[0]..self.start[0] + i64::from(width) {
                let (linear, base) = (units.len() * unit, base.filter(|_| is_inside(0, at)));
                let place = base.map(|base| Place::Global(base as usize + at as usize * unit));
                units.push((linear ^ ((linear / 128) & chunks) << 4, place));
            }
        }
        units
    }

    pub fn bytes(&self) -> usize {
        let (width, rows) = self.rows();
        width as usize * rows.len() * self.unit()
    }

    /// Room in shared memory, at which the swizzle's pattern starts.
    fn buffer(&self, memory: &mut Memory) -> Place {
        memory.new_shared(self.bytes(), 128 << self.layout.swizzle as usize)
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
            if let Some(to) = place {
                memory.moved(to, buffer.after(offset), self.unit(), reduction);
            }
        }
        buffer
    }
}
