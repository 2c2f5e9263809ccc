//! A function that went wrong, as one line of text.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

use crate::case::{Case, Name};

/// A function that went wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Which.
    pub name: Name,
    /// The number of the input, or 0 if no single input is to blame.
    pub row: usize,
    /// Where and how.
    pub report: String,
}

impl Failure {
    pub(crate) fn new(case: &Case, row: usize, report: impl fmt::Display) -> Self {
        let (name, report) = (case.name.clone(), report.to_string());
        Failure { name, row, report }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report.replace(['\n', '\t'], " ");
        write!(f, "{} {} {report}", self.name, self.row)
    }
}

impl FromStr for Failure {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let mut words = line.splitn(3, ' ');
        let mut word = || {
            words
                .next()
                .context("expected a function, an input's number and a report")
        };
        Ok(Failure {
            name: word()?.parse()?,
            row: word()?.parse().context("expected an input's number")?,
            report: word()?.to_owned(),
        })
    }
}
