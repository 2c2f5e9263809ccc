//! The source of a kernel crate, and of a host program, that call many functions.
//!
//! Both read the arguments from a thread's slots and write the results there. A kernel holds
//! several functions and is told which to call, as each kernel costs every compiler time of its own.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use crate::case::{CELLS_SLOT, Case, RESULTS_SLOT, ROWS, SLOTS};
use crate::function::Memory;
use crate::source;

const FUNCTIONS_PER_KERNEL: usize = 8;

/// The kernel that holds function number `at`, and the argument that chooses it.
pub fn entry(at: usize) -> (String, u32) {
    let (kernel, which) = (at / FUNCTIONS_PER_KERNEL, at % FUNCTIONS_PER_KERNEL);
    (format!("kernel{kernel}"), which as u32)
}

/// The `lib.rs` of a kernel crate.
pub fn device(cases: &[Case]) -> String {
    let functions = cases.iter().enumerate().map(|(at, case)| {
        let function = source::function(&case.function, &format_ident!("f{at}"));
        match case.function.is_inlined {
            true => quote!(#[inline(always)] #function),
            false => quote!(#[inline(never)] #function),
        }
    });
    let firsts = (0..cases.len()).step_by(FUNCTIONS_PER_KERNEL);
    let kernels = firsts.map(|first| {
        let name = format_ident!("{}", entry(first).0);
        let held = cases
            .iter()
            .enumerate()
            .skip(first)
            .take(FUNCTIONS_PER_KERNEL);
        let arms = held.map(|(at, case)| {
            let (which, call) = (entry(at).1, call(at, case, case.function.memory));
            quote!(#which => { #call })
        });
        quote! {
            #[ptx_sys::kernel]
            pub unsafe fn #name(all: *mut Slots, which: u32) {
                let slots = all.add(thread());
                match which { #(#arms)* _ => {} }
            }
        }
    });
    let helpers = quote! {
        #[inline(always)]
        fn thread() -> usize {
            let thread: u32 = ptx_sys::ptx!("%tid.x");
            thread as usize
        }

        #[inline(always)]
        unsafe fn shared_cells() -> *mut [u64; 3] {
            ptx_sys::shared!([[u64; 3]; #ROWS]).element(thread()).to_generic()
        }
    };
    file(
        quote!(#![no_std]),
        functions.chain(kernels).chain([helpers]),
    )
}

/// A program that calls each function on the slots in the file that its argument names.
pub fn host(cases: &[Case]) -> String {
    let functions = cases
        .iter()
        .enumerate()
        .map(|(at, case)| source::function(&case.function, &format_ident!("f{at}")));
    let callers = (0..cases.len()).step_by(FUNCTIONS_PER_KERNEL).map(|first| {
        let held = cases
            .iter()
            .enumerate()
            .skip(first)
            .take(FUNCTIONS_PER_KERNEL);
        let (numbers, calls): (Vec<_>, Vec<_>) = held
            .map(|(at, case)| (at, call(at, case, Memory::Global)))
            .unzip();
        quote!(|slots, at| unsafe { match at { #(#numbers => { #calls })* _ => {} } })
    });
    let main = quote! {
        const CALLERS: &[fn(*mut Slots, usize)] = &[#(#callers),*];

        fn main() {
            let path = std::env::args_os().nth(1).unwrap();
            let mut bytes = std::fs::read(&path).unwrap();
            for (row, bytes) in bytes.chunks_exact_mut(size_of::<Slots>()).enumerate() {
                let (at, place) = (row / #ROWS, bytes.as_mut_ptr().cast::<Slots>());
                let mut slots = unsafe { place.read_unaligned() };
                CALLERS[at / #FUNCTIONS_PER_KERNEL](&mut slots, at);
                unsafe { place.write_unaligned(slots) };
            }
            std::fs::write(path, bytes).unwrap();
        }
    };
    file(quote!(), functions.chain([main]))
}

/// One item to a line, so that a report's line tells the function.
fn file(attributes: TokenStream, items: impl Iterator<Item = TokenStream>) -> String {
    let fields = vec![quote!(u128); SLOTS];
    let head = quote! {
        #attributes
        #![allow(warnings, arithmetic_overflow, unconditional_panic, invalid_nan_comparisons)]
        use core::num::NonZero;
        use core::sync::atomic::{*, Ordering::*};
        use prelude::*;
        #[repr(C)]
        pub struct Slots(#(#fields),*);
    };
    let lines: String = [head]
        .into_iter()
        .chain(items)
        .map(|item| format!("{item}\n"))
        .collect();
    format!("{lines}mod prelude {{\n{}}}\n", include_str!("prelude.rs"))
}

/// A pointer to a slot. It calls nothing, so that rustc has little to do for it.
fn slot(at: usize, ty: TokenStream) -> TokenStream {
    let field = Literal::usize_unsuffixed(at);
    quote!((&raw mut (*slots).#field as *mut #ty))
}

fn call(at: usize, case: &Case, memory: Memory) -> TokenStream {
    let name = format_ident!("f{at}");
    let arguments = case.parameters.iter().enumerate();
    let arguments = arguments.map(|(at, parameter)| slot(at, source::ty(parameter.ty)));
    let results = case.function.body.results.iter().enumerate();
    let stores = results.map(|(at, result)| {
        let place = slot(RESULTS_SLOT + at, source::ty(result.ty()));
        let field = Literal::usize_unsuffixed(at);
        quote!(*#place = results.#field;)
    });
    let Some(ty) = case.cell_type.map(source::cells) else {
        return quote!(let results = #name(#(*#arguments),*); #(#stores)*);
    };
    let home = slot(CELLS_SLOT, ty.clone());
    let (before, after) = match memory {
        Memory::Global => (quote!(let cells = &*#home;), quote!()),
        Memory::Stack => (
            quote!(let own = #home.read(); let cells = &own;),
            quote!(#home.write(own);),
        ),
        Memory::Shared => (
            quote!(let own = shared_cells() as *mut #ty; own.write(#home.read()); let cells = &*own;),
            quote!(#home.write(own.read());),
        ),
    };
    quote!(#before let results = #name(#(*#arguments,)* cells); #after #(#stores)*)
}
