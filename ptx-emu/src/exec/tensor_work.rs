//! Starts `tcgen05.mma`, `.cp` and `.shift`, and commits them.

use super::copy::in_rank;
use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::lanes;
use crate::machine::{Need, Place, Signal};
use crate::observe::{Event, TensorEvent};
use crate::program::{Pointer, Reg, Space, Tcgen05, TensorOp, TensorProduct};
use crate::race::Stream;
use crate::tensor::tcgen05::{
    Address, Collector, CollectorUse, MatrixA, Operands, Product, Refusal, Work,
};

impl Turn<'_, '_> {
    fn product_operands(&self, op: &TensorProduct, lane: usize) -> Operands {
        let value = |reg| self.get(reg)[lane];
        let address = |reg| Address::new(value(reg) as u32);
        let mut disabled_lanes = [0; 2];
        for (at, &reg) in op.disabled_lanes.iter().enumerate() {
            disabled_lanes[at / 4] |= u128::from(value(reg) as u32) << (at % 4 * 32);
        }
        Operands {
            d: address(op.d),
            a: match op.is_a_in_tensor_memory {
                true => MatrixA::Tensor(address(op.a)),
                false => MatrixA::Descriptor(value(op.a)),
            },
            b: value(op.b),
            metadata: address(op.metadata),
            instruction: value(op.instruction) as u32,
            scale_a: address(op.scale_a),
            scale_b: address(op.scale_b),
            disabled_lanes,
            accumulates: value(op.accumulates) & 1 == 1,
            d_shift: value(op.d_shift) as u32 & 15,
            zero_columns: value(op.zero_columns),
        }
    }

    /// A GPU may read an operand again instead of using its buffer, so the two must be the same.
    fn collect(
        &mut self,
        Collector { buffer, usage }: Collector,
        operands: &Operands,
    ) -> std::result::Result<(), Refusal> {
        let operand = if buffer == Collector::A {
            operands.a
        } else {
            MatrixA::Descriptor(operands.b)
        };
        let keeps = matches!(usage, CollectorUse::Fill | CollectorUse::Use);
        let held = std::mem::replace(
            &mut self.tensor_core().collectors[buffer],
            keeps.then_some(operand),
        );
        match (usage, held) {
            (CollectorUse::Fill | CollectorUse::Discard, _) => Ok(()),
            (_, Some(held)) if held == operand => Ok(()),
            (_, Some(_)) => {
                Err("uses a collector buffer that was filled with another matrix".into())
            }
            (_, None) => Err("uses a collector buffer that is not filled".into()),
        }
    }

    fn work(&mut self, op: &TensorOp, lane: usize) -> std::result::Result<Work, Refusal> {
        let address = |reg| Address::new(self.get(reg)[lane] as u32);
        match *op {
            TensorOp::Copy {
                copy,
                address: to,
                descriptor,
            } => Ok(Work::Copy {
                copy,
                to: copy.region(address(to))?,
                descriptor: self.get(descriptor)[lane],
            }),
            TensorOp::Shift { address: at } => match address(at) {
                Address { lane, column } if lane.is_multiple_of(32) => Ok(Work::Shift { column }),
                Address { lane, .. } => Err(format!(
                    "starts at lane {lane}, which is not a multiple of 32"
                )),
            },
            TensorOp::Product(ref product) => {
                let operands = self.product_operands(product, lane);
                let mut collectors = product.mma.collectors.into_iter().flatten();
                collectors.try_for_each(|collector| self.collect(collector, &operands))?;
                Ok(Work::Product(Box::new(Product::new(
                    product.mma,
                    operands,
                )?)))
            }
            _ => unreachable!("only these three run on the tensor cores"),
        }
    }

    /// The work is done at once. What it uses counts as in use until a commit has been waited for.
    pub fn start_work(&mut self, it: &Tcgen05, lane: usize) -> Result<()> {
        let name = it.op.work_name();
        let refuse =
            |turn: &Self, why| turn.fault(FaultKind::Misuse, lane, format!("{name} {why}"));
        let work = self.work(&it.op, lane).map_err(|why| refuse(self, why))?;
        let first = self.warp.rank & !(it.blocks - 1);
        for block in 0..it.blocks {
            let mut regions = work.regions(block).into_iter();
            regions.try_for_each(|(region, _)| {
                self.require_allocated(first + block, &region, name, lane)
            })?;
        }

        let (view, mut chunks) = (self.view(), Vec::new());
        let fetched = work.fetch(
            it.blocks,
            &|block| &view.cluster.tensor_cores[first + block].memory,
            &mut |block, address, len| {
                let (place, mut bytes) = (Place::Shared(in_rank(address, first + block)), [0; 16]);
                if view.is_good(place, Need::read(16, 16), lane) {
                    view.cluster
                        .read(view.context.memory, place, &mut bytes[..len]);
                }
                chunks.push(place);
                u128::from_le_bytes(bytes)
            },
        );
        let fetched = fetched.map_err(|why| refuse(self, why))?;
        chunks
            .iter()
            .try_for_each(|&place| view.check(place, Need::read(16, 16), lane).map(drop))?;

        let mut chunks_of_a = Vec::new();
        if let (Work::Product(product), true) = (&work, self.program.commits_reads_of_a) {
            for rank in first..first + it.blocks {
                product.fetch_a(&mut |address, _| {
                    chunks_of_a.push(Place::Shared(in_rank(address, rank)));
                    0
                });
            }
        }

        let (time, ranks) = (
            self.cluster.sequence.saturating_add(1),
            first..first + it.blocks,
        );
        self.cluster.sequence = time;
        self.notify(Event::Tensor(TensorEvent::Started {
            name,
            lane,
            time,
            ranks,
            work: &work,
            chunks: &chunks,
            chunks_of_a: &chunks_of_a,
        }))?;
        for block in 0..it.blocks {
            let applied = work.apply(
                &mut self.cluster.tensor_cores[first + block].memory,
                block,
                &fetched,
            );
            applied.map_err(|why| refuse(self, why))?;
        }
        self.acted();
        Ok(())
    }

    pub fn commit_work(
        &mut self,
        mbarrier: Pointer,
        blocks: Option<Reg>,
        only_a: bool,
        lane: usize,
    ) -> Result<()> {
        let address = self.cluster_address(mbarrier, lane);
        let targets = match self.multicast_blocks(blocks, lane)? {
            Some(ranks) => lanes(ranks).map(|rank| in_rank(address, rank)).collect(),
            None => vec![address],
        };
        for target in targets {
            let target = self.find_mbarrier(Space::Cluster, target.into(), 1 << lane, true)?;
            // No copy has the time 0, so the arrival waits for none.
            let arrival = Signal::Arrival {
                warp: self.warp.number,
                lane,
                time: 0,
            };
            self.signal(
                target,
                arrival,
                lane,
                if only_a {
                    Stream::TCGEN05_A
                } else {
                    Stream::TCGEN05
                },
                self.cluster.sequence,
            )?;
        }
        Ok(())
    }
}
