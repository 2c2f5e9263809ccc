//! What the host promises of a launch, and what is true of most.
//!
//! `ptx-sys` says both through calls of two functions that do not exist, and these passes remove them.

mod buffers;
mod reloads;
mod usual;

pub use buffers::{Buffer, origins};

use crate::assembly::{self, Assembly};
use crate::error::Result;
use crate::llvm::{Attribute, Block, Call, Function, Module, Type, Value};
use crate::loops::never_returns;

/// `fn(start, length, size, is_read_only)` announces a [`Buffer`].
const LENT: &str = "__ptx_lent";
/// `fn(condition) -> bool` may be replaced by `false`, or by `true` where the condition holds.
const USUALLY: &str = "__ptx_usually";
/// `fn(condition)` stays where such a call was replaced by `true`, until a plan requires the condition.
const PROMISED: &str = "__ptx_promised";

/// Keeps the calls from hindering LLVM.
pub fn declare(module: Module) {
    let own = Attribute::OWN_MEMORY;
    for (name, memory) in [(LENT, own), (USUALLY, 0), (PROMISED, own)] {
        if let Some(function) = module.function(name) {
            function.set(Attribute::Memory, memory);
            function.add(Attribute::WillReturn);
        }
    }
    if let Some(lent) = module.function(LENT) {
        lent.set_on_parameter(0, Attribute::Captures, 0);
    }
}

pub fn is_marker(function: Function) -> bool {
    [LENT, USUALLY, PROMISED].contains(&&*function.name())
}

fn promised_in(block: Block) -> Vec<Call> {
    let calls = block
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_call());
    let is_promise = |call: &Call| call.function().is_some_and(|it| it.name() == PROMISED);
    calls.filter(is_promise).collect()
}

/// Whether it is a kernel that reaches no barrier or collective.
pub fn is_plain(function: Function) -> bool {
    let cooperates = |call: Call| match Assembly::of(call) {
        Some(assembly) => assembly.may_have(assembly::cooperates),
        None => call.has(Attribute::Convergent) && !never_returns(call.block()),
    };
    function.is_kernel() && !function.calls().any(cooperates)
}

/// Runs once everything is inlined. It gives each kernel that gains by it an entry for the usual launch.
pub fn specialise(module: Module) -> Result<()> {
    let Some(usually) = module.function(USUALLY) else {
        return Ok(());
    };
    let callers = || {
        let calls = |it: &Function| it.calls().any(|call| call.function() == Some(usually));
        module.functions().into_iter().filter(calls)
    };
    for kernel in Vec::from_iter(callers().filter(|it| it.is_kernel())) {
        usual::add_entry(module, kernel, usually)?;
    }
    let changed: Vec<_> = callers().collect();
    for call in usually.callers() {
        call.replace_with(Value::integer(Type::integer(1), 0));
    }
    for function in changed {
        function.run_passes("instcombine<no-verify-fixpoint>,simplifycfg")?;
    }
    Ok(())
}

/// Gives LLVM what it can use of the announced buffers, and removes their calls.
pub fn finish(module: Module) {
    for function in module.functions() {
        let buffers = Buffer::all_in(function.blocks());
        reloads::remove(function, &buffers);
        buffers::mark_loads(function, &buffers);
        buffers.into_iter().for_each(Buffer::make_global);
    }
}
