//! Workarounds for faults of LLVM's NVPTX backend and of ptxas.
//!
//! Each file names its upstream report, and has a test that fails without it, so that it can go
//! when no supported compiler has the fault. `docs/internals/compiler.md` lists them.

mod atomics;
mod constant_pointers;
mod converted_zero;
mod guarded_shift;
mod nan;
mod parameters;
mod ptxas;
mod signalling_nan;
mod signed_zero;
mod undefined;
mod wide_multiply;
mod wide_shift;

use crate::error::Result;
use crate::job::Job;
use crate::llvm::{Builder, Effects, Machine, Module, Type, Value};

pub use ptxas::work_around_ptxas;

/// Mends what rustc emitted, before anything is folded.
pub fn before_folding(module: Module) {
    signalling_nan::ignore_in_extrema(module);
}

/// Keeps the optimiser from its faults, once values are in registers.
pub fn before_optimising(module: Module) {
    converted_zero::fence(module);
}

/// Mends optimised IR, just before the backend gets it.
pub fn apply(module: Module, machine: &Machine, job: &Job) -> Result<()> {
    converted_zero::unfence(module)?;
    module
        .functions()
        .into_iter()
        .for_each(constant_pointers::hide);
    atomics::lower(module, machine, job)?;
    for function in module.functions() {
        function.instructions().for_each(wide_shift::split);
        nan::keep_bits(function);
        for instruction in function.instructions() {
            guarded_shift::hide_amount(instruction);
            signed_zero::hide_comparison(instruction);
            instruction.as_phi().into_iter().for_each(undefined::define);
            wide_multiply::forget_no_overflow(instruction);
        }
        parameters::hide_loads(function);
    }
    Ok(())
}

/// The same integer, which LLVM can no longer tell from any other. ptxas drops the `mov`.
pub(crate) fn opaque(build: &Builder, value: Value) -> Value {
    build.map_lanes(value, |lane| {
        let bits = lane.ty().integer_bits().expect("an integer");
        let copy = format!("mov.b{bits} $0, $1;");
        let copy = build.assembly(&copy, Effects::None, Type::integer(bits), &[lane]);
        copy.value()
    })
}
