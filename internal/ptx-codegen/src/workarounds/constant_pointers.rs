//! A pointer that is computed from a constant alone, as into a table, gets no state space. If it is
//! then chosen against one that has a space, LLVM leaves a null operand and crashes:
//! <https://github.com/llvm/llvm-project/issues/171890>

use std::collections::{HashMap, HashSet};

use crate::llvm::{Builder, Function, Instruction, Opcode, Space, Value};

/// Freezes each such pointer where it meets another, which makes it a plain generic one.
pub fn hide(function: Function) {
    let derived = Vec::from_iter(function.instructions().filter(|&it| is_derived(it)));
    let spaceless = spaceless(&derived);
    let mut frozen = HashMap::new();
    for &user in derived.iter().filter(|&&it| !spaceless.contains(&*it)) {
        for (index, pointer) in (0..).zip(user.operands()) {
            if !spaceless.contains(&pointer) {
                continue;
            }
            let next = match user.as_phi() {
                Some(phi) => phi.incoming()[index as usize].1.terminator(),
                None => user,
            };
            // Two edges from one block must bring the same value.
            let hidden = frozen.entry((pointer, *next));
            let hidden = hidden.or_insert_with(|| *Builder::before(next).freeze(pointer));
            user.set_operand(index, *hidden);
        }
    }
}

/// Whether LLVM infers its state space from those of its operands.
fn is_derived(instruction: Instruction) -> bool {
    use Opcode::{LLVMGetElementPtr, LLVMPHI, LLVMSelect};
    instruction.ty().points_into(Space::Generic)
        && (matches!(
            instruction.opcode(),
            LLVMGetElementPtr | LLVMPHI | LLVMSelect
        ) || instruction.intrinsic().as_deref() == Some("ptrmask"))
}

/// Those of `derived` that come of nothing but generic constants.
fn spaceless(derived: &[Instruction]) -> HashSet<Value> {
    let mut spaceless: HashSet<_> = HashSet::from_iter(derived.iter().map(|it| it.value()));
    let is_source = |operand: Value| match operand.is_constant() {
        true => operand.is_cast_from_a_space(),
        false => operand.ty().is_pointer() && !spaceless.contains(&operand),
    };
    let has_source = |it: &Value| it.operands().into_iter().any(is_source);
    let mut pending = Vec::from_iter(derived.iter().map(|it| it.value()).filter(has_source));
    while let Some(value) = pending.pop() {
        if spaceless.remove(&value) {
            pending.extend(value.users());
        }
    }
    spaceless
}
