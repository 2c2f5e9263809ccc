//! On another block's shared memory, ptxas 13.0 makes a plain load and store of a 64-bit `atom` or
//! `red` with `and`, `or`, `xor`, `min` or `max`, and of an `add` of `f16x2` or `bf16x2`, whose halves
//! it also adds as one integer. `tests/validate/reproductions/remote_atomics.cu` shows it.
//!
//! So such an instruction first looks at its address, and in another block is a loop of `atom.cas`.

use std::collections::HashSet;

use ptx_text::{Instruction, Module, Operand, Space, Statement};

/// The modifiers that the loop's `atom.cas` takes over.
const ORDERINGS_AND_SCOPES: [&str; 8] = [
    "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys",
];

/// Which addresses of a module may lie in another block.
pub struct Reach {
    /// Whether a generic one may. Only `mapa` and `cvta.shared::cluster` give such an address.
    generic: bool,
    /// These lie in the block itself.
    variables: HashSet<String>,
}

impl Reach {
    pub fn of(module: &Module) -> Self {
        let mut reach = Reach {
            generic: false,
            variables: module.variables().map(|v| v.name.clone()).collect(),
        };
        for statement in module.functions().flat_map(|f| f.statements()) {
            match statement {
                Statement::Variable(variable) if variable.space == Space::Shared => {
                    reach.variables.insert(variable.name.clone());
                }
                Statement::Instruction(instruction) => {
                    let mnemonic = &instruction.mnemonic;
                    reach.generic |= mnemonic.starts_with("cvta.shared::cluster")
                        || instruction.opcode() == "mapa";
                }
                _ => {}
            }
        }
        reach
    }

    pub fn looped(&self, instruction: &Instruction) -> Option<String> {
        let (result, address, operand) = match (instruction.opcode(), &instruction.operands[..]) {
            ("atom", [result, address, operand]) => (Some(result), address, operand),
            ("red", [address, operand]) => (None, address, operand),
            _ => return None,
        };
        let Operand::Address(place) = address else {
            return None;
        };
        let base = place
            .base
            .as_ref()
            .filter(|base| !self.variables.contains(*base))?;

        let (kept, rest): (Vec<_>, Vec<_>) =
            (instruction.modifiers()).partition(|m| ORDERINGS_AND_SCOPES.contains(m));
        let (spaces, mut rest): (Vec<_>, Vec<_>) =
            rest.iter().partition(|&&m| m == "shared::cluster");
        rest.retain(|&m: &&str| m != "noftz");
        // PTX takes the modifiers in any order.
        let is_type = |m: &&str| m.ends_with("64") || m.ends_with("x2");
        rest.sort_by_key(is_type);
        let (operation, bits) = match rest[..] {
            [operation @ ("and" | "or" | "xor" | "min" | "max"), ty] if ty.ends_with("64") => {
                (format!("{operation}.{ty}"), 64)
            }
            ["add", ty @ ("f16x2" | "bf16x2")] => (format!("add.rn.{ty}"), 32),
            _ => return None,
        };
        let spaces: Vec<&str> = spaces;
        let is_remote = match spaces[..] {
            [] if !self.generic => return None,
            [] => format!(
                "isspacep.shared::cluster $remote, {base};
                isspacep.shared::cta $p, {base};
                xor.pred $remote, $remote, $p;"
            ),
            _ => format!(
                "cvt.u32.u32 $rank, {base};
                getctarank.shared::cluster.u32 $rank, $rank;
                mov.u32 $own, %cluster_ctarank;
                setp.ne.u32 $remote, $rank, $own;"
            ),
        };
        let modifiers: String = kept
            .iter()
            .chain(&spaces)
            .map(|m| format!(".{m}"))
            .collect();
        let skip = instruction
            .guard
            .as_ref()
            .map(|_| super::guard(instruction, true) + " bra $done;");
        let result = result.filter(|result| **result != Operand::Sink);
        let result = result.map(|result| format!("mov.b{bits} {result}, $old;"));
        let own = Instruction {
            guard: None,
            ..instruction.clone()
        };
        Some(format!(
            ".reg .pred $remote, $p;
            .reg .b32 $rank, $own;
            .reg .b{bits} $operand, $old, $guess, $new;
            {skip}
            {is_remote}
            @$remote bra $start;
            {own}
            bra $done;
            $start:
            mov.b{bits} $operand, {operand};
            mov.b{bits} $old, 0;
            $again:
            mov.b{bits} $guess, $old;
            {operation} $new, $guess, $operand;
            atom{modifiers}.cas.b{bits} $old, {address}, $guess, $new;
            setp.ne.b{bits} $p, $old, $guess;
            @$p bra $again;
            {result}
            $done:",
            skip = skip.unwrap_or_default(),
            result = result.unwrap_or_default(),
        ))
    }
}
