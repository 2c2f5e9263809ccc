//! libclang, and what it is given to parse.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use clang::diagnostic::{Diagnostic, Severity};
use clang::source::SourceLocation;
use clang::{Availability, Entity, Index, TranslationUnit, Unsaved};
use ptx_schema::TargetSet;

use super::describe;
use super::macros::DEEPEST_SCOPE;
use crate::api::cpp::{Found, What};
use crate::api::libclang;
use crate::output::{Error, Result};

/// The name under which [`Unit::source`] is parsed.
pub(super) const MAIN_FILE: &str = "ptx-rs-input.cu";
/// The same when questions follow it.
pub(super) const QUESTIONS_FILE: &str = "ptx-rs-questions.cu";

/// Some C++, and how to parse it.
#[derive(Clone)]
pub(in crate::api) struct Unit<'a> {
    pub source: String,
    pub arguments: Vec<String>,
    /// The folders from which headers are named, innermost first.
    pub roots: Vec<PathBuf>,
    /// Whether to keep what a header of this name and path declares.
    pub wanted: &'a dyn Fn(&str, &Path) -> bool,
    /// Whether to check the bodies of functions too.
    pub bodies: bool,
    /// Whether it is bound for a user, with the friends of its classes and the specialisations of its
    /// class templates. `ptx-sys` needs neither.
    pub is_users: bool,
}

/// libclang, loaded.
pub(in crate::api) struct Reader<'a>(Index<'a>);

/// Calls `read` with libclang, of which a process can have one in use.
pub(in crate::api) fn with_reader<T>(
    clang: &ptx_toolchain::Clang,
    read: impl FnOnce(&Reader) -> Result<T>,
) -> Result<T> {
    static IN_USE: Mutex<()> = Mutex::new(());
    let _turn = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    libclang::select(clang);
    let library = clang::Clang::new().map_err(|cause| Error::in_file(clang.library(), cause))?;
    read(&Reader(Index::new(&library, true, false)))
}

impl Reader<'_> {
    /// Parses `unit` and then `appendix` as the file `name`. Others may go on from one that `is_header`.
    pub(super) fn parse(
        &self,
        unit: &Unit,
        name: &str,
        appendix: &str,
        is_header: bool,
    ) -> Result<TranslationUnit<'_>> {
        let main = Unsaved::new(name, format!("{}\n{appendix}", unit.source));
        let mut arguments = unit.arguments.clone();
        arguments.extend(["-w", "-fsigned-char", "-ferror-limit=0"].map(String::from));
        arguments.push(format!("-fbracket-depth={DEEPEST_SCOPE}"));
        (self.0.parser(name))
            .arguments(&arguments)
            .unsaved(&[main])
            .skip_function_bodies(!unit.bodies)
            .detailed_preprocessing_record(name == MAIN_FILE)
            .incomplete(is_header)
            .parse()
            .map_err(|cause| Error::new(format!("libclang failed ({cause}); check its arguments")))
    }
}

pub(super) fn errors<'u>(parsed: &'u TranslationUnit) -> impl Iterator<Item = Diagnostic<'u>> {
    let diagnostics = parsed.get_diagnostics().into_iter();
    diagnostics.filter(|each| each.get_severity() >= Severity::Error)
}

pub(super) fn located(diagnostic: &Diagnostic) -> Error {
    error_at(Some(diagnostic.get_location()), diagnostic.get_text())
}

/// The error at a line of a header. One at the end of the input has a note at what was left open.
pub(super) fn in_header(diagnostic: &Diagnostic) -> Error {
    let notes = diagnostic.get_children();
    let places = [diagnostic]
        .into_iter()
        .chain(&notes)
        .map(Diagnostic::get_location);
    let mut errors = places.map(|place| error_at(Some(place), diagnostic.get_text()));
    let own = [MAIN_FILE, QUESTIONS_FILE].map(|name| Some(Path::new(name)));
    let found = errors.find(|error| !own.contains(&error.file()));
    found.unwrap_or_else(|| {
        Error::new(format!(
            "at the end of the header: {}",
            diagnostic.get_text()
        ))
    })
}

pub(super) fn error_at(place: Option<SourceLocation>, message: String) -> Error {
    let place = place.map(|place| place.get_expansion_location());
    match place.and_then(|place| Some((place.file?, place.line))) {
        Some((file, line)) => Error::at(file.get_path(), line as usize, message),
        None => Error::new(message),
    }
}

impl Unit<'_> {
    /// The name of the header at `path`, if it lies in one of the roots.
    pub(super) fn header(&self, path: &Path) -> Option<String> {
        let relative = self
            .roots
            .iter()
            .find_map(|root| path.strip_prefix(root).ok())?;
        Some(relative.display().to_string())
    }

    /// `what`, which was asked for, as a declaration at the place of `entity`.
    pub(super) fn found(&self, entity: &Entity, what: What) -> Option<Found> {
        let place = entity.get_location()?.get_expansion_location();
        let path = place.file?.get_path();
        let file_name = || Some(path.file_name()?.display().to_string());
        Some(Found {
            declaration: describe::declaration(entity, &self.header(&path).or_else(file_name)?),
            file: path.clone(),
            line: place.line,
            name: None,
            is_listed: false,
            is_macro: matches!(what, What::Macro(_)),
            deprecated: entity.get_availability() == Availability::Deprecated,
            targets: TargetSet::ALL,
            what,
        })
    }
}
