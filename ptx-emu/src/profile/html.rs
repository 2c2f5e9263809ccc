//! A profile as one page, which has no scripts and loads nothing.

use super::cost::{BANK_BYTES, BANKS, SECTOR_BYTES};
use super::counts::{Access, Counts, Memory};
use super::report::{KernelProfile, LineProfile, Profile};
use crate::snippet::SourceFiles;
use html_escape::encode_text;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

const HEAD: &str = include_str!("head.html");
/// How many lines that did not run are shown around one that did.
const CONTEXT: u32 = 3;

/// A heading, and what a line shows under it.
type Column = (&'static str, fn(&Counts) -> u64);

const COLUMNS: [Column; 10] = [
    ("Warp instructions", |counts| counts.warp_instructions),
    ("Active lanes", |counts| counts.mean_lanes().round() as u64),
    ("Global sectors", |counts| counts.global_sectors),
    ("Ideal sectors", |counts| counts.ideal_global_sectors),
    ("Shared wavefronts", |counts| counts.shared_wavefronts),
    ("Bank conflicts", |counts| counts.bank_conflicts),
    ("Local bytes", |counts| counts.local_bytes),
    ("Atomics", |counts| counts.atomics),
    ("Contended atomics", |counts| counts.contended_atomics),
    ("Barriers", |counts| counts.barriers),
];

impl Profile {
    /// One self-contained page of annotated source.
    pub fn to_html(&self) -> String {
        Page(self).to_string()
    }

    /// The files that a profile called `path` is kept in: itself if it ends in `.html` or `.json`, and
    /// otherwise one with each of those added.
    pub fn paths(path: &Path) -> Vec<PathBuf> {
        match path
            .extension()
            .is_some_and(|extension| extension == "html" || extension == "json")
        {
            true => vec![path.into()],
            false => vec![
                path.with_added_extension("html"),
                path.with_added_extension("json"),
            ],
        }
    }

    /// What belongs in one of [`paths`](Self::paths).
    pub fn contents(&self, path: &Path) -> String {
        match path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            true => self.to_json(),
            false => self.to_html(),
        }
    }
}

struct Page<'a>(&'a Profile);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut files = SourceFiles::default();
        f.write_str(HEAD)?;
        for (number, kernel) in self.0.kernels.iter().enumerate() {
            writeln!(
                f,
                "<h2>{}</h2><p>{}</p>",
                encode_text(&kernel.name),
                kernel.summary()
            )?;
            writeln!(f, "<pre>{}</pre>", kernel.totals)?;
            findings(f, number, kernel)?;
            for lines in kernel.lines.chunk_by(|a, b| a.file == b.file) {
                source(f, number, kernel, lines, &mut files)?;
            }
        }
        Ok(())
    }
}

/// The id of a line's row.
fn anchor(number: usize, kernel: &KernelProfile, line: &LineProfile) -> String {
    let index = kernel
        .lines
        .partition_point(|other| (&other.file, other.line) < (&line.file, line.line));
    format!("k{number}-{index}")
}

fn findings(f: &mut Formatter<'_>, number: usize, kernel: &KernelProfile) -> fmt::Result {
    for (line, causes) in kernel.worst_lines() {
        let (anchor, place) = (anchor(number, kernel, line), line.place());
        writeln!(
            f,
            "<section><a href=\"#{anchor}\">{}</a><ul>",
            encode_text(&place)
        )?;
        causes
            .iter()
            .try_for_each(|cause| writeln!(f, "<li>{}</li>", cause.text))?;
        f.write_str("</ul>")?;
        line.worst_access
            .iter()
            .try_for_each(|access| picture(f, access))?;
        f.write_str("</section>\n")?;
    }
    Ok(())
}

/// The lines of one file.
fn source(
    f: &mut Formatter<'_>,
    number: usize,
    kernel: &KernelProfile,
    lines: &[LineProfile],
    files: &mut SourceFiles,
) -> fmt::Result {
    let file = lines[0].file.as_deref();
    write!(
        f,
        "<h3>{}</h3><table><tr>",
        encode_text(file.unwrap_or("PTX"))
    )?;
    COLUMNS
        .iter()
        .try_for_each(|column| write!(f, "<th>{}", column.0))?;
    f.write_str("<th>Line<th>\n")?;
    let mut rows = BTreeMap::new();
    for line in lines {
        for near in line.line.saturating_sub(CONTEXT)..=line.line.saturating_add(CONTEXT) {
            rows.entry(near).or_insert(None);
        }
        rows.insert(line.line, Some(line));
    }
    let mut last = None;
    for (at, line) in rows {
        let text = file.and_then(|file| files.line(file, at));
        let gap = if last.is_some_and(|last| last + 1 != at) {
            " gap"
        } else {
            ""
        };
        match (line, text) {
            (None, None) => continue,
            (None, _) => write!(f, "<tr class=\"{gap}\"><td colspan=\"{}\">", COLUMNS.len())?,
            (Some(line), _) => {
                let class = if line.causes().is_empty() { "" } else { "slow" };
                write!(
                    f,
                    "<tr id=\"{}\" class=\"{class}{gap}\">",
                    anchor(number, kernel, line)
                )?;
                for value in COLUMNS.map(|column| column.1(&line.counts)) {
                    if value == 0 {
                        f.write_str("<td>")
                    } else {
                        write!(f, "<td>{value}")
                    }?;
                }
            }
        }
        writeln!(
            f,
            "<td class=\"line\">{at}<td class=\"code\">{}",
            encode_text(text.unwrap_or_default())
        )?;
        last = Some(at);
    }
    f.write_str("</table>\n")
}

/// A grid with a cell for each bank or each word of a sector, which shows the lanes that access it.
fn picture(f: &mut Formatter<'_>, access: &Access) -> fmt::Result {
    const CELL: usize = 22;
    let (row_bytes, caption) = match access.memory {
        Memory::Shared => (
            BANKS as u64 * BANK_BYTES,
            "Each column is a bank, and each row 128 bytes of shared memory.",
        ),
        Memory::Global => (
            SECTOR_BYTES,
            "Each column is a sector of 32 bytes, and each row one of its words.",
        ),
    };
    // Only the rows of memory that some lane touches are drawn.
    let mut rows = BTreeMap::<u64, BTreeMap<usize, Vec<usize>>>::new();
    for (lane, offset) in access.offsets.iter().enumerate() {
        for at in offset.iter().flat_map(|&start| {
            (start..start.saturating_add(access.size.into())).step_by(BANK_BYTES as usize)
        }) {
            rows.entry(at / row_bytes)
                .or_default()
                .entry((at % row_bytes / BANK_BYTES) as usize)
                .or_default()
                .push(lane);
        }
    }
    let words = (row_bytes / BANK_BYTES) as usize;
    let orient = |row: usize, word: usize| match access.memory {
        Memory::Shared => (word * CELL, row * CELL),
        Memory::Global => (row * CELL, word * CELL),
    };
    let (width, height) = orient(rows.len(), words);
    writeln!(
        f,
        "<figure><svg role=\"img\" aria-label=\"Lanes of the worst request\" width=\"{width}\" height=\"{height}\">"
    )?;
    for (row, (start, cells)) in rows.iter().enumerate() {
        for word in 0..words {
            let (x, y) = orient(row, word);
            write!(
                f,
                "<rect x=\"{x}\" y=\"{y}\" width=\"{CELL}\" height=\"{CELL}\""
            )?;
            let Some(lanes) = cells.get(&word) else {
                f.write_str("/>")?;
                continue;
            };
            let offset = start * row_bytes + word as u64 * BANK_BYTES;
            write!(
                f,
                " class=\"used\"><title>offset {offset}: lanes {lanes:?}</title></rect>"
            )?;
            let more = if lanes.len() > 1 { "+" } else { "" };
            writeln!(
                f,
                "<text x=\"{}\" y=\"{}\">{}{more}</text>",
                x + CELL / 2,
                y + CELL * 2 / 3,
                lanes[0]
            )?;
        }
    }
    writeln!(
        f,
        "</svg><figcaption>The lanes of the worst request. {caption}</figcaption></figure>"
    )
}
