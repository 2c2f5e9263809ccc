//! A case's kernel in Rust or CUDA C++.
//!
//! The scaffolding is the same PTX in both, in blocks of inline assembly. So a call is all that
//! differs, and a fault in one binding cannot hide a fault in another.

mod cuda;
mod rust;
mod scaffold;

use ptx_cases::{Case, Function};
use ptx_schema::function::Module;

use crate::job::Binding;

/// The kernel `name`, which makes the calls of `case` through `binding`.
pub fn kernel(case: &Case, binding: &Binding, name: &str) -> String {
    match binding {
        Binding::Macro => scaffold::kernel(&rust::Rust(None), case, name),
        Binding::Wrapper(function) => scaffold::kernel(&rust::Rust(Some(*function)), case, name),
        Binding::Cpp(function) => scaffold::kernel(&cuda::Cuda::Function(*function), case, name),
        Binding::CppTemplate(template) => {
            scaffold::kernel(&cuda::Cuda::Template(template), case, name)
        }
    }
}

/// What a file of the kernels of `binding` starts with.
pub fn prelude(binding: &Binding) -> String {
    match binding {
        Binding::Macro | Binding::Wrapper(_) => rust::PRELUDE.to_owned(),
        Binding::Cpp(Function { module, .. }) => cpp_prelude(module),
        Binding::CppTemplate(_) => cuda::prelude(&["#include <cuda/ptx>".to_owned()]),
    }
}

/// What a file of C++ kernels that call the functions of `module` starts with.
pub fn cpp_prelude(module: &Module) -> String {
    cuda::prelude(&module.cpp_prelude())
}
