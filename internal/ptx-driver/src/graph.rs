//! Graphs, whether they were captured or built node by node.

use std::collections::BTreeMap;

use ptx_streams::Timeline;

use crate::error::{Code, Result};
use crate::handle::{Handle, Table};
use crate::machine::Machine;
use crate::work::Work;

#[derive(Clone)]
pub struct Node {
    pub work: Work,
    pub after: Vec<Handle>,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: Table<Node>,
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

    /// Takes the work of a graph of the same shape.
    pub fn update(&mut self, new: &Graph) -> Result {
        let shape = |graph: &Graph| {
            let handles = Vec::from_iter(graph.nodes.0.keys());
            let shape = graph.nodes.0.values().map(|node| {
                let after = node.after.iter().map(|it| handles.binary_search(&it));
                (std::mem::discriminant(&node.work), Vec::from_iter(after))
            });
            Vec::from_iter(shape)
        };
        Code::UpdateFailed.unless(shape(self) == shape(new))?;
        let pairs = self.nodes.0.values_mut().zip(new.nodes.0.values());
        pairs.for_each(|(old, new)| old.work = new.work.clone());
        Ok(())
    }

    /// Runs it at this point of `stream`. Each branch is a stream of its own, so that a missing
    /// dependency is found as a missing event is.
    pub fn run(&self, machine: &Machine, stream: &Timeline) -> Result {
        let start = stream.tick();
        // The branch that each node ends, until another continues it.
        let (mut branches, mut ends) = (BTreeMap::<Handle, Timeline>::new(), BTreeMap::new());
        for handle in self.order()? {
            let node = self.nodes.get(handle)?;
            let continued = node
                .after
                .iter()
                .find_map(|earlier| branches.remove(earlier));
            let branch = continued.unwrap_or_default();
            branch.merge(&start);
            node.after
                .iter()
                .for_each(|earlier| branch.merge(&ends[earlier]));
            node.work.run(machine, &branch)?;
            ends.insert(handle, branch.tick());
            branches.insert(handle, branch);
        }
        branches
            .values()
            .for_each(|branch| stream.merge(&branch.tick()));
        Ok(())
    }
}
