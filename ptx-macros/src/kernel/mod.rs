//! `#[kernel]`.
//!
//! The user's function stays an ordinary one. Beside it stand, for each instance, an entry point
//! that calls it, a record for `ptx-build`, and the aliases by which launchers name its types.

mod entry;
mod options;
mod parameter;

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, ReturnType, Visibility, parse_quote};

use crate::crossing::ONE_LAUNCH;
use entry::Entry;
use options::{Instance, Options};
use parameter::Parameter;

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(item)?;
    let mut options = Options::parse(options)?;
    check(&function, &options)?;
    let inputs = function.sig.inputs.iter_mut().enumerate();
    let parameters = inputs.map(|(index, input)| Parameter::take(index, input));
    let parameters = parameters.collect::<syn::Result<Vec<_>>>()?;
    function.attrs.retain(|a| !a.path().is_ident("inline"));
    function.attrs.extend([
        parse_quote!(#[inline(always)]),
        parse_quote!(#[allow(dead_code, clippy::missing_safety_doc, clippy::too_many_arguments)]),
    ]);
    if function.sig.generics.params.is_empty() {
        options.instances.push(Instance {
            name: Some(function.sig.ident.clone()),
            arguments: None,
        });
    }
    // A library's build script sets this while another crate's kernels are built with it.
    if std::env::var_os("PTX_OMIT_KERNELS").is_some() {
        options.instances.clear();
    }
    let entries = (options.instances.iter())
        .map(|instance| Entry::new(&function, &parameters, &options, instance).expand());
    Ok(quote!(#function #(#entries)*))
}

fn check(function: &ItemFn, options: &Options) -> syn::Result<()> {
    let signature = &function.sig;
    let is_generic = !signature.generics.params.is_empty();
    // A library may leave the instances to its users.
    let is_public = matches!(function.vis, Visibility::Public(_));
    let (span, message) = if let ReturnType::Type(_, ty) = &signature.output {
        (
            ty.span(),
            "a kernel returns nothing: write its results to a buffer",
        )
    } else if let Some(keyword) = signature.asyncness {
        (keyword.span(), "a kernel cannot be `async`")
    } else if let Some(lifetime) = signature.generics.lifetimes().next() {
        (lifetime.span(), ONE_LAUNCH)
    } else if is_generic && !is_public && options.instances.is_empty() {
        let message = "list a generic kernel's instances: `#[kernel(instances(<f32>, <u8>))]`";
        (signature.generics.span(), message)
    } else if let Some(instance) = options.instances.first().filter(|_| !is_generic) {
        let message = "only a generic kernel has instances";
        (instance.arguments.span(), message)
    } else {
        return Ok(());
    };
    Err(Error::new(span, message))
}
