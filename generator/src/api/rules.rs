//! What headers do not say: which declarations make a module, and how to bind the odd ones.
//!
//! `generator/data/api/README.md` describes the format.

use std::cell::Cell;

use ptx_schema::function::{Declaration, Effect, Type};
use ptx_schema::{PtxVersion, TargetSet};

use super::pattern::{Pattern, expand, split_outside_brackets};
use crate::output::{Error, Result};

/// What a rule says of the declarations that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Take,
    Skip,
    Equivalent,
    Class,
    BitCast,
    Constructor,
    Rename,
    Family,
    Call,
    Shortcut,
    Outputs,
    Returns,
    Effect,
    Unread,
    Targets,
    Needs,
    Deprecated,
    Note,
    OnHost,
    /// Only a user's options have this one.
    Pinned,
}

const ACTIONS: [(Action, &str); 19] = [
    (Action::Take, "take"),
    (Action::Skip, "skip"),
    (Action::Equivalent, "equivalent"),
    (Action::Class, "class"),
    (Action::BitCast, "bit-cast"),
    (Action::Constructor, "constructor"),
    (Action::Rename, "rename"),
    (Action::Family, "family"),
    (Action::Call, "call"),
    (Action::Shortcut, "shortcut"),
    (Action::Outputs, "outputs"),
    (Action::Returns, "returns"),
    (Action::Effect, "effect"),
    (Action::Unread, "unread"),
    (Action::Targets, "targets"),
    (Action::Needs, "needs"),
    (Action::Deprecated, "deprecated"),
    (Action::Note, "note"),
    (Action::OnHost, "on-host"),
];

struct Rule {
    action: Action,
    patterns: Vec<Pattern>,
    value: String,
    line: usize,
    /// The text of `patterns`.
    text: String,
    used: Cell<bool>,
}

/// The rules of one module.
#[derive(Default)]
pub(super) struct Rules {
    pub name: String,
    pub summary: String,
    pub prelude: Vec<String>,
    /// The namespaces that Rust names leave out.
    pub namespaces: Vec<String>,
    /// The instances of templates to bind.
    pub instances: Vec<String>,
    /// Whether they are a user's. Nothing is known then of what a function does with a reference, or of
    /// whether its overloads agree.
    pub are_users: bool,
    file: String,
    rules: Vec<Rule>,
}

/// The lines of `text` with their numbers, without comments, and with indented ones joined on.
fn statements(text: &str) -> Vec<(usize, String)> {
    let mut statements: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        match statements.last_mut() {
            _ if line.trim().is_empty() || line.starts_with('#') => {}
            Some((_, open)) if line.starts_with(' ') => *open += &format!(" {}", line.trim()),
            _ => statements.push((number, line.trim().to_owned())),
        }
    }
    statements
}

impl Rules {
    /// The rules of the module `name`, from `text`, which errors call `file`.
    pub fn parse(name: &str, file: &str, text: &str) -> Result<Rules> {
        let mut rules = Rules {
            name: name.to_owned(),
            file: file.to_owned(),
            ..Rules::default()
        };
        let mut statements = statements(text).into_iter();
        if statements
            .next()
            .is_none_or(|(_, first)| first != "format 1")
        {
            return Err(Error::at(file, 1, "expected `format 1`"));
        }
        for (line, statement) in statements {
            let read = rules.statement(line, &statement);
            read.map_err(|message| Error::at(file, line, message))?;
        }
        Ok(rules)
    }

    fn statement(&mut self, line: usize, statement: &str) -> Result<(), String> {
        let (keyword, rest) = statement.split_once(' ').unwrap_or((statement, ""));
        match keyword {
            "summary" => self.summary = rest.to_owned(),
            "prelude" => self.prelude.push(rest.to_owned()),
            "namespace" => self.namespaces.push(rest.to_owned()),
            "instance" => self.instances.extend(expand(rest)),
            "on-host" if rest == "false" => {}
            "on-host" if rest == "true" => self.add_at(line, Action::OnHost, "*", ""),
            _ => {
                let known = ACTIONS.iter().find(|(_, name)| *name == keyword);
                let (action, _) = known.ok_or_else(|| format!("`{keyword}` is not a keyword"))?;
                let (patterns, value) = rest.split_once(" = ").unwrap_or((rest, ""));
                match action {
                    Action::Effect => _ = value.parse::<Effect>()?,
                    Action::Targets => _ = value.parse::<TargetSet>().map_err(|e| e.to_string())?,
                    Action::Needs => _ = value.parse::<PtxVersion>().map_err(|e| e.to_string())?,
                    Action::Class | Action::Returns => {
                        _ = value.parse::<Type>().map_err(|e| e.to_string())?
                    }
                    _ => {}
                }
                for text in split_outside_brackets(patterns, char::is_whitespace) {
                    self.add_at(line, *action, text, value);
                }
            }
        }
        Ok(())
    }

    /// Adds a rule, which wins over the earlier ones.
    pub fn add(&mut self, action: Action, pattern: &str, value: &str) {
        self.add_at(0, action, pattern, value);
    }

    fn add_at(&mut self, line: usize, action: Action, pattern: &str, value: &str) {
        self.rules.push(Rule {
            action,
            patterns: Pattern::all(pattern).collect(),
            value: value.to_owned(),
            line,
            text: pattern.to_owned(),
            used: Cell::new(false),
        });
    }

    /// The value of each rule for `action` that matches, first to last, with `$1` filled in.
    pub fn all(&self, action: Action, of: &Declaration) -> impl DoubleEndedIterator<Item = String> {
        let rules = self.rules.iter().filter(move |rule| rule.action == action);
        rules.filter_map(|rule| {
            let captured = rule.patterns.iter().find_map(|pattern| pattern.find(of))?;
            rule.used.set(true);
            Some(rule.value.replace("$1", captured))
        })
    }

    /// The value of the last rule for `action` that matches.
    pub fn get(&self, action: Action, of: &Declaration) -> Option<String> {
        self.all(action, of).next_back()
    }

    /// That value as the type that `parse` checked it for.
    pub fn typed<T: std::str::FromStr>(&self, action: Action, of: &Declaration) -> Option<T> {
        self.get(action, of)?.parse().ok()
    }

    /// Whether a rule for `action` matches.
    pub fn has(&self, action: Action, of: &Declaration) -> bool {
        self.get(action, of).is_some()
    }

    /// Whether the module could take something from `header`.
    pub fn reads(&self, header: &str) -> bool {
        let takes = self.rules.iter().filter(|rule| rule.action == Action::Take);
        takes
            .flat_map(|rule| &rule.patterns)
            .any(|pattern| pattern.reaches(header))
    }

    /// The patterns that match none of `declarations`, but for those that match any function.
    pub fn idle_patterns<'d>(
        &self,
        declarations: impl Iterator<Item = &'d Declaration> + Clone,
    ) -> Vec<String> {
        let matches = |pattern: &Pattern| {
            declarations
                .clone()
                .any(|each| pattern.find(each).is_some())
        };
        let named = self.rules.iter().filter(|rule| rule.text != "*(*)");
        let idle = named.filter(|rule| !rule.patterns.iter().any(matches));
        idle.map(|rule| rule.text.clone()).collect()
    }

    /// An error for each pattern that has decided nothing, and so is misspelt or stale. Only the
    /// emitter asks about the host.
    pub fn unused(&self) -> impl Iterator<Item = Error> {
        let unused = self
            .rules
            .iter()
            .filter(|rule| !rule.used.get() && rule.action != Action::OnHost);
        unused.map(|rule| {
            Error::at(
                &self.file,
                rule.line,
                format!("`{}` matches nothing", rule.text),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{damaged, points_into, seeded};

    proptest::proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn damaged_rules_give_a_result_or_an_error_with_a_line(
            text in damaged(include_str!("../../data/api/fp16.txt"), "[ -~\n]{0,2}"),
        ) {
            match Rules::parse("m", "m.txt", &text) {
                Ok(rules) => _ = rules.typed::<Effect>(Action::Effect, &named("__hadd")),
                Err(error) => assert!(points_into(&error, &text), "{error}"),
            }
        }
    }

    fn named(name: &str) -> Declaration {
        Declaration {
            name: name.to_owned(),
            ..Declaration::default()
        }
    }

    #[test]
    fn the_last_match_wins_and_idle_patterns_are_reported() {
        let text = "format 1\nrename * = all\n# A comment.\nrename f*\n  typo = g$1";
        let rules = Rules::parse("m", "m.txt", text).unwrap();
        assert_eq!(rules.get(Action::Rename, &named("fast")).unwrap(), "gast");
        assert_eq!(rules.get(Action::Rename, &named("slow")).unwrap(), "all");
        let unused: Vec<_> = rules.unused().map(|error| error.to_string()).collect();
        assert_eq!(unused, ["m.txt:4: `typo` matches nothing"]);
    }

    #[test]
    fn a_bad_value_names_its_line() {
        let error = Rules::parse("m", "m.txt", "format 1\n\neffect f = nice").err();
        assert_eq!(
            error.unwrap().to_string(),
            "m.txt:3: `nice` is not an effect"
        );
    }
}
