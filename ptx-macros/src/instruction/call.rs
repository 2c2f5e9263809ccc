//! The input of `ptx!`.

use proc_macro2::Span;
use ptx_schema::instruction::{self, Mnemonic};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Lit, Result, Token, UnOp};

#[derive(Clone)]
pub struct Call {
    /// Where the string stands.
    pub span: Span,
    pub mnemonic: Mnemonic,
    /// What the string asks for after the mnemonic.
    pub asks: instruction::Call,
    /// Each operand's name with its selector, from ` a.b0`.
    pub selectors: Vec<(String, String)>,
    pub arguments: Vec<Expr>,
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut arguments = Punctuated::<Expr, Token![,]>::parse_terminated(input)?.into_iter();
        let first = (arguments.next())
            .ok_or_else(|| input.error("expected an instruction, such as \"add.u32\""))?;
        let (text, span) = (string(&first)?, bare(&first).span());
        let is_name = |name: &str| name.trim().chars().all(char::is_alphabetic);
        let (text, further_results) = match text.rsplit_once('|') {
            Some((text, names)) if names.split(',').all(is_name) => {
                (text, names.split(',').count())
            }
            _ => (text.as_str(), 0),
        };
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let mut call = Call {
            span,
            mnemonic: Mnemonic::new(words.next().unwrap_or_default()),
            asks: instruction::Call {
                piped: further_results > 0,
                report: further_results > 1,
                ..Default::default()
            },
            selectors: Vec::new(),
            arguments: arguments.collect(),
        };
        words.try_for_each(|word| call.ask(word))?;
        call.asks.negated.sort();
        Ok(call)
    }
}

impl Call {
    fn ask(&mut self, word: &str) -> Result<()> {
        let operand = word.trim_start_matches('-');
        let (name, selector) = operand.split_once('.').unwrap_or((operand, ""));
        if operand != word {
            self.asks.negated.push(name.to_owned());
        }
        if !selector.is_empty() {
            self.selectors.push((name.to_owned(), selector.to_owned()));
        } else if word == "_" {
            self.asks.sink = true;
        } else if operand == word {
            return Err(self.error(format!(
                "`{word}` cannot follow the mnemonic; operands are the macro's further arguments"
            )));
        }
        Ok(())
    }

    pub fn selector(&self, operand: &str) -> Option<&str> {
        let found = self.selectors.iter().find(|(name, _)| name == operand);
        found.map(|(_, selector)| selector.as_str())
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.span, message)
    }
}

/// The text of a string literal, or of `concat!` and `stringify!` over literals.
fn string(expr: &Expr) -> Result<String> {
    match bare(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => return Ok(text.value()),
            Lit::Int(number) => return Ok(number.base10_digits().to_owned()),
            Lit::Char(character) => return Ok(character.value().to_string()),
            _ => {}
        },
        Expr::Macro(call) => match call.mac.path.segments.last().map(|name| &name.ident) {
            Some(name) if name == "concat" => {
                let parts = Punctuated::<Expr, Token![,]>::parse_terminated;
                return call
                    .mac
                    .parse_body_with(parts)?
                    .iter()
                    .map(string)
                    .collect();
            }
            Some(name) if name == "stringify" => return Ok(call.mac.tokens.to_string()),
            _ => {}
        },
        _ => {}
    }
    let message = "expected the instruction as a string literal, or `concat!` of literals";
    Err(Error::new_spanned(expr, message))
}

/// `expr` without parentheses, nor the invisible ones that `macro_rules!` adds.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        _ => expr,
    }
}

/// The value of an integer literal, with its sign.
pub fn literal_value(expr: &Expr) -> Option<i128> {
    match bare(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => number.base10_parse().ok(),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            Some(-literal_value(&unary.expr)?)
        }
        _ => None,
    }
}

/// Whether `expr` is written as constants are: literals, capital names and `const` blocks.
pub fn looks_constant(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Const(_) => true,
        Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_)),
        Expr::Binary(binary) => looks_constant(&binary.left) && looks_constant(&binary.right),
        Expr::Cast(cast) => looks_constant(&cast.expr),
        Expr::Path(path) => (path.path.segments.last())
            .is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase)),
        _ => false,
    }
}
