//! Decodes copies through tensor maps, and changes to the maps.

use super::builder::{Builder, Result};
use super::memory::{OPERATORS, space};
use crate::alu::Reduction;
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::program::{
    Access, Action, Convergence, Load, Order, Pointer, Regs, Space, TensorCopy, TensorMode,
    TensorReductions, TensorWindow,
};
use crate::tensor_map::Element;
use crate::tensor_map::descriptor::Field;
use ptx_text::Operand;

impl<'a> Builder<'a> {
    /// Claims an operator, and gives its reduction for each type of tensor that has it.
    pub fn tensor_reductions(&self, m: &mut Modifiers) -> Result<TensorReductions> {
        let operator = self.require(m, &OPERATORS.map(|name| (name, name)))?;
        // The flushing types add as `red` does, and the rest as other bulk copies do.
        let types = [
            (Element::U32, "cp.u32"),
            (Element::I32, "cp.s32"),
            (Element::U64, "cp.u64"),
            (Element::I64, "cp.s64"),
            (Element::F16, "cp.f16"),
            (Element::Bf16, "cp.bf16"),
            (Element::F32, "cp.f32"),
            (Element::Tf32, "cp.f32"),
            (Element::F32Ftz, "red.f32"),
            (Element::Tf32Ftz, "red.f32"),
            (Element::F64, "cp.f64"),
        ];
        let decode = |(element, like)| {
            Some((
                element,
                Reduction::decode(&format!("{like}.{operator}")).ok()?,
            ))
        };
        Ok(types.into_iter().filter_map(decode).collect())
    }

    fn list(&mut self, operand: &'a Operand, count: usize) -> Result<Regs> {
        Ok(self.inputs(operand, Width::WORD, count)?.into())
    }

    /// Claims the rank, the mode and the overrides of attributes. `tensor` is `[map, .., at]`, and
    /// `skipped` operands in it say where the tensor is.
    pub fn tensor_window(
        &mut self,
        m: &mut Modifiers,
        tensor: &'a Operand,
        skipped: usize,
    ) -> Result<(TensorWindow, &'a [Operand])> {
        use TensorMode::*;
        let rank = self.require(m, &[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])?;
        let mode = m.choice(&[
            ("tile", Tiled),
            ("tile::gather4", FourRows),
            ("tile::scatter4", FourRows),
            ("im2col", Im2col),
            ("im2col_no_offs", Im2col),
            ("im2col::w", Wide),
            ("im2col_no_offs::w", Wide),
            ("im2col::w::128", Wide128),
        ]);
        let overrides = m.choice(&[
            ("override::global_dim", 1),
            ("override::global_dim_stride", 3),
        ]);
        let (mode, count) = (mode.unwrap_or(Tiled), skipped + overrides.unwrap_or(0) + 1);
        let has_rank = mode == Tiled
            || if mode == FourRows {
                rank == 2
            } else {
                rank > 2
            };
        let (place, rest) = match tensor {
            Operand::Address(address) if address.rest.len() == count && has_rank => {
                address.rest.split_at(skipped)
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let at = &rest[rest.len() - 1];
        let window = TensorWindow {
            map: self.pointer(tensor, Space::Generic)?.address,
            mode,
            coordinates: self.list(at, if mode == FourRows { 5 } else { rank })?,
            offsets: [].into(),
            address: None,
            sizes: match rest {
                [sizes, _, ..] => self.list(sizes, rank)?,
                _ => [].into(),
            },
            strides: match rest {
                [_, low, high, _] => [self.list(low, rank - 1)?, self.list(high, 1)?]
                    .concat()
                    .into(),
                _ => [].into(),
            },
        };
        Ok((window, place))
    }

    pub fn tensor_copy(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let (spaces, multicast) = self.direction(m)?;
        let reductions = m
            .flag("reduce")
            .then(|| self.tensor_reductions(m))
            .transpose()?;
        self.program.blocks_interact |= reductions.is_some();
        let is_load = spaces[1] == Space::Global;
        let (buffer, tensor, mbarrier, rest) = match (is_load, operands) {
            (true, [buffer, tensor, mbarrier, rest @ ..]) => (buffer, tensor, Some(mbarrier), rest),
            (false, [tensor, buffer, rest @ ..]) => (buffer, tensor, None, rest),
            _ => return Err(self.wrong_operands(m)),
        };
        let overrides = m.flag("override::global_address");
        let (mut window, address) = self.tensor_window(m, tensor, overrides.into())?;
        window.address = address.first().map(|it| self.input(it)).transpose()?;
        let offsets = match window.mode {
            _ if !is_load => 0,
            TensorMode::Tiled | TensorMode::FourRows => 0,
            TensorMode::Im2col => window.coordinates.len() - 2,
            TensorMode::Wide | TensorMode::Wide128 => 2,
        };
        if rest.len() != usize::from(offsets > 0) + usize::from(multicast.is_some()) {
            return Err(self.wrong_operands(m));
        }
        if offsets > 0 {
            window.offsets = self.list(&rest[0], offsets)?;
        }
        let space = spaces[usize::from(!is_load)];
        let copy = TensorCopy {
            buffer: self.pointer(buffer, space)?,
            window,
            completion: self.completion(m, mbarrier, space, rest.last().zip(multicast))?,
            reductions,
        };
        self.emit(Action::Tensor(Box::new(copy)));
        Ok(())
    }

    /// `tensormap.query.alloc_class_large`
    fn query_class(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.require(m, &[("alloc_class_large", ())])?;
        let [result, map] = self.exactly(m, operands)?;
        let Pointer { space, address } = self.pointer(map, space(m))?;
        let access = Access {
            space,
            offset: Field::IsLarge
                .bytes(0)
                .map_or(0, |bytes| bytes.start as i64),
            element: 1,
            count: 1,
            signed: false,
            order: Order::default(),
        };
        let values = self.outputs(result, 1)?.into();
        self.emit(Action::Load(Load {
            access,
            address,
            values,
            used: None,
            neighbourhood: 0..0,
        }));
        Ok(())
    }

    pub fn tensormap(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if m.flag("cp_fenceproxy") {
            let [to, from, _size] = self.exactly(m, operands)?;
            let spaces = [space(m), space(m)];
            m.claim_all();
            self.emit(Action::Converge(Convergence::Barrier));
            let (to, from) = (self.pointer(to, spaces[0])?, self.pointer(from, spaces[1])?);
            self.program.releases_to_grid = true;
            self.emit(Action::CopyTensorMap { to, from });
            return Ok(());
        }
        self.require(m, &[("b1024", ())])?;
        if m.flag("query") {
            return self.query_class(m, operands);
        }
        self.require(m, &[("replace", ())])?;
        self.require(m, &[("tile", ())])?;
        let (space, zero) = (space(m), self.constant(0));
        let class = m.choice(&[
            ("alloc_small", Some(0)),
            ("alloc_large", Some(1)),
            ("alloc_same", None),
        ]);
        let set_class = |builder: &mut Self, map, is_large| {
            let (field, dimension, value) = (Field::IsLarge, zero, builder.constant(is_large));
            builder.emit(Action::ReplaceField {
                map,
                field,
                dimension,
                value,
            });
        };
        if let (Some(Some(is_large)), [map]) = (class, operands) {
            let map = self.pointer(map, space)?;
            set_class(self, map, is_large);
            return Ok(());
        }
        self.require(m, &[("b32", ()), ("b64", ())])?;
        let fields = [
            ("global_address", Field::Address),
            ("rank", Field::Rank),
            ("box_dim", Field::BoxSide),
            ("global_dim", Field::Dimension),
            ("global_stride", Field::Stride),
            ("element_stride", Field::ElementStride),
            ("elemtype", Field::Element),
            ("interleave_layout", Field::Interleave),
            ("swizzle_mode", Field::Swizzle),
            ("swizzle_atomicity", Field::SwizzleAtomicity),
            ("fill_mode", Field::Fill),
        ];
        let field = self.require(m, &fields)?;
        let (map, index, value) = match (field.bytes(1), operands) {
            (None, [map, value]) => (map, None, value),
            (Some(_), [map, index, value]) => (map, Some(index), value),
            _ => return Err(self.wrong_operands(m)),
        };
        let (map, dimension) = (self.pointer(map, space)?, self.input_or(index, 0)?);
        let value = self.input(value)?;
        self.emit(Action::ReplaceField {
            map,
            field,
            dimension,
            value,
        });
        // A new address makes the class small, unless the instruction says otherwise.
        if let (Field::Address, Some(is_large)) = (field, class.unwrap_or(Some(0))) {
            set_class(self, map, is_large);
        }
        Ok(())
    }
}
