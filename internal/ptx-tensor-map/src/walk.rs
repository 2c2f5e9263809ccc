//! Which bytes of a tensor go to which bytes of shared memory.

use super::{BOX_LIMIT, Interleave, Layout, Window};

/// Bytes that are contiguous on both sides.
#[allow(missing_docs)]
pub struct Run {
    /// `None` outside the tensor.
    pub global: Option<u64>,
    pub shared: u32,
    pub len: usize,
}

/// The coordinates of a row's first element.
type Row = [i64; 5];

impl Layout {
    /// The bytes that the innermost coordinate counts in.
    fn unit(&self) -> usize {
        match self.interleave {
            Interleave::None => self.element.size(),
            Interleave::Bytes16 => 16,
            Interleave::Bytes32 => 32,
        }
    }

    /// Whether a copy may start at this innermost coordinate.
    #[doc(hidden)]
    pub fn is_aligned(&self, first: i32) -> bool {
        i64::from(first) * self.unit() as i64 % 16 == 0
    }

    /// The runs of a gather or scatter, which names a column and then each of its rows.
    #[doc(hidden)]
    pub fn row_runs(&self, places: &[i32], buffer: u32, is_load: bool) -> Result<Vec<Run>, String> {
        let (Window::Tiled { size }, [column, rows @ ..]) = (&self.window, places) else {
            return Err("it is not tiled".into());
        };
        let pitch = self
            .swizzle
            .span()
            .unwrap_or(size[0] as usize * self.unit());
        let mut runs = Vec::new();
        for (at, &row) in rows.iter().enumerate() {
            let buffer = buffer.wrapping_add((at * pitch) as u32);
            runs.extend(self.runs(&[*column, row], &[], buffer, is_load)?);
        }
        Ok(runs)
    }

    /// The runs of the window at `start`, for a buffer at the shared address `buffer`.
    #[doc(hidden)]
    pub fn runs(
        &self,
        start: &[i32],
        offsets: &[u16],
        buffer: u32,
        is_load: bool,
    ) -> Result<Vec<Run>, String> {
        let mut first = [0; 5];
        first
            .iter_mut()
            .zip(start)
            .for_each(|(to, &at)| *to = at.into());
        let plain = self.interleave == Interleave::None;
        let (rows, width, step) = match &self.window {
            Window::Tiled { size } => {
                let step = if plain { 1 } else { self.element_strides[0] };
                (self.tile_rows(first, size)?, size[0].div_ceil(step), step)
            }
            Window::Im2col(run) => {
                let rows = self.pixel_rows(
                    first,
                    offsets,
                    [&run.lower_corner, &run.upper_corner],
                    run.pixels,
                )?;
                (rows, if plain { run.channels } else { 1 }, 1)
            }
        };
        let row_bytes = width as usize * self.unit();
        let pitch = self.swizzle.span().filter(|_| plain).unwrap_or(row_bytes);
        let mut runs = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let base = self.row_address(row);
            let mut done = 0;
            while done < row_bytes {
                let (global, len) = self.piece(base, row[0], step, done, is_load);
                let linear = buffer.wrapping_add((index * pitch + done) as u32);
                let chunks = self.swizzle.span().map_or(0, |span| span as u32 / 16 - 1);
                let shared = linear ^ (linear >> 7 & chunks) << 4;
                append(
                    &mut runs,
                    Run {
                        global,
                        shared,
                        len,
                    },
                );
                done += len;
            }
        }
        Ok(runs)
    }

    /// The next bytes of a row, up to the end of a 16-byte chunk or an edge of the tensor.
    fn piece(
        &self,
        base: Option<u64>,
        first: i64,
        step: u32,
        done: usize,
        is_load: bool,
    ) -> (Option<u64>, usize) {
        let unit = self.unit();
        let at =
            (first + (done / unit) as i64 * i64::from(step)) * unit as i64 + (done % unit) as i64;
        // A GPU stores whole chunks, even past the end of a row.
        let end = (self.dimensions[0] * unit as u64).next_multiple_of(if is_load { 1 } else { 16 })
            as i64;
        let chunk = 16 - done as i64 % 16;
        match base {
            Some(_) if at < 0 => (None, chunk.min(-at) as usize),
            Some(base) if at < end => (
                Some(base.wrapping_add(at as u64)),
                chunk.min(end - at) as usize,
            ),
            _ => (None, chunk as usize),
        }
    }

    /// The address of the row's element 0, if the row is within the tensor.
    fn row_address(&self, row: &Row) -> Option<u64> {
        let mut outer = row[1..]
            .iter()
            .zip(&self.dimensions[1..])
            .zip(&self.strides);
        outer.try_fold(self.address, |address, ((&at, &size), &stride)| {
            let inside = (0..size as i64).contains(&at);
            inside.then(|| address.wrapping_add(stride.wrapping_mul(at as u64)))
        })
    }

    fn tile_rows(&self, first: Row, size: &[u32]) -> Result<Vec<Row>, String> {
        let mut rows = vec![first];
        // An interleaved box is one group of channels deep, whatever its size says.
        let channels = (self.interleave != Interleave::None).then(|| size.len() - 2);
        for axis in (1..size.len()).rev().filter(|&axis| Some(axis) != channels) {
            let steps = (0..size[axis]).step_by(self.element_strides[axis] as usize);
            if rows.len() * steps.len() * 16 > BOX_LIMIT {
                return Err("its box is larger than shared memory".into());
            }
            let moved = |mut row: Row, step: u32| {
                row[axis] += i64::from(step);
                row
            };
            let along = |row: Row| steps.clone().map(move |step| moved(row, step));
            rows = rows.into_iter().flat_map(along).collect();
        }
        Ok(rows)
    }

    /// Pixels follow each other within the corners, row by row and then image by image.
    fn pixel_rows(
        &self,
        mut at: Row,
        offsets: &[u16],
        [lower, upper]: [&[i32]; 2],
        pixels: u32,
    ) -> Result<Vec<Row>, String> {
        let image = self.dimensions.len() - 1;
        let skip = usize::from(self.interleave == Interleave::None);
        let last = |axis: usize| self.dimensions[axis + skip] as i64 - 1 + i64::from(upper[axis]);
        if (0..lower.len())
            .any(|axis| !(lower[axis].into()..=last(axis)).contains(&at[axis + skip]))
        {
            return Err("the first pixel lies outside its corners".into());
        }
        let mut rows = Vec::new();
        for _ in 0..pixels {
            let mut row = at;
            row[skip..]
                .iter_mut()
                .zip(offsets)
                .for_each(|(at, &offset)| *at += i64::from(offset));
            rows.push(row);
            let wrapped = (0..lower.len()).all(|axis| {
                let place = &mut at[axis + skip];
                *place += i64::from(self.element_strides[axis + skip]);
                let wraps = *place > last(axis);
                if wraps {
                    *place = lower[axis].into();
                }
                wraps
            });
            at[image] += i64::from(wrapped) * i64::from(self.element_strides[image]);
        }
        Ok(rows)
    }
}

fn append(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        Some(last)
            if last.shared.wrapping_add(last.len as u32) == run.shared
                && last
                    .global
                    .map(|address| address.wrapping_add(last.len as u64))
                    == run.global =>
        {
            last.len += run.len
        }
        _ => runs.push(run),
    }
}
