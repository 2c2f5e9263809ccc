//! A web page as the text that copying it from a browser would give.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::text::{Rendered, plain};

const BLOCKS: [&str; 17] = [
    "br", "dd", "div", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "li", "p", "pre", "section",
    "table", "tr",
];
const HIDDEN: [&str; 4] = ["script", "style", "title", "nav"];

/// Each token with the offset at which it starts.
fn tokens(html: &str) -> impl Iterator<Item = (usize, Token<usize>)> {
    let mut emitter = DefaultEmitter::<usize>::new_with_span();
    // This reads a script or a style as text.
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).filter_map(|Ok(token)| {
        let start = match &token {
            Token::StartTag(tag) => tag.span.start,
            Token::EndTag(tag) => tag.span.start,
            Token::String(text) => text.span.start,
            _ => return None,
        };
        Some((start, token))
    })
}

/// C++ has angle brackets too, but no closing tags.
pub(super) fn is_html(text: &str) -> bool {
    let known = BLOCKS.iter().chain(&["html", "body", "code"]);
    let closers = Vec::from_iter(known.map(|name| name.as_bytes()));
    text.contains("</")
        && tokens(text)
            .any(|(_, it)| matches!(it, Token::EndTag(tag) if closers.contains(&&tag.name[..])))
}

pub(super) fn render(html: &str) -> Rendered {
    let mut page = Page {
        rendered: Rendered {
            text: String::new(),
            lines: vec![1],
        },
        line: 1,
        preformatted: false,
        hidden: None,
        cell_width: 0,
    };
    let line_ends = Vec::from_iter(html.match_indices('\n').map(|(at, _)| at));
    for (start, token) in tokens(html) {
        page.line = 1 + line_ends.partition_point(|&end| end < start);
        match token {
            Token::StartTag(tag) => {
                let span = tag.attributes.get(&b"colspan"[..]);
                let span = span.and_then(|it| String::from_utf8_lossy(it).trim().parse().ok());
                page.tag(&String::from_utf8_lossy(&tag.name), Some(span.unwrap_or(1)));
            }
            Token::EndTag(tag) => page.tag(&String::from_utf8_lossy(&tag.name), None),
            Token::String(text) => {
                for character in String::from_utf8_lossy(&text).chars() {
                    // An entity may stand for a line end that the file does not have.
                    let is_line_end = character == '\n' && page.line <= line_ends.len();
                    page.line += usize::from(is_line_end);
                    page.character(character);
                }
            }
            _ => {}
        }
    }
    page.rendered
}

struct Page {
    rendered: Rendered,
    line: usize,
    preformatted: bool,
    /// The open element whose content is not shown.
    hidden: Option<String>,
    /// How many columns the open table cell spans, or 0 outside a cell.
    cell_width: usize,
}

impl Page {
    /// A tag that opens an element tells how many `columns` that would span as a cell.
    fn tag(&mut self, name: &str, columns: Option<usize>) {
        const MAX_COLUMNS: usize = 128;
        let opens = columns.is_some();
        if self.hidden.is_some() {
            self.hidden.take_if(|hidden| !opens && hidden == name);
        } else if opens && HIDDEN.contains(&name) {
            self.hidden = Some(name.to_owned());
        } else if name == "td" || name == "th" {
            // A cell's end tag may be left out, so the next cell's start ends it too.
            self.rendered
                .text
                .extend(std::iter::repeat_n('\t', self.cell_width));
            self.cell_width = columns.unwrap_or(0).min(MAX_COLUMNS);
        } else if BLOCKS.contains(&name) && (self.cell_width == 0 || name != "div" && name != "p") {
            if name == "pre" {
                self.preformatted = opens;
            }
            self.cell_width = 0;
            self.new_line();
        }
    }

    fn character(&mut self, character: char) {
        match plain(character).filter(|_| self.hidden.is_none()) {
            Some('\n') if self.preformatted => self.new_line(),
            Some('\n' | '\t') if !self.preformatted => self.rendered.text.push(' '),
            other => self.rendered.text.extend(other),
        }
    }

    fn new_line(&mut self) {
        self.rendered.text.push('\n');
        self.rendered.lines.push(self.line);
    }
}
