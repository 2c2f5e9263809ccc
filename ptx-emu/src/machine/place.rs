//! Addresses, with their state space worked out.

use crate::lanes::first_lane;
use crate::memory::{LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW};

/// The rank given to a `.shared::cta` address that belongs to another block.
pub const FOREIGN: u32 = 0xFF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Global(u64),
    /// With the rank of its block.
    Shared(u32),
    Local(u32),
}

/// What an access needs of its address.
#[derive(Clone, Copy)]
pub struct Need {
    pub len: usize,
    pub align: usize,
    pub writes: bool,
}

impl Need {
    pub fn read(len: usize, align: usize) -> Self {
        Need {
            len,
            align,
            writes: false,
        }
    }

    pub fn write(len: usize, align: usize) -> Self {
        Need {
            len,
            align,
            writes: true,
        }
    }
}

impl Place {
    pub fn generic(self) -> u64 {
        match self {
            Place::Global(address) => address,
            Place::Shared(address) => SHARED_WINDOW | u64::from(address),
            Place::Local(address) => LOCAL_WINDOW | u64::from(address),
        }
    }

    #[inline]
    pub fn of_generic(address: u64) -> Self {
        match address & !0xFFFF_FFFF {
            SHARED_WINDOW => Place::Shared(address as u32),
            LOCAL_WINDOW => Place::Local(address as u32),
            _ => Place::Global(address),
        }
    }

    pub fn after(self, bytes: usize) -> Self {
        Place::of_generic(self.generic().wrapping_add(bytes as u64))
    }
}

/// The rank and the offset in a shared address.
#[inline]
pub fn split_shared(address: u32) -> (usize, usize) {
    (
        (address >> RANK_SHIFT) as usize,
        (address & !(!0 << RANK_SHIFT)) as usize,
    )
}

/// Neighbouring lanes that access neighbouring bytes, or lanes that all use one address.
#[derive(Clone, Copy)]
pub struct Span {
    pub place: Place,
    pub lanes: u32,
    /// The bytes of each lane.
    pub size: usize,
    /// `size`, or 0.
    pub stride: usize,
}

impl Span {
    /// All of `lanes` use the same address.
    #[inline]
    pub fn common(place: Place, lanes: u32, size: usize) -> Self {
        Span {
            place,
            lanes,
            size,
            stride: 0,
        }
    }

    /// Whether all its lanes access the same bytes, as they never do in local memory.
    #[inline]
    pub fn is_common(&self) -> bool {
        self.stride == 0 && !matches!(self.place, Place::Local(_))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.size + self.stride * (self.lanes.count_ones() as usize - 1)
    }

    /// Where a lane's bytes start.
    #[inline]
    pub fn place_of(&self, lane: usize) -> Place {
        self.place
            .after((lane - first_lane(self.lanes)) * self.stride)
    }
}
