//! Which bits of memory are undefined. Those of global memory are kept with it.

use super::padding::{PADDING, Region, UNWRITTEN};
use crate::error::Result;
use crate::machine::{Context, Place, WarpView, split_shared};
use crate::memory::{LOCAL_START, SHARED_START};
use crate::program::Slot;
use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
struct UndefinedStack {
    /// From `LOCAL_START`. Bytes beyond are unwritten.
    local: Vec<u8>,
    /// For the bytes to which undefined values were stored, the ops that those came from.
    origins: HashMap<u32, u32>,
}

pub struct UndefinedMemory {
    /// By rank.
    shared: Vec<Vec<u8>>,
    /// By warp and lane, if the program has a stack.
    stacks: Vec<UndefinedStack>,
}

impl UndefinedMemory {
    pub fn new(context: &Context) -> Result<Self> {
        let (ranks, extent) = (context.shape.ranks() as usize, context.shared_extent());
        context
            .budget
            .take(ranks * extent, "finding uninitialised memory")?;
        let threads = if context.program.has_stack {
            32 * ranks * context.shape.warps()
        } else {
            0
        };
        Ok(UndefinedMemory {
            shared: vec![vec![0; extent]; ranks],
            stacks: (0..threads).map(|_| UndefinedStack::default()).collect(),
        })
    }

    /// The undefined bits of shared memory, by rank.
    pub fn shared(&self) -> &[Vec<u8>] {
        &self.shared
    }

    /// Makes everything unwritten, but for the shared memory that the system reserves.
    pub fn clear(&mut self) {
        for shared in &mut self.shared {
            shared
                .get_mut(SHARED_START as usize..)
                .unwrap_or_default()
                .fill(UNWRITTEN);
        }
        for stack in &mut self.stacks {
            stack.local.clear();
            stack.origins.clear();
        }
    }

    /// Makes a lane's stack unwritten from an address up.
    pub fn forget(&mut self, view: &WarpView, lane: usize, from: u32) {
        let stack = &mut self.stacks[32 * view.warp.number + lane];
        stack.local.truncate((from - LOCAL_START) as usize);
        stack.origins.retain(|&address, _| address < from);
    }

    pub fn note_origin(
        &mut self,
        view: &WarpView,
        lane: usize,
        address: u32,
        len: usize,
        origin: u32,
    ) {
        let bytes = (address..).take(len).map(|at| (at, origin));
        self.stacks[32 * view.warp.number + lane]
            .origins
            .extend(bytes);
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
                let local = &mut self.stacks[32 * view.warp.number + lane].local;
                let offset = address.checked_sub(LOCAL_START)? as usize;
                if local.len() < offset + len {
                    local.resize((offset + len).next_multiple_of(64), UNWRITTEN);
                }
                Some((local, offset))
            }
        }
    }

    #[inline]
    pub fn bytes(&mut self, view: &WarpView, place: Place, lane: usize, len: usize) -> &mut [u8] {
        let found = self.map(view, place, lane, len);
        found
            .and_then(|(map, at)| map.get_mut(at..at + len))
            .unwrap_or_default()
    }

    #[inline]
    pub fn has_undefined(
        &mut self,
        view: &WarpView,
        place: Place,
        lane: usize,
        len: usize,
    ) -> bool {
        if let Place::Global(address) = place {
            return view.context.memory.undefined.get(address, len).is_some();
        }
        self.bytes(view, place, lane, len)
            .iter()
            .fold(0, |any, byte| any | byte)
            != 0
    }

    /// Makes `len` bytes defined.
    #[inline]
    pub fn define(&mut self, view: &WarpView, place: Place, lane: usize, len: usize) {
        match place {
            Place::Global(address) => view.context.memory.undefined.define(address, len),
            _ => self.bytes(view, place, lane, len).fill(0),
        }
    }

    /// The undefined bits of `len` bytes that are being copied, with their padding marked, and whether
    /// they are a part of a value: padding, or copied along with written bytes. `copied` are all the
    /// bytes that the thread takes, relative to `place`.
    pub fn copied_bits(
        &mut self,
        view: &WarpView,
        place: Place,
        lane: usize,
        len: usize,
        copied: Option<Range<i32>>,
    ) -> Option<(Vec<u8>, bool)> {
        match place {
            Place::Global(address) => {
                Some((view.context.memory.undefined.get(address, len)?, true))
            }
            _ if self.has_undefined(view, place, lane, len) => {
                self.judge(view, place, lane, len, copied)
            }
            _ => None,
        }
    }

    fn judge(
        &mut self,
        view: &WarpView,
        place: Place,
        lane: usize,
        len: usize,
        copied: Option<Range<i32>>,
    ) -> Option<(Vec<u8>, bool)> {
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
        let judged = |at: usize| match region.map[at] {
            UNWRITTEN if region.is_padding(at, copied.clone()) => PADDING,
            bits => bits,
        };
        let bits = Vec::from_iter((at..at + len).map(judged));
        let is_written = |at: usize| region.bounds.contains(&at) && region.map[at] == 0;
        let is_part = !bits.contains(&UNWRITTEN) || copied.into_iter().flatten().any(is_written);
        Some((bits, is_part))
    }

    pub fn origin(&self, view: &WarpView, place: Place, lane: usize) -> u32 {
        let Place::Local(address) = place else {
            return view.pc;
        };
        self.stacks[32 * view.warp.number + lane]
            .origins
            .get(&address)
            .copied()
            .unwrap_or(view.pc)
    }

    pub fn passed(&mut self, view: &WarpView, lane: usize, from: Slot, to: u32) {
        self.map(
            view,
            Place::Local(from.offset.max(to)),
            lane,
            from.size as usize,
        );
        let (stack, index) = (&mut self.stacks[32 * view.warp.number + lane], |at| {
            (at - LOCAL_START) as usize
        });
        stack
            .local
            .copy_within(index(from.offset)..index(from.end()), index(to));
        for byte in (0..from.size).take(if stack.origins.is_empty() {
            0
        } else {
            usize::MAX
        }) {
            match stack.origins.get(&(from.offset + byte)) {
                Some(&origin) => stack.origins.insert(to + byte, origin),
                None => stack.origins.remove(&(to + byte)),
            };
        }
    }
}
