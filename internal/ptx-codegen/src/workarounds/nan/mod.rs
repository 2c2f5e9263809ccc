//! In Rust, `-x`, `abs` and `copysign` change only the sign bit, and choosing between two floats
//! changes nothing. PTX's `neg` and `abs` may give any NaN for a NaN, and so may the `min` or `max`
//! that ptxas makes of `if x < 1.0 { 1.0 } else { x }`.
//!
//! Those instructions are free or cheap, so they stay wherever only arithmetic reads the result.
//!
//! <https://github.com/llvm/llvm-project/pull/219089>

mod observed;

use llvm_sys::LLVMRealPredicate::{self, *};

use super::opaque;

use crate::llvm::{Builder, Function, Instruction, Opcode, Type, Value};
use observed::Observed;
pub use observed::is_arithmetic;

pub fn keep_bits(function: Function) {
    for instruction in function.instructions() {
        if instruction.ty() == Type::integer(32) {
            disguise_clamp(instruction);
        }
        test_magnitude_for_nan(instruction);
    }
    let observed = Observed::in_function(function);
    // All are found first, since each change adds operands that are not in `observed`.
    let floats = function
        .instructions()
        .filter(|&value| observed.contains(*value));
    let mut replacements = Vec::new();
    for instruction in floats.collect::<Vec<_>>() {
        if let Some(sign) = SignOperation::of(instruction) {
            replacements.push((instruction, sign, observed.uses(instruction)));
        } else if instruction.opcode() == Opcode::LLVMBitCast {
            hide_integer_source(instruction);
        } else if instruction.opcode() == Opcode::LLVMSelect {
            disguise_clamp(instruction);
        }
    }
    // The exact form of one operation may be the operand of another, so operands are set last.
    let stand_ins: Vec<_> = (replacements.iter())
        .map(|(instruction, _, uses)| {
            let stand_in = Builder::before(*instruction).freeze(Value::poison(instruction.ty()));
            for &(user, index) in uses {
                user.set_operand(index, *stand_in);
            }
            stand_in
        })
        .collect();
    for ((instruction, sign, _), stand_in) in replacements.into_iter().zip(stand_ins) {
        stand_in.replace_with(sign.on_bits(instruction));
    }
}

#[derive(Clone, Copy)]
enum SignOperation {
    Flip,
    Clear,
    Copy,
}

impl SignOperation {
    fn of(instruction: Instruction) -> Option<Self> {
        // The backend does wider floats with integers anyway.
        instruction.ty().float_bits().filter(|&bits| bits <= 64)?;
        if instruction.opcode() == Opcode::LLVMFNeg {
            // The NaN that arithmetic gives may have either sign.
            let operand = instruction.operand(0);
            let is_free = operand.users().len() == 1 && is_computed(operand);
            return (!is_free).then_some(SignOperation::Flip);
        }
        match instruction.intrinsic()?.as_str() {
            "fabs" => Some(SignOperation::Clear),
            "copysign" => Some(SignOperation::Copy),
            _ => None,
        }
    }

    fn on_bits(self, instruction: Instruction) -> Value {
        let (build, float) = (Builder::before(instruction), instruction.ty());
        let width = float.float_bits().expect("a float");
        let integer = float.with_scalar(Type::integer(width));
        let bits = |index| build.cast(Opcode::LLVMBitCast, instruction.operand(index), integer);
        let sign = -1 << (width - 1);
        let masked =
            |index, mask| build.binary(Opcode::LLVMAnd, bits(index), Value::integer(integer, mask));
        let result = match self {
            SignOperation::Flip => {
                build.binary(Opcode::LLVMXor, bits(0), Value::integer(integer, sign))
            }
            SignOperation::Clear => masked(0, !sign),
            SignOperation::Copy => build.binary(Opcode::LLVMOr, masked(0, !sign), masked(1, sign)),
        };
        build.cast(Opcode::LLVMBitCast, opaque(&build, result), float)
    }
}

fn is_computed(value: Value) -> bool {
    value.as_instruction().is_some_and(is_arithmetic)
}

/// The backend turns `f32::from_bits(x.to_bits() ^ SIGN)` and its like into `neg` and `abs`.
fn hide_integer_source(cast: Instruction) {
    let source = cast.operand(0);
    let is_plain = |source: Instruction| match source.opcode() {
        Opcode::LLVMLoad | Opcode::LLVMPHI | Opcode::LLVMExtractValue => true,
        Opcode::LLVMCall => source.intrinsic().is_none(),
        _ => false,
    };
    if matches!(source.ty().integer_bits(), Some(16 | 32 | 64))
        && source
            .as_instruction()
            .is_some_and(|source| !is_plain(source))
    {
        cast.set_operand(0, opaque(&Builder::before(cast), source));
    }
}

/// The operand and the constant of a choice such as `if x < 1.0 { 1.0 } else { x }`.
fn clamp(select: Instruction) -> Option<(Value, Value)> {
    (select.opcode() == Opcode::LLVMSelect).then_some(())?;
    let comparison = select.operand(0).as_instruction()?;
    (comparison.opcode() == Opcode::LLVMFCmp).then_some(())?;
    let (x, bound) = (comparison.operand(0), comparison.operand(1));
    let arms = [1, 2].map(|index| without_cast(select.operand(index)));
    let chooses = arms.contains(&without_cast(x)) && arms.iter().any(|arm| arm.is_constant());
    (bound.is_constant() && chooses).then_some((x, bound))
}

/// ptxas makes no difference between a float and its bits.
fn without_cast(value: Value) -> Value {
    let cast = value
        .as_instruction()
        .filter(|i| i.opcode() == Opcode::LLVMBitCast);
    cast.map_or(value, |cast| cast.operand(0))
}

/// Whether a NaN in `value` has come out of arithmetic, and so is the one that `min` would give.
fn has_default_nan(value: Value) -> bool {
    let clamped = value.as_instruction().and_then(clamp);
    clamped.map_or_else(|| is_computed(value), |(x, _)| has_default_nan(x))
}

/// Compares with the bound's neighbour instead, so that ptxas sees no `min` or `max`.
fn disguise_clamp(select: Instruction) -> Option<()> {
    let (x, bound) = clamp(select).filter(|&(x, _)| !has_default_nan(x))?;
    // A GPU has no such instruction for `f64`.
    (x.ty().float_bits() == Some(32)).then_some(())?;
    let predicate = select.operand(0).as_instruction()?.float_comparison()?;
    let (predicate, step): (LLVMRealPredicate, fn(f32) -> f32) = match predicate {
        LLVMRealOLT => (LLVMRealOLE, f32::next_down),
        LLVMRealULT => (LLVMRealULE, f32::next_down),
        LLVMRealOLE => (LLVMRealOLT, f32::next_up),
        LLVMRealULE => (LLVMRealULT, f32::next_up),
        LLVMRealOGT => (LLVMRealOGE, f32::next_up),
        LLVMRealUGT => (LLVMRealUGE, f32::next_up),
        LLVMRealOGE => (LLVMRealOGT, f32::next_down),
        LLVMRealUGE => (LLVMRealUGT, f32::next_down),
        _ => return None,
    };
    let bound = bound.as_f64()? as f32;
    let neighbour = Some(step(bound)).filter(|&neighbour| neighbour != bound)?;
    let (build, neighbour) = (
        Builder::before(select),
        Value::float(x.ty(), neighbour.into()),
    );
    select.set_operand(0, build.compare_floats(predicate, x, neighbour));
    Some(())
}

/// ptxas takes `x.abs() >= -1.0` to be true, though for a NaN it is false.
fn test_magnitude_for_nan(test: Instruction) -> Option<()> {
    let relation = test.float_comparison()?;
    let magnitude = test.operand(0).as_instruction()?;
    let is_negative = test.operand(1).as_f64()? < 0.0;
    (is_negative && magnitude.intrinsic()? == "fabs").then_some(())?;
    let (build, x) = (Builder::before(test), magnitude.operand(0));
    test.replace_with(match relation {
        LLVMRealOGE | LLVMRealOGT | LLVMRealONE => build.compare_floats(LLVMRealORD, x, x),
        LLVMRealULE | LLVMRealULT | LLVMRealUEQ => build.compare_floats(LLVMRealUNO, x, x),
        _ => return None,
    });
    Some(())
}
