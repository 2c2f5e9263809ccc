//! A table of SASS encodings: for each form an example, then two rows of 64 cells, one for each bit.
//!
//! A field's name stands in its first cell and the others are empty, so only tabs give its width.

use ptx_schema::Target;
use ptx_schema::sass::{Encoding, Field};

use super::entry::{Entry, Item};
use crate::output::{Error, Result};

const EXAMPLE: &str = "distilled:";
const ROW_BITS: usize = 64;

pub(super) fn recognises(text: &str) -> bool {
    text.contains(EXAMPLE) && text.contains("key:")
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>> {
    let (announced, target) = summary(text)?;
    let lines: Vec<_> = (1..).zip(text.lines()).collect();
    let forms = lines.chunk_by(|_, (_, next)| !next.contains(EXAMPLE));
    let forms = forms.filter(|lines| lines[0].1.contains(EXAMPLE));
    let entry = |lines: &[(usize, &str)]| {
        Ok(Entry {
            line: lines[0].0,
            item: Item::Encoding(form(lines, target)?),
        })
    };
    let entries: Vec<_> = forms.map(entry).collect::<Result<_>>()?;
    if entries.len() != announced {
        return Err(Error::new(format!(
            "announces {announced} variants, but holds {}",
            entries.len()
        )));
    }
    Ok(entries)
}

/// Reads `5 variants on SM90`.
fn summary(text: &str) -> Result<(usize, Target)> {
    let words: Vec<_> = text.split_whitespace().collect();
    let found = words.windows(4).find_map(|words| match *words {
        [count, "variant" | "variants", "on", gpu] => {
            Some((count.parse().ok()?, gpu.strip_prefix("SM")?))
        }
        _ => None,
    });
    let (count, gpu) = found
        .ok_or_else(|| Error::new("has no line such as `5 variants on SM90` to name the GPU"))?;
    Ok((count, format!("sm_{gpu}").parse().map_err(Error::new)?))
}

fn form(lines: &[(usize, &str)], target: Target) -> Result<Encoding> {
    let (line, example) = lines[0];
    let example = example
        .split_once(EXAMPLE)
        .and_then(|(_, rest)| rest.split(';').next());
    let mut words = example
        .unwrap_or_default()
        .split_whitespace()
        .skip_while(|word| word.starts_with('@'));
    let opcode = words
        .next()
        .ok_or_else(|| Error::at_line(line, "an instruction was expected"))?;
    let kinds = [("R0", "R"), ("P0", "P"), ("0x0", "I")];
    let mut encoding = Encoding {
        opcode: opcode.to_owned(),
        operands: kinds
            .iter()
            .fold(words.collect(), |text: String, (zero, kind)| {
                text.replace(zero, kind)
            }),
        target,
        fixed: 0,
        fields: Vec::new(),
        corrections: Vec::new(),
    };
    // Each row of bits stands below a ruler that counts from 0 to 7, eight times.
    let filled: Vec<_> = lines
        .iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .collect();
    let is_ruler = |text: &str| {
        text.split_whitespace()
            .take(8)
            .eq(["0", "1", "2", "3", "4", "5", "6", "7"])
    };
    let rows: Vec<_> = filled
        .windows(2)
        .filter(|pair| is_ruler(pair[0].1))
        .collect();
    for (index, pair) in rows.iter().enumerate().take(2) {
        let (&(ruler_line, ruler), &(row_line, row)) = (pair[0], pair[1]);
        if ruler.trim().split('\t').count() != ROW_BITS {
            return Err(lost_tabs(ruler_line));
        }
        add_row(&mut encoding, row, index * ROW_BITS)
            .map_err(|message| Error::at_line(row_line, message))?;
    }
    match rows.len() {
        2 => Ok(encoding),
        0 if filled
            .iter()
            .any(|(_, text)| text.split_whitespace().take(3).eq(["0", "1", "2"])) =>
        {
            Err(lost_tabs(line))
        }
        count => Err(Error::at_line(
            line,
            format!("this form has {count} rows of bits, and two were expected"),
        )),
    }
}

fn lost_tabs(line: usize) -> Error {
    let message = "the table has lost its tabs or was re-wrapped, and only tabs give each field's \
                   width; copy it again with its tabs, or save the page as HTML";
    Error::at_line(line, message)
}

fn add_row(encoding: &mut Encoding, row: &str, first_bit: usize) -> Result<(), String> {
    // Where spaces became tabs, an operand's number has left its cell.
    let row = row.replace("operand\t", "operand ");
    let mut cells: Vec<_> = row.trim().split('\t').map(str::trim).collect();
    // The empty cells at the end of a row are not copied.
    if cells.len() < ROW_BITS && cells.last().is_some_and(|last| last.starts_with("operand")) {
        cells.resize(ROW_BITS, "");
    }
    if cells.len() != ROW_BITS {
        let count = cells.len();
        return Err(format!(
            "this row has {count} cells between tabs, and {ROW_BITS} were expected"
        ));
    }
    let mut name = String::new();
    for (cell, bit) in cells.into_iter().zip(first_bit..) {
        if !cell.is_empty() {
            name = cell.replace(' ', "");
        }
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        match encoding.fields.iter_mut().find(|field| field.name == name) {
            _ if cell == "0" || cell == "1" => encoding.fixed |= u128::from(cell == "1") << bit,
            _ if !is_name => return Err(format!("bit {bit} is neither 0, 1 nor part of a field")),
            Some(field) if field.mask.count_ones() == Field::MAX_WIDTH => {
                return Err(format!("`{name}` is wider than {} bits", Field::MAX_WIDTH));
            }
            Some(field) => field.mask |= 1 << bit,
            None => encoding.fields.push(Field {
                name: name.clone(),
                mask: 1 << bit,
                scale: 1,
                signed: false,
            }),
        }
    }
    Ok(())
}
