//! A case's kernel in Rust or CUDA C++.
//!
//! The scaffolding is the same PTX in both, in blocks of inline assembly. So a call is all that
//! differs, and a fault in one binding cannot hide a fault in another.

mod cuda;
mod rust;
mod scaffold;

use ptx_cases::Function;

use crate::{Job, Leg};

/// The kernel `name`, which makes the calls of `job` in the way of `leg`.
pub fn kernel(job: &Job, leg: &Leg, name: &str) -> String {
    let case = &job.case;
    match leg {
        Leg::Macro => scaffold::kernel(&rust::Rust(None), case, name),
        Leg::Wrapper(function) => scaffold::kernel(&rust::Rust(Some(*function)), case, name),
        Leg::Cpp(function) => scaffold::kernel(&cuda::Cuda::Function(*function), case, name),
        Leg::CppTemplate(template) => scaffold::kernel(&cuda::Cuda::Template(template), case, name),
    }
}

/// What a file of the kernels of `leg` starts with.
pub fn prelude(leg: &Leg) -> String {
    match leg {
        Leg::Macro | Leg::Wrapper(_) => rust::PRELUDE.to_owned(),
        Leg::Cpp(Function { module, .. }) => cuda::prelude(&module.prelude),
        Leg::CppTemplate(_) => cuda::prelude(&["#include <cuda/ptx>".to_owned()]),
    }
}
