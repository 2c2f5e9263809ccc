//! Lowers `core::sync::atomic` to PTX, in place of LLVM, which:
//!
//! - drops the ordering of a read-modify-write: <https://github.com/rust-lang/rust/issues/136480>
//! - uses `atom` on the stack, where it faults: <https://github.com/rust-lang/rust/issues/146686>
//! - reads and writes a whole word for a byte: <https://github.com/llvm/llvm-project/issues/120220>
//! - aborts on `compiler_fence`.

mod sequence;

use llvm_sys::LLVMAtomicRMWBinOp::*;

use crate::error::{Error, Result};
use crate::job::Job;
use crate::lines;
use crate::llvm::{
    Builder, Comparison, Effects, Instruction, Machine, Module, Opcode, Ordering, Space, Type,
    Value, call,
};
use sequence::{Access, Operation, Order, Update};

pub fn lower(module: Module, machine: &Machine, job: &Job) -> Result<()> {
    if !module.instructions().any(is_atomic) {
        return Ok(());
    }
    // Where the state space is known, the test for the stack is saved.
    machine.run_passes(module, "function(infer-address-spaces)")?;
    for instruction in module.instructions().filter(|&i| is_atomic(i)) {
        match instruction.opcode() {
            Opcode::LLVMFence => lower_fence(instruction),
            _ => lower_access(instruction, job).ok_or_else(|| Error::Unsupported {
                place: lines::place(instruction, &job.libraries),
                what: format!("the GPU has no such atomic operation:{}", *instruction),
            })?,
        }
    }
    Ok(())
}

fn is_atomic(instruction: Instruction) -> bool {
    // SAFETY: any instruction can be asked.
    unsafe { call!(core::LLVMIsAtomic(instruction.raw())) != 0 }
}

/// LLVM gets a fence between threads right. `compiler_fence` needs no instruction.
fn lower_fence(fence: Instruction) {
    // SAFETY: a fence is atomic.
    if unsafe { call!(core::LLVMIsAtomicSingleThread(fence.raw())) } != 0 {
        Builder::before(fence).assembly("", Effects::Memory, Type::void(), &[]);
        fence.erase();
    }
}

fn lower_access(instruction: Instruction, job: &Job) -> Option<()> {
    let (operation, order) = operation(instruction)?;
    let mut operands = instruction.operands();
    if operation == Operation::Store {
        operands.reverse();
    }
    let (mut address, values) = (operands[0], &operands[1..]);
    let ty = values.first().map_or(instruction.ty(), |value| value.ty());
    let bits = match ty.is_pointer() {
        true => 64,
        false => ty
            .integer_bits()
            .filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?,
    };

    let build = Builder::before(instruction);
    let spaces = [Space::Global, Space::Shared, Space::Local, Space::Constant];
    let space = spaces
        .into_iter()
        .find(|&space| address.ty().points_into(space));
    if space.is_none() {
        address = build.cast(
            Opcode::LLVMAddrSpaceCast,
            address,
            Type::pointer(Space::Generic),
        );
    }
    let access = Access {
        operation,
        order,
        bits,
        space: space.unwrap_or(Space::Generic),
        has_clusters: job.generation() >= 90,
    };
    let register = Type::integer(access.register_bits());
    let to_register = |&value: &Value| match ty.is_pointer() {
        true => build.cast(Opcode::LLVMPtrToInt, value, register),
        false => build.resize(value, register),
    };
    let mut arguments = vec![address];
    arguments.extend(values.iter().map(to_register));
    let old = build.assembly(&access.to_ptx(), Effects::Memory, register, &arguments);
    let old = match ty.is_pointer() {
        true => build.cast(Opcode::LLVMIntToPtr, old.value(), ty),
        false => build.resize(old.value(), ty),
    };
    match operation {
        Operation::Store => instruction.erase(),
        Operation::CompareExchange => {
            let succeeded = build.compare(Comparison::LLVMIntEQ, old, values[0]);
            instruction.replace_with(build.aggregate(instruction.ty(), &[old, succeeded]));
        }
        _ => instruction.replace_with(old),
    }
    Some(())
}

fn operation(instruction: Instruction) -> Option<(Operation, Order)> {
    let raw = instruction.raw();
    // SAFETY: each property is asked of the kind of instruction that has it.
    unsafe {
        let operation = match instruction.opcode() {
            Opcode::LLVMLoad => Operation::Load,
            Opcode::LLVMStore => Operation::Store,
            Opcode::LLVMAtomicCmpXchg => {
                let success = call!(core::LLVMGetCmpXchgSuccessOrdering(raw));
                let failure = call!(core::LLVMGetCmpXchgFailureOrdering(raw));
                return Some((Operation::CompareExchange, order(&[success, failure])));
            }
            _ => Operation::Update(match call!(core::LLVMGetAtomicRMWBinOp(raw)) {
                LLVMAtomicRMWBinOpXchg => Update::Swap,
                LLVMAtomicRMWBinOpAdd => Update::Add,
                LLVMAtomicRMWBinOpSub => Update::Subtract,
                LLVMAtomicRMWBinOpAnd => Update::And,
                LLVMAtomicRMWBinOpNand => Update::Nand,
                LLVMAtomicRMWBinOpOr => Update::Or,
                LLVMAtomicRMWBinOpXor => Update::Xor,
                LLVMAtomicRMWBinOpMax => Update::Max { signed: true },
                LLVMAtomicRMWBinOpMin => Update::Min { signed: true },
                LLVMAtomicRMWBinOpUMax => Update::Max { signed: false },
                LLVMAtomicRMWBinOpUMin => Update::Min { signed: false },
                _ => return None,
            }),
        };
        Some((operation, order(&[call!(core::LLVMGetOrdering(raw))])))
    }
}

/// The weakest order that is as strong as each of `orderings`.
fn order(orderings: &[Ordering]) -> Order {
    use Ordering::*;
    let has = |ordering| orderings.contains(&ordering);
    let sequential = has(LLVMAtomicOrderingSequentiallyConsistent);
    let both = sequential || has(LLVMAtomicOrderingAcquireRelease);
    Order {
        acquire: both || has(LLVMAtomicOrderingAcquire),
        release: both || has(LLVMAtomicOrderingRelease),
        sequential,
    }
}
