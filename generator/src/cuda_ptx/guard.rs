//! The `#if` guards around a declaration, as a PTX version and a set of targets.

use ptx_schema::{PtxVersion, TargetSet};

use super::conditions::{Conditions, Truth, condition};
use super::lexer::Token;
use crate::output::Result;

const MAX_NESTING: usize = 64;

/// The conditionals that are open at some point of a header.
pub(super) struct Guards<'c> {
    conditions: &'c Conditions,
    open: Vec<Guard>,
}

struct Guard {
    /// Where the current branch is taken.
    branch: Truth,
    /// Where this branch or an earlier one is.
    taken: Truth,
}

impl<'c> Guards<'c> {
    pub fn new(conditions: &'c Conditions) -> Self {
        Guards {
            conditions,
            open: Vec::new(),
        }
    }

    /// Follows one directive; those that are not conditionals change nothing.
    pub fn follow(&mut self, directive: &Token) -> Result<()> {
        let mut words = directive.text[1..].split(|c: char| !c.is_ascii_alphabetic());
        let name = words.find(|word| !word.is_empty()).unwrap_or_default();
        let taken = if name.starts_with("if") {
            Truth::NEVER
        } else if name.starts_with("el") || name == "endif" {
            let unopened = || directive.error(format!("`#{name}` without `#if`"));
            self.open.pop().ok_or_else(unopened)?.taken
        } else {
            return Ok(());
        };
        if name == "endif" {
            return Ok(());
        }
        if self.open.len() == MAX_NESTING {
            return Err(directive.error(format!("more than {MAX_NESTING} nested conditionals")));
        }
        let holds = match condition(directive) {
            Some(text) => (self.conditions.truth(&text))
                .ok_or_else(|| directive.error("cannot read this guard"))?,
            None => Truth::ALWAYS,
        };
        self.open.push(Guard {
            branch: holds.without(taken),
            taken: holds.or(taken),
        });
        Ok(())
    }

    /// The least PTX version that passes every guard, unless none asks for one.
    pub fn version(&self) -> Option<PtxVersion> {
        let each = self.open.iter().map(|guard| guard.branch.least_version());
        each.flatten().max()
    }

    /// The targets that pass every guard, unless all of them do.
    pub fn targets(&self) -> Option<TargetSet> {
        let sets = self.open.iter().map(|guard| guard.branch.targets());
        let targets = sets.fold(TargetSet::ALL, TargetSet::intersection);
        (targets != TargetSet::ALL).then_some(targets)
    }
}

/// The targets that a comment or a documentation page names: `PTX ISA 86, SM_100a, SM_101a`.
///
/// One that names none stands for every target.
pub(crate) fn documented_targets(comment: &str) -> TargetSet {
    let words = comment.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let sets = words
        .filter_map(|word| word.strip_prefix("SM_"))
        .map(|name| {
            match name.parse::<u16>() {
                Ok(least) => TargetSet::ALL
                    .iter()
                    .filter(|t| t.number() >= least)
                    .collect(),
                // A GPU that is unknown here adds no target.
                Err(_) => format!("sm_{name}+").parse().unwrap_or_default(),
            }
        });
    sets.reduce(TargetSet::union).unwrap_or(TargetSet::ALL)
}
