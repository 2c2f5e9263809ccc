//! The checked-in catalogue, read from disk so that the generator builds without it.

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ptx_schema::function::Module;
use ptx_schema::instruction::{Entry, read_entries};

use crate::output::{Error, Result};

/// What the repository holds before this run. A file that is not there adds nothing.
pub(super) struct Released {
    pub entries: Vec<Entry>,
    pub modules: Vec<Module>,
}

impl Released {
    pub fn read(repository: &Path) -> Result<Self> {
        let catalogue = repository.join("internal/ptx-schema/catalogue");
        let families = read_folder(&catalogue.join("instructions"), read_entries)?;
        let modules = read_folder(&catalogue.join("functions"), str::parse::<Module>)?;
        Ok(Released {
            entries: families.concat(),
            modules,
        })
    }
}

/// Parses each `.txt` file of `folder`, in the order of their names.
fn read_folder<T, E: Display>(
    folder: &Path,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Vec<T>> {
    let mut files: Vec<_> = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        Err(cause) => return Err(Error::in_file(folder, cause)),
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
    };
    files.retain(|file| file.extension().is_some_and(|extension| extension == "txt"));
    files.sort();
    let read = |file: &std::path::PathBuf| {
        let text = fs::read_to_string(file).map_err(|cause| Error::in_file(file, cause))?;
        let advice = |cause| format!("{cause}; restore the file or delete it, and run this again");
        parse(&text).map_err(|cause| Error::in_file(file, advice(cause)))
    };
    files.iter().map(read).collect()
}
