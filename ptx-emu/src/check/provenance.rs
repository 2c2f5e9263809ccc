//! Finds accesses that land in good memory, but outside the variable that their address was
//! computed from.
//!
//! Buffers and statics need no such check. They lie gigabytes apart, so an address leads from one
//! into another only if it was computed from both.

use super::pointers::{Bound, Pointers, Roots};
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::lanes;
use crate::machine::{Context, Place, Span, WarpView, split_shared};
use crate::memory::{Owner, slot_address, slot_of};
use crate::observe::{Event, Observer};
use crate::program::{Action, Origin, Slot};

/// What is known of a launch's addresses before it runs.
pub struct Bounds {
    /// For each op, the one variable that its address can come from, where that is known.
    origins: Vec<Option<Origin>>,
    /// Set if pointers have to be followed.
    roots: Option<Roots>,
}

impl Bounds {
    pub fn new(context: &Context) -> Self {
        let program = context.program;
        let mut origins = vec![None; program.ops.len()];
        for &(pc, origin) in &program.provenance.accesses {
            origins[pc as usize] = Some(origin);
        }
        // A pointer can stray only where there is another variable.
        let has_neighbours = |origin: &Origin| match *origin {
            Origin::Shared(_) | Origin::DynamicShared => context.shared.len() > 1,
            Origin::Local(_) => true,
            Origin::Constant(address) => {
                let owner = &context.memory.slots()[slot_of(address)].owner;
                matches!(owner, Owner::Constants(all) if all.len() > 1)
            }
        };
        let follows = program.provenance.escaping.iter().any(has_neighbours)
            || (program.ops.iter()).any(|op| matches!(op.action, Action::Alloca { .. }));
        Bounds {
            origins,
            roots: follows.then(|| Roots::new(program)),
        }
    }
}

pub struct ProvenanceCheck<'a> {
    origins: &'a [Option<Origin>],
    pointers: Option<Box<Pointers<'a>>>,
}

impl<'a> ProvenanceCheck<'a> {
    pub fn new(context: &Context, bounds: &'a Bounds) -> Self {
        ProvenanceCheck {
            origins: &bounds.origins,
            pointers: (bounds.roots.as_ref()).map(|roots| Box::new(Pointers::new(context, roots))),
        }
    }

    fn bound(&self, view: &WarpView, lane: usize) -> Option<Bound> {
        let decoded = || Some(Bound::of(self.origins[view.pc as usize]?, view, lane));
        match &self.pointers {
            Some(pointers) => pointers.bound_of_address(view, lane).or_else(decoded),
            None => decoded(),
        }
    }

    fn check(&self, view: &WarpView, span: Span, writes: bool) -> Result<()> {
        // A good span lies within one variable, but each lane has its own stack and its own pointer.
        let are_alike = self.pointers.is_none() && !matches!(span.place, Place::Local(_));
        for lane in lanes(span.lanes).take(if are_alike { 1 } else { 32 }) {
            let Some(bound) = self.bound(view, lane) else {
                continue;
            };
            let place = span.place_of(lane);
            let source = match (bound, place) {
                (Bound::Local(slot), Place::Local(_))
                    if self.pointers.is_some() && !is_live(view, slot, lane) =>
                {
                    "a local variable of a function that has returned".into()
                }
                _ => match strayed_from(view, bound, place, span.size) {
                    Some(start) => view.describe(start, lane),
                    None => continue,
                },
            };
            let message = format!(
                "a {} of {} bytes lands at {}, but its address comes from {source}",
                if writes { "write" } else { "read" },
                span.size,
                view.describe(place, lane),
            );
            return Err(view.fault(FaultKind::OutOfBounds, lane, message));
        }
        Ok(())
    }

    fn check_event(&self, view: &WarpView, event: &Event) -> Result<()> {
        match (event, &view.op().action) {
            // What a copy accesses itself is its mbarrier or its map.
            (Event::Access { .. }, Action::Bulk(_) | Action::Tensor(_) | Action::StoreAsync(_)) => {
                Ok(())
            }
            (&Event::Access { span, kind, .. }, _) => self.check(view, span, kind.writes()),
            (&Event::Copy { lane, transfer, .. }, _) => {
                transfer.pieces.iter().try_for_each(|piece| {
                    let writes = matches!(piece.to, Place::Shared(_));
                    let place = piece.from.filter(|_| !writes).unwrap_or(piece.to);
                    self.check(view, Span::common(place, 1 << lane, piece.len), writes)
                })
            }
            _ => Ok(()),
        }
    }
}

impl Observer for ProvenanceCheck<'_> {
    fn start(&mut self, _: u32) {
        self.pointers.iter_mut().for_each(|it| it.clear());
    }

    #[inline]
    fn wants_steps(&self, _: usize) -> bool {
        self.pointers.is_some()
    }

    #[inline]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        if matches!(event, Event::Access { .. } | Event::Copy { .. })
            && (self.pointers.is_some() || self.origins[view.pc as usize].is_some())
        {
            self.check_event(view, event)?;
        }
        if let Some(pointers) = &mut self.pointers {
            pointers.observe(view, event);
        }
        Ok(())
    }
}

/// Whether an active function has a variable just there.
fn is_live(view: &WarpView, slot: Slot, lane: usize) -> bool {
    let functions = &view.context.program.functions;
    let frame = view.warp.stacks[lane].frame_at(slot.offset);
    frame.is_some_and(|frame| {
        let mut variables = functions[frame.function].variables.iter();
        variables.any(|variable| variable.slot.moved(frame.base) == slot)
    })
}

/// The start of `bound`, if the bytes lie in another variable of its state space. An address in
/// another space cannot have got there by accident.
#[inline]
fn strayed_from(view: &WarpView, bound: Bound, place: Place, len: usize) -> Option<Place> {
    let context = view.context;
    match (bound, place) {
        (Bound::Constant(start), Place::Global(address)) if slot_of(start) == slot_of(address) => {
            let (bank, slot) = (slot_address(slot_of(start)), slot_of(start));
            let constant = |at: u64| context.memory.slots()[slot].constant_near((at - bank) as i64);
            (constant(start).map(|it| &it.0) != constant(address).map(|it| &it.0))
                .then_some(Place::Global(start))
        }
        (Bound::Shared(slot), Place::Shared(address)) => (!slot
            .contains(split_shared(address).1 as u32, len))
        .then_some(Place::Shared(slot.offset)),
        (Bound::Local(slot) | Bound::Alloca(slot), Place::Local(address)) => {
            (!slot.contains(address, len)).then_some(Place::Local(slot.offset))
        }
        _ => None,
    }
}
