//! What stands between the parentheses of `#[kernel(..)]`.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{AngleBracketedGenericArguments, Error, Expr, Ident, Token};

/// The options that are numbers, and how many numbers each may have.
const LIMITS: [(&str, usize); 7] = [
    ("threads", 3),
    ("max_threads", 3),
    ("min_blocks", 1),
    ("max_registers", 1),
    ("cluster", 3),
    ("stack", 1),
    ("block_memory", 1),
];

#[derive(Default)]
pub struct Options {
    pub limits: Vec<(&'static str, Vec<Expr>)>,
    pub contract: bool,
    pub instances: Vec<Instance>,
}

pub struct Instance {
    /// `None` if it is left to be made from the arguments.
    pub name: Option<Ident>,
    /// `None` for a kernel that is not generic.
    pub arguments: Option<AngleBracketedGenericArguments>,
}

impl Parse for Instance {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name: Option<Ident> = input.parse()?;
        if name.is_some() {
            input.parse::<Token![=]>()?;
        }
        let arguments = Some(input.parse()?);
        Ok(Instance { name, arguments })
    }
}

impl Instance {
    /// Its name in the PTX: `fill_f32_4` for `<f32, 4>` of `fill`.
    pub fn symbol(&self, function: &Ident) -> String {
        if let Some(name) = &self.name {
            return name.unraw().to_string();
        }
        let arguments = self.arguments.to_token_stream().to_string();
        let arguments = arguments.replace('-', " minus ");
        let words = arguments.split(|c: char| !c.is_alphanumeric());
        let words = words.filter(|word| !word.is_empty());
        words.fold(function.unraw().to_string(), |name, w| {
            format!("{name}_{w}")
        })
    }
}

impl Options {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let (mut options, span) = (Options::default(), tokens.span());
        syn::meta::parser(|option| options.add(option)).parse2(tokens)?;
        match ["threads", "max_threads", "min_blocks"].map(|name| options.has(name)) {
            [true, true, _] => Err(Error::new(
                span,
                "give `threads` or `max_threads`, not both",
            )),
            [false, false, true] => Err(Error::new(
                span,
                "`min_blocks` needs `threads` or `max_threads`",
            )),
            _ => Ok(options),
        }
    }

    pub fn limit(&self, name: &str) -> Option<&[Expr]> {
        let (_, values) = self.limits.iter().find(|limit| limit.0 == name)?;
        Some(values)
    }

    fn has(&self, name: &str) -> bool {
        self.limit(name).is_some()
    }

    fn add(&mut self, option: ParseNestedMeta) -> syn::Result<()> {
        if option.path.is_ident("contract") {
            self.contract = true;
            return Ok(());
        }
        if option.path.is_ident("instances") {
            let list;
            syn::parenthesized!(list in option.input);
            (self.instances).extend(list.parse_terminated(Instance::parse, Token![,])?);
            return Ok(());
        }
        let Some(&(name, most)) = LIMITS.iter().find(|(name, _)| option.path.is_ident(name)) else {
            let known = LIMITS.map(|(name, _)| format!("`{name}`")).join(", ");
            return Err(option.error(format!(
                "unknown option; the options are {known}, `contract` and `instances`"
            )));
        };
        if self.has(name) {
            return Err(option.error(format!("`{name}` is given twice")));
        }
        let values = match option.value()?.parse()? {
            Expr::Tuple(tuple) => tuple.elems.into_iter().collect(),
            value => vec![value],
        };
        if !(1..=most).contains(&values.len()) {
            let expected = if most == 1 {
                "one number"
            } else {
                "a number, `(x, y)` or `(x, y, z)`"
            };
            return Err(option.error(format!("`{name}` takes {expected}")));
        }
        self.limits.push((name, values));
        Ok(())
    }
}
