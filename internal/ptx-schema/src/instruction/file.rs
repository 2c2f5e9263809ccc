//! A catalogue file: comments, a line with the format's version, then one entry a line.

use super::{Entry, SyntaxError};

/// The version of the format that [`write_entries`] writes.
pub const FORMAT_VERSION: u32 = 1;

const FORMAT: &str = "format instructions ";

/// A line that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError {
    /// The line's number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub cause: SyntaxError,
}

/// The lines that are neither blank nor comments, with their numbers.
pub(super) fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Reads a whole file.
pub fn read_entries(text: &str) -> Result<Vec<Entry>, LineError> {
    let mut lines = content_lines(text);
    let (line, first) = lines.next().unwrap_or((1, ""));
    if first.strip_prefix(FORMAT).and_then(|v| v.parse().ok()) != Some(FORMAT_VERSION) {
        let expected = "`format instructions 1` (a higher number needs a newer ptx-rs)";
        let cause = SyntaxError::new(expected, first);
        return Err(LineError { line, cause });
    }
    let read =
        |(line, text): (usize, &str)| text.parse().map_err(|cause| LineError { line, cause });
    lines.map(read).collect()
}

/// Writes a whole file.
pub fn write_entries<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    let lines = entries.into_iter().map(|entry| format!("{entry}\n"));
    format!("{FORMAT}{FORMAT_VERSION}\n{}", lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens() {
        let text = "format instructions 1\n\
            bmsk.wrap.b32 ; =dest:b32, a:b32, b:b32 ; 7.6 sm_75+ ; pure ; bmsk.h ; fn bmsk_wrap\n";
        assert_eq!(write_entries(&read_entries(text).unwrap()), text);
    }

    #[test]
    fn errors_give_the_line() {
        let line = |text| read_entries(text).unwrap_err().line;
        assert_eq!(line("# note\nformat instructions 2\n"), 2);
        assert_eq!(line("format instructions 1\n\nadd.u32 ; =d:u32\n"), 3);
    }
}
