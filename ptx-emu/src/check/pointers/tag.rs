//! What a pointer may reach, and the small number that stands for it.

use crate::machine::WarpView;
use crate::program::{Origin, Slot};
use std::collections::HashMap;

/// The memory that a pointer may reach.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bound {
    /// The constant at this generic address.
    Constant(u64),
    Shared(Slot),
    /// By its local address.
    Local(Slot),
    Alloca(Slot),
    /// The value depends on pointers, but is not known to point where any of them does.
    Unknown,
}

impl Bound {
    /// What `origin` is, for a lane in the function that names it.
    #[inline]
    pub fn of(origin: Origin, view: &WarpView, lane: usize) -> Self {
        match origin {
            Origin::Constant(address) => Bound::Constant(address),
            Origin::Shared(slot) => Bound::Shared(slot),
            Origin::DynamicShared => Bound::Shared(Slot {
                offset: view.context.program.shared.dynamic,
                size: view.context.shape.dynamic_shared,
            }),
            Origin::Local(slot) => {
                Bound::Local(slot.moved(view.warp.stacks[lane].innermost().base))
            }
        }
    }
}

/// The number of a [`Bound`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag(u32);

impl Tag {
    /// Of a value that depends on no pointer.
    pub const NONE: Tag = Tag(0);
    pub const UNKNOWN: Tag = Tag(1);

    /// Of a sum.
    pub fn plus(self, other: Tag) -> Tag {
        match (self, other) {
            (Tag::NONE, only) | (only, Tag::NONE) => only,
            _ => Tag::UNKNOWN,
        }
    }

    /// Of a value that is put together from parts.
    pub fn beside(self, other: Tag) -> Tag {
        if self == other { self } else { Tag::UNKNOWN }
    }

    /// Of a value that depends on this one, but does not point where it does.
    pub fn mixed(self) -> Tag {
        Tag(self.0.min(Tag::UNKNOWN.0))
    }
}

/// Numbers the bounds.
pub struct Numbering {
    bounds: Vec<Bound>,
    tags: HashMap<Bound, Tag>,
}

impl Numbering {
    pub fn new() -> Self {
        Numbering {
            bounds: vec![Bound::Unknown; 2],
            tags: HashMap::new(),
        }
    }

    pub fn bound(&self, tag: Tag) -> Bound {
        self.bounds[tag.0 as usize]
    }

    pub fn tag(&mut self, bound: Bound) -> Tag {
        *self.tags.entry(bound).or_insert_with(|| {
            self.bounds.push(bound);
            Tag(self.bounds.len() as u32 - 1)
        })
    }
}
