//! Kernels that make one call, in CUDA C++ and in Rust, to compare their code and their results.
//!
//! Both take `(in, out, memory)`. Each thread loads its arguments from its own [`Frame`] in `in`,
//! and stores what the call gives in its frame in `out`. Generic and global pointers point to the
//! thread's own [`MEMORY_BYTES`] of `memory`.

use ptx_schema::function::{Direction, Function, Module, Pointer, Type};
use quote::{format_ident, quote};

use super::abi::Layouts;
use super::emit::names::identifier;
use super::emit::shim::{cast_in, cast_out, is_cast, local};
use super::emit::value::rust_type;

/// How many bytes of `memory` each thread has.
pub const MEMORY_BYTES: usize = 64;

/// The most that any type is aligned to.
const SLOT_ALIGNMENT: usize = 32;

/// Where a thread's values lie, alike in `in` and `out`.
pub struct Frame {
    /// The offset of each parameter. The result is at 0.
    pub offsets: Vec<usize>,
    /// The distance to the next thread's frame.
    pub size: usize,
}

impl Frame {
    /// The frame of `function`.
    pub fn new(function: &Function, layouts: &Layouts) -> Self {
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

/// The name of both kernels that call `function`.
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

/// The Rust kernel that calls `function`, for a crate that has [`RUST_PRELUDE`].
pub fn rust_kernel(module: &Module, function: &Function, layouts: &Layouts) -> String {
    let frame = Frame::new(function, layouts);
    let (mut loads, mut arguments, mut stores) = (Vec::new(), Vec::new(), Vec::new());
    let mut returned = Vec::new();
    if function.result.is_some() {
        returned.push(format_ident!("result"));
        stores.push(quote!(store(output, result);));
    }
    for (parameter, offset) in function.parameters.iter().zip(&frame.offsets) {
        let (name, ty) = (format_ident!("at{offset}"), rust_type(&parameter.ty));
        let value = match parameter.ty {
            Type::Pointer(Pointer::Const | Pointer::Mut, _) => quote!(memory.cast()),
            Type::Pointer(Pointer::Global, _) => quote!(Global::from_generic(memory.cast())),
            _ => quote!(*input.add(#offset).cast::<#ty>()),
        };
        match parameter.direction {
            Direction::In => arguments.push(quote!(#name)),
            Direction::InOut => arguments.push(quote!(&mut #name)),
            Direction::Out => returned.push(name.clone()),
        }
        if parameter.direction != Direction::Out {
            loads.push(quote!(let mut #name: #ty = #value;));
        }
        if parameter.direction != Direction::In {
            stores.push(quote!(store(output.add(#offset), #name);));
        }
    }
    let (kernel, size) = (identifier(&kernel_name(module, function)), frame.size);
    let (module, name) = (identifier(&module.name), identifier(&function.name));
    let kernel = quote! {
        #[kernel]
        pub unsafe fn #kernel(input: *mut u8, output: *mut u8, memory: *mut u8) {
            let thread = thread();
            let (input, output) = (input.add(thread * #size), output.add(thread * #size));
            let memory = memory.add(thread * #MEMORY_BYTES);
            #(#loads)*
            let (#(#returned),*) = #module::#name(#(#arguments),*);
            #(#stores)*
        }
    };
    format!("{kernel}\n")
}

/// What a crate of [`rust_kernel`]s starts with.
pub const RUST_PRELUDE: &str = r#"#![no_std]
#![allow(warnings)]
use core::ffi::c_void;
use ptx_sys::{*, bf16::*, fp16::*, fp4::*, fp6::*, fp8::*, intrinsics::cudaRoundMode, vector::*};
use ptx_sys::texture::cudaSurfaceBoundaryMode;

#[inline(always)]
fn thread() -> usize {
    let thread: u32 = ptx!("%tid.x");
    thread as usize
}

#[inline(always)]
unsafe fn store<T>(address: *mut u8, value: T) {
    address.cast::<T>().write(value)
}
"#;
