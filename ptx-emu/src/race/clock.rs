//! Vector clocks that share structure.
//!
//! A block that learns of all earlier blocks, as in a chained scan, must not copy an entry for
//! each. So a clock is a persistent radix tree over blocks, and a join skips what both sides share.

use crate::lanes::lanes;
use std::sync::Arc;

/// A sequence of accesses that one warp starts, and that complete in order for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(u16);

impl Stream {
    /// The threads' own loads and stores.
    pub const THREADS: Stream = Stream(0);
    pub const CP_ASYNC: Stream = Stream(1);
    pub const BULK_READS: Stream = Stream(2);
    pub const BULK_WRITES: Stream = Stream(3);
    pub const WGMMA: Stream = Stream(4);
    /// Those of the threads' own accesses that are plain loads.
    pub const LOADS: Stream = Stream(5);
    /// Products, copies and shifts on tensor memory.
    pub const TCGEN05: Stream = Stream(6);
    /// The products' reads of A, in a kernel that can wait for those alone.
    pub const TCGEN05_A: Stream = Stream(7);
    /// What fabric operations read of shared memory.
    pub const FABRIC_READS: Stream = Stream(8);
    /// The streams whose progress a lane can learn of alone, by waiting for its own groups.
    pub const PRIVATE: [Stream; 3] = [Self::CP_ASYNC, Self::BULK_READS, Self::BULK_WRITES];

    /// Copies that complete on the cluster's `ordinal`th mbarrier.
    pub fn mbarrier(ordinal: usize) -> Self {
        Stream(9 + (ordinal % 2039) as u16)
    }

    /// The place in [`Self::PRIVATE`].
    pub fn private_index(self) -> Option<usize> {
        (1..=3).contains(&self.0).then(|| usize::from(self.0) - 1)
    }
}

/// One stream of one warp in a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Agent(u16);

impl Agent {
    pub fn new(stream: Stream, warp: usize) -> Self {
        Agent(stream.0 << 5 | warp as u16)
    }

    pub fn stream(self) -> Stream {
        Stream(self.0 >> 5)
    }

    pub fn warp(self) -> usize {
        usize::from(self.0 & 31)
    }
}

/// How far each lane of an agent is known.
#[derive(Clone)]
enum Times {
    All(u32),
    Each(Arc<[u32; 32]>),
}

impl Times {
    fn of(each: [u32; 32]) -> Self {
        match each == [each[0]; 32] {
            true => Times::All(each[0]),
            false => Times::Each(Arc::new(each)),
        }
    }

    fn each(&self) -> [u32; 32] {
        match self {
            Times::All(time) => [*time; 32],
            Times::Each(each) => **each,
        }
    }

    fn covers(&self, other: &Times) -> bool {
        match (self, other) {
            (Times::All(a), Times::All(b)) => a >= b,
            (Times::Each(a), Times::Each(b)) if Arc::ptr_eq(a, b) => true,
            _ => self.each().iter().zip(other.each()).all(|(&a, b)| a >= b),
        }
    }

    fn max(&self, other: &Times) -> Times {
        let (a, b) = (self.each(), other.each());
        Times::of(std::array::from_fn(|lane| a[lane].max(b[lane])))
    }
}

enum Node {
    /// One block's agents, sorted.
    Leaf(u32, Vec<(Agent, Times)>),
    /// The blocks that agree with `key` above `bit`, split by that bit.
    Fork {
        key: u32,
        bit: u32,
        sides: [Arc<Node>; 2],
    },
}

impl Node {
    /// A key within the node, and the bit at which it forks; 0 for a leaf.
    fn span(&self) -> (u32, u32) {
        match *self {
            Node::Leaf(block, _) => (block, 0),
            Node::Fork { key, bit, .. } => (key, bit),
        }
    }
}

/// The memory that a proxy fence is for.
#[derive(Clone, Copy)]
pub enum Proxy {
    Shared,
    Global,
}

/// For each agent of each block, a time.
type Tree = Option<Arc<Node>>;

#[derive(Clone, Default)]
pub struct Clock {
    /// The latest times that are known to have passed.
    past: Tree,
    /// For each proxy, the latest times that are known to precede a fence for it.
    fenced: [Tree; 2],
}

impl Clock {
    /// A clock that knows only of `mask`'s lanes of one agent, each up to its `time`.
    pub fn of(block: u32, agent: Agent, mask: u32, time: impl Fn(usize) -> u32) -> Self {
        let mut each = [0; 32];
        lanes(mask).for_each(|lane| each[lane] = time(lane));
        let leaf = Node::Leaf(block, vec![(agent, Times::of(each))]);
        Clock {
            past: Some(Arc::new(leaf)),
            ..Clock::default()
        }
    }

    /// A clock that only knows that all of this one's past precedes a proxy fence.
    pub fn fenced_for(&self, proxy: Proxy) -> Self {
        let mut clock = Clock::default();
        clock.fenced[proxy as usize] = self.past.clone();
        clock
    }

    pub fn is_empty(&self) -> bool {
        self.past.is_none()
    }

    #[inline]
    pub fn join(&mut self, other: &Clock) {
        join_trees(&mut self.past, &other.past);
        join_trees(&mut self.fenced[0], &other.fenced[0]);
        join_trees(&mut self.fenced[1], &other.fenced[1]);
    }

    /// The lanes of `agent` whose `time` has passed.
    #[inline]
    pub fn lanes_past(&self, block: u32, agent: Agent, time: u32) -> u32 {
        self.past
            .as_deref()
            .map_or(0, |root| root.lanes_past(block, agent, time))
    }

    /// The lanes of `agent` whose `time` precedes a proxy fence.
    pub fn lanes_fenced(&self, proxy: Proxy, block: u32, agent: Agent, time: u32) -> u32 {
        self.fenced[proxy as usize]
            .as_deref()
            .map_or(0, |root| root.lanes_past(block, agent, time))
    }
}

#[inline]
fn join_trees(ours: &mut Tree, theirs: &Tree) {
    if let Some(theirs) = theirs {
        *ours = Some(
            ours.as_ref()
                .map_or_else(|| theirs.clone(), |ours| join(ours, theirs)),
        );
    }
}

impl Node {
    fn lanes_past(&self, block: u32, agent: Agent, time: u32) -> u32 {
        let mut node = self;
        loop {
            match node {
                Node::Fork { bit, sides, .. } => node = &sides[usize::from(block & bit != 0)],
                Node::Leaf(found, _) if *found != block => return 0,
                Node::Leaf(_, entries) => {
                    let at = entries.binary_search_by_key(&agent, |entry| entry.0);
                    return match at.map(|at| &entries[at].1) {
                        Ok(Times::All(known)) if *known >= time => u32::MAX,
                        Ok(Times::Each(each)) => (0..32)
                            .fold(0, |past, lane| past | u32::from(each[lane] >= time) << lane),
                        _ => 0,
                    };
                }
            }
        }
    }
}

fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return a.clone();
    }
    // `a` is the wider. Among equals the order is fixed, so that equal clocks come to share nodes.
    let rank = |node: &Arc<Node>| (node.span().1, Arc::as_ptr(node));
    let (a, b) = if rank(a) > rank(b) { (a, b) } else { (b, a) };
    let ((key, bit), (other_key, other_bit)) = (a.span(), b.span());
    let differing = (key ^ other_key).checked_ilog2().map_or(0, |log| 1 << log);
    if differing > bit {
        let sides = if key & differing == 0 { [a, b] } else { [b, a] }.map(Arc::clone);
        return Arc::new(Node::Fork {
            key,
            bit: differing,
            sides,
        });
    }
    let sides = match (&**a, &**b) {
        (Node::Leaf(_, ours), Node::Leaf(_, theirs)) => {
            return match merge(ours, theirs) {
                (_, [true, _]) => a.clone(),
                (_, [_, true]) => b.clone(),
                (entries, _) => Arc::new(Node::Leaf(key, entries)),
            };
        }
        (Node::Fork { sides: ours, .. }, Node::Fork { sides: theirs, .. }) if bit == other_bit => {
            [0, 1].map(|side| join(&ours[side], &theirs[side]))
        }
        (Node::Fork { sides, .. }, _) => {
            let (mut sides, side) = (sides.clone(), usize::from(other_key & bit != 0));
            sides[side] = join(&sides[side], b);
            sides
        }
        (Node::Leaf(..), Node::Fork { .. }) => unreachable!("`a` is the wider"),
    };
    let has_these_sides = |node: &&Arc<Node>| matches!(&***node, Node::Fork { sides: old, .. } if (0..2).all(|i| Arc::ptr_eq(&old[i], &sides[i])));
    match [a, b].into_iter().find(has_these_sides) {
        Some(unchanged) => unchanged.clone(),
        None => Arc::new(Node::Fork { key, bit, sides }),
    }
}

/// The merged entries, and whether each input already equals them.
fn merge(mut a: &[(Agent, Times)], mut b: &[(Agent, Times)]) -> (Vec<(Agent, Times)>, [bool; 2]) {
    let mut merged = Vec::with_capacity(a.len().max(b.len()) + 1);
    let mut equal = [true; 2];
    while let ([x, rest_a @ ..], [y, rest_b @ ..]) = (a, b) {
        let covers = match x.0.cmp(&y.0) {
            std::cmp::Ordering::Less => [true, false],
            std::cmp::Ordering::Greater => [false, true],
            std::cmp::Ordering::Equal => [x.1.covers(&y.1), y.1.covers(&x.1)],
        };
        merged.push(match covers {
            [true, _] => x.clone(),
            [_, true] => y.clone(),
            _ => (x.0, x.1.max(&y.1)),
        });
        equal = [equal[0] && covers[0], equal[1] && covers[1]];
        (a, b) = (
            if x.0 <= y.0 { rest_a } else { a },
            if y.0 <= x.0 { rest_b } else { b },
        );
    }
    merged.extend(a.iter().chain(b).cloned());
    (merged, [equal[0] && b.is_empty(), equal[1] && a.is_empty()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    #[test]
    fn joins_agree_with_plain_maps() {
        let mut random = fastrand::Rng::with_seed(1);
        let blocks = [0, 1, 2, 5, 64, 65, 1 << 20, u32::MAX];
        let mut pairs = vec![(Clock::default(), HashMap::<(u32, usize, usize), u32>::new()); 6];
        for step in 1..3000 {
            let (clock, map) = if random.bool() {
                pairs[random.usize(..6)].clone()
            } else {
                let (block, warp) = (blocks[random.usize(..8)], random.usize(..3));
                let mask = if random.bool() {
                    u32::MAX
                } else {
                    random.u32(..)
                };
                let clock = Clock::of(block, Agent::new(Stream::THREADS, warp), mask, |_| step);
                (
                    clock,
                    lanes(mask)
                        .map(|lane| ((block, warp, lane), step))
                        .collect(),
                )
            };
            let (ours, plain) = &mut pairs[random.usize(..6)];
            ours.join(&clock);
            for (key, time) in map {
                let known = plain.entry(key).or_default();
                *known = time.max(*known);
            }
            let (block, warp) = (blocks[random.usize(..8)], random.usize(..3));
            let time = step.saturating_sub(random.u32(..200)).max(1);
            let past = |lane: &usize| plain.get(&(block, warp, *lane)) >= Some(&time);
            let expected = (0..32).filter(past).fold(0, |mask, lane| mask | 1 << lane);
            let agent = Agent::new(Stream::THREADS, warp);
            assert_eq!(ours.lanes_past(block, agent, time), expected);
        }
    }
}
