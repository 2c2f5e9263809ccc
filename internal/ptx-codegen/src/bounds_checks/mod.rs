//! Takes bounds checks out of counted loops.
//!
//! A check is a way out of its loop, and neither LLVM nor ptxas then unrolls the loop or starts its
//! loads early. But an index such as `row * n + k` moves by the same amount in each iteration, so it
//! is in bounds throughout if it is in the first and the last. That is tested before the loop. If it
//! holds, a copy without those checks runs. If not, the loop runs as it was, and panics where it did.

mod affine;
mod runs;

use crate::error::Result;
use crate::llvm::{Block, Builder, Comparison, Function, Module, Type, Value};
use crate::loops::{Loop, never_returns};
use affine::Prover;

/// In a larger loop the checks matter little, and the copy would cost build time.
const MOST_INSTRUCTIONS: usize = 400;

pub fn hoist(module: Module) -> Result<()> {
    for function in module.functions() {
        if candidates(function).next().is_some() {
            // Now each loop has one way in, and its values leave it only through phis.
            function.run_passes("loop-simplify,lcssa")?;
            for body in candidates(function) {
                version(&body);
            }
        }
    }
    Ok(())
}

/// Runs once loops have been unrolled.
pub fn merge(module: Module) {
    module.functions().into_iter().for_each(runs::shorten);
}

fn candidates(function: Function) -> impl Iterator<Item = Loop> {
    Loop::innermost(function).into_iter().filter(|body| {
        body.blocks
            .iter()
            .any(|&block| Check::of(block, body).is_some())
            && body.instructions().count() <= MOST_INSTRUCTIONS
            && body.can_be_copied()
    })
}

/// A branch that leaves its loop only to panic.
struct Check {
    block: Block,
    /// The value of the condition with which the loop goes on.
    passes_on: bool,
    index: Value,
    /// The check passes for every index that is less than this.
    length: Value,
}

impl Check {
    fn of(block: Block, body: &Loop) -> Option<Check> {
        use Comparison::*;
        let (relation, [left, right], passes_on) = body.test_to_stay(block)?;
        let failure = block.successors()[usize::from(passes_on)];
        let (index, length) = match relation {
            LLVMIntULT | LLVMIntULE => (left, right),
            LLVMIntUGT | LLVMIntUGE => (right, left),
            // LLVM tests a counter for equality with its limit.
            LLVMIntNE if body.is_invariant(right) => (left, right),
            LLVMIntNE => (right, left),
            _ => return None,
        };
        let is_check = block != body.latch && body.is_invariant(length) && never_returns(failure);
        is_check.then_some(Check {
            block,
            passes_on,
            index,
            length,
        })
    }
}

fn version(body: &Loop) -> Option<()> {
    let entry = body.preheader()?.terminator();
    let mut prover = Prover::new(body, Builder::before(entry))?;
    let checks = body
        .blocks
        .iter()
        .filter_map(|&block| Check::of(block, body));
    let proven: Vec<_> = checks
        .filter(|check| prover.require_below(check.index, check.length))
        .collect();
    if proven.is_empty() {
        return None;
    }
    let all_pass = prover.finish();
    let copies = body.copy();
    for Check {
        block, passes_on, ..
    } in proven
    {
        let always = Value::integer(Type::integer(1), passes_on.into());
        copies[&block].terminator().set_operand(0, always);
    }
    Builder::before(entry).branch(all_pass, copies[&body.header], body.header);
    entry.erase();
    Some(())
}
