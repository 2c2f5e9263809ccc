//! Makes a random function.
//!
//! It works back from the results: asked for a value of some type, it reuses a variable, or asks for
//! the operands of a statement that gives that type. So no statement is dead. Each function keeps
//! mostly to a few types, so that its operations meet each other and not only casts. Half of
//! the functions also keep to a few common operations, in longer chains, as faulty folds need those.

use std::mem;

use fastrand::Rng;

use crate::edges::{self, chance, pick};
use crate::function::{Block, Function, Iteration, Kind, Memory, Operand, Statement, Variable};
use crate::operation::{Operation, is_constant};
use crate::operations;
use crate::value::Scalar::{self, *};
use crate::value::Type;

/// Each as often as it is to be chosen.
const SCALARS: [Scalar; 22] = [
    U8, U8, I8, I8, U16, U16, I16, I16, U32, U32, I32, I32, U64, U64, I64, I64, U128, I128, F32,
    F32, F64, F64,
];
/// Those that have an atomic type, and but for the last can index a loop.
const WORDS: [Scalar; 9] = [U8, I8, U16, I16, U32, I32, U64, I64, Bool];
const USUAL_PARAMETERS: usize = 5;

pub fn function(rng: &mut Rng) -> Function {
    let cell_type = chance(rng, 10).then(|| pick(rng, &WORDS));
    let types = (0..rng.usize(1..=3)).map(|_| pick(rng, &SCALARS));
    let mut generator = Generator {
        types: types.chain(cell_type).collect(),
        cell_type,
        vocabulary: rng.bool().then(|| rng.u64(..)),
        budget: rng.usize(4..=18),
        rng,
        variables: 0,
        parameters: Vec::new(),
        visible: Vec::new(),
        statements: Vec::new(),
    };
    let body = generator.block(Vec::new(), |this| {
        let (depth, count) = (this.rng.u32(3..=4), this.rng.usize(1..=2));
        let depth = depth + u32::from(this.vocabulary.is_some());
        let mut results = Vec::new();
        for _ in 0..count {
            let ty = Type::Scalar(this.scalar());
            results.push(this.computed(ty, depth));
        }
        results.extend(cell_type.map(|scalar| this.atomic(scalar, 1)));
        results
    });
    Function {
        body,
        memory: pick(rng, &[Memory::Global, Memory::Shared, Memory::Stack]),
        is_inlined: chance(rng, 92),
    }
}

struct Generator<'a> {
    rng: &'a mut Rng,
    /// The types that it prefers.
    types: Vec<Scalar>,
    cell_type: Option<Scalar>,
    /// If it keeps to a few operations, the seed that chooses them.
    vocabulary: Option<u64>,
    /// How many more values it may compute.
    budget: usize,
    variables: usize,
    parameters: Vec<Variable>,
    /// The local variables in scope.
    visible: Vec<Variable>,
    /// Those of the innermost block.
    statements: Vec<Statement>,
}

impl Generator<'_> {
    fn chance(&mut self, percent: u32) -> bool {
        chance(self.rng, percent)
    }

    fn scalar(&mut self) -> Scalar {
        pick(self.rng, &self.types)
    }

    /// A preferred type among `allowed`, or else any of those.
    fn scalar_among(&mut self, allowed: &[Scalar]) -> Scalar {
        let preferred = Some(self.scalar()).filter(|scalar| allowed.contains(scalar));
        preferred.unwrap_or_else(|| pick(self.rng, allowed))
    }

    fn variable(&mut self, ty: Type) -> Variable {
        self.variables += 1;
        let id = self.variables;
        Variable { id, ty }
    }

    fn constant(&mut self, scalar: Scalar) -> Operand {
        Operand::Constant(scalar, edges::scalar(self.rng, scalar))
    }

    fn push(
        &mut self,
        ty: Type,
        kind: Kind,
        operands: Vec<Operand>,
        blocks: Vec<Block>,
    ) -> Operand {
        let defines = self.variable(ty);
        if !matches!(kind, Kind::Assert) {
            self.visible.push(defines);
        }
        self.statements.push(Statement {
            defines,
            kind,
            operands,
            blocks,
        });
        Operand::Variable(defines)
    }

    fn block(
        &mut self,
        bindings: Vec<Variable>,
        results: impl FnOnce(&mut Self) -> Vec<Operand>,
    ) -> Block {
        let (outer, visible) = (mem::take(&mut self.statements), self.visible.len());
        self.visible.extend(&bindings);
        let results = results(self);
        self.visible.truncate(visible);
        let statements = mem::replace(&mut self.statements, outer);
        Block {
            bindings,
            statements,
            results,
        }
    }

    fn arm(&mut self, ty: Type, depth: u32) -> Block {
        self.block(Vec::new(), |this| vec![this.value(ty, depth)])
    }

    /// Any value of this type, at most `depth` statements from the parameters.
    fn value(&mut self, ty: Type, depth: u32) -> Operand {
        match ty {
            _ if depth > 0 && self.budget > 0 && self.chance(70) => self.computed(ty, depth),
            Type::Scalar(scalar) if scalar != Bool && self.chance(25) => self.constant(scalar),
            _ => self.leaf(ty),
        }
    }

    /// A value that is no constant.
    fn unknown(&mut self, ty: Type, depth: u32) -> Operand {
        match self.value(ty, depth) {
            Operand::Constant(..) => self.leaf(ty),
            variable => variable,
        }
    }

    /// A variable in scope, a new parameter, or an aggregate made of such.
    fn leaf(&mut self, ty: Type) -> Operand {
        let known = self.parameters.iter().chain(&self.visible).copied();
        let known: Vec<_> = known.filter(|variable| variable.ty == ty).collect();
        let is_full = self.parameters.len() >= USUAL_PARAMETERS;
        if !known.is_empty() && (is_full || self.chance(55)) {
            return Operand::Variable(pick(self.rng, &known));
        }
        if ty.scalar().is_none() {
            return self.application(ty, 1);
        }
        let parameter = self.variable(ty);
        self.parameters.push(parameter);
        self.perhaps_assert(Operand::Variable(parameter), 8)
    }

    /// The value of a new statement.
    fn computed(&mut self, ty: Type, depth: u32) -> Operand {
        self.budget = self.budget.saturating_sub(1);
        if let Some(scalar) = self.cell_type.filter(|&cell| ty == Type::Scalar(cell))
            && self.chance(40)
        {
            return self.atomic(scalar, depth);
        }
        let value = match self.rng.u32(..100) {
            0..14 => self.guarded(ty, depth),
            14..20 => self.branch(ty, depth),
            20..22 => self.match_ranges(ty, depth),
            22..25 => self.match_variants(ty, depth),
            25..29 => self.repeat(ty, depth),
            29..32 => {
                let body = self.block(Vec::new(), |this| vec![this.application(ty, depth)]);
                self.push(ty, Kind::Call, Vec::new(), vec![body])
            }
            _ => self.application(ty, depth),
        };
        self.perhaps_assert(value, 2)
    }

    /// An operation with this result. With no `depth` to spare, it takes only scalars.
    fn operation(&mut self, ty: Type, depth: u32) -> &'static Operation {
        loop {
            let operation = pick(self.rng, operations::giving(ty));
            let types = || operation.operands.iter().map(|&(_, ty)| ty);
            let is_usual = |scalar| self.types.contains(&scalar) || Some(scalar) == ty.element();
            let mut elements = types().filter_map(Type::element);
            let is_preferred = elements
                .next()
                .is_none_or(|first| first == Bool || is_usual(first))
                && elements.all(|other| is_usual(other) || matches!(other, Bool | U8 | U32));
            let is_too_deep = depth <= 1 && types().any(|ty| ty.scalar().is_none());
            if !operation.is_atomic
                && !is_too_deep
                && (is_preferred || self.chance(10))
                && (self.knows(operation) || self.chance(3))
            {
                return operation;
            }
        }
    }

    fn knows(&self, operation: &Operation) -> bool {
        self.vocabulary.is_none_or(|seed| {
            let mix = |hash: u64, byte| hash.wrapping_mul(31) ^ u64::from(byte);
            // Without spaces, which one rustc may place otherwise than another.
            let text = operation.text.bytes().filter(u8::is_ascii_graphic);
            operation.weight >= 3 && Rng::with_seed(text.fold(seed, mix)).u8(..4) == 0
        })
    }

    /// Operands for `operation`. The first is no constant, or LLVM would often fold the whole.
    fn operands(&mut self, operation: &Operation, depth: u32) -> Vec<Operand> {
        let operands = operation.operands.iter().enumerate();
        let operands = operands.map(|(at, &(name, ty))| match ty {
            Type::Scalar(scalar) if is_constant(name) => self.constant(scalar),
            _ if at == 0 && (operation.operands.len() == 1 || self.chance(85)) => {
                self.unknown(ty, depth - 1)
            }
            _ => self.value(ty, depth - 1),
        });
        operands.collect()
    }

    fn apply(&mut self, operation: &'static Operation, mut operands: Vec<Operand>) -> Operand {
        // Two constants of one type are the ends of a range, which is often a narrow one.
        if let [
            _,
            Operand::Constant(scalar, low),
            Operand::Constant(_, high),
        ] = &mut operands[..]
            && matches!(operation.operands, [_, ("k", _), ("l", _)])
        {
            if self.chance(35) {
                *high = low.wrapping_add(pick(self.rng, &[1, 1, 2, 7, 255])) & scalar.mask();
            }
            if scalar.is_less(*high, *low) {
                mem::swap(low, high);
            }
        }
        let kind = Kind::Apply(operation, self.rng.u8(..));
        self.push(operation.result, kind, operands, Vec::new())
    }

    fn application(&mut self, ty: Type, depth: u32) -> Operand {
        let operation = self.operation(ty, depth);
        let operands = self.operands(operation, depth);
        self.apply(operation, operands)
    }

    fn atomic(&mut self, scalar: Scalar, depth: u32) -> Operand {
        let all = operations::giving(Type::Scalar(scalar)).iter().copied();
        let atomic: Vec<_> = all.filter(|operation| operation.is_atomic).collect();
        let operation = pick(self.rng, &atomic);
        let operands = self.operands(operation, depth);
        self.apply(operation, operands)
    }

    /// A test of `subject` against constants, which are often the width of `related`.
    fn test(&mut self, subject: Operand, scalar: Scalar, related: Scalar) -> Operand {
        let operation = loop {
            let operation = pick(self.rng, operations::giving(Type::BOOL));
            let mut types = operation.operands.iter().map(|&(_, ty)| ty);
            let is_wanted = operation.weight >= 12 || self.chance(40);
            if is_wanted && !operation.is_atomic && types.all(|ty| ty == subject.ty()) {
                break operation;
            }
        };
        let mut operands = vec![subject];
        for _ in 1..operation.operands.len() {
            operands.push(match scalar.is_integer() && self.chance(50) {
                true => Operand::Constant(scalar, (related.bits() - self.rng.u32(..3) / 2).into()),
                false => self.constant(scalar),
            });
        }
        self.apply(operation, operands)
    }

    fn perhaps_assert(&mut self, subject: Operand, percent: u32) -> Operand {
        if let Some(scalar) = subject.ty().scalar().filter(|&scalar| scalar != Bool)
            && self.chance(percent)
        {
            let holds = self.test(subject, scalar, scalar);
            self.visible.pop();
            self.push(Type::BOOL, Kind::Assert, vec![holds], Vec::new());
        }
        subject
    }

    /// An operation that runs only if a test of one of its operands goes one way.
    fn guarded(&mut self, ty: Type, depth: u32) -> Operand {
        // As in real code, most guards are on an operator, and test its last operand.
        let mut operation = self.operation(ty, depth);
        while operation.weight < 4 && self.chance(70) {
            operation = self.operation(ty, depth);
        }
        let operands = self.operands(operation, depth);
        let subject = match operands[..] {
            [.., last @ Operand::Variable(_)] if self.chance(60) => last,
            _ => pick(self.rng, &operands),
        };
        let (Operand::Variable(_), Some(scalar)) = (subject, subject.ty().scalar()) else {
            return self.apply(operation, operands);
        };
        let holds = self.test(subject, scalar, ty.element().unwrap_or(scalar));
        let guarded = self.block(Vec::new(), |this| vec![this.apply(operation, operands)]);
        let otherwise = self.block(Vec::new(), |this| match ty {
            Type::Scalar(scalar) if this.chance(45) => vec![Operand::Constant(scalar, 0)],
            Type::Scalar(scalar) if this.chance(50) => vec![this.constant(scalar)],
            _ => vec![this.leaf(ty)],
        });
        let mut arms = vec![guarded, otherwise];
        self.rng.shuffle(&mut arms);
        self.push(ty, Kind::If, vec![holds], arms)
    }

    fn branch(&mut self, ty: Type, depth: u32) -> Operand {
        let holds = self.application(Type::BOOL, depth.min(2));
        let arms = vec![self.arm(ty, depth - 1), self.arm(ty, depth - 1)];
        self.push(ty, Kind::If, vec![holds], arms)
    }

    fn match_ranges(&mut self, ty: Type, depth: u32) -> Operand {
        let scalar = self.scalar_among(&[U8, I8, U16, I16, U32, I32, U64, I64, U128, I128]);
        let subject = self.unknown(Type::Scalar(scalar), depth - 1);
        // Neighbouring cases can become a table or an indexed branch.
        let (is_dense, first) = (self.chance(60), edges::scalar(self.rng, scalar));
        let ranges = (0..self.rng.u128(2..=6)).map(|at| match is_dense {
            true => [first.wrapping_add(at) & scalar.mask(); 2].into(),
            false => match [(); 2].map(|()| edges::scalar(self.rng, scalar)) {
                [high, low] if scalar.is_less(low, high) => (low, high),
                [only, _] => (only, only),
            },
        });
        let ranges: Vec<_> = ranges.collect();
        let is_table = self.chance(40);
        let arms = (0..=ranges.len()).map(|_| match ty {
            Type::Scalar(of) if is_table => self.block(Vec::new(), |this| vec![this.constant(of)]),
            _ => self.arm(ty, 1),
        });
        let arms = arms.collect();
        self.push(ty, Kind::MatchRanges(ranges), vec![subject], arms)
    }

    fn match_variants(&mut self, ty: Type, depth: u32) -> Operand {
        let option = Type::Option(self.scalar());
        let of = pick(self.rng, &[option, option, Type::Shape, Type::Level]);
        let subject = self.value(of, depth);
        let arms = of.variants().into_iter().map(|(_, fields)| {
            let fields = fields.into_iter().map(Type::Scalar);
            let fields: Vec<_> = fields.map(|field| self.variable(field)).collect();
            self.block(fields.clone(), |this| match fields[..] {
                [] => vec![this.value(ty, 0)],
                _ => {
                    let field = pick(this.rng, &fields);
                    vec![this.using(field, ty, 1)]
                }
            })
        });
        let arms = arms.collect();
        self.push(ty, Kind::MatchVariants, vec![subject], arms)
    }

    /// A value with `variable` as an operand, if some operation can do that.
    fn using(&mut self, variable: Variable, ty: Type, depth: u32) -> Operand {
        let fits = |&(name, ty): &(&str, Type)| ty == variable.ty && !is_constant(name);
        let all = operations::giving(ty).iter().copied();
        let able = all.filter(|it| !it.is_atomic && it.operands.iter().any(fits));
        let able: Vec<_> = able.collect();
        if able.is_empty() {
            return self.value(ty, depth);
        }
        let operation = pick(self.rng, &able);
        let at = operation.operands.iter().position(fits);
        let operands = operation.operands.iter().enumerate();
        let operands = operands.map(|(place, &(name, ty))| match ty {
            _ if Some(place) == at => Operand::Variable(variable),
            Type::Scalar(scalar) if is_constant(name) => self.constant(scalar),
            _ => self.value(ty, depth - 1),
        });
        let operands = operands.collect();
        self.apply(operation, operands)
    }

    fn repeat(&mut self, ty: Type, depth: u32) -> Operand {
        use Iteration::*;
        let scalar = self.scalar_among(&WORDS[..8]);
        let start = match self.chance(70) {
            true => Operand::Constant(scalar, 0),
            false => self.value(Type::Scalar(scalar), 0),
        };
        let operands = vec![self.value(ty, depth - 1), start, self.value(start.ty(), 0)];
        let (state, index) = (self.variable(ty), self.variable(start.ty()));
        let body = self.block(vec![state, index], |this| {
            let next = this.using(state, ty, depth.max(2));
            let breaks = match this.chance(30) {
                true => this.application(Type::BOOL, 1),
                false => Operand::Constant(Bool, 0),
            };
            vec![next, breaks]
        });
        let iteration = pick(self.rng, &[Exclusive, Exclusive, Inclusive, Reversed]);
        self.push(ty, Kind::Loop(iteration), operands, vec![body])
    }
}
