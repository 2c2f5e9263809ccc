//! One access, and whether an earlier one is ordered before it.

use super::clock::{Agent, Clock, Stream};
use super::view::{Scope, Views};
use crate::lanes::first_lane;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessKind {
    Read,
    Write,
    StrongRead(Scope),
    StrongWrite(Scope),
    /// The plain read that seeds a loop of these is no race.
    CompareAndSwap(Scope),
}

impl AccessKind {
    #[inline]
    pub fn writes(self) -> bool {
        !matches!(self, AccessKind::Read | AccessKind::StrongRead(_))
    }

    #[inline]
    pub fn scope(self) -> Option<Scope> {
        use AccessKind::*;
        match self {
            Read | Write => None,
            StrongRead(scope) | StrongWrite(scope) | CompareAndSwap(scope) => Some(scope),
        }
    }
}

/// Who made an access, when, and at which op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub block: u32,
    pub time: u32,
    pub lanes: u32,
    pub pc: u32,
    pub agent: Agent,
    pub kind: AccessKind,
}

impl Record {
    pub fn is_plain_store(&self) -> bool {
        self.kind == AccessKind::Write && self.agent.stream() == Stream::THREADS
    }
}

/// The lanes that make an access, and what they all know.
pub struct Accessor<'a> {
    pub views: &'a Views,
    pub known: &'a Clock,
    /// Blocks in a cluster.
    pub ranks: u32,
    /// Whether nothing can order the accesses of two clusters to this memory.
    pub clusters_are_independent: bool,
    /// Whether, besides, no atomic's result is used, so that none observes another cluster's.
    pub atomics_are_blind: bool,
}

impl Accessor<'_> {
    /// Whether `old` is an access by the threads of this same warp.
    #[inline]
    pub fn is_own_warp(&self, old: &Record) -> bool {
        old.block == self.views.block && old.agent == Agent::new(Stream::THREADS, self.views.warp)
    }

    /// The lanes of `old` that the clock does not know to be over.
    #[inline]
    pub fn unknown(&self, old: &Record) -> u32 {
        let unknown = old.lanes & !self.known.lanes_past(old.block, old.agent, old.time);
        if unknown == 0 || old.kind != AccessKind::Read || old.agent.stream() != Stream::THREADS {
            return unknown;
        }
        let loads = Agent::new(Stream::LOADS, old.agent.warp());
        unknown & !self.known.lanes_past(old.block, loads, old.time)
    }

    /// Of `unknown`, those that the order of the program does not put before all of `lanes` either.
    /// All of `old`'s lanes made their access to the same bytes.
    pub fn unordered(&self, old: &Record, unknown: u32, lanes: u32) -> u32 {
        let is_same_warp = old.block == self.views.block && old.agent.warp() == self.views.warp;
        // Several lanes share a write only if they wrote the same value.
        let is_own = lanes & !old.lanes == 0 && (old.lanes.is_power_of_two() || old.kind.writes());
        let has_ended = match old.agent.stream().private_index() {
            Some(index) => self.views.waited[index][first_lane(lanes)] >= old.time,
            None => old.agent.stream() == Stream::THREADS,
        };
        match is_same_warp && is_own && has_ended {
            true => 0,
            false if self.is_own_warp(old) && lanes.is_power_of_two() => unknown & !lanes,
            false => unknown,
        }
    }

    /// Whether the two may overlap in time without being a race.
    #[inline]
    pub fn tolerates(&self, old: &Record, new: &Record) -> bool {
        use AccessKind::*;
        match (old.kind, new.kind) {
            (Read | StrongRead(_), Read | StrongRead(_)) => true,
            (Read, CompareAndSwap(_)) | (CompareAndSwap(_), Read) => true,
            (a, b) => match a.scope().min(b.scope()) {
                None => false,
                Some(Scope::Block) => old.block == new.block,
                Some(Scope::Cluster) => old.block / self.ranks == new.block / self.ranks,
                Some(Scope::Grid) => true,
            },
        }
    }
}
