//! Asks libclang what a header does not declare outright. Each question is one line of C++ after the
//! header.

use std::collections::HashMap;
use std::path::Path;

use clang::diagnostic::Diagnostic;
use clang::{Entity, TranslationUnit};

use super::unit::{QUESTIONS_FILE, Reader, Unit, errors, in_header, located};
use crate::output::{Error, Result};

/// With a question's index, the name of what it declares.
pub(super) const PREFIX: &str = "ptx_rs_probe_";

/// What libclang made of some questions.
pub(in crate::api) struct Replies<'r> {
    parsed: Option<TranslationUnit<'r>>,
    /// The first error that each question caused, by its index.
    pub refusals: HashMap<usize, Error>,
}

impl Replies<'_> {
    /// What each question declared, unless it was refused.
    pub(super) fn answers(&self) -> HashMap<usize, Entity<'_>> {
        let declared = self
            .parsed
            .iter()
            .flat_map(|it| it.get_entity().get_children());
        let answers = declared
            .filter(Entity::is_in_main_file)
            .filter_map(|entity| {
                let question = entity.get_name()?.strip_prefix(PREFIX)?.parse().ok()?;
                (!self.refusals.contains_key(&question)).then_some((question, entity))
            });
        answers.collect()
    }

    /// Why a question has no answer: libclang's message, or else `otherwise`.
    pub(super) fn refusal(&self, question: usize, otherwise: &str) -> String {
        let refusal = self.refusals.get(&question);
        refusal.map_or(otherwise, Error::message).to_owned()
    }
}

impl Reader<'_> {
    /// Parses `unit` and then `questions`. An error that no question led to is the header's own.
    pub fn ask(&self, unit: &Unit, questions: &[String]) -> Result<Replies<'_>> {
        let text = format!("{}\n", questions.join("\n"));
        let parse = || self.parse(unit, QUESTIONS_FILE, &text, false);
        let parsed = (!questions.is_empty()).then(parse).transpose()?;
        let first_line = unit.source.split('\n').count() + 1;
        let question_at = |diagnostic: &Diagnostic| {
            let place = located(diagnostic);
            let line = place
                .line()
                .filter(|_| place.file() == Some(Path::new(QUESTIONS_FILE)));
            line?.checked_sub(first_line)
        };
        let mut refusals = HashMap::new();
        for error in parsed.iter().flat_map(errors) {
            let from_notes = || error.get_children().iter().find_map(question_at);
            match question_at(&error).or_else(from_notes) {
                Some(question) => refusals.entry(question).or_insert_with(|| located(&error)),
                None => return Err(in_header(&error)),
            };
        }
        Ok(Replies { parsed, refusals })
    }
}
