//! Where a view's elements lie in its buffer.

use ptx_sys::view::Layout;

/// The sides of a view of two or three dimensions, outermost first, with its strides in elements.
/// The elements of a row are always next to each other.
///
/// A launcher takes `(buffer, shape)`. Where nothing lies between rows, the bare sides will do.
///
/// ```
/// # use ptx_host::Shape;
/// // The first 100 columns of a matrix that has 128.
/// let shape = Shape::new([64, 100]).row_stride(128);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Shape<const D: usize> {
    sides: [usize; D],
    row_stride: Option<usize>,
    plane_stride: Option<usize>,
}

/// Whether a kernel may write a view.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

impl<const D: usize> From<[usize; D]> for Shape<D> {
    fn from(sides: [usize; D]) -> Self {
        Shape::new(sides)
    }
}

impl Shape<3> {
    /// Sets the elements from the start of one plane to that of the next.
    pub fn plane_stride(self, stride: usize) -> Self {
        let plane_stride = Some(stride);
        Shape {
            plane_stride,
            ..self
        }
    }
}

impl<const D: usize> Shape<D> {
    /// A shape with nothing between its rows and planes.
    pub fn new(sides: [usize; D]) -> Self {
        const { assert!(D == 2 || D == 3, "a view has two or three dimensions") };
        Shape {
            sides,
            row_stride: None,
            plane_stride: None,
        }
    }

    /// Sets the elements from the start of one row to that of the next. An input's rows may
    /// overlap: with 0, they are all the same row.
    pub fn row_stride(self, stride: usize) -> Self {
        let row_stride = Some(stride);
        Shape { row_stride, ..self }
    }

    /// Its planes, rows and columns.
    pub(super) fn extent(self) -> [usize; 3] {
        let planes = if D == 3 { self.sides[0] } else { 1 };
        [planes, self.sides[D - 2], self.sides[D - 1]]
    }

    /// Its layout in a buffer of `length` elements of `size` bytes, or why it has none.
    pub(super) fn layout(
        self,
        length: usize,
        size: usize,
        access: Access,
    ) -> Result<Layout<D>, String> {
        let shape = self.sides;
        if shape.iter().any(|&side| side > i32::MAX as usize) {
            return Err(format!("the shape {shape:?} has a side of 2³¹ or more"));
        }
        let sides = shape.map(|side| side as u32);
        if shape.contains(&0) {
            return Ok(Layout::new(sides, 0, 0));
        }
        // In 128 bits, nothing below can overflow. The stride along a side of 1 is never used.
        let [planes, rows, columns] = self.extent().map(|side| side as u128);
        let pitch = self.row_stride.map_or(columns, |stride| stride as u128);
        let plane = self
            .plane_stride
            .map_or(rows * pitch, |stride| stride as u128);
        let pitch = if rows == 1 { 0 } else { pitch };
        let plane = if planes == 1 { 0 } else { plane };

        let needed = (planes - 1) * plane + (rows - 1) * pitch + columns;
        if needed > length as u128 {
            return Err(format!(
                "the shape {shape:?} needs {needed} elements, and its buffer has {length}"
            ));
        }
        if access == Access::Write && !are_apart(columns, [(pitch, rows), (plane, planes)]) {
            return Err(format!(
                "the strides make rows or planes of the output {shape:?} overlap"
            ));
        }
        let Ok(pitch) = u32::try_from(pitch * size as u128) else {
            return Err(format!(
                "the rows of the shape {shape:?} are 4 GiB or more apart"
            ));
        };
        Ok(Layout::new(sides, (plane * size as u128) as u64, pitch))
    }
}

/// Whether each stride, from the least on, steps past all that the lesser ones span. Each comes
/// with its side.
fn are_apart(columns: u128, mut strides: [(u128, u128); 2]) -> bool {
    strides.sort_unstable();
    let mut span = columns;
    strides.into_iter().all(|(stride, side)| {
        let is_apart = side == 1 || stride >= span;
        span += stride * (side - 1);
        is_apart
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Every small shape that is accepted is in bounds, and if it is an output, has no element twice.
    #[test]
    fn accepted_shapes_keep_the_promises() {
        let mut accepted = 0;
        for number in 0..4 * 4 * 4 * 8 * 16 {
            let sides = [number % 4, number / 4 % 4, number / 16 % 4];
            let shape = Shape::new(sides)
                .row_stride(number / 64 % 8)
                .plane_stride(number / 512);
            for access in [Access::Read, Access::Write] {
                let Ok(layout) = shape.layout(24, 1, access) else {
                    continue;
                };
                let [planes, rows, columns] = layout.sides().map(u64::from);
                let starts = (0..planes * rows)
                    .map(|i| i / rows * layout.plane + i % rows * u64::from(layout.pitch));
                let offsets: Vec<_> = starts.flat_map(|start| start..start + columns).collect();
                assert!(offsets.iter().all(|&offset| offset < 24), "{shape:?}");
                let is_unique = HashSet::<&u64>::from_iter(&offsets).len() == offsets.len();
                assert!(is_unique || access == Access::Read, "{shape:?}");
                accepted += usize::from(access == Access::Write && offsets.len() > 8);
            }
        }
        assert!(accepted > 50, "{accepted}");
    }

    #[test]
    fn huge_shapes_are_refused_without_overflow() {
        let (most, side) = (usize::MAX, i32::MAX as usize);
        for (shape, complaint) in [
            (Shape::new([1, 1, side + 1]), "2³¹ or more"),
            (Shape::new([side; 3]), "needs"),
            (Shape::new([side; 3]).row_stride(most), "needs"),
            (Shape::new([3, 1, 2]).plane_stride(1 << 63), "needs"),
            (Shape::new([1, 2, 2]).row_stride(1 << 30), "4 GiB"),
        ] {
            let error = shape.layout(1 << 40, 4, Access::Read).unwrap_err();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
