//! The statements of one release of CCCL.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::conditions::{Conditions, Questions};
use super::corrections::Corrections;
use super::{Instance, faults, header, lexer};
use crate::output::{Error, Result};

const INSTRUCTIONS: &str = "cuda/__ptx/instructions/";
/// These two must be included in turn, and define nothing that lasts.
const BRACKETS: [&str; 2] = ["/prologue.h", "/epilogue.h"];

#[derive(Debug, Default)]
pub(super) struct Release {
    pub folder: PathBuf,
    pub overloads: usize,
    pub instances: Vec<Instance>,
}

/// Reads `cuda/ptx` in the folder `cccl`, and the headers of instructions that it includes.
pub(super) fn read(cccl: &Path) -> Result<Release> {
    let mut waiting = BTreeSet::from(["cuda/ptx".to_owned()]);
    let (mut seen, mut sources) = (waiting.clone(), Vec::new());
    let mut questions = Questions::default();
    while let Some(name) = waiting.pop_first() {
        let path = cccl.join(&name);
        let source = fs::read_to_string(&path)
            .map_err(|cause| Error::in_file(&path, format!("cannot read it: {cause}")))?;
        let tokens = lexer::tokenize(&source, 1).map_err(|error| error.or_in_file(&path))?;
        questions.add(&path, &tokens);
        for include in header::includes(&tokens) {
            if include.starts_with(INSTRUCTIONS) {
                waiting.extend(seen.insert(include.to_owned()).then(|| include.to_owned()));
            } else if !BRACKETS.iter().any(|it| include.ends_with(it)) {
                questions.include(include);
            }
        }
        sources.push((name, source));
    }
    of_headers(cccl, &sources, &questions.ask(cccl)?)
}

/// The release whose headers have these names and texts.
pub(super) fn of_headers(
    cccl: &Path,
    sources: &[(String, String)],
    conditions: &Conditions,
) -> Result<Release> {
    let corrections = Corrections::load()?;
    let mut release = Release {
        folder: cccl.to_owned(),
        ..Release::default()
    };
    for (name, source) in sources {
        let located = |error: Error| error.or_in_file(cccl.join(name));
        let header = header::read(source, conditions).map_err(located)?;
        release.overloads += header.overloads;
        let calls = header.statements.iter().map(|it| &it.call);
        let with_defaults = calls.filter(|it| it.required < it.parameters.len());
        let with_defaults = Vec::from_iter(with_defaults.cloned());
        for statement in header.statements {
            let is_ambiguous = with_defaults.iter().any(|it| it.hides(&statement.call));
            let mended = faults::mended(&statement);
            let right = mended.as_ref().unwrap_or(&statement);
            release.instances.push(Instance {
                variant: right.variant(name, &corrections).map_err(located)?,
                is_callable: mended.is_none() && !is_ambiguous,
                statement,
                mended,
            });
        }
    }
    match release.instances.is_empty() {
        true => Err(Error::in_file(
            cccl.join("cuda/ptx"),
            "defines no instruction",
        )),
        false => Ok(release),
    }
}
