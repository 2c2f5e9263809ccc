//! Follows what each thread of a cluster knows, through barriers, fences, atomics and waits.

use crate::lanes::{WARP, lanes};
use crate::machine::{Context, Place, Progress, Span, WarpView};
use crate::observe::Event;
use crate::program::{Action, Order};
use crate::race::{Agent, Clock, Proxy, Released, Stream, View, Views};
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What has been released through each generic address.
pub type Releases = HashMap<u64, Released>;

#[derive(Default)]
struct BlockViews {
    /// For each named barrier, what its arrivals so far pass on.
    arrivals: [View; 16],
    /// What the threads that have exited knew.
    exited: View,
}

/// What arrivals or signals will pass on once their phase is complete, oldest first.
#[derive(Default)]
struct Backlog {
    views: VecDeque<View>,
    /// How many came before these.
    taken: u64,
}

impl Backlog {
    fn take_until(&mut self, count: u64, into: &mut View) {
        while let Some(view) = self.views.pop_front_if(|_| self.taken < count) {
            into.join(&view);
            self.taken += 1;
        }
    }
}

#[derive(Default)]
struct MbarrierViews {
    arrivals: Backlog,
    signals: Backlog,
    completed: View,
}

impl MbarrierViews {
    fn catch_up(&mut self, completed: Progress) -> &mut Self {
        self.arrivals
            .take_until(completed.arrivals, &mut self.completed);
        self.signals
            .take_until(completed.signals, &mut self.completed);
        self
    }
}

pub struct Ordering {
    /// By warp.
    pub warps: Vec<Views>,
    /// By warp, what the barrier that it waits at passes on.
    leaving: Vec<View>,
    blocks: Vec<BlockViews>,
    cluster_arrivals: View,
    cluster_completed: View,
    mbarriers: HashMap<u32, MbarrierViews>,
    shared_releases: Releases,
    global_releases: Arc<Mutex<Releases>>,
    /// All that the present op releases, if it has release semantics.
    releasing: Clock,
    has_barriers: bool,
}

impl Ordering {
    pub fn new(context: &Context, global_releases: Arc<Mutex<Releases>>) -> Self {
        let (ranks, warps) = (context.shape.ranks() as usize, context.shape.warps());
        Ordering {
            warps: (0..ranks * warps)
                .map(|number| Views::new(0, number % warps))
                .collect(),
            leaving: vec![View::default(); ranks * warps],
            blocks: (0..ranks).map(|_| BlockViews::default()).collect(),
            cluster_arrivals: View::default(),
            cluster_completed: View::default(),
            mbarriers: HashMap::new(),
            shared_releases: Releases::new(),
            global_releases,
            releasing: Clock::default(),
            has_barriers: context.program.has_barriers,
        }
    }

    pub fn start(&mut self, cluster: u32) {
        let (ranks, count) = (self.blocks.len(), self.warps.len());
        for (block, warps) in (cluster * ranks as u32..).zip(self.warps.chunks_mut(count / ranks)) {
            warps.iter_mut().for_each(|views| views.restart(block));
        }
        if self.has_barriers {
            self.blocks.fill_with(BlockViews::default);
            (self.cluster_arrivals, self.cluster_completed) = Default::default();
        }
        self.mbarriers.clear();
        self.shared_releases.clear();
    }

    #[inline]
    pub fn observe(&mut self, view: &WarpView, event: &Event) {
        let (number, rank) = (view.warp.number, view.warp.rank);
        let (views, block) = (&mut self.warps[number], &mut self.blocks[rank]);
        match *event {
            Event::Releasing { lanes } => self.releasing = views.snapshot(lanes).known,
            Event::Loaded { span, .. } => self.acquire(view, span),
            Event::Stored { span, .. }
            | Event::Updated {
                span,
                changed: true,
            } => self.publish(view, span),
            Event::Fence {
                lanes,
                order:
                    Order {
                        scope: Some(scope),
                        acquire,
                        release,
                    },
            } => views.fence(lanes, scope, acquire, release),
            Event::AsyncProxyFence {
                lanes,
                shared,
                global,
            } => {
                let covered = [
                    shared.then_some(Proxy::Shared),
                    global.then_some(Proxy::Global),
                ];
                views.fence_proxies(lanes, covered.into_iter().flatten());
            }
            Event::SyncWarp { lanes } => views.synchronise(lanes),
            Event::Collective { lanes, .. } => views.pool(lanes),
            Event::Exit { lanes } if self.has_barriers => block.exited.join(&views.snapshot(lanes)),
            Event::BarrierArrive { id } => block.arrivals[id].join(&views.snapshot(WARP)),
            Event::BarrierComplete {
                id,
                waiting,
                whole_block,
            } => {
                let mut all = std::mem::take(&mut block.arrivals[id]);
                if whole_block {
                    all.join(&block.exited);
                }
                let first = number - view.warp.index;
                lanes(waiting).for_each(|warp| self.leaving[first + warp] = all.clone());
            }
            Event::BarrierLeave { lanes } => {
                views.replace(lanes | !view.warp.live, self.leaving[number].clone())
            }
            Event::ClusterArrive { lanes, release } => {
                self.cluster_arrivals.join(&views.passed_on(lanes, release))
            }
            Event::ClusterComplete => {
                self.blocks
                    .iter()
                    .for_each(|block| self.cluster_arrivals.join(&block.exited));
                self.cluster_completed = self.cluster_arrivals.clone();
            }
            Event::ClusterLeave { lanes } => {
                views.update(lanes, |view| view.join(&self.cluster_completed))
            }
            Event::MbarrierInit { address, progress } => {
                self.mbarriers
                    .entry(address)
                    .or_default()
                    .catch_up(progress)
                    .completed = View::default();
            }
            Event::MbarrierArrive {
                address,
                lanes,
                release,
                completed,
            } => {
                let mbarrier = self
                    .mbarriers
                    .entry(address)
                    .or_default()
                    .catch_up(completed);
                mbarrier
                    .arrivals
                    .views
                    .push_back(views.passed_on(lanes, release));
            }
            Event::MbarrierSignal {
                address,
                lane,
                stream,
                time,
            } => {
                // Reads that can be waited for alone are over too.
                let reads = match view.op().action {
                    Action::Fabric(_) => Some(Stream::FABRIC_READS),
                    _ if stream == Stream::TCGEN05 && view.context.program.commits_reads_of_a => {
                        Some(Stream::TCGEN05_A)
                    }
                    _ => None,
                };
                let mut passed = views.snapshot(1 << lane);
                for stream in [stream].into_iter().chain(reads) {
                    let agent = Agent::new(stream, views.warp);
                    passed
                        .known
                        .join(&Clock::of(views.block, agent, 1 << lane, |_| time));
                }
                self.mbarriers
                    .entry(address)
                    .or_default()
                    .signals
                    .views
                    .push_back(passed);
            }
            Event::MbarrierPassed {
                address,
                lanes,
                acquire,
                completed,
            } => {
                let mbarrier = self
                    .mbarriers
                    .entry(address)
                    .or_default()
                    .catch_up(completed);
                views.update(lanes, |view| view.observe(&mbarrier.completed, acquire));
            }
            Event::CopiesAwaited { lane, stream, time } if stream.private_index().is_none() => {
                let done = Clock::of(
                    views.block,
                    Agent::new(stream, views.warp),
                    1 << lane,
                    |_| time,
                );
                views.update(1 << lane, |view| view.known.join(&done));
            }
            Event::CopiesAwaited { lane, stream, time } => {
                views.note_waited(stream, lane, time);
                if stream == Stream::BULK_WRITES {
                    views.note_waited(Stream::BULK_READS, lane, time);
                }
            }
            Event::WgmmaAwaited { group } => {
                let done = Clock::of(
                    views.block,
                    Agent::new(Stream::WGMMA, views.warp & !3),
                    WARP,
                    |_| group,
                );
                views.update(WARP, |view| view.known.join(&done));
            }
            _ => {}
        }
    }

    #[inline]
    fn publish(&mut self, view: &WarpView, span: Span) {
        let Some(Order {
            scope: Some(scope),
            release,
            ..
        }) = view.op().action.access().map(|access| access.order)
        else {
            return;
        };
        let mut global = lock_if_global(&self.global_releases, span);
        let releases = global.as_deref_mut().unwrap_or(&mut self.shared_releases);
        for lane in lanes(span.lanes) {
            let own = self.warps[view.warp.number].of(lane);
            if release || own.has_fenced() {
                let released = releases.entry(span.place_of(lane).generic()).or_default();
                released.publish(groups(view), scope, own, release.then_some(&self.releasing));
            }
        }
    }

    #[inline]
    fn acquire(&mut self, view: &WarpView, span: Span) {
        let Some(Order {
            scope: Some(scope),
            acquire,
            ..
        }) = view.op().action.access().map(|access| access.order)
        else {
            return;
        };
        let global = lock_if_global(&self.global_releases, span);
        let releases = global.as_deref().unwrap_or(&self.shared_releases);
        // The warp's lanes acquire together, which keeps their knowledge in one piece.
        let mut all = None;
        for offset in (0..span.len())
            .step_by(span.size)
            .filter(|_| !releases.is_empty())
        {
            if let Some(released) = releases.get(&span.place.after(offset).generic()) {
                released.observe(groups(view), scope, acquire, all.get_or_insert_default());
            }
        }
        if let Some(all) = all {
            self.warps[view.warp.number].update(span.lanes, |view| view.join(&all));
        }
    }
}

fn lock_if_global(releases: &Mutex<Releases>, span: Span) -> Option<MutexGuard<'_, Releases>> {
    matches!(span.place, Place::Global(_))
        .then(|| releases.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The numbers of the warp's block, cluster and grid.
fn groups(view: &WarpView) -> [u32; 3] {
    [view.warp.block, view.cluster.index, 0]
}
