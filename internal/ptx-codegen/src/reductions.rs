//! Turns a relaxed `atom` whose result is unused into `red`, which sends nothing back.
//!
//! ptxas does so only in a kernel with no fence, since `red` acquires nothing through a later one. But
//! every panic has a fence, and no thread goes on from there.

use crate::assembly::Assembly;
use crate::llvm::{Attribute, Builder, Call, Effects, Module, Opcode, Type};
use crate::loops::never_returns;

const OPERATIONS: [&str; 6] = ["add", "and", "or", "xor", "min", "max"];

pub fn apply(module: Module) {
    for kernel in module.functions().into_iter().filter(|it| it.is_kernel()) {
        let mut instructions = kernel
            .instructions()
            .filter(|it| !never_returns(it.block()));
        let may_fence = |call: Call| match Assembly::of(call) {
            Some(assembly) => assembly.may_have(|it| matches!(it.opcode(), "fence" | "membar")),
            None => call.has(Attribute::Convergent),
        };
        if instructions
            .any(|it| it.opcode() == Opcode::LLVMFence || it.as_call().is_some_and(may_fence))
        {
            continue;
        }
        for call in kernel.calls().filter(|call| call.users().is_empty()) {
            if let Some(text) = reduction(call) {
                let arguments = call.arguments();
                let new = Builder::before(*call).assembly(
                    &text,
                    Effects::Memory,
                    Type::void(),
                    &arguments,
                );
                new.add(Attribute::Convergent);
                call.erase();
            }
        }
    }
}

/// The text of the `red` that does what the call does, with the same arguments.
fn reduction(call: Call) -> Option<String> {
    let atom = Assembly::of(call)?.only()?;
    let modifiers = atom.mnemonic.strip_prefix("atom.relaxed")?;
    let has_twin = atom.modifiers().any(|it| it == "global")
        && atom.modifiers().any(|it| OPERATIONS.contains(&it));
    let operands = Vec::from_iter(atom.operands.iter().map(ToString::to_string));
    (has_twin && operands == ["$0", "[$1]", "$2"])
        .then(|| format!("red.relaxed{modifiers} [$0], $1;"))
}
