//! What [`flow`](super::flow) can know of a register, and how arithmetic changes that.

use ptx_text::{Instruction, Operand, Space};

/// What a register holds, on every path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Held {
    /// No assignment has been followed yet.
    Nothing,
    /// A literal, or what arithmetic makes of literals if that is a small natural number.
    Constant(i64),
    /// Something that comes from no known address.
    Number,
    /// A generic address in global or shared memory.
    Address(Space),
    /// The upper 32 bits of one, which tell its space.
    UpperHalf(Space),
    /// An address in one of the function's stack frames.
    Local {
        frame: usize,
        offsets: Offsets,
        is_generic: bool,
    },
    /// The address of a symbol.
    Function(usize),
    /// Anything.
    Mixed,
}

/// The few offsets that an address may have, if those are known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offsets {
    first: i64,
    /// A bit for each, by its distance from the first. None is set if it could be any.
    set: u64,
}

impl Offsets {
    const ANY: Offsets = Offsets { first: 0, set: 0 };
    /// Choosing among more registers would cost more than a load.
    const MOST: u32 = 8;

    /// All of them, or none if it could be any.
    pub fn iter(self) -> impl Iterator<Item = i64> {
        (0..64)
            .filter(move |bit| self.set >> bit & 1 == 1)
            .map(move |bit| self.first + bit)
    }

    pub fn only(self) -> Option<i64> {
        (self.set == 1).then_some(self.first)
    }

    fn moved_by(self, distance: Option<i64>) -> Offsets {
        let distance = distance.filter(|it| self.set != 0 && i32::try_from(*it).is_ok());
        distance.map_or(Self::ANY, |it| Offsets {
            first: self.first + it,
            ..self
        })
    }

    fn or(self, other: Offsets) -> Offsets {
        let first = self.first.min(other.first);
        let shifted = |it: Offsets| {
            let fits = it.set != 0 && it.first - first <= it.set.leading_zeros().into();
            fits.then(|| it.set << (it.first - first))
        };
        let set = shifted(self).zip(shifted(other)).map(|(a, b)| a | b);
        let set = set.filter(|set| set.count_ones() <= Self::MOST);
        set.map_or(Self::ANY, |set| Offsets { first, set })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub held: Held,
    /// A bit for each of the [`Objects`] that it may point into.
    pub objects: u128,
}

impl From<Held> for Value {
    fn from(held: Held) -> Self {
        Value { held, objects: 0 }
    }
}

impl Value {
    pub const NOTHING: Value = Value {
        held: Held::Nothing,
        objects: 0,
    };

    pub fn is_number(self) -> bool {
        self.objects == 0 && matches!(self.held, Held::Nothing | Held::Constant(_) | Held::Number)
    }

    /// What holds of a register that has either value.
    pub fn or(self, other: Value) -> Value {
        use Held::*;
        let held = match (self.held, other.held) {
            (a, b) if a == b => a,
            (Nothing, only) | (only, Nothing) => only,
            (Constant(_) | Number | UpperHalf(_), Constant(_) | Number | UpperHalf(_)) => Number,
            (
                a @ Local {
                    frame,
                    offsets,
                    is_generic,
                },
                b @ Local {
                    offsets: others, ..
                },
            ) if a.moved_by(None) == b.moved_by(None) => Local {
                frame,
                offsets: offsets.or(others),
                is_generic,
            },
            _ => Mixed,
        };
        let objects = self.objects | other.objects;
        Value { held, objects }
    }
}

impl Held {
    fn constant(value: Option<i64>) -> Held {
        // In this range no width or sign changes it.
        let small = value.filter(|value| (0..=i32::MAX.into()).contains(value));
        small.map_or(Held::Number, Held::Constant)
    }

    /// The sum of this and a number.
    fn moved_by(self, distance: Option<i64>) -> Held {
        let add = |to: i64| to.checked_add(distance?);
        match self {
            Held::Local {
                frame,
                offsets,
                is_generic,
            } => Held::Local {
                frame,
                offsets: offsets.moved_by(distance),
                is_generic,
            },
            Held::Constant(value) => Held::constant(add(value)),
            Held::UpperHalf(_) | Held::Function(_) => Held::Number,
            other => other,
        }
    }

    fn plus(self, other: Held) -> Held {
        use Held::*;
        match (self, other) {
            (base, Constant(distance)) | (Constant(distance), base) => {
                base.moved_by(Some(distance))
            }
            (base, Number | UpperHalf(_)) | (Number | UpperHalf(_), base) => base.moved_by(None),
            _ => Mixed,
        }
    }

    fn times(self, other: Held) -> Held {
        match (self, other) {
            (Held::Constant(a @ 0..), Held::Constant(b @ 0..)) => Held::constant(a.checked_mul(b)),
            _ => Held::Number,
        }
    }
}

/// The parts of stack frames that addresses are taken of. An address never leads from one to another.
#[derive(Default)]
pub struct Objects {
    /// Each frame's alignment, and whether its objects can be told apart.
    frames: Vec<(u64, bool)>,
    /// Each object's frame and start. One with no start is the whole frame.
    all: Vec<(usize, Option<u64>)>,
}

impl Objects {
    /// The objects from this one on share a bit.
    const LAST: usize = u128::BITS as usize - 1;

    /// Adds a frame, and gives its address.
    pub fn frame(&mut self, alignment: u64, is_divided: bool) -> Value {
        let frame = self.frames.len();
        self.frames.push((alignment, is_divided));
        let held = Held::Local {
            frame,
            offsets: Offsets { first: 0, set: 1 },
            is_generic: false,
        };
        let objects = self.bit(frame, None);
        Value { held, objects }
    }

    fn bit(&mut self, frame: usize, start: Option<u64>) -> u128 {
        let known = self.all.iter().position(|each| *each == (frame, start));
        let index = known.unwrap_or(self.all.len());
        self.all.extend(known.is_none().then_some((frame, start)));
        1 << index.min(Self::LAST)
    }

    /// `address`, which is known to be where an object starts.
    pub fn starting_at(&mut self, mut address: Value) -> Value {
        if let Held::Local { frame, offsets, .. } = address.held
            && let Some(start @ 0..) = offsets.only()
            && self.frames[frame].1
        {
            address.objects = self.bit(frame, Some(start as u64));
        }
        address
    }

    /// The frame and start of each object in `set`.
    pub fn among(&self, set: u128) -> impl Iterator<Item = (usize, Option<u64>)> {
        let all = self.all.iter().enumerate();
        all.filter(move |(index, _)| set >> (*index).min(Self::LAST) & 1 == 1)
            .map(|(_, object)| *object)
    }
}

/// What an instruction does with the values that it reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Move,
    Select,
    Add,
    Subtract,
    Or,
    Multiply,
    MultiplyAdd,
    ShiftLeft,
    ShiftRight,
    /// Between 32 and 64 bits.
    Resize,
    /// Two halves into one register.
    Join,
    /// Between a generic and a local address.
    Local {
        to_generic: bool,
    },
    Gives(Held),
    Other,
}

impl Operation {
    pub fn of(instruction: &Instruction) -> Operation {
        let is_word = |ty: &str| ["b32", "b64", "s32", "s64", "u32", "u64"].contains(&ty);
        let is_plain = |it: &Operand| matches!(it, Operand::Name(_) | Operand::Constant(_));
        let words = Vec::from_iter(instruction.mnemonic.split('.'));
        match (&words[..], &instruction.operands[..]) {
            (["mov", "b64"], [_, Operand::Vector(halves)]) if halves.len() == 2 => Operation::Join,
            (_, operands) if !operands.iter().all(is_plain) => Operation::Other,
            ([.., ty], _) if !is_word(ty) => Operation::Other,
            (["cvta", "global", _], _) => Operation::Gives(Held::Address(Space::Global)),
            (["cvta", "shared", _], _) => Operation::Gives(Held::Address(Space::Shared)),
            (["cvta", "local", _], _) => Operation::Local { to_generic: true },
            (["cvta", "to", "local", _], _) => Operation::Local { to_generic: false },
            // Reading a clock is no mere arithmetic.
            (["mov", _], [_, Operand::Name(name)])
                if name.starts_with("%clock") || name.starts_with("%globaltimer") =>
            {
                Operation::Other
            }
            (["mov", _], _) => Operation::Move,
            (["selp", _], _) => Operation::Select,
            (["add", _], _) => Operation::Add,
            (["sub", _], _) => Operation::Subtract,
            (["or", "b64"], _) => Operation::Or,
            (["mul", "lo" | "wide", _], _) => Operation::Multiply,
            (["mad", "lo" | "wide", _], _) => Operation::MultiplyAdd,
            (["shl", _], _) => Operation::ShiftLeft,
            (["shr", "u64"], _) => Operation::ShiftRight,
            (["cvt", to, _], _) if is_word(to) => Operation::Resize,
            _ => Operation::Other,
        }
    }

    /// Whether it has no effect but its result, which then points wherever its inputs do.
    pub fn is_arithmetic(self) -> bool {
        !matches!(self, Operation::Gives(_) | Operation::Other)
    }

    pub fn apply(self, inputs: &[Value], objects: &Objects) -> Value {
        use Held::*;
        let input = |index: usize| inputs.get(index).map_or(Number, |value| value.held);
        let (a, b) = (input(0), input(1));
        let held = match (self, a, b) {
            (Operation::Gives(held), ..) => return held.into(),
            (Operation::Other, ..) => return Number.into(),
            (Operation::Select, ..) => Value::from(a).or(b.into()).held,
            (_, Nothing, _) | (_, _, Nothing) => Nothing,
            (Operation::MultiplyAdd, ..) if input(2) == Nothing => Nothing,
            (Operation::Move | Operation::Resize, Constant(value), _) => {
                Held::constant(Some(value))
            }
            (Operation::Move, ..) | (Operation::Resize, UpperHalf(_), _) => a,
            (Operation::Add, ..) => a.plus(b),
            (Operation::Subtract, _, Constant(distance)) => a.moved_by(distance.checked_neg()),
            (Operation::Subtract, _, Number | UpperHalf(_)) => a.moved_by(None),
            (Operation::Subtract, ..) => Mixed,
            // LLVM adds to an aligned address this way.
            (Operation::Or, Local { frame, offsets, .. }, Constant(bits @ 0..))
                if offsets.only().is_some_and(|offset| offset & bits == 0)
                    && (bits as u64) < objects.frames[frame].0 =>
            {
                a.moved_by(Some(bits))
            }
            (Operation::Multiply, ..) => a.times(b),
            (Operation::MultiplyAdd, ..) => a.times(b).plus(input(2)),
            (Operation::ShiftLeft, _, Constant(by @ 0..31)) => a.times(Constant(1 << by)),
            (Operation::ShiftRight, Address(space), Constant(32)) => UpperHalf(space),
            (Operation::Join, _, UpperHalf(space)) => Address(space),
            (Operation::Local { to_generic }, Local { frame, offsets, .. }, _) => Local {
                frame,
                offsets,
                is_generic: to_generic,
            },
            _ => Number,
        };
        let objects = inputs.iter().fold(0, |all, value| all | value.objects);
        Value { held, objects }
    }
}
