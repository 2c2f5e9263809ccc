//! The syntax tree. Every node prints as PTX through `Display`.

use crate::{Linkage, Space, Type};

/// A whole PTX file.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// The major and minor number of `.version`.
    pub version: (u8, u8),
    /// The words of `.target`: an architecture, then options such as `debug`.
    pub target: Vec<String>,
    /// `.address_size`.
    pub address_size: Option<u32>,
    /// Everything after the header, in order.
    pub items: Vec<Item>,
}

/// Something at the top level of a module.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A kernel or function, defined or only declared.
    Function(Function),
    /// A variable.
    Variable(Variable),
    /// `.file`.
    File(SourceFile),
    /// `.section`.
    Section(Section),
    /// `.alias name, target;`
    Alias {
        /// The new name.
        name: String,
        /// The function it stands for.
        target: String,
    },
    /// `.pragma`, with its strings as written between the quotes.
    Pragma(Vec<String>),
}

/// `.file 1 "a.cu"`.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    /// The number that `.loc` refers to.
    pub index: u32,
    /// The path as written between the quotes.
    pub path: String,
    /// The time stamp and size, where given.
    pub stamp: Option<(i64, i64)>,
}

impl SourceFile {
    /// The path without its escapes: `\\`, and three octal digits for any other byte.
    pub fn unescaped_path(&self) -> String {
        let (mut rest, mut bytes) = (self.path.as_bytes(), Vec::new());
        loop {
            let (byte, after) = match rest {
                [
                    b'\\',
                    a @ b'0'..=b'3',
                    b @ b'0'..=b'7',
                    c @ b'0'..=b'7',
                    after @ ..,
                ] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, after),
                [b'\\', byte @ (b'\\' | b'"'), after @ ..] | [byte, after @ ..] => (*byte, after),
                [] => return String::from_utf8_lossy(&bytes).into_owned(),
            };
            bytes.push(byte);
            rest = after;
        }
    }
}

/// A section of debug information.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// The name with its dot: `.debug_str`.
    pub name: String,
    /// Its lines.
    pub entries: Vec<SectionEntry>,
}

/// A line of a [`Section`].
#[derive(Clone, Debug, PartialEq)]
pub enum SectionEntry {
    /// `name:`
    Label(String),
    /// `.b8 1, 2`
    Data(Type, Vec<SectionValue>),
}

/// A value in a [`Section`].
#[derive(Clone, Debug, PartialEq)]
pub enum SectionValue {
    /// A number.
    Int(i64),
    /// The address of a label, variable or section, plus an offset.
    Symbol(String, i64),
    /// The distance between two labels.
    Difference(String, String),
}

/// An `.entry` or `.func`.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// The line it starts on, from 1.
    pub line: u32,
    /// `None` for a symbol private to the module.
    pub linkage: Option<Linkage>,
    /// `.entry`, not `.func`.
    pub is_kernel: bool,
    /// What stands within `.attribute( )`, as written.
    pub attribute: Option<String>,
    /// The symbol.
    pub name: String,
    /// Results, parameters and directives.
    pub signature: Signature,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement>>,
}

/// What a function and a `.callprototype` share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// The results.
    pub returns: Vec<Variable>,
    /// The parameters.
    pub params: Vec<Variable>,
    /// `.maxntid`, `.noreturn` and the like.
    pub directives: Vec<Directive>,
    /// The strings of any `.pragma` between the parameters and the body.
    pub pragmas: Vec<String>,
}

/// A directive between a function's parameters and its body.
#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    /// The name without its dot: `maxntid`.
    pub name: String,
    /// Its numbers.
    pub values: Vec<u32>,
}

/// One declared variable or parameter. `.reg .b32 a, b;` gives two.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The line it starts on, from 1.
    pub line: u32,
    /// `None` for a symbol private to the module.
    pub linkage: Option<Linkage>,
    /// Where it lives.
    pub space: Space,
    /// What stands within `.attribute( )`, as written.
    pub attribute: Option<String>,
    /// `.align`.
    pub align: Option<u32>,
    /// The 4 of `.v4`.
    pub vector: Option<u32>,
    /// The type of an element.
    pub ty: Type,
    /// `.ptr` on a kernel parameter.
    pub pointee: Option<Pointee>,
    /// The name, or with `count` what the names start with.
    pub name: String,
    /// The 8 of `%r<8>`, which declares `%r0` to `%r7`.
    pub count: Option<u32>,
    /// Array lengths, outermost first; `None` for `[]`.
    pub dimensions: Vec<Option<u64>>,
    /// What follows `=`.
    pub initialiser: Option<Initialiser>,
}

/// What a `.ptr` parameter points to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pointee {
    /// `None` for a generic pointer.
    pub space: Option<Space>,
    /// Its alignment.
    pub align: Option<u32>,
}

/// The first value of a variable.
#[derive(Clone, Debug, PartialEq)]
pub enum Initialiser {
    /// A number.
    Constant(Constant),
    /// The address of a variable or function.
    Address(Box<SymbolAddress>),
    /// `{a, b}`
    List(Vec<Initialiser>),
    /// `name = value` for a field of a texture or sampler; the value as written.
    Field(Box<(String, String)>),
}

/// `0xFF00(generic(name)+4)` and its simpler forms.
#[derive(Clone, Debug, PartialEq)]
pub struct SymbolAddress {
    /// The variable or function.
    pub name: String,
    /// Whether the address is generic rather than within the variable's own space.
    pub generic: bool,
    /// Bytes added.
    pub offset: i64,
    /// The mask that picks one byte of the address.
    pub mask: Option<u64>,
}

/// A literal, or a folded expression of literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// An integer; unsigned ones wrap.
    Int(i64),
    /// The bits of `0f3F800000`.
    F32(u32),
    /// The bits of `0d3FF0000000000000` or `1.0`.
    F64(u64),
}

/// Something in a function's body.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// An instruction.
    Instruction(Instruction),
    /// `name:`
    Label(String),
    /// A declaration.
    Variable(Box<Variable>),
    /// A `{ }` scope.
    Block(Vec<Statement>),
    /// `.loc`.
    Loc(Loc),
    /// `.pragma`, with its strings as written between the quotes.
    Pragma(Vec<String>),
    /// `name: .callprototype ...;`
    Prototype(String, Box<Signature>),
    /// `name: .branchtargets a, b;`
    BranchTargets(String, Vec<String>),
    /// `name: .calltargets f, g;`
    CallTargets(String, Vec<String>),
}

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// A [`SourceFile::index`].
    pub file: u32,
    /// From 1; 0 where the compiler knows none.
    pub line: u32,
    /// From 1; 0 where the compiler knows none.
    pub column: u32,
}

/// `.loc`: where the following instructions come from.
#[derive(Clone, Debug, PartialEq)]
pub struct Loc {
    /// The innermost place.
    pub position: Position,
    /// Set within an inlined function.
    pub inlined: Option<Inlined>,
}

/// `function_name label+offset, inlined_at ...`
#[derive(Clone, Debug, PartialEq)]
pub struct Inlined {
    /// A label in `.debug_str`, or that section's name.
    pub function_name: String,
    /// Bytes after that label.
    pub offset: i64,
    /// The call.
    pub at: Position,
}

/// `@p add.s32 d, a, b;`
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// The line it starts on, from 1.
    pub line: u32,
    /// `@p` or `@!p`.
    pub guard: Option<Guard>,
    /// The opcode with its modifiers: `ld.shared::cta.u32`.
    pub mnemonic: String,
    /// Destinations, then sources.
    pub operands: Vec<Operand>,
}

/// The predicate that an instruction depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    /// `@!p`.
    pub negated: bool,
    /// The register.
    pub predicate: String,
}

/// An operand of an instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A register, variable, label or function.
    Name(String),
    /// A name and what follows its dot: `%tid.x`, `v.y`, `r.b3210`.
    Selected(String, String),
    /// `name+4`, outside brackets.
    Offset(String, i64),
    /// `name[4]`, an element of an array.
    Element(String, Box<Operand>),
    /// A number.
    Constant(Constant),
    /// `_`
    Sink,
    /// `!p`
    Not(Box<Operand>),
    /// `-a`, as `vmad` allows.
    Negated(Box<Operand>),
    /// `d|p`
    Pair(Box<Operand>, Box<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`, the results or arguments of a call.
    List(Vec<Operand>),
    /// `[base+offset]` or `[base, rest...]`.
    Address(Address),
}

/// An operand in square brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// A register or variable; `None` for an absolute address.
    pub base: Option<String>,
    /// Bytes added.
    pub offset: i64,
    /// The sampler and coordinates of a texture, surface or tensor.
    pub rest: Vec<Operand>,
    /// The `unified` of `[a].unified`.
    pub suffix: Option<Box<str>>,
}

/// The parts of a `call`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call<'a> {
    /// Where the results go.
    pub returns: &'a [Operand],
    /// A function, or a register that holds one's address.
    pub callee: &'a str,
    /// The arguments.
    pub arguments: &'a [Operand],
    /// The prototype or list of targets of an indirect call.
    pub prototype: Option<&'a str>,
}

impl Module {
    /// Every kernel and function, declarations too.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(|item| match item {
            Item::Function(function) => Some(function),
            _ => None,
        })
    }

    /// Every kernel and function, to change.
    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.items.iter_mut().filter_map(|item| match item {
            Item::Function(function) => Some(function),
            _ => None,
        })
    }

    /// Every variable at the top level.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.items.iter().filter_map(|item| match item {
            Item::Variable(variable) => Some(variable),
            _ => None,
        })
    }
}

impl Variable {
    /// A plain scalar.
    pub fn new(space: Space, ty: Type, name: impl Into<String>) -> Self {
        Variable {
            line: 0,
            linkage: None,
            space,
            attribute: None,
            align: None,
            vector: None,
            ty,
            pointee: None,
            name: name.into(),
            count: None,
            dimensions: Vec::new(),
            initialiser: None,
        }
    }

    /// The size in bytes; `None` for `[]` or a size that overflows.
    pub fn size(&self) -> Option<u64> {
        let mut lengths = self.dimensions.iter();
        lengths.try_fold(self.element_size(), |size, &n| size.checked_mul(n?))
    }

    /// The size in bytes of one scalar or vector.
    pub fn element_size(&self) -> u64 {
        self.ty.size() * u64::from(self.vector.unwrap_or(1))
    }

    /// What it starts as, if that is an integer or a flat list of them.
    pub fn integers(&self) -> Option<Vec<i64>> {
        let integer = |initialiser: &Initialiser| match initialiser {
            Initialiser::Constant(Constant::Int(value)) => Some(*value),
            _ => None,
        };
        match self.initialiser.as_ref()? {
            Initialiser::List(list) => list.iter().map(integer).collect(),
            single => Some(vec![integer(single)?]),
        }
    }

    /// The alignment in bytes, stated or natural.
    pub fn alignment(&self) -> u64 {
        self.align.map_or(self.element_size(), u64::from)
    }
}

impl Instruction {
    /// An instruction with no guard.
    pub fn new(mnemonic: impl Into<String>, operands: Vec<Operand>) -> Self {
        Instruction {
            line: 0,
            guard: None,
            mnemonic: mnemonic.into(),
            operands,
        }
    }

    /// The mnemonic up to its first dot.
    pub fn opcode(&self) -> &str {
        self.mnemonic.split('.').next().unwrap_or_default()
    }

    /// The rest of the mnemonic, without the dots.
    pub fn modifiers(&self) -> impl Iterator<Item = &str> {
        self.mnemonic.split('.').skip(1)
    }

    /// The parts of a well-formed `call`.
    pub fn as_call(&self) -> Option<Call<'_>> {
        fn list(operands: &[Operand]) -> (&[Operand], &[Operand]) {
            match operands {
                [Operand::List(list), rest @ ..] => (list, rest),
                _ => (&[], operands),
            }
        }
        if self.opcode() != "call" {
            return None;
        }
        let (returns, [Operand::Name(callee), rest @ ..]) = list(&self.operands) else {
            return None;
        };
        let (arguments, prototype) = match list(rest) {
            (arguments, []) => (arguments, None),
            (arguments, [Operand::Name(name)]) => (arguments, Some(name.as_str())),
            _ => return None,
        };
        Some(Call {
            returns,
            callee,
            arguments,
            prototype,
        })
    }
}
