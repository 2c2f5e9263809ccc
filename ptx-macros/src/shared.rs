//! `shared!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Token, Type};

syn::custom_keyword!(dynamic);
syn::custom_keyword!(align);

struct Input {
    is_dynamic: bool,
    ty: Type,
    align: Option<Expr>,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let is_dynamic = !input.peek2(Token![::]) && input.parse::<Option<dynamic>>()?.is_some();
        let ty = input.parse()?;
        let mut alignment = None;
        if input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            input.parse::<align>()?;
            input.parse::<Token![=]>()?;
            alignment = Some(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(Input {
            is_dynamic,
            ty,
            align: alignment,
        })
    }
}

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let Input {
        is_dynamic,
        ty,
        align,
    } = syn::parse2(input)?;
    let align = align.map_or(quote!(1), |align| quote!({ #align }));
    if is_dynamic {
        return Ok(quote!(::ptx_sys::__runtime::dynamic_shared::<#ty, #align>()));
    }
    Ok(quote!(::ptx_sys::__runtime::static_shared::<#ty, #align, _>(|| {})))
}
