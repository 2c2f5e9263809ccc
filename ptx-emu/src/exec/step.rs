//! The interpreter's loop, branches, and the ops that need only registers.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{first_lane, groups, lanes};
use crate::machine::{Context, Pause, Register, WarpSplit};
use crate::memory::{LOCAL_WINDOW, PARAM_START, PARAMETERS, RANK_SHIFT, SHARED_WINDOW, slot_of};
use crate::observe::Event;
use crate::program::{Action, AddressOp, Alu, Reg, Space};

/// The most operands that an arithmetic instruction has.
const SOURCES: usize = 6;

/// What the observer wants to be told of a warp's steps.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Nothing,
    Stretches,
    EachStep,
}

impl<'a> Turn<'a, '_> {
    #[inline]
    fn watch(&self) -> Watch {
        match &self.observer {
            Some(observer) if observer.wants_steps(self.warp.number) => {
                match observer.wants_each_step(self.warp.number) {
                    true => Watch::EachStep,
                    false => Watch::Stretches,
                }
            }
            _ => Watch::Nothing,
        }
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    fn holds(&self, predicate: Reg) -> u32 {
        let (values, mut mask) = (self.get(predicate), 0);
        for (lane, value) in values.iter().enumerate() {
            mask |= (value & 1) << lane;
        }
        mask as u32
    }

    /// Runs a split until it pauses or ends, or, in a divergent warp, until it might meet another.
    pub fn run(&mut self, split: &mut WarpSplit) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn run_wide(turn: &mut Turn, split: &mut WarpSplit) -> Result<()> {
                turn.interpret(split)
            }
            // SAFETY: the processor has AVX2.
            return unsafe { run_wide(self, split) };
        }
        self.interpret(split)
    }

    #[inline(always)]
    fn interpret(&mut self, split: &mut WarpSplit) -> Result<()> {
        let ops = &self.program.ops[..];
        let (mut results, mut watch) = ([Register([0; 32]); 2], self.watch());
        loop {
            if watch != Watch::EachStep
                && self.warp.splits.is_empty()
                && split.mask == self.warp.live
            {
                let Context {
                    stretches,
                    constants,
                    ..
                } = self.context;
                let next =
                    stretches.run(split.pc, &mut self.warp.registers, constants, &mut results);
                self.cluster.steps += u64::from(next - split.pc);
                if watch == Watch::Stretches && next != split.pc {
                    self.pc = split.pc;
                    self.notify(Event::Stretch { end: next })?;
                }
                split.pc = next;
            }
            self.pc = split.pc;
            self.cluster.steps += 1;
            let op = &ops[split.pc as usize];
            let mask = match op.guard {
                None => split.mask,
                Some((predicate, false)) => split.mask & self.holds(predicate),
                Some((predicate, true)) => split.mask & !self.holds(predicate),
            };
            if watch != Watch::Nothing {
                self.notify(Event::Step {
                    present: split.mask,
                    active: mask,
                })?;
            }
            split.pc += 1;
            match &op.action {
                _ if mask == 0 => {}
                Action::Nothing => {}
                Action::Alu(alu) => self.compute(alu, mask, &mut results),
                &Action::Branch { target, join } => self.branch(split, mask, target, join),
                _ if let Some(legs) = self.context.legs
                    && legs.needs_baton[self.pc as usize]
                    && !self.may_interact(legs, split)? => {}
                action => {
                    // The commonest skip the large frame of `execute`.
                    match action {
                        Action::Load(load) => self.load_quickly(load, mask),
                        Action::Store(store) => self.store_quickly(store, mask),
                        Action::Exit => self.exit(std::mem::take(&mut split.mask)),
                        _ => self.execute(action, split, mask),
                    }?;
                    watch = self.watch();
                }
            }
            let must_yield = split.pause.is_some() || split.mask == 0 || self.fuel == 0;
            if must_yield || !self.warp.splits.is_empty() && ops[split.pc as usize].is_leader {
                return Ok(());
            }
        }
    }

    fn compute(&mut self, alu: &Alu, mask: u32, [first, second]: &mut [Register; 2]) {
        let mut sources = [&[0; 32]; SOURCES];
        for (source, &reg) in sources.iter_mut().zip(&alu.sources) {
            *source = self.get(reg);
        }
        alu.function
            .apply_warp(&sources[..alu.sources.len()], first, second);
        self.set(alu.result, mask, first);
        if let Some(reg) = alu.second {
            self.set(reg, mask, second);
        }
    }

    /// Sends `taken`, some or all of the split, to `target`.
    #[inline]
    fn branch(&mut self, split: &mut WarpSplit, taken: u32, target: u32, join: Option<u32>) {
        let pause = if target <= self.pc {
            self.end_iteration()
        } else {
            None
        };
        let moved = WarpSplit {
            pc: target,
            mask: taken,
            pause,
            ..*split
        };
        if taken == split.mask {
            *split = moved;
            return;
        }
        if let Some(join) = join {
            self.warp.expect_join(split, join);
        }
        split.mask &= !taken;
        self.warp.splits.push(moved);
    }

    #[inline]
    pub fn end_iteration(&mut self) -> Option<Pause> {
        let acted = std::mem::take(&mut self.warp.acted);
        if self.warp.polls.repeats() && !acted {
            return Some(Pause::Spinning);
        }
        self.fuel = self.fuel.saturating_sub(1);
        self.cluster.progressed |= self.fuel == 0;
        (self.fuel == 0).then_some(Pause::Preempted)
    }

    #[inline]
    fn set_each(&mut self, reg: Reg, mask: u32, value: impl Fn(&Self, usize) -> u64) {
        let values = std::array::from_fn(|lane| value(self, lane));
        self.set(reg, mask, &values);
    }

    #[inline(never)]
    fn execute(&mut self, action: &'a Action, split: &mut WarpSplit, mask: u32) -> Result<()> {
        match *action {
            Action::Nothing
            | Action::Alu(_)
            | Action::Branch { .. }
            | Action::Load(_)
            | Action::Store(_)
            | Action::Exit => {
                unreachable!("run by the loop")
            }
            Action::Move { ref to, ref from } => match (&**to, &**from) {
                (&[to], &[from]) => self.set(to, mask, &{ *self.get(from) }),
                _ => {
                    let values: Vec<_> = from.iter().map(|&reg| *self.get(reg)).collect();
                    self.set_all(to, mask, &values);
                }
            },
            Action::Pack {
                whole,
                ref parts,
                bits,
            } => self.set_each(whole, mask, |turn, lane| {
                let parts = parts
                    .iter()
                    .map(|&part| turn.get(part)[lane] & u64::MAX >> (64 - bits));
                parts.rfold(0, |whole: u64, part| whole.unbounded_shl(bits) | part)
            }),
            Action::Unpack {
                ref parts,
                whole,
                bits,
            } => {
                let whole = *self.get(whole);
                for (index, &part) in (0..).zip(parts) {
                    self.set_each(part, mask, |_, lane| whole[lane] >> (index * bits));
                }
            }
            Action::Clock { time, shift } => {
                self.cluster.slept = self.cluster.slept.wrapping_add(16);
                self.set(time, mask, &[self.cluster.time() >> shift; 32]);
            }
            Action::Sleep { nanoseconds } => {
                let time = (self.get(nanoseconds)[first_lane(mask)] as u32).min(1_000_000);
                self.cluster.slept = self.cluster.slept.wrapping_add(time.into());
            }
            Action::Address {
                kind,
                space,
                result,
                address,
            } => {
                self.set_each(result, mask, |turn, lane| {
                    turn.convert_address(kind, space, turn.get(address)[lane])
                });
            }
            Action::MapAddress {
                result,
                address,
                rank,
            } => self.set_each(result, mask, |turn, lane| {
                let rank = u64::from(turn.get(rank)[lane] as u32).min(0xFF);
                turn.get(address)[lane] & !(0xFF << RANK_SHIFT) | rank << RANK_SHIFT
            }),
            Action::Table {
                index,
                ref targets,
                join,
            } => {
                let indices = *self.get(index);
                for (taken, index) in groups(mask, |lane| indices[lane] as u32) {
                    let Some(&target) = targets.get(index as usize) else {
                        let message = format!(
                            "index {index} in a table of {} branch targets",
                            targets.len()
                        );
                        return Err(self.fault(FaultKind::OutOfBounds, first_lane(taken), message));
                    };
                    self.branch(split, taken, target, join);
                }
            }
            Action::Call(ref call) => self.call(call, split)?,
            Action::Return => self.return_to_callers(split)?,

            Action::Trap => return Err(self.trap(first_lane(mask))),
            Action::Print {
                count,
                format,
                arguments,
            } => self.print(count, format, arguments, mask)?,
            Action::Assert {
                message,
                file,
                line,
            } => return Err(self.assertion(message, file, line, first_lane(mask))),
            Action::Panic {
                ref signature,
                ref arguments,
            } => return Err(self.panic(signature, arguments, first_lane(mask))),
            Action::Alloca {
                pointer,
                size,
                align,
            } => self.alloca(pointer, size, align, mask)?,
            Action::StackSave { top } => self.save_stack(top, mask),
            Action::StackRestore { top } => self.restore_stack(top, mask),

            Action::Atomic(ref atomic) => self.atomic(atomic, mask)?,
            Action::ZeroShared { at, size } => self.zero_shared(at, size, mask)?,
            Action::Fence(order) => self.notify(Event::Fence { lanes: mask, order })?,
            Action::AsyncProxyFence { shared, global } => self.notify(Event::AsyncProxyFence {
                lanes: mask,
                shared,
                global,
            })?,
            Action::Converge(convergence) => self.converge(convergence, split)?,
            Action::ActiveMask { mask: result } => self.set(result, mask, &[mask.into(); 32]),
            Action::Collective(ref collective) => self.collective(collective, split)?,
            Action::BarrierWait { tally, result } => self.barrier_wait(tally, result, split)?,
            Action::ClusterArrive { release } => self.cluster_arrive(mask, release)?,
            Action::ClusterWait => self.cluster_wait(split)?,
            Action::Mbarrier {
                kind,
                at,
                operand,
                result,
            } => self.mbarrier(kind, at, operand, result, mask)?,
            Action::MulticastMbarrier {
                kind,
                at,
                operand,
                blocks,
            } => self.multicast_mbarrier(kind, at, operand, blocks, mask)?,
            Action::Fabric(ref it) => self.fabric(it, mask)?,
            Action::PendingCount { count, state } => self.set_each(count, mask, |turn, lane| {
                turn.get(state)[lane] & 0xFFFF_FFFF
            }),
            Action::CpAsync {
                to,
                from,
                size,
                available,
            } => {
                lanes(mask).try_for_each(|lane| {
                    self.small_copy(to, from, size as usize, available, lane)
                })?;
            }
            Action::Commit(stream) => self.commit(stream, mask),
            Action::WaitGroups { stream, pending } => self.wait_groups(stream, pending, mask)?,
            Action::Bulk(ref bulk) => {
                lanes(mask).try_for_each(|lane| self.bulk_copy(bulk, lane))?
            }
            Action::Tensor(ref copy) => self.tensor_copies(copy, mask)?,
            Action::StoreAsync(ref store) => {
                lanes(mask).try_for_each(|lane| self.store_async(store, lane))?
            }
            Action::ReplaceField {
                map,
                field,
                dimension,
                value,
            } => {
                lanes(mask)
                    .try_for_each(|lane| self.replace_field(map, field, dimension, value, lane))?;
            }
            Action::CopyTensorMap { to, from } => self.copy_tensor_map(to, from, mask)?,
            Action::MoveMatrices {
                row,
                ref fragment,
                transpose,
            } => self.as_one_warp(|turn| turn.move_matrices(row, fragment, transpose))?,
            Action::TransposeMatrix { to, from } => self.transpose_matrix(to, from),
            Action::Wmma {
                ref layout,
                at,
                stride,
                ref fragment,
            } => self.as_one_warp(|turn| turn.wmma_transfer(layout, at, stride, fragment))?,
            Action::MoveBytes {
                layout,
                row,
                ref fragment,
            } => self.as_one_warp(|turn| turn.move_bytes(layout, row, fragment))?,
            Action::Mma(ref mma) => self.mma(mma)?,
            Action::SetRegisters { count, at_entry } => {
                self.set_registers(count, at_entry, split)?
            }
            Action::Tcgen05(ref it) => self.tcgen05(it, split, mask)?,
            Action::Multimem(ref it) => self.multimem(it, mask)?,
            Action::TextureFetch(ref it) => self.texture_fetch(it, mask)?,
            Action::SurfaceAccess(ref it) => self.surface_access(it, mask)?,
            Action::SizeQuery(ref it) => self.size_query(it, mask)?,
            Action::TryCancel {
                response,
                mbarrier,
                multicast,
            } => {
                lanes(mask)
                    .try_for_each(|lane| self.try_cancel(response, mbarrier, multicast, lane))?;
            }
            Action::Wgmma(ref wgmma) => self.wgmma(wgmma)?,
            Action::WgmmaFence => self.notify(Event::WgmmaFence)?,
            Action::WgmmaCommit => self.wgmma_commit(),
            Action::WgmmaWait { pending } => self.wgmma_wait(pending, split)?,
        }
        Ok(())
    }

    #[inline]
    fn convert_address(&self, kind: AddressOp, space: Space, address: u64) -> u64 {
        let (short, bank) = (address & 0xFFFF_FFFF, self.program.constant_bank);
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
        match kind {
            AddressOp::ToGeneric => window(short) + short,
            AddressOp::FromGeneric => address.wrapping_sub(window(address)),
            AddressOp::Rank => short >> RANK_SHIFT,
            AddressOp::IsIn => u64::from(match space {
                Space::Shared => {
                    address - short == SHARED_WINDOW && short >> RANK_SHIFT == self.warp.rank as u64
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
    }
}
