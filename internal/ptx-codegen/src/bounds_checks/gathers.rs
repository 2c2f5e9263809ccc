//! Takes the check of an index that is loaded, as in `x[columns[k]]`, out of a loop that only reads.
//!
//! Such an index cannot be tested beforehand. So the copy clamps each to its slice, and notes the
//! greatest. If that was out of bounds, its results are dropped, and the loop runs as it was and panics.
//! The copy then has run further than the loop would, so each of its loads must be shown to lie in a
//! buffer that the kernel was lent.

use super::Check;
use super::affine::Prover;
use crate::launch::Buffer;
use crate::llvm::Comparison::{LLVMIntUGT, LLVMIntULE};
use crate::llvm::Opcode::*;
use crate::llvm::{Attribute, Builder, Function, Instruction, Type, Value};
use crate::loops::{Copies, Loop, copy_blocks};

/// A check of a loaded index.
pub struct Gather {
    load: Instruction,
    length: Value,
}

impl Gather {
    /// One for each of the `unproven` checks, if the loop has no other exit than its latch and those
    /// and the `proven` ones, and can safely run on past a failed one.
    pub fn all(
        body: &Loop,
        proven: &[Check],
        unproven: &[Check],
        prover: &mut Prover,
    ) -> Option<Vec<Gather>> {
        let gathers = unproven.iter().map(
            |&Check {
                 block,
                 index,
                 length,
                 ..
             }| {
                let load = unextended(index).as_instruction()?;
                load.ty().integer_bits().filter(|&bits| bits <= 64)?;
                length.ty().integer_bits().filter(|&bits| bits <= 64)?;
                // An index that is checked only at times may well be out of bounds at others.
                (load.is_plain_load() && !body.is_invariant(*load) && body.always_runs(block))
                    .then_some(Gather { load, length })
            },
        );
        let gathers: Vec<_> = gathers.collect::<Option<_>>()?;
        let is_distinct = gathers
            .iter()
            .all(|a| gathers.iter().filter(|b| a.load == b.load).count() == 1);
        let is_plain = is_distinct && body.exits().count() == 1 + proven.len() + unproven.len();
        if gathers.is_empty() || !is_plain || !body.instructions().all(is_harmless) {
            return None;
        }
        let (buffers, before) = (Buffer::known_in(body.header), prover.mark());
        let mut loads = body.instructions().filter(|it| it.opcode() == LLVMLoad);
        if !loads.all(|load| require_lent(load, body, &buffers, &gathers, prover).is_some()) {
            prover.forget_since(before);
            return None;
        }
        Some(gathers)
    }
}

fn unextended(index: Value) -> Value {
    match index.as_instruction().map(|it| it.opcode()) {
        Some(LLVMZExt) => index.operand(0),
        _ => index,
    }
}

/// Whether it has no effect, and cannot fail unless it is a load.
fn is_harmless(instruction: Instruction) -> bool {
    match (instruction.opcode(), instruction.as_call()) {
        (LLVMLoad, _) => instruction.is_plain_load(),
        (LLVMUDiv | LLVMURem | LLVMSDiv | LLVMSRem, _) => instruction.operand(1).as_i64() > Some(0),
        (LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence, _) => false,
        (_, Some(call)) => {
            let is_pure =
                |it: Function| it.is_llvms() && it.attribute(Attribute::Memory) == Some(0);
            is_hint(instruction)
                || call.function().is_some_and(is_pure)
                || call.assembly_text().is_some_and(|it| is_arithmetic(&it))
        }
        _ => true,
    }
}

fn is_hint(instruction: Instruction) -> bool {
    matches!(
        instruction.intrinsic().as_deref(),
        Some("assume" | "experimental")
    )
}

/// The instructions behind `Float`'s exact methods.
fn is_arithmetic(text: &str) -> bool {
    ["fma.", "sqrt.", "cvt."]
        .iter()
        .any(|it| text.starts_with(it))
        && text.matches(';').count() == 1
}

/// Requires that `load` reads an element of one of the `buffers` in every iteration.
fn require_lent(
    load: Instruction,
    body: &Loop,
    buffers: &[Buffer],
    gathers: &[Gather],
    prover: &mut Prover,
) -> Option<()> {
    let (mut address, mut indices, mut offset) = (load.operand(0), Vec::new(), 0u64);
    let buffer = loop {
        if let Some(buffer) = buffers.iter().find(|buffer| buffer.start() == address) {
            break buffer;
        }
        for (index, stride) in address.as_instruction()?.strides()? {
            match index.as_i64() {
                Some(count) => {
                    offset = offset.checked_add(u64::try_from(count).ok()?.checked_mul(stride)?)?
                }
                None => indices.push(in_elements(index, stride)),
            }
        }
        address = address.operand(0);
    };
    let is_element = |&(index, stride): &(Value, u64)| {
        stride == buffer.size() && index.ty() == Type::integer(64)
    };
    (indices.iter().all(is_element)
        && offset.checked_add(load.size_of(load.ty()))? <= buffer.size())
    .then_some(())?;

    let (fixed, moving): (Vec<_>, Vec<_>) = indices
        .into_iter()
        .map(|it| it.0)
        .partition(|&it| body.is_invariant(it));
    let rest = fixed.into_iter().fold(buffer.length(), |rest, index| {
        prover.require_rest(index, rest)
    });
    match moving[..] {
        [] => Some(()),
        [index] if let Some(gather) = gathers.iter().find(|it| *it.load == unextended(index)) => {
            prover.require_at_most(gather.length, rest);
            Some(())
        }
        [index] => prover.require_below(index, rest).then_some(()),
        _ => None,
    }
}

/// An index and its stride. LLVM often counts in bytes, and multiplies by the element's size itself.
fn in_elements(index: Value, stride: u64) -> (Value, u64) {
    let size = |product: Instruction| match product.opcode() {
        LLVMMul => product.operand(1).as_u64(),
        LLVMShl => 1u64.checked_shl(product.operand(1).as_u64()?.try_into().ok()?),
        _ => None,
    };
    match index.as_instruction().and_then(size) {
        Some(size) if stride == 1 => (index.operand(0), size),
        _ => (index, stride),
    }
}

/// Adds the copy without any of the `checks`. It expects a branch from the preheader, which `build`
/// inserts into, and has the loop as it was run if an index was out of bounds.
pub fn copy<'a>(
    body: &Loop,
    checks: impl Iterator<Item = &'a Check>,
    gathers: &[Gather],
    build: &Builder,
) -> Copies {
    let preheader = body.preheader().expect("the prover has used it");
    let copies = copy_blocks(&body.blocks, Default::default());
    let copied = |value| copies.values.get(&value).copied().unwrap_or(value);
    let instruction = |old: Instruction| copied(*old).as_instruction().expect("it is copied");
    let (header, latch, verdict) = (
        copies.blocks[&body.header],
        copies.blocks[&body.latch],
        preheader.parent().add_block(),
    );

    let mut tests = Vec::new();
    for &Gather { load, length } in gathers {
        let (load, ty, one) = (instruction(load), load.ty(), Value::integer(length.ty(), 1));
        let widest = build.resize(Value::integer(ty, -1), length.ty());
        let last = *build
            .freeze(build.resize(build.least(build.binary(LLVMSub, length, one), widest), ty));
        let earlier = Builder::before(header.instructions()[0]).phi(ty);
        let at = Builder::before(load);
        let index = *at.copy(load);
        load.replace_with(at.least(index, last));
        let greatest = Builder::before(latch.terminator());
        let greatest = greatest.select(
            greatest.compare(LLVMIntUGT, index, **earlier),
            index,
            **earlier,
        );
        earlier.add_incoming(Value::integer(ty, 0), preheader);
        earlier.add_incoming(greatest, latch);
        tests.push((greatest, last));
    }
    for check in checks {
        let block = copies.blocks[&check.block];
        let next = block.successors()[usize::from(!check.passes_on)];
        block.terminator().erase();
        Builder::at_end(block).jump(next);
    }
    body.instructions()
        .filter(|&it| is_hint(it))
        .for_each(|hint| instruction(hint).erase());

    let exit = *latch
        .successors()
        .iter()
        .find(|&&next| next != header)
        .expect("the loop is counted");
    latch.redirect(exit, verdict);
    let build = Builder::at_end(verdict);
    build.branch(
        build.all(
            tests
                .into_iter()
                .map(|(a, b)| build.compare(LLVMIntULE, a, b)),
        ),
        exit,
        body.header,
    );
    for (block, from) in [(exit, body.latch), (body.header, preheader)] {
        for phi in block.phis() {
            phi.add_incoming(
                copied(
                    phi.value_from(from)
                        .expect("a phi has a value for each edge"),
                ),
                verdict,
            );
        }
    }
    copies
}
