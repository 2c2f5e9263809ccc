//! Tests a run of bounds checks at once.
//!
//! An unrolled loop or a stencil checks `i`, `i + 1` and so on against one length, with only loads
//! and arithmetic in between. If the least and the greatest index pass, the checks are skipped. If not,
//! they run as they were, and panic where they did. The loads come after them in either case.

use std::collections::HashSet;

use crate::llvm::Comparison::*;
use crate::llvm::Opcode::*;
use crate::llvm::{Block, Builder, Function, Instruction, Type, Value};
use crate::loops::{never_returns, opposite};

/// Skipping a run costs a branch and a point where threads meet again.
const LEAST_SAVING: usize = 3;

pub fn shorten(function: Function) {
    let mut seen = HashSet::new();
    for first in function.blocks() {
        let Some(check) = Check::of(first).filter(|_| seen.insert(first)) else {
            continue;
        };
        let mut block = check.next;
        let mut run = Run {
            checks: vec![check],
            early: Vec::new(),
            late: Vec::new(),
        };
        while !seen.contains(&block)
            && let Some(next) = run.extend(block)
        {
            seen.insert(block);
            block = next;
        }
        run.skip();
    }
}

/// Checks that follow each other, and the instructions between them.
struct Run {
    checks: Vec<Check>,
    /// These go before the checks.
    early: Vec<Instruction>,
    /// These go after them.
    late: Vec<Instruction>,
}

/// A branch that goes on if `base + offset` is less than `length`, and may otherwise panic.
struct Check {
    block: Block,
    /// Only this branch leads there.
    next: Block,
    base: Option<Value>,
    offset: i64,
    length: Value,
}

impl Check {
    fn of(block: Block) -> Option<Check> {
        let test = block.condition()?.as_instruction()?;
        let (relation, next) = match block.successors()[..] {
            [next, failure] if never_returns(failure) => (test.comparison()?, next),
            [failure, next] if never_returns(failure) => (opposite(test.comparison()?), next),
            _ => return None,
        };
        let (left, right) = (test.operand(0), test.operand(1));
        let (index, length) = match relation {
            LLVMIntULT => (left, right),
            LLVMIntUGT => (right, left),
            LLVMIntNE if right.is_constant() => (right, left),
            _ => return None,
        };
        let sum = index
            .as_instruction()
            .filter(|sum| sum.opcode() == LLVMAdd || sum.is_disjoint());
        let (base, offset) = match (index.as_i64(), sum.and_then(|sum| sum.operand(1).as_i64())) {
            (Some(constant), _) => (None, constant),
            (None, Some(offset)) => (Some(index.operand(0)), offset),
            (None, None) => (Some(index), 0),
        };
        let fits = length.ty() == Type::integer(64) && i32::try_from(offset).is_ok();
        let is_only_way = next.predecessors() == [block] && next.phis().next().is_none();
        (fits && is_only_way).then_some(Check {
            block,
            next,
            base,
            offset,
            length,
        })
    }
}

/// Whether it has no effect, and is harmless even if an earlier check would have failed.
fn can_run_early(instruction: Instruction) -> bool {
    let opcodes = [
        LLVMAdd, LLVMSub, LLVMMul, LLVMShl, LLVMOr, LLVMAnd, LLVMZExt, LLVMSExt, LLVMICmp,
    ];
    opcodes.contains(&instruction.opcode())
}

/// Whether it has no effect, and no panic shows its result.
fn can_run_late(instruction: Instruction) -> bool {
    let opcodes = [
        LLVMGetElementPtr,
        LLVMFAdd,
        LLVMFSub,
        LLVMFMul,
        LLVMXor,
        LLVMSelect,
        LLVMFCmp,
        LLVMUIToFP,
        LLVMSIToFP,
    ];
    let mut users = instruction
        .users()
        .into_iter()
        .filter_map(Value::as_instruction);
    let is_pure = can_run_early(instruction)
        || opcodes.contains(&instruction.opcode())
        || matches!(
            instruction.intrinsic().as_deref(),
            Some("fma" | "minnum" | "maxnum")
        )
        || instruction.is_plain_load();
    is_pure && !users.any(|user| never_returns(user.block()))
}

/// The checks of a run that differ only in their offsets.
struct Group {
    base: Option<Value>,
    length: Value,
    least: i64,
    greatest: i64,
}

impl Group {
    fn comparisons(&self) -> usize {
        match self.base {
            _ if self.least == self.greatest => 1,
            None if self.least >= 0 => 1,
            _ => 3,
        }
    }

    fn passes(&self, build: &Builder) -> Vec<Value> {
        let constant = |number| Value::integer(self.length.ty(), number);
        let is_below = |offset| {
            let index = build.binary(LLVMAdd, self.base.unwrap_or(constant(0)), constant(offset));
            build.compare(LLVMIntULT, index, self.length)
        };
        let mut tests = vec![is_below(self.greatest)];
        if self.comparisons() > 1 {
            // Below a length of less than 2⁶³, nothing between the two has wrapped around.
            tests.extend([
                is_below(self.least),
                build.compare(LLVMIntSGE, self.length, constant(0)),
            ]);
        }
        tests
    }
}

impl Run {
    /// Adds `block` if it can, and gives the block after it.
    fn extend(&mut self, block: Block) -> Option<Block> {
        let check = Check::of(block)?;
        let (mut early, mut late) = (Vec::new(), self.late.clone());
        for instruction in block.instructions() {
            let is_late =
                |operand: Value| operand.as_instruction().is_some_and(|i| late.contains(&i));
            let follows_late = instruction.operands().into_iter().any(is_late);
            if instruction == block.terminator() {
                (!follows_late).then_some(())?;
            } else if !follows_late && can_run_early(instruction) {
                early.push(instruction);
            } else {
                late.push(Some(instruction).filter(|&i| can_run_late(i))?);
            }
        }
        let next = check.next;
        self.checks.push(check);
        self.early.extend(early);
        self.late = late;
        Some(next)
    }

    fn groups(&self) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        // The first check stays where it is, and the test comes after it.
        for &Check {
            base,
            length,
            offset,
            ..
        } in &self.checks[1..]
        {
            match groups
                .iter_mut()
                .find(|group| (group.base, group.length) == (base, length))
            {
                Some(group) => {
                    (group.least, group.greatest) =
                        (group.least.min(offset), group.greatest.max(offset))
                }
                None => groups.push(Group {
                    base,
                    length,
                    least: offset,
                    greatest: offset,
                }),
            }
        }
        groups
    }

    fn skip(self) {
        let groups = self.groups();
        let [first, second, .., last] = &self.checks[..] else {
            return;
        };
        if groups.iter().map(Group::comparisons).sum::<usize>() + LEAST_SAVING >= self.checks.len()
        {
            return;
        }
        let after = Builder::before(last.next.instructions()[0]);
        self.late
            .into_iter()
            .for_each(|instruction| after.take(instruction));

        let gate = first.block.parent().add_block();
        let build = Builder::at_end(gate);
        self.early
            .into_iter()
            .for_each(|instruction| build.take(instruction));
        let tests = groups.iter().flat_map(|group| group.passes(&build));
        build.branch(build.all(tests), last.next, second.block);
        let way_in = first.block.terminator();
        for (index, operand) in (0..).zip(way_in.operands()) {
            if operand == second.block.value() {
                way_in.set_operand(index, gate.value());
            }
        }
    }
}
