//! LLVM's optimiser moves the conversion out of `if x < 0.0 { 0.0 } else { x as f32 }`, and on the way
//! turns the comparison round, so that −0 gives +0. No upstream report is known.

use super::nan::is_arithmetic;
use crate::error::Result;
use crate::llvm::{Builder, Instruction, Module, Opcode, Type, Value};

/// Hides each conversion between floats from the users that inlining might make a choice.
pub fn fence(module: Module) {
    let converts =
        |it: &Instruction| matches!(it.opcode(), Opcode::LLVMFPExt | Opcode::LLVMFPTrunc);
    for conversion in Vec::from_iter(module.instructions().filter(converts)) {
        let ty = conversion.ty();
        let mut users = conversion
            .users()
            .into_iter()
            .filter_map(Value::as_instruction);
        let bits = ty.float_bits().filter(|&bits| matches!(bits, 32 | 64));
        let Some(bits) = bits.filter(|_| ty.lanes().is_none() && !users.all(is_arithmetic)) else {
            continue;
        };
        let name = format!("llvm.arithmetic.fence.f{bits}");
        let declare = || module.declare(&name, Type::function(ty, &[ty]));
        let fence = module.function(&name).unwrap_or_else(declare);
        let build = Builder::before(conversion);
        let fenced = build.call(fence, &[*build.copy(conversion)]);
        conversion.replace_with(fenced.value());
    }
}

/// Takes the fences away, and folds what they kept apart.
pub fn unfence(module: Module) -> Result<()> {
    for function in module.functions() {
        let is_fence = |it: &Instruction| it.intrinsic().as_deref() == Some("arithmetic");
        let fences = Vec::from_iter(function.instructions().filter(is_fence));
        fences.iter().for_each(|it| it.replace_with(it.operand(0)));
        if !fences.is_empty() {
            function.run_passes("instsimplify")?;
        }
    }
    Ok(())
}
