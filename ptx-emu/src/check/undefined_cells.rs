//! Follows undefined bits through tensor memory.
//!
//! They are kept in a tensor memory of their own, on which loads, stores, copies and shifts run as
//! they do on values. A product with undefined inputs runs again with other bits in their place, and
//! the sums that then change are undefined.

use super::propagation::PROBES;
use super::undefined::{Undefined, UndefinedRegisters};
use crate::lanes::WARP;
use crate::machine::{Place, WarpView, split_shared};
use crate::observe::TensorEvent;
use crate::tensor::tcgen05::{Role, TensorMemory, Work};
use std::ops::Range;

/// By rank; empty until first needed.
#[derive(Default)]
pub struct UndefinedCells(Vec<TensorMemory>);

/// Up to 16 bytes as one number.
fn chunk(bytes: &[u8]) -> u128 {
    bytes
        .iter()
        .rfold(0, |chunk, &byte| chunk << 8 | u128::from(byte))
}

impl UndefinedCells {
    /// `shared` has the undefined bits of each rank's shared memory.
    pub fn observe(
        &mut self,
        view: &WarpView,
        event: &TensorEvent,
        shared: &[Vec<u8>],
        registers: &mut UndefinedRegisters,
    ) {
        self.0
            .resize_with(shared.len(), || TensorMemory::filled(u32::MAX));
        let own = &mut self.0[view.warp.rank];
        match *event {
            TensorEvent::Allocated(columns) => own.fill(columns.clone(), u32::MAX),
            TensorEvent::Freed(_) | TensorEvent::Waited { .. } => {}
            TensorEvent::Loaded {
                transfer,
                start,
                values,
                reduced,
            } => {
                let mut any = [0; 32];
                for (register, &reg) in values.iter().enumerate() {
                    let bits = transfer.load(own, start, register);
                    any.iter_mut()
                        .zip(bits)
                        .for_each(|(any, bits)| *any |= bits);
                    registers.set(
                        reg,
                        WARP,
                        &Undefined {
                            bits,
                            padding: 0,
                            origin: view.pc,
                        },
                    );
                }
                reduced.into_iter().for_each(|reg| {
                    registers.set(
                        reg,
                        WARP,
                        &Undefined {
                            bits: any,
                            padding: 0,
                            origin: view.pc,
                        },
                    )
                });
            }
            TensorEvent::Stored {
                transfer,
                start,
                values,
            } => {
                for (register, &reg) in values.iter().enumerate() {
                    transfer.store(
                        own,
                        start,
                        register,
                        registers.get(reg).map_or(&[0; 32], |it| &it.bits),
                    );
                }
            }
            TensorEvent::Started {
                ref ranks,
                work: work @ Work::Product(_),
                chunks,
                ..
            } => {
                self.multiply(view, work, ranks.clone(), chunks, shared);
            }
            TensorEvent::Started {
                ref ranks, work, ..
            } => {
                let read = &mut |block: usize, address: u32, len: usize| {
                    chunk(&shared[ranks.start + block][address as usize..][..len])
                };
                let fetched = work
                    .fetch(
                        ranks.len(),
                        &|block| &view.cluster.tensor_cores[ranks.start + block].memory,
                        read,
                    )
                    .expect("its values were fetched");
                for (block, cells) in self.0[ranks.clone()].iter_mut().enumerate() {
                    work.apply(cells, block, &fetched)
                        .expect("only a product refuses");
                }
            }
        }
    }

    fn multiply(
        &mut self,
        view: &WarpView,
        work: &Work,
        ranks: Range<usize>,
        chunks: &[Place],
        shared: &[Vec<u8>],
    ) {
        let is_unwritten = |place: &Place| {
            let Place::Shared(address) = *place else {
                return false;
            };
            let (rank, offset) = split_shared(address);
            shared[rank][offset..][..16] != [0; 16]
        };
        let reads_unwritten = chunks.iter().any(is_unwritten);
        for (block, rank) in ranks.clone().enumerate() {
            let (regions, cells) = (work.regions(block), &mut self.0[rank]);
            let mut inputs = regions
                .iter()
                .filter(|it| it.1 != Role::Output)
                .flat_map(|it| it.0.cells());
            let is_suspect =
                reads_unwritten || inputs.any(|(lane, column)| cells.get(lane, column) != 0);
            let probes = &PROBES[..if is_suspect { PROBES.len() } else { 0 }];
            let probed = Vec::from_iter(probes.iter().map(|&probe| {
                let read = &mut |block: usize, address: u32, len: usize| {
                    let (rank, bytes) = (
                        ranks.start + block,
                        address as usize..address as usize + len,
                    );
                    let (value, bits) = (
                        chunk(&view.cluster.blocks[rank].shared[bytes.clone()]),
                        chunk(&shared[rank][bytes]),
                    );
                    value & !bits | (u128::from(probe) << 64 | u128::from(probe)) & bits
                };
                let mut memory = view.cluster.tensor_cores[rank].memory.clone();
                for (lane, column) in regions.iter().flat_map(|it| it.0.cells()) {
                    let bits = cells.get(lane, column);
                    memory.set(
                        lane,
                        column,
                        memory.get(lane, column) & !bits | probe as u32 & bits,
                    );
                }
                let applied = work
                    .fetch(
                        ranks.len(),
                        &|block| &view.cluster.tensor_cores[ranks.start + block].memory,
                        read,
                    )
                    .and_then(|fetched| work.apply(&mut memory, block, &fetched));
                applied.ok().map(|()| memory)
            }));
            for (lane, column) in regions
                .iter()
                .filter(|it| it.1 != Role::Input)
                .flat_map(|it| it.0.cells())
            {
                let value =
                    |memory: &Option<TensorMemory>| memory.as_ref().map(|it| it.get(lane, column));
                let is_settled = probed
                    .iter()
                    .all(|it| it.is_some() && value(it) == value(&probed[0]));
                cells.set(lane, column, if is_settled { 0 } else { u32::MAX });
            }
        }
    }
}
