//! Gives a state space to the generic accesses of spliced shims, where the address shows it.
//!
//! LLVM does so for Rust's own accesses and nvcc for C++'s, but neither sees through the call and
//! ptxas does not try. A generic `atom.add.f32` takes four times the instructions of a global one.

use std::mem;

use ptx_text::{Constant, Function, Instruction, Operand, Space, Statement, Type, Variable};

use super::cells::{Access, Registers, declaration};
use super::flow::Flow;
use super::value::Held;

/// `old` for an address in `space`, if that is another instruction.
fn specialised(old: &Instruction, space_of: impl Fn(&str) -> Option<Space>) -> Option<Statement> {
    const SPACES: [&str; 5] = ["global", "shared", "local", "const", "param"];
    const ADDRESS: &str = "$address";
    let mut new = old.clone();
    if let ("isspacep", [_, address @ Operand::Name(_)]) = (old.opcode(), &mut new.operands[..]) {
        let is_there = old
            .modifiers()
            .next()?
            .starts_with(space_of(&address.to_string())?.name());
        *address = Operand::Constant(Constant::Int(is_there.into()));
        new.mnemonic = "mov.pred".to_owned();
        return Some(Statement::Instruction(new));
    }
    let has = |words: &[&str]| {
        old.modifiers()
            .any(|m| words.iter().any(|word| m.starts_with(word)))
    };
    if !matches!(old.opcode(), "ld" | "st" | "atom" | "red")
        || has(&SPACES)
        || has(&["async", "bulk"])
    {
        return None;
    }
    let base = new.operands.iter_mut().find_map(|operand| match operand {
        Operand::Address(address) => address.base.as_mut(),
        _ => None,
    })?;
    let space = space_of(base)?;
    // Shared memory has no cache hints and no vector atomics.
    if space == Space::Shared
        && (has(&["L1", "L2", "mmio"])
            || has(&["noftz", "v2", "v4", "v8"]) && old.opcode() != "ld" && old.opcode() != "st")
    {
        return None;
    }
    // Local memory has plain loads and stores only.
    if space == Space::Local && Access::of_memory(old).is_none() {
        return None;
    }
    let generic = mem::replace(base, ADDRESS.to_owned());
    new.mnemonic = old
        .mnemonic
        .replacen('.', &format!(".{}.", space.name()), 1);
    let operands = [ADDRESS.to_owned(), generic].map(Operand::Name);
    let convert = Instruction::new(format!("cvta.to.{}.u64", space.name()), operands.into());
    Some(Statement::Block(vec![
        declaration(Variable::new(Space::Reg, Type::B64, ADDRESS)),
        Statement::Instruction(convert),
        Statement::Instruction(new),
    ]))
}

/// Answers the `isspacep`s of a local address, which would keep its object in memory. Tells whether
/// there were any.
pub fn answer_local(function: &mut Function, flow: &Flow) -> bool {
    let is_local = |held| matches!(held, Held::Local { .. });
    specialise(function, flow, |old, held| {
        old.opcode() == "isspacep" && is_local(held)
    })
}

pub fn infer(function: &mut Function, flow: &Flow) {
    specialise(function, flow, |_, _| true);
}

fn specialise(
    function: &mut Function,
    flow: &Flow,
    is_wanted: impl Fn(&Instruction, Held) -> bool,
) -> bool {
    let (mut facts, mut changed) = (flow.facts.iter(), false);
    let body = function.body.get_or_insert_default();
    Registers::NONE.rewrite(body, &mut |old, _| {
        let facts = facts
            .next()
            .filter(|it| it.is_spliced && !it.reads.is_empty())?;
        let new = specialised(old, |name| match facts.held(name) {
            held if !is_wanted(old, held) => None,
            Held::Address(space) => Some(space),
            Held::Local { is_generic, .. } => is_generic.then_some(Space::Local),
            _ => None,
        })?;
        changed = true;
        Some(vec![new])
    });
    changed
}
