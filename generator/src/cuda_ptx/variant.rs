//! A statement as a variant of the schema.

use ptx_schema::instruction::{
    Allowed, Availability, Direction, Effects, Kind, Mnemonic, Operand, Placement, Space, Type,
    Variant, Wrapper,
};

use super::corrections::Corrections;
use super::signature::{Scalar, Shape};
use super::statement::{Leaf, Role, Statement, Variable};
use super::syntax::Piece;
use crate::output::{Error, Result};

impl Statement {
    /// The variant, as yet without a wrapper.
    pub(crate) fn variant(&self, source: &str, corrections: &Corrections) -> Result<Variant> {
        let (mnemonic, pieces) = match &self.operands[..] {
            [_, Piece::Leaf(Leaf::Register(name))] => (name, &self.operands[..1]),
            all => (&self.mnemonic, all),
        };
        // C++ has no pointer to either, so such an address is a plain integer.
        let numbered = match mnemonic.starts_with("fabric.") {
            true => Space::Endpoint,
            false => Space::Tensor,
        };
        let mut operands = Vec::new();
        for piece in pieces {
            push_operands(piece, numbered, &mut operands)
                .map_err(|cause| Error::at_line(self.line, format!("{cause}, in `{mnemonic}`")))?;
        }
        let mut variant = Variant {
            mnemonic: Mnemonic::new(mnemonic),
            operands,
            // An `asm` says nothing reliable of them, so an ISA form has to narrow these down.
            effects: Effects {
                pure: false,
                partial: false,
                memory: true,
                convergent: true,
                asynchronous: true,
            },
            availability: Availability {
                version: self.version,
                // A guard may hide an instruction from every target by mistake.
                targets: if self.targets.is_empty() {
                    self.documented
                } else {
                    self.targets
                },
            },
            source: source.to_owned(),
            wrapper: Wrapper::None,
        };
        corrections.apply(&mut variant);
        Ok(variant)
    }
}

/// `numbered` is the space of an address that is an integer.
fn push_operands(
    piece: &Piece<Leaf>,
    numbered: Space,
    operands: &mut Vec<Operand>,
) -> Result<(), String> {
    let (parts, later) = match piece {
        Piece::Pair(parts) => (&parts[..], Placement::Piped),
        Piece::Address(parts) => (&parts[..], Placement::Bracketed),
        _ => (std::slice::from_ref(piece), Placement::Listed),
    };
    let first = operands.len();
    for part in parts {
        let placement = if operands.len() == first {
            Placement::Listed
        } else {
            later
        };
        operands.push(Operand {
            placement,
            ..operand(part)?
        });
    }
    if let Piece::Address(_) = piece {
        let base = &mut operands[first];
        base.kind = Kind::Address(match base.kind {
            Kind::Pointer { space, .. } => space,
            Kind::Value {
                ty: Type::U32,
                len: None,
                ..
            } => numbered,
            _ => return Err(format!("the address `{}` is no pointer", base.name)),
        });
    }
    Ok(())
}

fn operand(piece: &Piece<Leaf>) -> Result<Operand, String> {
    let (leaf, len) = match piece {
        Piece::Leaf(leaf) => (leaf, None),
        Piece::Vector(elements) => match &elements[..] {
            [first @ Piece::Leaf(leaf), rest @ ..] if rest.iter().all(|other| other == first) => {
                (leaf, u16::try_from(elements.len()).ok())
            }
            _ => return Err("a vector is not made of one variable".to_owned()),
        },
        _ => return Err("brackets stand inside an operand".to_owned()),
    };
    Ok(match leaf {
        Leaf::Sink => Operand::new("_", Direction::Out, Kind::Sink),
        &Leaf::Literal(value) => Operand::new(
            "constant",
            Direction::In,
            Kind::Immediate(Allowed::OneOf(vec![value])),
        ),
        Leaf::Register(name) => return Err(format!("`{name}` is not the source of a `mov`")),
        Leaf::Variable(variable) => {
            let direction = match variable.role {
                Role::Read => Direction::In,
                Role::Written => Direction::Out,
                Role::Updated => Direction::InOut,
            };
            let untyped = || format!("PTX has no type for `{}`", variable.name);
            Operand::new(
                &variable.name,
                direction,
                kind(variable, len).ok_or_else(untyped)?,
            )
        }
    })
}

fn kind(variable: &Variable, len: Option<u16>) -> Option<Kind> {
    let (scalar, len) = match (variable.shape, len) {
        (Shape::Tag, _) => return None,
        (Shape::Constant, _) => return Some(Kind::Immediate(Allowed::OPEN)),
        (Shape::Pointer { .. }, _) => {
            let space = variable.space;
            let is_narrow = matches!(space, Space::Shared | Space::Cluster);
            return Some(Kind::Pointer {
                space,
                ty: if is_narrow { Type::U32 } else { Type::U64 },
            });
        }
        // Narrow elements travel packed in words.
        (
            Shape::Array {
                element: Scalar::Bits(bits),
                length,
                ..
            },
            Some(len),
        ) if len < length => (Scalar::Bits(bits * (length / len)), Some(len)),
        (
            Shape::Array {
                element, length, ..
            },
            _,
        ) => (element, len.or(Some(length))),
        // A value wider than any register travels as a vector.
        (Shape::Value(Scalar::Bits(bits)), Some(len)) => (Scalar::Bits(bits / len), Some(len)),
        (Shape::Value(Scalar::Bits(256)), None) => (Scalar::Bits(64), Some(4)),
        (Shape::Value(scalar) | Shape::Out(scalar), len) => (scalar, len),
    };
    Some(Kind::Value {
        ty: Type::named(&scalar.modifier())?,
        len,
        moved: false,
    })
}
