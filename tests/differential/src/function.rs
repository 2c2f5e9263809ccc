//! A generated function, in single-assignment form with nested blocks.
//!
//! Its parameters are simply the variables that it uses and does not define. So removing a
//! statement leaves a valid function, which takes that statement's value as a parameter.

use crate::operation::Operation;
use crate::value::{Scalar, Type};

/// The most parameters that a function may have.
pub const MOST_PARAMETERS: usize = 10;
/// The length of a function's array of atomics.
pub const CELLS: usize = 3;
/// A loop's count is taken modulo this.
pub const LOOP_MODULUS: u8 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Unique in its function.
    pub id: usize,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Variable(Variable),
    Constant(Scalar, u128),
}

impl Operand {
    pub fn ty(self) -> Type {
        match self {
            Operand::Variable(variable) => variable.ty,
            Operand::Constant(scalar, _) => Type::Scalar(scalar),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Defined on entry: a variant's fields, or a loop's state and index.
    pub bindings: Vec<Variable>,
    pub statements: Vec<Statement>,
    pub results: Vec<Operand>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub defines: Variable,
    pub kind: Kind,
    pub operands: Vec<Operand>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// The number picks the orderings, if the operation is atomic.
    Apply(&'static Operation, u8),
    /// Panics unless its operand holds. Nothing uses its variable.
    Assert,
    /// Runs the first block if its operand holds, and else the second.
    If,
    /// Runs the block of the first inclusive range that holds its operand, or else the last.
    MatchRanges(Vec<(u128, u128)>),
    /// Runs the block of its operand's variant.
    MatchVariants,
    /// Its operands are the first state, the first index and the count. Its block gives the next
    /// state, and whether to break before taking that.
    Loop(Iteration),
    /// Runs its block in a function that is never inlined.
    Call,
}

#[derive(Clone, Copy, Debug)]
pub enum Iteration {
    Exclusive,
    Inclusive,
    Reversed,
}

/// The memory that holds a function's atomics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Global,
    Shared,
    Stack,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub body: Block,
    pub memory: Memory,
    /// Whether its kernel inlines it.
    pub is_inlined: bool,
}

impl Statement {
    /// Calls `visit` on it, and on each statement within it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        visit(self);
        self.blocks.iter().for_each(|block| block.walk(visit));
    }
}

impl Block {
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        for statement in &self.statements {
            statement.walk(visit);
        }
    }

    /// Every statement, at any depth.
    pub fn all_statements(&self) -> Vec<&Statement> {
        let mut all = Vec::new();
        self.walk(&mut |statement| all.push(statement));
        all
    }

    /// Every operand and result, at any depth.
    pub fn all_operands(&self) -> Vec<Operand> {
        let mut all = Vec::new();
        self.walk(&mut |statement| {
            all.extend(&statement.operands);
            all.extend(statement.blocks.iter().flat_map(|block| &block.results));
        });
        all.extend(&self.results);
        all
    }

    /// The variables that it uses and does not define, in the order of their first use.
    pub fn free_variables(&self) -> Vec<Variable> {
        let mut defined = self.bindings.clone();
        self.walk(&mut |statement| {
            defined.push(statement.defines);
            defined.extend(statement.blocks.iter().flat_map(|block| &block.bindings));
        });
        let mut free = Vec::new();
        for operand in self.all_operands() {
            if let Operand::Variable(variable) = operand
                && !defined.contains(&variable)
                && !free.contains(&variable)
            {
                free.push(variable);
            }
        }
        free
    }

    /// The type in the atomics that it uses, if any.
    pub fn cell_type(&self) -> Option<Scalar> {
        let mut found = None;
        self.walk(&mut |statement| match statement.kind {
            Kind::Apply(operation, _) if operation.is_atomic => found = operation.result.scalar(),
            _ => {}
        });
        found
    }
}

impl Function {
    /// What shrinking reduces: its statements, then the uses of variables, then its call.
    pub fn size(&self) -> (usize, usize, bool) {
        let operands = self.body.all_operands();
        let is_variable = |operand: &&Operand| matches!(operand, Operand::Variable(_));
        let uses = operands.iter().filter(is_variable).count() + self.body.results.len();
        (self.body.all_statements().len(), uses, !self.is_inlined)
    }
}
