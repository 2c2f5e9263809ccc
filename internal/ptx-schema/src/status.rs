//! How far each entry and function has been proven, and the text format that stores it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::function::{Function, Module};
use crate::instruction::Entry;

const FIRST_LINE: &str =
    "ptx-rs statuses, version 1. Written by `cargo xtask validate --write-status`.";

/// How far something has been proven. The better status is the smaller.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Rust and any C++ twin gave the same bytes on a GPU, and the emulator gives them too.
    Matches,
    /// The same, but the emulator may be off by this many units in the last place.
    Within(u64),
    /// It runs on the emulator, and needs a newer GPU than those that gave records.
    EmulatedOnly,
    /// ptxas accepts it, and this is why nothing has run it.
    AssembledOnly(String),
    /// No GPU has run it, or not since its code or inputs changed.
    Stale,
    /// Why it fails.
    Failing(String),
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Status::Matches => f.write_str("matches on hardware"),
            Status::Within(units) => write!(f, "emulated within {units} ulp of hardware"),
            Status::EmulatedOnly => f.write_str("emulated only"),
            Status::AssembledOnly(why) => write!(f, "assembled only: {why}"),
            Status::Stale => f.write_str("stale"),
            Status::Failing(why) => write!(f, "failing: {}", why.replace('\n', " ")),
        }
    }
}

impl Status {
    fn parse(text: &str) -> Option<Self> {
        let units = text.split(' ').nth(2).and_then(|units| units.parse().ok());
        let why = text.split_once(": ").map_or("", |(_, why)| why);
        let all = [
            Status::Matches,
            Status::Within(units.unwrap_or_default()),
            Status::EmulatedOnly,
            Status::AssembledOnly(why.to_owned()),
            Status::Stale,
            Status::Failing(why.to_owned()),
        ];
        all.into_iter().find(|status| status.to_string() == text)
    }
}

/// Statuses, each under a hash of its binding. So whatever has changed since is stale.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statuses(BTreeMap<u64, (Status, String)>);

/// FNV-1a, as the standard library's hash may change.
fn hash(text: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

fn function_key(module: &Module, function: &Function) -> u64 {
    hash(&format!("{} {}", module.name, function.binding()))
}

impl Statuses {
    fn get(&self, key: u64) -> &Status {
        self.0
            .get(&key)
            .map_or(&Status::Stale, |(status, _)| status)
    }

    /// The status of `entry`.
    pub fn of_entry(&self, entry: &Entry) -> &Status {
        self.get(hash(&entry.to_string()))
    }

    /// The status of `function`.
    pub fn of_function(&self, module: &Module, function: &Function) -> &Status {
        self.get(function_key(module, function))
    }

    /// Sets the status of `entry`.
    pub fn set_entry(&mut self, entry: &Entry, status: Status) {
        self.0.insert(
            hash(&entry.to_string()),
            (status, entry.variant(0).spelling()),
        );
    }

    /// Sets the status of `function`.
    pub fn set_function(&mut self, module: &Module, function: &Function, status: Status) {
        let path = format!("{}::{}", module.name, function.name);
        self.0
            .insert(function_key(module, function), (status, path));
    }
}

impl fmt::Display for Statuses {
    /// Writes each status as a heading, and below it a hash and a name on each line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<_> = self
            .0
            .iter()
            .map(|(key, (status, name))| (status, name, key))
            .collect();
        lines.sort();
        writeln!(f, "{FIRST_LINE}")?;
        for group in lines.chunk_by(|one, other| one.0 == other.0) {
            writeln!(f, "[{}]", group[0].0)?;
            group
                .iter()
                .try_for_each(|(_, name, key)| writeln!(f, "{key:016x} {name}"))?;
        }
        Ok(())
    }
}

/// A line that does not belong in a file of statuses.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {0} does not belong in statuses of version 1")]
pub struct InvalidLine(pub usize);

impl FromStr for Statuses {
    type Err = InvalidLine;

    fn from_str(text: &str) -> Result<Self, InvalidLine> {
        if text.lines().next() != Some(FIRST_LINE) {
            return Err(InvalidLine(1));
        }
        let (mut statuses, mut current) = (Statuses::default(), None);
        for (line, number) in text.lines().zip(1..).skip(1) {
            let mut read = || {
                if let Some(heading) = line.strip_prefix('[') {
                    current = Some(Status::parse(heading.strip_suffix(']')?)?);
                } else {
                    let (key, name) = line.split_once(' ')?;
                    statuses.0.insert(
                        u64::from_str_radix(key, 16).ok()?,
                        (current.clone()?, name.to_owned()),
                    );
                }
                Some(())
            };
            read().ok_or(InvalidLine(number))?;
        }
        Ok(statuses)
    }
}

impl Function {
    /// What decides its results, as text: its name, its parameters and the C++ that it evaluates.
    pub fn binding(&self) -> String {
        let parameters = self.parameters.iter();
        let parameters = parameters.map(|each| {
            format!(
                "{:?} {}: {} as {}, ",
                each.direction, each.name, each.ty, each.cpp
            )
        });
        let result = self
            .result
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let shortcut = self.shortcut.as_deref().unwrap_or_default();
        format!(
            "{}({}) {result} = {} {shortcut}",
            self.name,
            parameters.collect::<String>(),
            self.call
        )
    }
}
