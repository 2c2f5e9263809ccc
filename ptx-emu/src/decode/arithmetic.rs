//! Decodes what needs only registers: arithmetic, moves and address conversions.

use super::builder::{Builder, Result};
use super::memory::{scalar_type, space, vector_length};
use crate::alu::modifiers::Modifiers;
use crate::alu::{self, DecodeError, Decoration, Kind};
use crate::literal::Width;
use crate::program::{Action, AddressOp, Alu, AluClass, Reg, Space};
use ptx_text::Operand;

/// An operand without its sign, and its sign and video selector.
fn undecorate(operand: &Operand) -> (&Operand, Decoration<'_>) {
    let (bare, negated) = match operand {
        Operand::Negated(inner) => (&**inner, true),
        _ => (operand, false),
    };
    let selector = match bare {
        Operand::Selected(_, selector) if !Builder::is_component(bare) => Some(selector.as_str()),
        _ => None,
    };
    (bare, Decoration { selector, negated })
}

fn classify(m: &Modifiers) -> AluClass {
    let modifiers = || m.mnemonic.split('.').skip(1);
    let is_word = |word| matches!(word, "u32" | "s32" | "u64" | "s64" | "lo" | "wide");
    let is_narrow = |word| matches!(word, "u8" | "s8" | "u16" | "s16");
    let on_words = modifiers().all(is_word);
    match m.opcode {
        "add" if on_words => AluClass::Add,
        "sub" if on_words => AluClass::Subtract,
        "mad" if on_words => AluClass::MultiplyAdd,
        "cvt" if on_words => AluClass::Convert,
        "cvt" if modifiers().all(|word| is_word(word) || is_narrow(word)) => AluClass::Bits,
        "or" => AluClass::Or,
        "and" => AluClass::And,
        "selp" => AluClass::Select,
        "shl" | "shr" | "shf" | "prmt" | "bfe" | "bfi" | "lop3" => AluClass::Bits,
        _ => AluClass::Other,
    }
}

impl<'a> Builder<'a> {
    pub fn arithmetic(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let flattened = operands.iter().skip(1).flat_map(|operand| match operand {
            Operand::Vector(list) => list,
            scalar => std::slice::from_ref(scalar),
        });
        let (sources, decorations): (Vec<_>, Vec<_>) = flattened.map(undecorate).unzip();
        let decoration = operands
            .first()
            .map(|d| undecorate(d).1)
            .unwrap_or_default();
        let op = match alu::Op::decode(m.mnemonic, decoration, &decorations) {
            Err(DecodeError::NotArithmetic) => {
                return Err(self.invalid(format!("there is no instruction `{}`", m.mnemonic)));
            }
            decoded => self.decoded(decoded)?,
        };
        m.claim_all();
        let mut reads = Vec::new();
        for (source, kind) in sources.into_iter().zip(op.sources()) {
            let is_float = matches!(kind, Kind::Float { .. });
            reads.extend(self.inputs(
                source,
                Width {
                    bits: kind.bits(),
                    is_float,
                },
                1,
            )?);
        }
        let destination = operands.first().ok_or_else(|| self.wrong_operands(m))?;
        let mut writes = self.destinations(destination)?;
        if writes.is_empty()
            || writes.len() + usize::from(op.writes_carry()) > op.destinations().len()
        {
            return Err(self.wrong_operands(m));
        }
        reads.extend(op.reads_carry().then(|| self.carry()));
        writes.extend(op.writes_carry().then(|| self.carry()));
        let is_plain =
            (decorations.iter().chain([&decoration])).all(|it| *it == Decoration::default());
        self.emit(Action::Alu(Alu {
            function: op,
            mnemonic: is_plain.then(|| m.mnemonic.into()),
            class: classify(m),
            sources: reads.into(),
            result: writes[0],
            second: writes.get(1).copied(),
        }));
        Ok(())
    }

    fn carry(&mut self) -> Reg {
        let carry = self.local.carry.unwrap_or_else(|| self.temporary());
        *self.local.carry.insert(carry)
    }

    pub fn mov(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [to, from] = self.exactly(m, operands)?;
        let length = vector_length(m);
        let mut width = match m.flag("pred") {
            true => Width::WORD,
            false => scalar_type(self, m)?.width,
        };
        let whole = width.bits;
        if let (Operand::Vector(parts), 1) = (from, length) {
            width.bits /= parts.len().max(1) as u32;
        }
        let mut reads = self.sources(from, width)?;
        let writes = self.destinations(to)?;
        let words = length * whole.div_ceil(64) as usize;
        if let (Operand::Constant(_), 2) = (from, words) {
            reads.push(self.constant(0));
        }
        let is_split =
            |parts: usize| length == 1 && matches!(parts, 2 | 4) && whole / parts as u32 >= 8;
        match (writes.len(), reads.len()) {
            (to, from) if to == words && from == words => self.emit(Action::Move {
                to: writes.into(),
                from: reads.into(),
            }),
            (to, parts) if to == words && is_split(parts) => {
                for (&word, reads) in writes.iter().zip(reads.chunks(parts / words)) {
                    self.emit(Action::Pack {
                        whole: word,
                        parts: reads.into(),
                        bits: whole / parts as u32,
                    });
                }
            }
            (parts, from) if from == words && is_split(parts) => {
                for (writes, &word) in writes.chunks(parts / words).zip(&reads) {
                    self.emit(Action::Unpack {
                        parts: writes.into(),
                        whole: word,
                        bits: whole / parts as u32,
                    });
                }
            }
            _ => return Err(self.wrong_operands(m)),
        }
        Ok(())
    }

    pub fn address_op(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let space = space(m);
        m.choice(&[("u32", ()), ("u64", ())]);
        let action = match (m.opcode, operands) {
            ("mapa", [result, address, rank]) => Action::MapAddress {
                address: self.input(address)?,
                rank: self.input(rank)?,
                result: self.output(result)?,
            },
            ("cvta", [to, from]) if space == Space::Global => {
                m.flag("to");
                Action::Move {
                    from: [self.input(from)?].into(),
                    to: [self.output(to)?].into(),
                }
            }
            (opcode, [result, address]) if opcode != "mapa" => Action::Address {
                kind: match opcode {
                    "cvta" if m.flag("to") => AddressOp::FromGeneric,
                    "cvta" => AddressOp::ToGeneric,
                    "isspacep" => AddressOp::IsIn,
                    _ => AddressOp::Rank,
                },
                space,
                address: self.input(address)?,
                result: self.output(result)?,
            },
            _ => return Err(self.wrong_operands(m)),
        };
        self.emit(action);
        Ok(())
    }

    /// Instructions that only affect speed. A cache policy is opaque, so zero will do.
    pub fn hint(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        m.claim_all();
        let action = match (m.opcode, operands) {
            ("createpolicy", [policy, ..]) => Action::Move {
                to: [self.output(policy)?].into(),
                from: [self.constant(0)].into(),
            },
            ("setmaxnreg", [count]) if let Some(at_entry) = self.program.entry_registers() => {
                let count = self.input(count)?;
                Action::SetRegisters { count, at_entry }
            }
            _ => Action::Nothing,
        };
        self.emit(action);
        Ok(())
    }
}
