//! LLVM drops the guard of `if by < 64 { x >> by } else { 0 }`, because PTX's shifts clamp their
//! amount. But they read only its low 32 bits.
//!
//! <https://github.com/llvm/llvm-project/pull/201165>

use super::opaque;
use crate::llvm::{Builder, Instruction, Opcode, Type, Value};

/// How far back an amount is followed. Past that, it counts as wide.
const DEPTH: u32 = 6;

/// Keeps the backend from matching a shift's amount with a guard on a wider number.
pub fn hide_amount(shift: Instruction) {
    let index = match shift.opcode() {
        // The backend turns an arithmetic shift or a rotation into a logical shift where it can.
        Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr => 1,
        Opcode::LLVMCall if matches!(shift.intrinsic().as_deref(), Some("fshl" | "fshr")) => 2,
        _ => return,
    };
    let amount = shift.operand(index);
    if may_come_from_wide(amount, DEPTH) {
        let (build, ty) = (Builder::before(shift), amount.ty());
        let low = build.resize(amount, ty.with_scalar(Type::integer(32)));
        shift.set_operand(index, build.resize(opaque(&build, low), ty));
    }
}

/// Whether the backend might find `value` to be a number of over 32 bits, or a part of one.
fn may_come_from_wide(value: Value, depth: u32) -> bool {
    let is_wide = !value.is_constant() && value.ty().integer_bits() > Some(32);
    let Some(instruction) = value.as_instruction() else {
        return is_wide;
    };
    let from_operands = || {
        let mut operands = value.operands().into_iter();
        depth == 0 || operands.any(|operand| may_come_from_wide(operand, depth - 1))
    };
    match instruction.opcode() {
        Opcode::LLVMZExt => from_operands(),
        Opcode::LLVMLoad => is_wide,
        Opcode::LLVMCall if instruction.intrinsic().is_none() => is_wide,
        _ => is_wide || from_operands(),
    }
}
