//! Has each iteration of a long loop prefetch what the next one loads, where that lies far off.
//!
//! Such a loop is not unrolled, so each iteration begins by waiting for memory. It holds many registers
//! too, so that few other warps can run meanwhile. The load itself cannot go ahead: ptxas moves it back.

use std::collections::HashMap;

use crate::launch::is_plain;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Effects, Instruction, Module, Space, Type, Value};
use crate::loops::Loop;
use crate::unroll::LONGEST;
use crate::workarounds::opaque;

/// More loads keep memory busy as they are.
const MOST_LOADS: usize = 2;
/// How far back an address or the loop's condition is followed.
const DEPTH: u32 = 6;

pub fn prefetch(module: Module) {
    let kernels = module.functions().into_iter().filter(|&it| is_plain(it));
    for body in kernels.flat_map(Loop::innermost) {
        if body.header == body.latch && body.instructions().count() > LONGEST {
            prefetch_in(&body);
        }
    }
}

fn prefetch_in(body: &Loop) -> Option<()> {
    let loads = body.instructions().filter(|it| it.is_plain_load());
    let addresses = Vec::from_iter(loads.map(|it| it.operand(0)));
    let is_chosen = |&address: &Value| {
        let spaces = [Space::Generic, Space::Global].map(Type::pointer);
        let steps = steps_to(body, address, true, 0).filter(|_| spaces.contains(&address.ty()));
        steps.is_some_and(|steps| steps.iter().any(|&step| leaps(body, step)))
    };
    let chosen = Vec::from_iter(addresses.iter().copied().filter(is_chosen));
    let (block, condition) = (body.header, body.latch.condition()?);
    steps_to(body, condition, false, 0)?;
    (!chosen.is_empty() && addresses.len() <= MOST_LOADS).then_some(())?;

    let build = Builder::before(body.instructions().find(|it| it.opcode() != LLVMPHI)?);
    // What this iteration has for each value, and what the next has.
    let (mut this, mut next) = (HashMap::new(), HashMap::new());
    for phi in block.phis() {
        if steps_to(body, **phi, true, 0).is_some() {
            let mut later = again(&build, body, phi.value_from(block)?, &mut this);
            // Hidden, or the backend would give the prefetch a base address of its own, in more registers.
            if later.ty() == Type::integer(64) {
                later = opaque(&build, later);
            }
            next.insert(**phi, later);
        }
    }
    let condition = build.resize(again(&build, body, condition, &mut this), Type::integer(32));
    let stays = match block.successors()[0] == block {
        true => "ne",
        false => "eq",
    };
    for address in chosen {
        let later = again(&build, body, address, &mut next);
        let later = build.cast(LLVMPtrToInt, later, Type::integer(64));
        let text =
            format!("{{ .reg .pred %is; setp.{stays}.u32 %is, $1, 0; @%is prefetch.L2 [$0]; }}");
        build.assembly(&text, Effects::Hint, Type::void(), &[later, condition]);
    }
    Some(())
}

/// The arithmetic that gives `value` as an iteration starts, if a little does: that iteration's
/// value, or the next one's.
fn steps_to(body: &Loop, value: Value, is_of_next: bool, depth: u32) -> Option<Vec<Instruction>> {
    let Some(step) = value.as_instruction().filter(|_| !body.is_invariant(value)) else {
        return Some(Vec::new());
    };
    let (operands, is_of_next) = match step.opcode() {
        _ if depth == DEPTH => return None,
        LLVMPHI if is_of_next => (vec![step.as_phi()?.value_from(body.latch)?], false),
        LLVMPHI => (Vec::new(), false),
        LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMAnd | LLVMOr | LLVMZExt | LLVMSExt
        | LLVMTrunc | LLVMICmp | LLVMGetElementPtr => (step.operands(), is_of_next),
        _ => return None,
    };
    let mut steps = vec![step];
    for operand in operands {
        steps.extend(steps_to(body, operand, is_of_next, depth + 1)?);
    }
    Some(steps)
}

/// Whether it moves or scales an index by what only the launch knows, such as the length of a row.
fn leaps(body: &Loop, step: Instruction) -> bool {
    let scaling = match step.as_phi() {
        Some(phi) => phi.value_from(body.latch),
        None => (step.opcode() == LLVMMul).then_some(*step),
    };
    let mut operands = scaling.into_iter().flat_map(Value::operands);
    operands.any(|it| body.is_invariant(it) && !it.is_constant())
}

/// Repeats the steps to `value`, with each of `known` for its key.
fn again(build: &Builder, body: &Loop, value: Value, known: &mut HashMap<Value, Value>) -> Value {
    if let Some(&copy) = known.get(&value) {
        return copy;
    }
    let step = value.as_instruction().filter(|_| !body.is_invariant(value));
    let Some(step) = step.filter(|it| it.opcode() != LLVMPHI) else {
        return value;
    };
    let operands = step.operands().into_iter();
    let operands = Vec::from_iter(operands.map(|it| again(build, body, it, known)));
    let copy = build.copy(step);
    // There may be no next iteration, so its numbers may be anything.
    copy.drop_flags();
    for (index, operand) in (0..).zip(operands) {
        copy.set_operand(index, operand);
    }
    known.insert(value, *copy);
    *copy
}
