//! From operands to registers.

use super::builder::{Builder, Result};
use super::scope::Binding;
use crate::alu::modifiers::Modifiers;
use crate::alu::{self, Decoration};
use crate::error::Error;
use crate::literal::{Width, literal_bits};
use crate::program::{Action, Alu, AluClass, Reg, Special};
use ptx_text::Operand;

impl<'a> Builder<'a> {
    pub fn wrong_operands(&self, m: &Modifiers) -> Error {
        self.invalid(format!("`{}` cannot take these operands", m.mnemonic))
    }

    /// Exactly `N` operands.
    pub fn exactly<const N: usize>(
        &self,
        m: &Modifiers,
        operands: &'a [Operand],
    ) -> Result<&'a [Operand; N]> {
        let (mnemonic, given) = (m.mnemonic, operands.len());
        let message = |_| self.invalid(format!("`{mnemonic}` takes {N} operands, not {given}"));
        operands.try_into().map_err(message)
    }

    pub fn require<T: Copy>(&self, m: &mut Modifiers, choices: &[(&str, T)]) -> Result<T> {
        self.decoded(m.require(choices))
    }

    pub fn label(&mut self, name: &'a str) -> Result<u32> {
        match self.lookup(name) {
            Some(Binding::Label(label)) => Ok(label),
            _ => Err(self.invalid(format!("there is no label `{name}`"))),
        }
    }

    pub fn named_register(&mut self, name: &'a str) -> Result<Reg> {
        match self.register_parts(name, None).as_deref() {
            Some(&[reg]) => Ok(reg),
            _ => Err(self.invalid(format!("`{name}` is no declared scalar register"))),
        }
    }

    /// The parts of a declared register, or of one component of it.
    fn register_parts(&mut self, name: &'a str, component: Option<&str>) -> Option<Vec<Reg>> {
        let Binding::Register(register) = self.lookup(name)? else {
            return None;
        };
        let Some(component) = component else {
            return Some(register.parts().collect());
        };
        let index = "xyzwrgba"
            .find(component)
            .filter(|_| component.len() == 1)?
            % 4;
        register
            .parts()
            .nth(index)
            .filter(|_| register.length > 1)
            .map(|reg| vec![reg])
    }

    /// Whether `operand` is `v.x` of a vector, or `%tid.x`, rather than a video selector.
    pub fn is_component(operand: &Operand) -> bool {
        matches!(operand, Operand::Selected(_, selector) if selector.len() == 1)
    }

    /// The registers that a destination names: several for a vector, a pair, or 128 bits.
    pub fn destinations(&mut self, operand: &'a Operand) -> Result<Vec<Reg>> {
        let found = match operand {
            Operand::Sink => Some(vec![self.temporary()]),
            Operand::Name(name) => self.register_parts(name, None),
            Operand::Selected(name, selector) => {
                self.register_parts(name, Self::is_component(operand).then_some(selector))
            }
            Operand::Pair(first, second) => {
                Some([self.destinations(first)?, self.destinations(second)?].concat())
            }
            Operand::Vector(list) => {
                let parts = list.iter().map(|item| self.destinations(item));
                Some(parts.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => None,
        };
        found.ok_or_else(|| self.invalid(format!("`{operand}` is no declared register")))
    }

    pub fn counted(&self, operand: &Operand, regs: Vec<Reg>, count: usize) -> Result<Vec<Reg>> {
        match regs.len() {
            found if found == count => Ok(regs),
            found => Err(self.invalid(format!(
                "`{operand}` has {found} parts, but {count} are needed"
            ))),
        }
    }

    /// `count` destinations. A lone sink stands for them all.
    pub fn outputs(&mut self, operand: &'a Operand, count: usize) -> Result<Vec<Reg>> {
        if *operand == Operand::Sink {
            return Ok((0..count).map(|_| self.temporary()).collect());
        }
        let regs = self.destinations(operand)?;
        self.counted(operand, regs, count)
    }

    pub fn output(&mut self, operand: &'a Operand) -> Result<Reg> {
        Ok(self.outputs(operand, 1)?[0])
    }

    /// `d` or `d|p`.
    pub fn output_and_predicate(&mut self, operand: &'a Operand) -> Result<(Reg, Option<Reg>)> {
        let regs = self.outputs(
            operand,
            1 + usize::from(matches!(operand, Operand::Pair(..))),
        )?;
        Ok((regs[0], regs.get(1).copied()))
    }

    /// The registers that hold a source, after any ops that are needed to compute it.
    pub fn sources(&mut self, operand: &'a Operand, width: Width) -> Result<Vec<Reg>> {
        let (name, component, offset) = match operand {
            Operand::Constant(constant) => {
                return Ok(vec![self.constant(literal_bits(
                    *constant,
                    width.bits,
                    width.is_float,
                ))]);
            }
            Operand::Vector(list) => {
                let parts = list.iter().map(|item| self.sources(item, width));
                return Ok(parts.collect::<Result<Vec<_>>>()?.concat());
            }
            Operand::Not(inner) => {
                let inner = self.input(inner)?;
                return Ok(vec![self.compute("not.pred", &[inner])]);
            }
            Operand::Name(name) => (name, None, 0),
            Operand::Offset(name, offset) => (name, None, *offset),
            Operand::Selected(name, selector) => (
                name,
                Self::is_component(operand).then_some(selector.as_str()),
                0,
            ),
            Operand::Element(..) => return Err(self.not_emulated(&operand.to_string())),
            _ => return Err(self.invalid(format!("`{operand}` cannot be a source here"))),
        };
        if let Some(parts) = self.register_parts(name, component) {
            return Ok(parts
                .into_iter()
                .map(|part| self.add(Some(part), offset))
                .collect());
        }
        if let Some(special) = Special::parse(name, component) {
            return Ok(vec![self.special(special)]);
        }
        if let Some(axes) = ["x", "y", "z", "w"]
            .map(|axis| Special::parse(name, Some(axis)))
            .into_iter()
            .collect::<Option<Vec<_>>>()
        {
            return Ok(axes.into_iter().map(|axis| self.special(axis)).collect());
        }
        if let "%perctamemoryoffset" | "%perctamemorysize" = name.as_str() {
            let Some(bytes) = self.program.block_memory() else {
                return Err(self.invalid(format!("`{name}` needs the directive .minperctamemory")));
            };
            return Ok(vec![self.special(match name.as_str() {
                "%perctamemorysize" => Special::Fixed(bytes.into()),
                _ => Special::BlockMemory(bytes),
            })]);
        }
        let shift = match name.as_str() {
            "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => 0,
            "%clock_hi" | "%globaltimer_hi" => 32,
            _ => {
                return Ok(vec![self.symbol_address(name, offset)?]);
            }
        };
        let time = self.temporary();
        self.program.reads_clock = true;
        self.emit(Action::Clock { time, shift });
        Ok(vec![time])
    }

    pub fn inputs(&mut self, operand: &'a Operand, width: Width, count: usize) -> Result<Vec<Reg>> {
        let regs = self.sources(operand, width)?;
        self.counted(operand, regs, count)
    }

    /// One integer or predicate.
    pub fn input(&mut self, operand: &'a Operand) -> Result<Reg> {
        Ok(self.inputs(operand, Width::WORD, 1)?[0])
    }

    pub fn input_or(&mut self, operand: Option<&'a Operand>, default: u64) -> Result<Reg> {
        match operand {
            Some(operand) => self.input(operand),
            None => Ok(self.constant(default)),
        }
    }

    pub fn is_predicate(&mut self, operand: &'a Operand) -> bool {
        match operand {
            Operand::Name(name) => {
                matches!(self.lookup(name), Some(Binding::Register(found)) if found.ty == ptx_text::Type::Pred)
            }
            other => matches!(other, Operand::Not(_)),
        }
    }

    /// Emits an arithmetic op of the decoder's own.
    pub fn compute(&mut self, mnemonic: &str, sources: &[Reg]) -> Reg {
        let plain = [Decoration::default(); 4];
        let op = alu::Op::decode(mnemonic, plain[0], &plain[..sources.len()]);
        let result = self.temporary();
        self.emit(Action::Alu(Alu {
            function: op.expect("the decoder's own op"),
            mnemonic: Some(mnemonic.into()),
            class: if mnemonic == "add.u64" {
                AluClass::Add
            } else {
                AluClass::Bits
            },
            sources: sources.into(),
            result,
            second: None,
        }));
        result
    }

    pub fn add(&mut self, base: Option<Reg>, offset: i64) -> Reg {
        match (base, offset) {
            (None, _) => self.constant(offset as u64),
            (Some(base), 0) => base,
            (Some(base), _) => {
                let offset = self.constant(offset as u64);
                self.compute("add.u64", &[base, offset])
            }
        }
    }
}
