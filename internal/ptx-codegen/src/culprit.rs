//! Finds the Rust line behind an error of LLVM's backend, whose messages name none.
//!
//! The backend is given each kind of instruction by itself, and then each function, until it fails.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::error::Result;
use crate::lines;
use crate::llvm::{Builder, Instruction, Linkage, Machine, Module, Opcode, Type, Value};

/// Calls `suspect` with a place before each trial. If this fails, the last place is to blame.
pub fn try_parts(
    module: Module,
    machine: &Machine,
    libraries: &[PathBuf],
    mut suspect: impl FnMut(String),
) -> Result<()> {
    let mut tried = HashSet::new();
    for instruction in module.instructions().filter(|&i| can_stand_alone(i)) {
        let kind: Vec<_> = (instruction.operands().into_iter())
            .map(|operand| (operand.ty(), is_immediate(operand).then_some(operand)))
            .collect();
        if tried.insert((instruction.opcode() as u32, instruction.ty(), kind)) {
            suspect(lines::place(instruction, libraries));
            machine.emit_ptx(alone(module, instruction))?;
        }
    }
    for (index, function) in module.functions().into_iter().enumerate() {
        if function.is_declaration() {
            continue;
        }
        suspect(lines::place_of_function(function, libraries));
        let copy = module.duplicate();
        for (other, function) in copy.functions().into_iter().enumerate() {
            if other != index && !function.is_declaration() {
                // The backend skips these.
                function.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
            }
        }
        machine.emit_ptx(copy)?;
    }
    Ok(())
}

fn can_stand_alone(instruction: Instruction) -> bool {
    use Opcode::*;
    let takes_values = instruction
        .operands()
        .iter()
        .all(|operand| operand.ty().is_sized());
    takes_values && !matches!(instruction.opcode(), LLVMPHI | LLVMRet | LLVMUnreachable)
}

/// Whether an operand has to stay what it is.
fn is_immediate(operand: Value) -> bool {
    match operand.as_function() {
        Some(function) => function.is_llvms(),
        None => operand.as_u64().is_some() || operand.is_assembly(),
    }
}

/// A module with one function, which takes the operands of `original` and returns its result.
fn alone(module: Module, original: Instruction) -> Module {
    let trial = module.empty_like();
    let types: Vec<_> = original.operands().into_iter().map(Value::ty).collect();
    let function = trial.declare("trial", Type::function(original.ty(), &types));
    let build = Builder::at_end(function.add_block());
    let copy = build.copy(original);
    copy.set_location(None);
    for ((index, operand), parameter) in (0..).zip(original.operands()).zip(function.parameters()) {
        match operand.as_function() {
            _ if !is_immediate(operand) => copy.set_operand(index, parameter),
            Some(intrinsic) => {
                let declared = trial.declare(&intrinsic.name(), intrinsic.value_type());
                copy.set_operand(index, declared.value());
            }
            None => {}
        }
    }
    build.ret(Some(*copy).filter(|copy| copy.ty() != Type::void()));
    trial
}
