//! Takes the test before an inner loop out of the loop around it, in the same way.
//!
//! In a small filter that test costs as much as the inner loop does.

use super::MOST_INSTRUCTIONS;
use super::affine::Prover;
use crate::llvm::Comparison::*;
use crate::llvm::Opcode::*;
use crate::llvm::{Block, Builder, Function, Type, Value};
use crate::loops::Loop;

/// The smallest loop around each test, with the test's block.
pub fn candidates(function: Function) -> Vec<(Loop, Block)> {
    let tests = function
        .blocks()
        .into_iter()
        .filter(|block| block.condition().is_some_and(|it| terms(it).len() > 1));
    let around = |test: Block| {
        let loops = Loop::all(function)
            .into_iter()
            .filter(|body| body.blocks.contains(&test));
        let body = loops.min_by_key(|body| body.blocks.len())?;
        (body.instructions().count() <= MOST_INSTRUCTIONS && body.can_be_copied())
            .then_some((body, test))
    };
    let mut chosen: Vec<(Loop, Block)> = Vec::new();
    for (body, test) in tests.filter_map(around) {
        // A copy would leave the handles of an overlapping loop out of date.
        if chosen.iter().all(|(other, _)| {
            other
                .blocks
                .iter()
                .all(|block| !body.blocks.contains(block))
        }) {
            chosen.push((body, test));
        }
    }
    chosen
}

/// The conditions that must all hold for `test` to.
fn terms(test: Value) -> Vec<Value> {
    match test.as_instruction().map(|it| it.opcode()) {
        Some(LLVMAnd) => test.operands().into_iter().flat_map(terms).collect(),
        Some(LLVMFreeze) => terms(test.operand(0)),
        _ => vec![test],
    }
}

pub fn version(body: &Loop, test: Block) -> Option<()> {
    let entry = body.preheader()?.terminator();
    let mut prover = Prover::new(body, Builder::before(entry))?;
    let (mut fixed, moving): (Vec<_>, Vec<_>) = terms(test.condition()?)
        .into_iter()
        .partition(|&it| body.is_invariant(it));
    for term in moving {
        let is_bound = term.as_instruction()?.comparison()? == LLVMIntULT
            && body.is_invariant(term.operand(1));
        (is_bound && prover.require_below(term.operand(0), term.operand(1))).then_some(())?;
    }
    fixed.push(prover.finish());
    let (copies, build) = (body.copy().blocks, Builder::before(entry));
    copies[&test]
        .terminator()
        .set_operand(0, Value::integer(Type::integer(1), 1));
    build.branch(build.all(fixed), copies[&body.header], body.header);
    entry.erase();
    Some(())
}
