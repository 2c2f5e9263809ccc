//! What a block is given to do, and which keys its queries see.

use ptx_device::{block, grid};
use ptx_sys::KernelArg;

use crate::{KEYS, QUERIES};

/// Which keys a query sees.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Mask {
    /// How many keys there are, and how many queries.
    pub sequence: u32,
    /// Whether a query sees no key after its own.
    pub is_causal: bool,
}

impl Mask {
    /// How many keys this query sees, which are the first.
    #[inline(always)]
    pub fn keys(self, query: u32) -> u32 {
        match self.is_causal {
            true => self.sequence.min(query + 1),
            false => self.sequence,
        }
    }
}

/// Neighbouring queries of one head, [`QUERIES`] for each consumer.
///
/// Of `n` blocks, block `b` takes the tasks `b`, `b + n` and so on, up to the first [`Task::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, KernelArg)]
#[repr(C, align(8))]
pub struct Task {
    /// The head.
    pub head: i32,
    /// The first query, a multiple of [`QUERIES`]. A head's first task may start before 0, since
    /// under a causal mask it costs least to leave consumers idle there.
    pub start: i32,
}

impl Task {
    /// What follows a block's last task.
    pub const NONE: Task = Task { head: -1, start: 0 };

    /// Each number of a task goes through `pass`.
    #[inline(always)]
    pub(crate) fn of_this_block(
        all: &[Task],
        pass: impl Fn(i32) -> i32,
    ) -> impl Iterator<Item = Task> {
        let load = |index: u32| *all.get(index as usize).unwrap_or(&Task::NONE);
        let mut index = block::index().x;
        // Each is loaded a whole task before it is needed.
        let mut next = load(index);
        core::iter::from_fn(move || {
            index += grid::size().x;
            let Task { head, start } = core::mem::replace(&mut next, load(index));
            let (head, start) = (pass(head), pass(start));
            (head >= 0).then_some(Task { head, start })
        })
    }

    /// It is negative if the consumer has no queries.
    #[inline(always)]
    pub(crate) fn first_query(self, consumer: u32) -> i32 {
        self.start + (consumer * QUERIES as u32) as i32
    }

    /// How many steps have keys that a consumer's queries see. It is the same for all those queries,
    /// and with up to three consumers, at most one less than for the last consumer's.
    #[inline(always)]
    pub fn steps(self, consumer: u32, mask: Mask) -> u32 {
        (mask.keys(self.first_query(consumer).max(0) as u32)).div_ceil(KEYS as u32)
    }
}
