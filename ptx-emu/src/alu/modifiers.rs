//! Takes a mnemonic apart.

use ptx_float::Rounding;

use super::types::{Float, Int, Type};

/// Why a mnemonic was not decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The opcode belongs to some other part of the emulator.
    #[error("not an arithmetic instruction")]
    NotArithmetic,
    /// No such instruction exists.
    #[error("`{mnemonic}` {problem}")]
    Invalid {
        /// The instruction, without operands.
        mnemonic: String,
        /// The rest of a sentence about it.
        problem: String,
    },
    /// The instruction exists on a GPU that the emulator does not model.
    #[error("`{0}` is not emulated")]
    NotEmulated(String),
}

/// What a video instruction's operand carries besides its register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoration<'a> {
    /// The `b0` of `a.b0`.
    pub selector: Option<&'a str>,
    /// Whether the operand is written `-a`.
    pub negated: bool,
}

pub(crate) type Decoded<T> = Result<T, DecodeError>;

/// The parts of a mnemonic that no decoder has claimed yet. ptxas takes them in any order.
pub(crate) struct Modifiers<'a> {
    pub mnemonic: &'a str,
    pub opcode: &'a str,
    rest: Vec<&'a str>,
}

impl<'a> Modifiers<'a> {
    pub fn new(mnemonic: &'a str) -> Self {
        let mut parts = mnemonic.split('.');
        let opcode = parts.next().unwrap_or_default();
        Self {
            mnemonic,
            opcode,
            rest: parts.collect(),
        }
    }

    /// Claims the first modifier that `parse` understands.
    pub fn take<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (at, parsed) = self
            .rest
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, parse(word)?)))?;
        self.rest.remove(at);
        Some(parsed)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.choice(&[(name, ())]).is_some()
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let (at, chosen) =
            self.rest.iter().enumerate().find_map(|(at, word)| {
                Some((at, choices.iter().find(|(name, _)| name == word)?.1))
            })?;
        self.rest.remove(at);
        Some(chosen)
    }

    pub fn require<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.choice(choices).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.invalid(format!("needs one of .{}", names.join(", .")))
        })
    }

    pub fn rounding(&mut self) -> Option<Rounding> {
        self.choice(&[
            ("rn", Rounding::NearestEven),
            ("rz", Rounding::TowardZero),
            ("rm", Rounding::Down),
            ("rp", Rounding::Up),
        ])
    }

    /// Whether the next type is a float.
    pub fn has_float_type(&self) -> bool {
        matches!(
            self.rest.iter().find_map(|word| Type::parse(word)),
            Some(Type::Float(_))
        )
    }

    pub fn any_type(&mut self) -> Decoded<Type> {
        self.take(Type::parse)
            .ok_or_else(|| self.invalid("lacks a type"))
    }

    /// Claims an integer type of one of the given widths.
    pub fn int(&mut self, widths: &[u32]) -> Decoded<Int> {
        match self.any_type()? {
            Type::Int(int) if widths.contains(&int.bits) => Ok(int),
            _ => Err(self.wrong_type()),
        }
    }

    /// Claims a float type that has arithmetic.
    pub fn float(&mut self) -> Decoded<Float> {
        match self.any_type()? {
            Type::Float(float) if float.has_arithmetic() => Ok(float),
            _ => Err(self.wrong_type()),
        }
    }

    pub fn wrong_type(&self) -> DecodeError {
        self.invalid("does not exist for that type")
    }

    pub fn invalid(&self, problem: impl Into<String>) -> DecodeError {
        DecodeError::Invalid {
            mnemonic: self.mnemonic.into(),
            problem: problem.into(),
        }
    }

    /// Claims every modifier, for an instruction that another decoder has judged or that does nothing.
    pub fn claim_all(&mut self) {
        self.rest.clear();
    }

    /// Fails if a modifier went unclaimed.
    pub fn finish(&self) -> Decoded<()> {
        match self.rest.first() {
            Some(word) => Err(self.invalid(format!("cannot take .{word}"))),
            None => Ok(()),
        }
    }
}
