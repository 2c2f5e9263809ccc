//! Checks of targets and immediates that rustc makes once it knows which code is used.

use proc_macro2::{Group, Literal, Span, TokenStream};
use ptx_schema::instruction::{Allowed, Variant};
use ptx_schema::{Target, TargetSet};
use quote::{quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, LitStr, Result, Token};

use super::call::literal_value;
use super::own;

/// The target that `ptx-build` is compiling for, or `None` on the host.
pub fn current_target() -> Option<Target> {
    std::env::var("PTX_TARGET").ok()?.parse().ok()
}

/// A statement that fails the build if it is compiled for a target that lacks `variant`.
pub fn check_target(variant: &Variant, target: Option<Target>, span: Span) -> TokenStream {
    refusal(
        variant.mnemonic.as_str(),
        variant.availability.targets,
        target,
        span,
    )
}

fn refusal(what: &str, targets: TargetSet, target: Option<Target>, span: Span) -> TokenStream {
    let Some(target) = target.filter(|&target| !targets.contains(target)) else {
        return TokenStream::new();
    };
    let message = format!(
        "`{what}` does not exist on {target}; it does on {}",
        targets.names()
    );
    // A constant of a generic function is evaluated only when used code calls the function.
    quote_spanned! {span=>
        #[cfg(target_arch = "nvptx64")]
        {
            #[inline(never)]
            fn missing_from_target<T>() {
                const { ::ptx_sys::operand::refuse(#message) }
            }
            missing_from_target::<()>();
        }
    }
}

/// `"what", "targets"`, and perhaps a block that is compiled only for those targets.
pub fn require_target(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream| {
        let what: LitStr = input.parse()?;
        input.parse::<Token![,]>()?;
        let targets: TargetSet = parsed(&input.parse()?)?;
        input.parse::<Option<Token![,]>>()?;
        let block: Option<Group> = input.parse()?;
        let target = current_target();
        let refusal = refusal(&what.value(), targets, target, what.span());
        Ok(match block {
            None => quote!({ #refusal }),
            Some(block) if target.is_some_and(|target| targets.contains(target)) => quote!(#block),
            Some(_) => quote!({ #refusal ::ptx_sys::operand::off_device(()) }),
        })
    };
    parse.parse2(input)
}

pub fn target_supports(input: TokenStream) -> Result<TokenStream> {
    let wanted: Target = parsed(&syn::parse2(input)?)?;
    let supported = current_target().is_some_and(|target| target.includes(wanted));
    Ok(quote!(#supported))
}

pub fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(text: &LitStr) -> Result<T> {
    text.value()
        .parse()
        .map_err(|error| Error::new(text.span(), error))
}

/// An operand that is a constant in the instruction's text.
pub enum Immediate {
    /// A literal, already found to be allowed.
    Known(i128),
    /// An expression, and the statement that checks it.
    Computed {
        value: TokenStream,
        check: TokenStream,
    },
}

impl Immediate {
    /// `what` names the operand in messages.
    pub fn new(expr: &Expr, allowed: &Allowed, what: &str) -> Result<Self> {
        let message = format!("{what} must be {}", allowed.describe());
        if let Some(value) = literal_value(expr) {
            return match i64::try_from(value).is_ok_and(|value| allowed.contains(value)) {
                true => Ok(Immediate::Known(value)),
                false => Err(Error::new_spanned(expr, format!("{message}, not {value}"))),
            };
        }
        let span = expr.span();
        let number = |value: &i64| Literal::i64_unsuffixed(*value);
        let holds = match allowed {
            &Allowed::Range { first, last, step } => {
                let [phase, stride] = [first.rem_euclid(step), step].map(|value| number(&value));
                let in_step = (step > 1)
                    .then(|| quote_spanned!(own(span)=> && value.rem_euclid(#stride) == #phase));
                let (first, last) = (number(&first), number(&last));
                quote_spanned!(own(span)=> matches!(value, #first..=#last) #in_step)
            }
            Allowed::OneOf(values) => {
                let values = values.iter().map(number);
                quote_spanned!(own(span)=> matches!(value, #(#values)|*))
            }
        };
        let value = quote_spanned!(own(span)=> ::ptx_sys::operand::integer(#expr) as i128);
        let panic = quote_spanned!(span=> ::core::panic!("{}", #message));
        let check = quote_spanned! {own(span)=>
            const {
                let value = #value;
                if !(#holds) { #panic }
            };
        };
        Ok(Immediate::Computed { value, check })
    }
}
