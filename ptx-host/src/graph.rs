//! Graphs: work that is captured once and launched many times.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use crate::capture::{Capture, Owner};
#[cfg(feature = "emulator")]
use crate::capture::{Node, OwnedWork};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::gpu;
use crate::stream::Backend;
use crate::work::Access;

/// Launches, copies and fills that were captured, with their arguments as they were then.
///
/// It keeps its buffers and modules alive. Their contents are read at each launch, so what changes
/// between launches, such as a position, belongs in a buffer.
#[doc(alias = "CudaGraph")]
pub struct Graph {
    device: Device,
    body: Body,
    accesses: Vec<Access>,
    _owners: Vec<Owner>,
}

enum Body {
    Gpu(gpu::graph::Graph),
    #[cfg(feature = "emulator")]
    Emulated(Vec<Node>),
}

impl Device {
    /// Captures the work that `record` queues on this stream, which is not the default one, and
    /// runs none of it.
    ///
    /// Another stream becomes part of the capture by waiting for this one, and this one must
    /// [`join`](Device::join) it again. Allocating, waiting and pinned copies are refused meanwhile.
    #[doc(alias = "begin_capture", alias = "end_capture")]
    pub fn capture<E: From<Error>>(
        &self,
        record: impl FnOnce() -> Result<(), E>,
    ) -> Result<Graph, E> {
        self.begin_capture()?;
        // The stream must not be left capturing.
        let recorded = panic::catch_unwind(AssertUnwindSafe(record));
        let graph = self.end_capture();
        recorded.unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        Ok(graph?)
    }

    fn begin_capture(&self) -> Result<()> {
        let mut state = self.context.lock();
        state.refuse_capture(&self.stream, "another capture")?;
        let capture = Capture::new(&self.stream)?;
        if let Some(stream) = self.stream() {
            gpu::graph::begin(stream)?;
        }
        state.captures.push(capture);
        Ok(())
    }

    fn end_capture(&self) -> Result<Graph> {
        let mut state = self.context.lock();
        let index = state
            .capture_of(&self.stream)
            .expect("only `capture` ends one");
        let mut capture = state.captures.remove(index);
        let body = match &self.stream.backend {
            Backend::Gpu(stream) => gpu::graph::end(stream).map(Body::Gpu),
            #[cfg(feature = "emulator")]
            Backend::Emulator(_) => Ok(Body::Emulated(mem::take(&mut capture.nodes))),
        };
        let joined = capture.finish();
        // What the capture holds takes this lock when it is dropped.
        drop(state);
        joined?;
        let mut accesses = mem::take(&mut capture.accesses);
        accesses.sort_by_key(|access| (access.slot, access.writes, access.range.start));
        accesses.dedup_by(|next, kept| {
            let is_alike = (next.slot, next.writes) == (kept.slot, kept.writes);
            let is_merged = is_alike && next.range.start <= kept.range.end;
            if is_merged {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            is_merged
        });
        Ok(Graph {
            device: self.clone(),
            body: body?,
            accesses,
            _owners: capture.owners.into_values().collect(),
        })
    }
}

impl Graph {
    /// Queues the work on the stream that captured it.
    pub fn launch(&self) -> Result<()> {
        self.launch_on(&self.device)
    }

    /// Queues the work on any stream of its device.
    pub fn launch_on(&self, device: &Device) -> Result<()> {
        device.check_owns(&self.device, "a graph")?;
        let (stream, mut state) = (&device.stream, device.context.lock());
        state.refuse_capture(stream, "another graph")?;
        let outcome = match (&self.body, &stream.backend) {
            (Body::Gpu(graph), Backend::Gpu(cuda)) => {
                state.order(stream, &self.accesses)?;
                // SAFETY: the graph owns what it uses, and conflicting work comes before it.
                unsafe { graph.launch(cuda) }
            }
            #[cfg(feature = "emulator")]
            (Body::Emulated(nodes), Backend::Emulator(machine)) => replay(nodes, machine, stream),
            #[cfg(feature = "emulator")]
            _ => unreachable!("the stream is of the graph's device"),
        };
        state.note(stream, &self.accesses);
        outcome
    }
}

/// Runs each node, and looks for races within the graph and with other streams.
#[cfg(feature = "emulator")]
fn replay(
    nodes: &[Node],
    machine: &crate::emulated::Machine,
    stream: &crate::stream::Stream,
) -> Result<()> {
    use crate::stream::Work;
    use crate::work::KernelLaunch;

    let mut footprints = Vec::new();
    for node in nodes {
        let work = match &node.work {
            OwnedWork::Launch(code, kernel, launch, parameters) => Work::Launch(
                code,
                KernelLaunch {
                    kernel,
                    launch: *launch,
                    parameters,
                },
            ),
            OwnedWork::Transfer(transfer) => Work::Transfer(transfer),
        };
        // SAFETY: the graph owns what it uses, and holds no copy to or from the host.
        let footprint = unsafe { work.emulate(machine, &node.lent)? };
        let mut concurrent = node.concurrent.iter().filter(|_| machine.checks());
        concurrent.try_for_each(|&index| footprint.check(&footprints[index]))?;
        machine.check(&stream.timeline, footprint.clone())?;
        footprints.push(footprint);
    }
    Ok(())
}
