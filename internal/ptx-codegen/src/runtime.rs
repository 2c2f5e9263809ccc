//! Calls `ptx-sys` for each operation that LLVM lowers inexactly, slowly or not at all.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::lines;
use crate::llvm::{Attribute, Builder, Call, Instruction, Module, Opcode};

/// Starts the name of each function that `ptx-sys` supplies to the code generator.
pub const RUNTIME_PREFIX: &str = "__ptx_runtime_";

/// From this size on, LLVM copies and fills one byte at a time.
pub const LARGE_COPY: u64 = 128;

/// The functions that [`insert_calls`] would call.
pub fn wanted(module: Module) -> HashSet<String> {
    (module.instructions().filter_map(operation))
        .map(|operation| format!("{RUNTIME_PREFIX}{}", operation.name))
        .collect()
}

pub fn insert_calls(module: Module, libraries: &[PathBuf]) -> Result<()> {
    for function in module.functions() {
        if function.name().starts_with(RUNTIME_PREFIX) {
            continue;
        }
        for old in function.instructions() {
            let Some(Operation { name, operands }) = operation(old) else {
                continue;
            };
            let callee = module.function(&format!("{RUNTIME_PREFIX}{name}"));
            let callee = callee.ok_or_else(|| Error::Unsupported {
                place: lines::place(old, libraries),
                what: format!("the GPU has no `{name}`, and ptx-sys supplies none"),
            })?;
            let new = Builder::before(old).call(callee, &old.operands()[..operands]);
            old.replace_with(new.value());
            callee.add(Attribute::AlwaysInline);
        }
    }
    Ok(())
}

/// A function of the runtime that does what an instruction does.
struct Operation {
    name: String,
    /// How many of the instruction's operands it takes.
    operands: usize,
}

fn operation(instruction: Instruction) -> Option<Operation> {
    let named = |name, operands| Some(Operation { name, operands });
    let wide_cast = |cast: &str| {
        let (from, to) = (instruction.operand(0).ty(), instruction.ty());
        let is_wide = [from, to].iter().any(|ty| ty.integer_bits() == Some(128));
        is_wide.then(|| named(format!("{cast}_{from}_{to}"), 1))?
    };
    match instruction.opcode() {
        Opcode::LLVMFRem => named(format!("frem_{}", instruction.ty()), 2),
        Opcode::LLVMFPToUI => wide_cast("fptoui"),
        Opcode::LLVMFPToSI => wide_cast("fptosi"),
        Opcode::LLVMUIToFP => wide_cast("uitofp"),
        Opcode::LLVMSIToFP => wide_cast("sitofp"),
        _ => {
            let call = instruction.as_call()?;
            match call.function()?.name().as_str() {
                name if name.starts_with("llvm.fptoui.sat.") => wide_cast("fptoui"),
                name if name.starts_with("llvm.fptosi.sat.") => wide_cast("fptosi"),
                "llvm.memcpy.p0.p0.i64" => named(format!("memcpy_{}", word(call, 2)?), 3),
                "llvm.memset.p0.i64" => named(format!("memset_{}", word(call, 1)?), 3),
                _ => None,
            }
        }
    }
}

/// The widest word by which a large copy or fill can go, if that beats LLVM's bytes.
fn word(call: Call, pointers: u32) -> Option<u64> {
    let (size, is_volatile) = (
        call.operand(2).as_u64(),
        call.operand(3).as_u64() != Some(0),
    );
    if is_volatile || size.is_some_and(|size| size < LARGE_COPY) {
        return None;
    }
    let alignment = |index| {
        call.argument_attribute(index, Attribute::Align)
            .unwrap_or(1)
    };
    Some((0..pointers).map(alignment).min()?.min(16)).filter(|&word| word > 1)
}
