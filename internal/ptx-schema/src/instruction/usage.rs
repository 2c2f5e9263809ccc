//! How a variant is written with `ptx!`.

use super::{Direction, Kind, Operand, Placement, Selector, Space, Variant};

/// What the string of a `ptx!` call must say, beyond the mnemonic, to reach a variant. Variants
/// that agree in this and in their number of arguments are told apart by type.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call {
    /// `|p`: there is a second destination.
    pub piped: bool,
    /// `|p, report`: there is a third.
    pub report: bool,
    /// ` _`: the destination is thrown away.
    pub sink: bool,
    /// ` d.b0`: the result is merged into part of another word.
    pub merge: bool,
    /// ` -a`: the names of the negated operands.
    pub negated: Vec<String>,
}

impl Variant {
    /// The operands that a caller passes, in order, with their indices.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, &Operand)> {
        (self.operands.iter().enumerate()).filter(|(_, o)| o.direction != Direction::Out)
    }

    /// The operands that make up the value of a call, in order, with their indices.
    pub fn results(&self) -> impl Iterator<Item = (usize, &Operand)> {
        let operands = self.operands.iter().enumerate();
        operands.filter(|(_, o)| o.direction == Direction::Out && o.kind != Kind::Sink)
    }

    /// What its call says beyond the mnemonic.
    pub fn call(&self) -> Call {
        let any = |test: fn(&Operand) -> bool| self.operands.iter().any(test);
        let negated = self.operands.iter().filter(|operand| operand.negated);
        let piped = any(|operand| operand.placement == Placement::Piped);
        Call {
            piped,
            report: piped && self.results().count() == 3,
            sink: any(|operand| operand.kind == Kind::Sink),
            merge: any(|operand| operand.selector == Some(Selector::Merge)),
            negated: negated.map(|operand| operand.name.clone()).collect(),
        }
    }

    /// The string of a `ptx!` call that reaches it: `shfl.sync.up.b32|p`.
    pub fn spelling(&self) -> String {
        let call = self.call();
        let mut text = self.mnemonic.to_string();
        text += if call.sink { " _" } else { "" };
        text += if call.piped { "|p" } else { "" };
        text += if call.report { ", report" } else { "" };
        for operand in &self.operands {
            if let Some(selector @ Selector::Merge) = operand.selector {
                text += &format!(" {}.{}", operand.name, selector.example());
            } else if operand.negated {
                text += &format!(" -{}", operand.name);
            }
        }
        text
    }

    /// Its call as a signature: `ptx!("bmsk.wrap.b32", a: u32, b: u32) -> u32`.
    pub fn signature(&self) -> String {
        let arguments = self
            .arguments()
            .map(|(_, o)| format!(", {}: {}", o.name, rust_type(o)));
        let call = format!(
            "ptx!(\"{}\"{})",
            self.spelling(),
            arguments.collect::<String>()
        );
        let results: Vec<_> = self.results().map(|(_, o)| rust_type(o)).collect();
        match &results[..] {
            [] => call,
            [result] => format!("{call} -> {result}"),
            _ => format!("{call} -> ({})", results.join(", ")),
        }
    }
}

fn rust_type(operand: &Operand) -> String {
    match &operand.kind {
        &Kind::Value { ty, len, moved } => {
            let element = match moved && ty.is_untyped() {
                true => format!("impl Bits<{}>", ty.bits()),
                false => ty.rust_name().to_owned(),
            };
            match (operand.direction, len) {
                (Direction::InOut, Some(len)) => format!("&mut Accumulator<{element}, {len}>"),
                (Direction::InOut, None) => format!("&mut {element}"),
                (_, Some(len)) => format!("[{element}; {len}]"),
                (_, None) => element,
            }
        }
        Kind::Pointer {
            space: Space::Generic,
            ty,
        } if ty.bits() == 32 => "u32".to_owned(),
        Kind::Address(space) | Kind::Pointer { space, .. } => space.rust_name().to_owned(),
        Kind::Immediate(allowed) => format!("const {}", allowed.describe()),
        Kind::Carry | Kind::Borrow => "bool".to_owned(),
        Kind::InFlight => "&mut impl InFlight...".to_owned(),
        Kind::Sink => "()".to_owned(),
    }
}
