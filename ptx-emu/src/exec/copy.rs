//! Starts asynchronous copies.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::lanes;
use crate::machine::{Need, Piece, Place, Signal, Transfer, split_shared};
use crate::memory::RANK_SHIFT;
use crate::observe::Event;
use crate::program::{Bulk, Completion, Pointer, Reg, Space, StoreAsync};
use crate::race::Stream;

/// The same offset in the shared memory of another block.
pub fn in_rank(address: u32, rank: usize) -> u32 {
    (rank as u32) << RANK_SHIFT | split_shared(address).1 as u32
}

impl Turn<'_, '_> {
    /// Gives a copy its time, and announces it.
    fn start(
        &mut self,
        transfer: &mut Transfer,
        lane: usize,
        [reads, writes]: [Stream; 2],
    ) -> Result<u32> {
        let time = self.cluster.sequence.saturating_add(1);
        self.cluster.sequence = time;
        transfer.origin = (self.warp.block, self.warp.thread(lane), self.pc);
        self.notify(Event::Copy {
            lane,
            transfer,
            reads,
            writes,
            time,
        })?;
        Ok(time)
    }

    /// Starts a copy to global memory, which ends with its group.
    pub fn start_grouped(&mut self, mut transfer: Transfer, lane: usize) -> Result<()> {
        let time = self.start(
            &mut transfer,
            lane,
            [Stream::BULK_READS, Stream::BULK_WRITES],
        )?;
        self.enqueue(lane, Stream::BULK_WRITES, time, transfer);
        Ok(())
    }

    /// Starts a copy to shared memory, which ends on the mbarrier at a `.shared::cluster` address.
    pub fn start_signalling(
        &mut self,
        mut transfer: Transfer,
        mbarrier: u32,
        lane: usize,
    ) -> Result<()> {
        let mbarrier = self.find_mbarrier(Space::Cluster, mbarrier.into(), 1 << lane, true)?;
        let stream = self.cluster.mbarriers[&mbarrier].stream;
        let time = self.start(&mut transfer, lane, [stream; 2])?;
        let bytes = transfer.pieces.iter().map(|piece| piece.len as u32).sum();
        self.signal(mbarrier, Signal::Bytes(transfer, bytes), lane, stream, time)
    }

    /// The `.shared::cluster` address that a lane's pointer holds, or one where nothing is.
    pub fn cluster_address(&self, pointer: Pointer, lane: usize) -> u32 {
        match self
            .view()
            .place(pointer.space, self.get(pointer.address)[lane])
        {
            Place::Shared(address) => address,
            _ => u32::MAX,
        }
    }

    /// The buffer and the mbarrier in each block that a copy goes to.
    pub fn receivers(
        &self,
        buffer: Pointer,
        completion: Completion,
        lane: usize,
    ) -> Result<Vec<[u32; 2]>> {
        let space = if completion.in_pairs {
            Space::Cluster
        } else {
            buffer.space
        };
        let mbarrier = Pointer {
            address: completion.mbarrier,
            space,
        };
        let pair = [buffer, mbarrier].map(|pointer| self.cluster_address(pointer, lane));
        let Some(blocks) = self.multicast_blocks(completion.blocks, lane)? else {
            return Ok(vec![pair]);
        };
        // In pairs, the copies signal the even blocks or the odd ones, as the mbarrier's is.
        let signalled = |rank| {
            if completion.in_pairs {
                rank & !1 | split_shared(pair[1]).0 & 1
            } else {
                rank
            }
        };
        Ok(lanes(blocks)
            .map(|rank| [in_rank(pair[0], rank), in_rank(pair[1], signalled(rank))])
            .collect())
    }

    /// The mask of ranks that a multicast goes to, if it is one.
    pub fn multicast_blocks(&self, blocks: Option<Reg>, lane: usize) -> Result<Option<u32>> {
        let ranks = self.cluster.blocks.len();
        match blocks.map(|blocks| u32::from(self.get(blocks)[lane] as u16)) {
            Some(blocks) if blocks >> ranks != 0 => {
                let message =
                    format!("a multicast to the blocks {blocks:#06x} of a cluster of {ranks}");
                Err(self.fault(FaultKind::OutOfBounds, lane, message))
            }
            blocks => Ok(blocks),
        }
    }

    pub fn small_copy(
        &mut self,
        to: Pointer,
        from: Pointer,
        size: usize,
        available: Reg,
        lane: usize,
    ) -> Result<()> {
        let to = Place::Shared(self.locate_shared(to, Need::write(size, size), lane)?);
        let len = self.get(available)[lane] as u32 as usize;
        if len > size {
            return Err(self.fault(
                FaultKind::Misuse,
                lane,
                format!("a copy of {size} bytes reads {len}"),
            ));
        }
        let mut transfer = Transfer::default();
        if len > 0 {
            let source = Pointer {
                space: Space::Global,
                ..from
            };
            let from = Some(self.locate(source, Need::read(len, size), lane)?);
            transfer.pieces.push(Piece { from, to, len });
        }
        if len < size {
            transfer.pieces.push(Piece {
                from: None,
                to: to.after(len),
                len: size - len,
            });
        }
        let time = self.start(&mut transfer, lane, [Stream::CP_ASYNC; 2])?;
        self.enqueue(lane, Stream::CP_ASYNC, time, transfer);
        Ok(())
    }

    pub fn bulk_copy(&mut self, op: &Bulk, lane: usize) -> Result<()> {
        let len = self.get(op.size)[lane] as u32 as usize;
        if !len.is_multiple_of(16) {
            let message = format!("a bulk copy of {len} bytes; the size must be a multiple of 16");
            return Err(self.fault(FaultKind::Misaligned, lane, message));
        }
        if len == 0 {
            return Ok(());
        }
        let from = Some(self.locate(op.from, Need::read(len, 16), lane)?);
        let mask = op.byte_mask.map(|mask| self.get(mask)[lane]);
        let pieces = |to: Place| match mask {
            None => vec![Piece { from, to, len }],
            Some(mask) => {
                let byte = |at| Piece {
                    from: from.map(|from| from.after(at)),
                    to: to.after(at),
                    len: 1,
                };
                (0..len)
                    .filter(|at| mask >> (at % 16) & 1 == 1)
                    .map(byte)
                    .collect()
            }
        };
        let transfer = |to| Transfer {
            pieces: pieces(to),
            reduction: op.reduction,
            ..Transfer::default()
        };
        let Some(completion) = op.completion else {
            let to = self.locate(op.to, Need::write(len, 16), lane)?;
            return self.start_grouped(transfer(to), lane);
        };
        for [to, mbarrier] in self.receivers(op.to, completion, lane)? {
            let to = self
                .view()
                .check(Place::Shared(to), Need::write(len, 16), lane)?;
            self.start_signalling(transfer(to), mbarrier, lane)?;
        }
        Ok(())
    }

    pub fn store_async(&mut self, op: &StoreAsync, lane: usize) -> Result<()> {
        let (len, pointer) = (op.access.size(), |address| Pointer {
            space: op.access.space,
            address,
        });
        let to =
            Place::Shared(self.locate_shared(pointer(op.address), Need::write(len, len), lane)?);
        let mbarrier = self.locate_shared(pointer(op.mbarrier), Need::write(8, 8), lane)?;
        let mut data = vec![0; len];
        self.pack(&op.values, op.access.element, lane, &mut data);
        let transfer = Transfer {
            pieces: vec![Piece {
                from: None,
                to,
                len,
            }],
            data: Some(data),
            reduction: op.reduction,
            ..Transfer::default()
        };
        self.start_signalling(transfer, mbarrier, lane)
    }
}
