//! Estimates what calls take of a GPU's stack, which only ptxas knows exactly.

use crate::program::{Action, Callee, Op, Program};

const RETURN_ADDRESS_BYTES: u32 = 8;

/// What a function saves in order to call others: its return address, and the most registers that
/// are live across one call. `live` is for each block, and `widths` for each virtual register.
pub(super) fn saved_bytes(blocks: &[&[Op]], live: &[Vec<usize>], widths: &[u8]) -> u32 {
    let calls = |block: &[Op]| matches!(block.last(), Some(Op { action: Action::Call(call), .. }) if call.returns);
    let after_calls = blocks
        .iter()
        .zip(&live[1..])
        .filter(|(block, _)| calls(block));
    let bytes =
        after_calls.map(|(_, live)| live.iter().map(|&index| u32::from(widths[index])).sum());
    bytes
        .max()
        .map_or(0, |most: u32| most + RETURN_ADDRESS_BYTES)
}

/// The stack of the deepest chain of calls in which no function comes twice. `address_taken` are the
/// functions that a call through a pointer may reach.
pub(super) fn static_need(program: &Program, address_taken: &[usize]) -> u32 {
    let mut callees = vec![Vec::new(); program.functions.len()];
    for op in &program.ops {
        if let Action::Call(call) = &op.action {
            match call.callee {
                Callee::Function(callee) => callees[call.caller].push(callee),
                Callee::Pointer(_) => callees[call.caller].extend(address_taken),
            }
        }
    }
    // A function on the present path counts as needing nothing more.
    let mut needs = vec![None; callees.len()];
    let mut path = vec![(0, 0u32)];
    needs[0] = Some(0);
    while let Some((function, deepest)) = path.last_mut() {
        let Some(&callee) = callees[*function].last() else {
            needs[*function] =
                Some(deepest.saturating_add(program.functions[*function].stack_bytes));
            path.pop();
            continue;
        };
        match needs[callee] {
            Some(need) => {
                *deepest = need.max(*deepest);
                callees[*function].pop();
            }
            None => {
                needs[callee] = Some(0);
                path.push((callee, 0));
            }
        }
    }
    needs[0].unwrap_or(0)
}
