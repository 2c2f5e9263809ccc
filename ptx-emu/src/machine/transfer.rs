//! Asynchronous copies in flight, and the mbarriers that some of them end on.

use super::place::Place;
use crate::alu::Reduction;
use crate::program::Invalid;
use crate::race::{Scope, Stream};
use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub struct Piece {
    /// `None` for filling.
    pub from: Option<Place>,
    pub to: Place,
    pub len: usize,
}

#[derive(Default)]
pub struct Transfer {
    pub pieces: Vec<Piece>,
    /// Repeated to fill.
    pub fill: [u8; 2],
    /// Whether floats are rounded to tf32 on the way.
    pub rounds: bool,
    /// Whether each piece, of 12 bytes, is packed from the low six bits of 16.
    pub packs: bool,
    /// Whether the fill stands for bytes that the manual leaves open.
    pub is_fill_undefined: bool,
    pub reduction: Option<Reduction>,
    pub reports: Option<Invalid>,
    /// Set if its accesses are strong.
    pub scope: Option<Scope>,
    /// Whether its global memory is an endpoint's.
    pub is_fabric: bool,
    /// The bytes of all pieces, once they have been read.
    pub data: Option<Vec<u8>>,
    /// The block, thread and op that started it.
    pub origin: (u32, u32, u32),
}

/// One lane's `cp.async` or bulk copies.
#[derive(Default)]
pub struct Queue {
    /// With their times.
    pub copies: VecDeque<(u32, Transfer)>,
    /// The time of each commit, newest first.
    pub commits: VecDeque<u32>,
}

/// A fabric operation that has not been submitted.
pub struct Unsubmitted {
    pub warp: usize,
    /// The lanes that can submit it. It counts as the first one's.
    pub lanes: u32,
    pub is_fetch: bool,
    pub time: u32,
    pub mbarrier: u32,
    /// The last completes `count` on the mbarrier.
    pub transfers: Vec<Transfer>,
    pub count: u32,
}

/// The times up to which one lane has submitted its fabric operations.
#[derive(Default)]
pub struct Submissions {
    pub last: u32,
    /// Of each group, newest first.
    pub commits: VecDeque<u32>,
}

/// Something in flight that will tell an mbarrier when it is done.
pub enum Signal {
    /// A copy, which completes so many bytes.
    Bytes(Transfer, u32),
    /// An arrival, once a lane's `cp.async`s up to some time are done.
    Arrival { warp: usize, lane: usize, time: u32 },
}

/// How many groups of lanes have arrived at an mbarrier, and how many signals have landed on it.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub arrivals: u64,
    pub signals: u64,
}

pub struct Mbarrier {
    pub is_valid: bool,
    pub stream: Stream,
    pub phase: u32,
    /// How many of the phases had no report.
    pub conditional_phase: u32,
    /// Whether it is in `.layout::v1`.
    pub has_report: bool,
    /// Whether the present phase has a report, and whether the last had.
    pub is_reported: bool,
    pub was_reported: bool,
    pub expected: u32,
    pub pending: u32,
    pub bytes: i64,
    pub progress: Progress,
    /// `progress` at the end of the last phase.
    pub completed: Progress,
    pub queue: VecDeque<Signal>,
}

impl Mbarrier {
    pub fn complete_phase(&mut self) {
        if self.pending == 0 && self.bytes == 0 {
            (self.phase, self.pending) = (self.phase.wrapping_add(1), self.expected);
            self.completed = self.progress;
            self.was_reported = std::mem::take(&mut self.is_reported);
            self.conditional_phase = self
                .conditional_phase
                .wrapping_add((!self.was_reported).into());
        }
    }
}
