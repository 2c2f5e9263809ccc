//! Decodes the instructions that feed and run the tensor cores.

use super::builder::{Builder, Result};
use super::memory::space;
use crate::alu::modifiers::Modifiers;
use crate::literal::Width;
use crate::program::{Action, Convergence, Fragment, Mma, Sparsity, Wgmma};
use crate::tensor::{self, ByteMatrices, WmmaTransfer};
use ptx_text::Operand;

/// For a literal in a fragment.
fn fragment_width(m: &Modifiers) -> Width {
    Width {
        bits: if m.mnemonic.ends_with("f64") { 64 } else { 32 },
        is_float: false,
    }
}

impl<'a> Builder<'a> {
    pub fn matrix(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let _ = (m.flag("sync"), m.flag("aligned"));
        self.emit(Action::Converge(Convergence::Matrix));
        let opcode = m.opcode;
        match opcode {
            "wgmma" => self.wgmma(m, operands),
            "wmma" if !m.flag("mma") => self.wmma_transfer(m, operands),
            "mma" | "wmma" => self.mma(m, operands),
            _ => self.move_matrices(m, operands),
        }
    }

    fn move_matrices(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if let Some(layout) = self.decoded(ByteMatrices::take(m))? {
            let ([first, second], is_load) = (self.exactly(m, operands)?, m.opcode == "ldmatrix");
            let (fragment, row) = if is_load {
                (first, second)
            } else {
                (second, first)
            };
            let row = self.pointer(row, space(m))?;
            let fragment = self.fragment(m, fragment, layout.registers, is_load)?;
            self.emit(Action::MoveBytes {
                layout,
                row,
                fragment,
            });
            return Ok(());
        }
        self.require(m, &[("m8n8", ())])?;
        self.require(m, &[("b16", ())])?;
        let [first, second] = self.exactly(m, operands)?;
        let (transpose, space) = (m.flag("trans"), space(m));
        if m.opcode == "movmatrix" {
            let (from, to) = (self.input(second)?, self.output(first)?);
            self.emit(Action::TransposeMatrix { to, from });
            return Ok(());
        }
        let count = self.require(m, &[("x1", 1), ("x2", 2), ("x4", 4)])?;
        let is_load = m.opcode == "ldmatrix";
        let (fragment, row) = if is_load {
            (first, second)
        } else {
            (second, first)
        };
        let row = self.pointer(row, space)?;
        let fragment = self.fragment(m, fragment, count, is_load)?;
        self.emit(Action::MoveMatrices {
            row,
            fragment,
            transpose,
        });
        Ok(())
    }

    fn fragment(
        &mut self,
        m: &Modifiers,
        operand: &'a Operand,
        count: usize,
        is_load: bool,
    ) -> Result<Fragment> {
        let registers = match is_load {
            true => self.outputs(operand, count)?,
            false => self.inputs(operand, fragment_width(m), count)?,
        };
        Ok(Fragment {
            registers: registers.into(),
            is_load,
        })
    }

    fn sparsity(&mut self, metadata: &'a Operand, selector: &'a Operand) -> Result<Sparsity> {
        Ok(Sparsity {
            metadata: self.input(metadata)?,
            selector: self.input(selector)?,
        })
    }

    fn wmma_transfer(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let layout = Box::new(self.decoded(WmmaTransfer::decode(m.mnemonic))?);
        let (is_load, space) = (m.flag("load"), space(m));
        m.claim_all();
        let (fragment, address, stride) = match (is_load, operands) {
            (true, [fragment, address, stride @ ..])
            | (false, [address, fragment, stride @ ..])
                if stride.len() < 2 =>
            {
                (fragment, address, stride.first())
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let at = self.pointer(address, space)?;
        let stride = self.input_or(stride, layout.default_stride().into())?;
        let fragment = self.fragment(m, fragment, layout.registers(), is_load)?;
        self.emit(Action::Wmma {
            layout,
            at,
            stride,
            fragment,
        });
        Ok(())
    }

    fn mma(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let product = self.decoded(tensor::Mma::decode(m.mnemonic, self.program.gpu.fp8))?;
        m.claim_all();
        let (operands, scales) = match (product.is_scaled(), operands) {
            (true, [rest @ .., a, a_selectors, b, b_selectors]) => {
                let parts = [(a, 1), (a_selectors, 2), (b, 1), (b_selectors, 2)];
                let parts = parts.map(|(operand, count)| self.inputs(operand, Width::WORD, count));
                (
                    rest,
                    parts.into_iter().collect::<Result<Vec<_>>>()?.concat(),
                )
            }
            _ => (operands, Vec::new()),
        };
        let (d, a, b, c, sparsity) = match (product.is_sparse(), operands) {
            (false, [d, a, b, c]) => (d, a, b, c, None),
            (true, [d, a, b, c, metadata, selector]) => {
                (d, a, b, c, Some(self.sparsity(metadata, selector)?))
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let (counts, width) = (product.registers(), fragment_width(m));
        let mma = Mma {
            a: self.inputs(a, width, counts.a)?.into(),
            b: self.inputs(b, width, counts.b)?.into(),
            c: self.inputs(c, width, counts.c)?.into(),
            d: self.outputs(d, counts.d)?.into(),
            sparsity,
            scales: scales.into(),
            product,
        };
        self.emit(Action::Mma(Box::new(mma)));
        Ok(())
    }

    fn wgmma(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if m.flag("fence") {
            self.emit(Action::WgmmaFence);
            return Ok(());
        }
        if m.flag("commit_group") {
            self.emit(Action::WgmmaCommit);
            return Ok(());
        }
        if m.flag("wait_group") {
            let [pending] = self.exactly(m, operands)?;
            let pending = self.input(pending)?;
            self.emit(Action::WgmmaWait { pending });
            return Ok(());
        }
        let product = self.decoded(tensor::Wgmma::decode(m.mnemonic))?;
        m.claim_all();
        let (d, a, b, sparsity, rest) = match (product.is_sparse(), operands) {
            (false, [d, a, b, rest @ ..]) => (d, a, b, None, rest),
            (true, [d, a, b, metadata, selector, rest @ ..]) => {
                (d, a, b, Some(self.sparsity(metadata, selector)?), rest)
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let in_registers = matches!(a, Operand::Vector(_));
        let (scales, transposes) = (product.has_scales(), product.has_transposes());
        let present = [
            true,
            scales,
            scales,
            transposes && !in_registers,
            transposes,
        ];
        if rest.len() != present.iter().filter(|&&is| is).count() {
            return Err(self.wrong_operands(m));
        }
        let mut rest = rest.iter();
        let [scale_d, scale_a, scale_b, transpose_a, transpose_b] =
            present.map(|is_present| if is_present { rest.next() } else { None });
        let wgmma = Wgmma {
            d: self.outputs(d, product.accumulator_registers())?.into(),
            a: self
                .inputs(a, Width::WORD, if in_registers { 4 } else { 1 })?
                .into(),
            b_descriptor: self.input(b)?,
            sparsity,
            scale_d: self.input_or(scale_d, 0)?,
            scale_a: self.input_or(scale_a, 0)?,
            scale_b: self.input_or(scale_b, 0)?,
            transpose_a: self.input_or(transpose_a, 0)?,
            transpose_b: self.input_or(transpose_b, 0)?,
            product,
        };
        self.emit(Action::Wgmma(Box::new(wgmma)));
        Ok(())
    }
}
