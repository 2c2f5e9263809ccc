//! `#[derive(KernelArg)]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse_quote_spanned;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataEnum, DeriveInput, Error, Generics, Ident, Meta, Type};

use crate::crossing::{describe, is, is_generic, stand_in};
use crate::record::primitive_spelling;

const INTEGERS: [&str; 12] = [
    "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize",
];

struct Field {
    name: String,
    ty: Type,
    /// The type, or the `KernelArg` that stands for it.
    stand_in: TokenStream,
    /// `<StandIn as KernelArg>`.
    arg: TokenStream,
    offset: TokenStream,
}

/// A struct's fields, or those of one variant of an enum.
struct Variant {
    name: Ident,
    /// The discriminant, if it is an enum's.
    tag: Option<TokenStream>,
    fields: Vec<Field>,
}

/// The variants of a type, and the items that their tags and offsets refer to.
struct Shape {
    variants: Vec<Variant>,
    items: TokenStream,
}

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let ident = &input.ident;
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a `KernelArg` cannot borrow: for a struct of slices, derive `KernelParam`";
        return Err(Error::new_spanned(lifetime, message));
    }
    let Shape { variants, items } = match &input.data {
        Data::Struct(data) => struct_shape(&input, &data.fields)?,
        Data::Enum(data) => enum_shape(&input, data)?,
        Data::Union(_) => {
            let message = "only a struct or an enum can derive `KernelArg`";
            return Err(Error::new_spanned(ident, message));
        }
    };
    let fields = || variants.iter().flat_map(|variant| &variant.fields);

    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    for Field { ty, .. } in fields().filter(|field| is_generic(&field.ty, &input.generics)) {
        bounds.push(parse_quote_spanned!(ty.span()=> #ty: ::ptx_sys::KernelArg));
    }
    bounds.push(parse_quote_spanned!(ident.span()=> Self: ::core::marker::Copy + 'static));
    let zeroable = zeroable(ident, &generics);

    let names = variants.iter().flat_map(|variant| {
        let fields = variant.fields.iter().map(|field| field.name.clone());
        std::iter::once(variant.name.to_string()).chain(fields)
    });
    let description = names.fold(describe(ident), |text, name| format!("{text} {name}"));
    let tags = variants.iter().filter_map(|variant| variant.tag.as_ref());
    let offsets = fields().map(|field| &field.offset);
    let args: Vec<_> = fields().map(|field| &field.arg).collect();
    let make_valid = for_each_field(
        &variants,
        quote!(_bytes.fill(0)),
        |Field { arg, .. }, range| quote!(#arg::make_valid(&mut _bytes #range)),
    );
    let tensor_maps = for_each_field(
        &variants,
        quote!(),
        |Field { arg, .. }, range| quote!(#arg::tensor_maps(&_bytes #range, _visit)),
    );
    let write_fields = for_each_field(&variants, quote!(), |field, range| {
        let Field {
            arg,
            stand_in,
            offset,
            ..
        } = field;
        let value = quote!(unsafe { _start.add(#offset).cast::<#stand_in>().read_unaligned() });
        quote!(#arg::write_to(&#value, &mut _bytes #range))
    });
    let write_tag = variants[0].tag.as_ref().map(|_| {
        quote! {
            let tag = unsafe { _start.cast::<__Integer>().read() }.to_ne_bytes();
            _bytes[..tag.len()].copy_from_slice(&tag);
        }
    });
    let whole = (variants[0].tag.as_ref()).map(|_| quote!(::core::mem::size_of::<Self>(),));
    let runtime = quote!(::ptx_sys::__runtime);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        const _: () = {
            #items
            #zeroable
            #[automatically_derived]
            unsafe impl #parameters ::ptx_sys::KernelArg for #ident #arguments #bounds {
                const LAYOUT: ::core::primitive::u64 = #runtime::layout_of::<Self>(
                    #description,
                    &[#((0, #tags as _),)* #((#offsets, #args::LAYOUT),)*],
                );
                const NAMES: #runtime::Names = #runtime::Names::of::<Self>(&[#(#args::NAMES),*]);
                const HAS_TENSOR_MAP: ::core::primitive::bool = false #(|| #args::HAS_TENSOR_MAP)*;
                const PIECE: ::core::primitive::usize = #runtime::piece_of::<Self>(&[#whole #(#args::PIECE),*]);
                type Passed = #runtime::Packed<Self>;
                type Pointee = ();

                #[inline(always)]
                fn write_to(&self, _bytes: &mut [::core::primitive::u8]) {
                    let _start = ::core::ptr::from_ref(self).cast::<::core::primitive::u8>();
                    #write_tag
                    #write_fields
                }

                #[inline(always)]
                fn make_valid(_bytes: &mut [::core::primitive::u8]) {
                    #make_valid
                }

                #[inline]
                fn tensor_maps(
                    _bytes: &[::core::primitive::u8],
                    _visit: &mut dyn ::core::ops::FnMut(&[::core::primitive::u8]),
                ) {
                    #tensor_maps
                }
            }
        };
    })
}

/// `Zeroable`, unless the type is also `Pod` and so has it already.
fn zeroable(ident: &Ident, generics: &Generics) -> TokenStream {
    let zeroable = quote!(::ptx_sys::__runtime::Zeroable);
    // An impl for a projection slows every search for `Zeroable`, so `ptx-sys` does without.
    let is_ours = std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == "ptx-sys");
    if is_ours || !generics.params.is_empty() {
        let (parameters, arguments, bounds) = generics.split_for_impl();
        return quote!(unsafe impl #parameters #zeroable for #ident #arguments #bounds {});
    }
    let is_pod = is(ident, quote!(POD));
    quote! {
        struct __Spare;
        type __Target = <::ptx_sys::__runtime::Route<{ (#is_pod) as _ }> as ::ptx_sys::__runtime::Either<#ident, __Spare>>::Type;
        unsafe impl #zeroable for __Target {}
    }
}

/// Statements that `act` on the range of `_bytes` of each field of the variant that those hold.
fn for_each_field(
    variants: &[Variant],
    if_no_variant: TokenStream,
    act: impl Fn(&Field, TokenStream) -> TokenStream,
) -> TokenStream {
    let bodies = variants.iter().map(|variant| {
        let acts = variant
            .fields
            .iter()
            .map(|field @ Field { ty, offset, .. }| {
                act(field, quote!([#offset..][..::core::mem::size_of::<#ty>()]))
            });
        quote!({ #(#acts;)* })
    });
    if variants[0].tag.is_none() {
        return quote!(#(#bodies)*);
    }
    let tags = variants.iter().map(|variant| &variant.tag);
    quote! {
        let mut tag = [0; ::core::mem::size_of::<__Tag>()];
        tag.copy_from_slice(&_bytes[..::core::mem::size_of::<__Tag>()]);
        let tag = __Integer::from_ne_bytes(tag);
        #(if tag == #tags as __Integer #bodies else)* { #if_no_variant }
    }
}

fn read_fields(
    input: &DeriveInput,
    fields: &syn::Fields,
    offset: impl Fn(usize, &syn::Member) -> TokenStream,
) -> Vec<Field> {
    let members = fields.iter().zip(fields.members()).enumerate();
    let read = members.map(|(index, (syn::Field { ty, .. }, member))| {
        let is_known = is_generic(ty, &input.generics) || primitive_spelling(ty).is_some();
        let arg = match is_known {
            true => ty.to_token_stream(),
            false => stand_in(ty),
        };
        Field {
            name: member.to_token_stream().to_string(),
            ty: ty.clone(),
            arg: quote_spanned!(ty.span()=> <#arg as ::ptx_sys::KernelArg>),
            stand_in: arg,
            offset: offset(index, &member),
        }
    });
    read.collect()
}

fn struct_shape(input: &DeriveInput, fields: &syn::Fields) -> syn::Result<Shape> {
    if !repr(&input.attrs).any(|word| word == "C" || word == "transparent") {
        let message = "add `#[repr(C)]`, or host and device may order the fields differently";
        return Err(Error::new_spanned(&input.ident, message));
    }
    let offset = |_, member: &syn::Member| quote!(::core::mem::offset_of!(Self, #member));
    let variant = Variant {
        name: input.ident.clone(),
        tag: None,
        fields: read_fields(input, fields, offset),
    };
    Ok(Shape {
        variants: vec![variant],
        items: quote!(),
    })
}

/// The layout is the one that the Rust reference gives for `repr(C)` and `repr(u8)` enums.
fn enum_shape(input: &DeriveInput, data: &DataEnum) -> syn::Result<Shape> {
    let is_c = repr(&input.attrs).any(|word| word == "C");
    let integer = repr(&input.attrs).find(|word| INTEGERS.iter().any(|name| word == name));
    if !is_c && integer.is_none() || data.variants.is_empty() {
        let message = "add `#[repr(u32)]` or another fixed `repr`, so that host and device agree";
        return Err(Error::new_spanned(&input.ident, message));
    }
    let (tag_repr, integer) = match integer {
        Some(integer) => (quote!(#integer), quote!(::core::primitive::#integer)),
        None => (quote!(C), quote!(::core::ffi::c_int)),
    };
    // With `repr(C)`, the fields of every variant start at one offset, as in a union.
    let all_fields = data.variants.iter().flat_map(|variant| &variant.fields);
    let aligned = all_fields.filter(|_| is_c).map(|field| &field.ty);
    let start = quote! {
        ::core::mem::size_of::<__Tag>() #(.next_multiple_of(::core::mem::align_of::<#aligned>()))*
    };
    let variants = data.variants.iter().map(|variant| {
        let types = variant.fields.iter().map(|field| &field.ty);
        let sizes = quote! {
            &[#((::core::mem::size_of::<#types>(), ::core::mem::align_of::<#types>())),*]
        };
        let offset = |index, _: &syn::Member| {
            quote!(const { ::ptx_sys::__runtime::offset_in(#start, #sizes, #index) })
        };
        let name = variant.ident.clone();
        Variant {
            tag: Some(quote!(__Tag::#name)),
            fields: read_fields(input, &variant.fields, offset),
            name,
        }
    });
    let names: Vec<_> = data.variants.iter().map(|v| &v.ident).collect();
    let values = (data.variants.iter()).map(|v| v.discriminant.as_ref().map(|(_, n)| quote!(= #n)));
    let has_zero = quote_spanned! {input.ident.span()=>
        ::core::assert!(
            false #(|| __Tag::#names as __Integer == 0)*,
            "give one variant the discriminant 0, which is what `zeros` fills a buffer with",
        )
    };
    let items = quote! {
        #[repr(#tag_repr)]
        #[allow(nonstandard_style, clippy::all)]
        enum __Tag { #(#names #values),* }
        type __Integer = #integer;
        const _: () = #has_zero;
    };
    Ok(Shape {
        variants: variants.collect(),
        items,
    })
}

/// The words in every `#[repr(..)]`.
fn repr(attributes: &[Attribute]) -> impl Iterator<Item = Ident> {
    let lists = attributes.iter().filter_map(|a| match &a.meta {
        Meta::List(list) if list.path.is_ident("repr") => Some(list.tokens.clone()),
        _ => None,
    });
    lists.flatten().filter_map(|token| match token {
        TokenTree::Ident(word) => Some(word),
        _ => None,
    })
}
