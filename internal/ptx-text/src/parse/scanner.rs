//! Words and punctuation. Between calls the scanner always stands at the start of a token.

use super::{ParseError, Result};

/// Deeper nesting is refused, so that no input overflows the stack.
const MAX_DEPTH: u32 = 200;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub rest: &'a str,
    pub line: u32,
    depth: u32,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut scanner = Scanner {
            rest: text,
            line: 1,
            depth: 0,
        };
        scanner.take(0);
        scanner
    }

    /// Takes `length` bytes that hold no newline, and the blanks and comments after them.
    pub fn take(&mut self, length: usize) -> &'a str {
        let (token, mut rest) = self.rest.split_at(length);
        loop {
            let skip = match rest.as_bytes() {
                [b'\n', ..] => {
                    self.line += 1;
                    1
                }
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => {
                    let Some(end) = rest[2..].find("*/") else {
                        break;
                    };
                    self.line += rest[..end + 2].matches('\n').count() as u32;
                    end + 4
                }
                _ => break,
            };
            rest = &rest[skip..];
        }
        self.rest = rest;
        token
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn byte(&self, index: usize) -> u8 {
        self.rest.as_bytes().get(index).copied().unwrap_or(0)
    }

    pub fn word_end(&self, from: usize) -> usize {
        let bytes = self.rest.bytes().skip(from);
        from + bytes.take_while(|&byte| is_word_byte(byte)).count()
    }

    pub fn error<T>(&self, message: String) -> Result<T> {
        let line = self.line;
        Err(ParseError { line, message })
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let Some(first) = self.rest.chars().next() else {
            return self.error(format!("expected {what}, found the end of the text"));
        };
        let length = match first {
            '.' | '%' => self.word_end(1),
            _ => self.word_end(0).max(first.len_utf8()),
        };
        let found = self.rest[..length.min(80)].escape_debug();
        self.error(format!("expected {what}, found `{found}`"))
    }

    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.byte(0) == punctuation;
        if found {
            self.take(1);
        }
        found
    }

    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        match self.eat(punctuation) {
            true => Ok(()),
            false => self.expected(&format!("`{}`", punctuation as char)),
        }
    }

    pub fn peek_name(&self) -> Option<&'a str> {
        let first = self.byte(0);
        let starts = first.is_ascii_alphabetic()
            || matches!(first, b'_' | b'$')
            || first == b'%' && is_word_byte(self.byte(1));
        starts.then(|| &self.rest[..self.word_end(1)])
    }

    pub fn name(&mut self) -> Result<String> {
        match self.peek_name() {
            Some(name) => Ok(self.take(name.len()).to_owned()),
            None => self.expected("a name"),
        }
    }

    pub fn eat_name(&mut self, name: &str) -> bool {
        self.peek_name() == Some(name) && !self.take(name.len()).is_empty()
    }

    /// The word after a dot, with any `::` parts.
    pub fn peek_dotted(&self) -> Option<&'a str> {
        if self.byte(0) != b'.' || !is_word_byte(self.byte(1)) {
            return None;
        }
        let mut end = self.word_end(1);
        while self.byte(end) == b':' && self.byte(end + 1) == b':' {
            end = self.word_end(end + 2);
        }
        // The ratio of `.sp::2:4`.
        if self.byte(end) == b':'
            && self.byte(end + 1).is_ascii_digit()
            && self.byte(end - 1).is_ascii_digit()
        {
            end = self.word_end(end + 1);
        }
        Some(&self.rest[1..end])
    }

    /// Takes the word after a dot if `read` makes something of it.
    pub fn dotted<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_dotted()?;
        let value = read(word)?;
        self.take(word.len() + 1);
        Some(value)
    }

    pub fn eat_dotted(&mut self, word: &str) -> bool {
        self.dotted(|found| (found == word).then_some(())).is_some()
    }

    /// A string as written between its quotes.
    pub fn string(&mut self) -> Result<String> {
        if self.byte(0) != b'"' {
            return self.expected("a string");
        }
        let mut end = 1;
        loop {
            match self.byte(end) {
                b'"' => return Ok(self.take(end + 1)[1..end].to_owned()),
                b'\\' if matches!(self.byte(end + 1), b'"' | b'\\') => end += 2,
                0 | b'\n' => return self.error("this string has no closing quote".into()),
                _ => end += 1,
            }
        }
    }

    /// One item or more, with commas between.
    pub fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(4);
        loop {
            items.push(item(self)?);
            if !self.eat(b',') {
                return Ok(items);
            }
        }
    }

    /// Any number of items with commas between, and then `close`.
    pub fn list<T>(
        &mut self,
        close: u8,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat(close) {
            return Ok(Vec::new());
        }
        let items = self.nested(|scanner| scanner.commas(item))?;
        match self.eat(close) {
            true => Ok(items),
            false => self.expected(&format!("`,` or `{}`", close as char)),
        }
    }

    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self.error(format!("nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }
}
