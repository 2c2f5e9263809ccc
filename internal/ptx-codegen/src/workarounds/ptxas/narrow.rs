//! ptxas 13.0, and so driver 580, gets some 16-bit arithmetic wrong.
//!
//! - It negates in 32 bits and forgets to cut the result down, so whatever reads `-i16::MIN` or
//!   `i16::MIN.abs()` next sees 32768 (llvm/llvm-project#160482). A subtraction becomes such a
//!   negation wherever ptxas finds that its first operand is zero.
//! - On sm_90 it makes a minimum or maximum an instruction for pairs. If the result is compared with
//!   an operand, it takes the answer from that instruction, where the unused half has a say.
//!
//! Written in 32 bits, with the narrowing stated, the same work is compiled correctly.

use ptx_text::{Constant, Instruction, Operand};

/// The instructions that never reach ptxas as they are.
const WIDENED: [&str; 8] = [
    "neg.s16", "abs.s16", "sub.s16", "sub.u16", "min.s16", "min.u16", "max.s16", "max.u16",
];

pub fn widened(instruction: &Instruction) -> Option<String> {
    if !WIDENED.contains(&instruction.mnemonic.as_str()) {
        return None;
    }
    let (result, sources) = instruction.operands.split_first()?;
    let opcode = instruction.opcode();
    let ty = instruction.modifiers().next()?;
    let sign = &ty[..1];
    // A difference does not depend on the upper halves, and zeros cost the least.
    let extension = if matches!(opcode, "neg" | "sub") {
        "u"
    } else {
        sign
    };
    let mut text = ".reg .b32 $a, $b;".to_owned();
    let wide = ["$a", "$b"].get(..sources.len())?;
    for (wide, source) in wide.iter().zip(sources) {
        text += &match (source, extension) {
            (Operand::Constant(Constant::Int(n)), "u") => format!("mov.b32 {wide}, {};", *n as u16),
            (Operand::Constant(Constant::Int(n)), _) => format!("mov.b32 {wide}, {};", *n as i16),
            _ => format!("cvt.{extension}32.{extension}16 {wide}, {source};"),
        };
    }
    let (wide, guard) = (wide.join(", "), super::guard(instruction, false));
    Some(format!(
        "{text} {opcode}.{sign}32 $a, {wide}; {guard} cvt.u16.u32 {result}, $a;"
    ))
}
