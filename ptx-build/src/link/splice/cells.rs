//! Holds a `.param`, or an object of a stack frame, in registers.
//!
//! rustc and nvcc may cut the same struct differently, one storing 64 bits where the other loads
//! 32 twice. So there is one register, a cell, for each of the smallest pieces stored; a wider
//! access is split or joined, and a narrower load takes its bits out of a cell.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::{mem, slice};

use ptx_text::{Constant, Guard, Instruction, Operand, Space, Statement, Type, Variable};

pub fn declaration(variable: Variable) -> Statement {
    Statement::Variable(Box::new(variable))
}

/// The size in bytes of each register in scope.
pub struct Registers<'a> {
    sizes: BTreeMap<String, u64>,
    outer: Option<&'a Registers<'a>>,
}

/// Gives what an instruction becomes, or `None` to leave it.
pub type Rewriter<'a> = dyn FnMut(&Instruction, &Registers) -> Option<Vec<Statement>> + 'a;

impl Registers<'_> {
    pub const NONE: &'static Registers<'static> = &Registers {
        sizes: BTreeMap::new(),
        outer: None,
    };

    /// These, and those that the scope `body` declares.
    pub fn within(&self, body: &[Statement]) -> Registers<'_> {
        let declared = body.iter().filter_map(|statement| match statement {
            Statement::Variable(v) if v.space == Space::Reg => Some((v.name.clone(), v.ty.size())),
            _ => None,
        });
        Registers {
            sizes: declared.collect(),
            outer: Some(self),
        }
    }

    /// Rewrites each instruction of the scope `body`, in the order of [`Statement::walk`].
    pub fn rewrite(&self, body: &mut Vec<Statement>, rewriter: &mut Rewriter) {
        let registers = self.within(body);
        for mut statement in mem::take(body) {
            let replacement = match &mut statement {
                Statement::Instruction(instruction) => rewriter(instruction, &registers),
                Statement::Block(inner) => {
                    registers.rewrite(inner, rewriter);
                    None
                }
                _ => None,
            };
            match replacement {
                Some(statements) => body.extend(statements),
                None => body.push(statement),
            }
        }
    }

    fn size(&self, operand: &Operand) -> Option<u64> {
        let Operand::Name(name) = operand else {
            return None;
        };
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let own = self.sizes.get(name).or_else(|| self.sizes.get(family));
        own.copied().or_else(|| self.outer?.size(operand))
    }
}

/// Some bytes, aligned to their size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    offset: u64,
    size: u64,
}

impl Piece {
    fn contains(self, other: Piece) -> bool {
        self.offset <= other.offset && other.offset + other.size <= self.offset + self.size
    }

    fn halves(self) -> [Piece; 2] {
        let size = self.size / 2;
        [self.offset, self.offset + size].map(|offset| Piece { offset, size })
    }
}

/// A plain load or store.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub base: &'a str,
    pub guard: Option<&'a Guard>,
    pub is_store: bool,
    ty: Type,
    offset: i64,
    values: &'a [Operand],
}

impl<'a> Access<'a> {
    /// An `ld.param` or `st.param`.
    pub fn of_param(instruction: &'a Instruction) -> Option<Self> {
        instruction.modifiers().find(|m| m.starts_with("param"))?;
        Self::of(instruction)
    }

    /// A generic or local one, that is not volatile and orders nothing.
    pub fn of_memory(instruction: &'a Instruction) -> Option<Self> {
        let is_plain = |m| ["local", "v2", "v4", "v8"].contains(&m) || Type::from_name(m).is_some();
        Self::of(instruction).filter(|_| instruction.modifiers().all(is_plain))
    }

    pub fn of(instruction: &'a Instruction) -> Option<Self> {
        let (is_store, address, value) = match (instruction.opcode(), &instruction.operands[..]) {
            ("st", [Operand::Address(address), value]) => (true, address, value),
            ("ld", [value, Operand::Address(address)]) => (false, address, value),
            _ => return None,
        };
        Some(Access {
            base: address.base.as_deref()?,
            guard: instruction.guard.as_ref(),
            is_store,
            ty: Type::from_name(instruction.modifiers().last()?)?,
            offset: address.offset,
            values: match value {
                Operand::Vector(values) => values,
                value => slice::from_ref(value),
            },
        })
    }

    pub fn moved_by(self, distance: i64) -> Option<Self> {
        let offset = self.offset.checked_add(distance)?;
        Some(Access { offset, ..self })
    }

    /// How many bytes it moves.
    pub fn size(&self) -> u64 {
        self.ty.size() * self.values.len() as u64
    }

    /// Which those are, if it [fits registers](Self::fits_registers).
    pub fn bytes(&self) -> Range<u64> {
        self.offset as u64..self.offset as u64 + self.size()
    }

    pub fn fits_registers(&self) -> bool {
        self.ty.size() <= 8 && u64::try_from(self.offset).is_ok_and(|o| o % self.ty.size() == 0)
    }

    fn pieces(&self) -> impl Iterator<Item = (Piece, &'a Operand)> {
        let (size, start) = (self.ty.size(), self.offset as u64);
        let pieces = (0..).map(move |index| Piece {
            offset: start + index * size,
            size,
        });
        pieces
            .zip(self.values)
            .filter(|(_, value)| **value != Operand::Sink)
    }
}

/// The registers that stand for one `.param` or frame.
pub struct Cells {
    /// What their names start with.
    name: String,
    stored: BTreeSet<Piece>,
    declared: BTreeMap<String, Type>,
    /// What the access in hand becomes.
    code: Vec<Instruction>,
}

/// There are no 8-bit registers.
fn register_bits(size: u64) -> u64 {
    size.max(2) * 8
}

impl Cells {
    pub fn new(name: String) -> Self {
        Cells {
            name,
            stored: BTreeSet::new(),
            declared: BTreeMap::new(),
            code: Vec::new(),
        }
    }

    /// Makes room for `access`. Every access is expected before the first is replaced.
    pub fn expect(&mut self, access: &Access) {
        let stored = access.pieces().filter(|_| access.is_store);
        self.stored.extend(stored.map(|(piece, _)| piece));
    }

    /// `None` if `param` is used other than by plain loads and stores.
    pub fn plan<'a>(param: &str, parts: impl Iterator<Item = &'a mut [Statement]>) -> Option<Self> {
        let (mut cells, mut mentions, mut accesses) = (Cells::new(param.to_owned()), 0, 0);
        for statement in parts.flatten() {
            statement.visit_names_mut(&mut |name| mentions += usize::from(name == param));
            statement.walk(&mut |statement| {
                if let Statement::Instruction(instruction) = statement
                    && let Some(access) = Access::of_param(instruction)
                    && access.base == param
                    && access.fits_registers()
                {
                    accesses += 1;
                    cells.expect(&access);
                }
            });
        }
        (mentions == accesses).then_some(cells)
    }

    pub fn declarations(self) -> impl Iterator<Item = Statement> {
        let declared = self.declared.into_iter();
        declared.map(|(name, ty)| declaration(Variable::new(Space::Reg, ty, name)))
    }

    /// Replaces each access to the `.param` that was planned for.
    pub fn rewrite(&mut self, statements: &mut Vec<Statement>, registers: &Registers) {
        registers.rewrite(statements, &mut |instruction, registers| {
            let access = Access::of_param(instruction).filter(|it| it.base == self.name)?;
            Some(self.replace(&access, registers))
        });
    }

    /// The moves that do what `access` does.
    pub fn replace(&mut self, access: &Access, registers: &Registers) -> Vec<Statement> {
        for (piece, value) in access.pieces() {
            self.access(access, piece, value, registers.size(value));
        }
        let guarded = self.code.drain(..).map(|new| Instruction {
            guard: access.guard.cloned(),
            ..new
        });
        guarded.map(Statement::Instruction).collect()
    }

    /// Like `cvt`, a load or store may name a register wider than its type.
    fn access(&mut self, access: &Access, piece: Piece, value: &Operand, held_in: Option<u64>) {
        let bits = register_bits(piece.size);
        let value_bits = held_in.map_or(bits, register_bits);
        if access.is_store {
            let narrowed = self.temporary(piece.size);
            let mnemonic = match value {
                Operand::Constant(Constant::F32(_) | Constant::F64(_)) => format!("mov.f{bits}"),
                _ if value_bits == bits => format!("mov.b{bits}"),
                _ => format!("cvt.u{bits}.u{value_bits}"),
            };
            self.emit(mnemonic, [narrowed.clone(), value.clone()]);
            self.store(piece, narrowed);
        } else {
            let loaded = self.load(piece);
            let is_signed = matches!(access.ty, Type::S8 | Type::S16 | Type::S32);
            let sign = if is_signed { 's' } else { 'u' };
            let mnemonic = match piece.size * 8 {
                own if own == value_bits => format!("mov.b{own}"),
                own => format!("cvt.{sign}{value_bits}.{sign}{own}"),
            };
            self.emit(mnemonic, [value.clone(), loaded]);
        }
    }

    fn is_split(&self, piece: Piece) -> bool {
        let at = |offset| Piece { offset, size: 0 };
        let mut starting_inside = self
            .stored
            .range(at(piece.offset)..at(piece.offset + piece.size));
        starting_inside.any(|other| other.size < piece.size)
    }

    fn store(&mut self, piece: Piece, value: Operand) {
        if !self.is_split(piece) {
            let cell = self.cell(piece);
            return self.emit(format!("mov.b{}", register_bits(piece.size)), [cell, value]);
        }
        // ptxas sees that joining these again changes nothing, as it does not after a shift.
        if piece.size == 4 {
            let parts = [self.temporary(2), self.temporary(2)];
            self.emit("mov.b32".into(), [Operand::Vector(parts.to_vec()), value]);
            return (piece.halves().into_iter().zip(parts))
                .for_each(|(half, part)| self.store(half, part));
        }
        for half in piece.halves() {
            let part = self.extract(value.clone(), piece, half);
            self.store(half, part);
        }
    }

    /// A register whose low bytes are `piece`.
    fn load(&mut self, piece: Piece) -> Operand {
        if self.is_split(piece) {
            let [low, high] = piece.halves().map(|half| self.load(half));
            return self.join(piece, low, high);
        }
        if !self.stored.iter().any(|stored| stored.contains(piece)) {
            // Padding.
            let zero = self.temporary(piece.size);
            self.emit(
                format!("mov.b{}", register_bits(piece.size)),
                [zero.clone(), number(0)],
            );
            return zero;
        }
        let mut holder = piece;
        loop {
            let size = holder.size * 2;
            let parent = Piece {
                offset: holder.offset / size * size,
                size,
            };
            if self.is_split(parent) || size > 8 {
                break;
            }
            holder = parent;
        }
        let cell = self.cell(holder);
        self.extract(cell, holder, piece)
    }

    fn extract(&mut self, mut value: Operand, whole: Piece, part: Piece) -> Operand {
        let (from, to) = (register_bits(whole.size), register_bits(part.size));
        if part.offset > whole.offset {
            let (shifted, by) = (self.temporary(whole.size), (part.offset - whole.offset) * 8);
            self.emit(format!("shr.u{from}"), [shifted.clone(), value, number(by)]);
            value = shifted;
        }
        if from == to {
            return value;
        }
        let narrowed = self.temporary(part.size);
        self.emit(format!("cvt.u{to}.u{from}"), [narrowed.clone(), value]);
        narrowed
    }

    fn join(&mut self, piece: Piece, low: Operand, high: Operand) -> Operand {
        let whole = self.temporary(piece.size);
        if piece.size > 2 {
            let halves = Operand::Vector(vec![low, high]);
            self.emit(format!("mov.b{}", piece.size * 8), [whole.clone(), halves]);
            return whole;
        }
        let (masked, shifted) = (self.temporary(2), self.temporary(2));
        self.emit("and.b16".into(), [masked.clone(), low, number(0xFF)]);
        self.emit("shl.b16".into(), [shifted.clone(), high, number(8)]);
        self.emit("or.b16".into(), [whole.clone(), masked, shifted]);
        whole
    }

    fn cell(&mut self, piece: Piece) -> Operand {
        self.register(format!("{}_at{}", self.name, piece.offset), piece.size)
    }

    fn temporary(&mut self, size: u64) -> Operand {
        self.register(format!("{}_t{}", self.name, self.declared.len()), size)
    }

    fn register(&mut self, name: String, size: u64) -> Operand {
        let ty = match size {
            ..=2 => Type::B16,
            4 => Type::B32,
            _ => Type::B64,
        };
        self.declared.entry(name.clone()).or_insert(ty);
        Operand::Name(name)
    }

    fn emit<const N: usize>(&mut self, mnemonic: String, operands: [Operand; N]) {
        self.code.push(Instruction::new(mnemonic, operands.into()));
    }
}

fn number(value: u64) -> Operand {
    Operand::Constant(Constant::Int(value as i64))
}
