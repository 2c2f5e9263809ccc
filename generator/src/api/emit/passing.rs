//! Rust for the parameters that stand for references, places and functors.

use proc_macro2::{Ident, TokenStream};
use ptx_schema::function::Type;
use quote::{format_ident, quote};

use super::value::rust_type;
use crate::api::convention::{Closure, Lent, Passing, is_word};

/// What the shim's pointer points to.
pub(super) fn pointee(ty: &Type) -> TokenStream {
    match ty {
        Type::Pointer(_, pointee) => rust_type(pointee),
        other => rust_type(other),
    }
}

fn closure_trait(closure: &Closure) -> TokenStream {
    let parameters = closure.parameters.iter().map(|(ty, lent)| {
        let ty = rust_type(ty);
        match lent {
            Lent::Word | Lent::Copied => ty,
            Lent::Shared => quote!(&#ty),
            Lent::Exclusive => quote!(&mut #ty),
        }
    });
    let result = closure.result.iter().map(rust_type);
    quote!(FnMut(#(#parameters),*) #(-> #result)*)
}

/// The type that Rust takes where the shim takes `ty`.
pub(super) fn taken(passing: &Passing, ty: &Type) -> TokenStream {
    let pointee = pointee(ty);
    match passing {
        Passing::Value => rust_type(ty),
        Passing::Exclusive => quote!(&mut #pointee),
        Passing::Mutable => quote!(impl ptx_sys::cpp::Mut<#pointee>),
        Passing::Borrowed { .. } => quote!(impl ptx_sys::cpp::Ref<#pointee>),
        Passing::Place => quote!(impl ptx_sys::cpp::Place<'place, #pointee>),
        Passing::Closure(closure) => {
            let closure = closure_trait(closure);
            quote!(impl #closure)
        }
    }
}

/// The function through which `ptx_rs::Functor` calls a closure of the type `Closure_`.
fn trampoline(closure: &Closure) -> TokenStream {
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (index, (ty, lent)) in closure.parameters.iter().enumerate() {
        let (name, ty) = (format_ident!("ptx_{index}"), rust_type(ty));
        parameters.push(match lent {
            Lent::Word => quote!(#name: #ty),
            _ => quote!(#name: *mut #ty),
        });
        arguments.push(match lent {
            Lent::Word => quote!(#name),
            Lent::Copied => quote!(*#name),
            Lent::Shared => quote!(&*#name),
            Lent::Exclusive => quote!(&mut *#name),
        });
    }
    let mut call = quote!((*ptx_closure)(#(#arguments),*));
    let (result, mut arrow) = (closure.result.as_ref(), quote!());
    match result.map(|ty| (is_word(ty), rust_type(ty))) {
        Some((true, ty)) => arrow = quote!(-> #ty),
        Some((false, ty)) => {
            parameters.insert(0, quote!(ptx_result: *mut #ty));
            call = quote!(ptx_result.write(#call));
        }
        None => {}
    }
    let bound = closure_trait(closure);
    quote! {
        unsafe extern "C" fn call<Closure_: #bound>(ptx_closure: *mut Closure_, #(#parameters),*) #arrow {
            unsafe { #call }
        }
        fn pointers<Closure_: #bound>(ptx_closure: *mut Closure_) -> [*mut c_void; 2] {
            let ptx_closure = ptx_sys::cpp::copy::<_, { ptx_sys::cpp::Licence::OWN }>(ptx_closure);
            [ptx_closure.cast(), call::<Closure_> as *mut c_void]
        }
    }
}

/// The statements after which `name` is what the shim takes.
pub(super) fn convert(passing: &Passing, name: &Ident, ty: &Type) -> TokenStream {
    let pointee = pointee(ty);
    match passing {
        Passing::Value => quote!(),
        Passing::Exclusive => quote!(let #name = &raw mut *#name;),
        Passing::Mutable => quote!(let #name = ptx_sys::cpp::Mut::address_mut(#name);),
        Passing::Place => quote!(let #name = ptx_sys::cpp::Place::claim(#name);),
        Passing::Borrowed { has_array } => {
            let licence = if *has_array {
                quote!(INDEX)
            } else {
                quote!(READ)
            };
            let licence = quote!({ ptx_sys::cpp::Licence::#licence });
            quote!(let #name = ptx_sys::cpp::borrow::<#pointee, _, #licence>(&#name);)
        }
        Passing::Closure(closure) => {
            let trampoline = trampoline(closure);
            quote! {
                let mut #name = #name;
                let ptx_closure = &raw mut #name;
                let #name = { #trampoline pointers(ptx_closure) };
            }
        }
    }
}
