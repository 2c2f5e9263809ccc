//! Fabric operations: copies, reductions and atomics between shared memory and endpoints.
//!
//! An operation reads its sources when it is issued, and writes once it has been submitted and a
//! thread waits for its mbarrier. None fails, so none leaves a report.

use super::copy::masked_pieces;
use super::turn::Turn;
use crate::alu::Reduction;
use crate::alu::multimem::Combination;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{WARP, first_lane, from_bytes, lanes, to_bytes};
use crate::machine::{GARBAGE, Need, Piece, Place, Signal, Transfer, Unsubmitted, split_shared};
use crate::observe::Event;
use crate::program::{Fabric, FabricOp, FabricStart, FabricUpdate, Pointer, Reg};
use crate::race::Stream;

/// What a counter's offset is a multiple of.
const COUNTER_ALIGNMENT: usize = 256;
/// A wait cannot leave more groups than this pending.
const MOST_GROUPS: usize = 1024;

/// A transfer that brings `data`, which has been worked out already.
fn delivery(to: Place, data: Vec<u8>) -> Transfer {
    Transfer {
        pieces: vec![Piece {
            from: None,
            to,
            len: data.len(),
        }],
        data: Some(data),
        ..Transfer::default()
    }
}

impl Turn<'_, '_> {
    pub fn fabric(&mut self, it: &Fabric, mask: u32) -> Result<()> {
        match *it {
            Fabric::Start(ref start) if matches!(start.op, FabricOp::PullReduce(..)) => {
                for &reg in &self.view().op().reads.clone() {
                    self.uniform(reg, "operands")?;
                }
                self.as_one_warp(|turn| turn.issue(start, WARP))
            }
            Fabric::Start(ref start) => {
                lanes(mask).try_for_each(|lane| self.issue(start, 1 << lane))
            }
            Fabric::Submit {
                only_fetches,
                commits,
            } => self.submit(only_fetches, commits, mask),
            Fabric::AwaitReads { pending } => {
                lanes(mask).try_for_each(|lane| self.await_reads(pending, lane))
            }
        }
    }

    /// The address at which each buffer of the operation's endpoint starts.
    fn endpoint(&self, it: &FabricStart, lane: usize) -> Result<Vec<u64>> {
        let id = self.get(it.endpoint)[lane] as u32;
        let why = match self.context.memory.endpoint(id) {
            Some(found) if found.is_multicast == it.is_multicast => {
                return Ok(found.buffers.clone());
            }
            Some(found) if found.is_multicast => "is a multicast endpoint, which needs .multimem",
            Some(_) => "is a unicast endpoint, which cannot have .multimem",
            None => "is no logical endpoint",
        };
        Err(self.fault(FaultKind::Misuse, lane, format!("{id:#x} {why}")))
    }

    /// The place at the offset in the register `offset` of the buffer at `start`.
    fn remote(&self, start: u64, offset: Reg, need: Need, lane: usize) -> Result<Place> {
        let offset = self.get(offset)[lane];
        // Far enough to be out of bounds, and not so far as to reach another buffer.
        let place = Place::Global(start + offset.min(1 << 35));
        self.view().check(place, need, lane)
    }

    fn issue(&mut self, it: &FabricStart, issuers: u32) -> Result<()> {
        let lane = first_lane(issuers);
        let (buffers, address) = (
            self.endpoint(it, lane)?,
            self.get(it.mbarrier.address)[lane],
        );
        let mbarrier = self.find_mbarrier(it.mbarrier.space, address, 1 << lane, true)?;
        self.require_report(mbarrier, "a fabric operation", lane)?;
        let len = it
            .size
            .map(|size| self.bulk_size(size, lane))
            .transpose()?
            .unwrap_or(16);
        let is_fetch = matches!(it.op, FabricOp::Get | FabricOp::PullReduce(..));
        let mut transfers = match it.op {
            _ if len == 0 => return Ok(()),
            FabricOp::Get => vec![self.get_from(it, buffers[0], len, lane)?],
            FabricOp::PullReduce(combination, bytes) => {
                vec![self.pull(it, &buffers, (combination, bytes), len, lane)?]
            }
            FabricOp::Atomic { update, bytes, old } => {
                self.update_remote(it, buffers[0], (update, bytes), old, lane)?
            }
            _ => {
                let mut transfers = Vec::new();
                for start in buffers {
                    transfers.push(self.put_to(it, start, len, lane)?);
                    transfers.extend(self.count_bytes(it, start, len, lane)?);
                }
                transfers
            }
        };
        let streams = [
            Stream::FABRIC_READS,
            self.cluster.mbarriers[&mbarrier].stream,
        ];
        for transfer in &mut transfers {
            transfer.is_fabric = true;
            self.start(transfer, lane, streams)?;
            let data = transfer.data.take();
            transfer.data =
                data.or_else(|| Some(self.cluster.read_sources(self.context.memory, transfer)));
        }
        let count = match is_fetch {
            true => transfers[0].pieces.iter().map(|piece| piece.len).sum(),
            false => len / 16,
        };
        self.cluster.polled_global |= it.size.is_none() || is_fetch;
        self.cluster.unsubmitted.push(Unsubmitted {
            warp: self.warp.number,
            lanes: issuers,
            is_fetch,
            time: self.cluster.sequence,
            mbarrier,
            transfers,
            count: count as u32,
        });
        Ok(())
    }

    fn get_from(
        &mut self,
        it: &FabricStart,
        start: u64,
        len: usize,
        lane: usize,
    ) -> Result<Transfer> {
        if let Some(window) = &it.tensor {
            let address = self
                .remote(start, it.offset, Need::read(0, 16), lane)?
                .generic();
            let layout = self.layout(window, Some(address), lane)?;
            return self.tensor_load(window, &layout, self.cluster_address(it.buffer, lane), lane);
        }
        let from = self.remote(start, it.offset, Need::read(len, 16), lane)?;
        let to = self.locate(it.buffer, Need::write(len, 16), lane)?;
        Ok(Transfer {
            pieces: masked_pieces(from, to, len, None),
            ..Transfer::default()
        })
    }

    fn pull(
        &mut self,
        it: &FabricStart,
        buffers: &[u64],
        (combination, bytes): (Combination, usize),
        len: usize,
        lane: usize,
    ) -> Result<Transfer> {
        let to = self.locate(it.buffer, Need::write(len, 16), lane)?;
        let (mut members, mut data) = (vec![vec![0; len]; buffers.len()], vec![0; len]);
        for (member, &start) in members.iter_mut().zip(buffers) {
            let from = self.remote(start, it.offset, Need::read(len, 16), lane)?;
            self.read(from, lane, member)?;
        }
        for (at, element) in (0..).step_by(bytes).zip(data.chunks_mut(bytes)) {
            let parts = members
                .iter()
                .map(|member| from_bytes(&member[at..at + bytes]));
            to_bytes(combination.of(&Vec::from_iter(parts)), element);
        }
        Ok(delivery(to, data))
    }

    fn put_to(
        &mut self,
        it: &FabricStart,
        start: u64,
        len: usize,
        lane: usize,
    ) -> Result<Transfer> {
        let (mask, reduction, reductions) = match &it.op {
            FabricOp::Put { byte_mask } => (byte_mask.map(|reg| self.get(reg)[lane]), None, None),
            FabricOp::Reduce(reduction) => (None, Some(*reduction), None),
            FabricOp::ReduceTensor(reductions) => (None, None, Some(reductions)),
            _ => unreachable!("the others have results"),
        };
        let Some(window) = &it.tensor else {
            let from = self.locate(it.buffer, Need::read(len, 16), lane)?;
            let to = self.remote(start, it.offset, Need::write(len, 16), lane)?;
            return Ok(Transfer {
                pieces: masked_pieces(from, to, len, mask),
                reduction,
                ..Transfer::default()
            });
        };
        let address = self
            .remote(start, it.offset, Need::write(0, 16), lane)?
            .generic();
        let (layout, buffer) = (
            self.layout(window, Some(address), lane)?,
            self.cluster_address(it.buffer, lane),
        );
        match self.tensor_store(window, &layout, buffer, reductions, lane)? {
            (transfer, bytes) if bytes == len => Ok(transfer),
            (_, bytes) => {
                let message =
                    format!("the size is {len} bytes, but the tensor map's box has {bytes}");
                Err(self.fault(FaultKind::Misuse, lane, message))
            }
        }
    }

    /// The addition of `len` to the operation's counter, if it has one.
    fn count_bytes(
        &self,
        it: &FabricStart,
        start: u64,
        len: usize,
        lane: usize,
    ) -> Result<Option<Transfer>> {
        let Some(counter) = it.counter else {
            return Ok(None);
        };
        let to = self.remote(start, counter, Need::write(8, COUNTER_ALIGNMENT), lane)?;
        let [counter, data] = [counter, it.offset].map(|reg| self.get(reg)[lane]);
        if it.tensor.is_none() && (data..data + len as u64).contains(&counter) {
            return Err(self.fault(FaultKind::Misuse, lane, "the counter lies within the data"));
        }
        Ok(Some(Transfer {
            reduction: Reduction::decode("red.add.u64").ok(),
            ..delivery(to, (len as u64).to_le_bytes().into())
        }))
    }

    /// Does an atomic at once, and gives the transfers that fill the 16 bytes at `old`. Its operands
    /// and its result lie as far into their 16 bytes as it does at the endpoint.
    fn update_remote(
        &mut self,
        it: &FabricStart,
        start: u64,
        (update, len): (FabricUpdate, usize),
        old: Pointer,
        lane: usize,
    ) -> Result<Vec<Transfer>> {
        let at = self.remote(start, it.offset, Need::write(len, len), lane)?;
        let size = if let FabricUpdate::CompareAndSwap = update {
            32
        } else {
            16
        };
        let within = at.generic() as usize % 16;
        let from = self
            .locate(it.buffer, Need::read(size, size), lane)?
            .after(within);
        let to = self.locate(old, Need::write(16, 16), lane)?;
        let operand = |offset| Piece {
            from: Some(from.after(offset)),
            to: at,
            len,
        };
        let mut operands = Transfer {
            pieces: (0..size).step_by(16).map(operand).collect(),
            is_fabric: true,
            ..Transfer::default()
        };
        self.start(&mut operands, lane, [Stream::FABRIC_READS; 2])?;
        let operands = self.cluster.read_sources(self.context.memory, &operands);
        let mut found = vec![0; len];
        self.read(at, lane, &mut found)?;
        let mut new = found.clone();
        match update {
            FabricUpdate::Reduce(reduction) => reduction.combine(&mut new, &operands, true),
            FabricUpdate::CompareAndSwap if found != operands[..len] => {}
            _ => new.copy_from_slice(&operands[operands.len() - len..]),
        }
        self.write(at, lane, &new)?;
        let spare = [(to, within), (to.after(within + len), 16 - within - len)];
        let spare = spare.into_iter().filter(|part| part.1 > 0);
        let spare = Transfer {
            pieces: spare
                .map(|(to, len)| Piece {
                    from: None,
                    to,
                    len,
                })
                .collect(),
            fill: [GARBAGE; 2],
            is_fill_undefined: true,
            ..Transfer::default()
        };
        Ok(vec![spare, delivery(to.after(within), found)])
    }

    fn submit(&mut self, only_fetches: bool, commits: bool, mask: u32) -> Result<()> {
        let (warp, now) = (self.warp.number, self.cluster.sequence);
        let is_submitted = |it: &mut Unsubmitted| {
            it.warp == warp && it.lanes & mask != 0 && (it.is_fetch || !only_fetches)
        };
        for it in Vec::from_iter(self.cluster.unsubmitted.extract_if(.., is_submitted)) {
            let (stream, last) = (
                self.cluster.mbarriers[&it.mbarrier].stream,
                it.transfers.len() - 1,
            );
            for (index, transfer) in it.transfers.into_iter().enumerate() {
                let signal = Signal::Bytes(transfer, if index == last { it.count } else { 0 });
                self.signal(it.mbarrier, signal, first_lane(it.lanes), stream, it.time)?;
            }
        }
        for lane in lanes(if only_fetches { 0 } else { mask }) {
            let submissions = self.cluster.submissions.entry((warp, lane)).or_default();
            submissions.last = now;
            if commits {
                submissions.commits.truncate(MOST_GROUPS);
                submissions.commits.push_front(now);
            }
        }
        Ok(())
    }

    fn await_reads(&mut self, pending: Option<Reg>, lane: usize) -> Result<()> {
        let submissions = self.cluster.submissions.get(&(self.warp.number, lane));
        let time = submissions.and_then(|it| match pending {
            Some(pending) => it
                .commits
                .get(self.get(pending)[lane] as u32 as usize)
                .copied(),
            None => Some(it.last),
        });
        let stream = Stream::FABRIC_READS;
        time.map_or(Ok(()), |time| {
            self.notify(Event::CopiesAwaited { lane, stream, time })
        })
    }

    /// Fails if the block, whose last `lane` exits, has not seen each of its operations complete.
    pub fn refuse_unfinished_fabric(&self, lane: usize) -> Result<()> {
        // Each kernel that has one runs its blocks in order.
        if !self.program.blocks_interact {
            return Ok(());
        }
        let is_ours = |mbarrier: u32| split_shared(mbarrier).0 == self.warp.rank;
        let unsubmitted = self
            .cluster
            .unsubmitted
            .iter()
            .filter(|it| is_ours(it.mbarrier));
        let mbarriers = self.cluster.mbarriers.iter().filter(|it| is_ours(*it.0));
        let queued = mbarriers
            .flat_map(|it| &it.1.queue)
            .filter_map(|signal| match signal {
                Signal::Bytes(transfer, _) if transfer.is_fabric => Some(transfer),
                _ => None,
            });
        let Some(transfer) = unsubmitted
            .flat_map(|it| &it.transfers)
            .chain(queued)
            .next()
        else {
            return Ok(());
        };
        let (block, thread, pc) = transfer.origin;
        let message =
            "the block exits before a fabric operation is submitted and waited for on its mbarrier";
        let site = self.context.site(block, thread, &[pc]);
        Err(self
            .view()
            .fault_with(FaultKind::Misuse, lane, message, site))
    }
}
