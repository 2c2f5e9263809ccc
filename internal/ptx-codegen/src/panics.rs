//! Makes panics cheap.

use crate::llvm::{Attribute, Function, Module};
use crate::runtime::RUNTIME_PREFIX;

/// Sends failed bounds checks to the runtime, which reports them without `core::fmt`.
pub fn replace_bounds_checks(module: Module) {
    for (path, name) in [
        ("4core9panicking", "panic_bounds_check"),
        ("4core5slice5index", "slice_index_fail"),
    ] {
        let Some(ours) = module.function(&format!("{RUNTIME_PREFIX}{name}")) else {
            continue;
        };
        let mangled = format!("{path}{}{name}", name.len());
        for function in module.functions() {
            if function.name().ends_with(&mangled) && function.value_type() == ours.value_type() {
                function.replace_uses_with(ours.value());
            }
        }
    }
}

/// Inlines the panic handler where the message is known. If it only traps, this inlines the `whole`
/// way to it, so that no call is left.
pub fn inline_panics(module: Module, whole: bool) {
    let is_last_step =
        |name: String| name.ends_with("9panic_fmt") || name.ends_with("rust_begin_unwind");
    let is_inlined = |function: &Function| {
        !function.is_declaration()
            && function.has(Attribute::NoReturn)
            && (whole || is_last_step(function.name()))
    };
    for function in module.functions().into_iter().filter(is_inlined) {
        function.remove(Attribute::NoInline);
        function.add(Attribute::AlwaysInline);
        for call in function.callers() {
            call.remove(Attribute::NoInline);
        }
    }
}
