//! Turns a relaxed `atom` whose result is unused into `red`, which sends nothing back.
//!
//! ptxas does so only in a kernel with no fence, since `red` acquires nothing through a later one. But
//! every panic has a fence, and no thread goes on from there.

use crate::llvm::{Attribute, Builder, Call, Effects, Module, Opcode, Type};
use crate::loops::never_returns;

const OPERATIONS: [&str; 6] = [".add.", ".and.", ".or.", ".xor.", ".min.", ".max."];

pub fn apply(module: Module) {
    for kernel in module.functions().into_iter().filter(|it| it.is_kernel()) {
        let mut instructions = kernel
            .instructions()
            .filter(|it| !never_returns(it.block()));
        let may_fence = |call: Call| match call.assembly_text() {
            Some(text) => text.contains("fence") || text.contains("membar"),
            None => call.has(Attribute::Convergent),
        };
        if instructions
            .any(|it| it.opcode() == Opcode::LLVMFence || it.as_call().is_some_and(may_fence))
        {
            continue;
        }
        for call in kernel.calls().filter(|call| call.users().is_empty()) {
            if let Some(text) = call.assembly_text().and_then(|text| reduction(&text)) {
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

fn reduction(text: &str) -> Option<String> {
    let (modifiers, operands) = text.strip_prefix("atom.relaxed")?.split_once(' ')?;
    let has_twin =
        modifiers.contains(".global.") && OPERATIONS.iter().any(|it| modifiers.contains(it));
    (has_twin && operands.starts_with("${0}, [${1}], ${2};") && text.matches(';').count() == 1)
        .then(|| format!("red.relaxed{modifiers} [$0], $1;"))
}
