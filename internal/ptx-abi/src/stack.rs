//! How much stack a thread needs.
//!
//! ptxas works that out itself for a kernel whose calls are all direct and never recursive, and the
//! driver then provides it. Any other kernel gets the context's limit. So the build estimates what
//! those need, and states the largest need in the variable [`LIMIT`], for the host to set.

use std::collections::HashMap;

use ptx_text::{Function, Module, Operand, Space, Statement, Type, Variable};

/// The `u32` variable whose initialiser is the limit that the module needs, in bytes a thread.
pub const LIMIT: &str = "__ptx_stack_limit";

/// The limit of a new context.
pub const DEFAULT_BYTES: u64 = 1024;

/// The highest limit that a GPU allows.
pub const MOST_BYTES: u64 = 511 * 1024;

/// A return address, and the convergence barriers that a function may save.
const LINKAGE_BYTES: u64 = 16;

/// The limit that a module asks for, if any.
pub fn limit(module: &Module) -> Option<u64> {
    let variable = module.variables().find(|v| v.name == LIMIT)?;
    variable.integers()?.first().map(|&bytes| bytes as u64)
}

/// An estimate, from above, of the frame that ptxas gives a called function: its local variables,
/// its arguments and those of its largest call, and the registers that it has to save.
pub fn frame_bytes(function: &Function) -> u64 {
    let signature = &function.signature;
    let own: u64 = signature
        .params
        .iter()
        .chain(&signature.returns)
        .map(padded)
        .sum();
    let memory = own.saturating_add(memory_bytes(function));
    let total = memory.saturating_add(most_live_bytes(function) + LINKAGE_BYTES);
    total.checked_next_multiple_of(8).unwrap_or(u64::MAX)
}

/// A variable's size, with the most that aligning it can waste.
fn padded(variable: &Variable) -> u64 {
    let size = variable.size().unwrap_or(0).min(u32::MAX.into());
    size.next_multiple_of(4) + variable.alignment().saturating_sub(8)
}

/// Scopes that lie side by side share the room for their arguments, but not for their locals.
fn memory_bytes(function: &Function) -> u64 {
    fn arguments(scope: &[Statement]) -> u64 {
        let (mut own, mut inner) = (0, 0);
        for statement in scope {
            match statement {
                Statement::Variable(v) if v.space == Space::Param => own += padded(v),
                Statement::Block(block) => inner = inner.max(arguments(block)),
                _ => {}
            }
        }
        own + inner
    }
    let locals = function
        .statements()
        .into_iter()
        .map(|statement| match statement {
            Statement::Variable(variable) if variable.space == Space::Local => padded(variable),
            _ => 0,
        });
    locals.sum::<u64>() + arguments(function.body.as_deref().unwrap_or_default())
}

/// The most bytes of registers that are live at once. A register counts as live from its first
/// mention to its last, and through every loop that it is live into.
fn most_live_bytes(function: &Function) -> u64 {
    struct Interval {
        first: usize,
        last: usize,
        bytes: u64,
    }
    let statements = function.statements();
    let (mut sizes, mut labels) = (HashMap::new(), HashMap::new());
    let (mut intervals, mut loops) = (HashMap::<&str, Interval>::new(), Vec::new());
    for (at, statement) in statements.iter().enumerate() {
        match statement {
            Statement::Variable(v) if v.space == Space::Reg && v.ty != Type::Pred => {
                sizes.insert(v.name.as_str(), v.element_size().max(4));
            }
            Statement::Label(name) => {
                labels.insert(name.as_str(), at);
            }
            Statement::Instruction(instruction) => {
                for name in instruction.operands.iter().flat_map(Operand::names) {
                    loops.extend(labels.get(name).map(|&start| (start, at)));
                    let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
                    if let Some(&bytes) = sizes.get(name).or(sizes.get(family)) {
                        let (first, last) = (at, at);
                        let interval = Interval { first, last, bytes };
                        intervals.entry(name).or_insert(interval).last = at;
                    }
                }
            }
            _ => {}
        }
    }
    let mut changes = vec![0i64; statements.len() + 1];
    for interval in intervals.values_mut() {
        // The loops are in the order of their ends.
        for &(start, end) in &loops {
            if interval.first < start && (start..end).contains(&interval.last) {
                interval.last = end;
            }
        }
        changes[interval.first] += interval.bytes as i64;
        changes[interval.last + 1] -= interval.bytes as i64;
    }
    let live = changes.iter().scan(0, |live, change| {
        *live += change;
        Some(*live)
    });
    live.max().unwrap_or(0) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(body: &str) -> u64 {
        let text = format!(".version 8.0 .target sm_90 .func f() {{ .reg .b64 %r<9>; {body} }}");
        let module: Module = text.parse().unwrap();
        frame_bytes(module.functions().next().unwrap()) - LINKAGE_BYTES
    }

    #[test]
    fn a_frame_holds_locals_and_the_largest_calls_arguments() {
        let calls = "{ .param .b8 a[40]; } { .param .b8 a[16]; }";
        assert_eq!(frame(&format!(".local .b8 depot[200]; {calls}")), 240);
    }

    #[test]
    fn a_register_is_live_through_a_loop_that_reads_it() {
        let body = "mov.b64 %r0, 1; L: st.b64 [%r0], 0; mov.b64 %r1, 2; st.b64 [%r1], 0;";
        assert_eq!(frame(body), 8);
        assert_eq!(frame(&format!("{body} bra L;")), 16);
    }
}
