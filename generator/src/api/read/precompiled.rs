//! A header that is parsed once, for its declarations and for any number of questions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clang::{Entity, EntityKind, TranslationUnit};

use super::unit::{MAIN_FILE, Reader, Unit, errors, in_header};
use crate::output::{Error, Result};

/// One `#include`, with its paths as libclang found them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::api) struct Include {
    pub from: PathBuf,
    pub spelling: String,
    pub file: PathBuf,
}

pub(in crate::api) struct Precompiled<'r> {
    pub(super) parsed: TranslationUnit<'r>,
    pub includes: Vec<Include>,
    /// The files that declare more than macros.
    pub declaring: HashSet<PathBuf>,
    /// What makes libclang start from it.
    pub arguments: [String; 4],
}

impl Reader<'_> {
    /// Parses `unit`, and saves the result as `file`.
    pub fn precompile(&self, unit: &Unit, file: &Path) -> Result<Precompiled<'_>> {
        let parsed = self.parse(unit, MAIN_FILE, "", true)?;
        if let Some(error) = errors(&parsed).next() {
            return Err(in_header(&error));
        }
        let unsaved = |cause| Error::in_file(file, format!("cannot write it: {cause}"));
        parsed.save(file).map_err(unsaved)?;
        let (mut includes, mut declaring) = (Vec::new(), HashSet::new());
        for entity in parsed.get_entity().get_children() {
            let place =
                |it: &Entity| Some(it.get_location()?.get_expansion_location().file?.get_path());
            match entity.get_kind() {
                EntityKind::InclusionDirective => includes.extend((|| {
                    Some(Include {
                        from: place(&entity)?,
                        spelling: entity.get_name()?,
                        file: entity.get_file()?.get_path(),
                    })
                })()),
                EntityKind::StaticAssert | EntityKind::UsingDirective => {}
                _ if entity.is_declaration() => declaring.extend(place(&entity)),
                _ => {}
            }
        }
        let file = file.display().to_string();
        Ok(Precompiled {
            parsed,
            includes,
            declaring,
            // Its main file was never on disk.
            arguments: ["-include-pch", &file, "-Xclang", "-fno-validate-pch"].map(String::from),
        })
    }
}
