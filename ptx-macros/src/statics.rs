//! `#[global]` and `#[constant]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, ItemStatic, StaticMutability};

use crate::crossing;
use crate::record::{Json, primitive_spelling};

#[derive(Clone, Copy)]
pub enum Space {
    Global,
    Constant,
}

pub fn expand(space: Space, options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "this attribute has no options"));
    }
    let ItemStatic {
        attrs,
        vis,
        mutability,
        ident,
        ty,
        expr,
        ..
    } = syn::parse2(item)?;
    if let StaticMutability::Mut(keyword) = mutability {
        return Err(Error::new_spanned(
            keyword,
            "leave out `mut`: the host can set it without",
        ));
    }
    let (cell, section) = match space {
        Space::Global => (quote_spanned!(ty.span()=> ::ptx_sys::Variable), None),
        Space::Constant => (
            quote_spanned!(ty.span()=> ::ptx_sys::Constant),
            Some(
                quote!(#[cfg_attr(target_arch = "nvptx64", unsafe(link_section = ".ptx.constant"))]),
            ),
        ),
    };
    let symbol = ident.unraw().to_string();
    let alias = format_ident!("__ptx_{symbol}", span = ty.span());
    let signature = format_ident!("{alias}_signature");
    let stand_in = crossing::stand_in(&ty);
    let passing = quote_spanned!(ty.span()=> ::ptx_sys::param::Value<#stand_in>);
    let definition = crossing::signature(&passing);
    let check = quote_spanned!(ty.span()=> <#signature as ::ptx_sys::__runtime::Signature>::LAYOUT);
    let record = Json::object([
        ("name", Json::string(&symbol)),
        ("docs", Json::docs(&attrs)),
        ("type", Json::naming(&alias, &ty, primitive_spelling(&ty))),
        ("signature", Json::string(&signature.to_string())),
        ("digests", Json::digests(&signature)),
    ]);
    let record = record.into_record("static");
    Ok(quote! {
        #(#attrs)*
        #[cfg_attr(target_arch = "nvptx64", unsafe(export_name = #symbol))]
        #section
        #[allow(dead_code)]
        #vis static #ident: #cell<#ty> = {
            let value: #ty = #expr;
            unsafe { #cell::new(value) }
        };

        #[doc(hidden)]
        #[allow(dead_code, non_camel_case_types, private_interfaces)]
        pub type #alias = #ty;
        #[doc(hidden)]
        #[allow(dead_code, non_camel_case_types, private_interfaces)]
        pub type #signature = #definition;
        const _: ::core::primitive::u64 = #check;

        #record
    })
}
