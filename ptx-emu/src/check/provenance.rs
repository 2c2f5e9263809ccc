//! Finds accesses that land in good memory, but outside the variable or buffer that their address
//! was computed from.

use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::lanes;
use crate::machine::{Context, Place, Span, WarpView, split_shared};
use crate::memory::{Owner, slot_address, slot_of};
use crate::observe::{Event, Observer};
use crate::program::{Origin, Provenance, Slot};

/// For each op, the one thing that its address can come from, where that is known.
pub struct Bounds(Vec<Option<Origin>>);

impl Bounds {
    pub fn new(context: &Context) -> Self {
        let is_pointer = |origin: &&Origin| match **origin {
            Origin::Parameter(offset) => {
                let found = context.memory.find(context.parameter(offset), 0);
                found.is_some_and(|found| {
                    matches!(found.0.owner, Owner::Host(_) | Owner::Variable(_))
                })
            }
            _ => true,
        };
        let mut bounds = vec![None; context.program.ops.len()];
        for Provenance { pc, bases, others } in &context.program.provenance {
            let mut pointers = bases.iter().filter(is_pointer);
            if let (Some(&only), None, None) = (
                pointers.next(),
                pointers.next(),
                others.iter().find(is_pointer),
            ) {
                bounds[*pc as usize] = Some(only);
            }
        }
        Bounds(bounds)
    }
}

pub struct ProvenanceCheck<'a>(pub &'a Bounds);

impl Observer for ProvenanceCheck<'_> {
    #[inline]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let &Event::Access { span, kind, .. } = event else {
            return Ok(());
        };
        let Some(origin) = self.0.0[view.pc as usize] else {
            return Ok(());
        };
        // A good span lies within one variable, but each lane has its own stack.
        let count = if let Place::Local(_) = span.place {
            32
        } else {
            1
        };
        let Some(lane) = lanes(span.lanes)
            .take(count)
            .find(|&lane| !is_within(view, origin, span, lane))
        else {
            return Ok(());
        };
        let verb = if kind.writes() { "write" } else { "read" };
        let (place, start) = (
            view.describe(span.place, lane),
            view.describe(start(view, origin, lane), lane),
        );
        let message = format!(
            "a {verb} of {} bytes lands at {place}, but its address comes from {start}",
            span.size
        );
        Err(view.fault(FaultKind::OutOfBounds, lane, message))
    }
}

fn local_slot(view: &WarpView, slot: Slot, lane: usize) -> Slot {
    slot.moved(view.warp.stacks[lane].innermost().base)
}

fn start(view: &WarpView, origin: Origin, lane: usize) -> Place {
    match origin {
        Origin::Parameter(offset) => Place::Global(view.context.parameter(offset)),
        Origin::Static(address) => Place::Global(address),
        Origin::Shared(slot) => Place::Shared(slot.offset),
        Origin::DynamicShared => Place::Shared(view.context.program.shared.dynamic),
        Origin::Local(slot) => Place::Local(local_slot(view, slot, lane).offset),
    }
}

#[inline]
fn is_within(view: &WarpView, origin: Origin, span: Span, lane: usize) -> bool {
    let context = view.context;
    match (origin, span.place) {
        (Origin::Parameter(offset), Place::Global(address)) => {
            slot_of(context.parameter(offset)) == slot_of(address)
        }
        (Origin::Static(start), Place::Global(address)) => {
            let slot = slot_of(start);
            let constant = |at: u64| {
                context.memory.slots()[slot].constant_near((at - slot_address(slot)) as i64)
            };
            slot == slot_of(address)
                && constant(start).map(|it| &it.0) == constant(address).map(|it| &it.0)
        }
        (Origin::Shared(slot), Place::Shared(address)) => {
            slot.contains(split_shared(address).1 as u32, span.size)
        }
        (Origin::DynamicShared, Place::Shared(address)) => {
            split_shared(address).1 >= context.program.shared.dynamic as usize
        }
        (Origin::Local(slot), Place::Local(address)) => {
            local_slot(view, slot, lane).contains(address, span.size)
        }
        _ => false,
    }
}
