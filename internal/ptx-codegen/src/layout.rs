//! Keeps the ways to a panic off the path that runs.
//!
//! ptxas puts a branch's second destination straight after it, and LLVM cannot reverse a branch for a GPU
//! once it has ordered the blocks. So a check that passes would jump over its panic. This makes the panic
//! the first destination.

use crate::launch::cooperates;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::loops::{never_returns, opposite};

/// Runs last, since LLVM would turn the comparisons round again.
pub fn move_panics_aside(module: Module) {
    for function in module.functions() {
        // Such kernels check outside their inner loops, and the other order can make them spill.
        if cooperates(function) {
            continue;
        }
        for block in function.blocks() {
            let Some(passes) = block.condition() else {
                continue;
            };
            if let [next, failure] = block.successors()[..]
                && never_returns(failure)
                && !never_returns(next)
                && !block.terminator().has_loop_hints()
            {
                let (branch, build) = (block.terminator(), Builder::before(block.terminator()));
                build.branch(negated(&build, passes), failure, next);
                branch.erase();
            }
        }
        // The backend reverses a branch whose first destination is the next block.
        let mut blocks = function.blocks().into_iter().skip(1).collect::<Vec<_>>();
        blocks.retain(|&block| never_returns(block));
        blocks.into_iter().for_each(|block| block.move_to_end());
    }
}

fn negated(build: &Builder, condition: Value) -> Value {
    match condition.as_instruction().and_then(|it| it.comparison()) {
        Some(relation) => build.compare(
            opposite(relation),
            condition.operand(0),
            condition.operand(1),
        ),
        None => build.binary(
            Opcode::LLVMXor,
            condition,
            Value::integer(condition.ty(), 1),
        ),
    }
}
