//! One parameter of a kernel.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, FnArg, Pat, Type};

use crate::crossing::with_lifetime;
use crate::record::primitive_spelling;

pub struct Parameter {
    pub name: String,
    /// What the host passes: for a grid constant, the type behind the reference. Each lifetime in it
    /// is `'__launch`.
    pub ty: Type,
    pub is_grid_constant: bool,
}

impl Parameter {
    /// Reads the parameter, and takes our attribute off it.
    pub fn take(index: usize, argument: &mut FnArg) -> syn::Result<Self> {
        let FnArg::Typed(argument) = argument else {
            return Err(Error::new_spanned(argument, "a kernel cannot take `self`"));
        };
        let count = argument.attrs.len();
        argument
            .attrs
            .retain(|a| !a.path().is_ident("grid_constant"));
        let is_grid_constant = argument.attrs.len() < count;
        if let Some(cfg) = argument.attrs.iter().find(|a| a.path().is_ident("cfg")) {
            let message = "host and device must see the same parameters, so none takes `cfg`";
            return Err(Error::new_spanned(cfg, message));
        }

        let mut ty = with_lifetime(&argument.ty, None, "'__launch")?;
        while let Type::Group(group) = ty {
            ty = *group.elem;
        }
        let ty = match ty {
            ty if !is_grid_constant => ty,
            Type::Reference(reference) if reference.mutability.is_none() => *reference.elem,
            _ => {
                return Err(Error::new_spanned(
                    &argument.ty,
                    "a grid constant is taken as `&T`",
                ));
            }
        };
        let name = match &*argument.pat {
            Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
            _ => format!("argument_{index}"),
        };
        Ok(Parameter {
            name,
            ty,
            is_grid_constant,
        })
    }

    /// Its way of passing, by paths that mean the same in every crate, if it reads as made of
    /// primitives alone.
    pub fn primitive_passing(&self) -> Option<TokenStream> {
        let (way, ty) = match &self.ty {
            Type::Reference(reference) => match &*reference.elem {
                Type::Slice(slice) => (quote!(Slice), &*slice.elem),
                _ => return None,
            },
            value => (quote!(Value), value),
        };
        let ty = primitive_spelling(ty)?;
        Some(quote!(__param::#way<#ty>))
    }
}
