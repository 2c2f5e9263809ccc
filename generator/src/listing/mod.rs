//! Listings: API documentation as people copy or save it.
//!
//! The kind of a listing is told from its content, never from its name.

pub(crate) mod cpp;
mod declarations;
mod doxygen;
mod entry;
mod html;
mod rst;
mod sass_table;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::cuda_ptx::page;
use crate::output::{Error, Result};

pub use cpp::Declared;
pub use entry::{Entry, Item};
pub use page::Instruction;

/// What one file lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// The layout in which it was found.
    pub kind: Kind,
    /// Its entries, in order. There is at least one.
    pub entries: Vec<Entry>,
    /// The files that it includes. Their entries have the line of the `include`.
    pub included: Vec<PathBuf>,
}

/// The layout of a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A page of the `cuda::ptx` documentation.
    CudaPtxPage,
    /// Doxygen's page for one file.
    DoxygenFile,
    /// Doxygen's page for a group of members.
    DoxygenGroup,
    /// C++ declarations under headings.
    Declarations,
    /// The bits of a SASS instruction's forms.
    SassTable,
}

impl Listing {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let listing = text::load(path).and_then(|bytes| Listing::parse(&bytes, folder));
        listing.map_err(|error| error.or_in_file(path))
    }

    /// Reads the bytes of a file in `folder`. Errors have a line, but no file.
    pub(crate) fn parse(bytes: &[u8], folder: &Path) -> Result<Self> {
        let text = text::decode(bytes)?;
        if text.trim().is_empty() {
            return Err(Error::new("is empty"));
        }
        let (page, included) = if html::is_html(&text) {
            (html::render(&text), Vec::new())
        } else if rst::has_includes(&text) {
            rst::expand(&text, folder)?
        } else {
            return Listing::parse_text(&text);
        };
        let source_line = |line: usize| page.lines.get(line - 1).copied().unwrap_or(line);
        let mut listing = Listing::parse_text(&page.text).map_err(|error| match error.line() {
            Some(line) => Error::at_line(source_line(line), error.message()),
            None => error,
        })?;
        listing
            .entries
            .iter_mut()
            .for_each(|entry| entry.line = source_line(entry.line));
        Ok(Listing {
            included,
            ..listing
        })
    }

    /// Whether the bytes are C++ source rather than a listing: they have no listing's layout, and
    /// include a file, test a macro or have a body in braces.
    pub(crate) fn is_source_code(bytes: &[u8]) -> bool {
        let Ok(text) = text::decode(bytes) else {
            return false;
        };
        let has_layout = html::is_html(&text)
            || rst::has_includes(&text)
            || sass_table::recognises(&text)
            || page::recognises(&text)
            || doxygen::recognises(&text);
        let is_code = |line: &str| {
            let (line, starts) = (line.trim(), ["#include", "#pragma", "#if"]);
            starts.iter().any(|start| line.starts_with(start))
                || line.ends_with('}')
                || line.ends_with("};")
        };
        !has_layout && text.lines().any(is_code)
    }

    fn parse_text(text: &str) -> Result<Self> {
        text::check_nesting(text)?;
        let (kind, entries) = if sass_table::recognises(text) {
            (Kind::SassTable, sass_table::read(text)?)
        } else if page::recognises(text) {
            let entry = |(line, instruction)| Entry {
                line,
                item: Item::Instruction(Box::new(instruction)),
            };
            (
                Kind::CudaPtxPage,
                page::read(text)?.into_iter().map(entry).collect(),
            )
        } else if doxygen::recognises(text) {
            let words: Vec<_> = text.split_whitespace().collect();
            let of_file = words.windows(2).any(|pair| pair == ["File", "Reference"]);
            (
                if of_file {
                    Kind::DoxygenFile
                } else {
                    Kind::DoxygenGroup
                },
                doxygen::read(text)?,
            )
        } else {
            (Kind::Declarations, declarations::read(text)?)
        };
        if entries.is_empty() {
            return Err(Error::new(
                "lists nothing that is known here: expected a `cuda::ptx` page, a Doxygen page, \
                 C++ declarations that end in `;`, or a SASS encoding table",
            ));
        }
        Ok(Listing {
            kind,
            entries,
            included: Vec::new(),
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::CudaPtxPage => "cuda::ptx page",
            Kind::DoxygenFile => "Doxygen file page",
            Kind::DoxygenGroup => "Doxygen group page",
            Kind::Declarations => "declaration list",
            Kind::SassTable => "SASS encoding table",
        })
    }
}
