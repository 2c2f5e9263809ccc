//! Copies and fills.

use std::sync::Arc;

use ptx_streams::Transfer;

use super::{Out, Parts, give};
use crate::context::current_gpu;
use crate::copy::{self, Direction};
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::memory::Kind;
use crate::work::Work;

impl Device {
    /// A copy of `bytes` for each pair of a destination and a source.
    pub(super) fn copy_rows(
        &mut self,
        rows: impl Iterator<Item = [u64; 2]>,
        bytes: usize,
        direction: Direction,
    ) -> Result<Work> {
        let Parts {
            emulator, memory, ..
        } = self.parts()?;
        let rows = Vec::from_iter(rows.filter(|_| bytes > 0));
        let transfers = rows.iter().map(|&ends| {
            copy::copy(
                &emulator,
                ends.map(|end| memory.for_kernels(end)),
                bytes,
                direction,
            )
        });
        if let Some(transfers) = transfers.collect::<Result<_>>()? {
            return Ok(Work::Transfers(transfers));
        }
        Ok(Work::Host(Arc::new(move || {
            for &[to, from] in &rows {
                // SAFETY: the program vouches for its own memory.
                unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) };
            }
        })))
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: usize, direction: Direction) -> Result<Work> {
        self.copy_rows([[to, from]].into_iter(), bytes, direction)
    }

    /// Each end is an address and a pitch.
    fn copy_2d(
        &mut self,
        ends: [(u64, usize); 2],
        width: usize,
        height: usize,
        kind: u32,
    ) -> Result<Work> {
        Code::InvalidValue.unless(ends.iter().all(|&(_, pitch)| width <= pitch))?;
        let rows = (0..height).map(|y| ends.map(|(start, pitch)| start + (y * pitch) as u64));
        self.copy_rows(rows, width, Direction::of(kind)?)
    }

    /// Fills `count` elements in each of `height` rows.
    pub fn fill_rows(
        &mut self,
        start: u64,
        pitch: usize,
        element: &[u8],
        count: usize,
        height: usize,
    ) -> Result<Work> {
        Code::InvalidValue.unless(start.is_multiple_of(element.len() as u64))?;
        let (bytes, emulator) = (count.saturating_mul(element.len()), self.parts()?.emulator);
        let rows = (0..height).filter(|_| bytes > 0).map(|y| {
            let start = start + (y * pitch) as u64;
            copy::check_range(&emulator, start, bytes)?;
            let (pattern, to) = (element.to_vec(), start..start + bytes as u64);
            Ok(Transfer::Fill { pattern, to })
        });
        Ok(Work::Transfers(rows.collect::<Result<_>>()?))
    }

    fn fill(&mut self, start: u64, element: &[u8], count: usize, stream: Handle) -> Result {
        let work = self.fill_rows(start, 0, element, count, 1)?;
        self.queue(stream, work)
    }

    /// A copy that the host waits for, unless it stays within the current GPU's memory.
    pub(super) fn copy_now(
        &mut self,
        to: u64,
        from: u64,
        bytes: usize,
        direction: Direction,
    ) -> Result {
        let work = self.copy(to, from, bytes, direction)?;
        let gpus = [to, from].map(|address| {
            let found = self.memory.find(address);
            found
                .filter(|(_, it)| it.kind == Kind::Device)
                .map(|(_, it)| it.gpu)
        });
        if gpus == [Some(current_gpu()); 2] {
            return self.queue(Handle::NULL, work);
        }
        // A copy takes turns with the work of each GPU whose memory it touches.
        let mut others = gpus
            .into_iter()
            .flatten()
            .filter(|&gpu| gpu != current_gpu());
        others.try_for_each(|gpu| self.streams.synchronize_gpu(gpu))?;
        self.run(work)
    }

    /// A copy in a stream. One into pageable memory has ended when the call returns.
    fn copy_later(
        &mut self,
        to: u64,
        from: u64,
        bytes: usize,
        direction: Direction,
        stream: Handle,
    ) -> Result {
        let work = self.copy(to, from, bytes, direction)?;
        let is_pageable =
            matches!(&work, Work::Transfers(all) if matches!(all[..], [Transfer::Download { .. }]));
        self.queue(stream, work)?;
        if is_pageable && self.streams.capture_status(stream)?.is_none() {
            self.streams.synchronize(stream).and(self.check())?;
        }
        Ok(())
    }

    /// The address of `bytes` at `offset` in a variable.
    fn within(&mut self, symbol: Handle, bytes: usize, offset: usize) -> Result<u64> {
        let (address, size) = self.variable(symbol)?;
        Code::InvalidValue.unless(offset.saturating_add(bytes) <= size)?;
        Ok(address + offset as u64)
    }

    fn variable(&mut self, symbol: Handle) -> Result<(u64, usize)> {
        let Parts {
            mut emulator,
            programs,
            ..
        } = self.parts()?;
        programs.variable(&mut emulator, symbol)
    }
}

api! { d;
    fn cudaMemcpy (to: u64, from: u64, bytes: usize, kind: u32) { d.copy_now(to, from, bytes, Direction::of(kind)?) }
    fn cuMemcpy (to: u64, from: u64, bytes: usize) { d.copy_now(to, from, bytes, Direction::ANY) }
    fn cuMemcpyHtoD_v2 (to: u64, from: u64, bytes: usize) { d.copy_now(to, from, bytes, Direction::UP) }
    fn cuMemcpyDtoH_v2 (to: u64, from: u64, bytes: usize) { d.copy_now(to, from, bytes, Direction::DOWN) }
    fn cuMemcpyDtoD_v2 (to: u64, from: u64, bytes: usize) { d.copy_now(to, from, bytes, Direction::WITHIN) }
    fn cuMemcpyPeer | cudaMemcpyPeer (to: u64, to_owner: usize, from: u64, from_owner: usize, bytes: usize) {
        // It takes turns with the work of both GPUs.
        d.streams.synchronize_all()?;
        d.copy(to, from, bytes, Direction::WITHIN).and_then(|work| d.run(work))
    }

    fn cudaMemcpyAsync (to: u64, from: u64, bytes: usize, kind: u32, stream: Handle) { d.copy_later(to, from, bytes, Direction::of(kind)?, stream) }
    fn cuMemcpyAsync (to: u64, from: u64, bytes: usize, stream: Handle) { d.copy_later(to, from, bytes, Direction::ANY, stream) }
    fn cuMemcpyHtoDAsync_v2 (to: u64, from: u64, bytes: usize, stream: Handle) { d.copy_later(to, from, bytes, Direction::UP, stream) }
    fn cuMemcpyDtoHAsync_v2 (to: u64, from: u64, bytes: usize, stream: Handle) { d.copy_later(to, from, bytes, Direction::DOWN, stream) }
    fn cuMemcpyDtoDAsync_v2 (to: u64, from: u64, bytes: usize, stream: Handle) { d.copy_later(to, from, bytes, Direction::WITHIN, stream) }
    fn cuMemcpyPeerAsync | cudaMemcpyPeerAsync (to: u64, to_owner: usize, from: u64, from_owner: usize, bytes: usize, stream: Handle) {
        d.copy_later(to, from, bytes, Direction::WITHIN, stream)
    }

    fn cudaMemcpy2D (to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize, kind: u32) {
        let work = d.copy_2d([(to, to_pitch), (from, from_pitch)], width, height, kind)?;
        d.run(work)
    }
    fn cudaMemcpy2DAsync (to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize, kind: u32, stream: Handle) {
        let work = d.copy_2d([(to, to_pitch), (from, from_pitch)], width, height, kind)?;
        d.queue(stream, work)
    }

    fn cudaGetSymbolAddress (out: Out<u64>, symbol: Handle) { give(out, d.variable(symbol)?.0) }
    fn cudaGetSymbolSize (out: Out<usize>, symbol: Handle) { give(out, d.variable(symbol)?.1) }
    fn cudaMemcpyToSymbol (symbol: Handle, from: u64, bytes: usize, offset: usize, kind: u32) {
        let to = d.within(symbol, bytes, offset)?;
        d.copy_now(to, from, bytes, Direction::of(kind)?)
    }
    fn cudaMemcpyFromSymbol (to: u64, symbol: Handle, bytes: usize, offset: usize, kind: u32) {
        let from = d.within(symbol, bytes, offset)?;
        d.copy_now(to, from, bytes, Direction::of(kind)?)
    }
    fn cudaMemcpyToSymbolAsync (symbol: Handle, from: u64, bytes: usize, offset: usize, kind: u32, stream: Handle) {
        let to = d.within(symbol, bytes, offset)?;
        d.copy_later(to, from, bytes, Direction::of(kind)?, stream)
    }
    fn cudaMemcpyFromSymbolAsync (to: u64, symbol: Handle, bytes: usize, offset: usize, kind: u32, stream: Handle) {
        let from = d.within(symbol, bytes, offset)?;
        d.copy_later(to, from, bytes, Direction::of(kind)?, stream)
    }

    // The host waits for no fill.
    fn cuMemsetD8_v2 | cudaMemset (to: u64, value: u32, count: usize) { d.fill(to, &[value as u8], count, Handle::NULL) }
    fn cuMemsetD16_v2 (to: u64, value: u16, count: usize) { d.fill(to, &value.to_le_bytes(), count, Handle::NULL) }
    fn cuMemsetD32_v2 (to: u64, value: u32, count: usize) { d.fill(to, &value.to_le_bytes(), count, Handle::NULL) }
    fn cuMemsetD8Async | cudaMemsetAsync (to: u64, value: u32, count: usize, stream: Handle) { d.fill(to, &[value as u8], count, stream) }
    fn cuMemsetD16Async (to: u64, value: u16, count: usize, stream: Handle) { d.fill(to, &value.to_le_bytes(), count, stream) }
    fn cuMemsetD32Async (to: u64, value: u32, count: usize, stream: Handle) { d.fill(to, &value.to_le_bytes(), count, stream) }
    fn cudaMemset2D (to: u64, pitch: usize, value: u32, width: usize, height: usize) {
        d.fill_rows(to, pitch, &[value as u8], width, height).and_then(|work| d.queue(Handle::NULL, work))
    }
    fn cudaMemset2DAsync (to: u64, pitch: usize, value: u32, width: usize, height: usize, stream: Handle) {
        d.fill_rows(to, pitch, &[value as u8], width, height).and_then(|work| d.queue(stream, work))
    }
}
