//! Decodes asynchronous copies and stores, and changes to tensor maps.

use super::builder::{Builder, Result};
use super::memory::{OPERATORS, scope, semantics, space, without_hints};
use crate::alu::Reduction;
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::program::{
    Action, Bulk, Completion, Convergence, MbarrierOp, Order, Reg, Space, StoreAsync, TensorCopy,
};
use crate::race::Stream;
use crate::tensor_map::Element;
use crate::tensor_map::descriptor::Field;
use ptx_text::{Constant, Operand};

const ON_MBARRIER: &str = "mbarrier::complete_tx::bytes";
/// Forms that need a kind of tensor map which the emulator lacks.
const NOT_EMULATED: [&str; 3] = ["im2col::w", "im2col::w::128", "swizzle_atomicity"];

/// The reduction for each type of tensor that has this operator.
fn tensor_reductions(operator: &str) -> Vec<(Element, Reduction)> {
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
    types.into_iter().filter_map(decode).collect()
}

impl<'a> Builder<'a> {
    fn refuse_later_forms(&self, m: &mut Modifiers) -> Result<()> {
        match m.take(|word| NOT_EMULATED.contains(&word).then_some(())) {
            Some(()) => Err(self.not_emulated(m.mnemonic)),
            None => Ok(()),
        }
    }

    pub fn copy(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.require(m, &[("async", ())])?;
        if m.flag("prefetch") {
            return self.hint(m, operands);
        }
        self.refuse_later_forms(m)?;
        let (operands, byte_mask) = match operands {
            [rest @ .., mask] if m.flag("cp_mask") => (rest, Some(self.input(mask)?)),
            _ => (operands, None),
        };
        let operands = without_hints(m, operands);
        let is_bulk = m.flag("bulk");
        let stream = match is_bulk {
            true if m.flag("read") => Stream::BULK_READS,
            true => Stream::BULK_WRITES,
            false => Stream::CP_ASYNC,
        };
        if m.flag("commit_group") {
            self.emit(Action::Commit(stream));
        } else if m.flag("wait_all") {
            let pending = self.constant(0);
            self.emit(Action::Commit(stream));
            self.emit(Action::WaitGroups { stream, pending });
        } else if m.flag("wait_group") {
            let [pending] = self.exactly(m, operands)?;
            let pending = self.input(pending)?;
            self.emit(Action::WaitGroups { stream, pending });
        } else if m.flag("mbarrier") {
            self.require(m, &[("arrive", ())])?;
            m.flag("b64");
            let (kind, space) = (
                MbarrierOp::ArriveAfterCopies {
                    increments: !m.flag("noinc"),
                },
                space(m),
            );
            let [address] = self.exactly(m, operands)?;
            // `cuda::ptx` gives a shared address to the generic form, and a GPU takes it.
            let space = match space {
                Space::Generic if self.is_short_address(address) => Space::Shared,
                space => space,
            };
            let (at, operand) = (self.pointer(address, space)?, self.constant(1));
            self.emit(Action::Mbarrier {
                kind,
                at,
                operand,
                result: None,
            });
        } else if m.flag("tensor") {
            self.tensor_copy(m, operands)?;
        } else if is_bulk {
            self.bulk_copy(m, operands, byte_mask)?;
        } else {
            self.small_copy(m, operands)?;
        }
        Ok(())
    }

    fn small_copy(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.require(m, &[("ca", ()), ("cg", ())])?;
        let spaces = [space(m), space(m)];
        let [
            to,
            from,
            Operand::Constant(Constant::Int(size @ (4 | 8 | 16))),
            rest @ ..,
        ] = operands
        else {
            return Err(self.wrong_operands(m));
        };
        let whole = self.constant(*size as u64);
        let available = match rest {
            [] => whole,
            [ignore] if self.is_predicate(ignore) => {
                let reads = [self.constant(0), whole, self.input(ignore)?];
                self.compute("selp.b32", &reads)
            }
            [available] => self.input(available)?,
            _ => return Err(self.wrong_operands(m)),
        };
        let (to, from) = (self.pointer(to, spaces[0])?, self.pointer(from, spaces[1])?);
        self.emit(Action::CpAsync {
            to,
            from,
            size: *size as u32,
            available,
        });
        Ok(())
    }

    /// Claims the direction and the way of completing, and says whether the copy is multicast.
    fn direction(&mut self, m: &mut Modifiers) -> Result<([Space; 2], bool)> {
        let spaces = [space(m), space(m)];
        let completion = match spaces {
            [Space::Global, Space::Shared] => "bulk_group",
            [Space::Shared | Space::Cluster, Space::Global] | [Space::Cluster, Space::Shared] => {
                ON_MBARRIER
            }
            _ => return self.decoded(Err(m.invalid("cannot copy between these state spaces"))),
        };
        self.require(m, &[(completion, ())])?;
        Ok((spaces, m.flag("multicast::cluster")))
    }

    fn bulk_copy(
        &mut self,
        m: &mut Modifiers,
        operands: &'a [Operand],
        byte_mask: Option<Reg>,
    ) -> Result<()> {
        let (spaces, multicast) = self.direction(m)?;
        let reduction = m.flag("reduce").then(|| self.reduction(m)).transpose()?;
        if reduction.is_some() {
            m.take(ptx_text::Type::from_name);
            self.program.blocks_interact |= spaces[0] == Space::Global;
        }
        let signals = spaces[0] != Space::Global;
        let (to, from, size, rest) = match operands {
            [to, from, size, rest @ ..]
                if rest.len() == usize::from(signals) + usize::from(multicast) =>
            {
                (to, from, size, rest)
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let bulk = Bulk {
            to: self.pointer(to, spaces[0])?,
            from: self.pointer(from, spaces[1])?,
            size: self.input(size)?,
            byte_mask,
            completion: self.completion(
                m,
                rest.first().filter(|_| signals),
                spaces[0],
                rest.get(1),
            )?,
            reduction,
        };
        self.emit(Action::Bulk(Box::new(bulk)));
        Ok(())
    }

    fn completion(
        &mut self,
        m: &mut Modifiers,
        mbarrier: Option<&'a Operand>,
        space: Space,
        blocks: Option<&'a Operand>,
    ) -> Result<Option<Completion>> {
        let Some(mbarrier) = mbarrier else {
            return Ok(None);
        };
        Ok(Some(Completion {
            mbarrier: self.pointer(mbarrier, space)?.address,
            blocks: blocks.map(|blocks| self.input(blocks)).transpose()?,
            in_pairs: m.choice(&[("cta_group::1", false), ("cta_group::2", true)]) == Some(true),
        }))
    }

    fn tensor_copy(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let rank = self.require(m, &[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])?;
        let (spaces, multicast) = self.direction(m)?;
        let has_four_rows = rank == 2 && (m.flag("tile::gather4") || m.flag("tile::scatter4"));
        let im2col =
            m.choice(&[("tile", false), ("im2col", true), ("im2col_no_offs", true)]) == Some(true);
        let reduction = m
            .flag("reduce")
            .then(|| self.require(m, &OPERATORS.map(|name| (name, name))))
            .transpose()?;
        self.program.blocks_interact |= reduction.is_some();
        let is_load = spaces[1] == Space::Global;
        let has_offsets = is_load && im2col;
        let (buffer, tensor, mbarrier, rest) = match (is_load, operands) {
            (true, [buffer, tensor, mbarrier, rest @ ..]) => (buffer, tensor, Some(mbarrier), rest),
            (false, [tensor, buffer, rest @ ..]) => (buffer, tensor, None, rest),
            _ => return Err(self.wrong_operands(m)),
        };
        let expected = usize::from(has_offsets) + usize::from(multicast);
        let coordinates = match tensor {
            Operand::Address(address)
                if address.rest.len() == 1 && rest.len() == expected && (rank > 2 || !im2col) =>
            {
                &address.rest[0]
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let space = spaces[usize::from(!is_load)];
        let copy = TensorCopy {
            buffer: self.pointer(buffer, space)?,
            map: self.pointer(tensor, Space::Generic)?.address,
            completion: self.completion(m, mbarrier, space, rest.last().filter(|_| multicast))?,
            coordinates: self
                .inputs(
                    coordinates,
                    Width::WORD,
                    if has_four_rows { 5 } else { rank },
                )?
                .into(),
            im2col,
            has_four_rows,
            im2col_offsets: match has_offsets {
                true => self.inputs(&rest[0], Width::WORD, rank - 2)?.into(),
                false => [].into(),
            },
            reductions: reduction.map(tensor_reductions),
        };
        self.emit(Action::Tensor(Box::new(copy)));
        Ok(())
    }

    /// `st.async` and `red.async`.
    pub fn store_async(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if !m.flag(ON_MBARRIER) {
            // To global memory, each is the ordinary instruction that no thread waits for.
            return match m.opcode {
                "red" => {
                    m.flag("mmio");
                    self.atomic(m, operands)
                }
                _ => self.store(m, operands),
            };
        }
        let [address, value, mbarrier] = self.exactly(m, operands)?;
        let _ = (m.flag("weak"), semantics(m), scope(m));
        let reduction = (m.opcode == "red").then(|| self.reduction(m)).transpose()?;
        let (mut access, _, width) = self.access(m, address, Order::default())?;
        if access.space == Space::Shared {
            access.space = Space::Cluster;
        }
        let store = StoreAsync {
            access,
            address: self.pointer(address, access.space)?.address,
            mbarrier: self.pointer(mbarrier, access.space)?.address,
            values: self.inputs(value, width, access.count.into())?.into(),
            reduction,
        };
        self.emit(Action::StoreAsync(Box::new(store)));
        Ok(())
    }

    pub fn tensormap(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.refuse_later_forms(m)?;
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
        for word in ["replace", "tile", "b1024"] {
            self.require(m, &[(word, ())])?;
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
            ("fill_mode", Field::Fill),
        ];
        let (field, space) = (self.require(m, &fields)?, space(m));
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
        Ok(())
    }
}
