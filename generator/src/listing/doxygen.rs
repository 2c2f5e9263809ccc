//! A page that Doxygen made for a file or a group: a summary of members, then each in detail.
//!
//! Its layouts differ in white space, and re-wrapping changes that too, so only words are read.

use std::collections::BTreeSet;

use super::cpp::{self, Candidate};
use super::entry::{Entry, Item};
use crate::cuda_ptx::lexer::{self, Token};
use crate::output::Result;

/// Whether the text has Doxygen's section headings or its phrases.
pub(super) fn recognises(text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    let is_phrase = |pair: &[&str]| {
        matches!(
            pair,
            ["File", "Reference"]
                | ["Function" | "Definition", "Documentation"]
                | ["Detailed", "Description"]
        )
    };
    let is_heading = |line: &str| ["Macros", "Functions"].contains(&line.trim());
    words.windows(2).any(is_phrase) || text.lines().any(is_heading) && !text.contains(");")
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>> {
    let tokens = lexer::tokenize_prose(text);
    let mut page = Page::default();
    // The details repeat a member under a heading, and then may quote any other code.
    let mut in_details = false;
    let mut heading: Option<&str> = None;
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        let next = tokens.get(index + 1);
        if let Some(name) = cpp::define_at(&tokens, index) {
            if heading.take() == Some(name) || !in_details {
                page.macros.insert(name);
                page.add(token.line, Item::Macro(name.to_owned()));
            }
            // Its parameters must not be taken for a function's.
            index += 3 + usize::from(tokens.get(index + 3).is_some_and(|open| open.is("(")));
            continue;
        }
        match token.text {
            "Documentation"
                if index > 0 && ["Function", "Definition"].contains(&tokens[index - 1].text) =>
            {
                in_details = true
            }
            "Detailed" if next.is_some_and(|next| next.is("Description")) => in_details = true,
            // A code page without the diamond puts a question mark in its place.
            "◆" | "?" if in_details || token.is("◆") => {
                in_details = true;
                heading = next.map(|name| name.text);
                let mut after = tokens[index..]
                    .windows(2)
                    .take(5)
                    .take_while(|pair| !pair[0].is("#"));
                index += after
                    .position(|pair| pair[0].is("(") && pair[1].is(")"))
                    .unwrap_or(1);
            }
            "(" => match cpp::function_at(&tokens, index) {
                Some(found) if is_member(&found, &tokens, index, in_details, heading) => {
                    (heading, index) = (None, found.end);
                    let line = tokens[found.name].line;
                    let item = page.function(found);
                    page.add(line, item);
                }
                None if !in_details && follows_specifier(&tokens, index) => {
                    return Err(token.error("cannot read the parameters of this function"));
                }
                _ => {}
            },
            _ => {}
        }
        index += 1;
    }
    Ok(page.entries)
}

fn is_member(
    found: &Candidate,
    tokens: &[Token],
    open: usize,
    in_details: bool,
    heading: Option<&str>,
) -> bool {
    let (name, last) = (&found.declared.declaration.name, &tokens[open - 1]);
    if in_details {
        return heading.is_some_and(|heading| heading == last.text || name.contains("operator"));
    }
    // Prose that mentions a function leaves no space before the parenthesis.
    found.typed || (name.contains('_') || name.contains("::")) && !last.touches(&tokens[open])
}

fn follows_specifier(tokens: &[Token], open: usize) -> bool {
    let words = tokens[..open].iter().rev().take(12);
    words
        .take_while(|token| token.is_word() || token.is("::"))
        .any(|token| token.is("__device__"))
}

#[derive(Default)]
struct Page<'a> {
    entries: Vec<Entry>,
    macros: BTreeSet<&'a str>,
    seen: BTreeSet<String>,
}

impl Page<'_> {
    fn function(&self, mut found: Candidate) -> Item {
        let declaration = &mut found.declared.declaration;
        // Doxygen takes the use of a macro for a function that has no result type.
        if self.macros.contains(&*declaration.name) {
            return Item::Expansion {
                name: declaration.name.clone(),
                arguments: found.arguments,
            };
        }
        if !found.typed {
            // The word before the name was prose, and Doxygen lost the specifiers with the type.
            declaration.result.clear();
            found.declared.host = false;
        }
        Item::Declaration(found.declared)
    }

    fn add(&mut self, line: usize, item: Item) {
        let key = match &item {
            Item::Declaration(each) => {
                format!("{}{:?}", each.declaration.name, each.declaration.parameters)
            }
            other => other.to_string(),
        };
        if self.seen.insert(key) {
            self.entries.push(Entry { line, item });
        }
    }
}
