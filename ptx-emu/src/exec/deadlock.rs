//! Recognises a launch in which no thread can go on, and says what each waits for.

use super::cluster::Cluster;
use crate::error::Error;
use crate::fault::{FaultKind, Site};
use crate::lanes::first_lane;
use crate::machine::{Context, Pause, Place, WarpSplit, WarpView};
use crate::program::{Action, CollectiveKind, TensorOp};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The most waits that a deadlock's report lists.
const LISTED: usize = 24;

/// The sweeps of a stall during which the clock races ahead, by an eighth more each time. That adds
/// up to days, so that time-outs and back-offs run their course. Then the clock stops.
const FAST_FORWARD: std::ops::Range<u64> = 16..256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Undecided,
    /// The threads are in a state that they have been in before.
    Repeats,
    /// Their state keeps changing, but they have polled up to the step limit.
    OutOfSteps,
}

/// Follows the sweeps in which nothing happens that a thread could wait for.
#[derive(Default)]
pub struct Stall {
    sweeps: u64,
    steps_before: u64,
    leap: u64,
    state: u64,
}

impl Stall {
    pub fn end(&mut self, resident: &mut [Cluster]) {
        if std::mem::take(self).sweeps >= FAST_FORWARD.end {
            resident
                .iter_mut()
                .for_each(|cluster| cluster.state.stopped_clock = None);
        }
    }

    pub fn judge(&mut self, context: &Context, resident: &mut [Cluster]) -> Verdict {
        let steps = resident.iter().map(|cluster| cluster.state.steps).sum();
        if self.sweeps == 0 {
            (self.steps_before, self.leap) = (steps, 64);
        }
        self.sweeps += 1;
        let states = resident.iter_mut().map(|cluster| &mut cluster.state);
        if FAST_FORWARD.contains(&self.sweeps) {
            self.leap += self.leap / 8;
            states.for_each(|state| state.slept = state.slept.wrapping_add(self.leap));
        } else if self.sweeps == FAST_FORWARD.end {
            states.for_each(|state| state.stopped_clock = Some(state.time()));
        }
        if self.sweeps >= 4 && self.sweeps.is_power_of_two() {
            let (program, mut hasher) = (context.program, DefaultHasher::new());
            for cluster in &*resident {
                program
                    .reads_clock
                    .then(|| cluster.state.time())
                    .hash(&mut hasher);
                cluster
                    .warps
                    .iter()
                    .for_each(|warp| warp.hash_threads(program, &mut hasher));
            }
            if std::mem::replace(&mut self.state, hasher.finish()) == self.state {
                return Verdict::Repeats;
            }
        }
        // Ahead of the limit of a block, so that the report can list the waits.
        let limit = context.options.step_limit;
        match self.sweeps > 4 && steps - self.steps_before > limit - limit / 16 {
            true => Verdict::OutOfSteps,
            false => Verdict::Undecided,
        }
    }
}

/// Where a split stands, or for one that spins, what it polled last.
fn site_of(view: WarpView, split: &WarpSplit) -> Site {
    let poll = view
        .warp
        .polls
        .last
        .filter(|_| split.pause == Some(Pause::Spinning));
    let pc = poll.map_or(split.pc, |poll| poll.0);
    WarpView { pc, ..view }.site(first_lane(split.mask))
}

pub fn divergence(view: WarpView, waiting: &WarpSplit, elsewhere: &WarpSplit) -> Box<Error> {
    let message = format!(
        "lanes {:#010x} of warp {} reach a barrier or collective that divergent lanes {:#010x} do not, \
             which can deadlock a GPU",
        waiting.mask, view.warp.index, elsewhere.mask
    );
    Error::of(
        FaultKind::Divergence,
        message,
        site_of(view, waiting),
        Some(site_of(view, elsewhere)),
    )
}

pub fn describe_mbarrier(view: WarpView, address: u32) -> String {
    let (mbarrier, place) = (
        &view.cluster.mbarriers[&address],
        view.context.describe(Place::Shared(address)),
    );
    let note = match view
        .cluster
        .unsubmitted
        .iter()
        .any(|it| it.mbarrier == address)
    {
        true => ", and no fabric.submit follows an operation on it",
        false => "",
    };
    format!(
        "the mbarrier at {place}, is in phase {} and lacks {} of {} arrivals and {} bytes{note}",
        mbarrier.phase, mbarrier.pending, mbarrier.expected, mbarrier.bytes
    )
}

fn describe_wait(view: WarpView, split: &WarpSplit) -> String {
    let WarpView {
        context,
        cluster: state,
        warp,
        ..
    } = view;
    let block = &state.blocks[warp.rank];
    match (split.pause, &context.program.ops[split.pc as usize].action) {
        (Some(Pause::Blocked), Action::BarrierWait { .. }) => {
            let barrier = &block.barriers[warp.barrier];
            let expected = if barrier.expected == 0 {
                32 * block.live_warps
            } else {
                barrier.expected
            };
            format!(
                "for barrier {}, at which {} of {expected} threads have arrived",
                warp.barrier,
                32 * barrier.arrived
            )
        }
        (Some(Pause::Blocked), Action::Tcgen05(it)) => match it.op {
            TensorOp::AwaitPeer => {
                "for its peer block to allocate or free tensor memory too".into()
            }
            _ => format!(
                "for tensor memory to be freed; the block has {}",
                state.tensor_cores[warp.rank].describe_allocations()
            ),
        },
        (Some(Pause::Blocked), Action::SetRegisters { .. }) => {
            "for other warps to give up registers with setmaxnreg.dec".into()
        }
        (Some(Pause::Blocked), Action::ClusterWait) => {
            let barrier = &state.barrier;
            format!(
                "for the cluster's barrier, at which {} of {} threads have arrived",
                barrier.arrived, barrier.live
            )
        }
        (Some(Pause::Blocked), _) => "for the rest of the warpgroup to commit its wgmma".into(),
        (Some(Pause::Gathering), Action::Collective(op))
            if matches!(op.kind, CollectiveKind::Barrier { .. }) =>
        {
            "at a barrier for the rest of the warp".into()
        }
        (Some(Pause::Gathering), _) => "at a collective for other lanes".into(),
        _ => match warp.polls.last.map(|poll| Place::of_generic(poll.1)) {
            Some(Place::Shared(address)) if state.mbarriers.contains_key(&address) => {
                format!("while {}", describe_mbarrier(view, address))
            }
            Some(place) => format!("for a change at {}", context.describe(place)),
            None => "for other lanes".into(),
        },
    }
}

/// `unstarted` counts the clusters that the GPU has no room for.
pub fn deadlock(
    context: &Context,
    resident: &[Cluster],
    verdict: Verdict,
    unstarted: u64,
) -> Box<Error> {
    let views = || {
        resident.iter().flat_map(|cluster| {
            cluster.warps.iter().map(|warp| WarpView {
                context,
                cluster: &cluster.state,
                warp,
                pc: 0,
            })
        })
    };
    for view in views() {
        let mut gathering = view
            .warp
            .splits
            .iter()
            .filter(|split| split.pause == Some(Pause::Gathering));
        if let (Some(waiting), Some(elsewhere)) = (gathering.next(), gathering.next()) {
            return divergence(view, waiting, elsewhere);
        }
    }
    // Neighbouring warps that wait alike share a line.
    let mut waits: Vec<(Site, String, [usize; 2])> = Vec::new();
    let splits = views().flat_map(|view| view.warp.splits.iter().map(move |split| (view, split)));
    for (view, split) in splits.take(LISTED * 32) {
        let (site, index) = (site_of(view, split), view.warp.index);
        let lanes = if split.mask == view.warp.live {
            String::new()
        } else {
            format!(" with lanes {:#010x}", split.mask)
        };
        let what = format!("{lanes} at {} {}", site.place(), describe_wait(view, split));
        match waits.last_mut() {
            Some((last, alike, [_, end]))
                if last.block == site.block && *alike == what && *end + 1 == index =>
            {
                *end = index
            }
            _ => waits.push((site, what, [index; 2])),
        }
    }
    let mut message = String::from("every thread waits");
    for (site, what, [first, last]) in waits.iter().take(LISTED) {
        let [x, y, z] = site.block;
        let warps = if first == last {
            format!("warp {first} waits")
        } else {
            format!("warps {first} to {last} wait")
        };
        message += &format!("\nblock ({x},{y},{z}), {warps}{what}");
    }
    if waits.len() > LISTED {
        message += "\nand more";
    }
    if unstarted > 0 {
        let blocks = unstarted * u64::from(context.shape.ranks());
        message += &format!("\n{blocks} more blocks cannot start until some of these end");
    }
    if verdict == Verdict::OutOfSteps {
        message +=
            "\nthey have polled up to the step limit; if a loop would give up later, raise it";
    }
    Error::of(FaultKind::Deadlock, message, waits.swap_remove(0).0, None)
}
