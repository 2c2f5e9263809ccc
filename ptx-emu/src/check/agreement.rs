//! Which registers hold the same after every path through some code.
//!
//! A compiler copies what follows a branch into both of its arms. Value numbering finds those results.

use crate::program::{Action, Op, Program, Reg};
use std::collections::HashMap;

/// A value, named by how it was made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    /// What a register held at the start.
    Initial(Reg),
    /// One of the results of a numbered computation.
    Result(usize, usize),
    /// It depends on the path, or nothing is known.
    Varying,
}

#[derive(PartialEq, Eq, Hash)]
enum Function<'a> {
    Alu(&'a str),
    Pack(u32),
    Unpack(u32),
}

/// The registers that have been written.
#[derive(Clone, Default)]
struct State(HashMap<Reg, Value>);

impl State {
    fn get(&self, reg: Reg) -> Value {
        self.0.get(&reg).copied().unwrap_or(Value::Initial(reg))
    }

    /// Takes in another path, and says whether that changed anything.
    fn join(&mut self, other: &State) -> bool {
        let written = self.0.keys().chain(other.0.keys()).copied();
        let differs = |&reg: &Reg| ![Value::Varying, other.get(reg)].contains(&self.get(reg));
        let differing = Vec::from_iter(written.filter(differs));
        for &reg in &differing {
            self.0.insert(reg, Value::Varying);
        }
        !differing.is_empty()
    }
}

#[derive(Default)]
struct Numbering<'a>(HashMap<(Function<'a>, Vec<Value>), usize>);

impl<'a> Numbering<'a> {
    /// What an op gives each register that it writes.
    fn results(&mut self, op: &'a Op, state: &State) -> Option<Vec<Value>> {
        let sources = Vec::from_iter(op.reads.iter().map(|&reg| state.get(reg)));
        let function = match &op.action {
            _ if op.guard.is_some() => return None,
            Action::Move { .. } => return Some(sources),
            _ if sources.contains(&Value::Varying) => return None,
            Action::Alu(alu) => Function::Alu(alu.mnemonic.as_deref()?),
            Action::Pack { bits, .. } => Function::Pack(*bits),
            Action::Unpack { bits, .. } => Function::Unpack(*bits),
            _ => return None,
        };
        let next = self.0.len();
        let number = *self.0.entry((function, sources)).or_insert(next);
        let results = (0..op.writes.len()).map(|index| Value::Result(number, index));
        Some(results.collect())
    }
}

/// The registers whose value at `end` may depend on the path from `start`. All paths must lead there.
pub fn varying(program: &Program, start: u32, end: u32) -> Vec<Reg> {
    let (mut numbering, mut joins) = (Numbering::default(), HashMap::<u32, State>::new());
    let mut work = vec![(start, State::default())];
    while let Some((pc, mut state)) = work.pop() {
        if pc == end || program.ops[pc as usize].is_leader {
            let is_new = !joins.contains_key(&pc);
            let known = joins.entry(pc).or_insert_with(|| state.clone());
            if !known.join(&state) && !is_new || pc == end {
                continue;
            }
            state = known.clone();
        }
        let op = &program.ops[pc as usize];
        let results = numbering.results(op, &state).unwrap_or_default();
        for (index, &reg) in op.writes.iter().enumerate() {
            let value = results.get(index).copied().unwrap_or(Value::Varying);
            state.0.insert(reg, value);
        }
        match op.action {
            Action::Branch { target, .. } if op.guard.is_none() => work.push((target, state)),
            Action::Branch { target, .. } => {
                work.extend([(target, state.clone()), (pc + 1, state)])
            }
            _ => work.push((pc + 1, state)),
        }
    }
    let values = joins.remove(&end).unwrap_or_default().0.into_iter();
    let varying = values.filter(|&(_, value)| value == Value::Varying);
    varying.map(|(reg, _)| reg).collect()
}
