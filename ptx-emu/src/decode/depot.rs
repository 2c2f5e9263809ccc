//! Finds the local variables that LLVM and nvcc have merged into one array.
//!
//! Both declare a single `__local_depot` for a function, and keep its address in `%SP` (generic) and
//! `%SPL` (local). They take a variable's address with `add.u64 r, %SP, offset`, and never use that
//! form for a place inside a variable. So those offsets are where the variables start.

use ptx_text::{Constant, Instruction, Operand, Statement, Variable};

/// Whether this names the depot's address, and then whether that address is generic.
pub(super) fn pointer_kind(name: &str) -> Option<bool> {
    matches!(name, "%SP" | "%SPL").then_some(name == "%SP")
}

/// The destination, the pointer and the offset, if the instruction takes a variable's address.
pub(super) fn address_taken(instruction: &Instruction) -> Option<(&Operand, &str, i64)> {
    match (instruction.mnemonic.as_str(), &instruction.operands[..]) {
        (
            "add.u64",
            [
                to,
                Operand::Name(base),
                Operand::Constant(Constant::Int(offset)),
            ],
        ) => pointer_kind(base).map(|_| (to, base.as_str(), *offset)),
        _ => None,
    }
}

fn is_depot(variable: &Variable) -> bool {
    variable.name.starts_with("__local_depot")
}

/// Where each variable starts, if `depot` is one and `scope` uses it only in the compilers' ways.
pub(super) fn starts(depot: &Variable, scope: &[Statement]) -> Option<Vec<u32>> {
    let size = u32::try_from(depot.size().filter(|_| is_depot(depot))?).ok()?;
    let (mut starts, mut scopes) = (vec![0], vec![scope]);
    let has_own_depot = |inner: &[Statement]| {
        inner
            .iter()
            .any(|statement| matches!(statement, Statement::Variable(v) if is_depot(v)))
    };
    while let Some(scope) = scopes.pop() {
        for statement in scope {
            let instruction = match statement {
                Statement::Block(inner) if !has_own_depot(inner) => {
                    scopes.push(inner);
                    continue;
                }
                Statement::Instruction(instruction) => instruction,
                _ => continue,
            };
            if let Some((_, _, offset)) = address_taken(instruction) {
                starts.push(u32::try_from(offset).ok().filter(|&start| start <= size)?);
            } else if !is_usual(instruction, &depot.name) {
                return None;
            }
        }
    }
    starts.sort_unstable();
    starts.dedup();
    Some(starts)
}

/// Whether the instruction sets the pointers up, accesses memory through one, or has nothing of them.
fn is_usual(instruction: &Instruction, depot: &str) -> bool {
    match (instruction.opcode(), &instruction.operands[..]) {
        ("mov", [Operand::Name(to), Operand::Name(from)]) if to == "%SPL" => from == depot,
        ("cvta", [Operand::Name(to), Operand::Name(from)]) if to == "%SP" => from == "%SPL",
        (_, operands) => operands.iter().all(|operand| {
            let is_address = matches!(operand, Operand::Address(_));
            let mut names = operand.names().into_iter();
            names.all(|name| name != depot && (is_address || pointer_kind(name).is_none()))
        }),
    }
}
