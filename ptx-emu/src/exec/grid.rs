//! Decides which clusters run when, and on which core.

use super::cluster::{Cluster, Outcome};
use super::deadlock::{Stall, Verdict, deadlock};
use super::relay::give_up;
use crate::error::Error;
use crate::machine::{Baton, Context, Leg, Sequencer};
use crate::observe::NewObserver;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The clusters that have yet to start.
struct Queue<'a> {
    next: &'a AtomicU64,
    /// Lowered to a cluster that fails, so that the first in order is the one reported.
    end: AtomicU64,
}

/// What clusters have left behind, each thing with its cluster's index.
#[derive(Default)]
pub struct Results {
    pub steps: u64,
    pub output: Vec<(u32, Vec<u8>)>,
    pub errors: Vec<(u32, Box<Error>)>,
}

impl Results {
    fn collect(&mut self, cluster: &mut Cluster) {
        let state = &mut cluster.state;
        self.steps += state.steps;
        if !state.output.is_empty() {
            self.output
                .push((state.index, std::mem::take(&mut state.output)));
        }
    }
}

/// How many clusters are resident while none waits for another.
pub fn least_resident(context: &Context) -> usize {
    match context.program.blocks_interact && context.options.seed != 0 {
        true => context.shape.resident_clusters().min(4),
        false => 1,
    }
}

/// Runs every cluster, on so many cores. `observers` is called once on each core.
pub fn run<'o>(
    context: &Context,
    cores: usize,
    observers: &(dyn Fn() -> NewObserver<'o> + Sync),
) -> Results {
    let queue = Queue {
        next: &context.next_cluster,
        end: u64::from(context.shape.clusters()).into(),
    };
    let work = || {
        let (resident, spare, results) = Default::default();
        let mut core = Core {
            context,
            queue: &queue,
            new_observer: observers(),
            resident,
            spare,
            results,
        };
        if let Err((index, error)) = core.work() {
            context.sequencer.iter().for_each(Sequencer::abandon);
            let end = context.baton.as_ref().map_or(index, |_| 0);
            queue.end.fetch_min(end.into(), Relaxed);
            context.baton.iter().for_each(Baton::abandon);
            core.results.errors.push((index, error));
        }
        core.resident
            .iter_mut()
            .for_each(|cluster| core.results.collect(cluster));
        let clusters = core.resident.iter_mut().chain(&mut core.spare);
        clusters
            .flat_map(|cluster| &mut cluster.observer)
            .for_each(|observer| observer.finish());
        core.results
    };
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..cores).map_while(spawn).collect();
        if let Some(baton) = context.baton.as_ref().filter(|_| others.len() + 1 < cores) {
            // Some resident cluster might never get a thread.
            queue.end.store(0, Relaxed);
            baton.abandon();
            let errors = vec![(0, give_up())];
            return Results {
                errors,
                ..Results::default()
            };
        }
        others.into_iter().fold(work(), |mut all, other| {
            let results = other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            all.steps += results.steps;
            all.output.extend(results.output);
            all.errors.extend(results.errors);
            all
        })
    })
}

/// A result whose error names its cluster.
type Indexed<T> = Result<T, (u32, Box<Error>)>;

struct Core<'a, 'o> {
    context: &'a Context<'a>,
    queue: &'a Queue<'a>,
    new_observer: NewObserver<'o>,
    resident: Vec<Cluster<'o>>,
    /// Finished ones, whose memory the next can use.
    spare: Vec<Cluster<'o>>,
    results: Results,
}

impl Core<'_, '_> {
    /// Starts the next cluster, and says whether there was one.
    fn start_next(&mut self) -> Indexed<bool> {
        let index = self.queue.next.fetch_add(1, Relaxed);
        if index >= self.queue.end.load(Relaxed) {
            return Ok(false);
        }
        let (index, new) = (index as u32, || {
            Cluster::new(self.context, &self.new_observer)
        });
        let mut cluster = self
            .spare
            .pop()
            .map_or_else(new, Ok)
            .map_err(|error| (index, error))?;
        cluster.start(self.context, index);
        self.resident.push(cluster);
        Ok(true)
    }

    /// Gives each resident cluster a go. Says whether any progressed, and whether any polls global memory.
    fn sweep(&mut self) -> Indexed<(bool, bool)> {
        let (mut any_progressed, mut any_polls, mut at) = (false, false, 0);
        while let Some(cluster) = self.resident.get_mut(at) {
            let index = cluster.state.index;
            let outcome = cluster.run(self.context).map_err(|error| (index, error))?;
            let (leg, baton) = (cluster.state.leg, self.context.baton.as_ref());
            let is_wanted = u64::from(index) < self.queue.end.load(Relaxed);
            match outcome {
                // Without the baton, nothing that others do can matter to it.
                Outcome::Paused {
                    progressed: true, ..
                } if self.context.legs.is_some()
                    && !matches!(leg, Leg::Holding(_))
                    && is_wanted =>
                {
                    any_progressed = true
                }
                Outcome::Done => {
                    if baton.is_some_and(|it| !it.finish(index, leg, cluster.state.steps)) {
                        return Err((index, give_up()));
                    }
                    if let Some(sequencer) = &self.context.sequencer {
                        sequencer.finish(
                            self.context.memory,
                            index,
                            std::mem::take(&mut cluster.state.reductions),
                        );
                    }
                    self.results.collect(cluster);
                    self.spare.push(self.resident.remove(at));
                    any_progressed = true;
                }
                Outcome::Paused {
                    progressed,
                    polls_global,
                } => {
                    match baton {
                        Some(baton) if progressed && !polls_global && is_wanted => {
                            baton.pass(index)
                        }
                        Some(_) => return Err((index, give_up())),
                        None => {}
                    }
                    (any_progressed, any_polls) =
                        (any_progressed | progressed, any_polls | polls_global);
                    at += 1;
                }
            }
        }
        Ok((any_progressed, any_polls))
    }

    /// Runs clusters in order. A later one starts early only when those before it wait on global
    /// memory, and only if the GPU would have room for it.
    fn work(&mut self) -> Indexed<()> {
        let (context, queue) = (self.context, self.queue);
        let (room, least) = match context.program.blocks_interact && context.baton.is_none() {
            true => (context.shape.resident_clusters(), least_resident(context)),
            false => (1, 1),
        };
        let (mut wanted, mut stall) = (least, Stall::default());
        loop {
            while self.resident.len() < wanted.min(room) && self.start_next()? {
                stall.end(&mut self.resident);
            }
            let first = self.resident.first().map(|cluster| cluster.state.index);
            let Some(first) = first.filter(|&index| u64::from(index) < queue.end.load(Relaxed))
            else {
                return Ok(());
            };
            let (progressed, needs_others) = self.sweep()?;
            wanted = match (needs_others, progressed) {
                (true, false) => 2 * self.resident.len(),
                (true, true) => self.resident.len() + 1,
                (false, _) => least,
            };
            if progressed {
                stall.end(&mut self.resident);
                continue;
            }
            let verdict = stall.judge(context, &mut self.resident);
            if verdict != Verdict::Undecided {
                let unstarted = queue
                    .end
                    .load(Relaxed)
                    .saturating_sub(queue.next.load(Relaxed));
                let unstarted = if needs_others { unstarted } else { 0 };
                return Err((first, deadlock(context, &self.resident, verdict, unstarted)));
            }
        }
    }
}
