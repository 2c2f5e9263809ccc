//! The text of an operand list, which the catalogue and the ISA forms share.
//!
//! | Text | Meaning |
//! | --- | --- |
//! | `a:u32`, `=d:u32`, `+d:u32` | read; written; both |
//! | `a:f32*4`, `a:b32~` | a vector; bits that are only moved |
//! | `=d:b32\|p:pred`, `=_` | a second destination; a sink |
//! | `[a:shared]`, `[map:generic, at:s32*2]` | an address; one with coordinates |
//! | `a:u64@global` | an address that is not dereferenced |
//! | `n:imm(0..7)`, `n:imm(24..256/8)`, `n:imm(4 8 16)` | an immediate; ranges include both ends |
//! | `cf:carry`, `cf:borrow`, `+registers:in_flight` | operands that the instruction's text lacks |
//! | `-a:u32.part` | a video operand's sign and selector |
//!
//! In a rule, `$3` in place of a type, length or space takes it from the third modifier.

use std::fmt::Write;

use super::follow::{Follow, Property, parse_len};
use super::{Allowed, Direction, Kind, Operand, Placement, Selector, Space, SyntaxError, Type};

/// Reads an operand list.
pub fn parse_operands(text: &str) -> Result<Vec<Operand>, SyntaxError> {
    match parse_rule(text)? {
        (operands, follows) if follows.is_empty() => Ok(operands),
        _ => Err(SyntaxError::new("operands without `$`", text)),
    }
}

/// Writes an operand list.
pub fn print_operands(operands: &[Operand]) -> String {
    print_rule(operands, &[])
}

pub(super) fn parse_rule(text: &str) -> Result<(Vec<Operand>, Vec<Follow>), SyntaxError> {
    let mut reader = Reader::default();
    let mut in_brackets = false;
    for item in text.split(',').map(str::trim).filter(|s| !s.is_empty()) {
        let inner = item.trim_start_matches('[').trim_end_matches(']');
        if item.starts_with('[') {
            let (name, space) = split_name(inner)?;
            let space = reader.property(Property::Space, space, Space::named, Space::Generic)?;
            reader.push(Operand::new(name, Direction::In, Kind::Address(space)));
        } else if let Some((first, second)) = inner.split_once('|') {
            reader.operand(first, Placement::Listed)?;
            reader.operand(second, Placement::Piped)?;
        } else if in_brackets {
            reader.operand(inner, Placement::Bracketed)?;
        } else {
            reader.operand(item, Placement::Listed)?;
        }
        in_brackets = (in_brackets || item.starts_with('[')) && !item.ends_with(']');
    }
    match in_brackets {
        true => Err(SyntaxError::new("a closing `]`", text)),
        false => Ok((reader.operands, reader.follows)),
    }
}

fn split_name(text: &str) -> Result<(&str, &str), SyntaxError> {
    let split = text.split_once(':');
    split.ok_or_else(|| SyntaxError::new("`name:type`", text))
}

#[derive(Default)]
struct Reader {
    operands: Vec<Operand>,
    follows: Vec<Follow>,
}

impl Reader {
    fn push(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    /// A property of the next operand. One that follows a modifier is `unset` for now.
    fn property<T>(
        &mut self,
        property: Property,
        text: &str,
        parse: impl Fn(&str) -> Option<T>,
        unset: T,
    ) -> Result<T, SyntaxError> {
        let error = || SyntaxError::new(property.description(), text);
        let Some(number) = text.strip_prefix('$') else {
            return parse(text).ok_or_else(error);
        };
        let slot = number.parse::<usize>().ok().and_then(|n| n.checked_sub(1));
        self.follows.push(Follow {
            operand: self.operands.len(),
            property,
            slot: slot.ok_or_else(error)?,
        });
        Ok(unset)
    }

    fn operand(&mut self, text: &str, placement: Placement) -> Result<(), SyntaxError> {
        let direction = match text.as_bytes().first() {
            Some(b'=') => Direction::Out,
            Some(b'+') => Direction::InOut,
            _ if placement == Placement::Piped => Direction::Out,
            _ => Direction::In,
        };
        let operand = match text.trim_start_matches(['=', '+', '-']) {
            "_" => Operand::new("_", Direction::Out, Kind::Sink),
            rest => {
                let (name, kind) = split_name(rest)?;
                let (kind, selector) = Selector::NAMES
                    .iter()
                    .find_map(|&(selector, word)| {
                        let rest = kind.strip_suffix(word)?.strip_suffix('.')?;
                        Some((rest, Some(selector)))
                    })
                    .unwrap_or((kind, None));
                Operand {
                    negated: text.starts_with('-'),
                    selector,
                    ..Operand::new(name, direction, self.kind(kind)?)
                }
            }
        };
        self.push(Operand {
            placement,
            ..operand
        });
        Ok(())
    }

    fn kind(&mut self, text: &str) -> Result<Kind, SyntaxError> {
        if let Some(values) = text.strip_prefix("imm(") {
            let allowed = values.strip_suffix(')').and_then(parse_allowed);
            let allowed = allowed.ok_or_else(|| SyntaxError::new("an immediate's values", text))?;
            return Ok(Kind::Immediate(allowed));
        }
        if let Some((ty, space)) = text.split_once('@') {
            return Ok(Kind::Pointer {
                ty: self.property(Property::Type, ty, Type::named, Type::U64)?,
                space: self.property(Property::Space, space, Space::named, Space::Generic)?,
            });
        }
        let (ty, len) = match text {
            "carry" => return Ok(Kind::Carry),
            "borrow" => return Ok(Kind::Borrow),
            "in_flight" => return Ok(Kind::InFlight),
            _ => text.split_once('*').unwrap_or((text, "")),
        };
        let name = ty.trim_end_matches('~');
        Ok(Kind::Value {
            moved: name != ty,
            ty: self.property(Property::Type, name, Type::named, Type::B32)?,
            len: self.property(Property::Len, len, parse_len, None)?,
        })
    }
}

fn parse_allowed(text: &str) -> Option<Allowed> {
    let Some((first, rest)) = text.split_once("..") else {
        let values = text.split(' ').map(|value| value.parse().ok());
        return values.collect::<Option<_>>().map(Allowed::OneOf);
    };
    let (last, step) = rest.split_once('/').unwrap_or((rest, "1"));
    let (first, last, step) = (first.parse().ok()?, last.parse().ok()?, step.parse().ok()?);
    (first <= last && step > 0).then_some(Allowed::Range { first, last, step })
}

pub(super) fn print_rule(operands: &[Operand], follows: &[Follow]) -> String {
    let mut text = String::new();
    for (index, operand) in operands.iter().enumerate() {
        let property = |property: Property, fixed: &str| {
            let follow = (follows.iter()).find(|f| f.operand == index && f.property == property);
            follow.map_or(fixed.to_owned(), |follow| format!("${}", follow.slot + 1))
        };
        match operand.placement {
            Placement::Listed if index == 0 => {}
            Placement::Listed => text.push_str(", "),
            Placement::Piped => text.push('|'),
            Placement::Bracketed => {
                text.pop();
                text.push_str(", ");
            }
        }
        text.push_str(match operand.direction {
            Direction::Out if operand.placement != Placement::Piped => "=",
            Direction::InOut => "+",
            _ if operand.negated => "-",
            _ => "",
        });
        let name = &operand.name;
        // Writing to a string cannot fail.
        let _ = match &operand.kind {
            Kind::Value { ty, len, moved } => {
                let ty = property(Property::Type, ty.name());
                let len = property(Property::Len, &len.map_or(String::new(), |n| n.to_string()));
                let moved = if *moved { "~" } else { "" };
                let star = if len.is_empty() { "" } else { "*" };
                write!(text, "{name}:{ty}{moved}{star}{len}")
            }
            Kind::Address(space) => {
                write!(text, "[{name}:{}]", property(Property::Space, space.name()))
            }
            Kind::Pointer { space, ty } => {
                let space = property(Property::Space, space.name());
                write!(
                    text,
                    "{name}:{}@{space}",
                    property(Property::Type, ty.name())
                )
            }
            Kind::Immediate(allowed) => write!(text, "{name}:imm({})", print_allowed(allowed)),
            Kind::Sink => write!(text, "_"),
            Kind::Carry => write!(text, "{name}:carry"),
            Kind::Borrow => write!(text, "{name}:borrow"),
            Kind::InFlight => write!(text, "{name}:in_flight"),
        };
        let mut selectors = Selector::NAMES.iter();
        if let Some((_, word)) = selectors.find(|(known, _)| Some(*known) == operand.selector) {
            text.push('.');
            text.push_str(word);
        }
        if operand.placement == Placement::Bracketed {
            text.push(']');
        }
    }
    text
}

fn print_allowed(allowed: &Allowed) -> String {
    match allowed {
        Allowed::Range { first, last, step } if *step == 1 => format!("{first}..{last}"),
        Allowed::Range { first, last, step } => format!("{first}..{last}/{step}"),
        Allowed::OneOf(values) => {
            let values: Vec<_> = values.iter().map(i64::to_string).collect();
            values.join(" ")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_operand_survives_printing() {
        for text in [
            "=d:b32~|p:pred, a:b32~, n:imm(24..256/8), m:imm(-1 1)",
            "=_|p:pred, [dst:shared::cluster], [map:generic, at:s32*2], mask:u16",
            "+d:f32*64, p:u32@shared, cf:carry, =cf:carry, +registers:in_flight",
            "=d:u32.merge, -a:s32.part, b:u32.bytes",
            "=d:$3~*$2, [a:$1]",
        ] {
            let (operands, follows) = parse_rule(text).unwrap();
            assert_eq!(print_rule(&operands, &follows), text);
        }
    }

    #[test]
    fn bad_operands_are_named() {
        for (text, message) in [
            ("a:u33", "expected a type, found `u33`"),
            ("[a:flash]", "expected a state space, found `flash`"),
            ("a", "expected `name:type`, found `a`"),
            (
                "[a:global, b:u32",
                "expected a closing `]`, found `[a:global, b:u32`",
            ),
            (
                "n:imm(0..7/0)",
                "expected an immediate's values, found `imm(0..7/0)`",
            ),
        ] {
            assert_eq!(parse_operands(text).unwrap_err().to_string(), message);
        }
    }
}
