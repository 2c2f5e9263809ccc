//! The observer that counts.

use super::cost::{Cost, Request};
use super::counts::{Access, Counts, Memory};
use super::report::{KernelProfile, LineProfile};
use crate::alu::Lanes;
use crate::error::Result;
use crate::lanes::{WARP, select};
use crate::machine::{Context, Place, WarpView};
use crate::observe::{Event, Observer};
use crate::program::{Action, MbarrierOp, Space};
use crate::race::LINE_BYTES;
use crate::symbol::function_name;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Default)]
pub struct OpProfile {
    counts: Counts,
    worst: Option<Box<Access>>,
}

pub struct Recorder<'a> {
    /// By op.
    own: Vec<OpProfile>,
    all: &'a Mutex<Vec<OpProfile>>,
    /// The lanes at the last op.
    present: u32,
}

impl<'a> Recorder<'a> {
    pub fn new(context: &Context, all: &'a Mutex<Vec<OpProfile>>) -> Result<Self> {
        let ops = context.program.ops.len();
        context
            .budget
            .take(ops * size_of::<OpProfile>(), "the profile")?;
        Ok(Recorder {
            own: vec![OpProfile::default(); ops],
            all,
            present: 0,
        })
    }
}

impl OpProfile {
    #[inline(never)]
    fn step(&mut self, view: &WarpView, mask: u32) {
        let request = |addresses, size, broadcasts| Request {
            addresses,
            mask,
            size,
            broadcasts,
        };
        match &view.op().action {
            // A GPU has constants in a cache of their own, and passes arguments in registers.
            Action::Load(op) if !matches!(op.access.space, Space::Const | Space::Param) => {
                self.transfer(
                    view,
                    op.access.space,
                    request(
                        &view.addresses(op.address, &op.access),
                        op.access.size(),
                        true,
                    ),
                );
            }
            Action::Store(op) if op.access.space != Space::Param => {
                self.transfer(
                    view,
                    op.access.space,
                    request(
                        &view.addresses(op.address, &op.access),
                        op.access.size(),
                        false,
                    ),
                );
            }
            Action::Atomic(op) => {
                let addresses =
                    request(&view.addresses(op.address, &op.access), 0, false).distinct_addresses();
                self.counts.atomics += u64::from(mask.count_ones());
                self.counts.contended_atomics += u64::from(mask.count_ones() - addresses);
            }
            &Action::CpAsync {
                to,
                from,
                size,
                available,
            } => {
                let reading = select(mask, |lane| view.get(available)[lane] as u32 != 0);
                self.transfer(
                    view,
                    Space::Global,
                    Request {
                        mask: reading,
                        ..request(view.get(from.address), size as usize, false)
                    },
                );
                self.transfer(
                    view,
                    to.space,
                    request(view.get(to.address), size as usize, false),
                );
            }
            Action::MoveMatrices { row, fragment, .. } => {
                let mask = WARP >> (32 - 8 * fragment.registers.len());
                self.transfer(
                    view,
                    row.space,
                    Request {
                        mask,
                        ..request(view.get(row.address), 16, false)
                    },
                );
            }
            Action::ClusterArrive { .. }
            | Action::Mbarrier {
                kind: MbarrierOp::Arrive { .. },
                ..
            } => self.counts.barriers += 1,
            _ => {}
        }
    }

    /// Generic addresses may send the lanes of one request to different memories.
    fn transfer(&mut self, view: &WarpView, space: Space, request: Request) {
        let going_to = |test: fn(Place) -> bool| match space {
            Space::Generic => select(request.mask, |lane| {
                test(Place::of_generic(request.addresses[lane]))
            }),
            _ => request.mask * u32::from(test(view.place(space, 0))),
        };
        let global = Request {
            mask: going_to(|place| matches!(place, Place::Global(_))),
            ..request
        };
        if global.mask != 0 {
            let cost = global.sectors();
            self.counts.global_requests += 1;
            self.counts.global_sectors += u64::from(cost.actual);
            self.counts.ideal_global_sectors += u64::from(cost.ideal.min(cost.actual));
            self.note(Memory::Global, &global, cost);
        }
        let shared = Request {
            mask: going_to(|place| matches!(place, Place::Shared(_))),
            ..request
        };
        if shared.mask != 0 {
            let cost = shared.wavefronts();
            self.counts.shared_requests += 1;
            self.counts.shared_wavefronts += u64::from(cost.actual);
            self.counts.bank_conflicts += u64::from(cost.actual - cost.ideal);
            self.note(Memory::Shared, &shared, cost);
        }
        let local = going_to(|place| matches!(place, Place::Local(_)));
        self.counts.local_bytes += u64::from(local.count_ones()) * request.size as u64;
    }

    /// Keeps the first of the worst requests.
    fn note(&mut self, memory: Memory, request: &Request, Cost { actual, ideal }: Cost) {
        let excess = actual.saturating_sub(ideal);
        if excess <= self.worst.as_ref().map_or(0, |worst| worst.excess) {
            return;
        }
        let addresses: Lanes = *request.addresses;
        let offsets: [_; 32] =
            std::array::from_fn(|lane| (request.mask >> lane & 1 == 1).then_some(addresses[lane]));
        let start = offsets
            .iter()
            .flatten()
            .min()
            .map_or(0, |lowest| lowest & !(LINE_BYTES as u64 - 1));
        let offsets = offsets.map(|address| address.map(|address| address - start));
        self.worst = Some(Box::new(Access {
            excess,
            ideal,
            memory,
            size: request.size as u32,
            offsets,
        }));
    }
}

impl Observer for Recorder<'_> {
    fn wants_steps(&self, _: usize) -> bool {
        true
    }

    fn wants_each_step(&self, _: usize) -> bool {
        false
    }

    #[inline(always)]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let op = &mut self.own[view.pc as usize];
        match *event {
            Event::Step { present, active } => {
                self.present = present.count_ones();
                op.counts.warp_instructions += 1;
                op.counts.active_lanes += u64::from(self.present);
                if active != 0
                    && !matches!(
                        view.op().action,
                        Action::Alu(_) | Action::Nothing | Action::Branch { .. }
                    )
                {
                    op.step(view, active);
                }
            }
            Event::Stretch { end } => {
                let lanes = u64::from(view.warp.live.count_ones());
                for op in &mut self.own[view.pc as usize..end as usize] {
                    op.counts.warp_instructions += 1;
                    op.counts.active_lanes += lanes;
                }
            }
            Event::Retry => {
                op.counts.warp_instructions -= 1;
                op.counts.active_lanes -= u64::from(self.present);
            }
            Event::BarrierArrive { .. } => op.counts.barriers += 1,
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self) {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        all.resize(self.own.len(), OpProfile::default());
        for (all, own) in all.iter_mut().zip(self.own.drain(..)) {
            all.counts += own.counts;
            all.worst = all.worst.take().max(own.worst);
        }
    }
}

/// Adds up the ops of each line.
pub fn kernel_profile(context: &Context, ops: Vec<OpProfile>) -> KernelProfile {
    let (program, sources) = (context.program, &context.program.sources);
    let mut kernel = KernelProfile::new(
        &program.functions[0].name,
        function_name(&program.functions[0].name),
        context.shape,
    );
    let lines = (0..)
        .zip(ops)
        .filter(|(_, op)| op.counts != Counts::default())
        .map(|(pc, OpProfile { mut counts, worst })| {
            // An instruction may have become several ops.
            if !sources.starts_instruction(pc) {
                (counts.warp_instructions, counts.active_lanes) = (0, 0);
            }
            let source = sources.lines(&[pc]).into_iter().next();
            let line = source
                .as_ref()
                .map_or(sources.ptx_line(pc), |source| source.line);
            LineProfile {
                file: source.map(|source| source.file),
                line,
                counts,
                worst_access: worst.map(|worst| *worst),
            }
        });
    kernel.add_lines(lines.filter(|line| line.counts != Counts::default()));
    kernel
}
