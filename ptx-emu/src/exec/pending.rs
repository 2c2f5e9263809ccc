//! Copies in flight, and the groups that threads wait for.
//!
//! A copy's bytes move only when someone waits for it.

use super::turn::Turn;
use crate::error::Result;
use crate::lanes::{from_bytes, lanes};
use crate::machine::{ClusterState, Place, Queue, Transfer};
use crate::memory::Memory;
use crate::observe::Event;
use crate::program::Reg;
use crate::race::Stream;

/// Beyond this many copies or groups of one lane, the oldest is taken as done.
const QUEUE_LIMIT: usize = 1024;

/// To nearest, with ties to even; a NaN stays one.
fn round_to_tf32(bits: u32) -> u32 {
    match f32::from_bits(bits).is_nan() {
        true => 0x7FFF_E000,
        false => (bits + 0xFFF + (bits >> 13 & 1)) & !0x1FFF,
    }
}

impl ClusterState {
    fn queue(&mut self, warp: usize, lane: usize, stream: Stream) -> &mut Queue {
        self.queues
            .resize_with(self.queues.len().max(warp + 1), Vec::new);
        let queues = &mut self.queues[warp];
        queues.resize_with(32, Default::default);
        &mut queues[lane][usize::from(stream != Stream::CP_ASYNC)]
    }

    pub fn read_sources(&self, memory: &Memory, transfer: &Transfer) -> Vec<u8> {
        let mut data = vec![0; transfer.pieces.iter().map(|piece| piece.len).sum()];
        let mut rest = &mut data[..];
        for piece in &transfer.pieces {
            let bytes = rest.split_off_mut(..piece.len).unwrap_or_default();
            let Some(from) = piece.from else {
                bytes
                    .iter_mut()
                    .zip(transfer.fill.iter().cycle())
                    .for_each(|(to, &byte)| *to = byte);
                continue;
            };
            if transfer.packs {
                let mut wide = [0; 16];
                self.read(memory, from, &mut wide);
                let packed =
                    (wide.iter()).rfold(0, |all, &byte| all << 6 | u128::from(byte & 0x3F));
                bytes.copy_from_slice(&packed.to_le_bytes()[..bytes.len()]);
                continue;
            }
            self.read(memory, from, bytes);
            if transfer.rounds {
                let words = bytes.as_chunks_mut().0.iter_mut();
                words.for_each(|word| {
                    *word = round_to_tf32(u32::from_le_bytes(*word)).to_le_bytes()
                });
            }
        }
        data
    }

    /// Says whether the data calls for a report.
    pub fn land(&mut self, memory: &Memory, mut transfer: Transfer) -> bool {
        let data = transfer
            .data
            .take()
            .unwrap_or_else(|| self.read_sources(memory, &transfer));
        let (mut rest, mut is_invalid) = (&data[..], false);
        for piece in &transfer.pieces {
            let bytes = rest.split_off(..piece.len).unwrap_or_default();
            if let (Some(it), Some(_)) = (transfer.reports, piece.from) {
                let mut looked_at = bytes
                    .chunks(it.step)
                    .map(|at| from_bytes(&at[..at.len().min(4)]));
                is_invalid |= looked_at.any(|word| word as u32 & it.mask == it.pattern);
            }
            let Some(reduction) = &transfer.reduction else {
                self.write(memory, piece.to, bytes);
                continue;
            };
            let mut old = vec![0; piece.len];
            self.read(memory, piece.to, &mut old);
            reduction.combine(&mut old, bytes, matches!(piece.to, Place::Global(_)));
            self.write(memory, piece.to, &old);
        }
        self.progressed = true;
        is_invalid
    }

    /// Lands a lane's copies up to `time`.
    pub fn land_group(
        &mut self,
        memory: &Memory,
        warp: usize,
        lane: usize,
        stream: Stream,
        time: u32,
    ) {
        while let Some((_, transfer)) = self
            .queue(warp, lane, stream)
            .copies
            .pop_front_if(|copy| copy.0 <= time)
        {
            self.land(memory, transfer);
        }
    }

    /// Says whether anything was in flight.
    pub fn land_everything(&mut self, memory: &Memory) -> bool {
        let queues = self
            .queues
            .iter_mut()
            .flat_map(|queues| queues.as_flattened_mut());
        let mut copies: Vec<_> = queues.flat_map(|queue| queue.copies.drain(..)).collect();
        copies.sort_by_key(|copy| copy.0);
        let busy = self
            .mbarriers
            .iter()
            .filter(|(_, mbarrier)| !mbarrier.queue.is_empty());
        let addresses: Vec<_> = busy.map(|(&address, _)| address).collect();
        let (any, progressed) = (!copies.is_empty() || !addresses.is_empty(), self.progressed);
        for (_, transfer) in copies {
            self.land(memory, transfer);
        }
        addresses
            .into_iter()
            .for_each(|address| while self.land_signal(memory, address) {});
        self.progressed = progressed;
        any
    }
}

impl Turn<'_, '_> {
    /// Adds a copy to the lane's open group.
    pub fn enqueue(&mut self, lane: usize, stream: Stream, time: u32, transfer: Transfer) {
        let copies = &mut self.cluster.queue(self.warp.number, lane, stream).copies;
        copies.push_back((time, transfer));
        let is_full = copies.len() > QUEUE_LIMIT;
        if let Some((_, oldest)) = copies.pop_front_if(|_| is_full) {
            self.cluster.land(self.context.memory, oldest);
        }
        self.acted();
    }

    pub fn commit(&mut self, stream: Stream, mask: u32) {
        let time = self.cluster.sequence;
        for lane in lanes(mask) {
            let commits = &mut self.cluster.queue(self.warp.number, lane, stream).commits;
            commits.truncate(QUEUE_LIMIT);
            commits.push_front(time);
        }
    }

    pub fn wait_groups(&mut self, stream: Stream, pending: Reg, mask: u32) -> Result<()> {
        let warp = self.warp.number;
        for lane in lanes(mask) {
            let allowed = self.get(pending)[lane] as u32 as usize;
            let Some(&time) = self.cluster.queue(warp, lane, stream).commits.get(allowed) else {
                continue;
            };
            if stream == Stream::BULK_READS {
                let mut copies = std::mem::take(&mut self.cluster.queue(warp, lane, stream).copies);
                let waited = copies.iter_mut().rev().skip_while(|copy| copy.0 > time);
                for (_, transfer) in waited.take_while(|copy| copy.1.data.is_none()) {
                    transfer.data = Some(self.cluster.read_sources(self.context.memory, transfer));
                }
                self.cluster.queue(warp, lane, stream).copies = copies;
            } else {
                self.cluster
                    .land_group(self.context.memory, warp, lane, stream, time);
            }
            self.notify(Event::CopiesAwaited { lane, stream, time })?;
        }
        Ok(())
    }
}
