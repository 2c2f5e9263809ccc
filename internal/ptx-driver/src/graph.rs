//! Graphs, whether they were captured or built node by node.

use std::collections::BTreeMap;
use std::sync::Arc;

use ptx_streams::{Timeline, lock};

use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::{Handle, Table};
use crate::work::Work;

#[derive(Clone)]
pub struct Node {
    pub work: Work,
    pub after: Vec<Handle>,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: Table<Node>,
    /// The address of each condition's word, and the value that each launch starts it with.
    pub conditions: BTreeMap<u64, Option<u32>>,
}

#[derive(Clone)]
pub struct Executable {
    pub graph: Arc<Graph>,
    /// Whether a launch frees what the last one left allocated.
    pub frees_on_launch: bool,
}

/// A child graph, or a conditional node.
#[derive(Clone)]
pub struct Nested {
    pub choice: Choice,
    pub bodies: Vec<Body>,
}

/// Which bodies run, with the address of the condition.
#[derive(Clone, Copy)]
pub enum Choice {
    Always,
    If(u64),
    While(u64),
    Switch(u64),
}

#[derive(Clone)]
pub enum Body {
    /// One that the program can still change: the list that it was lent, and a place in that.
    Open(Arc<[Handle]>, usize),
    Fixed(Arc<Graph>),
}

impl Table<Graph> {
    /// A copy that has all its bodies within it.
    pub fn instantiate(&self, graph: Handle) -> Result<Graph> {
        let mut graph = self.get(graph)?.clone();
        graph.order()?;
        for node in graph.nodes.0.values_mut() {
            let Work::Nested(nested) = &mut node.work else {
                continue;
            };
            for body in &mut nested.bodies {
                let inner = match body {
                    Body::Open(handles, at) => Arc::new(self.instantiate(handles[*at])?),
                    Body::Fixed(inner) => inner.clone(),
                };
                graph.conditions.extend(&inner.conditions);
                *body = Body::Fixed(inner);
            }
        }
        Ok(graph)
    }

    pub fn destroy(&mut self, graph: Handle) -> Result {
        for node in self.remove(graph)?.nodes.0.into_values() {
            if let Work::Nested(Nested { bodies, .. }) = node.work
                && let Some(Body::Open(handles, _)) = bodies.first()
            {
                handles.iter().try_for_each(|&body| self.destroy(body))?;
            }
        }
        Ok(())
    }
}

impl Graph {
    pub fn add(&mut self, work: Work, after: &[Handle]) -> Result<Handle> {
        Code::InvalidValue.unless(after.iter().all(|node| self.nodes.0.contains_key(node)))?;
        let after = after.to_vec();
        Ok(self.nodes.add(Node { work, after }))
    }

    /// The nodes, each after those that it depends on. It fails if there is a cycle.
    pub fn order(&self) -> Result<Vec<Handle>> {
        let (mut order, mut left) = (Vec::new(), Vec::from_iter(self.nodes.0.iter()));
        let mut done = std::collections::HashSet::new();
        while !left.is_empty() {
            let before = left.len();
            left.retain(|&(&handle, node)| {
                let is_ready = node.after.iter().all(|earlier| done.contains(earlier));
                order.extend((is_ready && done.insert(handle)).then_some(handle));
                !is_ready
            });
            Code::InvalidValue.unless(left.len() < before)?;
        }
        Ok(order)
    }

    /// Whether `node` is one of `ends`, or comes before one.
    pub fn leads_to(&self, node: Handle, ends: &[Handle]) -> bool {
        let (mut seen, mut pending) = (std::collections::HashSet::new(), ends.to_vec());
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(self.nodes.get(next).iter().flat_map(|node| &node.after));
            }
        }
        seen.contains(&node)
    }

    /// The addresses that its nodes allocate.
    pub fn allocations(&self) -> impl Iterator<Item = u64> {
        self.nodes.0.values().filter_map(|node| match &node.work {
            Work::Allocate(address) => Some(**address),
            _ => None,
        })
    }

    /// Takes the work of a graph of the same shape.
    pub fn update(&mut self, new: Graph) -> Result {
        let shape = |graph: &Graph| {
            let handles = Vec::from_iter(graph.nodes.0.keys());
            let shape = graph.nodes.0.values().map(|node| {
                let after = node.after.iter().map(|it| handles.binary_search(&it));
                (std::mem::discriminant(&node.work), Vec::from_iter(after))
            });
            Vec::from_iter(shape)
        };
        Code::UpdateFailed.unless(shape(self) == shape(&new))?;
        let pairs = self.nodes.0.values_mut().zip(new.nodes.0.into_values());
        pairs.for_each(|(old, new)| old.work = new.work);
        Ok(self.conditions = new.conditions)
    }
}

impl Device {
    /// Runs an instantiated graph at this point of `stream`.
    pub fn launch_graph(&mut self, graph: &Graph, stream: &Timeline) -> Result {
        for (&word, default) in &graph.conditions {
            if let Some(value) = default {
                lock(&self.machine.emulator).write(word, &value.to_le_bytes())?;
            }
        }
        self.run_graph(graph, stream)
    }

    pub fn run_nested(&mut self, nested: &Nested, stream: &Timeline) -> Result {
        loop {
            let read = |word| -> Result<usize> {
                let mut value = [0; 4];
                lock(&self.machine.emulator).read(word, &mut value)?;
                Ok(u32::from_le_bytes(value) as usize)
            };
            let chosen = match nested.choice {
                Choice::Always => 0,
                Choice::If(word) | Choice::While(word) => usize::from(read(word)? == 0),
                Choice::Switch(word) => read(word)?,
            };
            let Some(Body::Fixed(body)) = nested.bodies.get(chosen) else {
                return Ok(());
            };
            self.run_graph(body, stream)?;
            if !matches!(nested.choice, Choice::While(_)) {
                return Ok(());
            }
        }
    }

    /// Each branch is a stream of its own, so that a missing dependency is found as a missing event is.
    fn run_graph(&mut self, graph: &Graph, stream: &Timeline) -> Result {
        let start = stream.tick();
        // The branch that each node ends, until another continues it.
        let (mut branches, mut ends) = (BTreeMap::<Handle, Timeline>::new(), BTreeMap::new());
        for handle in graph.order()? {
            let node = graph.nodes.get(handle)?;
            let continued = node
                .after
                .iter()
                .find_map(|earlier| branches.remove(earlier));
            let branch = continued.unwrap_or_default();
            branch.merge(&start);
            node.after
                .iter()
                .for_each(|earlier| branch.merge(&ends[earlier]));
            self.perform(&node.work, &branch)?;
            ends.insert(handle, branch.tick());
            branches.insert(handle, branch);
        }
        branches
            .values()
            .for_each(|branch| stream.merge(&branch.tick()));
        Ok(())
    }
}
