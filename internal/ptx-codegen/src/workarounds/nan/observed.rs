//! Finds the floats whose bits a program can see, beyond whether they are NaN.

use std::collections::HashSet;

use crate::assembly::Assembly;
use crate::llvm::{Call, Function, Instruction, Opcode, Value};

/// The intrinsics and PTX opcodes that treat all NaNs alike.
const ARITHMETIC: &str = "add ceil cos cvt div ex2 exp2 floor fma fmuladd fptosi fptoui is lg2 mad \
    max maximum maximumnum maxnum min minimum minimumnum minnum mul nearbyint rcp rint round \
    roundeven rsqrt set setp sin sqrt sub tanh trunc";

/// How the shims of CUDA's own functions start.
const CUDA_SHIMS: [&str; 2] = ["ptx_math_", "ptx_intrinsics_"];

/// Parts of the names of those that pass on a sign, or any bit.
const BITWISE_SHIMS: &str = "abs copysign signbit _as_ hiint loint shfl match atomic _st nextafter";

pub struct Observed(HashSet<Value>);

/// What an instruction does with a float operand.
#[derive(PartialEq)]
enum Use {
    Computes,
    /// Its bits, but for the sign, may end up in the result.
    PassesOn,
    Exposes,
}

impl Observed {
    pub fn in_function(function: Function) -> Self {
        let mut pending = Vec::new();
        for user in function.instructions() {
            pending.extend(floats_used(user, Use::Exposes));
        }
        let mut observed = HashSet::new();
        while let Some(value) = pending.pop() {
            if let (true, Some(user)) = (observed.insert(value), value.as_instruction()) {
                pending.extend(floats_used(user, Use::PassesOn));
            }
        }
        Observed(observed)
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0.contains(&value)
    }

    /// Each user that shows the bits of `value`, with the index of the operand.
    pub fn uses(&self, value: Instruction) -> Vec<(Instruction, u32)> {
        let users = value.users().into_iter().filter_map(Value::as_instruction);
        let uses = users.flat_map(|user| (0..user.operand_count()).map(move |index| (user, index)));
        uses.filter(|&(user, index)| user.operand(index) == *value)
            .filter(|&(user, index)| match use_of(user, index) {
                Use::Computes => false,
                Use::PassesOn => self.contains(*user),
                Use::Exposes => true,
            })
            .collect()
    }
}

fn floats_used(user: Instruction, how: Use) -> impl Iterator<Item = Value> {
    (0..)
        .zip(user.operands())
        .filter_map(move |(index, operand)| {
            let is_float = operand.ty().float_bits().is_some();
            (is_float && use_of(user, index) == how).then_some(operand)
        })
}

fn use_of(user: Instruction, index: u32) -> Use {
    use Opcode::*;
    match (user.opcode(), user.intrinsic().as_deref(), index) {
        // LLVM moves `abs` and `neg` before a widening, which on a GPU keeps the sign.
        (LLVMFPExt | LLVMFNeg | LLVMPHI | LLVMSelect | LLVMFreeze, ..)
        | (LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector, ..)
        | (_, Some("fabs"), _)
        | (_, Some("copysign"), 0) => Use::PassesOn,
        _ if is_arithmetic(user) => Use::Computes,
        _ => Use::Exposes,
    }
}

/// Whether it treats all NaNs alike, and may give any NaN.
pub fn is_arithmetic(instruction: Instruction) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem | LLVMFCmp => true,
        LLVMFPToSI | LLVMFPToUI | LLVMFPExt | LLVMFPTrunc => true,
        _ => instruction.as_call().is_some_and(is_arithmetic_call),
    }
}

fn is_arithmetic_call(call: Call) -> bool {
    let is_listed = |name: &str| ARITHMETIC.split_whitespace().any(|listed| listed == name);
    if let Some(intrinsic) = call.intrinsic() {
        return is_listed(&intrinsic);
    }
    if let Some(assembly) = Assembly::of(call) {
        return assembly.only().is_some_and(|it| {
            // `min.xorsign` reads signs, and `cvt.f32.f32` copies.
            let is_exception =
                it.modifiers().any(|it| it == "xorsign") || it.mnemonic.starts_with("cvt.f");
            is_listed(it.opcode()) && !is_exception
        });
    }
    let name = call.callee().name();
    CUDA_SHIMS.iter().any(|prefix| name.starts_with(prefix))
        && !BITWISE_SHIMS
            .split_whitespace()
            .any(|part| name.contains(part))
}
