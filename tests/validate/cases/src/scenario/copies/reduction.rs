//! What the manual says that an asynchronous reduction computes.

use std::cmp::{max_by_key, min_by_key};

use ptx_float::{Format, Rounding};
use ptx_host::tensor_map::Element;

use crate::Form;
use crate::input::{self, Random};
pub use crate::scenario::threads::operation::Operator;
use crate::scenario::threads::operation::{Number, Operation};

#[derive(Clone, Copy)]
pub struct Reduction {
    pub operator: Operator,
    pub element: Element,
}

impl Reduction {
    /// That of a form whose mnemonic has both the operator and the type.
    pub fn of(form: &Form) -> Option<Self> {
        let element = match form.variant.mnemonic.types().last()? {
            "b32" | "u32" => Element::U32,
            "b64" | "u64" => Element::U64,
            "s32" => Element::I32,
            "s64" => Element::I64,
            "f16" => Element::F16,
            "bf16" => Element::Bf16,
            // The manual has `.f32` flush subnormals, and Hopper keeps them.
            "f32" => Element::F32,
            "f64" => Element::F64,
            _ => return None,
        };
        Operator::of(form).map(|operator| Self { operator, element })
    }

    /// `operator` with each element that a tensor may have under it.
    pub fn on_tensors(operator: Operator) -> impl Iterator<Item = Self> {
        use Element::*;
        let elements: &[Element] = match operator {
            Operator::Add => &[U32, I32, U64, F16, Bf16, F32, F32Ftz, Tf32, Tf32Ftz, F64],
            Operator::Min | Operator::Max => &[U32, I32, U64, I64, F16, Bf16],
            Operator::Inc | Operator::Dec => &[U32],
            _ => &[U32, U64],
        };
        elements
            .iter()
            .map(move |&element| Self { operator, element })
    }

    pub fn bytes(self) -> usize {
        self.element.size()
    }

    pub fn values(self) -> input::Element {
        use Element::*;
        input::Element::Float(match self.element {
            F16 => Format::F16,
            Bf16 => Format::Bf16,
            F32 | F32Ftz | Tf32 | Tf32Ftz => Format::F32,
            F64 => Format::F64,
            _ => return input::Element::Int(8 * self.bytes() as u32),
        })
    }

    /// An old value, an operand, and their result, which is no NaN. The result of an even-numbered
    /// example is not the old value, and that of an odd one is not the operand.
    pub fn example(self, number: usize, random: &mut Random) -> [u64; 3] {
        loop {
            let [old, operand] = [(); 2].map(|()| self.values().sample(random));
            let unwanted = [old, operand][number % 2];
            if let Some(new) = self.apply(old, operand).filter(|&new| new != unwanted) {
                return [old, operand, new];
            }
        }
    }

    /// The new value, unless that is a NaN, whose bits the manual leaves open.
    pub fn apply(self, old: u64, operand: u64) -> Option<u64> {
        match self.values() {
            input::Element::Int(bits) => Some(self.on_integers(bits, old, operand)),
            input::Element::Float(format) => {
                Some(self.on_floats(format, old, operand)).filter(|&new| !format.is_nan(new))
            }
        }
    }

    fn on_integers(self, bits: u32, old: u64, operand: u64) -> u64 {
        let number = match self.element {
            Element::I32 | Element::I64 => Number::Signed,
            _ => Number::Unsigned,
        };
        let operation = Operation {
            operator: self.operator,
            number,
            bits,
        };
        operation.apply(old.into(), operand.into(), 0) as u64
    }

    fn on_floats(self, format: Format, old: u64, operand: u64) -> u64 {
        let flush = |bits| match self.element {
            Element::F32Ftz | Element::Tf32Ftz => format.flush_subnormal(bits),
            _ => bits,
        };
        // Negative zero comes just below zero.
        let rank = |&bits: &u64| match bits & format.sign_mask() {
            0 => bits as i64,
            _ => !(bits & format.magnitude_mask()) as i64,
        };
        match self.operator {
            Operator::Add => flush(format.add(flush(old), flush(operand), Rounding::NearestEven)),
            _ if format.is_nan(old) => operand,
            _ if format.is_nan(operand) => old,
            Operator::Min => min_by_key(old, operand, rank),
            _ => max_by_key(old, operand, rank),
        }
    }
}
