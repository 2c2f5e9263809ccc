//! What LLVM must know before it optimises, and rustc does not tell it.

use crate::assembly::Assembly;
use crate::launch::{is_marker, is_plain};
use crate::llvm::{Attribute, Builder, Function, Global, Module, Opcode, Space, Type};

/// Forbids cloning or merging any call that might reach a barrier or a warp collective.
///
/// LLVM takes the mark off again from each function that turns out to reach none.
pub fn mark_convergent(module: Module) {
    for function in module.functions() {
        if is_pure_shim(function) || is_marker(function) {
            // From 1.96 on, rustc marks every declaration.
            function.remove(Attribute::Convergent);
        } else if !function.is_llvms() {
            function.add(Attribute::Convergent);
        }
        for call in function.calls() {
            let is_indirect = || call.function().is_none();
            if call.asm_has_side_effects().unwrap_or_else(is_indirect) {
                call.add(Attribute::Convergent);
            }
        }
    }
}

/// Takes that mark off a plain kernel's atomics and cells, so that its loops over them can be copied.
pub fn free_accesses(module: Module) {
    let kernels = module.functions().into_iter().filter(|&it| is_plain(it));
    for call in kernels.flat_map(Function::calls) {
        let instruction = Assembly::of(call).and_then(Assembly::only);
        if instruction.is_some_and(|it| matches!(it.opcode(), "atom" | "red" | "ld" | "st")) {
            call.remove(Attribute::Convergent);
        }
    }
}

/// Says that pure shims return, so that a call of one can be dropped or moved out of a loop.
pub fn mark_returning(module: Module) {
    for shim in module.functions().into_iter().filter(|&f| is_pure_shim(f)) {
        shim.add(Attribute::WillReturn);
    }
}

/// Whether it is declared `ffi_const`, which LLVM spells `memory(none)`.
fn is_pure_shim(function: Function) -> bool {
    function.is_declaration()
        && !function.is_llvms()
        && function.attribute(Attribute::Memory) == Some(0)
}

/// Whether it is a kernel, or a variable with a plain name.
pub fn is_exported(global: Global) -> bool {
    match global.as_function() {
        Some(function) => function.is_kernel(),
        None => !global.is_mangled(),
    }
}

/// Respells the names of kernels and statics that PTX does not allow.
pub fn spell_symbols(module: Module) {
    for global in module.globals().filter(|global| !global.is_llvms()) {
        let name = global.name();
        let symbol = match global.as_function() {
            Some(_) => ptx_abi::symbol::of_kernel(&name),
            None => ptx_abi::symbol::of_static(&name),
        };
        if symbol != name {
            global.set_name(&symbol);
        }
    }
}

/// Leaves visible only the functions and variables that are `kept`, and LLVM's own lists.
pub fn internalize(module: Module, kept: impl Fn(Global) -> bool) {
    for global in module.globals() {
        if !global.is_declaration() && !kept(global) && !global.is_llvms() {
            global.make_internal();
        }
    }
}

/// Moves the statics that ask for it to constant memory.
pub fn place_constants(module: Module) {
    for old in module.variables() {
        let initializer = old.initializer();
        let Some(initializer) = initializer.filter(|_| old.section() == ".ptx.constant") else {
            continue;
        };
        let name = old.name();
        let new = module.add_variable(old.value_type(), Space::Constant);
        new.set_initializer(initializer);
        new.set_alignment(old.alignment());
        new.set_externally_initialized();
        old.replace_uses_with(new.cast_to(old.ty()));
        old.erase();
        new.set_name(&name);
    }
}

/// Turns each `to_generic` of a `Shared` or `Global` into a cast, so that accesses through it have
/// that state space.
pub fn cast_addresses(module: Module) {
    for (marker, space) in [
        ("__ptx_global_to_generic", Space::Global),
        ("__ptx_shared_to_generic", Space::Shared),
    ] {
        let marker = module.function(marker);
        for call in marker.into_iter().flat_map(Function::callers) {
            let build = Builder::before(*call);
            let pointer = build.cast(Opcode::LLVMIntToPtr, call.operand(0), Type::pointer(space));
            call.replace_with(build.cast(Opcode::LLVMAddrSpaceCast, pointer, call.ty()));
        }
    }
}
