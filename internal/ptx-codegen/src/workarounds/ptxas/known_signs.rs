//! ptxas 13.0 folds code on two wrong beliefs about the sign of an integer.
//!
//! - That `abs` is never negative, so that `i32::MIN.wrapping_abs() < 0` is false.
//! - That `shr.s32` brings in zeros, if an `or` with a constant has set the sign bit:
//!   <https://github.com/SemiAnalysisAI/FuzzX>, `m010-shr-s32-range-fold`.
//!
//! The forms that it gets right take one instruction more, so they are used only where needed.

use std::collections::HashSet;

use ptx_text::{Constant, Function, Instruction, Operand};

/// The registers of a function that these beliefs may touch. Scopes are ignored, which only adds.
#[derive(Default)]
pub struct Registers {
    /// An instruction goes by their sign.
    tested: HashSet<String>,
    /// An `or` may have made them negative.
    negative: HashSet<String>,
}

impl Registers {
    pub fn of(function: &Function) -> Self {
        let instructions: Vec<_> = function.instructions().collect();
        let mut found = Registers::default();
        if instructions.iter().any(|i| is_wide_abs(i)) {
            let tested = instructions
                .iter()
                .filter(|i| tests_sign(i))
                .flat_map(|i| sources(i));
            found.tested = closure(tested, &instructions, |i, known| {
                let passes_on = matches!(i.opcode(), "mov" | "neg" | "selp");
                let is_reached = passes_on && results(i).iter().any(|name| known.contains(*name));
                if is_reached { sources(i) } else { Vec::new() }
            });
        }
        let negative = instructions
            .iter()
            .filter(|i| sets_sign(i))
            .flat_map(|i| results(i));
        found.negative = closure(negative, &instructions, |i, known| {
            let passes_on = matches!(i.opcode(), "mov" | "selp" | "and" | "or" | "xor");
            let is_reached = passes_on && sources(i).iter().any(|name| known.contains(*name));
            if is_reached { results(i) } else { Vec::new() }
        });
        found
    }

    pub fn disguised(&self, instruction: &Instruction) -> Option<String> {
        let guard = || super::guard(instruction, false);
        match &instruction.operands[..] {
            [Operand::Name(result), x]
                if is_wide_abs(instruction) && self.tested.contains(result) =>
            {
                let (ty, guard) = (instruction.modifiers().next()?, guard());
                Some(format!(
                    ".reg .{ty} $a; neg.{ty} $a, {x}; {guard} max.{ty} {result}, $a, {x};"
                ))
            }
            [
                result,
                Operand::Name(x),
                Operand::Constant(Constant::Int(by @ 1..32)),
            ] if instruction.mnemonic == "shr.s32" && self.negative.contains(x) => Some(format!(
                "{} bfe.s32 {result}, {x}, {by}, {};",
                guard(),
                32 - by
            )),
            _ => None,
        }
    }
}

/// `start`, and whatever `step` adds to it, again and again.
fn closure<'a>(
    start: impl Iterator<Item = &'a str>,
    instructions: &[&'a Instruction],
    step: impl Fn(&'a Instruction, &HashSet<String>) -> Vec<&'a str>,
) -> HashSet<String> {
    let mut known: HashSet<_> = start.map(str::to_owned).collect();
    let mut count = 0;
    while known.len() > count {
        count = known.len();
        for instruction in instructions {
            known.extend(step(instruction, &known).into_iter().map(str::to_owned));
        }
    }
    known
}

fn results(instruction: &Instruction) -> Vec<&str> {
    instruction
        .operands
        .iter()
        .take(1)
        .flat_map(Operand::names)
        .collect()
}

fn sources(instruction: &Instruction) -> Vec<&str> {
    instruction
        .operands
        .iter()
        .skip(1)
        .flat_map(Operand::names)
        .collect()
}

fn is_wide_abs(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic.as_str(), "abs.s32" | "abs.s64")
}

fn constants(instruction: &Instruction) -> impl Iterator<Item = i64> {
    instruction
        .operands
        .iter()
        .filter_map(|operand| match operand {
            Operand::Constant(Constant::Int(number)) => Some(*number),
            _ => None,
        })
}

fn tests_sign(instruction: &Instruction) -> bool {
    let is_signed = || instruction.modifiers().any(|m| matches!(m, "s32" | "s64"));
    match instruction.opcode() {
        // ptxas may find that a register holds zero.
        "setp" | "set" => is_signed() && constants(instruction).all(|number| number <= 0),
        "slct" | "div" | "rem" => is_signed(),
        _ => false,
    }
}

fn sets_sign(instruction: &Instruction) -> bool {
    instruction.mnemonic == "or.b32" && constants(instruction).any(|number| (number as i32) < 0)
}
