//! A list of C++ declarations, each with its semicolon, under any headings.
//!
//! A `-` or `+` before one is a mark of whoever made the list, and is passed over like prose.

use super::cpp::{self, Declared};
use super::entry::{Entry, Item};
use crate::cuda_ptx::lexer::{self, Token};
use crate::output::Result;

pub(super) fn read(text: &str) -> Result<Vec<Entry>> {
    let tokens = lexer::tokenize_prose(text);
    let mut entries = Vec::new();
    let (mut start, mut index) = (0, 0);
    while let Some(token) = tokens.get(index) {
        if let Some(name) = cpp::define_at(&tokens, index) {
            expect_prose(&tokens[start..index])?;
            entries.push(Entry {
                line: token.line,
                item: Item::Macro(name.to_owned()),
            });
            // Its value runs to the end of the line, unless lines were joined.
            let value = tokens[index + 3..]
                .iter()
                .take_while(|t| t.line == token.line && !t.is("#"));
            let value: Vec<_> = value.collect();
            index += 3 + if value.iter().any(|t| t.is(";")) {
                0
            } else {
                value.len()
            };
            start = index;
            continue;
        }
        if token.is(";") {
            let ends_line = tokens
                .get(index + 1)
                .is_none_or(|next| next.line > token.line);
            match declaration(&tokens[start..index]) {
                Some((declared, first)) => {
                    expect_prose(&tokens[start..start + first])?;
                    entries.push(Entry {
                        line: tokens[start + first].line,
                        item: Item::Declaration(declared),
                    });
                }
                None if ends_line && !entries.is_empty() => {
                    return Err(token.error("cannot read the declaration that ends on this line"));
                }
                None => expect_prose(&tokens[start..index])?,
            }
            start = index + 1;
        }
        index += 1;
    }
    expect_prose(&tokens[start..])?;
    Ok(entries)
}

/// The declaration with which `tokens` end, and the index at which it starts.
fn declaration(tokens: &[Token]) -> Option<(Declared, usize)> {
    let suffixes = tokens
        .iter()
        .rev()
        .take_while(|t| t.is("const") || t.is("noexcept"));
    let end = tokens.len() - suffixes.count();
    if tokens[..end].last()?.is(")") {
        let mut opens = (0..end).rev().filter(|&at| tokens[at].is("(")).take(16);
        let found =
            opens.find_map(|open| cpp::function_at(tokens, open).filter(|f| f.end + 1 == end))?;
        return Some((found.declared, found.start));
    }
    let (name, name_start) = cpp::name_before(tokens, end)?;
    let mut before = (name_start.saturating_sub(8)..name_start).rev();
    let start = match tokens[..name_start].last()? {
        keyword if ["struct", "class", "enum", "union"].contains(&keyword.text) => name_start - 1,
        ty if cpp::is_surely_type(ty) || name.contains("::") => name_start - 1,
        _ => before.find(|&at| tokens[at].is("typedef"))?,
    };
    let specifiers = tokens[..start]
        .iter()
        .rev()
        .take_while(|t| t.is("__device__") || t.is("const"));
    Some((Declared::named(name), start - specifiers.count()))
}

/// What stands between declarations is passed over, so it must not hold the remains of one.
fn expect_prose(tokens: &[Token]) -> Result<()> {
    let is_code = |at: usize| match &tokens[at..] {
        [word, ..] if word.is("__device__") || word.is("__host__") => true,
        [ty, name, open, ..] => {
            cpp::is_surely_type(ty) && name.is_word() && open.is("(") && name.touches(open)
        }
        _ => false,
    };
    match (0..tokens.len()).find(|&at| is_code(at)) {
        Some(at) => Err(tokens[at].error("this declaration is cut short, or lacks its `;`")),
        None => Ok(()),
    }
}
