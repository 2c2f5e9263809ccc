//! `unroll!`.

use proc_macro2::{Literal, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprForLoop, ExprLit, Lit, Pat, RangeLimits, Result};

/// How far bounds that are not literals may reach, unless the loop says otherwise.
const DEFAULT_LIMIT: usize = 32;
const MOST_COPIES: usize = 4096;

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let the_loop: ExprForLoop = syn::parse2(input)?;
    let index = match &*the_loop.pat {
        Pat::Ident(name) => quote!(#name),
        Pat::Wild(_) => quote!(_),
        other => return Err(Error::new_spanned(other, "expected a name for the index")),
    };
    let bounds = match &*the_loop.expr {
        Expr::Range(range) => range
            .start
            .as_deref()
            .zip(range.end.as_deref())
            .map(|ends| {
                (
                    ends,
                    usize::from(matches!(range.limits, RangeLimits::Closed(_))),
                )
            }),
        _ => None,
    };
    let ((start, end), closed) = bounds
        .ok_or_else(|| Error::new_spanned(&the_loop.expr, "expected a range, such as `0..N`"))?;
    let (label, body) = (&the_loop.label, &the_loop.body);
    let copy = |value: usize| {
        let value = Literal::usize_suffixed(value);
        quote!(#[allow(non_upper_case_globals, dead_code)] const #index: usize = #value;)
    };
    let too_many = |copies: usize| match copies > MOST_COPIES {
        true => Err(Error::new_spanned(
            end,
            format!("at most {MOST_COPIES} copies are made"),
        )),
        false => Ok(copies),
    };

    if let Some((start, end)) = literal(start).zip(literal(end)) {
        let copies = too_many(end.saturating_add(closed).saturating_sub(start))?;
        let indices = (start..start + copies).map(copy);
        if !may_jump(quote!(#body)) {
            return Ok(quote_spanned!(Span::mixed_site()=> {#({ #indices #body; })*}));
        }
        // Each copy is a loop that runs once, so that `break` and `continue` keep their meaning.
        return Ok(quote_spanned! {Span::mixed_site()=>
            'unrolled: {#(
                'copy: {
                    #indices
                    let mut entered = false;
                    #label loop {
                        if entered { break 'copy; }
                        entered = true;
                        #body;
                    }
                    #[allow(unreachable_code)]
                    { break 'unrolled; }
                }
            )*}
        });
    }
    let limit = too_many(limit(&the_loop)?)?;
    let message = format!("this loop runs past {limit}; say how far with `#[limit(..)] for`");
    let panic = quote_spanned!(end.span()=> ::core::panic!(#message));
    let copies = (0..limit).map(|value| {
        let index = copy(value);
        quote! {
            ::ptx_sys::select! {
                #value >= (#start) && #value < (#end) + #closed => { #index #body; }
                _ => ()
            }
        }
    });
    Ok(quote! {{
        const { if (#end) + #closed > #limit { #panic } };
        #(#[allow(unconditional_panic, unused_comparisons)] { #copies; })*
    }})
}

/// Whether it has a `break` or a `continue`, or a macro that might. Loops take LLVM long to remove.
fn may_jump(code: TokenStream) -> bool {
    let tokens = Vec::from_iter(code);
    (0..tokens.len()).any(|at| match &tokens[at..] {
        [TokenTree::Group(group), ..] => may_jump(group.stream()),
        [
            TokenTree::Ident(_),
            TokenTree::Punct(mark),
            TokenTree::Group(_),
            ..,
        ] if mark.as_char() == '!' => true,
        [TokenTree::Ident(word), ..] => word == "break" || word == "continue",
        _ => false,
    })
}

fn literal(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Group(group) => literal(&group.expr),
        Expr::Lit(ExprLit {
            lit: Lit::Int(number),
            ..
        }) => number.base10_parse().ok(),
        _ => None,
    }
}

fn limit(the_loop: &ExprForLoop) -> Result<usize> {
    match &the_loop.attrs[..] {
        [] => Ok(DEFAULT_LIMIT),
        [limit] if limit.path().is_ident("limit") => {
            limit.parse_args::<syn::LitInt>()?.base10_parse()
        }
        [.., other] => Err(Error::new_spanned(other, "expected just `#[limit(64)]`")),
    }
}
