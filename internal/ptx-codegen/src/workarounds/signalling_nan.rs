//! Rust 1.95 makes `min` and `max` LLVM's `minnum` and `maxnum`, which give NaN for a signalling NaN.
//! Rust and the GPU give the other operand, so LLVM folds a chain of them wrongly. Rust 1.96 emits
//! what this does: <https://github.com/rust-lang/rust/issues/149537>

use crate::llvm::{Module, Type};

/// Calls `minimumnum` and `maximumnum` instead, which are PTX's `min` and `max` too.
pub fn ignore_in_extrema(module: Module) {
    for old in module.functions() {
        let name = old.name();
        let name = match name.split('.').collect::<Vec<_>>()[..] {
            ["llvm", "minnum", ty] => format!("llvm.minimumnum.{ty}"),
            ["llvm", "maxnum", ty] => format!("llvm.maximumnum.{ty}"),
            _ => continue,
        };
        for call in old.callers() {
            let signature = Type::function(call.ty(), &[call.ty(); 2]);
            let new = module.function(&name);
            let new = new.unwrap_or_else(|| module.declare(&name, signature));
            call.set_operand(2, new.value());
        }
    }
}
