//! Interprets a function.
//!
//! A compiled function cannot tell which inputs are fair, nor which bits of a NaN Rust defines, and
//! this can. The host then runs the compiled function, which must agree.

use crate::function::{Block, Iteration, Kind, LOOP_MODULUS, Operand, Statement, Variable};
use crate::operation::{Nan, Operation};
use crate::value::{Scalar, Unspecified, Value};

/// Why an input has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The function panics.
    Panic,
    /// The result depends on what Rust leaves open.
    Unspecified,
}

/// The state of one call.
#[derive(Default)]
pub struct Model {
    /// The latest value of each variable, by its id.
    values: Vec<Value>,
    /// The atomics.
    pub cells: Value,
}

impl Model {
    pub fn set(&mut self, variable: Variable, value: Value) {
        if self.values.len() <= variable.id {
            self.values.resize(variable.id + 16, Value::default());
        }
        self.values[variable.id] = value;
    }

    /// A variable that was never reached is zero.
    pub fn get(&self, operand: Operand) -> Value {
        match operand {
            Operand::Variable(variable) => match self.values.get(variable.id) {
                Some(value) => *value,
                None => Value::default(),
            },
            Operand::Constant(_, bits) => Value::of(&[bits]),
        }
    }

    /// Runs the statements of `block`, and returns its first result.
    pub fn run(&mut self, block: &Block) -> Result<Value, Stop> {
        for statement in &block.statements {
            let value = self.statement(statement)?;
            self.set(statement.defines, value);
        }
        Ok(self.get(block.results[0]))
    }

    fn statement(&mut self, statement: &Statement) -> Result<Value, Stop> {
        let Statement {
            kind,
            operands,
            blocks,
            ..
        } = statement;
        let values: Vec<_> = operands.iter().map(|&operand| self.get(operand)).collect();
        match kind {
            Kind::Apply(operation, _) => self.apply(operation, &values),
            Kind::Assert if values[0].bits() == 0 => Err(Stop::Panic),
            Kind::Assert => Ok(values[0]),
            Kind::If => self.run(&blocks[usize::from(values[0].bits() == 0)]),
            Kind::MatchRanges(ranges) => {
                let (scalar, bits) = (scalar_of(operands[0]), values[0].bits());
                let holds =
                    |&(low, high)| !scalar.is_less(bits, low) && !scalar.is_less(high, bits);
                self.run(&blocks[ranges.iter().position(holds).unwrap_or(ranges.len())])
            }
            Kind::MatchVariants => {
                let block = &blocks[values[0].bits() as usize];
                for (&field, &bits) in block.bindings.iter().zip(&values[0].lanes[1..]) {
                    self.set(field, Value::of(&[bits]));
                }
                self.run(block)
            }
            Kind::Loop(iteration) => {
                let (scalar, body, mut state) = (scalar_of(operands[1]), &blocks[0], values[0]);
                for index in indices(*iteration, scalar, values[1].bits(), values[2].bits()) {
                    self.set(body.bindings[0], state);
                    self.set(
                        body.bindings[1],
                        Value::of(&[index as u128 & scalar.mask()]),
                    );
                    let next = self.run(body)?;
                    if self.get(body.results[1]).bits() != 0 {
                        break;
                    }
                    state = next;
                }
                Ok(state)
            }
            Kind::Call => self.run(&blocks[0]),
        }
    }

    fn apply(&mut self, operation: &Operation, values: &[Value]) -> Result<Value, Stop> {
        let mut result =
            (operation.evaluate)(values, &mut self.cells).ok_or(match operation.nan {
                Nan::Arithmetic => Stop::Unspecified,
                _ => Stop::Panic,
            })?;
        let is_nan = (operation.result.scalar()).is_some_and(|ty| ty.is_nan(result.bits()));
        let Unspecified { sign, payload } = values[0].unspecified;
        let (sign, payload) = match operation.nan {
            Nan::Bits if values.iter().any(|value| value.unspecified.any()) => {
                return Err(Stop::Unspecified);
            }
            Nan::Sign if sign => return Err(Stop::Unspecified),
            Nan::Bits | Nan::Sign => (false, false),
            Nan::Arithmetic => (is_nan, is_nan),
            Nan::Neg => (sign, payload),
            Nan::Abs => (false, payload),
            Nan::Copysign if values[1].unspecified.sign && !is_nan => {
                return Err(Stop::Unspecified);
            }
            Nan::Copysign => (values[1].unspecified.sign, payload),
        };
        result.unspecified = Unspecified { sign, payload };
        Ok(result)
    }
}

fn scalar_of(operand: Operand) -> Scalar {
    operand.ty().scalar().expect("it is an integer")
}

/// The indices from `start` to `start.saturating_add(count % LOOP_MODULUS)`.
fn indices(iteration: Iteration, scalar: Scalar, start: u128, count: u128) -> Vec<i128> {
    let (least, greatest) = match scalar.is_signed() {
        true => (scalar.top_bit(), scalar.top_bit() - 1),
        false => (0, scalar.mask()),
    };
    let start = scalar.number(start);
    let end = start + scalar.number(count) % i128::from(LOOP_MODULUS);
    let end = end.clamp(scalar.number(least), scalar.number(greatest));
    match iteration {
        Iteration::Exclusive => (start..end).collect(),
        Iteration::Inclusive => (start..=end).collect(),
        Iteration::Reversed => (start..end).rev().collect(),
    }
}
