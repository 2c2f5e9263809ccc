//! A variant as PTX text.

use super::{Kind, Operand, Placement, Selector, Variant};

impl Variant {
    /// The instruction, with its semicolon.
    ///
    /// `spell` is given an operand's index and the index within its vector, and returns the
    /// register with any selector, the address inside the brackets, or the immediate.
    pub fn assembly(&self, mut spell: impl FnMut(usize, usize) -> String) -> String {
        if let (
            true,
            [
                Operand {
                    kind: Kind::Value { ty, .. },
                    ..
                },
            ],
        ) = (self.mnemonic.is_special_register(), &self.operands[..])
        {
            return format!("mov.{ty} {}, {};", spell(0, 0), self.mnemonic);
        }
        let mut text = self.mnemonic.to_string();
        let mut separator = " ";
        for (index, operand) in self.operands.iter().enumerate() {
            let spelt = match operand.kind {
                Kind::Carry | Kind::Borrow | Kind::InFlight => continue,
                Kind::Sink => "_".to_owned(),
                Kind::Address(_) => format!("[{}]", spell(index, 0)),
                Kind::Value { len: Some(len), .. } => {
                    let elements: Vec<_> = (0..len.into()).map(|at| spell(index, at)).collect();
                    format!("{{{}}}", elements.join(", "))
                }
                _ if operand.negated => format!("-{}", spell(index, 0)),
                _ => spell(index, 0),
            };
            match operand.placement {
                Placement::Listed => text.extend([separator, &spelt]),
                Placement::Piped => text.extend(["|", &spelt]),
                Placement::Bracketed => {
                    text.pop();
                    text.extend([", ", &spelt, "]"]);
                }
            }
            separator = ", ";
        }
        text + ";"
    }

    /// The instruction with each immediate's last value, and each selector that cannot be left
    /// out. `register` names the registers, as `spell` does for [`Variant::assembly`].
    pub fn example(&self, mut register: impl FnMut(usize, usize) -> String) -> String {
        self.assembly(|index, element| match &self.operands[index] {
            Operand {
                kind: Kind::Immediate(allowed),
                ..
            } => allowed.ends()[1].to_string(),
            Operand {
                selector: Some(selector @ Selector::Merge),
                ..
            } => {
                format!("{}.{}", register(index, element), selector.example())
            }
            _ => register(index, element),
        })
    }
}
