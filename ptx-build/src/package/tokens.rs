//! Rust source as tokens with their places, which is enough to find items and what they name.

use std::ops::Range;

use rustc_lexer::{LiteralKind, TokenKind};

pub struct Token<'a> {
    pub text: &'a str,
    pub place: Range<usize>,
    pub is_name: bool,
    is_string: bool,
}

/// The tokens of a file, without comments and white space.
pub fn of(text: &str) -> Vec<Token<'_>> {
    let mut end = rustc_lexer::strip_shebang(text).unwrap_or(0);
    let tokens = rustc_lexer::tokenize(&text[end..]).filter_map(|token| {
        let place = end..end + token.len;
        end = place.end;
        let (is_name, is_string) = match token.kind {
            TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. } => {
                return None;
            }
            TokenKind::Ident | TokenKind::RawIdent => (true, false),
            TokenKind::Literal { kind, .. } => (
                false,
                matches!(kind, LiteralKind::Str { .. } | LiteralKind::RawStr { .. }),
            ),
            _ => (false, false),
        };
        let text = &text[place.clone()];
        Some(Token {
            text: if is_name {
                text.trim_start_matches("r#")
            } else {
                text
            },
            place,
            is_name,
            is_string,
        })
    });
    tokens.collect()
}

impl Token<'_> {
    /// The path that a string literal holds.
    pub fn path(&self) -> Option<String> {
        let inner = self.text.split_once('"')?.1.rsplit_once('"')?.0;
        let is_raw = self.text.starts_with('r');
        (self.is_string).then(|| {
            if is_raw {
                inner.into()
            } else {
                inner.replace("\\\\", "\\")
            }
        })
    }
}

/// Whether the tokens start with these texts.
pub fn starts_with(tokens: &[Token], texts: &[&str]) -> bool {
    tokens.len() >= texts.len() && tokens.iter().zip(texts).all(|(t, text)| t.text == *text)
}

/// How many tokens reach to the first of `ends` that is within no brackets, that one included.
/// They stop before a bracket that closes one which they did not open.
pub fn length_to(tokens: &[Token], ends: &[&str]) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth == 0 => return index,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 && ends.contains(&token.text) {
            return index + 1;
        }
    }
    tokens.len()
}

/// How many tokens the inner attribute, or the item with its attributes, at the start has.
pub fn item_length(tokens: &[Token]) -> usize {
    let is_attribute = starts_with(tokens, &["#", "!"]);
    length_to(tokens, if is_attribute { &["]"] } else { &[";", "}"] }).max(1)
}

/// An item's attributes, each without its `#[`, and what follows its visibility.
pub fn split_item<'a, 't>(mut item: &'a [Token<'t>]) -> (Vec<&'a [Token<'t>]>, &'a [Token<'t>]) {
    let mut attributes = Vec::new();
    while starts_with(item, &["#", "["]) {
        let (attribute, rest) = item.split_at(length_to(item, &["]"]));
        attributes.push(&attribute[2..]);
        item = rest;
    }
    let visibility = match starts_with(item, &["pub", "("]) {
        true => length_to(item, &[")"]),
        false => usize::from(starts_with(item, &["pub"])),
    };
    (attributes, &item[visibility..])
}
