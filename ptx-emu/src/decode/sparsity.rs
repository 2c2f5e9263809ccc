//! Decodes `spcompress` and `spdecompress` into one operation for each register of the result.

use ptx_text::Operand;

use super::builder::{Builder, Result};
use crate::alu::Op;
use crate::alu::modifiers::Modifiers;
use crate::alu::sparsity::Pattern;
use crate::literal::Width;
use crate::program::{Action, Alu, AluClass, Reg};

/// The pattern, and how often it repeats.
fn pattern(m: &mut Modifiers) -> Option<(Pattern, u32)> {
    let (kept, group) = m.take(|word| {
        let (kept, group) = word.strip_prefix("sp::")?.split_once(':')?;
        kept.parse().ok().zip(group.parse().ok())
    })?;
    let pattern = Pattern {
        element_bits: m.choice(&[("b8", 8), ("b16", 16)])?,
        index_bits: m.choice(&[("b2", 2), ("b4", 4)])?,
        kept,
        group,
    };
    let repeats = m.take(|word| word.strip_prefix('x')?.parse().ok())?;
    let is_known = matches!((kept, group), (1, 2) | (1 | 2, 4) | (1 | 2 | 4, 8 | 16));
    (is_known && (1..=64).contains(&repeats)).then_some((pattern, repeats))
}

impl<'a> Builder<'a> {
    pub fn compress(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [indices, kept, dense, descriptor] = self.exactly(m, operands)?;
        let (pattern, repeats) = pattern(m).ok_or_else(|| self.wrong_operands(m))?;
        let (dense, descriptor) = (self.sources(dense, Width::WORD)?, self.input(descriptor)?);
        let to = [self.destinations(indices)?, self.destinations(kept)?];
        let lengths = [
            (repeats * pattern.index_bits_of_pair()).div_ceil(32),
            repeats,
            2 * repeats,
        ];
        if [to[0].len(), to[1].len(), dense.len()] != lengths.map(|it| it as usize) {
            return Err(self.wrong_operands(m));
        }
        let (mut indices, mut kept) = (vec![self.constant(0); to[0].len()], Vec::new());
        for (&[low, high], pair) in dense.as_chunks().0.iter().zip(0..) {
            kept.push(self.computed(pattern.kept_elements(), &[low, high, descriptor]));
            let first = pair * pattern.index_bits_of_pair();
            let word = &mut indices[first as usize / 32];
            *word = self.computed(
                pattern.kept_indices(first % 32),
                &[low, high, descriptor, *word],
            );
        }
        self.emit(Action::Move {
            to: to.concat().into(),
            from: [indices, kept].concat().into(),
        });
        Ok(())
    }

    pub fn decompress(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [dense, indices, kept] = self.exactly(m, operands)?;
        let (pattern, repeats) = pattern(m).ok_or_else(|| self.wrong_operands(m))?;
        let (indices, kept) = (
            self.sources(indices, Width::WORD)?,
            self.sources(kept, Width::WORD)?,
        );
        let to = self.destinations(dense)?;
        let bits = [
            pattern.group * pattern.element_bits,
            pattern.kept * pattern.index_bits,
            pattern.kept * pattern.element_bits,
        ];
        if [to.len(), indices.len(), kept.len()]
            != bits.map(|it| (repeats * it).div_ceil(32) as usize)
        {
            return Err(self.wrong_operands(m));
        }
        let mut from = Vec::new();
        for word in 0..to.len() as u32 {
            let (index, element, op) = pattern.dense(word);
            from.push(self.computed(op, &[indices[index], kept[element]]));
        }
        self.emit(Action::Move {
            to: to.into(),
            from: from.into(),
        });
        Ok(())
    }

    /// A temporary that holds what `function` gives.
    fn computed(&mut self, function: Op, sources: &[Reg]) -> Reg {
        let result = self.temporary();
        self.emit(Action::Alu(Alu {
            function,
            mnemonic: None,
            class: AluClass::Other,
            sources: sources.into(),
            result,
            second: None,
        }));
        result
    }
}
