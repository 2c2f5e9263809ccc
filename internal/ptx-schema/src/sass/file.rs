//! The two kinds of SASS file: comments, a line with the format's version, then one entry a line.

use std::fmt::Write;

use super::{Correction, Encoding, Field};

/// The version of the formats that this crate writes.
pub const FORMAT_VERSION: u32 = 1;

/// The SASS opcodes that one instruction variant or one function becomes on sm_90.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measurement {
    /// What was measured.
    pub subject: String,
    /// The distinct opcodes. There are none where the subject compiles to nothing.
    pub opcodes: Vec<String>,
    /// A hash of the code and the toolkit, which tells when to measure again.
    pub fingerprint: String,
}

/// A line that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line's number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

/// Reads lines of `form ; target ; fixed bits ; fields`, and below them any number of
/// `correct ; form ; field ; reason`, each of which replaces one field.
pub fn read_encodings(text: &str) -> Result<Vec<Encoding>, ParseError> {
    let mut encodings: Vec<Encoding> = Vec::new();
    read_lines(text, "sass-encodings", |columns| match *columns {
        ["correct", form, field, reason] => {
            let encoding = encodings
                .iter_mut()
                .rfind(|encoding| encoding.name() == form);
            let encoding = encoding.ok_or_else(|| format!("no form `{form}` stands above"))?;
            let corrected: Field = field.parse()?;
            let same = encoding
                .fields
                .iter_mut()
                .find(|each| each.name == corrected.name);
            let same = same.ok_or_else(|| format!("`{form}` has no field `{}`", corrected.name))?;
            let listed = std::mem::replace(same, corrected);
            encoding.corrections.push(Correction {
                listed,
                reason: reason.to_owned(),
            });
            Ok(())
        }
        [form, target, fixed, fields] => {
            let (opcode, operands) = form.split_once(' ').unwrap_or((form, ""));
            let bits = u128::from_str_radix(fixed.trim_start_matches("0x"), 16);
            encodings.push(Encoding {
                opcode: opcode.to_owned(),
                operands: operands.to_owned(),
                target: target.parse().map_err(|cause| format!("{cause}"))?,
                fixed: bits.map_err(|_| format!("`{fixed}` is no hexadecimal number"))?,
                fields: fields
                    .split(',')
                    .map(str::parse)
                    .collect::<Result<_, _>>()?,
                corrections: Vec::new(),
            });
            Ok(())
        }
        _ => Err("expected four columns with `;` between them".to_owned()),
    })?;
    Ok(encodings)
}

/// Writes what [`read_encodings`] reads.
pub fn write_encodings(encodings: &[Encoding]) -> String {
    let mut text = format!("format sass-encodings {FORMAT_VERSION}\n");
    for encoding in encodings {
        let Encoding {
            target,
            fixed,
            fields,
            ..
        } = encoding.as_listed();
        let (name, fields): (_, Vec<_>) = (
            encoding.name(),
            fields.iter().map(Field::to_string).collect(),
        );
        // Writing to a string cannot fail.
        let _ = writeln!(
            text,
            "{name} ; {target} ; {fixed:#x} ; {}",
            fields.join(", ")
        );
        for Correction { listed, reason } in &encoding.corrections {
            let field = encoding.field(&listed.name).unwrap_or(listed);
            let _ = writeln!(text, "correct ; {name} ; {field} ; {reason}");
        }
    }
    text
}

/// Reads lines of `subject ; opcodes ; fingerprint`.
pub fn read_measurements(text: &str) -> Result<Vec<Measurement>, ParseError> {
    let mut measurements = Vec::new();
    read_lines(text, "sass-opcodes", |columns| {
        let &[subject, opcodes, fingerprint] = columns else {
            return Err("expected three columns with `;` between them".to_owned());
        };
        measurements.push(Measurement {
            subject: subject.to_owned(),
            opcodes: opcodes.split_whitespace().map(str::to_owned).collect(),
            fingerprint: fingerprint.to_owned(),
        });
        Ok(())
    })?;
    Ok(measurements)
}

/// Writes what [`read_measurements`] reads.
pub fn write_measurements(measurements: &[Measurement]) -> String {
    let line = |each: &Measurement| {
        format!(
            "{} ; {} ; {}\n",
            each.subject,
            each.opcodes.join(" "),
            each.fingerprint
        )
    };
    let lines: String = measurements.iter().map(line).collect();
    format!("format sass-opcodes {FORMAT_VERSION}\n{lines}")
}

fn read_lines(
    text: &str,
    format: &str,
    mut read: impl FnMut(&[&str]) -> Result<(), String>,
) -> Result<(), ParseError> {
    let lines = (1..).zip(text.lines());
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let (line, first) = lines.next().unwrap_or((1, ""));
    let expected = format!("format {format} {FORMAT_VERSION}");
    if first != expected {
        let message = format!(
            "expected `{expected}` (a higher number needs a newer ptx-rs), found `{first}`"
        );
        return Err(ParseError { line, message });
    }
    lines.try_for_each(|(line, text)| {
        let columns: Vec<_> = text.split(';').map(str::trim).collect();
        read(&columns).map_err(|message| ParseError { line, message })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sass::{EncodeError, Values};

    const TABLE: &str = "format sass-encodings 1\n\
        OP R,c[I] ; sm_90 ; 0x5 ; pred:4..7, operand0:8..15, operand1:16..18+20, X:64\n\
        correct ; OP R,c[I] ; operand1:16..19*4 signed ; it counts words\n";

    #[test]
    fn version_1_opens() {
        assert_eq!(write_encodings(&read_encodings(TABLE).unwrap()), TABLE);
        let text = "format sass-opcodes 1\nadd.f32/3 ; FADD ; 0a\nmov.b32/2 ;  ; 0b\n";
        assert_eq!(write_measurements(&read_measurements(text).unwrap()), text);
    }

    #[test]
    fn a_word_holds_scaled_and_signed_values() {
        let form = &read_encodings(TABLE).unwrap()[0];
        let values = Values::from([("pred", 9), ("operand0", 255), ("operand1", -8), ("X", 1)]);
        let word = form.encode(&values).unwrap();
        assert_eq!(word, 1 << 64 | 0xE_FF95);
        assert_eq!(form.decode(word), Some(values));
        assert_eq!(form.disassemble(word).unwrap(), "@!P1 OP.X RZ, c[-0x8]");
        assert_eq!(form.decode(word ^ 2), None);
        for misfit in [2, 32, -36] {
            let error = form.encode(&Values::from([("operand1", misfit)]));
            assert!(
                matches!(error, Err(EncodeError::DoesNotFit(..))),
                "{misfit}"
            );
        }
    }

    #[test]
    fn errors_give_the_line() {
        for (from, to, line) in [
            ("encodings 1", "encodings 2", 1),
            ("X:64", "X:128", 2),
            ("; operand1:16..19", "; nothing:1", 3),
        ] {
            assert_eq!(
                read_encodings(&TABLE.replace(from, to)).unwrap_err().line,
                line
            );
        }
    }
}
