//! Resolves labels, and finds where lanes that part at a branch meet again.

use crate::program::{Action, Op};

/// `ops` is one function, which starts at `entry`; its branches still name labels. Returns the
/// successors of each basic block.
pub(super) fn resolve(ops: &mut [Op], entry: u32, labels: &[u32]) -> Vec<Vec<usize>> {
    ops[0].is_leader = true;
    for index in 0..ops.len() {
        let targets: &mut [u32] = match &mut ops[index].action {
            Action::Branch { target, .. } => std::slice::from_mut(target),
            Action::Table { targets, .. } => targets,
            Action::Call(_)
            | Action::Exit
            | Action::Trap
            | Action::Assert { .. }
            | Action::Panic { .. } => &mut [],
            _ => continue,
        };
        targets
            .iter_mut()
            .for_each(|target| *target = labels[*target as usize]);
        let leaders: Vec<_> = targets
            .iter()
            .map(|target| (target - entry) as usize)
            .collect();
        for leader in leaders.into_iter().chain([(index + 1).min(ops.len() - 1)]) {
            ops[leader].is_leader = true;
        }
    }
    let starts: Vec<_> = (0..ops.len())
        .filter(|&index| ops[index].is_leader)
        .collect();
    let last_op = |block: usize| starts.get(block + 1).unwrap_or(&ops.len()) - 1;
    let lasts: Vec<_> = (0..starts.len()).map(last_op).collect();
    let block_at = |pc: u32| starts.partition_point(|&start| start < (pc - entry) as usize);
    let exit = starts.len();
    // A path that ends in a fault leads nowhere, or every bounds check would keep lanes apart.
    let successors = |(block, &last): (usize, &usize)| match &ops[last].action {
        Action::Branch { target, .. } if ops[last].guard.is_some() => {
            vec![block_at(*target), block + 1]
        }
        Action::Branch { target, .. } => vec![block_at(*target)],
        Action::Table { targets, .. } => targets.iter().map(|&target| block_at(target)).collect(),
        Action::Exit | Action::Return => vec![exit],
        Action::Trap | Action::Assert { .. } | Action::Panic { .. } => vec![],
        Action::Call(call) if !call.returns => vec![],
        _ => vec![block + 1],
    };
    let successors: Vec<_> = lasts.iter().enumerate().map(successors).collect();
    let dominators = post_dominators(&successors);
    for (block, &last) in lasts.iter().enumerate() {
        // Lanes that have only to exit need not wait for the others.
        let only_exits = |block: usize| {
            let next = |&block: &usize| match ops[starts[block]] {
                Op {
                    action: Action::Branch { target, .. },
                    guard: None,
                    ..
                } => Some(block_at(target)),
                _ => None,
            };
            let mut chain = std::iter::successors(Some(block), next).take(4);
            chain.any(|block| matches!(ops[starts[block]].action, Action::Exit))
        };
        let found = dominators[block].filter(|&join| join != exit && !only_exits(join));
        if let Action::Branch { join, .. } | Action::Table { join, .. } = &mut ops[last].action {
            *join = found.map(|block| entry + starts[block] as u32);
        }
    }
    successors
}

/// The immediate post-dominator of each block that reaches the exit, which is one past the last.
///
/// This is Cooper, Harvey and Kennedy's iteration, on the reversed graph.
fn post_dominators(successors: &[Vec<usize>]) -> Vec<Option<usize>> {
    let exit = successors.len();
    let mut predecessors = vec![Vec::new(); exit + 1];
    for (block, nexts) in successors.iter().enumerate() {
        nexts
            .iter()
            .for_each(|&next| predecessors[next].push(block));
    }
    let (mut order, mut rank) = (Vec::new(), vec![None; exit + 1]);
    let mut stack = vec![exit];
    rank[exit] = Some(0);
    while let Some(&block) = stack.last() {
        match predecessors[block].pop() {
            Some(earlier) if rank[earlier].is_none() => {
                rank[earlier] = Some(0);
                stack.push(earlier);
            }
            Some(_) => {}
            None => {
                rank[block] = Some(order.len());
                order.extend(stack.pop());
            }
        }
    }
    let mut dominators = vec![None; exit + 1];
    dominators[exit] = Some(exit);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in order.iter().rev().skip(1) {
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                    *lower = dominators[*lower].unwrap_or(exit);
                }
                a
            };
            let known = successors[block].iter().copied();
            let found = known
                .filter(|&next| dominators[next].is_some())
                .reduce(meet);
            changed |= std::mem::replace(&mut dominators[block], found) != found;
        }
    }
    dominators
}
