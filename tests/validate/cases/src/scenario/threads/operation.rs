//! What the manual says that `atom`, `red` and `redux` do to one number.

use ptx_float::Format;

use crate::Form;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Xor,
    Add,
    Min,
    Max,
    Inc,
    Dec,
    Exchange,
    CompareAndSwap,
}

impl Operator {
    pub fn of(form: &Form) -> Option<Self> {
        form.variant.mnemonic.modifiers().find_map(|modifier| {
            Some(match modifier {
                "and" => Operator::And,
                "or" => Operator::Or,
                "xor" => Operator::Xor,
                "add" => Operator::Add,
                "min" => Operator::Min,
                "max" => Operator::Max,
                "inc" => Operator::Inc,
                "dec" => Operator::Dec,
                "exch" => Operator::Exchange,
                "cas" => Operator::CompareAndSwap,
                _ => return None,
            })
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unsigned,
    Signed,
    Float(Format),
}

/// An operator on numbers of `bits` bits. A packed type holds two of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub operator: Operator,
    pub number: Number,
    pub bits: u32,
}

impl Operation {
    pub fn of(form: &Form) -> Self {
        let mnemonic = &form.variant.mnemonic;
        let float = |format: Format| (Number::Float(format), format.bits());
        let (number, bits) = match mnemonic.modifiers().last().unwrap_or_default() {
            "f16" | "f16x2" => float(Format::F16),
            "bf16" | "bf16x2" => float(Format::Bf16),
            "f32" => float(Format::F32),
            "f64" => float(Format::F64),
            "s32" => (Number::Signed, 32),
            "s64" => (Number::Signed, 64),
            other => (Number::Unsigned, other[1..].parse().expect("a type")),
        };
        Operation {
            operator: Operator::of(form).expect("it names an operator"),
            number,
            bits,
        }
    }

    /// Whether ptxas gets the atomic `form` wrong on another block's shared memory, as
    /// `tests/validate/reproductions/remote_atomics.cu` shows. The emulator refuses that.
    pub fn is_miscompiled_remotely(form: &Form) -> bool {
        let operation = Self::of(form);
        match operation.operator {
            Operator::Add => form.has("f16x2") || form.has("bf16x2"),
            Operator::Exchange | Operator::CompareAndSwap => false,
            _ => operation.bits == 64,
        }
    }

    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    pub fn top_bit(self) -> u128 {
        1 << (self.bits - 1)
    }

    /// What becomes of `old`. Only `cas` has a `c`. Floats are no NaNs, and their sums are exact.
    pub fn apply(self, old: u128, b: u128, c: u128) -> u128 {
        let is_less = || match self.number {
            Number::Unsigned => b < old,
            Number::Signed => b ^ self.top_bit() < old ^ self.top_bit(),
            Number::Float(format) => format.to_f64(b as u64) < format.to_f64(old as u64),
        };
        match (self.operator, self.number) {
            (Operator::And, _) => old & b,
            (Operator::Or, _) => old | b,
            (Operator::Xor, _) => old ^ b,
            (Operator::Add, Number::Float(format)) => {
                let sum = format.to_f64(old as u64) + format.to_f64(b as u64);
                format.nearest(sum).into()
            }
            (Operator::Add, _) => (old + b) & self.mask(),
            (Operator::Min, _) if is_less() => b,
            (Operator::Max, _) if !is_less() => b,
            (Operator::Inc, _) if old >= b => 0,
            (Operator::Inc, _) => old + 1,
            (Operator::Dec, _) if old == 0 || old > b => b,
            (Operator::Dec, _) => old - 1,
            (Operator::Exchange, _) => b,
            (Operator::CompareAndSwap, _) if old == b => c,
            (Operator::Min | Operator::Max | Operator::CompareAndSwap, _) => old,
        }
    }
}
