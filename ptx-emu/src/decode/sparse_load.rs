//! Decodes `tcgen05.ld.spcompress`, as a load and then arithmetic that keeps two values of each four.

use super::builder::{Builder, Result};
use crate::alu::modifiers::Modifiers;
use crate::program::{Action, Reg, Tcgen05, TensorOp};
use crate::tensor::tcgen05::Transfer;
use ptx_text::Operand;

impl<'a> Builder<'a> {
    pub fn sparse_load(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let (indices, kept, reduced, address) = match (m.flag("red"), operands) {
            (true, [indices, kept, reduced, address]) => (indices, kept, Some(reduced), address),
            (false, [indices, kept, address]) => (indices, kept, None, address),
            _ => return Err(self.wrong_operands(m)),
        };
        let has = |word| m.mnemonic.split('.').any(|it| it == word);
        let (is_least, is_absolute) = (has("min"), has("abs"));
        let transfer = self.decoded(Transfer::take(m))?;
        let reduction = reduced.map(|it| self.row_reduction(m, it)).transpose()?;
        let rest = ["ld", "sp::2:4", "b2", "f32", "min", "max", "abs"];
        rest.into_iter().for_each(|word| _ = m.flag(word));
        let values = Vec::from_iter((0..transfer.registers()).map(|_| self.temporary()));
        if values.len() < 4 {
            return Err(self.wrong_operands(m));
        }
        let op = TensorOp::Load {
            transfer,
            address: self.tensor_address(address)?,
            values: values.clone().into(),
            reduction,
        };
        self.emit(Action::Tcgen05(Box::new(Tcgen05 { blocks: 1, op })));

        let (mut words, mut chosen) = (
            vec![self.constant(0); values.len().div_ceil(32)],
            Vec::new(),
        );
        for group in values.chunks(4) {
            for index in self.best_two(group, is_least, is_absolute) {
                let word = &mut words[chosen.len() / 16];
                let field = [
                    index,
                    *word,
                    self.constant(2 * (chosen.len() as u64 % 16)),
                    self.constant(2),
                ];
                *word = self.compute("bfi.b32", &field);
                chosen.push((1..4).fold(group[0], |other, at| {
                    let is_it = self.with("setp.eq.u32", index, at as u64);
                    self.compute("selp.b32", &[group[at], other, is_it])
                }));
            }
        }
        let to = [
            self.outputs(indices, words.len())?,
            self.outputs(kept, chosen.len())?,
        ];
        self.emit(Action::Move {
            to: to.concat().into(),
            from: [words, chosen].concat().into(),
        });
        Ok(())
    }

    /// An op whose second source is a constant.
    fn with(&mut self, mnemonic: &str, value: Reg, constant: u64) -> Reg {
        let constant = self.constant(constant);
        self.compute(mnemonic, &[value, constant])
    }

    /// A number that is larger for a float that is kept sooner. A NaN always is.
    fn rank(&mut self, value: Reg, is_least: bool, is_absolute: bool) -> Reg {
        let magnitude = self.with("and.b32", value, 0x7FFF_FFFF);
        let value = if is_absolute { magnitude } else { value };
        let sign = self.with("shr.s32", value, 31);
        let flipped = self.with("or.b32", sign, 0x8000_0000);
        let ordered = self.compute("xor.b32", &[value, flipped]);
        let ordered = self.with(
            "xor.b32",
            ordered,
            if is_least { u32::MAX.into() } else { 0 },
        );
        let is_nan = self.with("setp.gt.u32", magnitude, 0x7F80_0000);
        let most = self.constant(u32::MAX.into());
        self.compute("selp.b32", &[most, ordered, is_nan])
    }

    /// The places of the two values that are kept, in order. The manual leaves ties open, and here
    /// the earlier wins.
    fn best_two(&mut self, group: &[Reg], is_least: bool, is_absolute: bool) -> [Reg; 2] {
        let sorted = |builder: &mut Self, pair: [Reg; 2]| {
            ["min.u64", "max.u64"].map(|mnemonic| builder.compute(mnemonic, &pair))
        };
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| {
            let rank = self.rank(group[at], is_least, is_absolute);
            let key = self.with("mul.wide.u32", rank, 4);
            self.with("or.b64", key, 3 - at as u64)
        });
        let [[low, high], [other_low, other_high]] =
            [[a, b], [c, d]].map(|pair| sorted(self, pair));
        let [runner_up, first] = sorted(self, [high, other_high]);
        let best_low = self.compute("max.u64", &[low, other_low]);
        let second = self.compute("max.u64", &[runner_up, best_low]);
        let places = [first, second].map(|key| {
            let reversed = self.with("and.b64", key, 3);
            self.with("xor.b64", reversed, 3)
        });
        sorted(self, places)
    }
}
