//! The processes that a bundle's `run` starts.

use std::fmt;

use anyhow::Result;
use ptx_harness::Bundle;

const FILE: &str = "steps";

/// One of a bundle's programs, or one of the tests in it.
pub struct Step {
    pub program: String,
    pub test: Option<String>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.program)?;
        self.test.iter().try_for_each(|test| write!(f, " {test}"))
    }
}

pub fn write(bundle: &Bundle, steps: &[Step]) -> Result<()> {
    let lines: String = steps.iter().map(|step| format!("{step}\n")).collect();
    bundle.put(FILE, lines.as_bytes())
}

pub fn read(bundle: &Bundle) -> Result<Vec<Step>> {
    let step = |line: &str| {
        let mut words = line.split(' ').map(str::to_owned);
        let program = words.next().unwrap_or_default();
        Step {
            program,
            test: words.next(),
        }
    };
    Ok(bundle.text(FILE)?.lines().map(step).collect())
}
