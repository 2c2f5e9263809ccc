//! A register that only one path sets, such as an enum's spare bytes, has one definition. ptxas 13.0
//! may take it for the same computation on another path, and read it before that has run. No upstream
//! report is known.

use crate::llvm::{Instruction, Phi, Value};

/// Gives `phi` zero on the paths where it has no value, if another block may repeat what the rest bring.
pub fn define(phi: Phi) {
    let values = phi.operands();
    let mut computed = values.iter().filter_map(|value| value.as_instruction());
    if !values.iter().any(|value| value.is_undefined()) || !computed.any(may_be_repeated) {
        return;
    }
    for (index, _) in (0..).zip(&values).filter(|(_, it)| it.is_undefined()) {
        phi.set_operand(index, Value::zero(phi.ty()));
    }
}

/// Different instructions may become the same PTX, so it is enough that they share an operand.
fn may_be_repeated(instruction: Instruction) -> bool {
    let operands = instruction.operands().into_iter();
    let users = operands
        .filter(|it| !it.is_constant())
        .flat_map(Value::users);
    let mut users = users.filter_map(Value::as_instruction);
    instruction.as_phi().is_none() && users.any(|user| user.block() != instruction.block())
}
