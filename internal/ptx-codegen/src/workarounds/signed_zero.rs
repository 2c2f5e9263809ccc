//! LLVM turns `if x < 0.0 { x } else { 0.0 }` into `min`, as if it did not matter which zero that
//! gives. PTX's `min` takes −0 for the lesser. No upstream report is known.

use llvm_sys::LLVMRealPredicate::*;

use super::opaque;
use crate::llvm::{Builder, Instruction, Opcode, Type, Value};

/// Keeps the backend from matching the arms of a choice with the operands of its comparison.
pub fn hide_comparison(select: Instruction) -> Option<()> {
    (select.opcode() == Opcode::LLVMSelect).then_some(())?;
    let test = select.operand(0).as_instruction()?;
    let relation = test.float_comparison()?;
    let ([x, y], arms) = (
        [0, 1].map(|i| test.operand(i)),
        [1, 2].map(|i| before_conversion(select.operand(i))),
    );
    let is_zero = |value: Value| value.as_f64() == Some(0.0);
    let is_arm = |value| {
        arms.contains(&before_conversion(value)) || is_zero(value) && arms.into_iter().any(is_zero)
    };
    let may_be_zero = |value: Value| value.as_f64().is_none_or(|number| number == 0.0);
    let bits = x.ty().float_bits().filter(|&bits| bits <= 64)?;

    // `if x > 0.0 { x } else { 0.0 }` is common, and `max` gives +0 for either zero as it does.
    let is_plus_zero = |value: Value| value.as_f64().map(f64::to_bits) == Some(0);
    let is_maximum = match relation {
        LLVMRealOGT => arms[0] == before_conversion(x) && is_plus_zero(arms[1]),
        LLVMRealULE => arms[1] == before_conversion(x) && is_plus_zero(arms[0]),
        _ => false,
    };
    if is_arm(x) && is_arm(y) && may_be_zero(x) && may_be_zero(y) && !is_maximum {
        let (build, integer) = (
            Builder::before(select),
            x.ty().with_scalar(Type::integer(bits)),
        );
        let hidden = opaque(&build, build.cast(Opcode::LLVMBitCast, x, integer));
        let hidden = build.cast(Opcode::LLVMBitCast, hidden, x.ty());
        select.set_operand(0, build.compare_floats(relation, hidden, y));
    }
    Some(())
}

/// LLVM looks through a change of width as it matches.
fn before_conversion(value: Value) -> Value {
    match value.as_instruction().map(Instruction::opcode) {
        Some(Opcode::LLVMFPExt | Opcode::LLVMFPTrunc) => before_conversion(value.operand(0)),
        _ => value,
    }
}
