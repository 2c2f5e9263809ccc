//! Has each thread of a short kernel prefetch what the same thread of a later block will load.
//!
//! Such a thread does little but wait for memory once or twice, and a GPU does not hold enough of them to
//! keep its memory busy. A load that finds its line in L2 takes less than half as long. A prefetch changes
//! no result, and its address need not be valid.

use std::collections::{HashMap, HashSet};

use ptx_abi::usual::Sign::Unsigned;
use ptx_abi::usual::{Id, Input, Operation, Source};

use super::draft::Draft;
use super::shims;
use super::terms::Term;
use crate::assembly::Assembly;
use crate::dominators::Dominators;
use crate::launch::{Buffer, origins};
use crate::llvm::Comparison::LLVMIntULT;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Effects, Function, Instruction, Type, Value};
use crate::loops::{Loop, never_returns};

/// About twice the threads that the largest GPUs hold.
const THREADS_AHEAD: i64 = 1 << 19;
/// A kernel with more arithmetic for each of these bytes is limited by that.
const INSTRUCTIONS_A_BYTE: u64 = 48;
/// Wider loads keep memory busy as they are.
const MOST_BYTES: u64 = 16;

/// The loads to prefetch for, each with what works out its address, operands first.
pub struct Prefetches {
    /// The outermost axis of the grid that they depend on.
    axis: u8,
    loads: Vec<(Instruction, Vec<Instruction>)>,
}

impl Prefetches {
    /// For each buffer, the first load on each way through a kernel without loops or shims.
    pub fn of(kernel: Function) -> Option<Prefetches> {
        (Loop::all(kernel).is_empty() && shims(kernel) == 0).then_some(())?;
        let (dominators, buffers) = (Dominators::of(kernel), Buffer::all_in(kernel.blocks()));
        let running = dominators.order.iter().filter(|&&it| !never_returns(it));
        let instructions: Vec<_> = running.flat_map(|it| it.instructions()).collect();
        let axis = instructions.iter().filter_map(|&it| block_axis(it)).max()?;
        let (mut loads, mut sizes) = (Vec::<(Instruction, _)>::new(), HashMap::new());
        for &load in instructions.iter().filter(|it| it.is_plain_load()) {
            let source = origins(load.operand(0));
            let is_covered = |(earlier, _): &(Instruction, _)| {
                origins(earlier.operand(0)) == source
                    && dominators.dominates(earlier.block(), load.block())
            };
            if let Some(buffer) = buffers.iter().find(|it| [it.start()] == source[..])
                && !loads.iter().any(is_covered)
                && let Some(steps) = steps_to(load.operand(0), axis, &instructions)
            {
                sizes.insert(buffer.start(), buffer.size());
                loads.push((load, steps));
            }
        }
        let bytes: u64 = sizes.values().sum();
        let is_short =
            instructions.len() as u64 <= INSTRUCTIONS_A_BYTE * bytes && bytes <= MOST_BYTES;
        is_short.then_some(Prefetches { axis, loads })
    }

    /// The step for how many blocks further along the axis the later block is.
    pub fn distance(&self, draft: &mut Draft) -> Id {
        let sides = (0..3)
            .map(Input::Block)
            .chain((0..self.axis).map(Input::Grid));
        let mut blocks = draft.add(Source::Constant(THREADS_AHEAD), 32);
        for side in sides {
            let side = draft.add(Source::Input(side), 32);
            blocks = draft.apply(Operation::Divide, blocks, side);
        }
        let one = draft.add(Source::Constant(1), 32);
        draft.apply(Operation::Max(Unsigned), blocks, one)
    }

    /// `distance` is a parameter that has that many blocks.
    pub fn insert(self, distance: Value) {
        let (word, axis) = (Type::integer(32), ["x", "y", "z"][usize::from(self.axis)]);
        for (load, steps) in self.loads {
            let build = Builder::before(load.next());
            let read = |name| {
                build.assembly(
                    &format!("mov.u32 $0, %{name}.{axis};"),
                    Effects::None,
                    word,
                    &[],
                )
            };
            let later = build.binary(LLVMAdd, **read("ctaid"), build.resize(distance, word));
            let mut copies = HashMap::new();
            for old in steps {
                let new = match block_axis(old) == Some(self.axis) {
                    true => later,
                    false => copy(&build, old, &copies),
                };
                copies.insert(*old, new);
            }
            let is_there = build.resize(build.compare(LLVMIntULT, later, **read("nctaid")), word);
            let address = build.cast(LLVMPtrToInt, copies[&load.operand(0)], Type::integer(64));
            let text = "{ .reg .pred %is; setp.ne.u32 %is, $1, 0; @%is prefetch.global.L2 [$0]; }";
            build.assembly(text, Effects::Hint, Type::void(), &[address, is_there]);
        }
    }
}

fn copy(build: &Builder, old: Instruction, copies: &HashMap<Value, Value>) -> Value {
    let new = build.copy(old);
    // The later thread may not take this way, so its numbers may be anything.
    new.drop_flags();
    for (index, operand) in (0..).zip(old.operands()) {
        new.set_operand(index, copies.get(&operand).copied().unwrap_or(operand));
    }
    *new
}

fn block_axis(instruction: Instruction) -> Option<u8> {
    match Term::of(*instruction, instruction.block().parent())? {
        Term::Index(Input::Grid(axis)) => Some(axis),
        _ => None,
    }
}

/// The instructions that lead from the block's index along `axis` to `address`, if they only add and scale.
fn steps_to(address: Value, axis: u8, instructions: &[Instruction]) -> Option<Vec<Instruction>> {
    let (mut used, mut pending) = (HashSet::new(), vec![address]);
    while let Some(value) = pending.pop() {
        if value.as_instruction().is_some() && used.insert(value) {
            pending.extend(value.operands());
        }
    }
    let mut steps: Vec<Instruction> = Vec::new();
    for &step in instructions.iter().filter(|it| used.contains(it)) {
        let follows = step
            .operands()
            .iter()
            .any(|&it| steps.iter().any(|step| **step == it));
        let is_linear = match step.opcode() {
            LLVMCall => (Assembly::of(step.as_call()?).and_then(Assembly::only))
                .is_some_and(|it| it.mnemonic.starts_with("mul.wide.")),
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMZExt | LLVMSExt | LLVMTrunc
            | LLVMFreeze | LLVMGetElementPtr => true,
            _ => step.is_disjoint(),
        };
        if follows || block_axis(step) == Some(axis) {
            steps.push((is_linear || !follows).then_some(step)?);
        }
    }
    Some(steps).filter(|steps| !steps.is_empty())
}
