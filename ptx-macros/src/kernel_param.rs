//! `#[derive(KernelParam)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, GenericArgument, GenericParam, Ident};
use syn::{PathArguments, Type, WherePredicate, parse_quote, parse_quote_spanned};

use crate::crossing::{self, assert_not_static, describe, is_generic, mentions, with_lifetime};

/// How one field travels.
struct Field {
    passing: TokenStream,
    signature: TokenStream,
    /// A function from its raw parts to its value.
    from_raw: TokenStream,
    check: TokenStream,
    bound: Option<WherePredicate>,
    /// Whether it lends a buffer of the struct's first type parameter.
    defers_element: bool,
}

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let (ident, generics) = (&input.ident, &input.generics);
    let Data::Struct(DataStruct {
        fields: Fields::Named(named),
        ..
    }) = &input.data
    else {
        let message = "only a struct with named fields can derive `KernelParam`";
        return Err(Error::new_spanned(ident, message));
    };
    if generics.lifetimes().count() != 1 {
        let message = "a struct of slices has one lifetime; for plain data, derive `KernelArg`";
        return Err(Error::new_spanned(ident, message));
    }
    let fields = named
        .named
        .iter()
        .map(|field| read_field(&input, &field.ty));
    let fields = fields.collect::<syn::Result<Vec<_>>>()?;
    let names: Vec<_> = named
        .named
        .iter()
        .filter_map(|f| f.ident.as_ref())
        .collect();

    let mut generics = generics.clone();
    let types = generics.type_params().map(|p| p.ident.clone());
    let outlive: Vec<WherePredicate> = types.map(|ty| parse_quote!(#ty: 'static)).collect();
    let bounds = fields.iter().filter_map(|field| field.bound.clone());
    (generics.make_where_clause().predicates).extend(bounds.chain(outlive));
    let (parameters, own_arguments, bounds) = generics.split_for_impl();
    let with = |lifetime: TokenStream| {
        let arguments = generics.params.iter().map(|parameter| match parameter {
            GenericParam::Lifetime(_) => lifetime.clone(),
            GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
            GenericParam::Const(parameter) => parameter.ident.to_token_stream(),
        });
        quote!(#ident<#(#arguments),*>)
    };
    let (forever, shorter) = (with(quote!('static)), with(quote!('__x)));

    let element = match generics.type_params().next() {
        Some(first) if fields.iter().any(|f| f.defers_element) => first.ident.to_token_stream(),
        _ => quote!(()),
    };
    let passings = list(fields.iter().map(|field| &field.passing));
    let pattern = list(names.iter());
    let from_raw = fields.iter().map(|field| &field.from_raw);
    let checks = fields.iter().map(|field| &field.check);
    let signatures: Vec<_> = fields.iter().map(|field| &field.signature).collect();
    let description = (names.iter()).fold(describe(ident), |text, name| format!("{text} {name}"));
    let (arguments, blank) = arguments_struct(&input, &names);
    let (runtime, param) = (quote!(::ptx_sys::__runtime), quote!(::ptx_sys::param));
    Ok(quote! {
        #arguments

        #[automatically_derived]
        unsafe impl #parameters #param::Record for #ident #own_arguments #bounds {
            type List = #passings;
            type Arguments = #blank;
            type Element = #element;
            const LAYOUT: ::core::primitive::u64 = {
                #(#checks;)*
                #runtime::layout_of::<()>(
                    #description,
                    &[#((0, <#signatures as #runtime::Signature>::LAYOUT)),*],
                )
            };
            const NAMES: #runtime::Names =
                #runtime::Names::of::<Self>(&[#(<#signatures as #runtime::Signature>::NAMES),*]);
        }

        #[automatically_derived]
        unsafe impl #parameters ::ptx_sys::KernelParam for #ident #own_arguments #bounds {
            type Passing = #param::Fields<#forever>;

            #[inline(always)]
            unsafe fn from_raw(raw: <Self::Passing as #param::Passing>::Raw) -> Self {
                // It must be covariant: an associated type could hide a `'static` from the checks.
                let _: for<'__x> fn(#forever, &'__x ()) -> #shorter = |value, _| value;
                let #pattern = raw;
                unsafe { Self { #(#names: #from_raw(#names)),* } }
            }
        }
    })
}

/// `(a, (b, ()))`.
fn list(items: impl DoubleEndedIterator<Item = impl ToTokens>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// The struct that the host fills in, and its type with `()` for each parameter.
fn arguments_struct(input: &DeriveInput, names: &[&Ident]) -> (TokenStream, TokenStream) {
    let (vis, ident) = (&input.vis, format_ident!("{}Args", input.ident));
    let types: Vec<_> = (0..names.len()).map(|i| format_ident!("A{i}")).collect();
    let units = types.iter().map(|_| quote!(()));
    let blank = quote!(#ident<#(#units),*>);
    let docs = format!("What the host gives for a [`{}`].", input.ident);
    let field_docs = names
        .iter()
        .map(|name| format!("The argument for `{name}`."));
    let (type_list, values) = (
        list(types.iter()),
        list(names.iter().map(|n| quote!(self.#n))),
    );
    let definition = quote! {
        #[doc = #docs]
        #[derive(Clone, Copy)]
        #[allow(dead_code)]
        #vis struct #ident<#(#types),*> {
            #(#[doc = #field_docs] pub #names: #types,)*
        }

        #[automatically_derived]
        impl<#(#types),*> ::ptx_sys::param::IntoFields for #ident<#(#types),*> {
            type Arguments = #blank;
            type List = #type_list;

            #[inline(always)]
            fn into_fields(self) -> Self::List {
                #values
            }
        }
    };
    (definition, blank)
}

fn read_field(input: &DeriveInput, written: &Type) -> syn::Result<Field> {
    let (generics, span) = (&input.generics, written.span());
    let own = generics.lifetimes().next().map(|p| &p.lifetime);
    let ty = with_lifetime(written, own, "'static")?;
    let elided = with_lifetime(written, own, "'_")?;
    let kernel_param = quote_spanned!(span=> ::ptx_sys::KernelParam);
    if !is_generic(&ty, generics) {
        let (stand_in, route) = (crossing::stand_in(&ty), crossing::route(&ty, true));
        let passing = quote_spanned!(span=> <#stand_in as #kernel_param>::Passing);
        let unwrap = quote!(<#route as ::ptx_sys::__runtime::Unwrap<#written>>::unwrap);
        return Ok(Field {
            signature: crossing::signature(&passing),
            from_raw: quote!((|raw| #unwrap(#kernel_param::from_raw(raw)))),
            check: assert_not_static(&elided, &passing),
            bound: None,
            defers_element: false,
            passing,
        });
    }
    let passing = quote_spanned!(span=> <#ty as #kernel_param>::Passing);
    let first = generics.type_params().next().map(|p| &p.ident);
    let borrows = own.is_some_and(|own| mentions(written, &|name| *name == own.ident));
    let defers_element = borrows && first.is_some_and(|first| has_elements(&ty, first));
    let element = quote_spanned!(span=> <#passing as ::ptx_sys::param::Passing>::Element);
    let mut check = assert_not_static(&elided, &passing);
    if defers_element {
        let is_same = crossing::is(quote!((#element, #first)), quote!(SAME));
        let message = "this field must lend a buffer of the struct's first type parameter";
        check = quote_spanned!(span=> #check; ::core::assert!(#is_same, #message));
    }
    // `#[kernel]` checks the first type parameter, which may then be any `Pod` as well.
    let checked = match borrows && !defers_element {
        true => element,
        false => quote!(()),
    };
    Ok(Field {
        signature: quote_spanned!(span=> (#passing, #checked)),
        from_raw: quote_spanned!(span=> <#written as #kernel_param>::from_raw),
        bound: match (defers_element, borrows) {
            (true, _) => Some(parse_quote_spanned!(span=> #first: ::ptx_sys::DeviceCopy)),
            (false, true) => None,
            (false, false) => Some(parse_quote_spanned!(span=> #ty: ::ptx_sys::KernelArg)),
        },
        check,
        defers_element,
        passing,
    })
}

/// Whether `ty` reads like a buffer of `element`: `&[T]`, `View<'a, T>`, or an `Option` of one.
fn has_elements(ty: &Type, element: &Ident) -> bool {
    match ty {
        Type::Group(group) => has_elements(&group.elem, element),
        Type::Reference(reference) => has_elements(&reference.elem, element),
        Type::Slice(slice) => has_elements(&slice.elem, element),
        Type::Path(path) => match path.path.segments.last().map(|last| &last.arguments) {
            Some(PathArguments::AngleBracketed(list)) => {
                let mut types = list.args.iter().filter_map(|argument| match argument {
                    GenericArgument::Type(ty) => Some(ty),
                    _ => None,
                });
                types.next().is_some_and(|ty| has_elements(ty, element))
            }
            _ => path.path.is_ident(element),
        },
        _ => false,
    }
}
