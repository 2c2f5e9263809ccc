//! Faults of ptxas that any PTX can reach, whether it came from Rust, from `ptx!` or from a shim.
//!
//! They are worked around in the linked module, and always: the driver has a ptxas of its own.

mod complement;
mod known_signs;
mod mixed_comparisons;
mod narrow;
mod negative_zero;
mod registers;
mod remote_atomics;

use ptx_text::{Instruction, Module, Statement};

/// Replaces each instruction that some ptxas miscompiles by a sequence that all get right.
pub fn work_around_ptxas(module: &mut Module) {
    let remote_atomics = remote_atomics::Reach::of(module);
    for function in module.functions_mut() {
        let code: Vec<_> = function.instructions().collect();
        let signs = known_signs::KnownSigns::of(&code);
        let complements = complement::Complements::of(&code);
        let comparisons = mixed_comparisons::SignedPairs::of(&code);
        let zeros = negative_zero::NegativeZeros::of(&code);
        let replacement = |instruction: &Instruction| {
            narrow::widened(instruction)
                .or_else(|| signs.disguised(instruction))
                .or_else(|| complements.subtracted(instruction))
                .or_else(|| comparisons.made_signed(instruction))
                .or_else(|| zeros.chosen_as_bits(instruction))
                .or_else(|| remote_atomics.looped(instruction))
        };
        if let Some(body) = &mut function.body {
            replace(body, &replacement);
        }
    }
}

/// `replacement` gives the statements of a scope, whose own names start with `$`.
fn replace(scope: &mut [Statement], replacement: &impl Fn(&Instruction) -> Option<String>) {
    for statement in scope {
        match statement {
            Statement::Block(inner) => replace(inner, replacement),
            Statement::Instruction(instruction) => {
                if let Some(text) = replacement(instruction) {
                    let block = Statement::parse_block(&format!("{{ {text} }}"));
                    *statement = block.expect("a replacement is PTX");
                }
            }
            _ => {}
        }
    }
}

/// `@p`, or nothing.
fn guard(instruction: &Instruction, inverted: bool) -> String {
    let guard = instruction.guard.iter().map(|guard| {
        let not = if guard.negated != inverted { "!" } else { "" };
        format!("@{not}{}", guard.predicate)
    });
    guard.collect()
}
