//! What a GPU gave for each case, as a text file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use fs_err as fs;
use ptx_toolchain::write_atomically;

use crate::differences::Differences;
use crate::digest::Digest;

/// The first sentence of a file. The rest of that line is for people.
const FORMAT: &str = "ptx-rs hardware records, version 1";
const LAST_LINE: &str = "end";

/// How a kernel ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It finished, and this is the digest of its output.
    Output(Digest),
    /// It trapped or faulted.
    Fault,
    /// It could not be started, or never ended.
    Lost,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Output(digest) => digest.fmt(f),
            Self::Fault => f.write_str("fault"),
            Self::Lost => f.write_str("lost"),
        }
    }
}

impl FromStr for Outcome {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "fault" => Self::Fault,
            "lost" => Self::Lost,
            _ => Self::Output(
                text.parse()
                    .context("expected a digest, `fault` or `lost`")?,
            ),
        })
    }
}

/// One case's run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// A digest of the case's code and inputs at the time. The record counts only while they stay.
    pub tested: Digest,
    /// The outcome of each kernel that was built for the case.
    pub outcomes: Vec<Outcome>,
    /// How the emulator differed, on the very PTX that the GPU ran.
    pub differences: Option<Differences>,
}

impl Record {
    /// Its line in a file.
    pub fn line(&self, name: &str) -> String {
        let (first, rest) = (self.outcomes[0], &self.outcomes[1..]);
        let rest = rest.iter().map(|&other| {
            if other == first {
                ",=".to_owned()
            } else {
                format!(",{other}")
            }
        });
        let differences = self
            .differences
            .iter()
            .map(|differences| format!("\t{differences}"));
        format!(
            "{} {first}{} {name}{}\n",
            self.tested,
            rest.collect::<String>(),
            differences.collect::<String>()
        )
    }

    /// Reads such a line, as the case's name and its record.
    pub fn parse(line: &str) -> Result<(String, Self)> {
        let (line, differences) = line
            .split_once('\t')
            .map_or((line, None), |(line, rest)| (line, Some(rest)));
        let [tested, outcomes, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            bail!("expected a digest, outcomes and a case's name");
        };
        let first = outcomes.split(',').next().unwrap_or_default();
        let outcomes = outcomes
            .split(',')
            .map(|word| if word == "=" { first } else { word }.parse());
        let record = Record {
            tested: tested.parse().context("expected a digest")?,
            outcomes: outcomes.collect::<Result<_>>()?,
            differences: differences.map(str::parse).transpose()?,
        };
        Ok((name.to_owned(), record))
    }
}

/// What ran the kernels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The GPU's name.
    pub card: String,
    /// The driver's version.
    pub driver: String,
    /// The CUDA version of the ptxas inside the driver, which assembled the kernels.
    pub ptxas: String,
    /// The version of nvcc that compiled the shims and the C++ kernels.
    pub nvcc: String,
}

impl Machine {
    const FIELDS: [&str; 4] = ["card", "driver", "ptxas", "nvcc"];

    fn values(&self) -> [&str; 4] {
        [&self.card, &self.driver, &self.ptxas, &self.nvcc]
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [card, driver, ptxas, nvcc] = self.values();
        write!(f, "{card}, driver {driver}, ptxas {ptxas}, nvcc {nvcc}")
    }
}

/// The results from one kind of machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Records {
    /// That machine.
    pub machine: Machine,
    /// By case name.
    pub cases: BTreeMap<String, Record>,
}

impl Records {
    /// Reads one file.
    pub fn read(path: &Path) -> Result<Self> {
        let (place, text) = (path.display(), fs::read_to_string(path)?);
        let mut lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        ensure!(
            lines
                .next()
                .is_some_and(|(line, _)| line.split('.').next() == Some(FORMAT)),
            "{place}:1: not hardware records of version 1"
        );
        let mut field = |at: usize| {
            let name = Machine::FIELDS[at];
            let value = lines
                .next()
                .and_then(|(line, _)| line.strip_prefix(name)?.strip_prefix(' '));
            value
                .map(str::to_owned)
                .with_context(|| format!("{place}:{}: expected `{name}`", at + 2))
        };
        let machine = Machine {
            card: field(0)?,
            driver: field(1)?,
            ptxas: field(2)?,
            nvcc: field(3)?,
        };
        let mut cases = BTreeMap::new();
        for (line, number) in lines {
            if line == LAST_LINE {
                return Ok(Records { machine, cases });
            }
            cases.extend([Record::parse(line).with_context(|| format!("{place}:{number}"))?]);
        }
        bail!("{place}:{}: the file is cut short", text.lines().count())
    }

    /// Reads every file of a folder.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let mut paths = fs::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    /// Writes the file whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let fields = Machine::FIELDS.iter().zip(self.machine.values());
        let fields: String = fields
            .map(|(name, value)| format!("{name} {value}\n"))
            .collect();
        let cases: String = self
            .cases
            .iter()
            .map(|(name, record)| record.line(name))
            .collect();
        let text =
            format!("{FORMAT}. Only a GPU run writes this file.\n{fields}{cases}{LAST_LINE}\n");
        Ok(write_atomically(path, text)?)
    }

    /// Adds these results to their machine's file in `folder`, and drops from every file there
    /// the records for which `is_current` is false. Returns the file.
    pub fn merge_into(
        mut self,
        folder: &Path,
        is_current: impl Fn(&str, &Record) -> bool,
    ) -> Result<PathBuf> {
        let file = |machine: &Machine| {
            let name = machine.to_string().to_lowercase();
            let words = name
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty());
            folder.join(words.collect::<Vec<_>>().join("-") + ".txt")
        };
        let (same, others): (Vec<_>, _) = Self::read_all(folder)?
            .into_iter()
            .partition(|old| old.machine == self.machine);
        self.cases = same
            .into_iter()
            .flat_map(|old| old.cases)
            .chain(self.cases)
            .collect();
        let own = file(&self.machine);
        for mut records in [self].into_iter().chain(others) {
            records
                .cases
                .retain(|name, record| is_current(name, record));
            records.write(&file(&records.machine))?;
        }
        Ok(own)
    }
}
