//! Instructions at which lanes of a warp wait for each other.

use super::turn::Turn;
use crate::alu::Lanes;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{WARP, first_lane, groups, lanes, select};
use crate::machine::{Pause, WarpSplit};
use crate::observe::Event;
use crate::program::{Action, Collective, CollectiveKind, Convergence, Shuffle, Tally};

/// The operands of lanes that may stand at different instructions.
#[derive(Default)]
struct Meeting<'a> {
    lanes: u32,
    /// Each instruction, and the lanes at it.
    parts: Vec<(&'a Collective, u32)>,
    members: Lanes,
    value: Lanes,
    index: Lanes,
    bounds: Lanes,
}

pub fn tally(kind: Tally, trues: u32, total: u32) -> u64 {
    match kind {
        Tally::All => (trues == total).into(),
        Tally::Any => (trues != 0).into(),
        Tally::Uniform => (trues == 0 || trues == total).into(),
        Tally::None | Tally::Ballot | Tally::Count => trues.into(),
    }
}

/// The lane that `lane` reads, if that is within its segment.
fn shuffle_source(mode: Shuffle, lane: usize, b: u64, c: u64) -> Option<usize> {
    let (lane, b, clamp, segment) = (
        lane as i64,
        b as i64 & 31,
        c as i64 & 31,
        c as i64 >> 8 & 31,
    );
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => return (lane - b >= bound).then_some((lane - b) as usize),
        Shuffle::Down => lane + b,
        Shuffle::Butterfly => lane ^ b,
        Shuffle::Index => lane & segment | b & !segment,
    };
    (source <= bound).then_some(source as usize)
}

impl<'a> Turn<'a, '_> {
    pub fn converge(&mut self, convergence: Convergence, split: &mut WarpSplit) -> Result<()> {
        if split.mask != self.warp.live {
            self.retry(split, Pause::Gathering)?;
        } else if convergence == Convergence::Matrix && split.mask != WARP {
            let message = format!(
                "a matrix instruction needs all 32 lanes, but has only {:#010x}",
                split.mask
            );
            return Err(self.fault(FaultKind::Divergence, first_lane(split.mask), message));
        }
        Ok(())
    }

    pub fn collective(&mut self, op: &'a Collective, split: &mut WarpSplit) -> Result<()> {
        let mut meeting = Meeting::default();
        self.attend(&mut meeting, op, split.mask);
        if let Some(lane) = lanes(split.mask).find(|&lane| meeting.members[lane] >> lane & 1 == 0) {
            let members = meeting.members[lane] as u32;
            let message =
                format!("lane {lane} runs a collective whose mask, {members:#010x}, leaves it out");
            return Err(self.fault(FaultKind::Divergence, lane, message));
        }
        let mut ready = self.complete_groups(&meeting, split.mask);
        if ready != split.mask {
            for other in self
                .warp
                .splits
                .iter()
                .filter(|other| other.pause != Some(Pause::Faulted))
            {
                if let Action::Collective(found) = &self.program.ops[other.pc as usize].action
                    && found.kind == op.kind
                {
                    self.attend(&mut meeting, found, other.mask);
                }
            }
            ready = self.complete_groups(&meeting, split.mask);
        }
        if ready == 0 {
            return self.retry(split, Pause::Gathering);
        }
        let mut results = [[0; 32]; 2];
        for (group, members) in groups(ready, |lane| meeting.members[lane] as u32) {
            self.complete(op.kind, &meeting, group, members, &mut results)?;
        }
        for &(op, mask) in meeting.parts.iter().filter(|part| part.1 & ready != 0) {
            for (reg, values) in [op.result, op.predicate].into_iter().zip(&results) {
                reg.into_iter()
                    .for_each(|reg| self.set(reg, mask & ready, values));
            }
        }
        for index in 0..self.warp.splits.len() {
            let other = self.warp.splits[index];
            if other.mask & ready != 0 {
                self.warp.splits[index] = WarpSplit {
                    pc: other.pc + 1,
                    mask: other.mask & ready,
                    pause: None,
                    ..other
                };
                self.stay_behind(other, other.pc, ready);
            }
        }
        self.stay_behind(*split, self.pc, ready);
        split.mask &= ready;
        Ok(())
    }

    /// Leaves the lanes of `split` that are not `ready` at `pc`.
    fn stay_behind(&mut self, split: WarpSplit, pc: u32, ready: u32) {
        let mask = split.mask & !ready;
        if mask != 0 {
            self.warp.splits.push(WarpSplit {
                pc,
                mask,
                pause: Some(Pause::Gathering),
                ..split
            });
        }
    }

    fn attend(&self, meeting: &mut Meeting<'a>, op: &'a Collective, mask: u32) {
        let Meeting {
            members,
            value,
            index,
            bounds,
            ..
        } = meeting;
        for (to, reg) in [
            (members, op.members),
            (value, op.value),
            (index, op.index),
            (bounds, op.bounds),
        ] {
            match (meeting.lanes, self.get(reg)) {
                (0, from) => *to = *from,
                (_, from) => lanes(mask).for_each(|lane| to[lane] = from[lane]),
            }
        }
        meeting.lanes |= mask;
        meeting.parts.push((op, mask));
    }

    /// The groups with a lane in `mask` whose live members are all there, with the same mask.
    fn complete_groups(&self, meeting: &Meeting, mask: u32) -> u32 {
        let present = groups(meeting.lanes, |lane| meeting.members[lane] as u32);
        let complete = present
            .filter(|&(group, members)| group & mask != 0 && group == members & self.warp.live);
        complete.fold(0, |ready, (group, _)| ready | group)
    }

    /// Runs the collective for one group, and gives each of its lanes a value and a predicate.
    fn complete(
        &mut self,
        kind: CollectiveKind,
        meeting: &Meeting,
        group: u32,
        members: u32,
        [values, flags]: &mut [Lanes; 2],
    ) -> Result<()> {
        let (
            Meeting {
                value,
                index,
                bounds,
                ..
            },
            first,
        ) = (meeting, first_lane(group));
        let trues = || select(group, |lane| value[lane] & 1 == 1);
        let mut give = |result: &dyn Fn(usize) -> (u64, bool)| {
            for lane in lanes(group) {
                let (value, flag) = result(lane);
                (values[lane], flags[lane]) = (value, flag.into());
            }
        };
        let mut sources = None;
        match kind {
            CollectiveKind::SyncWarp => return self.notify(Event::SyncWarp { lanes: members }),
            CollectiveKind::Barrier { waits, one_place } => {
                let (id, expected) = (index[first] as u32 as usize, bounds[first] as u32);
                return self.barrier_arrive(id, expected, trues().count_ones(), waits, one_place);
            }
            CollectiveKind::Shuffle(mode) => {
                let found: [_; 32] = std::array::from_fn(|lane| {
                    shuffle_source(mode, lane, index[lane], bounds[lane])
                });
                let from = sources.insert(std::array::from_fn(|lane| found[lane].unwrap_or(lane)));
                let read = |from: usize| {
                    if group >> from & 1 == 1 {
                        value[from]
                    } else {
                        0
                    }
                };
                give(&|lane| (read(from[lane]), found[lane].is_some()));
            }
            CollectiveKind::Vote(mode) => {
                let result = tally(mode, trues(), group);
                give(&|_| (result, false));
            }
            CollectiveKind::Match { all, bits } => give(&|lane| {
                let equal = select(group, |other| (value[other] ^ value[lane]) & bits == 0);
                (
                    if all && equal != group {
                        0
                    } else {
                        equal.into()
                    },
                    equal == group,
                )
            }),
            CollectiveKind::Reduce(reduction) => {
                let fold = |sum, lane: usize| reduction.apply(sum, value[lane], false);
                let result = lanes(group)
                    .skip(1)
                    .fold(reduction.first(value[first]), fold);
                give(&|_| (result, false));
            }
            CollectiveKind::Elect => give(&|lane| (first as u64, lane == first)),
        }
        self.notify(Event::Collective {
            lanes: group,
            parts: &meeting.parts,
            sources: sources.as_ref(),
        })
    }
}
