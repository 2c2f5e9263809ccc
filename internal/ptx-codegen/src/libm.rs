//! Replaces the functions of the `libm` crate, which `glam`, `num-traits` and others call without
//! `std`. Written for any CPU, they take ten to a hundred times a GPU's instructions.

use crate::llvm::{Builder, Function, Module};
use crate::runtime::RUNTIME_PREFIX;

/// The functions that have only one right result, with LLVM's intrinsic for each.
const EXACT: [(&str, &str); 8] = [
    ("ceil", "ceil"),
    ("floor", "floor"),
    ("fma", "fma"),
    ("rint", "roundeven"),
    ("round", "round"),
    ("roundeven", "roundeven"),
    ("sqrt", "sqrt"),
    ("trunc", "trunc"),
];

/// Exact functions always become instructions. The others become CUDA's if `cuda_libm!` supplies them.
pub fn replace(module: Module) {
    for function in module.functions() {
        let Some(name) = name_in_libm(function) else {
            continue;
        };
        let supplied = module.function(&format!("{RUNTIME_PREFIX}libm_{name}"));
        if let Some(supplied) = supplied.filter(|f| f.value_type() == function.value_type()) {
            function.replace_uses_with(supplied.value());
        } else if let Some(intrinsic) = intrinsic(&name, function) {
            let intrinsic = module.declare(&intrinsic, function.value_type());
            for call in function.callers() {
                call.replace_with(
                    Builder::before(*call)
                        .call(intrinsic, &call.arguments())
                        .value(),
                );
            }
        }
    }
}

/// `sinf` for `libm::math::sinf::sinf`.
fn name_in_libm(function: Function) -> Option<String> {
    let symbol = Some(function.name()).filter(|symbol| symbol.contains("4libm4math"))?;
    let path = format!("{:#}", rustc_demangle::demangle(&symbol));
    match path.split("::").collect::<Vec<_>>()[..] {
        ["libm", "math", _file, name] => Some(name.to_owned()),
        _ => None,
    }
}

fn intrinsic(name: &str, function: Function) -> Option<String> {
    let bits = function.parameters().first()?.ty().float_bits()?;
    let name = match bits {
        32 => name.strip_suffix('f')?,
        64 => name,
        _ => return None,
    };
    let (_, intrinsic) = EXACT.iter().find(|(exact, _)| *exact == name)?;
    Some(format!("llvm.{intrinsic}.f{bits}"))
}
