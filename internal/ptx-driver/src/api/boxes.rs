//! Copies of rectangles and boxes, between pitched memory and arrays.

use cudarc::runtime::sys::{cudaMemcpy3DParms, cudaPitchedPtr, cudaPos};

use crate::copy::Direction;
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::work::Work;

/// What one end of a copy lies in.
#[derive(Clone, Copy)]
enum Memory {
    /// With the bytes of a row, and the rows of a plane.
    Pitched(u64, usize, usize),
    Array(Handle),
}

/// One end of a copy, with its first byte, row and plane.
type End = (Memory, [usize; 3]);

/// One end in `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct FlatEnd {
    at: [usize; 2],
    place: Place,
    pitch: usize,
}

/// One end in `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct DeepEnd {
    at: [usize; 3],
    level: usize,
    place: Place,
    reserved: usize,
    pitch: usize,
    height: usize,
}

#[repr(C)]
struct Place {
    /// A `CUmemorytype`.
    kind: u32,
    host: u64,
    device: u64,
    array: Handle,
}

/// `CUDA_MEMCPY2D` or `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Described<E, const RANK: usize> {
    from: E,
    to: E,
    size: [usize; RANK],
}

impl Place {
    fn memory(&self, pitch: usize, height: usize) -> Result<Memory> {
        match self.kind {
            1 => Ok(Memory::Pitched(self.host, pitch, height)),
            2 | 4 => Ok(Memory::Pitched(self.device, pitch, height)),
            3 => Ok(Memory::Array(self.array)),
            _ => Err(Code::InvalidValue.into()),
        }
    }
}

impl Device {
    /// The address of each row of a box of `size` bytes, rows and planes.
    fn rows(
        &self,
        (memory, at): End,
        size: [usize; 3],
    ) -> Result<impl Iterator<Item = u64> + use<>> {
        let (start, pitch, height) = match memory {
            Memory::Pitched(start, pitch, height) => {
                Code::InvalidValue.unless(size[0] <= pitch || size[1..] == [1, 1])?;
                (start, pitch, height)
            }
            Memory::Array(handle) => {
                let array = self.array(handle, false)?;
                let limits = [
                    array.image.pitch(0) as usize,
                    array.sides[1].max(1),
                    array.sides[2].max(1),
                ];
                if (0..3).any(|axis| at[axis].saturating_add(size[axis]) > limits[axis]) {
                    let message =
                        format!("{size:?} bytes at {at:?} do not fit an array of {limits:?}");
                    return Err(Code::InvalidValue.because(message));
                }
                (array.address, limits[0], limits[1])
            }
        };
        let row = move |y, z| start + (((at[2] + z) * height + at[1] + y) * pitch + at[0]) as u64;
        Ok((0..size[2]).flat_map(move |z| (0..size[1]).map(move |y| row(y, z))))
    }

    fn copy_box(
        &mut self,
        to: End,
        from: End,
        size: [usize; 3],
        direction: Direction,
    ) -> Result<Work> {
        let rows = self.rows(to, size)?.zip(self.rows(from, size)?);
        self.copy_rows(rows.map(|(to, from)| [to, from]), size[0], direction)
    }

    pub(super) fn copy_3d(&mut self, copy: Option<&cudaMemcpy3DParms>) -> Result<Work> {
        let copy = copy.ok_or(Code::InvalidValue)?;
        // An array's positions count texels, and so does the width if either end is one.
        let mut width = copy.extent.width;
        let mut end = |array: Handle, of: cudaPitchedPtr, at: cudaPos| -> Result<End> {
            Code::InvalidValue.unless((array == Handle::NULL) != of.ptr.is_null())?;
            if array == Handle::NULL {
                return Ok((
                    Memory::Pitched(of.ptr as u64, of.pitch, of.ysize),
                    [at.x, at.y, at.z],
                ));
            }
            let bytes = self.array(array, false)?.image.format.bytes();
            width = copy.extent.width.saturating_mul(bytes);
            Ok((
                Memory::Array(array),
                [at.x.saturating_mul(bytes), at.y, at.z],
            ))
        };
        let to = end(Handle(copy.dstArray.addr()), copy.dstPtr, copy.dstPos)?;
        let from = end(Handle(copy.srcArray.addr()), copy.srcPtr, copy.srcPos)?;
        let size = [width, copy.extent.height, copy.extent.depth];
        self.copy_box(to, from, size, Direction::of(copy.kind as u32)?)
    }

    fn copy_flat(&mut self, copy: Option<&Described<FlatEnd, 2>>) -> Result<Work> {
        let Described { from, to, size } = copy.ok_or(Code::InvalidValue)?;
        let [to, from] = [to, from].map(|end| -> Result<End> {
            Ok((end.place.memory(end.pitch, 0)?, [end.at[0], end.at[1], 0]))
        });
        self.copy_box(to?, from?, [size[0], size[1], 1], Direction::ANY)
    }

    fn copy_deep(&mut self, copy: Option<&Described<DeepEnd, 3>>) -> Result<Work> {
        let Described { from, to, size } = copy.ok_or(Code::InvalidValue)?;
        let [to, from] = [to, from].map(|end| -> Result<End> {
            Code::InvalidValue.unless(end.level == 0)?;
            Ok((end.place.memory(end.pitch, end.height)?, end.at))
        });
        self.copy_box(to?, from?, *size, Direction::ANY)
    }

    fn copy_rectangle(
        &mut self,
        to: End,
        from: End,
        width: usize,
        height: usize,
        kind: u32,
    ) -> Result<Work> {
        self.copy_box(to, from, [width, height, 1], Direction::of(kind)?)
    }

    /// The address of `bytes` that start at (x, y) of an array, and may run on into further rows.
    fn run_in(&self, array: Handle, x: usize, y: usize, bytes: usize) -> Result<u64> {
        let array = self.array(array, false)?;
        let offset = y
            .saturating_mul(array.image.pitch(0) as usize)
            .saturating_add(x);
        Code::InvalidValue.unless(offset.saturating_add(bytes) as u64 <= array.image.bytes())?;
        Ok(array.address + offset as u64)
    }
}

fn pitched(start: u64, pitch: usize) -> End {
    (Memory::Pitched(start, pitch, 0), [0; 3])
}

fn within(array: Handle, x: usize, y: usize) -> End {
    (Memory::Array(array), [x, y, 0])
}

api! { d;
    fn cudaMemcpy3D (copy: Option<&cudaMemcpy3DParms>) { d.copy_3d(copy).and_then(|work| d.run(work)) }
    fn cudaMemcpy3DAsync (copy: Option<&cudaMemcpy3DParms>, stream: Handle) { d.copy_3d(copy).and_then(|work| d.queue(stream, work)) }
    fn cuMemcpy2D_v2 | cuMemcpy2DUnaligned_v2 (copy: Option<&Described<FlatEnd, 2>>) { d.copy_flat(copy).and_then(|work| d.run(work)) }
    fn cuMemcpy2DAsync_v2 (copy: Option<&Described<FlatEnd, 2>>, stream: Handle) { d.copy_flat(copy).and_then(|work| d.queue(stream, work)) }
    fn cuMemcpy3D_v2 (copy: Option<&Described<DeepEnd, 3>>) { d.copy_deep(copy).and_then(|work| d.run(work)) }
    fn cuMemcpy3DAsync_v2 (copy: Option<&Described<DeepEnd, 3>>, stream: Handle) { d.copy_deep(copy).and_then(|work| d.queue(stream, work)) }

    fn cudaMemcpy2DToArray (to: Handle, x: usize, y: usize, from: u64, pitch: usize, width: usize, height: usize, kind: u32) {
        d.copy_rectangle(within(to, x, y), pitched(from, pitch), width, height, kind).and_then(|work| d.run(work))
    }
    fn cudaMemcpy2DToArrayAsync (to: Handle, x: usize, y: usize, from: u64, pitch: usize, width: usize, height: usize, kind: u32, stream: Handle) {
        d.copy_rectangle(within(to, x, y), pitched(from, pitch), width, height, kind).and_then(|work| d.queue(stream, work))
    }
    fn cudaMemcpy2DFromArray (to: u64, pitch: usize, from: Handle, x: usize, y: usize, width: usize, height: usize, kind: u32) {
        d.copy_rectangle(pitched(to, pitch), within(from, x, y), width, height, kind).and_then(|work| d.run(work))
    }
    fn cudaMemcpy2DFromArrayAsync (to: u64, pitch: usize, from: Handle, x: usize, y: usize, width: usize, height: usize, kind: u32, stream: Handle) {
        d.copy_rectangle(pitched(to, pitch), within(from, x, y), width, height, kind).and_then(|work| d.queue(stream, work))
    }
    fn cudaMemcpy2DArrayToArray (
        to: Handle, to_x: usize, to_y: usize, from: Handle, from_x: usize, from_y: usize, width: usize, height: usize, kind: u32
    ) {
        let work = d.copy_rectangle(within(to, to_x, to_y), within(from, from_x, from_y), width, height, kind)?;
        d.queue(Handle::NULL, work)
    }

    fn cudaMemcpyToArray (to: Handle, x: usize, y: usize, from: u64, bytes: usize, kind: u32) {
        d.copy_now(d.run_in(to, x, y, bytes)?, from, bytes, Direction::of(kind)?)
    }
    fn cudaMemcpyFromArray (to: u64, from: Handle, x: usize, y: usize, bytes: usize, kind: u32) {
        d.copy_now(to, d.run_in(from, x, y, bytes)?, bytes, Direction::of(kind)?)
    }
}
