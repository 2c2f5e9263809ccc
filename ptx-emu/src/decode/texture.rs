//! Decodes texture and surface instructions.

use super::builder::{Builder, Result};
use super::memory::vector_length;
use super::scope::Binding;
use crate::alu::Reduction;
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::program::{
    Action, Boundary, Location, Reg, SizeQuery, SurfaceAccess, SurfaceOp, TextureFetch,
};
use crate::texture::{Geometry, Mode, Property};
use ptx_text::Operand;

/// A kernel that declares a register of this name gets the manual's meaning for the forms that the
/// driver refuses. That lets validation check their operands.
const AS_DOCUMENTED: &str = "__ptx_as_documented";

const FLOAT: Width = Width {
    bits: 32,
    is_float: true,
};

#[derive(Clone, Copy, PartialEq)]
enum Returned {
    Words,
    Halves,
    Pairs,
}

impl<'a> Builder<'a> {
    /// The handle in `[handle, ..]`, and what follows it.
    fn object(&mut self, m: &Modifiers, operand: &'a Operand) -> Result<(Reg, &'a [Operand])> {
        let Operand::Address(address) = operand else {
            return Err(self.wrong_operands(m));
        };
        let name = address.base.as_deref().filter(|_| address.offset == 0);
        let name = name.ok_or_else(|| self.wrong_operands(m))?;
        match self.lookup(name) {
            Some(Binding::Register(_)) if address.rest.len() < 2 => {
                Ok((self.named_register(name)?, &address.rest))
            }
            _ => Err(self.not_emulated(&format!("{} of a reference or sampler", m.mnemonic))),
        }
    }

    /// The first `count` parts of a vector, which may be padded.
    fn leading(&mut self, operand: &'a Operand, width: Width, count: usize) -> Result<Vec<Reg>> {
        let mut regs = self.sources(operand, width)?;
        regs.truncate(count);
        self.counted(operand, regs, count)
    }

    /// With `samples`, the number of a sample comes first, and is returned too.
    fn location(
        &mut self,
        m: &Modifiers,
        operand: &'a Operand,
        geometry: Geometry,
        width: Width,
        samples: bool,
    ) -> Result<(Location, Option<Reg>)> {
        let (handle, [coordinates]) = self.object(m, operand)? else {
            return Err(self.wrong_operands(m));
        };
        let indices = usize::from(samples) + usize::from(geometry.is_layered());
        let count = indices + axes(geometry);
        let mut regs = self.leading(coordinates, width, count)?;
        // A literal among the indices is an integer, also beside floats.
        regs[..indices].copy_from_slice(&self.leading(coordinates, Width::WORD, indices)?);
        let location = Location {
            handle,
            geometry,
            layer: geometry.is_layered().then(|| regs[indices - 1]),
            at: regs[indices..].into(),
        };
        Ok((location, samples.then(|| regs[0])))
    }

    fn geometry(&self, m: &mut Modifiers) -> Result<Geometry> {
        self.require(m, &Geometry::ALL.map(|each| (each.name(), each)))
    }

    /// `tex` and `tld4`
    pub fn texture_fetch(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [destination, place, rest @ ..] = operands else {
            return Err(self.wrong_operands(m));
        };
        let multisample = m.choice(&[("2dms", Geometry::D2), ("a2dms", Geometry::Layered2)]);
        let geometry = multisample.map_or_else(|| self.geometry(m), Ok)?;
        let extra = m.choice(&[("base", 0), ("level", 1), ("grad", 2)]);
        let count = vector_length(m);
        let words = ["u32", "s32", "f32"].map(|name| (name, Returned::Words));
        let halves = [("f16", Returned::Halves), ("f16x2", Returned::Pairs)];
        let returned = self.require(m, &[&words[..], &halves].concat())?;
        let width = self.require(m, &[("s32", Width::WORD), ("f32", FLOAT)])?;
        let mode = match m.opcode {
            "tld4" => Mode::Gather(self.require(m, &[("r", 0), ("g", 1), ("b", 2), ("a", 3)])?),
            // With gradients, ptxas has the bits of integer coordinates read as floats.
            _ if width.is_float || extra == Some(2) => Mode::Sample,
            _ => Mode::Index,
        };
        let is_possible = count == if returned == Returned::Pairs { 2 } else { 4 }
            && match mode {
                Mode::Sample => true,
                Mode::Index => !geometry.is_cube(),
                Mode::Gather(_) => geometry.rank() == 2,
            };
        let Some((detail, rest)) = rest
            .split_at_checked(extra.unwrap_or(0))
            .filter(|_| is_possible)
        else {
            return Err(self.wrong_operands(m));
        };
        let (location, sample) = self.location(m, place, geometry, width, multisample.is_some())?;
        let (mut level, mut gradients) = (None, Vec::new());
        match detail {
            [only] => level = Some(self.inputs(only, width, 1)?[0]),
            _ => {
                for gradient in detail {
                    gradients.extend(self.leading(gradient, FLOAT, axes(geometry))?);
                }
            }
        }
        let (offset, depth) = match rest {
            [first, rest @ ..] if self.is_vector(first) => {
                (self.leading(first, Width::WORD, geometry.rank())?, rest)
            }
            _ => (Vec::new(), rest),
        };
        match depth {
            [] => {}
            [depth] => drop(self.inputs(depth, FLOAT, 1)?),
            _ => return Err(self.wrong_operands(m)),
        }

        if !width.is_float && !gradients.is_empty() && !depth.is_empty() {
            self.refuse_unloadable(m, "with a depth to compare")?;
        }

        let is_paired = matches!(destination, Operand::Pair(..));
        let mut outputs = self.outputs(destination, count + usize::from(is_paired))?;
        let resident = outputs.split_off(count);
        let results = match returned {
            Returned::Words => outputs.clone(),
            _ => (0..4).map(|_| self.temporary()).collect(),
        };
        self.emit(Action::TextureFetch(Box::new(TextureFetch {
            location,
            mode,
            has_integers: !width.is_float,
            level,
            gradients: gradients.into(),
            offset: offset.into(),
            compares: !depth.is_empty(),
            sample,
            results: results.clone().into(),
        })));
        if returned != Returned::Words {
            let parts = results.chunks(4 / count).map(|part| match *part {
                [low, high] => self.compute("cvt.rn.f16x2.f32", &[high, low]),
                _ => self.compute("cvt.rn.f16.f32", part),
            });
            let (from, to) = (parts.collect(), outputs.into());
            self.emit(Action::Move { to, from });
        }
        // No array is sparse, so every texel is resident.
        if is_paired {
            let (to, from) = (resident.into(), [self.constant(1)].into());
            self.emit(Action::Move { to, from });
        }
        Ok(())
    }

    /// For a form that ptxas takes, and that keeps the driver from loading or launching its kernel.
    fn refuse_unloadable(&mut self, m: &Modifiers, how: &str) -> Result<()> {
        if self.lookup(AS_DOCUMENTED).is_some() {
            return Ok(());
        }
        let mnemonic = m.mnemonic;
        Err(self.invalid(format!(
            "the driver runs no kernel that has `{mnemonic}` {how}"
        )))
    }

    fn is_vector(&mut self, operand: &'a Operand) -> bool {
        match operand {
            Operand::Name(name) => {
                matches!(self.lookup(name), Some(Binding::Register(found)) if found.length > 1)
            }
            other => matches!(other, Operand::Vector(_)),
        }
    }

    /// `suld`, `sust` and `sured`
    pub fn surface_access(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [first, second] = self.exactly(m, operands)?;
        let is_formatted = self.require(m, &[("b", false), ("p", true)])?;
        let geometry = self.geometry(m)?;
        m.choice(&["ca", "cg", "cs", "cv", "wb", "wt"].map(|hint| (hint, ())));
        let boundaries = [
            ("trap", Boundary::Trap),
            ("clamp", Boundary::Clamp),
            ("zero", Boundary::Zero),
        ];
        let boundary = self.require(m, &boundaries)?;
        let (count, int) = (vector_length(m), self.decoded(m.int(&[8, 16, 32, 64]))?);
        let (op, place) = match m.opcode {
            "suld" if is_formatted => return Err(self.not_emulated(m.mnemonic)),
            "suld" => (SurfaceOp::Load, second),
            "sust" => (SurfaceOp::Store, first),
            _ => {
                let names = ["add", "min", "max", "and", "or"].map(|name| (name, name));
                let sign = if int.signed { 's' } else { 'u' };
                let mnemonic = format!("red.{}.{sign}{}", self.require(m, &names)?, int.bits);
                self.program.blocks_interact = true;
                let reduction = self.decoded(Reduction::decode(&mnemonic))?;
                (SurfaceOp::Reduce(reduction), first)
            }
        };
        if int.bits as usize * count > 128 || geometry.is_cube() {
            return Err(self.wrong_operands(m));
        }
        let values = match op {
            SurfaceOp::Load => self.outputs(first, count)?,
            _ => self.inputs(second, Width::WORD, count)?,
        };
        let (location, _) = self.location(m, place, geometry, Width::WORD, false)?;
        self.emit(Action::SurfaceAccess(Box::new(SurfaceAccess {
            location,
            op,
            is_formatted,
            boundary,
            element: (int.bits / 8) as u8,
            values: values.into(),
        })));
        Ok(())
    }

    /// `txq` and `suq`
    pub fn size_query(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let (result, object, level) = match (m.flag("level"), operands) {
            (false, [result, object]) => (result, object, None),
            (true, [result, object, level]) => (result, object, Some(level)),
            _ => return Err(self.wrong_operands(m)),
        };
        let property = self.require(m, &Property::NAMES)?;
        if !matches!(property, Property::Side(_)) {
            self.refuse_unloadable(m, "of an object")?;
        }
        self.decoded(m.int(&[32]))?;
        let query = SizeQuery {
            handle: self.object(m, object)?.0,
            is_surface: m.opcode == "suq",
            property,
            level: self.input_or(level, 0)?,
            result: self.output(result)?,
        };
        self.emit(Action::SizeQuery(Box::new(query)));
        Ok(())
    }

    /// `istypep` tests a bit that references have, and no object has.
    pub fn is_type(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [result, handle] = self.exactly(m, operands)?;
        let bit = self.require(m, &[("texref", 61), ("samplerref", 62), ("surfref", 63)])?;
        let sources = [self.input(handle)?, self.constant(1 << bit)];
        let sources = [self.compute("and.b64", &sources), self.constant(0)];
        let from = [self.compute("setp.ne.u64", &sources)].into();
        let to = [self.output(result)?].into();
        self.emit(Action::Move { to, from });
        Ok(())
    }
}

/// How many coordinates it takes, beside any layer.
fn axes(geometry: Geometry) -> usize {
    geometry.rank() + usize::from(geometry.is_cube())
}
