//! Follows, bit by bit, the values that come from unwritten shared or local memory.
//!
//! Loading garbage is no fault; libraries do it for partial tiles. It is one when the garbage decides
//! a branch or an address, is printed, or reaches global memory other than as padding.

use super::padding::{Region, UNWRITTEN};
use super::propagation::{PROBES, is_wholly_undefined};
use super::undefined::{Undefined, UndefinedRegisters};
use super::undefined_cells::UndefinedCells;
use crate::alu::Lanes;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{WARP, extend, first_lane, from_bytes, lanes, select, to_bytes};
use crate::machine::{Context, Need, Piece, Place, Span, Transfer, WarpView, holder, split_shared};
use crate::memory::{LOCAL_START, SHARED_START};
use crate::observe::{Event, Observer};
use crate::program::{Action, CollectiveKind, Reg, Slot, TensorOp, Update, Wgmma};
use std::collections::HashMap;
use std::ops::Range;

/// The largest bulk copy that is taken for a copy of one struct.
const MOST_STRUCT_BYTES: usize = 64;

/// A lane's undefined registers in one activation of a recursive function.
type Saved = Vec<(Reg, Undefined)>;

#[derive(Default)]
struct ThreadState {
    /// The undefined bits of its stack, from `LOCAL_START`. Bytes beyond are unwritten.
    local: Vec<u8>,
    /// For the bytes to which undefined values were stored, the ops that those came from.
    origins: HashMap<u32, u32>,
    saved: Vec<Saved>,
}

#[derive(Default)]
struct WarpState {
    registers: UndefinedRegisters,
    /// By lane, if the program has a stack.
    threads: Vec<ThreadState>,
}

pub struct Definedness {
    /// By rank, the undefined bits of shared memory.
    shared: Vec<Vec<u8>>,
    cells: UndefinedCells,
    warps: Vec<WarpState>,
}

impl Definedness {
    pub fn new(context: &Context) -> Result<Self> {
        let (ranks, extent) = (context.shape.ranks() as usize, context.shared_extent());
        context
            .budget
            .take(ranks * extent, "finding uninitialised memory")?;
        let threads = if context.program.has_stack { 32 } else { 0 };
        let warp = |_| WarpState {
            threads: (0..threads).map(|_| ThreadState::default()).collect(),
            ..WarpState::default()
        };
        Ok(Definedness {
            shared: vec![vec![0; extent]; ranks],
            cells: UndefinedCells::default(),
            warps: (0..ranks * context.shape.warps()).map(warp).collect(),
        })
    }

    /// The map of undefined bits that covers `len` bytes at a place, and their index in it. Global
    /// memory has none.
    #[inline]
    fn map(
        &mut self,
        view: &WarpView,
        place: Place,
        lane: usize,
        len: usize,
    ) -> Option<(&mut [u8], usize)> {
        match place {
            Place::Global(_) => None,
            Place::Shared(address) => {
                let (rank, offset) = split_shared(address);
                Some((self.shared.get_mut(rank)?, offset))
            }
            Place::Local(address) => {
                let local = &mut self.warps[view.warp.number].threads[lane].local;
                let offset = address.checked_sub(LOCAL_START)? as usize;
                if local.len() < offset + len {
                    local.resize((offset + len).next_multiple_of(64), UNWRITTEN);
                }
                Some((local, offset))
            }
        }
    }

    #[inline]
    fn bytes(&mut self, view: &WarpView, place: Place, lane: usize, len: usize) -> &mut [u8] {
        let found = self.map(view, place, lane, len);
        found
            .and_then(|(map, at)| map.get_mut(at..at + len))
            .unwrap_or_default()
    }

    #[inline]
    fn has_undefined(&mut self, view: &WarpView, place: Place, lane: usize, len: usize) -> bool {
        self.bytes(view, place, lane, len)
            .iter()
            .fold(0, |any, byte| any | byte)
            != 0
    }

    /// The first of `len` bytes that is undefined and no padding. `copied` is relative to `place`.
    fn first_missing(
        &mut self,
        view: &WarpView,
        place: Place,
        lane: usize,
        len: usize,
        copied: Option<Range<i32>>,
    ) -> Option<usize> {
        let (slot, align) = match place {
            Place::Global(_) => return None,
            Place::Shared(address) => view
                .context
                .shared_variable(split_shared(address).1, 1)
                .map(|it| (it.slot, it.align))?,
            Place::Local(address) => {
                let variable = view
                    .local_variable(address, lane)
                    .map(|(it, base)| (it.slot.moved(base), it.align));
                // Anything else is an argument, or from `alloca`.
                let stack = Slot {
                    offset: LOCAL_START,
                    size: view.warp.stacks[lane].top - LOCAL_START,
                };
                let (slot, align) = variable
                    .filter(|it| it.0.contains(address, 1))
                    .unwrap_or((stack, 16));
                self.map(view, place, lane, (slot.end() - address) as usize);
                (
                    Slot {
                        offset: slot.offset - LOCAL_START,
                        ..slot
                    },
                    align,
                )
            }
        };
        let (map, at) = self.map(view, place, lane, len)?;
        let region = Region {
            map,
            bounds: slot.offset as usize..slot.end() as usize,
            align: align as usize,
        };
        let copied = copied.map(|it| {
            at.saturating_add_signed(it.start as isize)..at.saturating_add_signed(it.end as isize)
        });
        (0..len).find(|&byte| {
            region.map.get(at + byte).is_some_and(|&bits| bits != 0)
                && !region.is_padding(at + byte, copied.clone())
        })
    }

    fn origin_in_memory(&self, view: &WarpView, place: Place, lane: usize) -> u32 {
        let Place::Local(address) = place else {
            return view.pc;
        };
        self.warps[view.warp.number].threads[lane]
            .origins
            .get(&address)
            .copied()
            .unwrap_or(view.pc)
    }

    /// Refuses undefined operands that an op cannot pass on.
    fn step(&mut self, view: &WarpView, present: u32, active: u32) -> Result<()> {
        let (op, registers) = (view.op(), &mut self.warps[view.warp.number].registers);
        let refuse = |registers: &UndefinedRegisters, regs: &[Reg], mask, how| match registers
            .first(regs, mask)
        {
            Some((lanes, origin)) => Err(used(view, first_lane(lanes), origin, how)),
            None => Ok(()),
        };
        refuse(
            registers,
            op.guard.map(|guard| guard.0).as_slice(),
            present,
            "decides a branch",
        )?;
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

    #[inline]
    fn loaded(&mut self, view: &WarpView, span: Span, values: &[Reg], element: usize) {
        let suspects = match span.place {
            Place::Global(_) => 0,
            Place::Shared(_) => {
                u32::from(self.has_undefined(view, span.place, 0, span.len())) * span.lanes
            }
            Place::Local(_) => lanes(span.lanes).fold(0, |all, lane| {
                all | u32::from(self.has_undefined(view, span.place, lane, span.size)) << lane
            }),
        };
        if suspects != 0 {
            self.loaded_undefined(view, span, suspects, values, element);
        }
    }

    fn loaded_undefined(
        &mut self,
        view: &WarpView,
        span: Span,
        suspects: u32,
        values: &[Reg],
        element: usize,
    ) {
        let (signed, around) = match &view.op().action {
            Action::Load(load) => (load.access.signed, load.neighbourhood.clone()),
            _ => (false, 0..span.size as i32),
        };
        for (offset, &reg) in (0..).step_by(element).zip(values) {
            let mut new = Undefined::default();
            for lane in lanes(suspects) {
                let place = span.place_of(lane).after(offset);
                let bytes = self.bytes(view, place, lane, element);
                let Some(first) = bytes.iter().position(|&bits| bits != 0) else {
                    continue;
                };
                let has_neighbours = around.len() > element || bytes[0] != UNWRITTEN;
                new.bits[lane] = extend(bytes, signed);
                let copied = has_neighbours
                    .then(|| around.start - offset as i32..around.end - offset as i32);
                new.padding |= u32::from(
                    self.first_missing(view, place, lane, element, copied)
                        .is_none(),
                ) << lane;
                new.origin = self.origin_in_memory(view, place.after(first), lane);
            }
            self.warps[view.warp.number]
                .registers
                .set(reg, suspects, &new);
        }
    }

    #[inline]
    fn stored(
        &mut self,
        view: &WarpView,
        span: Span,
        values: &[Reg],
        element: usize,
    ) -> Result<()> {
        match span.place {
            Place::Global(_) => {}
            Place::Shared(_) => self.bytes(view, span.place, 0, span.len()).fill(0),
            Place::Local(_) => lanes(span.lanes)
                .for_each(|lane| self.bytes(view, span.place, lane, span.size).fill(0)),
        }
        for (offset, &reg) in (0..).step_by(element).zip(values) {
            for lane in lanes(self.warps[view.warp.number].registers.lanes(reg) & span.lanes) {
                self.store_part(
                    view,
                    span.place_of(lane).after(offset),
                    element,
                    reg,
                    lane,
                    0,
                )?;
            }
        }
        Ok(())
    }

    /// Follows `len` bytes of a register, from `byte` on, into memory.
    fn store_part(
        &mut self,
        view: &WarpView,
        place: Place,
        len: usize,
        reg: Reg,
        lane: usize,
        byte: usize,
    ) -> Result<()> {
        let warp = &mut self.warps[view.warp.number];
        let (bits, padding, origin) = warp
            .registers
            .get(reg)
            .map_or((0, 0, 0), |it| (it.bits[lane], it.padding, it.origin));
        let bits = bits >> (8 * byte) & u64::MAX >> (64 - 8 * len);
        match place {
            Place::Global(_) if bits != 0 && padding >> lane & 1 == 0 => {
                return Err(used(view, lane, origin, "is stored to global memory"));
            }
            Place::Local(address) if bits != 0 => warp.threads[lane]
                .origins
                .extend((address..).take(len).map(|at| (at, origin))),
            _ => {}
        }
        to_bytes(bits, self.bytes(view, place, lane, len));
        Ok(())
    }

    /// Follows `len` bytes of memory into a register, from `byte` on. Its other bytes stay as they are.
    fn load_part(
        &mut self,
        view: &WarpView,
        place: Place,
        len: usize,
        reg: Reg,
        lane: usize,
        byte: usize,
    ) {
        let bits = from_bytes(self.bytes(view, place, lane, len));
        if bits != 0 {
            let registers = &mut self.warps[view.warp.number].registers;
            let mut new = Undefined {
                padding: 0,
                origin: view.pc,
                ..registers.copy_of(reg)
            };
            new.bits[lane] |= bits << (8 * byte);
            registers.set(reg, 1 << lane, &new);
        }
    }

    fn matrix_row(
        &mut self,
        view: &WarpView,
        place: Place,
        row: usize,
        reg: Reg,
        transpose: bool,
        is_load: bool,
    ) -> Result<()> {
        if is_load && !self.has_undefined(view, place, 0, 16) {
            return Ok(());
        }
        for column in 0..8 {
            let (place, (lane, bit)) = (place.after(2 * column), holder(row, column, transpose));
            match is_load {
                true => self.load_part(view, place, 2, reg, lane, bit / 8),
                false => self.store_part(view, place, 2, reg, lane, bit / 8)?,
            }
        }
        Ok(())
    }

    /// A copy's destination takes its state at once, since reading it too early is a race anyway.
    fn copy(&mut self, view: &WarpView, lane: usize, transfer: &Transfer) -> Result<()> {
        let is_small =
            transfer.pieces.iter().map(|piece| piece.len).sum::<usize>() <= MOST_STRUCT_BYTES;
        for &Piece { from, to, len } in &transfer.pieces {
            let Some(from) = from.filter(|&from| self.has_undefined(view, from, lane, len)) else {
                self.bytes(view, to, lane, len).fill(0);
                continue;
            };
            if let Place::Shared(_) = to {
                let bits = self.bytes(view, from, lane, len).to_vec();
                self.bytes(view, to, lane, len).copy_from_slice(&bits);
            } else if let Some(byte) =
                self.first_missing(view, from, lane, len, is_small.then_some(0..len as i32))
            {
                let place = view.context.describe(from.after(byte));
                let message = format!(
                    "nothing has written {place}, and a bulk copy takes it to global memory"
                );
                return Err(view.fault(FaultKind::Uninitialised, lane, message));
            }
        }
        Ok(())
    }

    fn wgmma(&mut self, view: &WarpView, op: &Wgmma, chunks: &[Place], d: &[Lanes]) {
        let reads_unwritten = chunks
            .iter()
            .any(|&place| self.has_undefined(view, place, 0, 16));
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
                    if let (Place::Shared(address), true) =
                        (place, view.is_good(place, Need::read(16, 16), 0))
                    {
                        let (rank, offset) = split_shared(address);
                        let others = self.shared[rank][offset..]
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
        let WarpState { registers, threads } = &mut self.warps[view.warp.number];
        let count = if registers.is_any() { usize::MAX } else { 0 };
        let regs = view.context.program.functions[function]
            .registers
            .clone()
            .take(count)
            .map(Reg::slot);
        let undefined = regs.filter(|&reg| registers.lanes(reg) >> lane & 1 == 1);
        let present: Saved = undefined.map(|reg| (reg, registers.copy_of(reg))).collect();
        if !returns {
            return threads[lane].saved.push(present);
        }
        present
            .iter()
            .for_each(|&(reg, _)| registers.define(&[reg], 1 << lane));
        threads[lane]
            .saved
            .pop()
            .iter()
            .flatten()
            .for_each(|(reg, saved)| registers.set(*reg, 1 << lane, saved));
    }

    fn passed(&mut self, view: &WarpView, lane: usize, from: Slot, to: u32) {
        self.map(
            view,
            Place::Local(from.offset.max(to)),
            lane,
            from.size as usize,
        );
        let (thread, index) = (&mut self.warps[view.warp.number].threads[lane], |at| {
            (at - LOCAL_START) as usize
        });
        thread
            .local
            .copy_within(index(from.offset)..index(from.end()), index(to));
        for byte in (0..from.size).take(if thread.origins.is_empty() {
            0
        } else {
            usize::MAX
        }) {
            match thread.origins.get(&(from.offset + byte)) {
                Some(&origin) => thread.origins.insert(to + byte, origin),
                None => thread.origins.remove(&(to + byte)),
            };
        }
    }
}

impl Observer for Definedness {
    fn start(&mut self, _: u32) {
        self.cells = UndefinedCells::default();
        for shared in &mut self.shared {
            shared
                .iter_mut()
                .skip(SHARED_START as usize)
                .for_each(|bits| *bits = UNWRITTEN);
        }
        for warp in &mut self.warps {
            warp.registers.clear();
            for ThreadState {
                local,
                origins,
                saved,
            } in &mut warp.threads
            {
                local.clear();
                origins.clear();
                saved.clear();
            }
        }
    }

    #[inline]
    fn wants_steps(&self, warp: usize) -> bool {
        self.warps[warp].registers.is_any()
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
            Event::Updated { span, .. } => {
                let bytes = self.bytes(view, span.place, 0, span.size);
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
            Event::Filled { place, len } => self.bytes(view, place, 0, len).fill(0),
            Event::Printing { lane, place, len } if self.has_undefined(view, place, lane, len) => {
                return Err(used(
                    view,
                    lane,
                    self.origin_in_memory(view, place, lane),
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
            Event::StackGrew { lane, from } => {
                let thread = &mut self.warps[number].threads[lane];
                thread.local.truncate((from - LOCAL_START) as usize);
                thread.origins.retain(|&address, _| address < from);
            }
            Event::Passed { lane, from, to } => self.passed(view, lane, from, to),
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
            Event::Tensor(ref event) => {
                self.cells
                    .observe(view, event, &self.shared, &mut self.warps[number].registers)
            }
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
    use crate::program::Space::{Generic, Local, Param};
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
