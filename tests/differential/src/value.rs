//! The types of generated functions, and their values.

use std::fmt;

use crate::prelude::{Level, Shape};

/// The elements of the longest array.
const LANES: usize = 7;

macro_rules! scalars {
    ($($variant:ident = $name:ident, $bits:literal;)*) => {
        /// A type that a function can take or return.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar { $($variant),* }

        impl Scalar {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($name)),* }
            }

            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits),* }
            }

            /// Rust's order on the values with these bits.
            pub fn is_less(self, a: u128, b: u128) -> bool {
                match self {
                    $(Self::$variant => $name::from_lane(a).lt(&$name::from_lane(b))),*
                }
            }

            /// The value with these bits, as `Debug` prints it.
            pub fn show(self, bits: u128) -> String {
                match self { $(Self::$variant => format!("{:?}", $name::from_lane(bits))),* }
            }
        }

        $(impl Native for $name {
            const TYPE: Type = Type::Scalar(Scalar::$variant);
            fn from_value(value: &Value) -> Self { Self::from_lane(value.lanes[0]) }
            fn into_value(self) -> Value { Value::of(&[self.into_lane()]) }
        })*
    };
}

scalars! {
    Bool = bool, 1;
    U8 = u8, 8; U16 = u16, 16; U32 = u32, 32; U64 = u64, 64; U128 = u128, 128;
    I8 = i8, 8; I16 = i16, 16; I32 = i32, 32; I64 = i64, 64; I128 = i128, 128;
    F32 = f32, 32; F64 = f64, 64;
}

impl Scalar {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        use Scalar::*;
        matches!(self, I8 | I16 | I32 | I64 | I128)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Ones in all its bits.
    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub fn top_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }

    pub fn is_nan(self, bits: u128) -> bool {
        match self {
            Self::F32 => f32::from_lane(bits).is_nan(),
            Self::F64 => f64::from_lane(bits).is_nan(),
            _ => false,
        }
    }

    /// The number with these bits, for an integer of at most 64.
    pub fn number(self, bits: u128) -> i128 {
        let is_negative = self.is_signed() && bits & self.top_bit() != 0;
        (bits | if is_negative { !self.mask() } else { 0 }) as i128
    }
}

/// The type of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    Array(Scalar, usize),
    Option(Scalar),
    Shape,
    Level,
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);

    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The scalar that it is, or that it holds.
    pub fn element(self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Array(scalar, _) | Type::Option(scalar) => Some(scalar),
            Type::Shape | Type::Level => None,
        }
    }

    /// The path and the fields of each variant, in the order of their tags.
    pub fn variants(self) -> Vec<(&'static str, Vec<Scalar>)> {
        use Scalar::*;
        match self {
            Type::Option(scalar) => vec![("None", vec![]), ("Some", vec![scalar])],
            Type::Shape => vec![
                ("Shape::Empty", vec![]),
                ("Shape::Byte", vec![I8]),
                ("Shape::Pair", vec![U16, I64]),
                ("Shape::Real", vec![F32, Bool]),
                ("Shape::Wide", vec![U128]),
            ],
            Type::Level => ["Level::Low", "Level::Middle", "Level::High"]
                .map(|path| (path, vec![]))
                .into(),
            Type::Scalar(_) | Type::Array(..) => Vec::new(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => f.write_str(scalar.name()),
            Type::Array(scalar, length) => write!(f, "[{}; {length}]", scalar.name()),
            Type::Option(scalar) => write!(f, "Option<{}>", scalar.name()),
            Type::Shape => f.write_str("Shape"),
            Type::Level => f.write_str("Level"),
        }
    }
}

/// The parts of a NaN that Rust leaves open. For any other value, both are false.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unspecified {
    pub sign: bool,
    pub payload: bool,
}

impl Unspecified {
    pub fn any(self) -> bool {
        self.sign || self.payload
    }
}

/// A value of any [`Type`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    /// The bits of a scalar, of each element of an array, or of an enum's tag and then its fields.
    pub lanes: [u128; LANES],
    pub unspecified: Unspecified,
}

impl Value {
    pub fn of(lanes: &[u128]) -> Self {
        let mut value = Value::default();
        value.lanes[..lanes.len()].copy_from_slice(lanes);
        value
    }

    /// A scalar's bits, or an enum's tag.
    pub fn bits(&self) -> u128 {
        self.lanes[0]
    }
}

/// The Rust type behind a [`Type`].
pub trait Native: Copy {
    const TYPE: Type;
    fn from_value(value: &Value) -> Self;
    fn into_value(self) -> Value;
}

/// The Rust type behind a [`Scalar`].
pub trait Lane: Native {
    const SCALAR: Scalar = match Self::TYPE {
        Type::Scalar(scalar) => scalar,
        _ => unreachable!(),
    };
    fn from_lane(bits: u128) -> Self;
    fn into_lane(self) -> u128;
}

macro_rules! lanes {
    ($($($name:ty),*: |$bits:ident| $from:expr, |$value:ident| $into:expr;)*) => {$($(
        impl Lane for $name {
            fn from_lane($bits: u128) -> Self { $from }
            fn into_lane(self) -> u128 { let $value = self; $into }
        }
    )*)*};
}

lanes! {
    bool: |bits| bits != 0, |value| value.into();
    u8, u16, u32, u64, u128: |bits| bits as _, |value| value as _;
    i8, i16, i32, i64, i128: |bits| bits as _, |value| value.cast_unsigned() as _;
    f32, f64: |bits| Self::from_bits(bits as _), |value| value.to_bits().into();
}

impl<T: Lane, const N: usize> Native for [T; N] {
    const TYPE: Type = Type::Array(T::SCALAR, N);

    fn from_value(value: &Value) -> Self {
        let mut items = [T::from_lane(0); N];
        for (at, item) in items.iter_mut().enumerate() {
            *item = T::from_lane(value.lanes[at]);
        }
        items
    }

    fn into_value(self) -> Value {
        let mut value = Value::default();
        for (at, item) in self.iter().enumerate() {
            value.lanes[at] = item.into_lane();
        }
        value
    }
}

impl<T: Lane> Native for Option<T> {
    const TYPE: Type = Type::Option(T::SCALAR);

    fn from_value(value: &Value) -> Self {
        (value.bits() == 1).then_some(T::from_lane(value.lanes[1]))
    }

    fn into_value(self) -> Value {
        match self {
            None => Value::of(&[0]),
            Some(item) => Value::of(&[1, item.into_lane()]),
        }
    }
}

impl Native for Shape {
    const TYPE: Type = Type::Shape;

    fn from_value(value: &Value) -> Self {
        let [tag, first, second, ..] = value.lanes;
        match tag {
            0 => Shape::Empty,
            1 => Shape::Byte(first as i8),
            2 => Shape::Pair(first as u16, second as i64),
            3 => Shape::Real(f32::from_lane(first), second != 0),
            _ => Shape::Wide(first),
        }
    }

    fn into_value(self) -> Value {
        match self {
            Shape::Empty => Value::of(&[0]),
            Shape::Byte(a) => Value::of(&[1, a.into_lane()]),
            Shape::Pair(a, b) => Value::of(&[2, a.into_lane(), b.into_lane()]),
            Shape::Real(a, b) => Value::of(&[3, a.into_lane(), b.into_lane()]),
            Shape::Wide(a) => Value::of(&[4, a]),
        }
    }
}

impl Native for Level {
    const TYPE: Type = Type::Level;

    fn from_value(value: &Value) -> Self {
        [Level::Low, Level::Middle, Level::High][value.bits() as usize]
    }

    fn into_value(self) -> Value {
        Value::of(&[match self {
            Level::Low => 0,
            Level::Middle => 1,
            Level::High => 2,
        }])
    }
}
