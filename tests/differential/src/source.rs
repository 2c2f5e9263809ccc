//! Writes a function as Rust.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

use crate::function::{
    Block, CELLS, Function, Iteration, Kind, LOOP_MODULUS, Operand, Statement, Variable,
};
use crate::operation::Operation;
use crate::value::{Scalar, Type};

/// The names in an atomic operation's text, and the orderings that each may become.
const ORDERINGS: [(&str, &[&str]); 4] = [
    (
        "UPDATE",
        &["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"],
    ),
    ("LOAD", &["Relaxed", "Acquire", "SeqCst"]),
    ("STORE", &["Relaxed", "Release", "SeqCst"]),
    ("FENCE", &["Acquire", "Release", "AcqRel", "SeqCst"]),
];

fn tokens(text: &str) -> TokenStream {
    text.parse().expect("it is Rust")
}

pub fn ty(ty: Type) -> TokenStream {
    tokens(&ty.to_string())
}

/// The array of atomics that hold `scalar`.
pub fn cells(scalar: Scalar) -> TokenStream {
    tokens(&format!("[Atomic{scalar:?}; {CELLS}]"))
}

/// An expression for the scalar with these bits.
pub fn literal(scalar: Scalar, bits: u128) -> String {
    let (name, shown) = (scalar.name(), scalar.show(bits));
    match scalar {
        Scalar::Bool => shown,
        _ if shown.ends_with("NaN") || shown.ends_with("inf") => {
            format!("{name}::from_bits({bits:#x})")
        }
        _ => format!("{shown}{name}"),
    }
}

fn name(variable: Variable) -> Ident {
    format_ident!("v{}", variable.id)
}

fn operand(operand: Operand) -> TokenStream {
    match operand {
        Operand::Variable(variable) => TokenTree::from(name(variable)).into(),
        Operand::Constant(scalar, bits) => match literal(scalar, bits) {
            negative if negative.starts_with('-') => tokens(&format!("({negative})")),
            text => tokens(&text),
        },
    }
}

/// The function, which returns a tuple.
pub fn function(function: &Function, name: &Ident) -> TokenStream {
    let body = &function.body;
    let (parameters, _) = parameters(body);
    let types = body.results.iter().map(|result| ty(result.ty()));
    let statements = body.statements.iter().map(statement);
    let results = body.results.iter().copied().map(operand);
    quote!(fn #name(#(#parameters),*) -> (#(#types,)*) { #(#statements)* (#(#results,)*) })
}

/// The parameters of a function whose body is `block`, and the arguments of the same names.
fn parameters(block: &Block) -> (Vec<TokenStream>, Vec<Ident>) {
    let variables = block.free_variables().into_iter();
    let variables = variables.map(|variable| (name(variable), ty(variable.ty)));
    let cells = block.cell_type().map(cells);
    let cells = cells.map(|cells| (format_ident!("cells"), quote!(&#cells)));
    let all = variables.chain(cells);
    all.map(|(name, ty)| (quote!(#name: #ty), name)).unzip()
}

fn block(block: &Block) -> TokenStream {
    let (statements, result) = (
        block.statements.iter().map(statement),
        operand(block.results[0]),
    );
    quote!({ #(#statements)* #result })
}

fn statement(this: &Statement) -> TokenStream {
    let operands: Vec<_> = this.operands.iter().copied().map(operand).collect();
    let (subject, result) = (operands.first(), ty(this.defines.ty));
    let blocks = this.blocks.iter().map(block);
    let value = match &this.kind {
        Kind::Apply(operation, orderings) => application(operation, &operands, *orderings),
        Kind::Assert => return quote!(assert!(#subject);),
        Kind::If => quote!(if #subject #(#blocks)else*),
        Kind::MatchRanges(ranges) => {
            let scalar = this.operands[0].ty().scalar().expect("it is an integer");
            let patterns = ranges.iter().map(|&(low, high)| match low == high {
                true => tokens(&scalar.show(low)),
                false => tokens(&format!("{}..={}", scalar.show(low), scalar.show(high))),
            });
            let patterns = patterns.chain([quote!(_)]);
            quote!(match #subject { #(#patterns => #blocks)* })
        }
        Kind::MatchVariants => {
            let variants = this.operands[0].ty().variants().into_iter();
            let patterns = variants.zip(&this.blocks).map(|((path, _), block)| {
                let (path, fields) = (tokens(path), block.bindings.iter().copied().map(name));
                let fields = (!block.bindings.is_empty()).then(|| quote!((#(#fields),*)));
                quote!(#path #fields)
            });
            quote!(match #subject { #(#patterns => #blocks)* })
        }
        Kind::Loop(iteration) => repetition(*iteration, this, &operands),
        Kind::Call => {
            let (parameters, arguments) = parameters(&this.blocks[0]);
            quote!({
                #[inline(never)]
                fn callee(#(#parameters),*) -> #result #(#blocks)*
                callee(#(#arguments),*)
            })
        }
    };
    let name = name(this.defines);
    quote!(let #name: #result = #value;)
}

fn repetition(iteration: Iteration, this: &Statement, operands: &[TokenStream]) -> TokenStream {
    let (first, start, count) = (&operands[0], &operands[1], &operands[2]);
    let modulus = proc_macro2::Literal::u8_unsuffixed(LOOP_MODULUS);
    let end = match this.operands[1] {
        Operand::Constant(_, 0) => quote!(#count % #modulus),
        _ => quote!(#start.saturating_add(#count % #modulus)),
    };
    let indices = match iteration {
        Iteration::Exclusive => quote!(#start..#end),
        Iteration::Inclusive => quote!(#start..=#end),
        Iteration::Reversed => quote!((#start..#end).rev()),
    };
    let body = &this.blocks[0];
    let (state, index) = (name(body.bindings[0]), name(body.bindings[1]));
    let (statements, next) = (
        body.statements.iter().map(statement),
        operand(body.results[0]),
    );
    let breaks = Some(body.results[1]).filter(|&it| it != Operand::Constant(Scalar::Bool, 0));
    let breaks = breaks.map(operand).into_iter();
    quote!({
        let mut #state = #first;
        for #index in #indices { #(#statements)* #(if #breaks { break; })* #state = #next; }
        #state
    })
}

fn application(operation: &Operation, operands: &[TokenStream], orderings: u8) -> TokenStream {
    let replacement = |word: &Ident| {
        let at = operation.operands.iter().position(|(name, _)| word == name);
        let alias = operation.aliases.iter().find(|(name, _)| word == name);
        let ordering = ORDERINGS.iter().find(|(name, _)| word == name);
        (at.map(|at| operands[at].clone()))
            .or_else(|| alias.map(|(_, scalar)| tokens(scalar.name())))
            .or_else(|| ordering.map(|(_, all)| tokens(all[usize::from(orderings) % all.len()])))
    };
    // Only a block with statements needs its braces.
    let text = operation.text;
    let text = match text.contains("let ") || text.contains(");") {
        true => text,
        false => &text[1..text.len() - 1],
    };
    substitute(tokens(text), &replacement)
}

fn substitute(
    text: TokenStream,
    replacement: &dyn Fn(&Ident) -> Option<TokenStream>,
) -> TokenStream {
    let mut replaced = TokenStream::new();
    for token in text {
        match &token {
            TokenTree::Group(group) => {
                let inner = substitute(group.stream(), replacement);
                replaced.extend([TokenTree::from(Group::new(group.delimiter(), inner))]);
            }
            TokenTree::Ident(word) if let Some(new) = replacement(word) => replaced.extend(new),
            _ => replaced.extend([token]),
        }
    }
    replaced
}
