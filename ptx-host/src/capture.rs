//! The state of a capture that is under way.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Result};
use crate::history::History;
use crate::launch::Launch;
use crate::stream::{Code, Marker, Stream, Work};
use crate::work::{Access, Parameters, Transfer};

/// Keeps an allocation or a module alive.
pub type Owner = Arc<dyn Any + Send + Sync>;

pub struct Capture {
    pub id: u64,
    /// The stream that began it comes first.
    members: Vec<Member>,
    /// The uses within the graph. Those before it count only when it is launched.
    histories: HashMap<usize, History>,
    pub accesses: Vec<Access>,
    pub owners: HashMap<usize, Owner>,
    /// For the emulator. A GPU's driver keeps its own.
    pub nodes: Vec<Node>,
    /// What was dropped meanwhile. Freeing it on a capturing stream would become part of the graph.
    pub dropped: Vec<Box<dyn Any + Send>>,
}

struct Member {
    stream: Arc<Stream>,
    /// The end of the work that it really runs.
    before: Marker,
    /// The epoch of its last captured work.
    last: Option<u64>,
}

/// Captured work.
#[cfg_attr(not(feature = "emulator"), expect(dead_code))]
pub struct Node {
    pub work: OwnedWork,
    pub lent: Vec<Access>,
    /// The earlier nodes that it does not wait for.
    pub concurrent: Vec<usize>,
    stream: Arc<Stream>,
    epoch: u64,
}

#[cfg_attr(not(feature = "emulator"), expect(dead_code))]
pub enum OwnedWork {
    Launch(Arc<Code>, String, Launch, Parameters),
    Transfer(Transfer),
}

impl Capture {
    pub fn new(origin: &Arc<Stream>) -> Result<Self> {
        static CAPTURES: AtomicU64 = AtomicU64::new(0);
        let mut capture = Capture {
            id: CAPTURES.fetch_add(1, Relaxed),
            members: Vec::new(),
            histories: HashMap::new(),
            accesses: Vec::new(),
            owners: HashMap::new(),
            nodes: Vec::new(),
            dropped: Vec::new(),
        };
        capture.add_member(origin)?;
        Ok(capture)
    }

    /// Call it before the stream starts to capture.
    pub fn add_member(&mut self, stream: &Arc<Stream>) -> Result<()> {
        if stream.is_default {
            let message = "the default stream cannot be captured: use one from `new_stream`";
            return Err(Error::Invalid(message.into()));
        }
        self.members.push(Member {
            stream: stream.clone(),
            before: stream.mark(false)?,
            last: None,
        });
        Ok(())
    }

    fn member(&self, stream: &Arc<Stream>) -> Option<usize> {
        (self.members.iter()).position(|member| Arc::ptr_eq(&member.stream, stream))
    }

    /// If `stream` is capturing, the end of the work that it really runs.
    pub fn before(&self, stream: &Arc<Stream>) -> Option<&Marker> {
        Some(&self.members[self.member(stream)?].before)
    }

    /// Adds `work` to the graph.
    ///
    /// # Safety
    ///
    /// As for [`Stream::run`], at each launch of the graph.
    pub unsafe fn add(&mut self, stream: &Arc<Stream>, work: Work, lent: &[Access]) -> Result<()> {
        if stream.cuda().is_some() {
            for access in lent {
                for other in self
                    .histories
                    .entry(access.slot)
                    .or_default()
                    .hazards(stream, access)
                {
                    stream.wait(&other.mark(false)?)?;
                }
            }
            // SAFETY: the caller's contract.
            unsafe { stream.run(work, lent)? };
        } else {
            self.add_node(stream, work, lent);
        }
        let epoch = stream.timeline.progress.epoch();
        for access in lent {
            (self.histories.entry(access.slot).or_default()).add(stream, epoch, access);
        }
        self.accesses.extend_from_slice(lent);
        if let Some(index) = self.member(stream) {
            self.members[index].last = Some(epoch);
        }
        Ok(())
    }

    fn add_node(&mut self, stream: &Arc<Stream>, work: Work, lent: &[Access]) {
        let is_before =
            |node: &Node| (stream.timeline).is_after(&node.stream.timeline.progress, node.epoch);
        let concurrent = (0..self.nodes.len()).filter(|&index| !is_before(&self.nodes[index]));
        self.nodes.push(Node {
            work: match work {
                Work::Launch(code, it) => OwnedWork::Launch(
                    code.clone(),
                    it.kernel.into(),
                    it.launch,
                    it.parameters.clone(),
                ),
                Work::Transfer(transfer) => OwnedWork::Transfer(transfer.clone()),
            },
            lent: lent.to_vec(),
            concurrent: concurrent.collect(),
            stream: stream.clone(),
            epoch: stream.timeline.progress.epoch(),
        });
    }

    /// Returns the streams to where they were, and checks that the first has waited for the others.
    pub fn finish(&self) -> Result<()> {
        let origin = &self.members[0].stream.timeline;
        let is_joined = self.members.iter().all(|Member { stream, last, .. }| {
            last.is_none_or(|epoch| origin.is_after(&stream.timeline.progress, epoch))
        });
        // Captured waits order nothing outside the graph.
        for Member { stream, before, .. } in &self.members {
            stream.timeline.rewind(before.clock().clone());
        }
        let message = "a stream has captured work that the capturing stream has not joined";
        (is_joined.then_some(())).ok_or_else(|| Error::Invalid(message.into()))
    }
}
