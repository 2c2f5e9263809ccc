//! Writes the trait impl of each `mma` and `wgmma` variant.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, TokenStream};
use ptx_schema::instruction::{Kind, Operand, Type, Variant};
use ptx_schema::status::Status;
use quote::{format_ident, quote};

use super::catalogue::Catalogue;
use super::fragment::Shape;
use crate::output::{Error, Output, Result};
use crate::status::STATUSES;

const FOLDER: &str = "ptx-sys/src/matrix/generated";
/// Sparse and integer `wgmma` would triple the time that `ptx-sys` takes to build for Hopper.
const RARE: &str = "wgmma_sparse_or_integer";
/// Modifiers that the trait's name says, or that every variant has.
const IMPLIED: [&str; 6] = ["sync", "aligned", "mma_async", "sp", "block_scale", "popc"];
const USUAL_LAYOUT: [&str; 2] = ["row", "col"];

pub fn emit(catalogue: &Catalogue, output: &mut Output) -> Result<()> {
    let mut options = BTreeSet::new();
    let mut files = BTreeMap::<_, String>::new();
    output.own(FOLDER);
    for opcode in ["mma", "wgmma"] {
        // A `wgmma` mnemonic has two variants, which share an impl.
        let mut products = BTreeMap::new();
        let entries = catalogue
            .entries()
            .filter(|(_, entry)| entry.pattern().opcode == opcode);
        for (_, entry) in entries {
            for variant in entry.variants() {
                if let Some(Shape { m, n, k }) = Shape::of(&variant.mnemonic) {
                    let product = products.entry((m, k, n, variant.mnemonic.clone()));
                    let (variants, status) = product.or_insert((Vec::new(), &Status::Matches));
                    variants.push(variant);
                    *status = STATUSES.of_entry(entry).max(status);
                }
            }
        }
        for ((m, k, n, mnemonic), (variants, status)) in &products {
            let key = Key::of(&variants[0]);
            let (name, fragments) = describe(variants).ok_or_else(|| {
                Error::in_file(
                    &variants[0].source,
                    format!("`{mnemonic}` fits no matrix trait"),
                )
            })?;
            let is_rare = name == "SparseWgmma" || (name == "Wgmma" && key.elements[0] == "i32");
            let (targets, status) = (
                variants[0].availability.targets.to_string(),
                status.to_string(),
            );
            let (macro_name, mnemonic, parameters) =
                (format_ident!("{opcode}"), mnemonic.as_str(), key.rust());
            let shape = [m, n, k].map(|size| Literal::u64_unsuffixed((*size).into()));
            let file = files
                .entry(if is_rare { RARE } else { opcode })
                .or_default();
            *file += &row(quote! {
                #macro_name!(#mnemonic #targets #status #name<#parameters> for Shape<#(#shape),*>: #fragments);
            });
            options.extend(key.options);
        }
    }
    let mut modules = TokenStream::new();
    for (name, impls) in files {
        let imports = quote! {
            #[allow(unused_imports)]
            use super::option::*;
            use crate::matrix::*;
            use crate::*;
        };
        let imports = prettyplease::unparse(&syn::parse_quote!(#imports));
        output.text(format!("{FOLDER}/{name}.rs"), format!("{imports}\n{impls}"))?;
        let feature = (name == RARE).then(|| quote!(#[cfg(feature = "all-wgmma")]));
        let name = format_ident!("{name}");
        modules.extend(quote!(#feature mod #name;));
    }
    let options = options.iter().map(|modifier| {
        let (docs, name) = (format!(" `.{modifier}`"), camel_case(modifier));
        quote!(#[doc = #docs] pub enum #name {})
    });
    let module = quote! {
        #modules
        /// The modifiers that a product may have besides its shape and types.
        pub mod option { #(#options)* }
    };
    output.rust(format!("{FOLDER}/mod.rs"), module)
}

/// `tokens` on one line. A formatter cannot read a macro's arguments, and would wrap them anywhere.
fn row(tokens: TokenStream) -> String {
    let tight = [
        (" ! ", "!"),
        (" < ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" ;", ";"),
        (" :", ":"),
    ];
    let spaced = format!("{tokens}\n");
    tight
        .iter()
        .fold(spaced, |text, (from, to)| text.replace(from, to))
}

/// A trait's parameters.
struct Key {
    elements: Vec<String>,
    options: Vec<String>,
}

impl Key {
    fn of(variant: &Variant) -> Key {
        let mnemonic = &variant.mnemonic;
        let mut types: Vec<_> = mnemonic.types().collect();
        let layout = mnemonic
            .modifiers()
            .filter(|name| USUAL_LAYOUT.contains(name));
        let usual_layout = layout.eq(USUAL_LAYOUT);
        let is_option = |name: &&str| {
            let is_layout = usual_layout && USUAL_LAYOUT.contains(name);
            !(IMPLIED.contains(name)
                || is_layout
                || types.contains(name)
                || Shape::parse(name).is_some())
        };
        let mut options: Vec<_> = mnemonic.modifiers().filter(is_option).collect();
        // A fifth type is that of the scale factors.
        options.extend(types.drain(types.len().min(4)..));
        let element = |name: &str| match Type::named(name) {
            Some(ty) => ty.rust_name().to_owned(),
            None => name.to_uppercase(),
        };
        Key {
            elements: types.into_iter().map(element).collect(),
            options: options.into_iter().map(str::to_owned).collect(),
        }
    }

    fn rust(&self) -> TokenStream {
        let elements = self.elements.iter().map(|name| format_ident!("{name}"));
        let options = Vec::from_iter(self.options.iter().map(|name| camel_case(name)));
        match &options[..] {
            [] | [_] => quote!(#(#elements),* #(, #options)*),
            _ => quote!(#(#elements),*, (#(#options),*)),
        }
    }
}

/// The trait's name, and the rest of the line after the shape.
fn describe(variants: &[Variant]) -> Option<(Ident, TokenStream)> {
    let operand = |name: &str| {
        variants
            .iter()
            .flat_map(|v| &v.operands)
            .find(|o| o.name == name)
    };
    let sparse = if operand("metadata").is_some() {
        "Sparse"
    } else {
        ""
    };
    let (a, d) = (fragment(operand("a")?)?, fragment(operand("d")?)?);
    if let [shared, held] = variants {
        let (shared, held) = (flags(shared), flags(held));
        return Some((
            format_ident!("{sparse}Wgmma"),
            quote!(#a => #d, [#(#shared)*] [#(#held)*]),
        ));
    }
    let scaled = if operand("scale_a").is_some() {
        "Scaled"
    } else {
        ""
    };
    let (b, c) = (fragment(operand("b")?)?, fragment(operand("c")?)?);
    Some((
        format_ident!("{sparse}{scaled}Mma"),
        quote!(#a, #b, #c => #d),
    ))
}

fn fragment(operand: &Operand) -> Option<TokenStream> {
    match operand.kind {
        Kind::Value { ty, len, .. } => {
            let (ty, length) = (
                format_ident!("{}", ty.rust_name()),
                Literal::u16_unsuffixed(len?),
            );
            Some(quote!([#ty; #length]))
        }
        _ => None,
    }
}

/// The immediates that end the operand list.
fn flags(variant: &Variant) -> Vec<Ident> {
    let is_immediate = |operand: &&Operand| matches!(operand.kind, Kind::Immediate(_));
    let count = variant
        .operands
        .iter()
        .rev()
        .take_while(is_immediate)
        .count();
    let last = &variant.operands[variant.operands.len() - count..];
    last.iter()
        .map(|it| format_ident!("{}", it.name.to_uppercase()))
        .collect()
}

fn camel_case(modifier: &str) -> Ident {
    let words = modifier.split([':', '_']).filter(|word| !word.is_empty());
    let words = words.map(|word| word[..1].to_uppercase() + &word[1..]);
    format_ident!("{}", String::from_iter(words))
}
