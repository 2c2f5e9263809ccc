//! Has nvcc's preprocessor evaluate the conditions of `#if` guards, for each target and PTX version.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use ptx_schema::{PtxVersion, Target, TargetSet};
use ptx_toolchain::{Nvcc, Tools, key, write_atomically};
use rayon::prelude::*;

use super::lexer::{Kind, Token};
use crate::output::{Error, Result};

/// The macro through which CCCL asks for the toolkit's version of PTX, as 860 for 8.6.
const VERSION_MACRO: &str = "__cccl_ptx_isa";
/// Versions 0.0 to 12.7, by their two digits.
const VERSIONS: usize = 128;
/// Starts each line of the preprocessor's answer.
const HOLDS: &str = "ptx_rs_holds";

/// Where a condition holds: for each version of PTX, the targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Truth([TargetSet; VERSIONS]);

impl Truth {
    pub const NEVER: Truth = Truth([TargetSet::NONE; VERSIONS]);
    pub const ALWAYS: Truth = Truth([TargetSet::ALL; VERSIONS]);

    pub fn or(self, other: Truth) -> Truth {
        Truth(std::array::from_fn(|at| self.0[at].union(other.0[at])))
    }

    pub fn without(self, other: Truth) -> Truth {
        Truth(std::array::from_fn(|at| self.0[at].difference(other.0[at])))
    }

    /// The targets on which it holds under some version.
    pub fn targets(self) -> TargetSet {
        self.0.into_iter().fold(TargetSet::NONE, TargetSet::union)
    }

    /// The first version under which it holds, if it asks for one.
    pub fn least_version(self) -> Option<PtxVersion> {
        let first = self.0.iter().position(|targets| !targets.is_empty())?;
        (first > 0).then_some(PtxVersion {
            major: (first / 10) as u8,
            minor: (first % 10) as u8,
        })
    }
}

/// What `#if` tests, if `directive` opens a branch with a condition.
pub(super) fn condition(directive: &Token) -> Option<String> {
    let text = directive.text[1..].trim_start();
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    let words = rest.split("//").next()?.split_whitespace();
    let rest = Vec::from_iter(words.filter(|&word| word != "\\")).join(" ");
    match name.strip_prefix("el").unwrap_or(name) {
        "if" => Some(rest),
        "ifdef" => Some(format!("defined({rest})")),
        "ifndef" => Some(format!("!defined({rest})")),
        _ => None,
    }
}

/// The conditions of some headers, and the headers that define their macros.
#[derive(Default)]
pub(super) struct Questions {
    includes: BTreeSet<String>,
    /// The macros that keep a header from being read twice. An include may have read it already.
    include_guards: BTreeSet<String>,
    /// Each with the file and the line where it first stands.
    conditions: BTreeMap<String, (PathBuf, usize)>,
}

/// The value of each condition.
pub(super) struct Conditions(BTreeMap<String, Truth>);

impl Questions {
    pub fn include(&mut self, header: &str) {
        self.includes.insert(header.to_owned());
    }

    /// Adds the conditions among `tokens`, which are those of `file`.
    pub fn add(&mut self, file: &Path, tokens: &[Token]) {
        let mut code = tokens.iter().filter(|token| token.kind != Kind::Comment);
        if let (Some(first), Some(second)) = (code.next(), code.next())
            && let Some(name) = first.text.strip_prefix("#ifndef ")
            && second.text.strip_prefix("#define ") == Some(name)
        {
            self.include_guards.insert(name.to_owned());
        }
        for directive in tokens.iter().filter(|token| token.kind == Kind::Directive) {
            if let Some(text) = condition(directive) {
                let place = || (file.to_owned(), directive.line);
                self.conditions.entry(text).or_insert_with(place);
            }
        }
    }

    /// Asks the pinned nvcc, with the CCCL in the folder `cccl`.
    pub fn ask(&self, cccl: &Path) -> Result<Conditions> {
        let (source, owners) = self.source();
        let answers = answers(&source, cccl).map_err(|error| {
            let error = error.to_string();
            let located = |complaint: &str| {
                let (number, rest) = complaint.split_once(".cu:")?.1.split_once(':')?;
                let owner = *owners.get(&number.parse().ok()?)?;
                let (file, line) = self.conditions.values().nth(owner)?;
                let (_, why) = rest.split_once("error: ")?;
                Some(Error::at(
                    file,
                    *line,
                    format!("cannot read this guard: {why}"),
                ))
            };
            let located = error.lines().find_map(located);
            located.unwrap_or_else(|| Error::in_file(cccl, error))
        })?;
        let unanswered = |text: &String| (text.clone(), Truth::NEVER);
        let mut values = Vec::from_iter(self.conditions.keys().map(unanswered));
        for (&target, answer) in Target::ALL.iter().zip(answers.split('\n')) {
            let numbers = Vec::<usize>::from_iter(answer.split_whitespace().flat_map(str::parse));
            for &[index, version] in numbers.as_chunks().0 {
                let (text, Truth(targets)) = &mut values[index];
                let targets = match text.contains(VERSION_MACRO) {
                    true => &mut targets[version..=version],
                    false => &mut targets[..],
                };
                targets.iter_mut().for_each(|set| set.insert(target));
            }
        }
        Ok(Conditions(values.into_iter().collect()))
    }

    /// A file that names each condition that holds, and the condition that each `#if` line tests.
    fn source(&self) -> (String, BTreeMap<usize, usize>) {
        let mut lines = Vec::from_iter(self.includes.iter().map(|it| format!("#include <{it}>")));
        lines.extend(self.include_guards.iter().map(|it| format!("#undef {it}")));
        let mut owners = BTreeMap::new();
        for version in 0..VERSIONS {
            lines.push(format!("#undef {VERSION_MACRO}"));
            lines.push(format!("#define {VERSION_MACRO} {}", version * 10));
            for (index, text) in self.conditions.keys().enumerate() {
                if version == 0 || text.contains(VERSION_MACRO) {
                    owners.insert(lines.len() + 1, index);
                    let said = format!("{HOLDS} {index} {version}");
                    lines.extend([format!("#if {text}"), said, "#endif".to_owned()]);
                }
            }
        }
        (lines.join("\n") + "\n", owners)
    }
}

/// A line for each target, with the number and the version of each condition that holds.
fn answers(source: &str, cccl: &Path) -> ptx_toolchain::Result<String> {
    let tools = Tools::pinned();
    let cuda = tools.cuda()?;
    let ask = || {
        let of_target = |&target: &Target| {
            let text = Nvcc::new(&tools, &cuda, target)?
                .include(cccl)
                .preprocessed(source)?;
            Ok(String::from_iter(
                text.lines().filter_map(|line| line.strip_prefix(HOLDS)),
            ))
        };
        let lines = Target::ALL.par_iter().map(of_target);
        Ok(lines.collect::<ptx_toolchain::Result<Vec<_>>>()?.join("\n"))
    };
    // It takes seconds, and the pinned headers never change.
    if !cccl
        .canonicalize()?
        .starts_with(tools.cache_dir()?.canonicalize()?)
    {
        return ask();
    }
    let inputs = [
        source,
        &cccl.to_string_lossy(),
        &cuda.to_string(),
        &TargetSet::ALL.names(),
    ];
    let name = format!("guards-{}", key(inputs));
    let write = |folder: &Path| Ok(write_atomically(folder.join("answers"), ask()?)?);
    let folder = tools.cache()?.folder_or_fill(&name, write)?;
    Ok(fs::read_to_string(folder.join("answers"))?)
}

impl Conditions {
    /// Where `condition` holds.
    pub fn truth(&self, condition: &str) -> Option<Truth> {
        self.0.get(condition).copied()
    }
}
