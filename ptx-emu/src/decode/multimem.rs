//! Decodes `multimem`.

use super::builder::{Builder, Result};
use super::memory::{scope, semantics, space, vector_length};
use crate::alu::modifiers::Modifiers;
use crate::alu::multimem::Combination;
use crate::alu::types::Type;
use crate::literal::Width;
use crate::program::{Access, Action, Multimem, MultimemOp, Order};
use crate::race::Scope;
use ptx_text::Operand;

impl<'a> Builder<'a> {
    pub fn multimem(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        let [first, second] = self.exactly(m, operands)?;
        let name = self.require(m, &["ld_reduce", "st", "red"].map(|name| (name, name)))?;
        let ty = self.decoded(m.any_type())?;
        let (op, address) = match name {
            "ld_reduce" => (
                MultimemOp::Load(self.decoded(Combination::take(m, ty))?),
                second,
            ),
            "red" => (MultimemOp::Reduce(self.reduction(m)?), first),
            _ => (MultimemOp::Store, first),
        };
        // No thread waits for an `.async` store, and so none can tell it from another.
        let (_, is_async) = (m.flag("weak"), m.flag("async"));
        let (acquire, release) = semantics(m).unwrap_or_default();
        let scope = scope(m).or((name == "red").then_some(Scope::Grid));
        let order = Order {
            scope,
            acquire,
            release,
        };
        self.note_release(order);
        self.program.blocks_interact = true;

        let (space, address, offset) = self.address(address, space(m))?;
        let (bits, is_float) = match ty {
            Type::Float(float) => (float.count * float.format.bits(), float.count == 1),
            Type::Int(int) => (int.bits, false),
            _ => (ty.kind().bits(), false),
        };
        let count = vector_length(m);
        if !is_async && !matches!(bits as usize * count, 32 | 64 | 128) {
            return self.decoded(Err(m.invalid("must move 32, 64 or 128 bits")));
        }
        let values = match op {
            MultimemOp::Load(_) => self.outputs(first, count)?,
            _ => self.inputs(second, Width { bits, is_float }, count)?,
        };
        let access = Access {
            space,
            offset,
            element: (bits / 8) as u8,
            count: count as u8,
            signed: false,
            order,
        };
        self.emit(Action::Multimem(Box::new(Multimem {
            op,
            access,
            address,
            values: values.into(),
        })));
        Ok(())
    }
}
