//! One instruction with concrete modifiers and operands.

use std::fmt;
use std::str::FromStr;

use super::{Mnemonic, Operand, SyntaxError};
use crate::{PtxVersion, TargetSet};

/// One instruction with concrete modifiers and operands.
///
/// A special register is a variant whose mnemonic is its name, such as `%tid.x`, and whose one
/// operand is the destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The opcode and modifiers, spelt as they are emitted.
    pub mnemonic: Mnemonic,
    /// The operands in PTX order.
    pub operands: Vec<Operand>,
    /// What it does besides computing its destinations.
    pub effects: Effects,
    /// Where it exists.
    pub availability: Availability,
    /// The header or form file that it came from, without any folder of the machine.
    pub source: String,
    /// Its function in `ptx_sys::cuda_ptx`.
    pub wrapper: Wrapper,
}

impl Variant {
    /// Whether it can be used without `unsafe`.
    pub fn is_safe(&self) -> bool {
        (self.effects.pure && !self.effects.partial) || self.mnemonic.is_special_register()
    }
}

/// The PTX version and the targets that have an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Availability {
    /// The lowest `.version` under which one of `targets` has it.
    pub version: PtxVersion,
    /// The targets that have it.
    pub targets: TargetSet,
}

impl fmt::Display for Availability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.version, self.targets)
    }
}

impl FromStr for Availability {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let parse = || {
            let (version, targets) = text.split_once(' ')?;
            Some(Availability {
                version: PtxVersion::parse(version)?,
                targets: targets.parse().ok()?,
            })
        };
        parse().ok_or_else(|| SyntaxError::new("a PTX version and targets", text))
    }
}

/// What the compiler must know of an instruction. With no flag set it must still run each time,
/// in order: its text is then `volatile`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Effects {
    /// The same operands always give a thread the same result, and nothing else happens.
    pub pure: bool,
    /// It is pure, but the manual leaves its behaviour undefined for some operands.
    pub partial: bool,
    /// It reads, writes or orders memory.
    pub memory: bool,
    /// Threads run it together, so it must not be cloned into branches.
    pub convergent: bool,
    /// It starts work that ends later.
    pub asynchronous: bool,
}

impl fmt::Display for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [
            (self.pure, "pure"),
            (self.partial, "partial"),
            (self.memory, "memory"),
            (self.convergent, "convergent"),
            (self.asynchronous, "async"),
        ];
        let words: Vec<_> = flags.iter().filter(|f| f.0).map(|f| f.1).collect();
        match words.is_empty() {
            true => f.write_str("volatile"),
            false => f.write_str(&words.join(" ")),
        }
    }
}

impl FromStr for Effects {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut effects = Effects::default();
        for word in text.split(' ') {
            match word {
                "pure" if text == word => effects.pure = true,
                "pure" | "partial" if text == "pure partial" => {
                    (effects.pure, effects.partial) = (true, true);
                }
                "volatile" if text == word => {}
                "memory" => effects.memory = true,
                "convergent" => effects.convergent = true,
                "async" => effects.asynchronous = true,
                _ => {
                    let expected =
                        "`pure`, `pure partial`, `volatile`, or any of `memory convergent async`";
                    return Err(SyntaxError::new(expected, text));
                }
            }
        }
        Ok(effects)
    }
}

/// Whether a variant has a function in `ptx_sys::cuda_ptx`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wrapper {
    /// No header declares the variant.
    None,
    /// The function's Rust name.
    Function(String),
    /// A header declares it, but an open-ended immediate cannot cross a shim, so it is reached
    /// through `ptx!` alone. Holds the C++ name.
    MacroOnly(String),
}

const MACRO_ONLY: &str = "ptx! only, as an immediate is open-ended: ";

impl fmt::Display for Wrapper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Wrapper::None => f.write_str("-"),
            Wrapper::Function(name) => write!(f, "fn {name}"),
            Wrapper::MacroOnly(name) => write!(f, "{MACRO_ONLY}{name}"),
        }
    }
}

impl FromStr for Wrapper {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        if let Some(name) = text.strip_prefix("fn ") {
            Ok(Wrapper::Function(name.to_owned()))
        } else if let Some(name) = text.strip_prefix(MACRO_ONLY) {
            Ok(Wrapper::MacroOnly(name.to_owned()))
        } else if text == "-" {
            Ok(Wrapper::None)
        } else {
            Err(SyntaxError::new("a wrapper", text))
        }
    }
}
