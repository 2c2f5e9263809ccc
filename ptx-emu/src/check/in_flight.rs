//! Follows the registers of `wgmma`: those still in flight, and those changed since a fence.

use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::first_lane;
use crate::machine::{Context, WarpView};
use crate::observe::{Event, Observer};
use crate::program::{Action, Reg, Wgmma};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Accumulator,
    /// Compilers move accumulators in flight between virtual registers, and ptxas undoes it.
    Copy,
    Factor,
}

/// A register that a product has not finished with.
#[derive(Clone, Copy)]
struct Hold {
    role: Role,
    group: u32,
    pc: u32,
}

#[derive(Clone, Default)]
struct WarpState {
    /// For each register; empty until the first product.
    holds: Vec<Option<Hold>>,
    /// For each register, the op that computed it since the last wait, while no fence has followed.
    changed: Vec<Option<u32>>,
    newest: u32,
    done: u32,
    has_fenced: bool,
    /// Whether a wait has come after the last fence. Only then do changes count, since compilers
    /// move arithmetic from before a fence to after it, and ptxas mends that.
    has_waited: bool,
}

pub struct InFlight(Vec<WarpState>);

impl InFlight {
    pub fn new(context: &Context) -> Self {
        InFlight(vec![
            WarpState::default();
            context.shape.ranks() as usize * context.shape.warps()
        ])
    }
}

impl Observer for InFlight {
    fn start(&mut self, _: u32) {
        self.0
            .iter_mut()
            .filter(|warp| warp.has_fenced)
            .for_each(|warp| *warp = WarpState::default());
    }

    #[inline]
    fn wants_steps(&self, warp: usize) -> bool {
        self.0[warp].newest > self.0[warp].done || self.0[warp].has_waited
    }

    #[inline]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let number = view.warp.number;
        match *event {
            Event::Step { active, .. } if active != 0 && self.wants_steps(number) => {
                self.0[number].step(view, first_lane(active))?
            }
            Event::WgmmaFence => {
                let warp = &mut self.0[number];
                (warp.has_fenced, warp.has_waited) = (true, false);
                warp.changed.fill(None);
            }
            Event::Wgmma { op, group, .. } => self.0[number].multiply(view, op, group)?,
            Event::WgmmaAwaited { group } if self.0[number].newest > 0 => {
                (self.0[number].done, self.0[number].has_waited) =
                    (self.0[number].done.max(group), true);
            }
            _ => {}
        }
        Ok(())
    }
}

impl WarpState {
    fn hold(&self, reg: Reg) -> Option<Hold> {
        let hold = self.holds.get(reg.index()).copied().flatten();
        hold.filter(|hold| hold.group > self.done && !reg.is_constant())
    }

    fn change(&self, reg: Reg) -> Option<u32> {
        self.changed
            .get(reg.index())
            .copied()
            .flatten()
            .filter(|_| !reg.is_constant())
    }

    fn multiply(&mut self, view: &WarpView, op: &Wgmma, group: u32) -> Result<()> {
        if !self.has_fenced {
            return Err(view.fault(
                FaultKind::Misuse,
                0,
                "no wgmma.fence comes before the warp's first wgmma",
            ));
        }
        if let Some(pc) =
            op.d.iter()
                .chain(op.a_fragment())
                .find_map(|&reg| self.change(reg))
        {
            let message =
                "no wgmma.fence comes between a write to one of its registers and this wgmma";
            return Err(view.fault_with(FaultKind::Misuse, 0, message, view.earlier_site(0, pc)));
        }
        self.holds.resize(view.context.program.registers, None);
        self.changed.resize(view.context.program.registers, None);
        for (regs, role) in [(&*op.d, Role::Accumulator), (op.a_fragment(), Role::Factor)] {
            for reg in regs.iter().filter(|reg| !reg.is_constant()) {
                self.holds[reg.index()] = Some(Hold {
                    role,
                    group,
                    pc: view.pc,
                });
            }
        }
        self.newest = group;
        Ok(())
    }

    fn step(&mut self, view: &WarpView, lane: usize) -> Result<()> {
        let op = view.op();
        let (reads, writes) = match &op.action {
            Action::Move { to, from } => {
                for (&to, &from) in to.iter().zip(from).filter(|(to, from)| to != from) {
                    let hold = self.hold(from).filter(|hold| hold.role != Role::Factor);
                    self.holds[to.index()] = hold.map(|hold| Hold {
                        role: Role::Copy,
                        ..hold
                    });
                    self.changed[to.index()] = self.change(from);
                }
                return Ok(());
            }
            // Products may chain through their accumulators.
            Action::Wgmma(wgmma) => (&*wgmma.a, &[][..]),
            _ => (&*op.reads, &*op.writes),
        };
        let held = |regs: &[Reg], harmless| {
            regs.iter()
                .filter_map(|&reg| self.hold(reg))
                .find(|hold| hold.role != harmless)
        };
        let read = held(reads, Role::Factor).map(|hold| (hold, "read"));
        let Some((hold, verb)) = read.or_else(|| Some((held(writes, Role::Copy)?, "written")))
        else {
            for reg in writes {
                (self.holds[reg.index()], self.changed[reg.index()]) =
                    (None, self.has_waited.then_some(view.pc));
            }
            return Ok(());
        };
        let what = if hold.role == Role::Factor {
            "a register of A"
        } else {
            "an accumulator"
        };
        let message = format!("{what} is {verb} while its wgmma is in flight");
        Err(view.fault_with(
            FaultKind::Race,
            lane,
            message,
            view.earlier_site(lane, hold.pc),
        ))
    }
}
