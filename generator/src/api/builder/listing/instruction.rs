//! A `cuda::ptx` page's instructions, as Rust functions around inline assembly.

use proc_macro2::{Ident, Literal, TokenStream};
use ptx_schema::function::Module;
use ptx_schema::instruction::{Effects, Entry, FORMAT_VERSION, Kind, Operand, Space, Variant};
use quote::{format_ident, quote};

use crate::api::emit::docs;
use crate::api::emit::names::{identifier, snake_case};
use crate::api::emit::value::rust_type;
use crate::cuda_ptx::MODULE;
use crate::listing::Instruction;
use crate::lookup::Catalogue;
use crate::output::{Error, Result};

/// An instruction that can be bound.
pub(super) struct Typed<'a> {
    listed: &'a Instruction,
    line: usize,
    /// The listed one, with the effects that are known of it.
    variant: Variant,
}

impl<'a> Typed<'a> {
    /// A page says nothing of effects. The catalogue may, or the user may vouch that it `is_pure`.
    pub fn new(
        listed: &'a Instruction,
        line: usize,
        is_pure: bool,
        catalogue: &Catalogue,
    ) -> Result<Self, String> {
        let mut variant = listed.variant.clone();
        if variant.availability.targets.is_empty() {
            return Err("it is for no target that is known here".to_owned());
        }
        let is_address = |operand: &Operand| matches!(operand.kind, Kind::Address(_));
        if let Some(known) = catalogue.known(&variant) {
            variant.effects = known.effects;
        } else if is_pure && !variant.operands.iter().any(is_address) {
            let pure = variant.results().next().is_some();
            variant.effects = Effects {
                pure,
                ..Effects::default()
            };
        }
        let entry = Entry::from(variant.clone());
        if entry.to_string().parse().as_ref() != Ok(&entry) {
            return Err("its mnemonic or its operands are not PTX".to_owned());
        }
        Ok(Typed {
            listed,
            line,
            variant,
        })
    }

    fn operand_type(&self, operand: &Operand) -> TokenStream {
        let named = |name: &str| format_ident!("{name}");
        match operand.kind {
            Kind::Value { ty, len, .. } => {
                let ty = named(ty.rust_name());
                let length = len.map(Literal::u16_unsuffixed);
                length.map_or(quote!(#ty), |length| quote!([#ty; #length]))
            }
            Kind::Address(space) | Kind::Pointer { space, .. } => {
                let pointee = self.listed.pointee(&operand.name);
                let to = pointee
                    .as_ref()
                    .map_or(quote!(c_void), |to| rust_type(&to.ty));
                match space {
                    Space::Generic if pointee.is_some_and(|to| !to.mutable) => quote!(*const #to),
                    Space::Generic => quote!(*mut #to),
                    Space::Tensor | Space::Endpoint => quote!(u32),
                    Space::Handle => quote!(u64),
                    // The address types are named after their spaces.
                    _ => {
                        let address = named(&format!("{space:?}"));
                        quote!(#address<#to>)
                    }
                }
            }
            _ => quote!(i32),
        }
    }

    /// The generic parameters, the parameters in C++'s order, and the operands in PTX's.
    fn inputs(&self) -> [Vec<TokenStream>; 3] {
        let (mut generics, mut parameters) = (Vec::new(), Vec::new());
        let mut names: Vec<(&str, Ident)> = Vec::new();
        let only_value = |operand: &Operand| match &operand.kind {
            Kind::Immediate(allowed) => Some(allowed.ends()).filter(|[first, last]| first == last),
            _ => None,
        };
        let arguments = || self.variant.arguments().map(|(_, operand)| operand);
        for cpp in self.listed.parameters() {
            let operand = arguments().find(|each| each.name == cpp && only_value(each).is_none());
            let Some(operand) = operand else { continue };
            let is_immediate = matches!(operand.kind, Kind::Immediate(_));
            let mut name = match is_immediate {
                true => identifier(&snake_case(cpp).to_uppercase()),
                false => identifier(&snake_case(cpp)),
            };
            while names.iter().any(|(_, taken)| *taken == name) {
                name = identifier(&format!("{name}_"));
            }
            let ty = self.operand_type(operand);
            match is_immediate {
                true => generics.push(quote!(const #name: #ty)),
                false => parameters.push(quote!(#name: #ty)),
            }
            names.push((cpp, name));
        }
        let operands = arguments().map(|operand| {
            let value = only_value(operand).map(|[value, _]| Literal::i64_unsuffixed(value));
            let named = names.iter().find(|(cpp, _)| *cpp == operand.name);
            let name = named.map(|(_, name)| name).filter(|_| value.is_none());
            quote!(#value #name)
        });
        [generics, parameters, operands.collect()]
    }

    fn docs(&self) -> TokenStream {
        let variant = &self.variant;
        let syntax = variant.assembly(|at, _| variant.operands[at].name.clone());
        let availability = variant.availability;
        let mut paragraphs = vec![
            docs::code(syntax),
            format!(
                "- In C++: {}\n- Targets: `{}`, from PTX {}",
                docs::code(self.listed.declaration()),
                availability.targets,
                availability.version
            ),
        ];
        if !variant.is_safe() {
            paragraphs.push("# Safety\n\nThe PTX manual's rules for the instruction apply.".into());
        }
        docs::comment(&paragraphs)
    }

    fn function(&self, name: &str) -> TokenStream {
        let [generics, parameters, operands] = self.inputs();
        let results = self.variant.results();
        let results = Vec::from_iter(results.map(|(_, operand)| self.operand_type(operand)));
        let returned = match &results[..] {
            [] => quote!(),
            [only] => quote!(-> #only),
            several => quote!(-> (#(#several),*)),
        };
        let format = Literal::u32_unsuffixed(FORMAT_VERSION);
        let line = Entry::from(self.variant.clone()).to_string();
        let body = quote!(ptx_sys::typed_asm!(#format, #line #(, #operands)*));
        let (safety, body) = match self.variant.is_safe() {
            true => (None, body),
            false => (Some(quote!(unsafe)), quote!(unsafe { #body })),
        };
        let (docs, name) = (self.docs(), identifier(name));
        quote! {
            #docs
            #[inline(always)]
            pub #safety fn #name<#(#generics),*>(#(#parameters),*) #returned { #body }
        }
    }
}

/// A function for each of `all`, named as `ptx_sys::cuda_ptx` names it or would.
pub(super) fn functions(all: &[Typed], catalogue: &Catalogue) -> Result<TokenStream> {
    if all.is_empty() {
        return Ok(TokenStream::new());
    }
    let released = catalogue.modules.iter().find(|each| each.name == MODULE);
    let listed = Vec::from_iter(all.iter().map(|each| each.listed));
    let names = Instruction::names(&listed, released.unwrap_or(&Module::default()));
    let names = names.map_err(|(index, name)| {
        let message = format!("this overload and an earlier one would both be `{name}` in Rust");
        Error::at_line(all[index].line, message)
    })?;
    let functions = all
        .iter()
        .zip(names)
        .map(|(each, name)| each.function(&name));
    Ok(quote! {
        /// The listing's instructions.
        #[allow(non_snake_case, unused_imports, unused_unsafe, clippy::too_many_arguments)]
        pub mod cuda_ptx {
            use core::ffi::c_void;
            use ptx_sys::*;
            #(#functions)*
        }
        pub use self::cuda_ptx::*;
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::listing::{Item, Listing};
    use crate::testing::{damaged, seeded};

    const PAGE: &str = include_str!("../../../listing/fixtures/page.txt");

    proptest::proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn whatever_is_read_of_a_damaged_page_becomes_just_its_functions(
            text in damaged(PAGE, "[ -~\n]{0,2}"),
        ) {
            let catalogue = Catalogue::default();
            let entries = Listing::parse(text.as_bytes(), "".as_ref()).map_or(Vec::new(), |it| it.entries);
            let typed = Vec::from_iter(entries.iter().filter_map(|entry| match &entry.item {
                Item::Instruction(listed) => Typed::new(listed, 1, false, &catalogue).ok(),
                _ => None,
            }));
            let Ok(tokens) = functions(&typed, &catalogue) else { return Ok(()) };
            let file: syn::File = syn::parse2(tokens).unwrap();
            let count = file.items.iter().map(|item| match item {
                syn::Item::Mod(module) => module.content.as_ref().unwrap().1.len() - 2,
                _ => 0,
            });
            assert_eq!(count.sum::<usize>(), typed.len());
        }
    }
}
