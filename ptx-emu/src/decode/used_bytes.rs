//! Finds the bytes of a load that the program does not use.
//!
//! LLVM merges loads of neighbouring fields, and loads any field between or after them too. Another
//! thread may be writing that one. LLVM says so in a pragma only from PTX 8.3 on.

use crate::program::{Action, AluClass, Op, Reg, Space};

/// The bytes of `reg` that can change what `op` does.
fn demanded(op: &Op, reg: Reg, is_read: &impl Fn(Reg) -> bool, constants: &[u64]) -> u32 {
    match &op.action {
        Action::Unpack { parts, bits, .. } => {
            let live = (0..).zip(parts).filter(|(_, part)| is_read(**part));
            live.fold(0, |bytes, (index, _)| {
                bytes | ((1 << (bits / 8)) - 1) << (index * bits / 8)
            })
        }
        // These only move bits about, so trying each byte both ways is exact.
        Action::Alu(alu)
            if matches!(
                alu.class,
                AluClass::Bits | AluClass::Convert | AluClass::And
            ) && alu.sources[0] == reg
                && alu.sources[1..].iter().all(|other| other.is_constant()) =>
        {
            let result = |value: u64| {
                let others = alu.sources[1..]
                    .iter()
                    .map(|other| constants[other.index()]);
                alu.function
                    .apply(&Vec::from_iter([value].into_iter().chain(others)))
            };
            (0..8).fold(0, |bytes, byte| {
                bytes | u32::from(result(0xFF << (8 * byte)) != result(0)) << byte
            })
        }
        _ => 0xFF,
    }
}

/// `unknown` are the constants that a launch fills from its parameters.
pub(super) fn infer(ops: &mut [Op], virtuals: usize, constants: &[u64], unknown: &[Reg]) {
    let mut readers = vec![Vec::new(); virtuals];
    for (at, op) in ops.iter().enumerate() {
        op.inputs()
            .filter_map(Reg::virtual_index)
            .for_each(|index| readers[index].push(at));
    }
    let is_read = |reg: Reg| !readers[reg.index()].is_empty();
    for at in 0..ops.len() {
        let Action::Load(load) = &ops[at].action else {
            continue;
        };
        let (access, element) = (load.access, u32::from(load.access.element));
        let is_shared = matches!(
            access.space,
            Space::Generic | Space::Global | Space::Shared | Space::Cluster
        );
        // A scalar with one use was not merged from several.
        let is_merged = load.values.len() > 1 || readers[load.values[0].index()].len() > 1;
        if !is_shared
            || !is_merged
            || access.signed
            || access.order.scope.is_some()
            || load.used.is_some()
        {
            continue;
        }
        let used = (0..).zip(&load.values).fold(0, |used, (index, &reg)| {
            let bytes = readers[reg.index()]
                .iter()
                .map(|&reader| &ops[reader])
                .map(
                    |op| match op.reads.iter().any(|read| unknown.contains(read)) {
                        true => 0xFF,
                        false => demanded(op, reg, &is_read, constants),
                    },
                );
            used | (bytes.fold(0, |all, bytes| all | bytes) & ((1 << element) - 1))
                << (index * element)
        });
        if let Action::Load(load) = &mut ops[at].action {
            load.used =
                Some(used).filter(|&used| used != 0 && used.count_ones() as usize != access.size());
        }
    }
}
