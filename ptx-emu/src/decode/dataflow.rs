//! Small analyses of one function, while its registers are still virtual.

use crate::program::{Action, Op, Reg, Space, Update};
use std::collections::HashMap;

/// Replaces each register that only ever holds a copy of a constant or special register with that.
pub(super) fn forward_copies(ops: &mut [Op], virtuals: usize) {
    let mut definitions = vec![0u32; virtuals];
    let written = ops.iter().flat_map(|op| &op.writes);
    written
        .filter_map(|reg| reg.virtual_index())
        .for_each(|index| definitions[index] += 1);
    let mut copies = HashMap::new();
    for op in ops.iter_mut().filter(|op| op.guard.is_none()) {
        let Action::Move { to, from } = &op.action else {
            continue;
        };
        let pairs = to.iter().zip(from);
        let pairs: Vec<_> = pairs
            .map(|(&to, from)| (to, *copies.get(from).unwrap_or(from)))
            .collect();
        let is_fixed = |(to, from): &(Reg, Reg)| {
            definitions[to.index()] == 1 && from.virtual_index().is_none()
        };
        if pairs.iter().all(is_fixed) {
            copies.extend(pairs);
            op.action = Action::Nothing;
        }
    }
    for op in ops {
        op.rename(|reg| *copies.get(&reg).unwrap_or(&reg));
    }
}

/// Turns each atomic whose result nothing reads into a reduction.
pub(super) fn drop_unused_results(ops: &mut [Op], virtuals: usize) {
    let mut is_read = vec![false; virtuals];
    ops.iter()
        .flat_map(Op::inputs)
        .filter_map(Reg::virtual_index)
        .for_each(|index| is_read[index] = true);
    for op in ops {
        if let Action::Atomic(atomic) = &mut op.action
            && matches!(atomic.update, Update::Reduce(_))
            && !atomic.access.order.acquire
            && !atomic.results.iter().any(|reg| is_read[reg.index()])
        {
            (atomic.results, op.writes) = Default::default();
        }
    }
}

/// Whether the ops have strong accesses of global memory through which a block can learn of another,
/// and whether they have reductions, through which it cannot.
pub(super) fn global_traffic(ops: &[Op]) -> (bool, bool) {
    let is_strong = |op: &&Op| {
        op.action.access().is_some_and(|it| {
            it.order.scope.is_some() && matches!(it.space, Space::Generic | Space::Global)
        })
    };
    let is_reduction = |op: &Op| matches!(&op.action, Action::Atomic(it) if matches!(it.update, Update::Reduce(_)) && it.results.is_empty());
    let strong = || ops.iter().filter(is_strong);
    let has_reductions = strong().any(is_reduction);
    // A copy's bytes move at a time of their own, so it could not see a reduction that was put off.
    let copies = |op: &Op| {
        matches!(
            op.action,
            Action::CpAsync { .. } | Action::Bulk(_) | Action::Tensor(_)
        )
    };
    (
        !strong().all(is_reduction) || has_reductions && ops.iter().any(copies),
        has_reductions,
    )
}

/// Tells each load what its basic block loads through the same pointer, as when it copies a struct.
pub(super) fn find_neighbourhoods(ops: &mut [Op]) {
    for block in ops.chunk_by_mut(|_, next| !next.is_leader) {
        let mut loads: Vec<_> = (block.iter_mut())
            .filter_map(|op| match &mut op.action {
                Action::Load(load) => Some(load),
                _ => None,
            })
            .collect();
        let mut extents = HashMap::new();
        for load in &loads {
            let start = load.access.offset;
            let end = start.saturating_add(load.access.size() as i64);
            let extent = extents.entry(load.address).or_insert(start..end);
            *extent = extent.start.min(start)..extent.end.max(end);
        }
        for load in &mut loads {
            let relative =
                |at: i64| at.saturating_sub(load.access.offset).clamp(-4096, 4096) as i32;
            let extent = &extents[&load.address];
            load.neighbourhood = relative(extent.start)..relative(extent.end);
        }
    }
}

/// Which virtual registers can change what a thread does, other than how long it sleeps or what it
/// stores.
pub(super) fn deciding(ops: &[Op], virtuals: usize) -> Vec<bool> {
    let (mut sources, mut work) = (vec![Vec::new(); virtuals], Vec::new());
    for op in ops {
        work.extend(op.guard.map(|guard| guard.0));
        match &op.action {
            Action::Alu(_) | Action::Move { .. } | Action::Pack { .. } | Action::Unpack { .. } => {
                op.writes
                    .iter()
                    .for_each(|reg| sources[reg.index()].extend(&op.reads));
            }
            Action::Sleep { .. } => {}
            Action::Store(store) => work.push(store.address),
            _ => work.extend(&op.reads),
        }
    }
    let mut decides = vec![false; virtuals];
    while let Some(reg) = work.pop() {
        if let Some(index) = reg.virtual_index() {
            decides[index] = true;
            work.append(&mut sources[index]);
        }
    }
    decides
}

/// For each basic block, the virtual registers that are live at its start.
pub(super) fn live_in(
    blocks: &[&[Op]],
    successors: &[Vec<usize>],
    virtuals: usize,
) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); blocks.len() + 1];
    let (mut uses, mut definitions) = (vec![Vec::new(); virtuals], vec![Vec::new(); virtuals]);
    for (block, ops) in blocks.iter().enumerate() {
        successors[block]
            .iter()
            .for_each(|&next| predecessors[next].push(block));
        for op in *ops {
            for index in op.inputs().filter_map(Reg::virtual_index) {
                if definitions[index].last() != Some(&block) {
                    uses[index].push(block);
                }
            }
            for reg in op.writes.iter().filter(|_| op.guard.is_none()) {
                definitions[reg.index()].push(block);
            }
        }
    }
    let mut live = vec![Vec::new(); blocks.len()];
    for (index, mut work) in uses.into_iter().enumerate() {
        while let Some(block) = work.pop() {
            if live[block].last() != Some(&index) {
                live[block].push(index);
                let passes = |earlier: &&usize| definitions[index].binary_search(earlier).is_err();
                work.extend(predecessors[block].iter().filter(passes));
            }
        }
    }
    live
}
