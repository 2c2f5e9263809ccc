//! The types of parameters, results and fields.

use std::fmt;
use std::str::FromStr;

/// A type. As text it reads like Rust: `[u32; 4]`, `Shared<u64>`, `narrow F16:u16`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// C's `void`, behind a pointer.
    Void,
    /// A number or a `bool`.
    Scalar(Scalar),
    /// A narrow float of `ptx-sys`, by name, and the integer that holds its bits.
    Narrow(String, Scalar),
    /// A [`Struct`](super::Struct), by its Rust name.
    Struct(String),
    /// An [`Enum`](super::Enum), by its Rust name.
    Enum(String),
    /// An array.
    Array(Box<Type>, usize),
    /// An address.
    Pointer(Pointer, Box<Type>),
}

/// A kind of address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pointer {
    /// `*const T`
    Const,
    /// `*mut T`
    Mut,
    /// `Shared<T>`
    Shared,
    /// `Cluster<T>`
    Cluster,
    /// `Global<T>`
    Global,
}

/// A number or a `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    I128,
    U128,
    F32,
    F64,
}

const SCALARS: [(Scalar, &str, usize); 13] = [
    (Scalar::Bool, "bool", 1),
    (Scalar::I8, "i8", 1),
    (Scalar::U8, "u8", 1),
    (Scalar::I16, "i16", 2),
    (Scalar::U16, "u16", 2),
    (Scalar::I32, "i32", 4),
    (Scalar::U32, "u32", 4),
    (Scalar::I64, "i64", 8),
    (Scalar::U64, "u64", 8),
    (Scalar::I128, "i128", 16),
    (Scalar::U128, "u128", 16),
    (Scalar::F32, "f32", 4),
    (Scalar::F64, "f64", 8),
];

const POINTERS: [(Pointer, &str, &str); 5] = [
    (Pointer::Const, "*const ", ""),
    (Pointer::Mut, "*mut ", ""),
    (Pointer::Shared, "Shared<", ">"),
    (Pointer::Cluster, "Cluster<", ">"),
    (Pointer::Global, "Global<", ">"),
];

impl Scalar {
    /// The Rust name.
    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        SCALARS[self as usize].2
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        self.name().starts_with('i')
    }
}

impl Type {
    /// A pointer of the kind `pointer` to this type.
    pub fn behind(self, pointer: Pointer) -> Type {
        Type::Pointer(pointer, Box::new(self))
    }

    /// An array of `length` of this type.
    pub fn array(self, length: usize) -> Type {
        Type::Array(Box::new(self), length)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        Type::Scalar(scalar)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Scalar(scalar) => f.write_str(scalar.name()),
            Type::Narrow(name, bits) => write!(f, "narrow {name}:{}", bits.name()),
            Type::Struct(name) => write!(f, "struct {name}"),
            Type::Enum(name) => write!(f, "enum {name}"),
            Type::Array(element, length) => write!(f, "[{element}; {length}]"),
            Type::Pointer(pointer, pointee) => {
                let (_, open, close) = POINTERS[*pointer as usize];
                write!(f, "{open}{pointee}{close}")
            }
        }
    }
}

/// Text that is no type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a type")]
pub struct InvalidType(String);

impl FromStr for Scalar {
    type Err = InvalidType;

    fn from_str(text: &str) -> Result<Self, InvalidType> {
        let found = SCALARS.iter().find(|(_, name, _)| *name == text);
        found
            .map(|&(scalar, ..)| scalar)
            .ok_or_else(|| InvalidType(text.to_owned()))
    }
}

impl FromStr for Type {
    type Err = InvalidType;

    fn from_str(text: &str) -> Result<Self, InvalidType> {
        const MAX_NESTING: usize = 64;
        parse(text, MAX_NESTING).ok_or_else(|| InvalidType(text.to_owned()))
    }
}

fn parse(text: &str, nesting: usize) -> Option<Type> {
    let nesting = nesting.checked_sub(1)?;
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    for (pointer, open, close) in POINTERS {
        if let Some(pointee) = between(open, close) {
            return Some(parse(pointee, nesting)?.behind(pointer));
        }
    }
    if let Some(array) = between("[", "]") {
        let (element, length) = array.rsplit_once("; ")?;
        return Some(parse(element, nesting)?.array(length.parse().ok()?));
    }
    match text.split_once(' ') {
        Some(("struct", name)) => Some(Type::Struct(name.to_owned())),
        Some(("enum", name)) => Some(Type::Enum(name.to_owned())),
        Some(("narrow", narrow)) => {
            let (name, bits) = narrow.split_once(':')?;
            Some(Type::Narrow(name.to_owned(), bits.parse().ok()?))
        }
        None if text == "void" => Some(Type::Void),
        _ => text.parse().ok().map(Type::Scalar),
    }
}
