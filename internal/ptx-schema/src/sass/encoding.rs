//! One form of a SASS instruction, to its 128-bit word and back.

use std::collections::BTreeMap;

use super::Field;
use crate::Target;

/// The value of each field, by its name.
pub type Values<'a> = BTreeMap<&'a str, i64>;

/// One form of a SASS instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The opcode, such as `BMSK`.
    pub opcode: String,
    /// The kinds of its operands: `R,R,c[I][I]`. Each `R`, `UR` and `I` is one `operand` field.
    pub operands: String,
    /// The GPU that has it.
    pub target: Target,
    /// The bits outside every field.
    pub fixed: u128,
    /// Its fields.
    pub fields: Vec<Field>,
    /// Where it departs from the published table.
    pub corrections: Vec<Correction>,
}

/// A field that the published table has differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Correction {
    /// The field as the table has it.
    pub listed: Field,
    /// What nvdisasm shows instead.
    pub reason: String,
}

/// Why values cannot be encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The form has no field of this name.
    #[error("there is no field `{0}`")]
    UnknownField(String),
    /// The value is out of the field's range, or no multiple of its scale.
    #[error("{1} does not fit the field `{0}`")]
    DoesNotFit(Field, i64),
}

impl Encoding {
    /// The opcode and the kinds of operands, which name the form: `BMSK R,R,UR`.
    pub fn name(&self) -> String {
        format!("{} {}", self.opcode, self.operands)
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The instruction word. A field without a value is 0.
    pub fn encode(&self, values: &Values) -> Result<u128, EncodeError> {
        values.iter().try_fold(self.fixed, |word, (&name, &value)| {
            let field = self
                .field(name)
                .ok_or_else(|| EncodeError::UnknownField(name.to_owned()))?;
            let bits = field
                .place(value)
                .ok_or_else(|| EncodeError::DoesNotFit(field.clone(), value))?;
            Ok(word | bits)
        })
    }

    /// The fields of `word`, if it has this form.
    pub fn decode(&self, word: u128) -> Option<Values<'_>> {
        let variable = self.fields.iter().fold(0, |mask, field| mask | field.mask);
        let values = self
            .fields
            .iter()
            .map(|field| (&*field.name, field.extract(word)));
        (word & !variable == self.fixed).then(|| values.collect())
    }

    /// `word` as nvdisasm prints it, but for `.reuse` hints: `@!P1 BMSK.W R2, RZ, c[0x3][0x10]`.
    pub fn disassemble(&self, word: u128) -> Option<String> {
        let values = self.decode(word)?;
        let mut text = match values.get("pred") {
            None | Some(7) => String::new(),
            Some(15) => "@!PT ".to_owned(),
            Some(guard @ 8..) => format!("@!P{} ", guard - 8),
            Some(guard) => format!("@P{guard} "),
        };
        text += &self.opcode;
        for (name, &value) in &values {
            if value != 0 && name.starts_with(|c: char| c.is_ascii_uppercase()) {
                text.extend([".", name]);
            }
        }
        text.push(' ');
        let mut operands = (0..).map(|index| values.get(&*format!("operand{index}")));
        for part in self.operands.split_inclusive([',', '[', ']']) {
            let kind = part.trim_end_matches([',', '[', ']']);
            if ["R", "UR", "I"].contains(&kind) {
                text += &operand(kind, *operands.next()??);
            } else {
                text += kind;
            }
            text += &part[kind.len()..].replace(',', ", ");
        }
        Some(text)
    }

    /// The form as the published table has it.
    pub fn as_listed(&self) -> Encoding {
        let listed = |field: &Field| {
            let mut corrections = self.corrections.iter().map(|correction| &correction.listed);
            corrections
                .find(|listed| listed.name == field.name)
                .unwrap_or(field)
                .clone()
        };
        Encoding {
            fields: self.fields.iter().map(listed).collect(),
            corrections: Vec::new(),
            ..self.clone()
        }
    }
}

fn operand(kind: &str, value: i64) -> String {
    match (kind, value) {
        ("R", 255) | ("UR", 63) => format!("{kind}Z"),
        ("I", ..0) => format!("-{:#x}", -value),
        ("I", _) => format!("{value:#x}"),
        _ => format!("{kind}{value}"),
    }
}
