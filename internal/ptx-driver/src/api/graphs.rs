//! Capturing, building and launching graphs.

use cudarc::runtime::sys::{cudaKernelNodeParams, cudaMemcpy3DParms, cudaMemsetParams};

use super::launches::{arguments, shape};
use super::streams::{HostFunction, host_work};
use super::{Out, give, list};
use crate::device::Device;
use crate::error::{Code, Result, unsupported};
use crate::graph::Graph;
use crate::handle::Handle;
use crate::memory::Direction;
use crate::work::Work;

#[repr(C)]
pub struct HostNode {
    function: HostFunction,
    data: usize,
}

impl Device {
    /// # Safety
    ///
    /// `after` is null or has `count` nodes.
    unsafe fn add_node(
        &mut self,
        out: Out<Handle>,
        graph: Handle,
        after: *const Handle,
        count: usize,
        work: Work,
    ) -> Result {
        // SAFETY: the contract.
        give(
            out,
            self.graphs
                .get_mut(graph)?
                .add(work, unsafe { list(after, count) })?,
        )
    }

    /// # Safety
    ///
    /// The node has its kernel's arguments.
    unsafe fn kernel_node(&mut self, node: Option<&cudaKernelNodeParams>) -> Result<Work> {
        let node = node.ok_or(Code::InvalidValue)?;
        let shape = shape(node.gridDim, node.blockDim, node.sharedMemBytes as usize);
        // SAFETY: the contract.
        let work = unsafe {
            let arguments = arguments(
                node.kernelParams.cast_const().cast(),
                node.extra.cast_const().cast(),
            );
            self.prepare(Handle(node.func as usize), shape, arguments)?
        };
        Ok(work)
    }
}

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cuStreamBeginCapture_v2 | cudaStreamBeginCapture (stream: Handle, mode: u32) { d.streams.begin_capture(stream) }
    fn cuStreamEndCapture | cudaStreamEndCapture (stream: Handle, out: Out<Handle>) {
        let graph = d.streams.end_capture(stream).map(|graph| d.graphs.add(graph));
        give(out, *graph.as_ref().unwrap_or(&Handle::NULL))?;
        graph.map(drop)
    }
    fn cuStreamIsCapturing | cudaStreamIsCapturing (stream: Handle, out: Out<u32>) {
        give(out, d.streams.capture_status(stream)?.map_or(0, |is_spoiled| 1 + u32::from(is_spoiled)))
    }

    fn cuGraphCreate | cudaGraphCreate (out: Out<Handle>, flags: u32) { give(out, d.graphs.add(Graph::default())) }
    fn cuGraphClone | cudaGraphClone (out: Out<Handle>, graph: Handle) {
        let copy = d.graphs.get(graph)?.clone();
        give(out, d.graphs.add(copy))
    }
    fn cuGraphDestroy | cudaGraphDestroy (graph: Handle) { d.graphs.remove(graph).map(drop) }
    fn cuGraphGetNodes | cudaGraphGetNodes (graph: Handle, nodes: *mut Handle, count: Option<&mut usize>) {
        let (all, count) = (&d.graphs.get(graph)?.nodes.0, count.ok_or(Code::InvalidValue)?);
        if nodes.is_null() {
            return Ok(*count = all.len());
        }
        let padded = all.keys().copied().chain(std::iter::repeat(Handle::NULL));
        (0..*count).zip(padded).for_each(|(index, node)| unsafe { nodes.add(index).write(node) });
        Ok(*count = all.len().min(*count))
    }

    fn cuGraphAddEmptyNode | cudaGraphAddEmptyNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize) {
        unsafe { d.add_node(out, graph, after, count, Work::Nothing) }
    }
    fn cudaGraphAddKernelNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, node: Option<&cudaKernelNodeParams>) {
        unsafe { d.kernel_node(node).and_then(|work| d.add_node(out, graph, after, count, work)) }
    }
    fn cudaGraphAddMemcpyNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, copy: Option<&cudaMemcpy3DParms>) {
        d.copy_3d(copy).and_then(|work| unsafe { d.add_node(out, graph, after, count, work) })
    }
    fn cudaGraphAddMemcpyNode1D (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, to: u64, from: u64, bytes: usize, kind: u32) {
        let work = d.copy(to, from, bytes, Direction::of(kind)?)?;
        unsafe { d.add_node(out, graph, after, count, work) }
    }
    fn cuGraphAddMemsetNode | cudaGraphAddMemsetNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, fill: Option<&cudaMemsetParams>) {
        let fill = fill.filter(|fill| matches!(fill.elementSize, 1 | 2 | 4)).ok_or(Code::InvalidValue)?;
        let element = &fill.value.to_le_bytes()[..fill.elementSize as usize];
        let work = d.fill_rows(fill.dst as u64, fill.pitch, element, fill.width, fill.height)?;
        unsafe { d.add_node(out, graph, after, count, work) }
    }
    fn cuGraphAddHostNode | cudaGraphAddHostNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, node: Option<&HostNode>) {
        let node = node.ok_or(Code::InvalidValue)?;
        unsafe { d.add_node(out, graph, after, count, host_work(node.function, node.data)?) }
    }
    fn cudaGraphAddDependencies (graph: Handle, from: *const Handle, to: *const Handle, edges: *const u8, count: usize) {
        if !edges.is_null() {
            return Err(unsupported("an edge with data"));
        }
        let graph = d.graphs.get_mut(graph)?;
        unsafe { list(from, count).iter().zip(list(to, count)) }.try_for_each(|(&from, &to)| {
            graph.nodes.get(from)?;
            Ok(graph.nodes.get_mut(to)?.after.push(from))
        })
    }

    fn cuGraphInstantiateWithFlags | cudaGraphInstantiate | cudaGraphInstantiateWithFlags (out: Out<Handle>, graph: Handle, flags: u64) {
        let graph = d.graphs.get(graph)?.clone();
        graph.order()?;
        give(out, d.executables.add(graph))
    }
    fn cuGraphExecDestroy | cudaGraphExecDestroy (graph: Handle) { d.executables.remove(graph).map(drop) }
    fn cuGraphUpload | cudaGraphUpload (graph: Handle, stream: Handle) { d.executables.get(graph).map(drop) }
    fn cuGraphExecUpdate_v2 | cudaGraphExecUpdate (graph: Handle, new: Handle, out: Out<[usize; 3]>) {
        const SHAPE_CHANGED: usize = 2;
        let outcome = d.executables.get_mut(graph)?.update(d.graphs.get(new)?);
        give(out, [if outcome.is_ok() { 0 } else { SHAPE_CHANGED }, 0, 0]).and(outcome)
    }
    fn cudaGraphExecKernelNodeSetParams (graph: Handle, node: Handle, new: Option<&cudaKernelNodeParams>) {
        let work = unsafe { d.kernel_node(new)? };
        Ok(d.executables.get_mut(graph)?.nodes.get_mut(node)?.work = work)
    }
    fn cuGraphLaunch | cudaGraphLaunch (graph: Handle, stream: Handle) {
        d.check()?;
        if let Err(fault) = d.executables.get(graph)?.run(&d.machine, d.streams.timeline(stream)?) {
            d.fail(fault);
        }
        Ok(())
    }
}
