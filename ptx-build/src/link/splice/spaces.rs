//! Gives a state space to the generic accesses of spliced shims, where the address shows it.
//!
//! LLVM does so for Rust's own accesses and nvcc for C++'s, but neither sees through the call and
//! ptxas does not try. A generic `atom.add.f32` takes four times the instructions of a global one.

use std::mem;

use ptx_text::{Constant, Function, Instruction, Operand, Space, Statement, Type, Variable};

use super::cells::{Access, Registers, declaration};
use super::flow::{Facts, Flow};
use super::shadows::Shadows;
use super::value::Held;

const SPACES: [&str; 5] = ["global", "shared", "local", "const", "param"];

fn has_modifier(instruction: &Instruction, starts: &[&str]) -> bool {
    (instruction.modifiers()).any(|it| starts.iter().any(|start| it.starts_with(start)))
}

fn is_generic_access(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), "ld" | "st" | "atom" | "red" | "wmma")
        && !has_modifier(instruction, &SPACES)
        && !has_modifier(instruction, &["async", "bulk"])
}

/// Whether it might be simpler, were the space of its address known.
pub fn may_gain(instruction: &Instruction) -> bool {
    instruction.opcode() == "isspacep"
        || instruction.mnemonic == "cvta.to.shared.u64"
        || is_generic_access(instruction)
}

/// `old` for the space that its address is in, if that is another instruction.
fn specialised(old: &Instruction, facts: &Facts, shadows: &mut Shadows) -> Option<Statement> {
    const ADDRESS: &str = "$address";
    let space_of = |name: &str| match facts.held(name) {
        Held::Address(space) => Some(space),
        Held::Local { is_generic, .. } => is_generic.then_some(Space::Local),
        _ => None,
    };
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
    if let ("cvta.to.shared.u64", [_, Operand::Name(address)]) =
        (&*old.mnemonic, &mut new.operands[..])
    {
        *address = shadows.of(address, facts)?;
        new.mnemonic = "mov.b64".to_owned();
        return Some(Statement::Instruction(new));
    }
    let has = |starts: &[&str]| has_modifier(old, starts);
    if !is_generic_access(old) {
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
    // The last modifier of `wmma` is its type, which the space comes before.
    let dot = match old.opcode() {
        "wmma" => old.mnemonic.rfind('.'),
        _ => old.mnemonic.find('.'),
    };
    new.mnemonic.insert_str(dot?, &space.to_string());
    if let Some(shadow) = shadows.of(base, facts) {
        *base = shadow;
        return Some(Statement::Instruction(new));
    }
    let generic = mem::replace(base, ADDRESS.to_owned());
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
    let (mut facts, mut changed) = (flow.facts.iter(), false);
    let mut shadows = Shadows::new(String::new(), |_| false);
    Registers::NONE.rewrite(function.body.get_or_insert_default(), &mut |old, _| {
        let is_local = |it: &Facts| it.reads.iter().any(|read| read.value.objects != 0);
        let facts = facts
            .next()
            .filter(|it| old.opcode() == "isspacep" && is_local(it))?;
        let new = specialised(old, facts, &mut shadows)?;
        changed = true;
        Some(vec![new])
    });
    changed
}

pub fn infer(function: &mut Function, flow: &Flow) {
    let is_shared = |held| held == Held::Address(Space::Shared);
    let mut read = flow
        .facts
        .iter()
        .filter(|it| it.is_spliced)
        .flat_map(|it| &it.reads);
    let has_shadows = read.any(|it| is_shared(it.value.held));
    let (mut facts, mut shadows) = (
        flow.facts.iter(),
        Shadows::new("$shared".to_owned(), is_shared),
    );
    let body = function.body.get_or_insert_default();
    Registers::NONE.rewrite(body, &mut |old, _| {
        let facts = facts.next()?;
        let new = facts
            .is_spliced
            .then(|| specialised(old, facts, &mut shadows))
            .flatten();
        new.map(|new| vec![new])
            .or_else(|| has_shadows.then(|| shadows.beside(old, facts))?)
    });
    body.splice(..0, shadows.declarations());
}
