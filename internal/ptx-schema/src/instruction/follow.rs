//! What a rule's modifiers decide of its operands.

use super::{Kind, Space, Type};

/// Says that a modifier decides something about an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Follow {
    /// The operand's index.
    pub operand: usize,
    /// What is decided.
    pub property: Property,
    /// The index of the pattern's slot that decides it.
    pub slot: usize,
}

/// Something about an operand that a modifier can decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Property {
    Type,
    Len,
    Space,
}

impl Property {
    pub(super) fn description(self) -> &'static str {
        match self {
            Property::Type => "a type",
            Property::Len => "a vector length",
            Property::Space => "a state space",
        }
    }

    /// `kind` with this property as `modifier` says, if the modifier and the kind both have it.
    pub fn applied(self, kind: &Kind, modifier: &str) -> Option<Kind> {
        let mut kind = kind.clone();
        match (self, &mut kind) {
            (Property::Type, Kind::Value { ty, .. } | Kind::Pointer { ty, .. }) => {
                *ty = Type::named(modifier)?;
            }
            (Property::Len, Kind::Value { len, .. }) => *len = parse_len(modifier)?,
            (Property::Space, Kind::Address(space) | Kind::Pointer { space, .. }) => {
                *space = Space::named(modifier)?;
            }
            _ => return None,
        }
        Some(kind)
    }
}

/// `4`, or a modifier such as `v4` or `x4`. Nothing at all is a scalar.
pub(super) fn parse_len(text: &str) -> Option<Option<u16>> {
    if text.is_empty() {
        return Some(None);
    }
    let len = text.strip_prefix(['v', 'x']).unwrap_or(text).parse().ok()?;
    (len > 0).then_some(Some(len))
}
