//! The table and the chart of `docs/reference/performance.md`, made from the checked-in results.

mod chart;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::results::{Results, Row};
use crate::suite;

const RESULTS: &str = "tests/bench/results.json";
const PAGE: &str = "docs/reference/performance.md";
const CHART: &str = "docs/reference/performance.svg";
const TABLE_START: &str = "<!-- From here on, written by `cargo xtask bench --import`. -->\n";
const TABLE_END: &str = "<!-- Up to here. -->\n";

/// Takes the results in `file` into the repository at `root`.
pub fn import(root: &Path, file: &Path) -> Result<()> {
    let results = Results::read(&root.join(RESULTS))?
        .updated(Results::read(file)?, &suite::names())
        .with_context(|| format!("cannot import {}", file.display()))?;
    for (name, text) in files(root, &results)? {
        ptx_toolchain::write_atomically(root.join(name), &text)?;
        println!("wrote {name}");
    }
    Ok(())
}

/// Each file that depends on `results`, with the text that it should have.
fn files(root: &Path, results: &Results) -> Result<[(&'static str, String); 3]> {
    let page = fs::read_to_string(root.join(PAGE)).context(PAGE)?;
    let lacks = |mark: &str| format!("{PAGE} lacks the line `{}`", mark.trim());
    let (before, rest) = (page.split_once(TABLE_START)).with_context(|| lacks(TABLE_START))?;
    let (_, after) = (rest.split_once(TABLE_END)).with_context(|| lacks(TABLE_END))?;
    let page = [before, TABLE_START, &tables(results), TABLE_END, after].concat();
    Ok([
        (RESULTS, results.to_json()?),
        (PAGE, page),
        (CHART, chart::svg(results)),
    ])
}

/// A table for each machine.
fn tables(results: &Results) -> String {
    let mut text = String::new();
    for outcomes in results.outcomes.chunk_by(|a, b| a.machine == b.machine) {
        text += &format!("\nOn {}:\n\n", outcomes[0].machine);
        text += "| Benchmark | Work | Rust | Peer | The peer's figure | Ratio | Target |\n";
        text += "| --- | --- | --- | --- | --- | --- | --- |\n";
        for outcome in outcomes {
            for row in &outcome.rows {
                text += &format!("| `{}` | {} |\n", outcome.benchmark, cells(row).join(" | "));
            }
        }
    }
    text + "\n"
}

fn cells(row: &Row) -> [String; 6] {
    let verdict = if row.misses() { ", **missed**" } else { "" };
    let peer = row.peer.as_ref();
    [
        Some(row.title.clone()),
        Some(row.unit.show(row.ours)),
        peer.map(|peer| peer.name.clone()),
        peer.map(|peer| row.unit.show(peer.measured)),
        row.ratio().map(|ratio| format!("{ratio:.3}")),
        row.target().map(|target| format!("{target:.2}{verdict}")),
    ]
    .map(Option::unwrap_or_default)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repository;

    #[test]
    fn the_table_and_the_chart_are_up_to_date() -> Result<()> {
        let root = repository();
        for (name, text) in files(root, &Results::read(&root.join(RESULTS))?)? {
            assert!(
                fs::read_to_string(root.join(name))? == text,
                "{name} is out of date: run `cargo xtask bench --import {RESULTS}`"
            );
        }
        Ok(())
    }
}
