//! The types and checks with which a type crosses from host to device.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Ident, Lifetime, Type, TypeReference, parse_quote};

pub const ONE_LAUNCH: &str = "a kernel's arguments last for one launch: leave the lifetime out";

/// A constant that says whether `ty` has one of the properties of `ptx_sys`'s `Is`.
pub fn is(ty: impl ToTokens, property: TokenStream) -> TokenStream {
    quote!({
        #[allow(unused_imports)]
        use ::ptx_sys::__runtime::IsNot as _;
        ::ptx_sys::__runtime::Is::<#ty>::#property
    })
}

/// The `Route` of a type with no generic parameter in it.
pub fn route(ty: &impl ToTokens, must_cross: impl ToTokens) -> TokenStream {
    let (is_arg, is_pod) = (is(ty, quote!(ARG)), is(ty, quote!(POD)));
    quote!(::ptx_sys::__runtime::Route<{ ::ptx_sys::__runtime::route(#is_arg, #is_pod, #must_cross) }>)
}

/// The `KernelArg` or `KernelParam` that stands for a type with no generic parameter in it.
pub fn stand_in(ty: &impl ToTokens) -> TokenStream {
    let route = route(ty, true);
    quote_spanned!(ty.span()=> <#route as ::ptx_sys::__runtime::StandIn<#ty>>::Type)
}

/// The `Signature` of a way of passing with no generic parameter in it.
pub fn signature(passing: &impl ToTokens) -> TokenStream {
    let span = passing.span();
    let passes = quote_spanned!(span=> <#passing as ::ptx_sys::param::Passing>);
    let element = quote_spanned!(span=> #passes::Element);
    let route = route(&element, quote!(#passes::BORROWS));
    quote_spanned!(span=> (#passing, <#route as ::ptx_sys::__runtime::StandIn<#element>>::Type))
}

/// An assertion that a type which borrows a buffer does so for its elided lifetime, and not for a
/// `'static` that an alias hides.
pub fn assert_not_static(elided: &impl ToTokens, passing: &impl ToTokens) -> TokenStream {
    let is_static = is(quote!(fn(#elided)), quote!(STATIC));
    quote_spanned! {elided.span()=>
        ::core::assert!(
            !(<#passing as ::ptx_sys::param::Passing>::BORROWS && #is_static),
            "a kernel's arguments last for one launch: this type needs a lifetime, written `'_`",
        )
    }
}

/// `ty` with `lifetime` in place of each elided one, and of `own`. Any other lifetime is an error.
pub fn with_lifetime(ty: &Type, own: Option<&Lifetime>, lifetime: &str) -> syn::Result<Type> {
    struct Lifetimes<'a> {
        own: Option<&'a Lifetime>,
        new: &'a str,
        outcome: syn::Result<()>,
    }
    impl VisitMut for Lifetimes<'_> {
        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            reference.lifetime.get_or_insert_with(|| parse_quote!('_));
            visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident != "_" && Some(&*lifetime) != self.own {
                self.outcome = Err(Error::new_spanned(&lifetime, ONE_LAUNCH));
            }
            *lifetime = Lifetime::new(self.new, lifetime.span());
        }
    }
    let mut visitor = Lifetimes {
        own,
        new: lifetime,
        outcome: Ok(()),
    };
    let mut ty = ty.clone();
    visitor.visit_type_mut(&mut ty);
    visitor.outcome.map(|()| ty)
}

/// Whether any identifier in `tokens` is `wanted`.
pub fn mentions(tokens: impl ToTokens, wanted: &impl Fn(&Ident) -> bool) -> bool {
    tokens
        .into_token_stream()
        .into_iter()
        .any(|tree| match tree {
            TokenTree::Ident(name) => wanted(&name),
            TokenTree::Group(group) => mentions(group.stream(), wanted),
            _ => false,
        })
}

/// Whether `ty` depends on a type or const parameter of `generics`, or on `Self`.
pub fn is_generic(ty: &Type, generics: &syn::Generics) -> bool {
    mentions(ty, &|name| {
        name == "Self"
            || generics.type_params().any(|p| p.ident == *name)
            || generics.const_params().any(|p| p.ident == *name)
    })
}

/// The start of a type's description in its digest. Names of crates are left out, because one
/// package's library, programs and tests each have their own.
pub fn describe(name: &Ident) -> String {
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    format!("{package} {name}")
}
