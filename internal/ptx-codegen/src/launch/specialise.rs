//! Gives a kernel a copy of itself for the usual launch.
//!
//! A kernel must work for any grid, for lengths of 64 bits and for a view that starts anywhere, and a
//! short kernel spends most of its instructions on that. So it first tests that each `usually` holds,
//! that its sizes have 31 bits and that its buffers are aligned. The copy that then runs knows all that.

use std::collections::{HashMap, HashSet};

use super::alignment::{self, WIDEST};
use super::{Buffer, is_marker};
use crate::llvm::Comparison::*;
use crate::llvm::Opcode::*;
use crate::llvm::{
    Attribute, Block, Builder, Call, Effects, Function, Instruction, Type, Unroll, Value,
};
use crate::loops::{Loop, copy_blocks, never_returns};

/// A longer kernel gains little, and the copy would cost build time.
const MOST_INSTRUCTIONS: usize = 3000;
const MOST_SHIMS: usize = 2;

pub fn kernel(kernel: Function, usually: Function) {
    let instructions: Vec<_> = kernel.instructions().collect();
    let (blocks, buffers) = (kernel.blocks(), Buffer::all_in(kernel.blocks()));
    if instructions.len() > MOST_INSTRUCTIONS || !can_be_copied(kernel) {
        return;
    }
    let starts: Vec<_> = buffers.iter().map(|buffer| buffer.start()).collect();
    let mut accesses = alignment::gains(&instructions, &starts);
    accesses.retain(|&(_, start, _)| Gate::can_compute(start, kernel, 0));
    if accesses.is_empty() && !has_much_indexing(kernel) {
        return;
    }

    let loops = Loop::innermost(kernel);
    let mut gate = Gate::before(kernel);
    let calls = kernel
        .calls()
        .filter(|call| call.function() == Some(usually));
    let assumed: Vec<_> = calls.filter(|call| gate.require(call.operand(0))).collect();

    let values = kernel
        .parameters()
        .into_iter()
        .chain(instructions.iter().map(|it| **it));
    let is_length = |value| buffers.iter().any(|buffer| buffer.length() == value);
    let sizes =
        values.filter(|&value| is_argument(value, kernel) && (is_length(value) || is_size(value)));
    let sizes: Vec<_> = sizes.collect();
    gate.require_bits(
        &Vec::from_iter(accesses.iter().map(|it| it.1)),
        (1 << WIDEST) - 1,
    );
    gate.require_bits(&sizes, -1 << 31);

    let start = kernel.add_block();
    let build = Builder::at_end(start);
    let sizes = sizes
        .into_iter()
        .map(|size| (size, narrowed(&build, gate.copy(size))));
    let copies = copy_blocks(&blocks, sizes.collect());
    build.jump(copies.blocks[&blocks[0]]);
    let copy = |original: Instruction| {
        copies.values[&*original]
            .as_instruction()
            .expect("it is copied")
    };
    for (access, _, alignment) in accesses {
        copy(access).set_alignment(alignment);
    }
    // Both copies share the kernel's registers, and an unrolled loop of 64-bit indices takes many.
    loops
        .iter()
        .for_each(|body| body.latch.terminator().set_unroll(Unroll::OnlyIfConstant));
    for call in assumed {
        copy(*call).replace_with(Value::integer(Type::integer(1), 1));
    }
    gate.build
        .branch(gate.build.all(gate.tests), start, blocks[0]);
}

/// A size of 31 bits, in a form that shows it. LLVM would drop a mere mask, which the test implies.
fn narrowed(build: &Builder, size: Value) -> Value {
    let low = build.resize(size, Type::integer(32));
    let hidden = build.assembly("mov.b32 $0, $1;", Effects::None, low.ty(), &[low]);
    let wide = build.resize(**hidden, size.ty());
    wide.as_instruction()
        .expect("it is no constant")
        .set_non_negative();
    wide
}

/// A kernel whose threads cooperate divides its work in its own way. One that calls many shims spends its
/// time there, as does ptxas.
fn can_be_copied(kernel: Function) -> bool {
    let calls = kernel.calls().filter(|call| !never_returns(call.block()));
    let shims = calls
        .filter_map(Call::function)
        .filter(|&it| it.is_declaration() && !it.is_llvms() && !is_marker(it));
    !cooperates(kernel) && shims.count() <= MOST_SHIMS
}

/// Whether the copy would save more than the test costs, which is some 25 instructions.
fn has_much_indexing(kernel: Function) -> bool {
    let is_check = |block: &Block| {
        block.condition().is_some() && block.successors().into_iter().any(never_returns)
    };
    let divides = |it: Instruction| {
        matches!(it.opcode(), LLVMUDiv | LLVMURem) && it.ty() == Type::integer(64)
    };
    kernel.blocks().into_iter().filter(is_check).count() >= 4
        || Loop::all(kernel).len() > 1
        || kernel.instructions().any(divides)
}

/// Whether it may reach a barrier or a collective.
pub fn cooperates(function: Function) -> bool {
    function.calls().any(|call| match call.assembly_text() {
        Some(text) => text.contains("sync") || text.contains("bar"),
        None => call.has(Attribute::Convergent) && !never_returns(call.block()),
    })
}

/// Whether it is a 64-bit integer that the host has sent, alone or in a struct.
fn is_argument(value: Value, kernel: Function) -> bool {
    let is_field = |it: Instruction| it.opcode() == LLVMExtractValue || it.is_plain_load();
    value.ty() == Type::integer(64)
        && value.as_instruction().is_none_or(is_field)
        && Gate::can_compute(value, kernel, 0)
}

/// Whether sums and products of it are compared, divided or used as an index, and none is an address,
/// a limb or a hash. A wrong guess only makes launches miss the copy.
fn is_size(value: Value) -> bool {
    let (mut seen, mut pending, mut is_size) = (HashSet::new(), vec![value], false);
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter_map(Value::as_instruction) {
            match user.opcode() {
                LLVMIntToPtr | LLVMZExt => return false,
                LLVMXor if !user.operand(1).is_constant() => return false,
                LLVMICmp | LLVMUDiv | LLVMURem | LLVMGetElementPtr => is_size = true,
                LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMPHI if seen.insert(user) => {
                    pending.push(*user)
                }
                _ => {}
            }
        }
    }
    is_size
}

/// The kernel's new first block, which tests the launch.
struct Gate {
    kernel: Function,
    build: Builder,
    tests: Vec<Value>,
    computed: HashMap<Value, Value>,
}

impl Gate {
    /// How far back a condition is followed.
    const DEPTH: u32 = 16;

    fn before(kernel: Function) -> Self {
        let first = kernel.blocks()[0];
        let build = Builder::at_end(first.add_before());
        // Both copies use the same stack.
        let variables = first
            .instructions()
            .into_iter()
            .filter(|it| it.opcode() == LLVMAlloca);
        variables.for_each(|variable| build.take(variable));
        Gate {
            kernel,
            build,
            tests: Vec::new(),
            computed: HashMap::new(),
        }
    }

    /// Whether it follows from the arguments and the launch's shape, by steps that cannot fail.
    fn can_compute(value: Value, kernel: Function, depth: u32) -> bool {
        let Some(instruction) = value.as_instruction() else {
            return true;
        };
        let is_pure = match instruction.opcode() {
            LLVMCall => instruction
                .as_call()
                .and_then(Call::assembly_text)
                .is_some_and(|text| {
                    text.starts_with("mov.") && (text.contains("%ntid") || text.contains("%nctaid"))
                }),
            LLVMLoad => {
                instruction.is_plain_load() && is_field_of_argument(instruction.operand(0), kernel)
            }
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAnd | LLVMOr | LLVMICmp
            | LLVMSelect | LLVMFreeze | LLVMZExt | LLVMTrunc | LLVMIntToPtr | LLVMExtractValue
            | LLVMGetElementPtr => true,
            _ => false,
        };
        let mut operands = instruction.operands().into_iter();
        is_pure
            && depth < Self::DEPTH
            && operands.all(|it| Self::can_compute(it, kernel, depth + 1))
    }

    fn compute(&mut self, value: Value) -> Option<Value> {
        Self::can_compute(value, self.kernel, 0).then(|| self.copy(value))
    }

    fn copy(&mut self, value: Value) -> Value {
        let Some(instruction) = value.as_instruction() else {
            return value;
        };
        if let Some(&copy) = self.computed.get(&value) {
            return copy;
        }
        let operands: Vec<_> = instruction
            .operands()
            .into_iter()
            .map(|it| self.copy(it))
            .collect();
        let copy = self.build.copy(instruction);
        (0..)
            .zip(operands)
            .for_each(|(index, operand)| copy.set_operand(index, operand));
        // A flag may hold only under a condition that the original comes after.
        copy.drop_flags();
        self.computed.insert(value, *copy);
        *copy
    }

    /// Adds `condition` to the test, if it can.
    fn require(&mut self, condition: Value) -> bool {
        self.compute(condition)
            .map(|test| self.tests.push(test))
            .is_some()
    }

    /// Requires that none of these integers or pointers has a bit of `mask`.
    fn require_bits(&mut self, values: &[Value], mask: i64) {
        let number = |number| Value::integer(Type::integer(64), number);
        let any = values.iter().fold(number(0), |any, &value| {
            let value = self.copy(value);
            let value = if value.ty().is_pointer() {
                self.build.cast(LLVMPtrToInt, value, any.ty())
            } else {
                value
            };
            self.build.binary(LLVMOr, any, value)
        });
        let bits = self.build.binary(LLVMAnd, any, number(mask));
        self.tests
            .push(self.build.compare(LLVMIntEQ, bits, number(0)));
    }
}

/// Whether `address` is at a fixed place in a struct that the host has sent, and that nothing writes.
fn is_field_of_argument(mut address: Value, kernel: Function) -> bool {
    while let Some(step) = address.as_instruction() {
        if step.opcode() != LLVMGetElementPtr
            || !step.operands()[1..].iter().all(|it| it.is_constant())
        {
            return false;
        }
        address = step.operand(0);
    }
    let index = kernel
        .parameters()
        .iter()
        .position(|&parameter| parameter == address);
    index.is_some_and(|index| kernel.is_by_value(index as u32) && kernel.is_only_read(index as u32))
}
