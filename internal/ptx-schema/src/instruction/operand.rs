//! One operand of an instruction.

use super::{Register, Space, Type};

/// One operand of the PTX instruction itself, without any glue around it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand {
    /// Its name in the header or the form.
    pub name: String,
    /// Whether it is read or written. An address is always read, whatever happens to the memory.
    pub direction: Direction,
    /// What it holds.
    pub kind: Kind,
    /// How it is joined to the operand before it.
    pub placement: Placement,
    /// Whether a minus sign stands before it, as `vmad` allows.
    pub negated: bool,
    /// The part of the register that a video instruction may select.
    pub selector: Option<Selector>,
}

/// Whether an operand is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// How an operand is joined to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Placement {
    /// By a comma.
    Listed,
    /// By a bar: the `p` of `d|p`.
    Piped,
    /// Inside its brackets: the coordinates of `[map, {x, y}]`.
    Bracketed,
}

/// What an operand holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A register, or a vector of them in braces.
    Value {
        /// The type of each register.
        ty: Type,
        /// The vector's length, or `None` for a scalar.
        len: Option<u16>,
        /// The instruction only moves these bits, so any type of that width will do.
        moved: bool,
    },
    /// An address in brackets.
    Address(Space),
    /// An address that is computed on or with, as in `cvta`.
    Pointer {
        /// Where it points.
        space: Space,
        /// `U32` or `U64`.
        ty: Type,
    },
    /// A constant in the instruction's text.
    Immediate(Allowed),
    /// `_`, a destination that is thrown away.
    Sink,
    /// The carry flag. It is not in the instruction's text.
    Carry,
    /// The carry flag as subtractions use it. The hardware holds it inverted.
    Borrow,
    /// Any number of registers that `wgmma` owns while in flight. They are not in the text.
    InFlight,
}

/// The values that an immediate may have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Allowed {
    /// `first`, `first + step` and so on up to `last`.
    #[allow(missing_docs)]
    Range { first: i64, last: i64, step: i64 },
    /// These and no others.
    OneOf(Vec<i64>),
}

impl Allowed {
    /// Any value that fits a signed 32-bit integer and is not negative.
    pub const OPEN: Allowed = Allowed::Range {
        first: 0,
        last: i32::MAX as i64,
        step: 1,
    };

    /// Whether `value` is allowed.
    pub fn contains(&self, value: i64) -> bool {
        match self {
            &Allowed::Range { first, last, step } => {
                (first..=last).contains(&value) && (value - first) % step == 0
            }
            Allowed::OneOf(values) => values.contains(&value),
        }
    }

    /// The first and the last allowed value.
    pub fn ends(&self) -> [i64; 2] {
        match self {
            &Allowed::Range { first, last, .. } => [first, last],
            Allowed::OneOf(values) => [values[0], values[values.len() - 1]],
        }
    }

    /// The rule in words: `4, 8 or 16`.
    pub fn describe(&self) -> String {
        match self {
            Allowed::Range { first, last, step } if *step == 1 => format!("{first} to {last}"),
            Allowed::Range { first, last, step } => format!("{first} to {last} in steps of {step}"),
            Allowed::OneOf(values) => {
                let mut words: Vec<_> = values.iter().map(i64::to_string).collect();
                let last = words.pop().unwrap_or_default();
                match words.is_empty() {
                    true => last,
                    false => format!("{} or {last}", words.join(", ")),
                }
            }
        }
    }
}

/// The suffixes that a video instruction's operand may carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Selector {
    /// One byte or half, or the whole word.
    Part,
    /// The byte or half that a result is merged into. It cannot be left out.
    Merge,
    /// Two of the sources' four halves.
    Halves,
    /// The halves that are written.
    HalfMask,
    /// Four of the sources' eight bytes.
    Bytes,
    /// The bytes that are written.
    ByteMask,
}

impl Selector {
    pub(super) const NAMES: [(Selector, &str); 6] = [
        (Selector::Part, "part"),
        (Selector::Merge, "merge"),
        (Selector::Halves, "halves"),
        (Selector::HalfMask, "half_mask"),
        (Selector::Bytes, "bytes"),
        (Selector::ByteMask, "byte_mask"),
    ];

    /// Whether `suffix`, such as `b0`, is one of them.
    pub fn accepts(self, suffix: &str) -> bool {
        let Some((&unit, digits)) = suffix.as_bytes().split_first() else {
            return false;
        };
        let below = |limit: u8| digits.iter().all(|d| (b'0'..b'0' + limit).contains(d));
        let descending = !digits.is_empty() && digits.is_sorted_by(|high, low| high > low);
        match (self, unit) {
            (Selector::Part | Selector::Merge, b'b') => digits.len() == 1 && below(4),
            (Selector::Part | Selector::Merge, b'h') => digits.len() == 1 && below(2),
            (Selector::Halves, b'h') => digits.len() == 2 && below(4),
            (Selector::Bytes, b'b') => digits.len() == 4 && below(8),
            (Selector::HalfMask, b'h') => descending && below(2),
            (Selector::ByteMask, b'b') => descending && below(4),
            _ => false,
        }
    }

    /// One accepted suffix.
    pub fn example(self) -> &'static str {
        match self {
            Selector::Part | Selector::Merge => "b1",
            Selector::Halves => "h21",
            Selector::HalfMask => "h1",
            Selector::Bytes => "b7250",
            Selector::ByteMask => "b310",
        }
    }
}

impl Operand {
    /// An operand after a comma, with no sign or selector.
    pub fn new(name: &str, direction: Direction, kind: Kind) -> Self {
        Operand {
            name: name.to_owned(),
            direction,
            kind,
            placement: Placement::Listed,
            negated: false,
            selector: None,
        }
    }

    /// The kind and number of registers that it takes in the instruction's text.
    pub fn registers(&self) -> Option<(Register, usize)> {
        match self.kind {
            Kind::Value { ty, len, .. } => Some((ty.register(), len.map_or(1, usize::from))),
            Kind::Address(space) => Some((space.register(), 1)),
            Kind::Pointer { ty, .. } => Some((ty.register(), 1)),
            Kind::Immediate(_) | Kind::Sink | Kind::Carry | Kind::Borrow | Kind::InFlight => None,
        }
    }
}
