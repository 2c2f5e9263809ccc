//! The nodes of graphs.

use std::sync::Arc;

use cudarc::runtime::sys::{cudaKernelNodeParams, cudaMemcpy3DParms, cudaMemsetParams};

use super::captures::dependencies;
use super::launches::{arguments, shape};
use super::pools::PoolProperties;
use super::streams::{HostFunction, host_work};
use super::virtual_memory::Grant;
use super::{Out, Parts, give, list};
use crate::copy::Direction;
use crate::device::Device;
use crate::error::{Code, Result, unsupported};
use crate::graph::{Body, Choice, Graph, Nested};
use crate::handle::Handle;
use crate::memory::Source;
use crate::reservation::Access;
use crate::work::Work;

#[repr(C)]
pub struct HostNode {
    function: HostFunction,
    data: usize,
}

/// `cudaMemAllocNodeParams`
#[repr(C)]
pub struct AllocationNode {
    properties: PoolProperties,
    grants: *const Grant,
    grant_count: usize,
    bytes: usize,
    address: u64,
}

/// `cudaConditionalNodeParams`
#[repr(C)]
struct ConditionalNode {
    condition: u64,
    kind: u32,
    count: u32,
    bodies: *const Handle,
}

/// `cudaGraphNodeParams`
#[repr(C)]
pub struct AnyNode {
    kind: u32,
    reserved: [u32; 3],
    /// A union.
    own: [u64; 29],
}

/// The flag by which a condition gets its default at each launch.
const ASSIGN_DEFAULT: u32 = 1;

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
        let after = unsafe { list(after, count) };
        give(out, self.streams.graphs.get_mut(graph)?.add(work, after)?)
    }

    /// # Safety
    ///
    /// The node has its kernel's arguments.
    unsafe fn kernel_node(&mut self, node: Option<&cudaKernelNodeParams>) -> Result<Work> {
        let node = node.ok_or(Code::InvalidValue)?;
        let shape = shape(node.gridDim, node.blockDim, node.sharedMemBytes as usize);
        // SAFETY: the contract.
        unsafe {
            let arguments = arguments(
                node.kernelParams.cast_const().cast(),
                node.extra.cast_const().cast(),
            );
            self.prepare(Handle(node.func as usize), shape, arguments)
        }
    }

    fn fill_node(&mut self, fill: Option<&cudaMemsetParams>) -> Result<Work> {
        let fill = fill
            .filter(|fill| matches!(fill.elementSize, 1 | 2 | 4))
            .ok_or(Code::InvalidValue)?;
        let element = &fill.value.to_le_bytes()[..fill.elementSize as usize];
        self.fill_rows(
            fill.dst as u64,
            fill.pitch,
            element,
            fill.width,
            fill.height,
        )
    }

    /// # Safety
    ///
    /// The node has as many grants as it says.
    unsafe fn allocation_node(&mut self, node: Option<&mut AllocationNode>) -> Result<Work> {
        let node = node
            .filter(|node| node.bytes > 0)
            .ok_or(Code::InvalidValue)?;
        let gpu = self.locate(node.properties.location)?;
        // SAFETY: the contract.
        let grants = unsafe { self.grants(node.grants, node.grant_count)? }.into_iter();
        let peers = grants
            .filter(|it| it.1 != Access::None)
            .map(|it| it.0)
            .collect();
        let Parts {
            mut emulator,
            memory,
            ..
        } = self.parts()?;
        let address = memory.allocate_for_graph(&mut emulator, gpu, peers, node.bytes)?;
        node.address = *address;
        Ok(Work::Allocate(address))
    }

    pub(super) fn free_node(&self, address: u64) -> Result<Work> {
        match self.memory.allocations.get(&address).map(|it| &it.source) {
            Some(Source::Graph { .. }) => Ok(Work::Free(address)),
            _ => {
                Err(Code::InvalidValue.because("a graph can free only what a graph has allocated"))
            }
        }
    }

    fn child_node(&self, child: Handle) -> Result<Work> {
        let child = Body::Fixed(Arc::new(self.streams.graphs.instantiate(child)?));
        let (choice, bodies) = (Choice::Always, vec![child]);
        Ok(Work::Nested(Nested { choice, bodies }))
    }

    fn conditional_node(&mut self, node: &mut ConditionalNode) -> Result<Work> {
        let choice = match (node.kind, node.count) {
            (0, 1 | 2) => Choice::If(node.condition),
            (1, 1) => Choice::While(node.condition),
            (2, 1..) => Choice::Switch(node.condition),
            _ => return Err(Code::InvalidValue.into()),
        };
        let graphs = &mut self.streams.graphs;
        Code::InvalidValue.unless(
            graphs
                .0
                .values()
                .any(|it| it.conditions.contains_key(&node.condition)),
        )?;
        let handles: Arc<[_]> = (0..node.count)
            .map(|_| graphs.add(Graph::default()))
            .collect();
        node.bodies = handles.as_ptr();
        let bodies = (0..handles.len())
            .map(|at| Body::Open(handles.clone(), at))
            .collect();
        Ok(Work::Nested(Nested { choice, bodies }))
    }

    /// # Safety
    ///
    /// The node is of the kind that it says, and keeps that kind's contract.
    unsafe fn any_node(&mut self, node: &mut AnyNode) -> Result<Work> {
        let own = node.own.as_mut_ptr();
        // SAFETY: the contract.
        unsafe {
            match node.kind {
                0 => self.kernel_node(Some(&*own.cast())),
                1 => self.copy_3d(Some(&*own.add(2).cast())),
                2 => self.fill_node(Some(&*own.cast())),
                3 => host_work(*own.cast(), *own.add(1).cast()),
                4 => self.child_node(*own.cast()),
                5 => Ok(Work::Nothing),
                10 => self.allocation_node(Some(&mut *own.cast())),
                11 => self.free_node(*own),
                13 => self.conditional_node(&mut *own.cast()),
                other => Err(unsupported(&format!("a node of the type {other}"))),
            }
        }
    }
}

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cudaGraphAddNode (out: Out<Handle>, graph: Handle, after: *const Handle, edges: *const [u8; 8], count: usize, node: Option<&mut AnyNode>) {
        unsafe {
            dependencies(after, edges, count)?;
            d.any_node(node.ok_or(Code::InvalidValue)?).and_then(|work| d.add_node(out, graph, after, count, work))
        }
    }
    fn cuGraphAddEmptyNode | cudaGraphAddEmptyNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize) {
        unsafe { d.add_node(out, graph, after, count, Work::Nothing) }
    }
    fn cuGraphAddKernelNode_v2 | cudaGraphAddKernelNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, node: Option<&cudaKernelNodeParams>) {
        unsafe { d.kernel_node(node).and_then(|work| d.add_node(out, graph, after, count, work)) }
    }
    fn cudaGraphAddMemcpyNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, copy: Option<&cudaMemcpy3DParms>) {
        d.copy_3d(copy).and_then(|work| unsafe { d.add_node(out, graph, after, count, work) })
    }
    fn cudaGraphAddMemcpyNode1D (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, to: u64, from: u64, bytes: usize, kind: u32) {
        d.copy(to, from, bytes, Direction::of(kind)?).and_then(|work| unsafe { d.add_node(out, graph, after, count, work) })
    }
    fn cuGraphAddMemsetNode | cudaGraphAddMemsetNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, fill: Option<&cudaMemsetParams>) {
        d.fill_node(fill).and_then(|work| unsafe { d.add_node(out, graph, after, count, work) })
    }
    fn cuGraphAddHostNode | cudaGraphAddHostNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, node: Option<&HostNode>) {
        let node = node.ok_or(Code::InvalidValue)?;
        unsafe { d.add_node(out, graph, after, count, host_work(node.function, node.data)?) }
    }
    fn cuGraphAddChildGraphNode | cudaGraphAddChildGraphNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, child: Handle) {
        d.child_node(child).and_then(|work| unsafe { d.add_node(out, graph, after, count, work) })
    }
    fn cuGraphAddMemAllocNode | cudaGraphAddMemAllocNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, node: Option<&mut AllocationNode>) {
        unsafe { d.allocation_node(node).and_then(|work| d.add_node(out, graph, after, count, work)) }
    }
    fn cuGraphAddMemFreeNode | cudaGraphAddMemFreeNode (out: Out<Handle>, graph: Handle, after: *const Handle, count: usize, address: u64) {
        d.free_node(address).and_then(|work| unsafe { d.add_node(out, graph, after, count, work) })
    }
    fn cudaGraphConditionalHandleCreate (out: Out<u64>, graph: Handle, default: u32, flags: u32) {
        d.streams.graphs.get(graph)?;
        let word = d.parts()?.emulator.allocate(size_of::<u32>())?;
        d.streams.graphs.get_mut(graph)?.conditions.insert(word, (flags == ASSIGN_DEFAULT).then_some(default));
        give(out, word)
    }

    fn cuGraphExecKernelNodeSetParams_v2 | cudaGraphExecKernelNodeSetParams (graph: Handle, node: Handle, new: Option<&cudaKernelNodeParams>) {
        let work = unsafe { d.kernel_node(new)? };
        Ok(Arc::make_mut(&mut d.executables.get_mut(graph)?.graph).nodes.get_mut(node)?.work = work)
    }
}
