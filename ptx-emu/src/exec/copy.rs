//! Starts asynchronous copies.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::lanes;
use crate::machine::{GARBAGE, Need, Piece, Place, Signal, Transfer, split_shared};
use crate::memory::RANK_SHIFT;
use crate::observe::Event;
use crate::program::{Bulk, Completion, Pointer, Reg, Space, StoreAsync};
use crate::race::Stream;

/// The same offset in the shared memory of another block.
pub fn in_rank(address: u32, rank: usize) -> u32 {
    (rank as u32) << RANK_SHIFT | split_shared(address).1 as u32
}

/// The pieces of a copy of `len` bytes. A mask says which of each 16 are copied.
pub fn masked_pieces(from: Place, to: Place, len: usize, mask: Option<u64>) -> Vec<Piece> {
    let piece = |at, len| Piece {
        from: Some(from.after(at)),
        to: to.after(at),
        len,
    };
    match mask {
        None => vec![piece(0, len)],
        Some(mask) => (0..len)
            .filter(|at| mask >> (at % 16) & 1 == 1)
            .map(|at| piece(at, 1))
            .collect(),
    }
}

impl Turn<'_, '_> {
    /// Gives a copy its time, and announces it.
    pub fn start(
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
        if transfer.reports.is_some() {
            self.require_report(mbarrier, "a copy that reports", lane)?;
        }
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
        match blocks.map(|blocks| self.get(blocks)[lane] as u32) {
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

    /// The size of a bulk copy.
    pub fn bulk_size(&self, size: Reg, lane: usize) -> Result<usize> {
        let len = self.get(size)[lane] as u32 as usize;
        if !len.is_multiple_of(16) {
            let message = format!("a bulk copy of {len} bytes; the size must be a multiple of 16");
            return Err(self.fault(FaultKind::Misaligned, lane, message));
        }
        Ok(len)
    }

    /// The source of a copy of `len` bytes, and how many at each end it leaves out.
    fn bulk_source(&self, op: &Bulk, len: usize, lane: usize) -> Result<(Place, [usize; 2])> {
        let [left, right] = match *op.ignored {
            [left, right] => [left, right].map(|reg| self.get(reg)[lane] as u32 as usize),
            _ => return Ok((self.locate(op.from, Need::read(len, 16), lane)?, [0; 2])),
        };
        if left.max(right) > 15 {
            let message = format!("a copy ignores {left} and {right} bytes, but the most is 15");
            return Err(self.fault(FaultKind::Misuse, lane, message));
        }
        let view = self.view();
        let from = view.place(op.from.space, self.get(op.from.address)[lane]);
        let right = right.min(len - left);
        if !from.generic().is_multiple_of(16) {
            view.check(from, Need::read(1, 16), lane)?;
        }
        view.check(from.after(left), Need::read(len - left - right, 1), lane)?;
        Ok((from, [left, right]))
    }

    pub fn bulk_copy(&mut self, op: &Bulk, lane: usize) -> Result<()> {
        let len = self.bulk_size(op.size, lane)?;
        if len == 0 {
            return Ok(());
        }
        let (from, [left, right]) = self.bulk_source(op, len, lane)?;
        let mask = op.byte_mask.map(|mask| self.get(mask)[lane]);
        let transfer = |to: Place| {
            let mut pieces =
                masked_pieces(from.after(left), to.after(left), len - left - right, mask);
            let ends = [(to, left), (to.after(len - right), right)];
            pieces.extend(ends.map(|(to, len)| Piece {
                from: None,
                to,
                len,
            }));
            pieces.retain(|piece| piece.len > 0);
            Transfer {
                pieces,
                fill: [GARBAGE; 2],
                is_fill_undefined: true,
                reduction: op.reduction,
                reports: op.completion.and_then(|it| it.reports),
                scope: op.scope,
                ..Transfer::default()
            }
        };
        // A strong copy may be how a block waits for another.
        self.cluster.polled_global |= op.scope.is_some() && matches!(from, Place::Global(_));
        let Some(completion) = op.completion else {
            let to = self
                .view()
                .place(op.to.space, self.get(op.to.address)[lane]);
            let targets = match op.is_multimem {
                true => self
                    .members(to, lane)?
                    .into_iter()
                    .map(Place::Global)
                    .collect(),
                false => vec![to],
            };
            return targets.into_iter().try_for_each(|to| {
                let to = self.view().check(to, Need::write(len, 16), lane)?;
                self.start_grouped(transfer(to), lane)
            });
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
