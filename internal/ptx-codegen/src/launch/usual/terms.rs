//! Reads integers of a kernel as the terms of a plan, and tells what each depends on.

use std::collections::HashMap;

use ptx_abi::usual::Sign::{Signed, Unsigned};
use ptx_abi::usual::{Input, Operation, Relation};

use crate::assembly::Assembly;
use crate::llvm::Comparison::*;
use crate::llvm::Opcode::*;
use crate::llvm::{Call, Comparison, Function, Instruction, Phi, Value};

/// How an integer comes about.
#[derive(Clone, Copy)]
pub enum Term {
    Constant(i64),
    Input(Input),
    /// A thread's or a block's index, which is below this input.
    Index(Input),
    /// An operation with one operand has it twice.
    Apply(Operation, Value, Value),
    Select([Value; 3]),
    Phi(Phi),
}

/// The width of an integer that a plan can hold, or of a pointer.
pub fn bits(value: Value) -> Option<u8> {
    match value.ty() {
        ty if ty.is_pointer() => Some(64),
        ty if ty.lanes().is_some() => None,
        ty => ty.integer_bits().filter(|&it| it <= 64).map(|it| it as u8),
    }
}

impl Term {
    pub fn of(value: Value, kernel: Function) -> Option<Term> {
        bits(value)?;
        if let Some(input) = argument(value, kernel) {
            return Some(Term::Input(input));
        }
        let Some(instruction) = value.as_instruction() else {
            return value.as_i64().map(Term::Constant);
        };
        let operand = |index| Some(value.operand(index)).filter(|&it| bits(it).is_some());
        let unary = |sign| {
            Some(Term::Apply(
                Operation::Resize(sign),
                operand(0)?,
                operand(0)?,
            ))
        };
        let operation = match instruction.opcode() {
            LLVMIntToPtr if bits(operand(0)?) == Some(64) => return unary(Unsigned),
            _ if value.ty().is_pointer() => return None,
            LLVMPHI => return instruction.as_phi().map(Term::Phi),
            LLVMSelect => return Some(Term::Select([operand(0)?, operand(1)?, operand(2)?])),
            LLVMZExt | LLVMTrunc | LLVMFreeze => return unary(Unsigned),
            LLVMSExt => return unary(Signed),
            LLVMCall => match instruction.intrinsic().as_deref() {
                Some("umin") => Operation::Min(Unsigned),
                Some("umax") => Operation::Max(Unsigned),
                Some("smin") => Operation::Min(Signed),
                Some("smax") => Operation::Max(Signed),
                _ => match &*moved(instruction.as_call()?)? {
                    "$1" => return unary(Unsigned),
                    register => return special(register),
                },
            },
            LLVMOr if instruction.is_disjoint() => Operation::Add,
            LLVMAdd => Operation::Add,
            LLVMSub => Operation::Subtract,
            LLVMMul => Operation::Multiply,
            LLVMUDiv => Operation::Divide,
            LLVMURem => Operation::Remainder,
            LLVMShl => Operation::ShiftLeft,
            LLVMLShr => Operation::ShiftRight(Unsigned),
            LLVMAShr => Operation::ShiftRight(Signed),
            LLVMAnd => Operation::And,
            LLVMOr => Operation::Or,
            LLVMXor => Operation::Xor,
            // A pointer's bits depend on its address space.
            LLVMICmp if !value.operand(0).ty().is_pointer() => {
                Operation::Compare(relation(instruction.comparison()?))
            }
            _ => return None,
        };
        Some(Term::Apply(operation, operand(0)?, operand(1)?))
    }
}

fn relation(comparison: Comparison) -> Relation {
    match comparison {
        LLVMIntEQ => Relation::Equal,
        LLVMIntNE => Relation::Unequal,
        LLVMIntULT => Relation::Below(Unsigned),
        LLVMIntULE => Relation::AtMost(Unsigned),
        LLVMIntUGT => Relation::Above(Unsigned),
        LLVMIntUGE => Relation::AtLeast(Unsigned),
        LLVMIntSLT => Relation::Below(Signed),
        LLVMIntSLE => Relation::AtMost(Signed),
        LLVMIntSGT => Relation::Above(Signed),
        LLVMIntSGE => Relation::AtLeast(Signed),
    }
}

/// What it gives, if it is assembly of one 32-bit `mov`.
fn moved(call: Call) -> Option<String> {
    let only = Assembly::of(call)?.only()?;
    let [to, from] = &only.operands[..] else {
        return None;
    };
    (matches!(&*only.mnemonic, "mov.u32" | "mov.b32") && to.to_string() == "$0")
        .then(|| from.to_string())
}

fn special(register: &str) -> Option<Term> {
    let (name, axis) = register.split_once('.')?;
    let axis = ["x", "y", "z"].iter().position(|&it| it == axis)? as u8;
    Some(match name {
        "%nctaid" => Term::Input(Input::Grid(axis)),
        "%ntid" => Term::Input(Input::Block(axis)),
        "%ctaid" => Term::Index(Input::Grid(axis)),
        "%tid" => Term::Index(Input::Block(axis)),
        _ => return None,
    })
}

/// Where the host has put it, if it is a parameter, or a field of one that nothing writes.
pub fn argument(value: Value, kernel: Function) -> Option<Input> {
    let place = |parameter| kernel.parameters().iter().position(|&it| it == parameter);
    let (index, offset) = match value.as_instruction() {
        None => (
            place(value).filter(|&it| !kernel.is_by_value(it as u32))?,
            0,
        ),
        Some(field) if field.is_plain_load() => {
            let (whole, offset) = without_offset(field.operand(0))?;
            let is_sent =
                |&it: &usize| kernel.is_by_value(it as u32) && kernel.is_only_read(it as u32);
            (place(whole).filter(is_sent)?, offset)
        }
        Some(field) => {
            let offset = u64::from(field.extracted_element()?) * field.size_of(field.ty());
            (place(field.operand(0))?, offset)
        }
    };
    Some(Input::Argument {
        index: index.try_into().ok()?,
        offset: offset.try_into().ok()?,
    })
}

fn without_offset(mut address: Value) -> Option<(Value, u64)> {
    let mut offset = 0u64;
    while let Some(step) = address.as_instruction() {
        for (index, stride) in step.strides()? {
            offset = offset.checked_add(index.as_u64()?.checked_mul(stride)?)?;
        }
        address = step.operand(0);
    }
    Some((address, offset))
}

/// What a value depends on.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Dependence {
    /// Only the arguments and the launch's shape.
    Launch,
    /// Also the thread, or the way that it has taken.
    Thread,
    /// Memory, or something else that a plan cannot follow.
    Unknown,
}

/// The terms of one kernel.
pub struct Terms {
    kernel: Function,
    known: HashMap<Value, (Term, Dependence)>,
}

impl Terms {
    pub fn of(kernel: Function) -> Terms {
        let term = |it: Instruction| Some((*it, Term::of(*it, kernel)?));
        let all: Vec<_> = kernel.instructions().filter_map(term).collect();
        let first = |&(value, term)| (value, (term, Dependence::Launch));
        let known = all.iter().map(first).collect();
        let (mut terms, mut has_changed) = (Terms { kernel, known }, true);
        while std::mem::take(&mut has_changed) {
            for &(value, term) in &all {
                let (least, operands) = match term {
                    Term::Constant(_) | Term::Input(_) => (Dependence::Launch, vec![]),
                    Term::Index(_) => (Dependence::Thread, vec![]),
                    Term::Apply(_, a, b) => (Dependence::Launch, vec![a, b]),
                    Term::Select(operands) => (Dependence::Launch, operands.into()),
                    Term::Phi(phi) => (Dependence::Thread, phi.operands()),
                };
                let operands = operands.into_iter().map(|it| terms.dependence(it));
                let new = operands.fold(least, Ord::max);
                let old = terms.known.insert(value, (term, new));
                has_changed |= old.is_some_and(|old| old.1 != new);
            }
        }
        terms
    }

    /// `None` if it depends on something unknown.
    pub fn term(&self, value: Value) -> Option<Term> {
        self.find(value).map(|it| it.0)
    }

    pub fn dependence(&self, value: Value) -> Dependence {
        self.find(value).map_or(Dependence::Unknown, |it| it.1)
    }

    fn find(&self, value: Value) -> Option<(Term, Dependence)> {
        match value.as_instruction() {
            Some(_) => (self.known.get(&value).copied()).filter(|it| it.1 != Dependence::Unknown),
            None => Some((Term::of(value, self.kernel)?, Dependence::Launch)),
        }
    }
}
