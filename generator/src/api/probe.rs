//! A CUDA C++ kernel that makes one call, from whose SASS a function's opcodes are read.
//!
//! Each thread loads its arguments from its own [`Frame`], and stores what the call gives. Generic and
//! global pointers point to its own [`MEMORY_BYTES`].

use ptx_schema::function::{Direction, Function, Module, Pointer, Type};

use super::abi::Layouts;
use super::emit::shim::{cast_in, cast_out, is_cast, local};

/// How many bytes of `memory` each thread has.
const MEMORY_BYTES: usize = 64;

/// The most that any type is aligned to.
const SLOT_ALIGNMENT: usize = 32;

/// Where a thread's values lie, alike in `in` and `out`.
struct Frame {
    /// The offset of each parameter. The result is at 0.
    offsets: Vec<usize>,
    /// The distance to the next thread's frame.
    size: usize,
}

impl Frame {
    fn new(function: &Function, layouts: &Layouts) -> Self {
        let slot = |ty: &Type| layouts.size(ty).next_multiple_of(SLOT_ALIGNMENT);
        let mut size = function.result.as_ref().map_or(SLOT_ALIGNMENT, slot);
        let mut offsets = Vec::new();
        for parameter in &function.parameters {
            offsets.push(size);
            size += slot(&parameter.ty);
        }
        Frame { offsets, size }
    }
}

/// The name of the kernel that calls `function`.
pub fn kernel_name(module: &Module, function: &Function) -> String {
    format!("call_{}_{}", module.name, function.name)
}

fn store(ty: &Type, value: &str, offset: usize, layouts: &Layouts) -> String {
    if is_cast(ty) {
        let (value, c) = cast_out(ty, value, layouts);
        return format!("*({c}*)(ptx_out + {offset}) = {value};");
    }
    format!("ptx_copy(*(decltype({value})*)(ptx_out + {offset}), {value});")
}

fn cuda_kernel(module: &Module, function: &Function, layouts: &Layouts) -> String {
    let frame = Frame::new(function, layouts);
    let mut body = vec![
        format!("ptx_in += (size_t)threadIdx.x * {};", frame.size),
        format!("ptx_out += (size_t)threadIdx.x * {};", frame.size),
        format!("ptx_memory += (size_t)threadIdx.x * {MEMORY_BYTES};"),
    ];
    let slots = || function.parameters.iter().zip(&frame.offsets);
    for (parameter, offset) in slots() {
        let (local, name, ty) = (local(parameter), &parameter.name, &parameter.ty);
        body.push(match ty {
            _ if parameter.direction == Direction::Out => format!("{local}{{}};"),
            Type::Pointer(Pointer::Const | Pointer::Mut | Pointer::Global, _) => {
                format!("{local} = ({})ptx_memory;", parameter.cpp)
            }
            _ if is_cast(ty) => {
                let bits = format!("*({}*)(ptx_in + {offset})", cast_out(ty, "", layouts).1);
                format!("{local} = {};", cast_in(parameter, &bits))
            }
            _ => format!("{local}; ptx_copy({name}, *(decltype({name})*)(ptx_in + {offset}));"),
        });
    }
    body.push(match &function.result {
        Some(ty) => {
            let store = store(ty, "ptx_result", 0, layouts);
            format!("auto ptx_result = {}; {store}", function.call)
        }
        None => format!("{};", function.call),
    });
    let written = slots().filter(|(parameter, _)| parameter.direction != Direction::In);
    body.extend(written.map(|(each, offset)| store(&each.ty, &each.name, *offset, layouts)));
    format!(
        "extern \"C\" __global__ void {}(char* ptx_in, char* ptx_out, char* ptx_memory) {{\n  {}\n}}\n",
        kernel_name(module, function),
        body.join("\n  ")
    )
}

/// A CUDA C++ file with a kernel for each of `functions`.
pub fn source<'a>(
    module: &Module,
    functions: impl IntoIterator<Item = &'a Function>,
    layouts: &Layouts,
) -> String {
    const COPY: &str = "#include <stdint.h>
template <class T> __device__ __forceinline__ void ptx_copy(T &to, const T &from) { to = from; }
template <class T, int N> __device__ __forceinline__ void ptx_copy(T (&to)[N], const T (&from)[N]) {
#pragma unroll
  for (int i = 0; i < N; i++) to[i] = from[i];
}";
    let kernels = functions
        .into_iter()
        .map(|f| cuda_kernel(module, f, layouts));
    let (prelude, kernels) = (module.cpp_prelude().join("\n"), kernels.collect::<String>());
    format!("{prelude}\n{COPY}\n{kernels}")
}
