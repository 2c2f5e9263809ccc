//! Has LLVM unroll the loops that nvcc would.

use crate::bounds_checks::iterations;
use crate::error::Result;
use crate::launch::{is_plain, origins};
use crate::llvm::{Module, Opcode, Unroll, Value};
use crate::loops::{Loop, never_returns};

/// The most instructions that a loop may become in order to free an array.
const MOST_INSTRUCTIONS: u64 = 4096;
/// The instructions of the longest counted loop that is unrolled.
pub const LONGEST: usize = 160;
/// Only the linker knows a shim's length. A loop that calls more is surely long.
const MOST_CALLS: usize = 3;

/// Writes out each loop of a known count that indexes an array on the stack, which can then be registers.
pub fn free_arrays(module: Module) -> Result<()> {
    for function in module.functions() {
        let indexes_stack = |body: &Loop| {
            let mut addresses = body.instructions().filter_map(|it| it.plain_address());
            let is_stack = |origin: &Value| {
                origin
                    .as_instruction()
                    .is_some_and(|it| it.opcode() == Opcode::LLVMAlloca)
            };
            addresses
                .any(|address| !body.is_invariant(address) && origins(address).iter().any(is_stack))
        };
        let is_short = |body: &Loop| {
            let size = body.instructions().count() as u64;
            iterations(body)
                .flatten()
                .is_some_and(|count| count * size <= MOST_INSTRUCTIONS)
        };
        let mut loops = Loop::innermost(function);
        loops.retain(|body| indexes_stack(body) && body.can_be_copied() && is_short(body));
        if !loops.is_empty() {
            loops
                .iter()
                .for_each(|body| body.latch.terminator().set_unroll(Unroll::Full));
            function.run_passes(
                "loop(loop-unroll-full),sroa,instcombine<no-verify-fixpoint>,simplifycfg",
            )?;
        }
    }
    Ok(())
}

/// LLVM unrolls a counted loop only if it is very short, and ptxas only if it can count it too. Unrolled,
/// a loop spends less on counting, and its loads overlap.
///
/// A kernel whose threads cooperate is left alone: its registers have been budgeted.
pub fn counted_loops(module: Module) {
    for function in module.functions() {
        let is_plain = is_plain(function);
        for body in Loop::innermost(function) {
            let (exits, latch) = (body.exits().count(), body.latch.terminator());
            // A `match` has a way out that is never taken.
            let is_checked = body.exits().any(|exit| {
                never_returns(exit) && exit.instructions()[0].opcode() != Opcode::LLVMUnreachable
            });
            let callees = body
                .instructions()
                .filter_map(|it| it.as_call()?.function());
            let calls = callees.filter(|it| !it.is_llvms()).count();
            let is_chosen = is_plain
                && !is_checked
                && calls <= MOST_CALLS
                && body.can_be_copied()
                && iterations(&body) == Some(None);
            match (is_chosen, body.instructions().count() + 16 * calls) {
                _ if latch.has_loop_hints() => {}
                (true, ..=24) => latch.set_unroll(Unroll::By(8)),
                (true, ..=64) => latch.set_unroll(Unroll::By(4)),
                (true, ..=LONGEST) => latch.set_unroll(Unroll::By(2)),
                _ if exits > 1 => latch.set_unroll(Unroll::OnlyIfConstant),
                _ => {}
            }
        }
    }
}
