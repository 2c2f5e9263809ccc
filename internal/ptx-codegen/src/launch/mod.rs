//! What the host promises of a launch, and what is true of most.
//!
//! `ptx-sys` says both through calls of two functions that do not exist, and these passes remove them.

mod alignment;
mod buffers;
mod specialise;

pub use buffers::{Buffer, origins};
pub use specialise::cooperates;

use crate::error::Result;
use crate::llvm::{Attribute, Function, Module, Type, Value};

/// `fn(start, length, size, is_read_only)` announces a [`Buffer`].
const LENT: &str = "__ptx_lent";
/// `fn(condition) -> bool` may be replaced by `false`, or by `true` where the condition holds.
const USUALLY: &str = "__ptx_usually";

/// Keeps the calls from hindering LLVM.
pub fn declare(module: Module) {
    // Two bits for each kind of memory: the second is that which no pointer reaches.
    const OWN_MEMORY: u64 = 0b11 << 2;
    for (name, memory) in [(LENT, OWN_MEMORY), (USUALLY, 0)] {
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
    [LENT, USUALLY].contains(&&*function.name())
}

/// Runs once everything is inlined. It gives each kernel that gains by it a copy for usual launches.
pub fn specialise(module: Module) -> Result<()> {
    let Some(usually) = module.function(USUALLY) else {
        return Ok(());
    };
    for function in module.functions() {
        let calls = || {
            function
                .calls()
                .filter(|call| call.function() == Some(usually))
        };
        if calls().next().is_none() {
            continue;
        }
        if function.is_kernel() {
            specialise::kernel(function, usually);
        }
        calls().for_each(|call| call.replace_with(Value::integer(Type::integer(1), 0)));
        function.run_passes("instcombine<no-verify-fixpoint>,simplifycfg")?;
    }
    Ok(())
}

/// Gives LLVM what it can use of the announced buffers, and removes their calls.
pub fn finish(module: Module) {
    for function in module.functions() {
        let buffers = Buffer::all_in(function.blocks());
        buffers::mark_loads(function, &buffers);
        buffers.into_iter().for_each(Buffer::make_global);
    }
}
