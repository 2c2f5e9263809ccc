//! Lets LLVM count the iterations of a `for` loop.
//!
//! An iterator's `next` advances only if it is not at its end, and without MIR's jump threading that
//! becomes `k += (k < n) as usize`. The loop goes on only if `k < n`, so there it is `k += 1`. LLVM
//! does not see that, and then neither unrolls the loop nor simplifies its addresses.

use crate::assembly::Assembly;
use crate::llvm::{Block, Builder, Module, Opcode, Type, Value};
use crate::loops::Loop;

/// How many instructions may lie between the condition and the counter.
const DEPTH: u32 = 3;

/// On each edge of a branch, gives phis the values that they have under its condition.
pub fn simplify(module: Module) {
    for function in module.functions() {
        // Such a loop gains nothing by unrolling, and given a count, LLVM adds counters to it.
        let with_barriers = Loop::all(function).into_iter().filter(has_barrier);
        let skipped: Vec<_> = with_barriers.map(|body| body.latch).collect();
        let blocks = function.blocks().into_iter();
        blocks
            .filter(|block| !skipped.contains(block))
            .for_each(simplify_edges);
    }
}

fn has_barrier(body: &Loop) -> bool {
    let mut all = (body.instructions()).filter_map(|it| Assembly::of(it.as_call()?));
    all.any(|assembly| {
        assembly.may_have(|it| matches!(it.opcode(), "bar" | "barrier" | "mbarrier" | "membar"))
    })
}

fn simplify_edges(from: Block) {
    if let (Some(condition), &[yes, no]) = (from.condition(), &from.successors()[..])
        && yes != no
        && !condition.is_constant()
    {
        for (holds, to) in [(true, yes), (false, no)] {
            Edge {
                from,
                condition,
                holds,
            }
            .simplify_phis(to);
        }
    }
}

struct Edge {
    from: Block,
    condition: Value,
    holds: bool,
}

impl Edge {
    fn simplify_phis(&self, to: Block) {
        for phi in to.phis() {
            for (index, (value, from)) in (0..).zip(phi.incoming()) {
                if from == self.from
                    && let Some(simpler) = self.simplified(value, DEPTH)
                {
                    phi.set_operand(index, simpler);
                }
            }
        }
    }

    /// `None` if the condition tells nothing about it.
    fn simplified(&self, value: Value, depth: u32) -> Option<Value> {
        use Opcode::*;
        if value == self.condition {
            return Some(Value::integer(Type::integer(1), self.holds.into()));
        }
        let (instruction, depth) = (value.as_instruction()?, depth.checked_sub(1)?);
        match instruction.opcode() {
            LLVMSelect if instruction.operand(0) == self.condition => {
                Some(instruction.operand(if self.holds { 1 } else { 2 }))
            }
            LLVMAdd | LLVMSub | LLVMZExt | LLVMSExt | LLVMGetElementPtr => {
                let mut operands = (0..).zip(instruction.operands());
                let (index, simpler) =
                    operands.find_map(|(i, x)| Some((i, self.simplified(x, depth)?)))?;
                let build = Builder::before(self.from.terminator());
                if let opcode @ (LLVMZExt | LLVMSExt) = instruction.opcode() {
                    return Some(build.cast(opcode, simpler, value.ty()));
                }
                let copy = build.copy(instruction);
                copy.set_operand(index, simpler);
                Some(*copy)
            }
            _ => None,
        }
    }
}
