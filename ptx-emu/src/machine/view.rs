//! All that one warp can see, read-only: its operands, what its addresses mean, and where it is.

use super::cluster::ClusterState;
use super::context::Context;
use super::place::{FOREIGN, Need, Place, split_shared};
use super::warp::Warp;
use crate::alu::Lanes;
use crate::error::{Error, Result};
use crate::fault::{FaultKind, Site};
use crate::memory::{PARAM_START, PARAMETERS, RANK_SHIFT};
use crate::program::{Access, Op, Reg, Space, Variable};

#[derive(Clone, Copy)]
pub struct WarpView<'a> {
    pub context: &'a Context<'a>,
    pub cluster: &'a ClusterState,
    pub warp: &'a Warp,
    /// The op being run.
    pub pc: u32,
}

impl<'a> WarpView<'a> {
    #[inline]
    pub fn op(&self) -> &'a Op {
        &self.context.program.ops[self.pc as usize]
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> &'a Lanes {
        match reg.is_constant() {
            true => &self.context.constants[reg.index()],
            false => &self.warp.registers[reg.index()],
        }
    }

    /// Each lane's address for a load, store or atomic.
    #[inline(always)]
    pub fn addresses(&self, base: Reg, access: &Access) -> Lanes {
        let is_wide = matches!(access.space, Space::Generic | Space::Global);
        let bits = if is_wide { u64::MAX } else { u32::MAX.into() };
        let base = self.get(base);
        match access.offset == 0 && is_wide {
            true => *base,
            false => {
                std::array::from_fn(|lane| base[lane].wrapping_add_signed(access.offset) & bits)
            }
        }
    }

    /// Where an address points, whether or not anything is there.
    #[inline]
    pub fn place(&self, space: Space, address: u64) -> Place {
        let short = address as u32;
        match space {
            Space::Generic => Place::of_generic(address),
            Space::Global => Place::Global(address),
            // A matrix descriptor has no rank. Any other must be this block's, so names no block if not.
            Space::Shared => match split_shared(short) {
                (0, _) => Place::Shared((self.warp.rank as u32) << RANK_SHIFT | short),
                (rank, _) if rank == self.warp.rank => Place::Shared(short),
                _ => Place::Shared(FOREIGN << RANK_SHIFT | short),
            },
            Space::Cluster => Place::Shared(short),
            Space::Const => Place::Global(self.context.program.constant_bank + u64::from(short)),
            Space::Param if short >= PARAM_START => {
                Place::Global(PARAMETERS + u64::from(short - PARAM_START))
            }
            Space::Param | Space::Local => Place::Local(short),
        }
    }

    #[inline]
    pub fn is_good(&self, place: Place, need: Need, lane: usize) -> bool {
        let exists = match place {
            Place::Global(address) => {
                let found = self.context.memory.find(address, need.len);
                found.is_some_and(|(allocation, _)| !(need.writes && allocation.is_read_only()))
            }
            Place::Shared(address) => {
                let (rank, offset) = split_shared(address);
                let is_live = self
                    .cluster
                    .blocks
                    .get(rank)
                    .is_some_and(|block| block.live_warps > 0);
                is_live && self.context.shared_variable(offset, need.len).is_some()
            }
            Place::Local(address) => {
                let functions = &self.context.program.functions;
                self.warp
                    .stacks
                    .get(lane)
                    .is_some_and(|stack| stack.holds(functions, address, need.len))
            }
        };
        exists && place.generic() as usize & (need.align - 1) == 0
    }

    #[inline]
    pub fn check(&self, place: Place, need: Need, lane: usize) -> Result<Place> {
        match self.is_good(place, need, lane) {
            true => Ok(place),
            false => Err(self.bad_access(place, need, lane)),
        }
    }

    #[inline]
    pub fn locate(&self, space: Space, address: u64, need: Need, lane: usize) -> Result<Place> {
        self.check(self.place(space, address), need, lane)
    }

    /// The same, for an instruction that works only on shared memory.
    pub fn locate_shared(
        &self,
        space: Space,
        address: u64,
        need: Need,
        lane: usize,
    ) -> Result<u32> {
        match self.locate(space, address, need, lane)? {
            Place::Shared(address) => Ok(address),
            other => {
                let message = format!(
                    "shared memory is needed, not {}",
                    self.describe(other, lane)
                );
                Err(self.fault(FaultKind::Misuse, lane, message))
            }
        }
    }

    #[cold]
    fn bad_access(&self, place: Place, need: Need, lane: usize) -> Box<Error> {
        let verb = if need.writes { "write" } else { "read" };
        let access = format!(
            "a {verb} of {} bytes at {}",
            need.len,
            self.describe(place, lane)
        );
        let has_exited = |address| {
            self.cluster
                .blocks
                .get(split_shared(address).0)
                .is_some_and(|block| block.live_warps == 0)
        };
        let (kind, why) = match place {
            _ if self.is_good(place, Need { align: 1, ..need }, lane) => (
                FaultKind::Misaligned,
                format!("; the address must be a multiple of {}", need.align),
            ),
            _ if self.is_good(place, Need::read(need.len, 1), lane) => {
                (FaultKind::OutOfBounds, "; they are read-only".into())
            }
            Place::Shared(address) if has_exited(address) => {
                (FaultKind::Race, "; that block has exited".into())
            }
            _ => (FaultKind::OutOfBounds, String::new()),
        };
        self.fault(kind, lane, access + &why)
    }

    /// The local variable that is nearest to an address, and the address of its frame.
    pub fn local_variable(&self, address: u32, lane: usize) -> Option<(&'a Variable, u32)> {
        let functions = &self.context.program.functions;
        let frames = self.warp.stacks.get(lane)?.frames.iter().rev().take(64);
        let variables = frames.flat_map(|frame| {
            functions[frame.function]
                .variables
                .iter()
                .map(|variable| (variable, frame.base))
        });
        variables.min_by_key(|&(variable, base)| variable.slot.moved(base).distance(address))
    }

    /// A place in words that follow "at".
    pub fn describe(&self, place: Place, lane: usize) -> String {
        let Place::Local(address) = place else {
            return self.context.describe(place);
        };
        let top = self.warp.stacks.get(lane).map_or(0, |stack| stack.top);
        match self.local_variable(address, lane).filter(|_| address < top) {
            Some((variable, base)) => variable.describe(address.wrapping_sub(base)),
            None => {
                self.context.describe(place) + ", which is in no variable of an active function"
            }
        }
    }

    /// A lane of this warp at an op of the function that it is in.
    pub fn site(&self, lane: usize) -> Site {
        let frames = self
            .warp
            .stacks
            .get(lane)
            .map_or(&[][..], |stack| &stack.frames[1..]);
        let calls = frames.iter().rev().take(32).map(|frame| frame.call);
        let pcs: Vec<_> = std::iter::once(self.pc).chain(calls).collect();
        self.context
            .site(self.warp.block, self.warp.thread(lane), &pcs)
    }

    /// A lane of this warp at an op that it ran earlier.
    pub fn earlier_site(&self, lane: usize, pc: u32) -> Site {
        self.context
            .site(self.warp.block, self.warp.thread(lane), &[pc])
    }

    #[cold]
    pub fn fault(&self, kind: FaultKind, lane: usize, message: impl Into<String>) -> Box<Error> {
        Error::of(kind, message.into(), self.site(lane), None)
    }

    #[cold]
    pub fn fault_with(
        &self,
        kind: FaultKind,
        lane: usize,
        message: impl Into<String>,
        other: Site,
    ) -> Box<Error> {
        Error::of(kind, message.into(), self.site(lane), Some(other))
    }
}
