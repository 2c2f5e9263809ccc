//! Decodes the instructions on tensor memory.

use super::builder::{Builder, Result};
use super::copies::multicast;
use super::memory::space;
use crate::alu::{self, modifiers::Modifiers};
use crate::literal::Width;
use crate::program::{
    Action, Convergence, Order, Reg, RowReduction, Space, Tcgen05, TensorOp, TensorProduct,
};
use crate::race::Scope;
use crate::tensor::tcgen05::{Mma, SharedCopy, Transfer};
use ptx_text::{Constant, Operand};

impl<'a> Builder<'a> {
    pub fn tcgen05(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        // Each lets even a relaxed arrival or wait order uses of tensor memory.
        let fences = [
            ("fence::before_thread_sync", true),
            ("fence::after_thread_sync", false),
        ];
        if let Some(release) = m.choice(&fences) {
            let (scope, acquire) = (Some(Scope::Cluster), !release);
            self.emit(Action::Fence(Order {
                scope,
                acquire,
                release,
            }));
            return Ok(());
        }
        let group = m.choice(&[("cta_group::1", 1), ("cta_group::2", 2)]);
        if let Some(blocks) = group
            && *self.program.tensor_blocks.get_or_insert(blocks) != blocks
        {
            return Err(self.invalid("a kernel cannot have both .cta_group::1 and .cta_group::2"));
        }
        let blocks = group.unwrap_or(1);
        if m.flag("sync") & m.flag("aligned") {
            self.emit(Action::Converge(Convergence::Matrix));
        }
        if m.flag("spcompress") {
            return self.sparse_load(m, operands);
        }
        let op = self.tensor_op(m, operands, blocks)?;
        let is_paired =
            blocks == 2 && matches!(op, TensorOp::Allocate { .. } | TensorOp::Free { .. });
        for op in [op]
            .into_iter()
            .chain(is_paired.then_some(TensorOp::AwaitPeer))
        {
            self.emit(Action::Tcgen05(Box::new(Tcgen05 { blocks, op })));
        }
        Ok(())
    }

    pub fn tensor_address(&mut self, operand: &'a Operand) -> Result<Reg> {
        let (_, base, offset) = self.address(operand, Space::Generic)?;
        Ok(self.add(Some(base), offset))
    }

    fn tensor_op(
        &mut self,
        m: &mut Modifiers,
        operands: &'a [Operand],
        blocks: usize,
    ) -> Result<TensorOp> {
        let name = m.mnemonic.split('.').nth(1).unwrap_or_default();
        m.flag(name);
        Ok(match (name, operands) {
            ("alloc", [slot, columns]) => {
                self.require(m, &[("b32", ())])?;
                TensorOp::Allocate {
                    slot: self.pointer(slot, space(m))?,
                    columns: self.input(columns)?,
                    is_exclusive: m.flag("exclusive"),
                }
            }
            ("dealloc", [address, columns]) => {
                self.require(m, &[("b32", ())])?;
                TensorOp::Free {
                    address: self.input(address)?,
                    columns: self.input(columns)?,
                    is_exclusive: m.flag("exclusive"),
                }
            }
            ("relinquish_alloc_permit", []) => TensorOp::Relinquish,
            ("wait::ld" | "wait::st", []) => TensorOp::Wait {
                for_stores: name == "wait::st",
            },
            ("ld", _) => self.tensor_load(m, operands)?,
            ("st", [address, offset @ .., values]) => {
                let transfer = self.tensor_transfer(m, offset)?;
                self.require(m, &[("b32", ())])?;
                let values = self
                    .inputs(values, Width::WORD, transfer.registers())?
                    .into();
                TensorOp::Store {
                    transfer,
                    address: self.tensor_address(address)?,
                    values,
                }
            }
            ("cp", [address, descriptor]) => TensorOp::Copy {
                copy: self.decoded(SharedCopy::take(m))?,
                address: self.tensor_address(address)?,
                descriptor: self.input(descriptor)?,
            },
            ("shift", [address]) => {
                self.require(m, &[("down", ())])?;
                TensorOp::Shift {
                    address: self.tensor_address(address)?,
                }
            }
            ("mma", _) => TensorOp::Product(self.tensor_product(m, operands, blocks)?),
            ("commit", [mbarrier, mask @ ..]) => {
                self.require(m, &[("mbarrier::arrive::one", ())])?;
                self.require(m, &[("b64", ())])?;
                let (bits, only_a) = (multicast(m), m.flag("sync_restrict::shared::read::mma::a"));
                self.program.commits_reads_of_a |= only_a;
                if mask.len() != usize::from(bits.is_some()) {
                    return Err(self.wrong_operands(m));
                }
                let space = match space(m) {
                    Space::Generic if self.is_short_address(mbarrier) => Space::Cluster,
                    space => space,
                };
                let blocks = (mask.first().zip(bits))
                    .map(|(mask, bits)| self.block_mask(mask, bits))
                    .transpose()?;
                TensorOp::Commit {
                    mbarrier: self.pointer(mbarrier, space)?,
                    blocks,
                    only_a,
                }
            }
            _ => return Err(self.wrong_operands(m)),
        })
    }

    /// `offset` is that of the second half, for the shape that has one.
    fn tensor_transfer(&mut self, m: &mut Modifiers, offset: &[Operand]) -> Result<Transfer> {
        let mut transfer = self.decoded(Transfer::take(m))?;
        match (transfer.is_split(), offset) {
            (false, []) => {}
            (true, &[Operand::Constant(Constant::Int(offset))]) => {
                transfer.second_half = offset as u32 as usize
            }
            _ => return Err(self.wrong_operands(m)),
        }
        Ok(transfer)
    }

    fn tensor_load(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<TensorOp> {
        let (values, result, address, offset) = match (m.flag("red"), operands) {
            (true, [values, result, address, offset @ ..]) => {
                (values, Some(result), address, offset)
            }
            (false, [values, address, offset @ ..]) => (values, None, address, offset),
            _ => return Err(self.wrong_operands(m)),
        };
        let transfer = self.tensor_transfer(m, offset)?;
        let address = self.tensor_address(address)?;
        let reduction = result
            .map(|result| self.row_reduction(m, result))
            .transpose()?;
        if reduction.is_none() {
            self.require(m, &[("b32", ())])?;
        }
        let values = self.outputs(values, transfer.registers())?.into();
        Ok(TensorOp::Load {
            transfer,
            address,
            values,
            reduction,
        })
    }

    pub fn row_reduction(
        &mut self,
        m: &mut Modifiers,
        result: &'a Operand,
    ) -> Result<RowReduction> {
        let operator = self.require(m, &[("min", "min"), ("max", "max")])?;
        let ty = self.require(m, &[("f32", "f32"), ("u32", "u32"), ("s32", "s32")])?;
        let nan = m.choice(&[("NaN", ".NaN")]).unwrap_or_default();
        // Only the form with three sources has `.abs`, and the third can repeat the second.
        let (abs, sources) = m.choice(&[("abs", (".abs", 3))]).unwrap_or(("", 2));
        let function = self.decoded(alu::Op::decode(
            &format!("{operator}{nan}{abs}.{ty}"),
            Default::default(),
            &[Default::default(); 3][..sources],
        ))?;
        Ok(RowReduction {
            function,
            result: self.output(result)?,
        })
    }

    fn tensor_product(
        &mut self,
        m: &mut Modifiers,
        operands: &'a [Operand],
        blocks: usize,
    ) -> Result<TensorProduct> {
        let mma = self.decoded(Mma::take(m, blocks, self.program.gpu))?;
        let (d, a, b, metadata, instruction, rest) =
            match (mma.is_sparse || mma.has_tables, operands) {
                (true, [d, a, b, metadata, instruction, rest @ ..]) => {
                    (d, a, b, Some(metadata), instruction, rest)
                }
                (false, [d, a, b, instruction, rest @ ..]) => (d, a, b, None, instruction, rest),
                _ => return Err(self.wrong_operands(m)),
            };
        let (scales, lanes, accumulates, last) = match (mma.is_scaled(), rest) {
            (true, [a, b, accumulates]) => (Some([a, b]), None, accumulates, None),
            (false, [lanes @ Operand::Vector(_), accumulates, last @ ..]) if last.len() < 2 => {
                (None, Some(lanes), accumulates, last.first())
            }
            (false, [accumulates, last @ ..]) if last.len() < 2 => {
                (None, None, accumulates, last.first())
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let zero = self.constant(0);
        let mut address =
            |operand: Option<&'a Operand>| operand.map_or(Ok(zero), |it| self.tensor_address(it));
        let (metadata, d) = (address(metadata)?, address(Some(d))?);
        let (scale_a, scale_b) = (
            address(scales.map(|it| it[0]))?,
            address(scales.map(|it| it[1]))?,
        );
        let is_a_in_tensor_memory = matches!(a, Operand::Address(_));
        let lanes = lanes.map(|lanes| self.inputs(lanes, Width::WORD, 4 * blocks));
        Ok(TensorProduct {
            mma,
            d,
            a: if is_a_in_tensor_memory {
                self.tensor_address(a)?
            } else {
                self.input(a)?
            },
            is_a_in_tensor_memory,
            b: self.input(b)?,
            metadata,
            instruction: self.input(instruction)?,
            scale_a,
            scale_b,
            disabled_lanes: lanes.transpose()?.unwrap_or_default().into(),
            accumulates: self.input(accumulates)?,
            d_shift: self.input_or(last.filter(|_| !mma.is_weight_stationary), 0)?,
            zero_columns: self.input_or(last.filter(|_| mma.is_weight_stationary), 0)?,
        })
    }
}
