//! Which bytes of a tensor go to which bytes of shared memory.

use super::{BOX_LIMIT, Interleave, Layout, Swizzle, Window};

/// Bytes that are contiguous on both sides.
#[allow(missing_docs)]
pub struct Run {
    /// `None` outside the tensor.
    pub global: Option<u64>,
    pub shared: u32,
    pub len: usize,
}

/// What an instruction adds to its window.
#[derive(Clone, Copy)]
pub enum Walk<'a> {
    /// For `.im2col`, what is added to each pixel's position; otherwise nothing.
    Offsets(&'a [u16]),
    /// The operands of `.im2col::w`, or with `is_128` of `.im2col::w::128`.
    #[allow(missing_docs)]
    Wide {
        halo: u16,
        offset: u16,
        is_128: bool,
    },
}

/// The coordinates of a row's first element.
type Row = [i64; 5];

impl Layout {
    /// The bits that the innermost coordinate counts in, in global and in shared memory.
    fn unit(&self) -> [usize; 2] {
        match self.interleave {
            Interleave::None => self.element.bits(),
            Interleave::Bytes16 => [128; 2],
            Interleave::Bytes32 => [256; 2],
        }
    }

    /// Whether a copy may start at this innermost coordinate.
    #[doc(hidden)]
    pub fn is_aligned(&self, first: i32) -> bool {
        match self.unit() {
            [global, shared] if global != shared => first % 128 == 0,
            [bits, _] => i64::from(first) * bits as i64 % 128 == 0,
        }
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
            .unwrap_or(size[0] as usize * self.unit()[1] / 8);
        let mut runs = Vec::new();
        for (at, &row) in rows.iter().enumerate() {
            let buffer = buffer.wrapping_add((at * pitch) as u32);
            runs.extend(self.runs(&[*column, row], Walk::Offsets(&[]), buffer, is_load)?);
        }
        Ok(runs)
    }

    /// The runs of the window at `start`, for a buffer at the shared address `buffer`.
    #[doc(hidden)]
    pub fn runs(
        &self,
        start: &[i32],
        walk: Walk,
        buffer: u32,
        is_load: bool,
    ) -> Result<Vec<Run>, String> {
        let mut first = [0; 5];
        first
            .iter_mut()
            .zip(start)
            .for_each(|(to, &at)| *to = at.into());
        let plain = self.interleave == Interleave::None;
        let (rows, width, step) = match (&self.window, walk) {
            (Window::Tiled { size }, Walk::Offsets(_)) => {
                let step = if plain { 1 } else { self.element_strides[0] };
                (self.tile_rows(first, size)?, size[0].div_ceil(step), step)
            }
            (Window::Im2col(run), Walk::Offsets(offsets)) => {
                let rows = self.pixel_rows(
                    first,
                    offsets,
                    [&run.lower_corner, &run.upper_corner],
                    run.pixels,
                )?;
                (rows, if plain { run.channels } else { 1 }, 1)
            }
            (
                Window::Im2colWide(run),
                Walk::Wide {
                    halo,
                    offset,
                    is_128,
                },
            ) => {
                let pixels = run.pixels.filter(|_| !is_128).or(is_128.then_some(128));
                let pixels = pixels.ok_or("it is for `.im2col::w::128`")?;
                let corners = [run.lower_corner, run.upper_corner];
                let rows = self.wide_rows(first, corners, offset, pixels, halo, is_128)?;
                (rows, if plain { run.channels } else { 1 }, 1)
            }
            _ => return Err("it is for another mode".into()),
        };
        let flips = self.swizzle == Swizzle::Bytes128Atom32Flip8;
        if flips && !is_load {
            return Err("only loads can have its swizzle".into());
        }
        let [global_bits, shared_bits] = self.unit();
        let row_bytes = width as usize * shared_bits / 8;
        let pitch = self.swizzle.span().filter(|_| plain).unwrap_or(row_bytes);
        // Of each chunk of shared memory, the bytes that are no padding.
        let (used, mut runs) = (16 * global_bits / shared_bits, Vec::new());
        for (index, row) in rows.iter().enumerate() {
            let base = self.row_address(row);
            for chunk in 0..row_bytes.div_ceil(16) {
                let mut done = 0;
                while done < used {
                    let most = if flips { 8 - done % 8 } else { used - done };
                    let (global, len) =
                        self.piece(base, row[0], step, chunk * used + done, most, is_load);
                    let linear = buffer.wrapping_add((index * pitch + 16 * chunk + done) as u32);
                    let shared = self.swizzled(linear);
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
        }
        Ok(runs)
    }

    /// Where the swizzle puts the byte that would lie at a shared address.
    fn swizzled(&self, address: u32) -> u32 {
        let line = address >> 7;
        address
            ^ match self.swizzle {
                Swizzle::None => 0,
                Swizzle::Bytes32 => (line & 1) << 4,
                Swizzle::Bytes64 => (line & 3) << 4,
                Swizzle::Bytes128 => (line & 7) << 4,
                Swizzle::Bytes128Atom32 => (line & 3) << 5,
                Swizzle::Bytes128Atom32Flip8 => (line & 3) << 5 | (line & 1) << 3,
                Swizzle::Bytes128Atom64 => (line & 1) << 6,
            }
    }

    /// At most `most` bytes of a row, after those that are `done`, up to an edge of the tensor.
    fn piece(
        &self,
        base: Option<u64>,
        first: i64,
        step: u32,
        done: usize,
        most: usize,
        is_load: bool,
    ) -> (Option<u64>, usize) {
        let (bits, done, most) = (self.unit()[0] as i64, done as i64, most as i64);
        // Only interleaved units, which are whole bytes, are skipped.
        let skipped = 8 * done / bits * i64::from(step - 1);
        let at = (first + skipped) * bits / 8 + done;
        // A GPU stores whole chunks, even past the end of a row.
        let end =
            (self.dimensions[0] * bits as u64 / 8).next_multiple_of(if is_load { 1 } else { 16 })
                as i64;
        match base {
            Some(_) if at < 0 => (None, most.min(-at) as usize),
            Some(base) if at < end => (
                Some(base.wrapping_add(at as u64)),
                most.min(end - at) as usize,
            ),
            _ => (None, most as usize),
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

    /// Pixels follow each other along W, and then image by image. A halo is the pixels that come
    /// next. Those of each 32 of `.im2col::w::128` lie after all 128, and take turns.
    fn wide_rows(
        &self,
        mut at: Row,
        [lower, upper]: [i32; 2],
        offset: u16,
        pixels: u32,
        halo: u16,
        is_128: bool,
    ) -> Result<Vec<Row>, String> {
        if offset >= 32 || halo >= if is_128 { 32 } else { 512 } {
            return Err(format!(
                "no copy has the halo {halo} with the offset {offset}"
            ));
        }
        let (axis, image) = (
            usize::from(self.interleave == Interleave::None),
            self.dimensions.len() - 1,
        );
        let last = self.dimensions[axis] as i64 - 1 + i64::from(upper);
        if at[axis] > last {
            return Err("the first pixel lies past its upper corner".into());
        }
        let (pixels, halo, mut walked) = (pixels as usize, usize::from(halo), Vec::new());
        for _ in 0..pixels + halo {
            let mut row = at;
            row[axis] += i64::from(offset);
            walked.push(row);
            at[axis] += i64::from(self.element_strides[axis]);
            if at[axis] > last {
                at[axis] = lower.into();
                at[image] += i64::from(self.element_strides[image]);
            }
        }
        let parts = if is_128 { 4 } else { 1 };
        let halos = (0..parts * halo).map(|at| (at % parts + 1) * (pixels / parts) + at / parts);
        Ok((0..pixels).chain(halos).map(|at| walked[at]).collect())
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
