//! Tells a header from a listing, and refuses what is neither.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::limits::{self, LARGEST_HEADER};
use super::paths::canonical;
use crate::listing::Listing;
use crate::output::{Error, Result};

const HEADER_EXTENSIONS: [&str; 11] = [
    "c", "cc", "cpp", "cu", "cuh", "h", "hh", "hpp", "hxx", "inc", "inl",
];

/// The real path of `path`, and as much of the file as a header may have.
fn open(path: &Path) -> Result<(PathBuf, Vec<u8>)> {
    let unreadable = |cause| Error::in_file(path, format!("cannot read it: {cause}"));
    let real = path.canonicalize().map_err(unreadable)?;
    if !real.is_file() {
        return Err(Error::in_file(path, "is not a file"));
    }
    let mut text = Vec::new();
    File::open(&real)
        .and_then(|file| file.take(LARGEST_HEADER as u64 + 1).read_to_end(&mut text))
        .map_err(unreadable)?;
    Ok((real, text))
}

/// The real path of `path` if it is a listing. Anything else is taken for a header.
pub(super) fn listing(path: &Path) -> Result<Option<PathBuf>> {
    let extension = path.extension().unwrap_or_default();
    let is_header = HEADER_EXTENSIONS
        .iter()
        .any(|each| extension.eq_ignore_ascii_case(each));
    // The toolkit has headers such as `cuda/barrier`.
    let may_be_included = path.is_relative() && !path.exists() && extension.is_empty();
    if is_header || may_be_included {
        return Ok(None);
    }
    let (real, text) = open(path)?;
    Ok((!Listing::is_source_code(&text)).then_some(real))
}

/// The real path of the header `path`, if libclang can be given it.
pub(super) fn header(path: &Path) -> Result<PathBuf> {
    let (_, text) = open(path)?;
    let fault = |message: &str| Err(Error::in_file(path, message));
    if text.len() > LARGEST_HEADER {
        return fault(&format!(
            "is larger than the limit of {} MiB",
            LARGEST_HEADER >> 20
        ));
    } else if text.starts_with(&[0xFF, 0xFE]) || text.starts_with(&[0xFE, 0xFF]) {
        return fault("is UTF-16, which no CUDA compiler reads: save it as UTF-8");
    } else if text.contains(&0) {
        return fault("is binary, not a header");
    } else if text.trim_ascii().is_empty() {
        return fault("is empty");
    }
    limits::check_chains(&text).map_err(|error| error.or_in_file(path))?;
    canonical(path)
}
