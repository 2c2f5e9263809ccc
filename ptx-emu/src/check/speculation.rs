//! Branches that only compute.
//!
//! A compiler may run a pure operation on garbage and then discard the result, and may later expand
//! that operation into branches, as it does a 128-bit division. So garbage that decides between such
//! paths is no fault yet. It makes all that they disagree on undefined, where they meet again.

use super::agreement::varying;
use crate::program::{Action, Callee, Program, Reg, Space};
use std::collections::HashSet;

/// Longer code is not taken for one expanded operation.
const MOST_OPS: usize = 4096;

/// Some lanes, on their way from a guard that garbage has decided to the end of its paths.
pub struct Speculation {
    pub lanes: u32,
    /// The op that the garbage came from.
    pub origin: u32,
    /// Where the paths meet, and how many frames the lanes' stacks have there.
    pub end: u32,
    pub depth: usize,
    pub varying: Vec<Reg>,
}

/// If the guard of the op at `pc` only chooses between computations: where those end, and the
/// registers that depend on the choice.
pub fn pure_paths(program: &Program, pc: u32) -> Option<(u32, Vec<Reg>)> {
    let end = match program.ops[pc as usize].action {
        Action::Branch { join, .. } => join?,
        _ => pc + 1,
    };
    let (mut seen, mut work) = (HashSet::new(), vec![(pc, false)]);
    while let Some((pc, is_called)) = work.pop() {
        if pc == end && !is_called || !seen.insert(pc) {
            continue;
        }
        let op = program
            .ops
            .get(pc as usize)
            .filter(|_| seen.len() <= MOST_OPS)?;
        let mut goes_on = true;
        match &op.action {
            Action::Alu(_) | Action::Move { .. } | Action::Pack { .. } | Action::Unpack { .. } => {}
            Action::Nothing | Action::Address { .. } | Action::Load(_) => {}
            Action::Store(store) if store.access.space == Space::Param => {}
            Action::Store(store) if store.access.space == Space::Local && is_called => {}
            Action::Branch { target, .. } => {
                work.push((*target, is_called));
                goes_on = op.guard.is_some();
            }
            Action::Call(call) => match call.callee {
                Callee::Function(index) => work.push((program.functions[index].entry, true)),
                Callee::Pointer(_) => return None,
            },
            Action::Return if is_called => goes_on = false,
            _ => return None,
        }
        work.extend(goes_on.then_some((pc + 1, is_called)));
    }
    Some((end, varying(program, pc, end)))
}
