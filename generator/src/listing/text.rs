//! From the bytes of a saved file to plain text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::output::{Error, Result};

/// The largest listing that is read: two hundred times that of the whole Math API.
pub(super) const MAX_BYTES: usize = 16 << 20;

const MAX_NESTING: usize = 64;

/// Plain text, and for each of its lines the line of the file on which it starts.
#[derive(Default)]
pub(super) struct Rendered {
    pub text: String,
    pub lines: Vec<usize>,
}

pub(super) fn load(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::new(format!("cannot read it: {cause}")))?;
    Ok(bytes)
}

/// Decodes what a byte-order mark names, or else UTF-8 or Windows-1252, with `\n` for every kind of line end.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(format!(
            "is larger than the limit of {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]) {
        Some(text) => text,
        None if mark == 0 => WINDOWS_1252.decode_without_bom_handling(bytes).0,
        None => {
            return Err(Error::new(format!(
                "is marked as {}, but is damaged",
                encoding.name()
            )));
        }
    };
    // DOS ends a file with Ctrl-Z.
    let text = text
        .trim_end_matches('\x1a')
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n");
    let text = without_colours(&text);
    if let Some(at) = text.find(|c: char| c.is_ascii_control() && !c.is_whitespace()) {
        let (line, byte) = (1 + text[..at].matches('\n').count(), text.as_bytes()[at]);
        let message = format!(
            "is a binary file, damaged, or UTF-16 without a byte-order mark: text has no byte {byte:#04x}"
        );
        return Err(Error::at_line(line, message));
    }
    Ok(text.chars().filter_map(plain).collect())
}

/// Drops the codes with which a terminal colours a diff.
fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
    [first]
        .into_iter()
        .chain(rest.map(|part| part.strip_prefix(['m', 'K']).unwrap_or(part)))
        .collect()
}

/// Refuses parentheses that nest deeper than any declaration's, since each open one costs a search.
pub(super) fn check_nesting(text: &str) -> Result<()> {
    let (mut line, mut depth) = (1, 0usize);
    for byte in text.bytes() {
        match byte {
            b'\n' => line += 1,
            b';' => depth = 0,
            b')' => depth = depth.saturating_sub(1),
            b'(' if depth == MAX_NESTING => {
                return Err(Error::at_line(
                    line,
                    format!("more than {MAX_NESTING} parentheses are open"),
                ));
            }
            b'(' => depth += 1,
            _ => {}
        }
    }
    Ok(())
}

/// What a typographic character stands for, or nothing if it is invisible.
pub(super) fn plain(character: char) -> Option<char> {
    Some(match character {
        '\u{FEFF}' | '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' => return None,
        '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        '\t' => '\t',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '“' | '”' => '"',
        '♦' => '◆',
        space if space.is_whitespace() => ' ',
        other => other,
    })
}
