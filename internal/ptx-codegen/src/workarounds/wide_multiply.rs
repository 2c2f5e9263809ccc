//! LLVM widens `x << 31` by multiplying with 2³¹, which `mul.wide.s32` takes for −2³¹. It does so
//! only for a shift that is marked as free of signed overflow, at 16 bits as at 32.
//!
//! <https://github.com/llvm/llvm-project/pull/200924>

use crate::llvm::{Instruction, Opcode, call};

/// Takes the mark off each shift that may reach the sign bit, and each product that may become one.
pub fn forget_no_overflow(instruction: Instruction) {
    let opcode = instruction.opcode();
    if !matches!(opcode, Opcode::LLVMShl | Opcode::LLVMMul) {
        return;
    }
    let Some(bits @ ..=32) = instruction.ty().integer_bits() else {
        return;
    };
    let (top, right) = (u64::from(bits - 1), instruction.operand(1).as_u64());
    let is_at_risk = match opcode {
        Opcode::LLVMShl => right.is_none_or(|amount| amount >= top),
        _ => right == Some(1 << top),
    };
    if is_at_risk {
        // SAFETY: shifts and products have this flag.
        unsafe { call!(core::LLVMSetNSW(instruction.raw(), 0)) }
    }
}
