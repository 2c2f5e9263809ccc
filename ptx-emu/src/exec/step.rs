//! The interpreter's loop, branches, and the ops that need only registers.

use super::warp::{Pause, Strand};
use super::{Result, Turn, first_lane, groups};
use crate::FaultKind;
use crate::alu::{self, Lanes};
use crate::memory::{LOCAL_WINDOW, PARAM_START, PARAMETERS, RANK_SHIFT, SHARED_WINDOW, slot_of};
use crate::program::{Action, AddressOp, Op, Space};

/// The most operands that an arithmetic instruction has.
const SOURCES: usize = 6;

impl Turn<'_> {
    /// Runs a strand until it pauses or ends, or, in a divergent warp, until it might meet another.
    pub fn run(&mut self, strand: &mut Strand) -> Result<()> {
        let ops = &self.program.ops[..];
        let mut results = [[0; 32]; 2];
        loop {
            self.pc = strand.pc;
            self.commons.steps += 1;
            let op = &ops[strand.pc as usize];
            let mask = match op.guard {
                None => strand.mask,
                Some((predicate, false)) => strand.mask & self.holds(predicate),
                Some((predicate, true)) => strand.mask & !self.holds(predicate),
            };
            if !self.warp.poison.is_empty() || self.warp.in_flight.is_any() {
                self.watch(op, strand.mask, mask)?;
            }
            strand.pc += 1;
            match &op.action {
                _ if mask == 0 => {}
                Action::Alu(alu) => self.compute(alu, op, mask, &mut results),
                &Action::Branch { target, join } => self.branch(strand, mask, target, join),
                _ => self.execute(op, strand, mask)?,
            }
            let must_yield = strand.pause.is_some() || strand.mask == 0 || self.fuel == 0;
            if must_yield || !self.warp.strands.is_empty() && ops[strand.pc as usize].is_leader {
                return Ok(());
            }
        }
    }

    #[inline]
    fn compute(&mut self, alu: &alu::Op, op: &Op, mask: u32, [first, second]: &mut [Lanes; 2]) {
        // Most results can go straight to their register.
        if let [to] = *op.writes
            && mask == self.warp.live
            && !op.reads.contains(&to)
            && let (below, [result, above @ ..]) = self.warp.registers.split_at_mut(to.index())
        {
            let mut sources = [&[0; 32]; SOURCES];
            for (source, reg) in sources.iter_mut().zip(&op.reads) {
                *source = match reg.index().checked_sub(to.index() + 1) {
                    _ if reg.is_constant() => &self.program.constants[reg.index()],
                    Some(index) => &above[index],
                    None => &below[reg.index()],
                };
            }
            return alu.apply_warp(&sources[..op.reads.len()], result, second);
        }
        let mut sources = [&[0; 32]; SOURCES];
        for (source, &reg) in sources.iter_mut().zip(&op.reads) {
            *source = self.get(reg);
        }
        alu.apply_warp(&sources[..op.reads.len()], first, second);
        self.set(op.writes[0], mask, first);
        if let Some(&reg) = op.writes.get(1) {
            self.set(reg, mask, second);
        }
    }

    /// Sends `taken`, some or all of the strand, to `target`.
    #[inline]
    fn branch(&mut self, strand: &mut Strand, taken: u32, target: u32, join: Option<u32>) {
        let pause = if target <= self.pc {
            self.end_iteration()
        } else {
            None
        };
        let moved = Strand {
            pc: target,
            mask: taken,
            pause,
            ..*strand
        };
        if taken == strand.mask {
            *strand = moved;
            return;
        }
        if let Some(join) = join {
            self.warp.expect_join(strand, join);
        }
        strand.mask &= !taken;
        self.warp.strands.push(moved);
    }

    #[inline]
    pub fn end_iteration(&mut self) -> Option<Pause> {
        let acted = std::mem::take(&mut self.warp.acted);
        if self.warp.polls.repeats() && !acted {
            return Some(Pause::Spinning);
        }
        self.fuel = self.fuel.saturating_sub(1);
        self.commons.progressed |= self.fuel == 0;
        (self.fuel == 0).then_some(Pause::Tired)
    }

    /// Makes the strand try this op again in a later turn.
    pub fn retry(&self, strand: &mut Strand, pause: Pause) {
        (strand.pc, strand.pause) = (self.pc, Some(pause));
    }

    #[inline]
    pub fn set_each(
        &mut self,
        op: &Op,
        index: usize,
        mask: u32,
        value: impl Fn(&Self, usize) -> u64,
    ) {
        let values = std::array::from_fn(|lane| value(self, lane));
        self.set(op.writes[index], mask, &values);
    }

    fn execute(&mut self, op: &Op, strand: &mut Strand, mask: u32) -> Result<()> {
        match &op.action {
            Action::Alu(_) | Action::Branch { .. } => unreachable!("run by the loop"),
            Action::Move => match *op.reads {
                [from] => self.set(op.writes[0], mask, &{ *self.get(from) }),
                _ => {
                    let values = self.gather(&op.reads);
                    self.scatter(&op.writes, mask, &values);
                }
            },
            &Action::Pack(bits) => self.set_each(op, 0, mask, |turn, lane| {
                let parts = op
                    .reads
                    .iter()
                    .map(|&part| turn.get(part)[lane] & u64::MAX >> (64 - bits));
                parts.rfold(0, |whole: u64, part| whole.unbounded_shl(bits) | part)
            }),
            &Action::Unpack(bits) => {
                let whole = *self.get(op.reads[0]);
                for index in 0..op.writes.len() {
                    self.set_each(op, index, mask, |_, lane| {
                        whole[lane] >> (index as u32 * bits)
                    });
                }
            }
            Action::Clock(shift) => {
                self.commons.slept += 16;
                let time = (self.commons.steps + self.commons.slept) >> shift;
                self.set(op.writes[0], mask, &[time; 32]);
            }
            Action::Sleep => {
                self.commons.slept +=
                    u64::from(self.get(op.reads[0])[first_lane(mask)] as u32).min(1_000_000)
            }
            Action::Nothing => op
                .writes
                .iter()
                .for_each(|&reg| self.set(reg, mask, &[0; 32])),
            &Action::Address(kind, space) => self.convert_address(op, mask, kind, space),
            Action::Table { targets, join } => {
                let indices = *self.get(op.reads[0]);
                for (taken, index) in groups(mask, |lane| indices[lane] as u32) {
                    let Some(&target) = targets.get(index as usize) else {
                        let message = format!(
                            "index {index} in a table of {} branch targets",
                            targets.len()
                        );
                        return Err(self.fault(FaultKind::OutOfBounds, first_lane(taken), message));
                    };
                    self.branch(strand, taken, target, *join);
                }
            }
            Action::Call(call) => self.call(op, call, strand)?,
            Action::Return => self.return_to_callers(strand)?,
            Action::Exit => self.exit(std::mem::take(&mut strand.mask))?,
            Action::Trap => {
                return Err(self.fault(
                    FaultKind::Trap,
                    first_lane(mask),
                    "the kernel aborted".into(),
                ));
            }
            Action::Print => self.print(op, mask)?,
            Action::Panic(panic) => {
                return Err(self.panic(op, &panic.0, &panic.1, first_lane(mask)));
            }
            Action::Assert => return Err(self.assertion(op, first_lane(mask))),
            Action::Alloca | Action::StackSave | Action::StackRestore => {
                self.move_stack(op, mask)?
            }
            Action::Load(access) => self.load(op, access, mask)?,
            Action::Store(access) => self.store(op, access, mask)?,
            Action::Atomic(access, update) => self.atomic(op, access, update, mask)?,
            &Action::ZeroShared(space) => self.zero_shared(op, space, mask)?,
            Action::Fence(order) => self.fence(*order, mask),
            Action::AsyncProxyFence => self.fence_async_proxy(mask),
            &Action::Converge(convergence) => self.converge(convergence, strand)?,
            Action::ActiveMask => self.set(op.writes[0], mask, &[mask.into(); 32]),
            Action::Collective(collective) => self.collective(op, collective, strand)?,
            &Action::BarrierWait(tally) => self.barrier_wait(op, tally, strand),
            &Action::ClusterArrive { release } => self.cluster_arrive(mask, release)?,
            Action::ClusterWait => self.cluster_wait(strand),
            &Action::Mbarrier(kind, space) => self.mbarrier(op, kind, space, mask)?,
            Action::PendingCount => self.set_each(op, 0, mask, |turn, lane| {
                turn.get(op.reads[0])[lane] & 0xFFFF_FFFF
            }),
            &Action::CpAsync { size, spaces } => self.small_copy(op, size, spaces, mask)?,
            &Action::Commit(stream) => self.commit(stream, mask),
            &Action::WaitGroups(stream) => self.wait_groups(op, stream, mask),
            Action::Bulk(bulk) => {
                crate::lanes(mask).try_for_each(|lane| self.bulk_copy(op, bulk, lane))?
            }
            Action::Tensor(copy) => {
                crate::lanes(mask).try_for_each(|lane| self.tensor_copy(op, copy, lane))?
            }
            Action::StoreAsync(access, reduction) => crate::lanes(mask)
                .try_for_each(|lane| self.store_async(op, access, reduction.as_deref(), lane))?,
            &Action::ReplaceField(field, space) => self.replace_field(op, field, space, mask)?,
            &Action::CopyTensorMap(spaces) => self.copy_tensor_map(op, spaces, mask)?,
            &Action::MoveMatrices { space, transpose } => {
                self.move_matrices(op, space, transpose)?
            }
            Action::TransposeMatrix => self.transpose_matrix(op),
            Action::Wmma(transfer, space) => self.wmma_transfer(op, transfer, *space)?,
            Action::Mma(mma) => self.mma(op, mma),
            Action::Wgmma(wgmma) => self.wgmma(op, wgmma)?,
            Action::WgmmaFence => self.warp.in_flight.has_fenced = true,
            Action::WgmmaCommit => self.wgmma_commit(),
            Action::WgmmaWait => self.wgmma_wait(op, strand),
        }
        Ok(())
    }

    fn convert_address(&mut self, op: &Op, mask: u32, kind: AddressOp, space: Space) {
        let (rank, bank) = (self.warp.rank as u64, self.program.constant_bank);
        let window = |address: u64| match space {
            Space::Shared | Space::Cluster => SHARED_WINDOW,
            Space::Local => LOCAL_WINDOW,
            // A function's parameters are in its frame.
            Space::Param if address < PARAM_START.into() || address >> 32 == LOCAL_WINDOW >> 32 => {
                LOCAL_WINDOW
            }
            Space::Param => PARAMETERS - u64::from(PARAM_START),
            Space::Const => bank,
            Space::Generic | Space::Global => 0,
        };
        self.set_each(op, 0, mask, |turn, lane| {
            let address = turn.get(op.reads[0])[lane];
            let (short, ranks) = (address & 0xFFFF_FFFF, 0xFF << RANK_SHIFT);
            match kind {
                AddressOp::ToGeneric => window(short) + short,
                AddressOp::FromGeneric => address.wrapping_sub(window(address)),
                AddressOp::Map => {
                    address & !ranks
                        | (turn.get(op.reads[1])[lane] as u32 as u64).min(0xFF) << RANK_SHIFT
                }
                AddressOp::Rank => short >> RANK_SHIFT,
                AddressOp::IsIn => u64::from(match space {
                    Space::Shared => {
                        address - short == SHARED_WINDOW && short >> RANK_SHIFT == rank
                    }
                    Space::Cluster | Space::Local => address - short == window(0),
                    Space::Const => slot_of(address) == slot_of(bank),
                    Space::Param => slot_of(address) == slot_of(PARAMETERS),
                    Space::Generic | Space::Global => {
                        ![SHARED_WINDOW, LOCAL_WINDOW].contains(&(address - short))
                            && slot_of(address) != slot_of(bank)
                    }
                }),
            }
        });
    }
}
