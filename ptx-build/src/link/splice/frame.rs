//! Moves to registers what lies on the stack only because a shim was given its address.
//!
//! A C++ reference is the caller's own address, so LLVM has to keep the object in local memory. Once
//! the shim is spliced in, all that is done with the address can be seen. If it is only loaded from and
//! stored to, at known offsets, nobody can tell whether the object is in memory.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ptx_text::{Function, Instruction, Statement};

use super::cells::{Access, Cells, Registers};
use super::flow::{FRAME_CELL, Facts, Flow};
use super::value::Held;

/// An object, by its frame and its start there.
type Object = (usize, u64);

/// The frame and offset that `instruction` loads from or stores to, if registers can do the same.
fn local_access<'a>(instruction: &'a Instruction, facts: &Facts) -> Option<(usize, Access<'a>)> {
    let access = Access::of_memory(instruction)?;
    let Held::Local { frame, offset, .. } = facts.held(access.base) else {
        return None;
    };
    let access = access.moved_by(offset?)?;
    access.fits_registers().then_some((frame, access))
}

/// The loads and stores of the objects that nothing else needs in memory, each with its position.
fn promotable<'a>(body: &'a [Statement], flow: &Flow) -> Vec<(usize, usize, Access<'a>)> {
    let mut instructions = Vec::new();
    for statement in body {
        statement.walk(&mut |statement| {
            if let Statement::Instruction(instruction) = statement {
                instructions.push(instruction);
            }
        });
    }
    let starts = flow.objects.among(u128::MAX);
    let starts = BTreeSet::from_iter(starts.map(|(frame, start)| (frame, start.unwrap_or(0))));
    let object_at = |place: Object| starts.range(..=place).next_back().copied();

    let (mut accesses, mut escaped, mut kept) = (Vec::new(), 0, HashSet::new());
    for (position, (instruction, facts)) in instructions.iter().zip(&flow.facts).enumerate() {
        if facts.is_arithmetic {
            continue;
        }
        let access = local_access(instruction, facts);
        // The address is the first name that a load or a store reads.
        let others = &facts.reads[usize::from(access.is_some())..];
        escaped |= others.iter().fold(0, |all, (_, value)| all | value.objects);
        if let Some((frame, access)) = access {
            let bytes = access.bytes();
            let ends = [bytes.start, bytes.end - 1].map(|at| object_at((frame, at)));
            if ends[0] != ends[1] || bytes.end > flow.frames[frame].size {
                kept.extend(ends);
            }
            accesses.push((position, frame, access));
        }
    }
    let escaped = HashSet::<_>::from_iter(flow.objects.among(escaped));
    accesses.retain(|(_, frame, access)| {
        let object = object_at((*frame, access.bytes().start));
        !kept.contains(&object)
            && !escaped.contains(&(*frame, None))
            && !escaped.contains(&(*frame, object.map(|(_, start)| start)))
    });
    accesses
}

/// Tells whether it moved anything. An object whose address was in one of those may be next, and
/// `round` keeps its registers apart.
pub fn promote(function: &mut Function, flow: &Flow, round: usize) -> bool {
    let Some(body) = function.body.as_mut().filter(|_| !flow.frames.is_empty()) else {
        return false;
    };
    let (mut frames, mut positions) = (BTreeMap::new(), HashSet::new());
    for (position, frame, access) in promotable(body, flow) {
        let cells = || Cells::new(format!("{FRAME_CELL}{round}_{frame}"));
        frames.entry(frame).or_insert_with(cells).expect(&access);
        positions.insert(position);
    }
    let mut facts = flow.facts.iter().enumerate();
    Registers::NONE.rewrite(body, &mut |instruction, registers| {
        let (_, facts) = facts.next().filter(|(at, _)| positions.contains(at))?;
        let (frame, access) = local_access(instruction, facts)?;
        Some(frames.get_mut(&frame)?.replace(&access, registers))
    });
    body.splice(..0, frames.into_values().flat_map(Cells::declarations));
    !positions.is_empty()
}

/// Removes the addresses that nothing uses any more, and then the frames that nothing names.
pub fn sweep(function: &mut Function, flow: &Flow) {
    let Some(body) = &mut function.body else {
        return;
    };
    let mut facts = flow.facts.iter();
    Registers::NONE.rewrite(body, &mut |_, _| facts.next()?.is_dead.then(Vec::new));
    let mut unused = HashSet::<_>::from_iter(flow.frames.iter().map(|frame| &*frame.name));
    let is_variable = |statement: &Statement| matches!(statement, Statement::Variable(_));
    for statement in body.iter_mut().filter(|it| !is_variable(it)) {
        statement.visit_names_mut(&mut |name| _ = unused.remove(name.as_str()));
    }
    body.retain(|it| !matches!(it, Statement::Variable(v) if unused.contains(&*v.name)));
}
