//! Rust for structs, enums, constants and aliases.

use std::collections::HashMap;

use proc_macro2::{Literal, Span, TokenStream};
use ptx_schema::TargetSet;
use ptx_schema::function::{Alias, Constant, Enum, Scalar, Struct, Type};
use quote::quote;

use super::docs;
use super::names::identifier;
use super::value::{rust_type, scalar};
use crate::api::abi::Layouts;
use crate::api::convention::Class;

/// Whether a kernel can take `ty`: whether any bits make a value of it. `known` has the answers for
/// structs so far.
fn is_kernel_argument(ty: &Type, layouts: &Layouts, known: &mut HashMap<String, bool>) -> bool {
    match ty {
        Type::Scalar(Scalar::Bool) | Type::Enum(_) | Type::Void => false,
        Type::Scalar(_) | Type::Narrow(..) | Type::Pointer(..) => true,
        Type::Array(element, _) => is_kernel_argument(element, layouts, known),
        Type::Struct(name) => known.get(name).copied().unwrap_or_else(|| {
            let mut fields = layouts.structure(name).fields.iter();
            let answer = fields.all(|field| is_kernel_argument(&field.ty, layouts, known));
            known.insert(name.clone(), answer);
            answer
        }),
    }
}

/// Whether `ty` is made of numbers, in arrays that are short enough for `Default`.
fn has_default(ty: &Type) -> bool {
    match ty {
        Type::Array(element, length) => *length <= 32 && has_default(element),
        _ => matches!(ty, Type::Scalar(_) | Type::Narrow(..)),
    }
}

/// A class that stays where it was built. Rust only ever has shared references to one.
pub(super) fn pinned(item: &Struct, class: &Class) -> TokenStream {
    let name = identifier(&item.name);
    let docs = docs::of_item(&item.name, &item.declaration);
    let deprecation = docs::deprecation(&item.deprecated);
    let [size, align] = [item.size, item.align].map(Literal::usize_unsuffixed);
    let destructor = class.destructor.iter().map(|it| identifier(it));
    quote! {
        #docs
        ///
        /// It may not move, so it is built in a [`Place`](ptx_sys::cpp::Place).
        #deprecation
        #[repr(C, align(#align))]
        pub struct #name {
            bytes: core::cell::UnsafeCell<[core::mem::MaybeUninit<u8>; #size]>,
            pinned: core::marker::PhantomPinned,
        }

        #(impl Drop for #name {
            #[inline(always)]
            fn drop(&mut self) {
                unsafe { #destructor(self) }
            }
        })*
    }
}

pub(super) fn structure(
    item: &Struct,
    class: Option<&Class>,
    layouts: &Layouts,
    kernel_arguments: &mut HashMap<String, bool>,
) -> TokenStream {
    let name = identifier(&item.name);
    let docs = docs::of_item(&item.name, &item.declaration);
    let deprecation = docs::deprecation(&item.deprecated);
    let [size, align] = [item.size, item.align].map(Literal::usize_unsuffixed);
    let has_default = item.fields.iter().all(|field| has_default(&field.ty));
    // Only C++ knows what the hidden fields of a class mean.
    let derived = match class {
        Some(_) => quote!(),
        None if has_default => quote!(, Default, PartialEq),
        None => quote!(, PartialEq),
    };
    let itself = Type::Struct(item.name.clone());
    let kernel_argument = is_kernel_argument(&itself, layouts, kernel_arguments)
        .then(|| quote!(, ptx_sys::KernelArg));
    let fields = item.fields.iter().map(|field| {
        let docs = docs::comment(&[format!("The member {}.", docs::code(&field.name))]);
        let (name, ty) = (identifier(&field.name), rust_type(&field.ty));
        match class.is_some_and(|class| class.hidden.contains(&field.name)) {
            true => quote!(#name: #ty),
            false => quote!(#docs pub #name: #ty),
        }
    });
    let offsets = item.fields.iter().skip(1).map(|field| {
        let (field, offset) = (
            identifier(&field.name),
            Literal::usize_unsuffixed(field.offset),
        );
        quote!(assert!(core::mem::offset_of!(#name, #field) == #offset);)
    });
    let constructor = item.constructor.as_ref().map(|declaration| {
        let (function, docs) = (
            identifier(&declaration.name),
            docs::of_item(&declaration.name, declaration),
        );
        let names: Vec<_> = item
            .fields
            .iter()
            .map(|field| identifier(&field.name))
            .collect();
        let types = item.fields.iter().map(|field| rust_type(&field.ty));
        quote! {
            #docs
            #[inline(always)]
            pub const fn #function(#(#names: #types),*) -> #name { #name { #(#names),* } }
        }
    });
    quote! {
        #docs
        #deprecation
        #[derive(Clone, Copy, Debug #derived #kernel_argument)]
        #[repr(C, align(#align))]
        pub struct #name { #(#fields),* }

        const _: () = {
            assert!(core::mem::size_of::<#name>() == #size);
            #(#offsets)*
        };

        #constructor
    }
}

pub(super) fn enumeration(item: &Enum) -> TokenStream {
    let (name, repr) = (identifier(&item.name), scalar(item.repr));
    let docs = docs::of_item(&item.name, &item.declaration);
    let (mut variants, mut arms, mut synonyms) = (Vec::new(), Vec::new(), Vec::new());
    let mut first_names = HashMap::new();
    for (cpp, value) in &item.variants {
        let (variant, literal) = (identifier(cpp), Literal::i128_unsuffixed(*value));
        let comment = docs::comment(&[format!("The enumerator {}.", docs::code(cpp))]);
        let alias = (variant != cpp).then(|| quote!(#[doc(alias = #cpp)]));
        // Rust has one variant for each value.
        let first = first_names.entry(value).or_insert(variant.clone());
        if *first == variant {
            variants.push(quote!(#comment #alias #variant = #literal));
            arms.push(quote!(#literal => Self::#variant));
        } else {
            synonyms.push(quote!(#comment pub const #variant: Self = Self::#first;));
        }
    }
    quote! {
        #docs
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(#repr)]
        #[non_exhaustive]
        pub enum #name { #(#variants),* }

        impl #name {
            #(#synonyms)*
            /// A value that is no variant traps, which unlike a panic costs no call.
            #[cfg(target_arch = "nvptx64")]
            #[allow(dead_code)]
            #[inline(always)]
            pub(crate) fn from_repr(value: #repr) -> Self {
                match value { #(#arms,)* _ => unsafe { core::arch::asm!("trap;", options(noreturn)) } }
            }
        }
    }
}

/// A constant, which has the `others` of its values on their targets.
pub(super) fn constant(
    item: &Constant,
    others: &[(TargetSet, u64)],
    layouts: &Layouts,
) -> TokenStream {
    let (name, ty) = (identifier(&item.name), rust_type(&item.ty));
    let mut docs = docs::of_item(&item.name, &item.declaration);
    let mut value = literal(&item.ty, item.bits, layouts);
    if !others.is_empty() {
        let branches = others.iter().map(|(targets, bits)| {
            let targets = targets.iter().map(|target| target.to_string());
            let value = literal(&item.ty, *bits, layouts);
            quote!(if cfg!(any(#(ptx_target = #targets),*)) { #value } else)
        });
        value = quote!(#(#branches)* { #value });
        docs.extend(quote! {
            ///
            /// It depends on the target. The host has the value for the one that it was bound for.
            #[allow(unexpected_cfgs)]
        });
    }
    quote!(#docs pub const #name: #ty = #value;)
}

fn literal(of: &Type, bits: u64, layouts: &Layouts) -> TokenStream {
    let ty = rust_type(of);
    match *of {
        Type::Enum(ref name) => {
            let mut variants = layouts.enumeration(name).variants.iter();
            let variant = variants.find(|(_, value)| *value as u64 == bits);
            let variant = variant.map(|(name, _)| identifier(name));
            quote!(#ty::#variant)
        }
        Type::Scalar(Scalar::Bool) => {
            let value = bits != 0;
            quote!(#value)
        }
        Type::Scalar(Scalar::F32 | Scalar::F64) | Type::Narrow(..) => {
            let bits = syn::LitInt::new(&format!("{:#x}", bits), Span::call_site());
            quote!(#ty::from_bits(#bits))
        }
        Type::Scalar(integer) if integer.is_signed() => {
            let unused = 64 - 8 * integer.size().min(8);
            let value = Literal::i64_unsuffixed((bits << unused) as i64 >> unused);
            quote!(#value)
        }
        _ => {
            let value = Literal::u64_unsuffixed(bits);
            quote!(#value)
        }
    }
}

pub(super) fn alias(item: &Alias) -> TokenStream {
    let (name, ty) = (identifier(&item.name), rust_type(&item.ty));
    let docs = docs::of_item(&item.name, &item.declaration);
    quote!(#docs pub type #name = #ty;)
}
