//! Making and launching graphs.

use std::sync::Arc;

use super::captures::dependencies;
use super::{Out, give, list};
use crate::error::{Code, unsupported};
use crate::graph::{Executable, Graph};
use crate::handle::Handle;

// The flags of an executable graph.
const FREE_ON_LAUNCH: u64 = 1;
const LAUNCHED_BY_KERNELS: u64 = 4;

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cuGraphCreate | cudaGraphCreate (out: Out<Handle>, flags: u32) { give(out, d.streams.graphs.add(Graph::default())) }
    fn cuGraphClone | cudaGraphClone (out: Out<Handle>, graph: Handle) {
        let copy = d.streams.graphs.instantiate(graph)?;
        give(out, d.streams.graphs.add(copy))
    }
    fn cuGraphDestroy | cudaGraphDestroy (graph: Handle) { d.streams.graphs.destroy(graph) }
    fn cuGraphGetNodes | cudaGraphGetNodes (graph: Handle, nodes: *mut Handle, count: Option<&mut usize>) {
        let (all, count) = (&d.streams.graphs.get(graph)?.nodes.0, count.ok_or(Code::InvalidValue)?);
        if nodes.is_null() {
            return Ok(*count = all.len());
        }
        let padded = all.keys().copied().chain(std::iter::repeat(Handle::NULL));
        (0..*count).zip(padded).for_each(|(index, node)| unsafe { nodes.add(index).write(node) });
        Ok(*count = all.len().min(*count))
    }
    fn cuGraphAddDependencies_v2 | cudaGraphAddDependencies (graph: Handle, from: *const Handle, to: *const Handle, edges: *const [u8; 8], count: usize) {
        let graph = d.streams.graphs.get_mut(graph)?;
        unsafe { dependencies(from, edges, count)?.iter().zip(list(to, count)) }.try_for_each(|(&from, &to)| {
            graph.nodes.get(from)?;
            Ok(graph.nodes.get_mut(to)?.after.push(from))
        })
    }

    fn cuGraphInstantiateWithFlags | cudaGraphInstantiate | cudaGraphInstantiateWithFlags (out: Out<Handle>, graph: Handle, flags: u64) {
        if flags & LAUNCHED_BY_KERNELS != 0 {
            return Err(unsupported("a graph that kernels launch"));
        }
        let graph = Arc::new(d.streams.graphs.instantiate(graph)?);
        give(out, d.executables.add(Executable { graph, frees_on_launch: flags & FREE_ON_LAUNCH != 0 }))
    }
    fn cuGraphExecDestroy | cudaGraphExecDestroy (graph: Handle) { d.executables.remove(graph).map(drop) }
    fn cuGraphUpload | cudaGraphUpload (graph: Handle, stream: Handle) { d.executables.get(graph).map(drop) }
    fn cuGraphExecUpdate_v2 | cudaGraphExecUpdate (graph: Handle, new: Handle, out: Out<[usize; 3]>) {
        const SHAPE_CHANGED: usize = 2;
        let outcome = Arc::make_mut(&mut d.executables.get_mut(graph)?.graph).update(d.streams.graphs.instantiate(new)?);
        give(out, [if outcome.is_ok() { 0 } else { SHAPE_CHANGED }, 0, 0]).and(outcome)
    }
    fn cuGraphLaunch | cudaGraphLaunch (graph: Handle, stream: Handle) {
        d.check()?;
        let (Executable { graph, frees_on_launch }, timeline) = (d.executables.get(graph)?.clone(), d.streams.timeline(stream)?);
        for address in graph.allocations() {
            if d.memory.set_live(address, false).is_ok() && !frees_on_launch {
                d.memory.set_live(address, true)?;
                return Err(Code::InvalidValue.because("what the graph allocated at its last launch has not been freed"));
            }
        }
        Ok(d.launch_graph(&graph, &timeline).unwrap_or_else(|fault| d.fail(fault)))
    }

    // What graphs use now, the most that they have used, and the same of what they hold in reserve.
    fn cuDeviceGetGraphMemAttribute | cudaDeviceGetGraphMemAttribute (device: i32, attribute: u32, out: Out<usize>) {
        let gpu = d.gpu(device)?;
        let (used, most) = (d.memory.used_by_graphs(gpu), d.memory.most_used_by_graphs.get(&gpu).copied().unwrap_or(0));
        give(out, *[used, most, used, most].get(attribute as usize).ok_or(Code::InvalidValue)?)
    }
    fn cuDeviceGraphMemTrim | cudaDeviceGraphMemTrim (device: i32) { d.gpu(device).map(drop) }
}
