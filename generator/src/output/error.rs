//! The error that every reader and emitter returns.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of reading or generating something.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and in which file and line where that is known.
///
/// It prints as `file:line: message`.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    file: Option<PathBuf>,
    line: Option<usize>,
    message: String,
}

impl Error {
    /// An error that belongs to no file.
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Error {
            file: None,
            line: None,
            message: message.to_string(),
        }
    }

    /// An error about a whole file or folder.
    pub(crate) fn in_file(file: impl AsRef<Path>, message: impl fmt::Display) -> Self {
        Error::new(message).or_in_file(file)
    }

    /// An error at `line` of `file`, counted from 1.
    pub(crate) fn at(file: impl AsRef<Path>, line: usize, message: impl fmt::Display) -> Self {
        Error::at_line(line, message).or_in_file(file)
    }

    /// An error at `line` of a text whose name the caller adds with [`Error::or_in_file`].
    pub(crate) fn at_line(line: usize, message: impl fmt::Display) -> Self {
        Error {
            line: Some(line),
            ..Error::new(message)
        }
    }

    /// Names the file, unless the error already has one.
    #[must_use]
    pub(crate) fn or_in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// The file or folder at fault.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The message without its place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

// A build script that unwraps shows this form, so it must read well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

pub(super) fn cannot(verb: &str, path: &Path, cause: &std::io::Error) -> Error {
    Error::in_file(path, format!("cannot {verb} it: {cause}"))
}
