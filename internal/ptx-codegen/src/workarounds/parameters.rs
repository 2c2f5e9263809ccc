//! LLVM reads parameters and results with ordinary loads, and merges those with their users.
//!
//! - A choice between two becomes a load from a chosen address. That is invalid outside a kernel,
//!   and a GPU gives garbage.
//! - A sign extension becomes `ld.param.s8` into 16 bits, which ptxas 13.0 gets wrong.
//!
//! No upstream report is known.

use super::opaque;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Effects, Function, Instruction, Type, Value};

/// Puts a `mov` between each such load and its users.
pub fn hide_loads(function: Function) {
    let Some(first) = function.instructions().next() else {
        return;
    };
    let instructions: Vec<_> = function.instructions().collect();
    // A kernel's parameters do have addresses, and LLVM learns from them which pointers are global.
    let is_at_risk = |value: Value| !function.is_kernel() || value.ty().integer_bits() == Some(8);
    for (index, parameter) in (0..).zip(function.parameters()) {
        if is_at_risk(parameter) && !function.is_by_value(index) {
            hide(parameter, first);
        }
    }
    for pair in instructions.windows(2) {
        let is_field = pair[0].opcode() == LLVMExtractValue;
        if is_field && is_loaded(pair[0].operand(0), is_at_risk(*pair[0])) {
            hide(*pair[0], pair[1]);
        }
    }
}

/// Whether an aggregate is, or is part of, a call's result or a parameter that counts.
fn is_loaded(aggregate: Value, parameters_count: bool) -> bool {
    match (aggregate.as_instruction(), aggregate.as_call()) {
        (Some(source), Some(call)) => source.intrinsic().is_none() && !call.callee().is_assembly(),
        (Some(source), None) => {
            source.opcode() == LLVMExtractValue && is_loaded(source.operand(0), parameters_count)
        }
        (None, _) => parameters_count,
    }
}

fn hide(value: Value, next: Instruction) -> Option<()> {
    let (ty, users) = (value.ty(), value.users());
    users.first()?;
    let build = Builder::before(next);
    let hidden = if ty.is_pointer() {
        build
            .assembly("mov.b64 $0, $1;", Effects::None, ty, &[value])
            .value()
    } else if let Some(bits) = ty.float_bits().filter(|&bits| bits <= 64) {
        let integer = build.cast(LLVMBitCast, value, ty.with_scalar(Type::integer(bits)));
        build.cast(LLVMBitCast, opaque(&build, integer), ty)
    } else {
        let hidden = |value, bits| {
            let register = build.resize(value, ty.with_scalar(Type::integer(bits)));
            build.resize(opaque(&build, register), ty)
        };
        match ty.integer_bits()? {
            ..=32 => hidden(value, 32),
            33..=64 => hidden(value, 64),
            65..=128 => {
                let shifted = |opcode, x| build.binary(opcode, x, Value::integer(ty, 64));
                let high = shifted(LLVMShl, hidden(shifted(LLVMLShr, value), 64));
                build.binary(LLVMOr, hidden(value, 64), high)
            }
            _ => return None,
        }
    };
    for user in users.into_iter().filter_map(Value::as_instruction) {
        for (index, _) in (0..)
            .zip(user.operands())
            .filter(|&(_, operand)| operand == value)
        {
            user.set_operand(index, hidden);
        }
    }
    Some(())
}
