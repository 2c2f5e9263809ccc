//! Follows undefined bits through loads, stores and copies.

use super::{Definedness, used};
use crate::check::padding::UNWRITTEN;
use crate::check::undefined::Undefined;
use crate::check::undefined_global;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{extend, first_lane, from_bytes, lanes, to_bytes};
use crate::machine::{Piece, Place, Span, Transfer, WarpView, holder};
use crate::program::{Action, Reg, Update};

/// The largest bulk copy that is taken for a copy of one struct.
const MOST_STRUCT_BYTES: usize = 64;

impl Definedness {
    #[inline]
    pub(super) fn loaded(&mut self, view: &WarpView, span: Span, values: &[Reg], element: usize) {
        let suspects = match span.place {
            Place::Global(_) | Place::Shared(_) => {
                u32::from(self.memory.has_undefined(view, span.place, 0, span.len())) * span.lanes
            }
            Place::Local(_) => lanes(span.lanes).fold(0, |all, lane| {
                all | u32::from(self.memory.has_undefined(view, span.place, lane, span.size))
                    << lane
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
                let is_first_written = self.memory.bytes(view, place, lane, 1) != [UNWRITTEN];
                let copied = (around.len() > element || is_first_written)
                    .then(|| around.start - offset as i32..around.end - offset as i32);
                let Some((bits, is_part)) =
                    self.memory.copied_bits(view, place, lane, element, copied)
                else {
                    continue;
                };
                let first = bits.iter().position(|&bits| bits != 0).unwrap_or(0);
                new.bits[lane] = extend(&bits, signed);
                new.padding |= u32::from(is_part) << lane;
                new.origin = self.memory.origin(view, place.after(first), lane);
            }
            self.warps[view.warp.number]
                .registers
                .set(reg, suspects, &new);
        }
    }

    #[inline]
    pub(super) fn stored(
        &mut self,
        view: &WarpView,
        span: Span,
        values: &[Reg],
        element: usize,
    ) -> Result<()> {
        match span.place {
            Place::Global(_) | Place::Shared(_) => {
                self.memory.define(view, span.place, 0, span.len())
            }
            Place::Local(_) => lanes(span.lanes)
                .for_each(|lane| self.memory.bytes(view, span.place, lane, span.size).fill(0)),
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

    /// An atomic has changed global memory. A sum that starts from garbage is a result, like a store's.
    pub(super) fn updated(&mut self, view: &WarpView, span: Span, address: u64) -> Result<()> {
        if let Action::Atomic(atomic) = &view.op().action
            && matches!(atomic.update, Update::Reduce(reduction) if !reduction.is_mask())
            && let Some(bits) = view.context.memory.undefined.get(address, span.size)
            && bits.iter().all(|&byte| byte == UNWRITTEN)
        {
            let place = view.context.describe(span.place);
            let message = format!("an atomic updates {place}, and nothing has written there");
            return Err(view.fault(FaultKind::Uninitialised, first_lane(span.lanes), message));
        }
        self.memory.define(view, span.place, 0, span.size);
        Ok(())
    }

    /// Follows `len` bytes of a register, from `byte` on, into memory.
    pub(super) fn store_part(
        &mut self,
        view: &WarpView,
        place: Place,
        len: usize,
        reg: Reg,
        lane: usize,
        byte: usize,
    ) -> Result<()> {
        let warp = &self.warps[view.warp.number];
        let (bits, padding, origin) = warp
            .registers
            .get(reg)
            .map_or((0, 0, 0), |it| (it.bits[lane], it.padding, it.origin));
        let bits = bits >> (8 * byte) & u64::MAX >> (64 - 8 * len);
        match place {
            Place::Global(_) if bits == 0 => self.memory.define(view, place, lane, len),
            Place::Global(address) => {
                let (bits, is_part) = (&bits.to_le_bytes()[..len], padding >> lane & 1 == 1);
                if undefined_global::store(view, address, bits, is_part)?.is_some() {
                    return Err(used(view, lane, origin, "is stored to global memory"));
                }
            }
            Place::Local(address) if bits != 0 => {
                self.memory.note_origin(view, lane, address, len, origin)
            }
            _ => {}
        }
        to_bytes(bits, self.memory.bytes(view, place, lane, len));
        Ok(())
    }

    /// Follows `len` bytes of memory into a register, from `byte` on. Its other bytes stay as they are.
    pub(super) fn load_part(
        &mut self,
        view: &WarpView,
        place: Place,
        len: usize,
        reg: Reg,
        lane: usize,
        byte: usize,
    ) {
        let bits = match place {
            Place::Global(address) => {
                let bits = view.context.memory.undefined.get(address, len);
                bits.map_or(0, |bits| from_bytes(&bits))
            }
            _ => from_bytes(self.memory.bytes(view, place, lane, len)),
        };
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

    pub(super) fn matrix_row(
        &mut self,
        view: &WarpView,
        place: Place,
        row: usize,
        reg: Reg,
        transpose: bool,
        is_load: bool,
    ) -> Result<()> {
        if is_load && !self.memory.has_undefined(view, place, 0, 16) {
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
    pub(super) fn copy(&mut self, view: &WarpView, lane: usize, transfer: &Transfer) -> Result<()> {
        let is_small =
            transfer.pieces.iter().map(|piece| piece.len).sum::<usize>() <= MOST_STRUCT_BYTES;
        for &Piece { from, to, len } in &transfer.pieces {
            if from.is_none() && transfer.is_fill_undefined {
                self.memory.bytes(view, to, lane, len).fill(UNWRITTEN);
                continue;
            }
            let copied = is_small.then_some(0..len as i32);
            let found =
                from.and_then(|from| self.memory.copied_bits(view, from, lane, len, copied));
            let (Some(from), Some((bits, is_part))) = (from, found) else {
                self.memory.define(view, to, lane, len);
                continue;
            };
            let Place::Global(address) = to else {
                self.memory
                    .bytes(view, to, lane, len)
                    .copy_from_slice(&bits);
                continue;
            };
            if let Some(byte) = undefined_global::store(view, address, &bits, is_part)? {
                let missing = bits.iter().position(|&bits| bits == UNWRITTEN);
                let place = view.context.describe(from.after(missing.unwrap_or(byte)));
                let message = format!(
                    "nothing has written {place}, and a bulk copy takes it to global memory"
                );
                return Err(view.fault(FaultKind::Uninitialised, lane, message));
            }
        }
        Ok(())
    }
}
