//! Shows the source that a report is about, where the files are at hand.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::collections::HashMap;
use std::ops::Range;

/// A module may name any path, so only plain files of a source's size are read.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct SourceFiles(HashMap<String, Vec<String>>);

fn read_lines(path: &str) -> Option<Vec<String>> {
    std::fs::metadata(path)
        .ok()
        .filter(|file| file.is_file() && file.len() <= MOST_BYTES)?;
    let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
    Some(
        text.trim_start_matches('\u{FEFF}')
            .lines()
            .map(String::from)
            .collect(),
    )
}

impl SourceFiles {
    /// A line, counted from 1.
    pub fn line(&mut self, path: &str, line: u32) -> Option<&str> {
        let lines = self
            .0
            .entry(path.into())
            .or_insert_with(|| read_lines(path).unwrap_or_default());
        lines
            .get((line as usize).checked_sub(1)?)
            .map(String::as_str)
    }
}

/// A place to point at.
pub struct Mark<'a> {
    pub file: &'a str,
    pub line: u32,
    /// From 1, or 0 for the whole line.
    pub column: u32,
    pub label: String,
}

/// The expression that starts at a column: up to the end of its statement, argument or bracket.
fn expression(text: &str, column: u32) -> Range<usize> {
    let indent = text.len() - text.trim_start().len();
    let start = column
        .checked_sub(1)
        .and_then(|column| text.char_indices().nth(column as usize));
    let Some((start, _)) = start.filter(|start| start.0 >= indent) else {
        return indent..text.trim_end().len().max(indent);
    };
    let mut depth = 0;
    let ends = |&(at, character): &(usize, char)| {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        at > 0 && (depth < 0 || depth == 0 && ";,{}".contains(character))
    };
    let len = text[start..]
        .char_indices()
        .find(ends)
        .map_or(text.len() - start, |end| end.0);
    start..start + text[start..start + len].trim_end().len()
}

/// The marked lines in rustc's style, with the first as the main one. Empty if none can be read.
pub fn render(marks: &[Mark]) -> String {
    let (mut files, mut snippets) = (SourceFiles::default(), Vec::new());
    for (index, mark) in marks.iter().enumerate() {
        let Some(text) = files.line(mark.file, mark.line) else {
            continue;
        };
        let kind = if index == 0 {
            AnnotationKind::Primary
        } else {
            AnnotationKind::Context
        };
        let annotation = kind.span(expression(text, mark.column)).label(&mark.label);
        let snippet = Snippet::source(text.to_owned())
            .line_start(mark.line as usize)
            .path(mark.file);
        snippets.push(snippet.annotation(annotation));
    }
    match snippets.is_empty() {
        true => String::new(),
        false => Renderer::plain().render(&[Group::with_level(Level::ERROR).elements(snippets)]),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mark_covers_one_expression() {
        for (text, column, expected) in [
            ("    out[i] = größe(a, b); // sum", 14, "größe(a, b)"),
            ("    call(tile[t + 1], 2);", 10, "tile[t + 1]"),
            ("    if ready { go() }  ", 0, "if ready { go() }"),
            ("short", 99, "short"),
            ("  ", 1, ""),
        ] {
            assert_eq!(&text[super::expression(text, column)], expected);
        }
    }
}
