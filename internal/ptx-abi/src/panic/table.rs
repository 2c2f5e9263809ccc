//! The messages of a module's panics.
//!
//! The table starts with its version. A message's number is its offset, where its pieces stand one
//! after another, each behind a tag, until [`END`]. A text is stored once, as its offset and length.

use std::collections::HashMap;

use ptx_text::Module;

use super::MESSAGES;
use super::placeholder::Placeholder;
use super::report::Report;

const VERSION: u8 = 1;

const END: u8 = 0;
const TEXT: u8 = 1;
const VALUE: u8 = 2;

/// A part of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Text that is known when the kernel is built.
    Text(String),
    /// The next value of the report.
    Value(Placeholder),
}

/// The messages of a module.
#[derive(Clone, Debug)]
pub struct Table {
    bytes: Vec<u8>,
    /// The offset of each text and message that has been added.
    offsets: HashMap<Vec<u8>, u32>,
}

impl Default for Table {
    fn default() -> Self {
        Table::from_bytes(vec![VERSION])
    }
}

impl Table {
    fn from_bytes(bytes: Vec<u8>) -> Self {
        let offsets = HashMap::new();
        Table { bytes, offsets }
    }

    /// The table of a module, if it has one of a version that this release reads.
    pub fn of(module: &Module) -> Option<Self> {
        let variable = module.variables().find(|v| v.name == MESSAGES)?;
        let mut bytes = Vec::from_iter(variable.integers()?.into_iter().map(|byte| byte as u8));
        // An initialiser may leave out its last zeros. No table has more of them in a row than this.
        bytes.extend([0; Placeholder::BYTES + 1]);
        (bytes[0] == VERSION).then(|| Table::from_bytes(bytes))
    }

    /// What [`MESSAGES`] is to hold.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Adds a message, and returns its number.
    pub fn add(&mut self, pieces: &[Piece]) -> u32 {
        let mut message = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) => {
                    message.push(TEXT);
                    message.extend(self.store(text.as_bytes()).to_le_bytes());
                    message.extend((text.len() as u32).to_le_bytes());
                }
                Piece::Value(placeholder) => {
                    message.push(VALUE);
                    placeholder.write(&mut message);
                }
            }
        }
        message.push(END);
        self.store(&message)
    }

    fn store(&mut self, bytes: &[u8]) -> u32 {
        *self.offsets.entry(bytes.to_vec()).or_insert_with(|| {
            self.bytes.extend(bytes);
            (self.bytes.len() - bytes.len()) as u32
        })
    }

    /// The message that a report stands for, or nothing if it is no report of this table's.
    pub fn format(&self, report: &Report) -> Option<String> {
        let mut values = report.values();
        let mut rest = self.bytes.get(values.word()? as usize..)?;
        let mut message = String::new();
        loop {
            match *rest.split_off_first()? {
                END => return Some(message),
                TEXT => {
                    let mut number = || take(&mut rest).map(|n| u32::from_le_bytes(n) as usize);
                    let (start, length) = (number()?, number()?);
                    message += str::from_utf8(self.bytes.get(start..start + length)?).ok()?;
                }
                VALUE => message += &Placeholder::read(take(&mut rest)?)?.show(&mut values)?,
                _ => return None,
            }
        }
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::super::{Align, Signature, Style, Type};
    use super::*;

    /// The message of one placeholder, for a call with these arguments.
    fn shown(placeholder: Placeholder, values: &[u64], memory: &str) -> String {
        let mut table = Table::default();
        table.add(&[Piece::Text("another".into())]);
        let number = table.add(&[Piece::Text("=".into()), Piece::Value(placeholder)]);
        let signature = Signature(placeholder.ty.slots().to_vec());
        assert_eq!(
            Signature::of(&signature.function()),
            Some(signature.clone())
        );
        let arguments = [&[number.into()], values].concat();
        let load = |_, length| memory.as_bytes()[..length].to_vec();
        let report = Report::of_call(&signature, &arguments, load);
        table.format(&report).unwrap()[1..].to_owned()
    }

    #[test]
    fn values_show_as_format_shows_them() {
        let plain = Placeholder::plain;
        assert_eq!(shown(plain(Type::I8), &[0x80], ""), "-128");
        assert_eq!(
            shown(plain(Type::I128), &[0, 1 << 63], ""),
            i128::MIN.to_string()
        );
        let hex = Placeholder {
            style: Style::LowerHex,
            alternate: true,
            zeros: true,
            width: 8,
            ..plain(Type::I16)
        };
        assert_eq!(shown(hex, &[0xfffe], ""), format!("{:#08x}", -2i16));
        let float = Placeholder {
            plus: true,
            precision: Some(2),
            width: 10,
            fill: 'ß',
            align: Align::Centre,
            ..plain(Type::F32)
        };
        let bits = 1.256f32.to_bits().into();
        assert_eq!(shown(float, &[bits], ""), format!("{:ß^+10.2}", 1.256f32));
        let quoted = Placeholder {
            style: Style::Debug,
            ..plain(Type::Str)
        };
        assert_eq!(shown(quoted, &[0, 3], "a\"\0"), format!("{:?}", "a\"\0"));
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let text = format!("x{}", "ß".repeat(200));
        let cut = shown(Placeholder::plain(Type::Str), &[0, 401], &text);
        assert_eq!(cut, format!("x{}...", "ß".repeat(127)));
    }

    #[test]
    fn a_report_that_is_not_the_tables_has_no_message() {
        assert_eq!(Report::read(&[0; 64]), None);
        let report = Report::read(&[0xff; 64]).unwrap();
        assert_eq!(Table::default().format(&report), None);
    }
}
