//! Follows, bit by bit, the values that come from unwritten memory.
//!
//! Loading garbage is no fault; libraries do it for partial tiles. It is one when the garbage decides
//! a branch or an address, is printed, or reaches global memory other than as a part of a value that
//! is only copied. Such a part stays undefined there.

mod accesses;

use super::propagation::{PROBES, is_wholly_undefined};
use super::speculation::{Speculation, pure_paths};
use super::undefined::{Undefined, UndefinedRegisters};
use super::undefined_cells::UndefinedCells;
use super::unwritten::UndefinedMemory;
use crate::alu::Lanes;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{WARP, first_lane, select};
use crate::machine::{Context, Need, Place, WarpView};
use crate::observe::{Event, Observer};
use crate::program::{Action, CollectiveKind, Reg, TensorOp, Update, Wgmma};
use std::collections::HashMap;

/// A lane's undefined registers in one activation of a recursive function.
type Saved = Vec<(Reg, Undefined)>;

#[derive(Default)]
struct WarpState {
    registers: UndefinedRegisters,
    speculations: Vec<Speculation>,
    /// What [`pure_paths`] has found for each op so far.
    paths: HashMap<u32, Option<(u32, Vec<Reg>)>>,
    /// By lane, one for each recursive call that is active; empty until the first.
    saved: Vec<Vec<Saved>>,
}

impl WarpState {
    /// Ends the speculations that have reached this op, and starts one if garbage guards it.
    #[inline]
    fn follow_guard(&mut self, view: &WarpView, present: u32) -> Result<()> {
        let depth = view
            .warp
            .stacks
            .get(first_lane(present))
            .map_or(0, |stack| stack.frames.len());
        let mut decided = present;
        self.speculations.retain_mut(|it| {
            if (it.end, it.depth) == (view.pc, depth) {
                let undefined = Undefined {
                    bits: [u64::MAX; 32],
                    padding: 0,
                    origin: it.origin,
                };
                it.varying
                    .iter()
                    .for_each(|&reg| self.registers.set(reg, it.lanes & present, &undefined));
                it.lanes &= !present;
            }
            decided &= !it.lanes;
            it.lanes != 0
        });
        let guard = view.op().guard.map(|guard| guard.0);
        if let Some((lanes, origin)) = self.registers.first(guard.as_slice(), decided) {
            let paths = (self.paths.entry(view.pc))
                .or_insert_with(|| pure_paths(view.context.program, view.pc));
            let (end, varying) = paths
                .clone()
                .ok_or_else(|| used(view, first_lane(lanes), origin, "decides a branch"))?;
            self.speculations.push(Speculation {
                lanes,
                origin,
                end,
                depth,
                varying,
            });
        }
        Ok(())
    }
}

pub struct Definedness {
    memory: UndefinedMemory,
    cells: UndefinedCells,
    warps: Vec<WarpState>,
}

impl Definedness {
    pub fn new(context: &Context) -> Result<Self> {
        let warps = context.shape.ranks() as usize * context.shape.warps();
        Ok(Definedness {
            memory: UndefinedMemory::new(context)?,
            warps: (0..warps).map(|_| WarpState::default()).collect(),
            cells: UndefinedCells::default(),
        })
    }

    /// Refuses undefined operands that an op cannot pass on.
    fn step(&mut self, view: &WarpView, present: u32, active: u32) -> Result<()> {
        self.warps[view.warp.number].follow_guard(view, present)?;
        let (op, registers) = (view.op(), &mut self.warps[view.warp.number].registers);
        let refuse = |registers: &UndefinedRegisters, regs: &[Reg], mask, how| match registers
            .first(regs, mask)
        {
            Some((lanes, origin)) => Err(used(view, first_lane(lanes), origin, how)),
            None => Ok(()),
        };
        if active == 0 || registers.compute(view, active) {
            return Ok(());
        }
        let (address, mask) = match &op.action {
            Action::Wgmma(_) => return Ok(()),
            Action::Collective(it) if !matches!(it.kind, CollectiveKind::Barrier { .. }) => {
                return refuse(
                    registers,
                    &[it.members],
                    active,
                    "is the mask of a collective",
                );
            }
            Action::Load(load) => (Some(load.address), active),
            Action::Store(store) => (Some(store.address), active),
            Action::Multimem(it) => (Some(it.address), active),
            Action::Tcgen05(it) if let TensorOp::Store { address, .. } = it.op => {
                (Some(address), active)
            }
            Action::Wmma { at, .. } => (Some(at.address), active),
            // The lanes whose rows `ldmatrix` ignores may hold anything.
            Action::MoveMatrices { row, fragment, .. }
            | Action::MoveBytes { row, fragment, .. } => (
                Some(row.address),
                WARP >> (32 - 8 * fragment.registers.len()),
            ),
            // A loop that swaps part of a word passes the rest on as it found it.
            Action::Atomic(it) if matches!(it.update, Update::CompareAndSwap { .. }) => {
                let bits = 8 * u32::from(it.access.element);
                let value = registers.copy_of(it.values[0]).bits;
                refuse(
                    registers,
                    &it.values,
                    select(active, |lane| is_wholly_undefined(value[lane], bits)),
                    "is an operand here",
                )?;
                (Some(it.address), active)
            }
            _ => {
                refuse(registers, &op.reads, active, "is an operand here")?;
                (None, active)
            }
        };
        refuse(registers, address.as_slice(), mask, "decides an address")?;
        registers.define(&op.writes, active);
        Ok(())
    }

    fn wgmma(&mut self, view: &WarpView, op: &Wgmma, chunks: &[Place], d: &[Lanes]) {
        let reads_unwritten = chunks
            .iter()
            .any(|&place| self.memory.has_undefined(view, place, 0, 16));
        let registers = &mut self.warps[view.warp.number].registers;
        let from_registers = registers
            .first(&op.d, WARP)
            .or(registers.first(&op.a, WARP));
        let Some(origin) = from_registers
            .map(|it| it.1)
            .or(reads_unwritten.then_some(view.pc))
        else {
            return;
        };
        let probed = PROBES.map(|probe| {
            view.wgmma_product(
                op,
                |reg| registers.probed(reg, view.get(reg), |_| probe),
                |place, bytes| {
                    if view.is_good(place, Need::read(16, 16), 0) {
                        let others = self
                            .memory
                            .bytes(view, place, 0, 16)
                            .iter()
                            .zip(probe.to_le_bytes().into_iter().cycle());
                        bytes
                            .iter_mut()
                            .zip(others)
                            .for_each(|(byte, (bits, probe))| *byte = *byte & !bits | probe & bits);
                    }
                },
            )
        });
        registers.set_product(&op.d, d, &probed, origin);
    }

    fn recursion(&mut self, view: &WarpView, lane: usize, function: usize, returns: bool) {
        let WarpState {
            registers, saved, ..
        } = &mut self.warps[view.warp.number];
        saved.resize_with(32, Vec::new);
        let count = if registers.is_any() { usize::MAX } else { 0 };
        let regs = view.context.program.functions[function]
            .registers
            .clone()
            .take(count)
            .map(Reg::slot);
        let undefined = regs.filter(|&reg| registers.lanes(reg) >> lane & 1 == 1);
        let present: Saved = undefined.map(|reg| (reg, registers.copy_of(reg))).collect();
        if !returns {
            return saved[lane].push(present);
        }
        present
            .iter()
            .for_each(|&(reg, _)| registers.define(&[reg], 1 << lane));
        saved[lane]
            .pop()
            .iter()
            .flatten()
            .for_each(|(reg, saved)| registers.set(*reg, 1 << lane, saved));
    }
}

impl Observer for Definedness {
    fn start(&mut self, _: u32) {
        self.memory.clear();
        self.cells = UndefinedCells::default();
        for warp in &mut self.warps {
            warp.registers.clear();
            warp.saved.clear();
            warp.speculations.clear();
        }
    }

    #[inline]
    fn wants_steps(&self, warp: usize) -> bool {
        self.warps[warp].registers.is_any() || !self.warps[warp].speculations.is_empty()
    }

    #[inline]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let number = view.warp.number;
        match *event {
            Event::Step { present, active } if self.wants_steps(number) => {
                self.step(view, present, active)?
            }
            Event::Loaded {
                span,
                values,
                element,
            } => self.loaded(view, span, values, element),
            Event::Stored {
                span,
                values,
                element,
            } => self.stored(view, span, values, element)?,
            Event::Updated { span, changed }
                if changed && let Place::Global(address) = span.place =>
            {
                self.updated(view, span, address)?
            }
            Event::Updated { span, .. } => {
                let bytes = self.memory.bytes(view, span.place, 0, span.size);
                // Flags may be set and cleared one by one in a word that nothing else wrote.
                match &view.op().action {
                    Action::Atomic(it) if matches!(it.update, Update::Exchange) => bytes.fill(0),
                    Action::Atomic(it)
                        if matches!(it.update, Update::Reduce(_)) && bytes.contains(&0) =>
                    {
                        bytes.fill(0)
                    }
                    _ => {}
                }
            }
            Event::Filled { place, len } => self.memory.define(view, place, 0, len),
            Event::Printing { lane, place, len }
                if self.memory.has_undefined(view, place, lane, len) =>
            {
                return Err(used(
                    view,
                    lane,
                    self.memory.origin(view, place, lane),
                    "is printed",
                ));
            }
            Event::MatrixPiece {
                place,
                len,
                reg,
                lane,
                byte,
                is_load: true,
            } => self.load_part(view, place, len, reg, lane, byte),
            Event::MatrixPiece {
                place,
                len,
                reg,
                lane,
                byte,
                ..
            } => self.store_part(view, place, len, reg, lane, byte)?,
            Event::MatrixRow {
                place,
                row,
                reg,
                transpose,
                is_load,
            } => self.matrix_row(view, place, row, reg, transpose, is_load)?,
            Event::StackGrew { lane, from } => self.memory.forget(view, lane, from),
            Event::Passed { lane, from, to } => self.memory.passed(view, lane, from, to),
            Event::Recursion {
                lane,
                function,
                returns,
            } => self.recursion(view, lane, function, returns),
            Event::Collective {
                lanes,
                parts,
                sources,
            } => self.warps[number]
                .registers
                .collective(view.pc, lanes, parts, sources),
            Event::Tensor(ref event) => self.cells.observe(
                view,
                event,
                self.memory.shared(),
                &mut self.warps[number].registers,
            ),
            Event::Copy { lane, transfer, .. } => self.copy(view, lane, transfer)?,
            Event::Wgmma { op, chunks, d, .. } => self.wgmma(view, op, chunks, d),
            _ => {}
        }
        Ok(())
    }
}

/// The fault of using, in the way `how`, what the op `origin` gave.
#[cold]
fn used(view: &WarpView, lane: usize, origin: u32, how: &str) -> Box<Error> {
    use crate::program::Space::{Generic, Global, Local, Param};
    let (kind, what) = match &view.context.program.ops[origin as usize].action {
        Action::Collective(_) => (
            FaultKind::Divergence,
            "shuffled from a lane that took no part",
        ),
        Action::Tcgen05(_) => (
            FaultKind::Uninitialised,
            "from tensor memory that nothing has written, or that was computed from unwritten memory,",
        ),
        Action::Load(load) if matches!(load.access.space, Local | Param) => (
            FaultKind::Uninitialised,
            "from local memory that nothing has written",
        ),
        action if action.access().is_some_and(|it| it.space == Global) => (
            FaultKind::Uninitialised,
            "from global memory to which unwritten bytes were copied, or that nothing has written,",
        ),
        Action::Load(load) if load.access.space == Generic => (
            FaultKind::Uninitialised,
            "from memory that nothing has written",
        ),
        _ => (
            FaultKind::Uninitialised,
            "from shared memory that nothing has written",
        ),
    };
    view.fault_with(
        kind,
        lane,
        format!("a value {what} {how}"),
        view.earlier_site(lane, origin),
    )
}
