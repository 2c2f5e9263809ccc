//! Finds uses of tensor memory that nothing orders.
//!
//! Each 16 lanes of each column remember their last write and the reads since. A later use must know
//! that those have ended:
//!
//! - A load or store ends at its warp's `tcgen05.wait`. A warp's own store may follow its load, and
//!   any warp's freeing may, since a load has ended once its registers are read.
//! - A product, copy or shift ends at a commit, whose mbarrier must have been waited for. Another of
//!   these three need only start later, as the tensor cores take them in order.

use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::WARP;
use crate::machine::WarpView;
use crate::observe::TensorEvent;
use crate::race::{Agent, Stream, Views};
use crate::tensor::tcgen05::{COLUMNS, Region, Role};

const GROUPS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    Free,
    /// With its name.
    Work(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
struct Use {
    kind: Kind,
    /// In the cluster.
    warp: usize,
    lane: usize,
    pc: u32,
    /// The warp's time when it started.
    started: u32,
    /// For work, its time in [`Stream::TCGEN05`]. Otherwise, how many waits came before it.
    number: u32,
}

#[derive(Clone, Default)]
struct History {
    write: Option<Use>,
    /// The last of each kind by each warp.
    reads: Vec<Use>,
}

#[derive(Default)]
pub struct TensorRaces {
    /// By rank, column and group of lanes; empty until first needed.
    histories: Vec<History>,
    /// By warp, its time at each wait for loads, and for stores.
    waits: Vec<[Vec<u32>; 2]>,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Kind::Load => "tcgen05.ld",
            Kind::Store => "tcgen05.st",
            Kind::Free => "tcgen05.dealloc",
            Kind::Work(name) => name,
        }
    }
}

impl TensorRaces {
    /// `warps` says what each warp of the cluster knows.
    pub fn observe(&mut self, view: &WarpView, warps: &[Views], event: &TensorEvent) -> Result<()> {
        self.histories.resize_with(
            view.cluster.blocks.len() * COLUMNS * GROUPS,
            History::default,
        );
        self.waits.resize_with(warps.len(), Default::default);
        let (warp, rank) = (view.warp.number, view.warp.rank);
        let (started, waits) = (warps[warp].now, &mut self.waits[warp]);
        let of_warp = |kind| {
            let number = waits[usize::from(kind == Kind::Store)].len() as u32;
            Use {
                kind,
                warp,
                lane: 0,
                pc: view.pc,
                started,
                number,
            }
        };
        let (new, regions): (_, Vec<_>) = match *event {
            TensorEvent::Allocated(columns) => {
                let first = rank * COLUMNS + columns.start;
                self.histories[first * GROUPS..][..columns.len() * GROUPS].fill(History::default());
                return Ok(());
            }
            TensorEvent::Waited { for_stores } => {
                waits[usize::from(for_stores)].push(started);
                return Ok(());
            }
            TensorEvent::Freed(columns) => {
                let region = Region::new(u128::MAX, columns.start, columns.len());
                (of_warp(Kind::Free), vec![(rank, region, true)])
            }
            TensorEvent::Loaded {
                transfer, start, ..
            } => (
                of_warp(Kind::Load),
                transfer
                    .regions(start)
                    .map(|region| (rank, region, false))
                    .collect(),
            ),
            TensorEvent::Stored {
                transfer, start, ..
            } => (
                of_warp(Kind::Store),
                transfer
                    .regions(start)
                    .map(|region| (rank, region, true))
                    .collect(),
            ),
            TensorEvent::Started {
                name,
                lane,
                time,
                ref ranks,
                work,
                ..
            } => {
                let regions = ranks.clone().enumerate().flat_map(|(block, rank)| {
                    work.regions(block)
                        .into_iter()
                        .map(move |(region, role)| (rank, region, role != Role::Input))
                });
                (
                    Use {
                        lane,
                        number: time,
                        ..of_warp(Kind::Work(name))
                    },
                    regions.collect(),
                )
            }
        };
        regions.iter().try_for_each(|(rank, region, writes)| {
            self.track(view, warps, new, (*rank, region), *writes)
        })
    }

    fn track(
        &mut self,
        view: &WarpView,
        warps: &[Views],
        new: Use,
        (rank, region): (usize, &Region),
        writes: bool,
    ) -> Result<()> {
        for group in (0..GROUPS).filter(|group| (region.lanes >> (16 * group)) as u16 != 0) {
            // Neighbouring columns mostly have the same past.
            let mut cleared = [None; 2];
            for column in region.columns.clone() {
                let history = &mut self.histories[(rank * COLUMNS + column) * GROUPS + group];
                let reads = history
                    .reads
                    .iter()
                    .filter(|_| writes)
                    .map(|old| (old, false));
                for (old, wrote) in history.write.iter().map(|old| (old, true)).chain(reads) {
                    if cleared[usize::from(wrote)].replace(*old) != Some(*old)
                        && let Some(why) = lacking_order(&self.waits, warps, old, &new)
                    {
                        let verb = |writes| if writes { "writes" } else { "reads" };
                        let message = format!(
                            "{} {} column {column} of tensor memory, which an earlier {} {}, and {why}",
                            new.kind.name(),
                            verb(writes),
                            old.kind.name(),
                            verb(wrote)
                        );
                        let earlier = &warps[old.warp];
                        let site = view.context.site(
                            earlier.block,
                            (earlier.warp * 32 + old.lane) as u32,
                            &[old.pc],
                        );
                        return Err(view.fault_with(FaultKind::Race, new.lane, message, site));
                    }
                }
                history
                    .reads
                    .retain(|old| !writes && (old.warp, old.kind) != (new.warp, new.kind));
                match writes {
                    true => history.write = Some(new),
                    false => history.reads.push(new),
                }
            }
        }
        Ok(())
    }
}

/// What is missing between `old` and `new`, if anything.
fn lacking_order(
    waits: &[[Vec<u32>; 2]],
    warps: &[Views],
    old: &Use,
    new: &Use,
) -> Option<&'static str> {
    let (earlier, is_same_warp) = (&warps[old.warp], old.warp == new.warp);
    let lanes = |it: &Use| {
        if let Kind::Work(_) = it.kind {
            1 << it.lane
        } else {
            WARP
        }
    };
    let knows = |stream, time| {
        let agent = Agent::new(stream, earlier.warp);
        let mut views = warps[new.warp]
            .groups
            .iter()
            .filter(|group| group.0 & lanes(new) != 0);
        views.any(|(_, view)| view.known.lanes_past(earlier.block, agent, time) & lanes(old) != 0)
    };
    let unordered = |time| {
        (!is_same_warp && !knows(Stream::THREADS, time)).then_some("nothing orders the two warps")
    };
    match (old.kind, new.kind) {
        (Kind::Work(_), Kind::Work(_)) | (Kind::Load, Kind::Free) | (Kind::Free, _) => {
            unordered(old.started)
        }
        (Kind::Work(_), _) => (!knows(Stream::TCGEN05, old.number))
            .then_some("this warp has not waited for a tcgen05.commit after that"),
        (Kind::Load, Kind::Store) if is_same_warp => None,
        (Kind::Load | Kind::Store, _) => {
            match waits[old.warp][usize::from(old.kind == Kind::Store)].get(old.number as usize) {
                Some(&waited) => unordered(waited),
                None if old.kind == Kind::Store => Some("no tcgen05.wait::st follows that"),
                None => Some("no tcgen05.wait::ld follows that"),
            }
        }
    }
}
