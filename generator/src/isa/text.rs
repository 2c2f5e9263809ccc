//! PTX that holds one variant, for tools that want to assemble or disassemble it.

use ptx_schema::Target;
use ptx_schema::instruction::{Direction, Kind, Operand, Register, Variant};
use ptx_toolchain::CudaVersion;

/// The source line that the instruction is said to come from; all else comes from line 1.
pub const INSTRUCTION_LINE: usize = 2;

const FEWEST_REGISTERS: i64 = 24;

/// A module for `target` around the output of [`ptx_function`].
pub fn ptx_module(target: Target, functions: &str) -> String {
    let version = CudaVersion::PINNED.ptx();
    format!(
        ".version {version}\n.target {target}\n.address_size 64\n.file 1 \"variants\"\n{functions}\n"
    )
}

/// A function that takes the variant's sources and returns its destinations, all in 64-bit words.
///
/// ptxas knows nothing of such values, and passes them in registers.
pub fn ptx_function(variant: &Variant, function: &str) -> String {
    let name = |operand: usize, element: usize| format!("%o{operand}_{element}");
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let (mut taken, mut given) = (0, 0);
    for (index, operand) in variant.operands.iter().enumerate() {
        let (register, count) = operand.registers().unwrap_or((Register::B32, 0));
        let (ty, bytes) = (
            register.name(),
            if register == Register::B128 { 16 } else { 8 },
        );
        for held in (0..count).map(|element| name(index, element)) {
            before.push(format!(".reg .{ty} {held};"));
            let (from, to) = (format!("[sources+{taken}]"), format!("[results+{given}]"));
            // ptxas crashes on a parameter that is moved as `.b128`.
            let (load, store) = match register {
                Register::Pred => (
                    format!("ld.param.b32 %flag, {from}; setp.ne.b32 {held}, %flag, 0;"),
                    format!("selp.b32 %flag, 1, 0, {held}; st.param.b32 {to}, %flag;"),
                ),
                Register::B128 => (
                    format!(
                        "ld.param.b64 %low, {from}; ld.param.b64 %high, [sources+{}]; mov.b128 {held}, {{%low, %high}};",
                        taken + 8
                    ),
                    format!(
                        "mov.b128 {{%low, %high}}, {held}; st.param.b64 {to}, %low; st.param.b64 [results+{}], %high;",
                        given + 8
                    ),
                ),
                _ => (
                    format!("ld.param.{ty} {held}, {from};"),
                    format!("st.param.{ty} {to}, {held};"),
                ),
            };
            if operand.direction != Direction::Out {
                before.push(load);
                taken += bytes;
            }
            if operand.direction != Direction::In {
                after.push(store);
                given += bytes;
            }
        }
    }
    let (before, instruction, after) = (before.join("\n"), variant.example(name), after.join("\n"));
    if variant.mnemonic.needs_block_memory() {
        let after = after
            .replace("st.param", "st.global")
            .replace("results", "%to");
        return format!(
            ".visible .entry {function}(.param .u64 to) .minperctamemory 16\n{{\n.reg .b64 %to;\n\
             .loc 1 1 0\n{before}\nld.param.u64 %to, [to];\n.loc 1 {INSTRUCTION_LINE} 0\n{instruction}\n.loc 1 1 0\n{after}\nret;\n}}\n"
        );
    }
    if taken + given == 0 {
        // `exit` becomes something only in a kernel, and `setmaxnreg` only under a register limit.
        let counts_registers = |operand: &Operand| matches!(&operand.kind, Kind::Immediate(allowed) if allowed.ends()[0] == FEWEST_REGISTERS);
        let (limit, instruction) = match variant.operands.iter().any(counts_registers) {
            true => (
                format!(" .maxnreg {FEWEST_REGISTERS}"),
                variant.assembly(|_, _| FEWEST_REGISTERS.to_string()),
            ),
            false => (String::new(), instruction),
        };
        return format!(
            ".visible .entry {function}(){limit}\n{{\n.loc 1 1 0\n.loc 1 {INSTRUCTION_LINE} 0\n{instruction}\n.loc 1 1 0\nret;\n}}\n"
        );
    }
    let (taken, given) = (taken.max(8), given.max(8));
    format!(
        ".visible .func (.param .align 8 .b8 results[{given}]) {function}(.param .align 8 .b8 sources[{taken}])\n\
         {{\n.reg .b32 %flag;\n.reg .b64 %low, %high;\n\
         .loc 1 1 0\n{before}\n.loc 1 {INSTRUCTION_LINE} 0\n{instruction}\n.loc 1 1 0\n{after}\nret;\n}}\n"
    )
}
