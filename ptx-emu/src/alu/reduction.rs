//! The arithmetic of `atom`, `red`, `redux` and the bulk reductions.

use ptx_float::Format;

use super::float::{self, Extremum, Output};
use super::modifiers::{DecodeError, Modifiers};
use super::types::{Float, Int, Type, low_mask};
use crate::lanes::{from_bytes, to_bytes};

/// How a value in memory, or a running result, takes in an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reduction {
    operation: Operation,
    bits: u32,
    /// Whether it is `cp.reduce.async.bulk`, whose floats always go to global memory.
    is_bulk: bool,
    keeps_subnormals: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Int(Operator, Int),
    FloatAdd(Float),
    FloatExtremum(Float, Extremum),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Add,
    Min,
    Max,
    Inc,
    Dec,
    And,
    Or,
    Xor,
}

impl Reduction {
    /// Whether it only sets or clears bits, so that those of its result need no earlier value.
    pub fn is_mask(self) -> bool {
        matches!(
            self.operation,
            Operation::Int(Operator::And | Operator::Or, _)
        )
    }

    /// Picks the operation and the type out of a whole mnemonic, and ignores the other modifiers.
    pub fn decode(mnemonic: &str) -> Result<Self, DecodeError> {
        let mut m = Modifiers::new(mnemonic);
        let operator = m.require(&[
            ("add", Operator::Add),
            ("min", Operator::Min),
            ("max", Operator::Max),
            ("inc", Operator::Inc),
            ("dec", Operator::Dec),
            ("and", Operator::And),
            ("or", Operator::Or),
            ("xor", Operator::Xor),
        ])?;
        let ty = m.any_type()?;
        let operation = match (ty, operator) {
            (Type::Int(int @ Int { bits: 32 | 64, .. }), _) => Operation::Int(operator, int),
            (Type::Float(float), Operator::Add) if float.has_arithmetic() => {
                Operation::FloatAdd(float)
            }
            (Type::Float(float), Operator::Min | Operator::Max) if float.has_arithmetic() => {
                Operation::FloatExtremum(
                    float,
                    Extremum::decode(&mut m, float.format, operator == Operator::Max),
                )
            }
            _ => return Err(m.wrong_type()),
        };
        Ok(Self {
            operation,
            bits: ty.kind().bits(),
            is_bulk: m.opcode == "cp",
            keeps_subnormals: m.opcode == "cp" || m.flag("noftz"),
        })
    }

    /// The same, on integers that are `signed` or not.
    pub(crate) fn with_sign(mut self, signed: bool) -> Self {
        if let Operation::Int(_, int) = &mut self.operation {
            int.signed = signed;
        }
        self
    }

    /// The size of one element. A packed pair is one element.
    pub fn bytes(&self) -> usize {
        self.bits as usize / 8
    }

    /// What goes wrong when ptxas 13.0's code for `atom` or `red` does this to another block's
    /// shared memory. It falls back on what it has for local memory.
    pub(crate) fn remote_defect(&self) -> Option<&'static str> {
        match self.operation {
            Operation::FloatAdd(Float { count: 2, .. }) => {
                Some("adds packed floats as one integer")
            }
            Operation::Int(operator, _) if self.bits == 64 && operator != Operator::Add => {
                Some("makes a 64-bit `and`, `or`, `xor`, `min` or `max` a plain load and store")
            }
            _ => None,
        }
    }

    /// What `redux` gives for one lane alone, and so where its fold starts.
    pub fn first(&self, value: u64) -> u64 {
        match self.operation {
            Operation::FloatExtremum(..) => self.apply(value, value, false),
            Operation::Int(..) | Operation::FloatAdd(_) => value & low_mask(self.bits),
        }
    }

    /// Combines `operands` into `memory`, element by element.
    pub(crate) fn combine(&self, memory: &mut [u8], operands: &[u8], in_global: bool) {
        let size = self.bytes();
        for (old, operand) in memory.chunks_mut(size).zip(operands.chunks(size)) {
            to_bytes(
                self.apply(from_bytes(old), from_bytes(operand), in_global),
                old,
            );
        }
    }

    /// The new value. Global memory has adders of its own, which pass an `f64` NaN on without
    /// making it quiet, and flush `f32` subnormals for all but a bulk reduction or `.noftz`.
    pub fn apply(&self, old: u64, operand: u64, in_global: bool) -> u64 {
        let mask = low_mask(self.bits);
        let (old, operand) = (old & mask, operand & mask);
        match self.operation {
            Operation::FloatAdd(Float {
                format: format @ Format::F64,
                ..
            }) if in_global || self.is_bulk => {
                let nan = [operand, old].into_iter().find(|&bits| format.is_nan(bits));
                nan.unwrap_or_else(|| float::nearest_sum(format, operand, old))
            }
            Operation::FloatAdd(float) => {
                let ftz = in_global && !self.keeps_subnormals && float.format == Format::F32;
                let output = Output {
                    ftz,
                    ..Output::nearest(float.format)
                };
                float.map([operand, old], |[a, b]| float::add(output, a, b))
            }
            Operation::FloatExtremum(float, extremum) => {
                float.map([old, operand], |[a, b]| extremum.of(a, b))
            }
            Operation::Int(operator, int) => {
                mask & match operator {
                    Operator::Add => old.wrapping_add(operand),
                    Operator::Min => int.value(old).min(int.value(operand)) as u64,
                    Operator::Max => int.value(old).max(int.value(operand)) as u64,
                    Operator::Inc => {
                        if old >= operand {
                            0
                        } else {
                            old + 1
                        }
                    }
                    Operator::Dec => {
                        if old == 0 || old > operand {
                            operand
                        } else {
                            old - 1
                        }
                    }
                    Operator::And => old & operand,
                    Operator::Or => old | operand,
                    Operator::Xor => old ^ operand,
                }
            }
        }
    }
}
