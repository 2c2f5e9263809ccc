//! One warp's turn: which of its splits run, and what every op needs.

use super::deadlock::divergence;
use crate::alu::Lanes;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{first_lane, lanes};
use crate::machine::{ClusterState, Context, Pause, Warp, WarpSplit, WarpView};
use crate::observe::{Event, Observer};
use crate::program::{Action, Program, Reg};

pub struct Turn<'a, 'o> {
    pub context: &'a Context<'a>,
    pub program: &'a Program,
    pub warp: &'a mut Warp,
    pub cluster: &'a mut ClusterState,
    pub observer: Option<&'a mut (dyn Observer + 'o)>,
    /// The op being run.
    pub pc: u32,
    /// The backward branches left before another warp's turn.
    pub fuel: u32,
}

impl Turn<'_, '_> {
    #[inline]
    pub fn view(&self) -> WarpView<'_> {
        WarpView {
            context: self.context,
            cluster: self.cluster,
            warp: self.warp,
            pc: self.pc,
        }
    }

    #[inline]
    pub fn notify(&mut self, event: Event) -> Result<()> {
        let Turn { context, pc, .. } = *self;
        match &mut self.observer {
            Some(observer) => observer.observe(
                &WarpView {
                    context,
                    cluster: self.cluster,
                    warp: self.warp,
                    pc,
                },
                &event,
            ),
            None => Ok(()),
        }
    }

    #[cold]
    pub fn fault(&self, kind: FaultKind, lane: usize, message: impl Into<String>) -> Box<Error> {
        self.view().fault(kind, lane, message)
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> &Lanes {
        self.view().get(reg)
    }

    #[inline]
    pub fn set(&mut self, reg: Reg, mask: u32, values: &Lanes) {
        let register = &mut self.warp.registers[reg.index()];
        match mask == self.warp.live {
            true => **register = *values,
            false => lanes(mask).for_each(|lane| register[lane] = values[lane]),
        }
    }

    #[inline]
    pub fn set_lane(&mut self, reg: Reg, lane: usize, value: u64) {
        self.warp.registers[reg.index()][lane] = value;
    }

    pub fn set_all(&mut self, regs: &[Reg], mask: u32, values: &[Lanes]) {
        regs.iter()
            .zip(values)
            .for_each(|(&reg, values)| self.set(reg, mask, values));
    }

    /// Notes something that another thread could be waiting for.
    #[inline]
    pub fn acted(&mut self) {
        (self.cluster.progressed, self.warp.acted) = (true, true);
    }

    /// Makes the split try this op again later.
    pub fn retry(&mut self, split: &mut WarpSplit, pause: Pause) -> Result<()> {
        (split.pc, split.pause) = (self.pc, Some(pause));
        self.notify(Event::Retry)
    }

    /// Runs splits until none can go on, or the fuel is spent.
    pub fn take(&mut self) -> Result<()> {
        self.warp
            .resume(|pause| !matches!(pause, Pause::Preempted | Pause::Faulted));
        while self.fuel > 0 && self.warp.live != 0 {
            let Some(mut split) = self.warp.pick() else {
                match self.warp.resume(|pause| pause == Pause::Preempted)
                    || self.release_for_gathering()?
                {
                    true => continue,
                    false => break,
                }
            };
            if let Err(error) = self.run(&mut split) {
                if !self.context.options.checks || !error.is(FaultKind::Uninitialised) {
                    return Err(error);
                }
                self.cluster.deferred.get_or_insert(error);
                (split.pc, split.pause) = (self.pc, Some(Pause::Faulted));
            }
            if split.mask != 0 {
                self.warp.splits.push(split);
            }
        }
        let limit = self.context.options.step_limit;
        if self.cluster.steps > limit.saturating_mul(self.cluster.blocks.len() as u64) {
            let lanes = self.warp.splits.last().map_or(1, |split| split.mask);
            let site = Box::new(self.view().site(first_lane(lanes)));
            return Err(Box::new(Error::StepLimit { limit, site }));
        }
        Ok(())
    }

    /// Lets held lanes go on if the others wait for them at a collective.
    fn release_for_gathering(&mut self) -> Result<bool> {
        let warp = &*self.warp;
        let is_stuck = |split: &WarpSplit| matches!(split.pause, None | Some(Pause::Gathering));
        if !warp.splits.iter().all(is_stuck) {
            return Ok(false);
        }
        let holds = warp
            .splits
            .iter()
            .filter_map(|split| Some((warp.holder(split)?, split)));
        let Some((join, held)) = holds.max_by_key(|hold| hold.0) else {
            return Ok(false);
        };
        let is_aligned = |split: &&WarpSplit| {
            split.pause.is_some()
                && split.mask & warp.joins[join].mask != 0
                && matches!(
                    self.program.ops[split.pc as usize].action,
                    Action::Converge(_)
                )
        };
        match warp.splits.iter().find(is_aligned) {
            Some(waiting) => Err(divergence(self.view(), waiting, held)),
            None => Ok(self.warp.release_held()),
        }
    }
}
