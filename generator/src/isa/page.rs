//! Writes the page that holds the catalogue against the manual's instruction headings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ptx_schema::instruction::{Mnemonic, Wrapper};

use super::catalogue::Catalogue;
use super::family::FORMS;
use crate::output::{Error, Output, Result};

const PAGE: &str = "docs/reference/instructions.md";
const HEADINGS: &str = "headings.txt";

pub fn emit(catalogue: &Catalogue, repository: &Path, output: &mut Output) -> Result<()> {
    let path = repository.join(FORMS).join(HEADINGS);
    let text = std::fs::read_to_string(&path).map_err(|error| Error::in_file(&path, error))?;
    let headings = headings(catalogue, &text).map_err(|error| error.or_in_file(&path))?;
    let page = format!(
        "# Instruction coverage\n\n\
         What [`ptx!`](ptx.md) covers of PTX ISA 9.5. `cargo ptx find` shows any one variant.\n\n\
         ## By family\n\n{}{headings}",
        families(catalogue)
    );
    output.text(PAGE, page)
}

fn families(catalogue: &Catalogue) -> String {
    let mut counts = BTreeMap::<_, [usize; 3]>::new();
    for (family, entry) in catalogue.entries() {
        let row = [
            1,
            entry.pattern().count(),
            usize::from(entry.wrapper != Wrapper::None),
        ];
        for key in [(false, family), (true, "**all**")] {
            let sums = counts.entry(key).or_default();
            (0..row.len()).for_each(|column| sums[column] += row[column]);
        }
    }
    let rows = counts
        .iter()
        .map(|((_, family), [entries, variants, declared])| {
            format!("| {family} | {entries} | {variants} | {declared} |\n")
        });
    let head =
        "| Family | Entries | Variants | Also in `cuda::ptx` |\n| --- | ---: | ---: | ---: |\n";
    head.to_owned() + &rows.collect::<String>()
}

/// One table for each section. Fails on an example that is not bound, and on an opcode that no
/// heading accounts for.
fn headings(catalogue: &Catalogue, text: &str) -> Result<String> {
    let mut unlisted: BTreeSet<_> = catalogue
        .entries()
        .map(|(_, e)| e.pattern().opcode.as_str())
        .collect();
    let mut page = String::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(section) = line.strip_prefix('[').and_then(|l| l.strip_suffix(']')) {
            page +=
                &format!("\n## {section}\n\n| Heading | Status | One variant | Its targets |\n");
            page += "| --- | --- | --- | --- |\n";
        } else if let Some((heading, how)) = line.split_once(" is rustc's: ") {
            page += &format!("| {heading} | rustc's own | {how} | |\n");
        } else {
            let (heading, examples) = line.split_once(" = ").unwrap_or((line, line));
            let mut shown = None;
            for example in examples.split(' ').map(Mnemonic::new) {
                let found = catalogue
                    .entries()
                    .find_map(|(_, entry)| entry.find(&example));
                let missing = || Error::at_line(number, format!("no form gives `{example}`"));
                shown.get_or_insert(found.ok_or_else(missing)?);
                unlisted.remove(example.opcode());
            }
            page.extend(shown.map(|variant| {
                let signature = variant.signature().replace('|', "\\|");
                format!(
                    "| {heading} | bound | `{signature}` | {} |\n",
                    variant.availability.targets
                )
            }));
        }
    }
    // The manual has one heading for each numbered series of special registers.
    unlisted.retain(|opcode| {
        !(opcode.starts_with('%') && opcode.contains(|c: char| c.is_ascii_digit()))
    });
    match unlisted.first() {
        Some(opcode) => Err(Error::new(format!(
            "no heading has an example of `{opcode}`"
        ))),
        None => Ok(page),
    }
}
