//! What threads know, and how barriers, fences, releases and acquires pass it on.

use super::clock::{Agent, Clock, Proxy, Stream};

/// The threads that a strong operation or a fence is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Cluster,
    Grid,
}

/// What some threads know.
///
/// Barriers pass on all of it, so a fence in one thread pairs with a flag that another writes or
/// reads beyond a barrier. That is more than the memory model promises, and what GPUs do.
#[derive(Clone, Default)]
pub struct View {
    pub known: Clock,
    /// For each scope, what was known at the last fence that wide: a relaxed write releases it.
    fenced: [Clock; 3],
    /// For each scope, what relaxed reads have seen released: a fence that wide acquires it.
    pending: [Clock; 3],
}

impl View {
    pub fn join(&mut self, other: &View) {
        self.known.join(&other.known);
        for level in 0..3 {
            self.fenced[level].join(&other.fenced[level]);
            self.pending[level].join(&other.pending[level]);
        }
    }

    /// Learns of a barrier's arrivals, now or at the next fence.
    pub fn observe(&mut self, arrivals: &View, acquire: bool) {
        match acquire {
            true => self.join(arrivals),
            false => self.pending[0].join(&arrivals.known),
        }
    }

    pub fn has_fenced(&self) -> bool {
        !self.fenced[0].is_empty()
    }
}

/// What has been released through one location.
#[derive(Default)]
pub struct Released {
    /// For each scope, the latest block, cluster or grid to release, and what it knew.
    levels: [(u32, Clock); 3],
}

impl Released {
    /// `groups` numbers the writer's block, cluster and grid. `all` is its whole knowledge, for a
    /// write that is itself a release.
    pub fn publish(&mut self, groups: [u32; 3], scope: Scope, view: &View, all: Option<&Clock>) {
        for (level, (group, clock)) in self.levels[..=scope as usize].iter_mut().enumerate() {
            let released = all.unwrap_or(&view.fenced[level]);
            if *group != groups[level] && !released.is_empty() {
                (*group, *clock) = (groups[level], Clock::default());
            }
            clock.join(released);
        }
    }

    pub fn observe(&self, groups: [u32; 3], scope: Scope, acquire: bool, view: &mut View) {
        for (level, (group, clock)) in self.levels[..=scope as usize].iter().enumerate() {
            if *group == groups[level] {
                match acquire {
                    true => view.known.join(clock),
                    false => view.pending[level].join(clock),
                }
            }
        }
    }
}

/// The views of one warp's lanes. Lanes that have synchronised share one.
pub struct Views {
    pub block: u32,
    pub warp: usize,
    /// The time of the warp's accesses; it advances whenever others may learn of them.
    pub now: u32,
    pub groups: Vec<(u32, View)>,
    /// The lanes that have loaded something since they last pooled.
    pub readers: u32,
    /// For each private stream, how far each lane has waited for its own copies.
    pub waited: [[u32; 32]; 3],
    has_waited: [bool; 3],
    /// Whether `groups` has changed since the start.
    has_learnt: bool,
}

impl Views {
    pub fn new(block: u32, warp: usize) -> Self {
        Views {
            block,
            warp,
            now: 1,
            readers: 0,
            groups: vec![(u32::MAX, View::default())],
            waited: [[0; 32]; 3],
            has_waited: [false; 3],
            has_learnt: false,
        }
    }

    /// Forgets everything, for a warp of a new block.
    pub fn restart(&mut self, block: u32) {
        if self.has_waited.contains(&true) {
            (self.waited, self.has_waited) = Default::default();
        }
        (self.block, self.now, self.readers) = (block, 1, 0);
        if std::mem::take(&mut self.has_learnt) {
            self.groups.clear();
            self.groups.push((u32::MAX, View::default()));
        }
    }

    /// A lane has waited for its own copies in a private stream up to `time`.
    pub fn note_waited(&mut self, stream: Stream, lane: usize, time: u32) {
        if let Some(index) = stream.private_index() {
            self.waited[index][lane] = self.waited[index][lane].max(time);
            self.has_waited[index] = true;
        }
    }

    pub fn of(&self, lane: usize) -> &View {
        let group = self.groups.iter().find(|group| group.0 >> lane & 1 == 1);
        &group.expect("the groups cover the warp").1
    }

    /// Changes the views of `mask`'s lanes alone.
    pub fn update(&mut self, mask: u32, mut change: impl FnMut(&mut View)) {
        self.has_learnt = true;
        for index in 0..self.groups.len() {
            let (lanes, view) = &mut self.groups[index];
            if *lanes & !mask == 0 {
                change(view);
            } else if *lanes & mask != 0 {
                let mut split = (*lanes & mask, view.clone());
                *lanes &= !mask;
                change(&mut split.1);
                self.groups.push(split);
            }
        }
    }

    fn joined(&self, mask: u32) -> View {
        let mut all = View::default();
        for (_, view) in self.groups.iter().filter(|group| group.0 & mask != 0) {
            all.join(view);
        }
        all
    }

    /// All that `mask`'s lanes know, their own past included.
    pub fn snapshot(&mut self, mask: u32) -> View {
        let mut all = self.joined(mask);
        let agent = |stream| Agent::new(stream, self.warp);
        let mut own = Clock::of(self.block, agent(Stream::THREADS), mask, |_| self.now);
        for (index, stream) in Stream::PRIVATE.into_iter().enumerate() {
            if self.has_waited[index] {
                own.join(&Clock::of(self.block, agent(stream), mask, |lane| {
                    self.waited[index][lane]
                }));
            }
        }
        all.known.join(&own);
        self.now = self.now.saturating_add(1);
        all
    }

    /// What an arrival by `mask`'s lanes tells those who wait: without `release`, only what they knew
    /// at their last fence.
    pub fn passed_on(&mut self, mask: u32, release: bool) -> View {
        if release {
            return self.snapshot(mask);
        }
        let mut all = View::default();
        for (_, view) in self.groups.iter().filter(|group| group.0 & mask != 0) {
            all.known.join(&view.fenced[0]);
        }
        all
    }

    /// Gives `mask`'s lanes a view that includes each of theirs.
    pub fn replace(&mut self, mask: u32, view: View) {
        self.has_learnt = true;
        self.groups.retain_mut(|group| {
            group.0 &= !mask;
            group.0 != 0
        });
        self.groups.push((mask, view));
    }

    /// `mask`'s lanes learn all that any of them knows.
    pub fn synchronise(&mut self, mask: u32) {
        let all = self.snapshot(mask);
        self.replace(mask, all);
    }

    /// At a shuffle or vote, `mask`'s lanes pool what they have learnt of others, and their loads
    /// are over. The manual promises neither, but cooperative groups rely on both. Their stores
    /// stay unordered.
    pub fn pool(&mut self, mask: u32) {
        let has_read = self.readers & mask != 0;
        if has_read || self.groups.iter().all(|group| group.0 & mask != mask) {
            let mut all = self.joined(mask);
            let loads = Agent::new(Stream::LOADS, self.warp);
            all.known
                .join(&Clock::of(self.block, loads, mask, |_| self.now));
            (self.now, self.readers) = (self.now.saturating_add(1), self.readers & !mask);
            self.replace(mask, all);
        }
    }

    /// `fence.proxy.async`: the async proxy can see every store that `mask`'s lanes know of.
    pub fn fence_proxies(&mut self, mask: u32, proxies: impl Iterator<Item = Proxy>) {
        let all = self.snapshot(mask).known;
        for fenced in proxies.map(|proxy| all.fenced_for(proxy)) {
            self.update(mask, |view| view.known.join(&fenced));
        }
    }

    pub fn fence(&mut self, mask: u32, scope: Scope, acquire: bool, release: bool) {
        let levels = ..=scope as usize;
        if acquire {
            self.update(mask, |View { known, pending, .. }| {
                pending[levels].iter().for_each(|seen| known.join(seen));
            });
        }
        if release {
            let all = self.snapshot(mask).known;
            self.update(mask, |view| view.fenced[levels].fill(all.clone()));
        }
    }
}
