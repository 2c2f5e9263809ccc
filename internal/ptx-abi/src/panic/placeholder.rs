//! One `{}` of a message: the type of its value, and how it is shown.

use std::fmt::{self, Formatter};

use super::report::{Slot, Values};

/// Declares an enum that a table stores as one byte, so new variants go last.
macro_rules! stored {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $rust:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $rust, "`")] $variant,)*
        }

        impl $name {
            /// The one that Rust spells so.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($rust => Some(Self::$variant),)*
                    _ => None,
                }
            }

            fn from_byte(byte: u8) -> Option<Self> {
                [$(Self::$variant),*].get(usize::from(byte)).copied()
            }
        }
    };
}

stored! {
    /// A type whose values a report can carry.
    Type {
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        U128 = "u128",
        Usize = "usize",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        I128 = "i128",
        Isize = "isize",
        F32 = "f32",
        F64 = "f64",
        Bool = "bool",
        Char = "char",
        Str = "str",
    }
}

stored! {
    /// A formatting trait.
    Style {
        Display = "Display",
        Debug = "Debug",
        LowerHex = "LowerHex",
        UpperHex = "UpperHex",
        Octal = "Octal",
        Binary = "Binary",
        LowerExp = "LowerExp",
        UpperExp = "UpperExp",
    }
}

stored! {
    /// Where a value stands within its width.
    Align {
        Unstated = "",
        Left = "<",
        Centre = "^",
        Right = ">",
    }
}

impl Type {
    /// The size of a value in memory; for `str`, of a reference.
    pub fn bits(self) -> u32 {
        use Type::*;
        match self {
            U8 | I8 | Bool => 8,
            U16 | I16 => 16,
            U32 | I32 | F32 | Char => 32,
            U64 | I64 | Usize | Isize | F64 => 64,
            U128 | I128 | Str => 128,
        }
    }

    /// How a value is passed. The low half of 128 bits comes first.
    pub fn slots(self) -> &'static [Slot] {
        match (self, self.bits()) {
            (Type::Str, _) => &[Slot::Text],
            (_, 128) => &[Slot::B64, Slot::B64],
            (_, 64) => &[Slot::B64],
            _ => &[Slot::B32],
        }
    }

    /// Whether it is an integer or a float.
    pub fn is_number(self) -> bool {
        !matches!(self, Type::Bool | Type::Char | Type::Str)
    }
}

/// A value's type, and the options of its format string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placeholder {
    /// The value's type.
    pub ty: Type,
    /// The trait that shows it.
    pub style: Style,
    /// `+`
    pub plus: bool,
    /// `#`
    pub alternate: bool,
    /// `0`
    pub zeros: bool,
    /// What pads it.
    pub fill: char,
    /// Where it stands within its width.
    pub align: Align,
    /// The least number of characters.
    pub width: u16,
    /// `.N`
    pub precision: Option<u16>,
}

impl Placeholder {
    pub(super) const BYTES: usize = 12;

    /// `{}` for a value of this type.
    pub fn plain(ty: Type) -> Self {
        Placeholder {
            ty,
            style: Style::Display,
            plus: false,
            alternate: false,
            zeros: false,
            fill: ' ',
            align: Align::Unstated,
            width: 0,
            precision: None,
        }
    }

    pub(super) fn write(self, bytes: &mut Vec<u8>) {
        let has_precision = self.precision.is_some();
        let flags = [self.plus, self.alternate, self.zeros, has_precision];
        let flags = flags.iter().rfold(0, |all, &on| all << 1 | u8::from(on));
        bytes.extend([self.ty as u8, self.style as u8, self.align as u8, flags]);
        bytes.extend(u32::from(self.fill).to_le_bytes());
        bytes.extend(self.width.to_le_bytes());
        bytes.extend(self.precision.unwrap_or(0).to_le_bytes());
    }

    pub(super) fn read(bytes: [u8; Self::BYTES]) -> Option<Self> {
        let [ty, style, align, flags, fill @ .., w0, w1, p0, p1] = bytes;
        let flag = |bit: u8| flags >> bit & 1 == 1;
        Some(Placeholder {
            ty: Type::from_byte(ty)?,
            style: Style::from_byte(style)?,
            plus: flag(0),
            alternate: flag(1),
            zeros: flag(2),
            fill: char::from_u32(u32::from_le_bytes(fill))?,
            align: Align::from_byte(align)?,
            width: u16::from_le_bytes([w0, w1]),
            precision: flag(3).then_some(u16::from_le_bytes([p0, p1])),
        })
    }

    /// Takes its value from a report, and shows it as `format!` would.
    pub(super) fn show(self, values: &mut Values) -> Option<String> {
        macro_rules! by {
            ($value:expr; $($style:ident)*) => {{
                let value = $value;
                match self.style {
                    $(Style::$style => self.padded(&|f| fmt::$style::fmt(&value, f)),)*
                    Style::Display => self.padded(&|f| fmt::Display::fmt(&value, f)),
                    _ => self.padded(&|f| fmt::Debug::fmt(&value, f)),
                }
            }};
        }
        macro_rules! integer {
            ($value:expr) => {
                by!($value; LowerHex UpperHex Octal Binary LowerExp UpperExp)
            };
        }
        if self.ty == Type::Str {
            return Some(by!(values.text()?;));
        }
        let mut bits = u128::from(values.word()?);
        if self.ty.bits() == 128 {
            bits |= u128::from(values.word()?) << 64;
        }
        Some(match self.ty {
            Type::I8 => integer!(bits as i8),
            Type::I16 => integer!(bits as i16),
            Type::I32 => integer!(bits as i32),
            Type::I64 | Type::Isize => integer!(bits as i64),
            Type::I128 => integer!(bits as i128),
            Type::F32 => by!(f32::from_bits(bits as u32); LowerExp UpperExp),
            Type::F64 => by!(f64::from_bits(bits as u64); LowerExp UpperExp),
            Type::Bool => by!(bits != 0;),
            Type::Char => by!(char::from_u32(bits as u32)?;),
            _ => integer!(bits),
        })
    }

    /// Stable Rust takes only a width and a precision at run time, so each other option has a format
    /// string of its own, and the padding is added here.
    fn padded(self, value: &dyn Fn(&mut Formatter) -> fmt::Result) -> String {
        let value = fmt::from_fn(value);
        let is_number = self.ty.is_number();
        let width = usize::from(self.width);
        let z = if self.zeros && is_number { width } else { 0 };
        let text = match (self.plus, self.alternate, self.precision.map(usize::from)) {
            (false, false, None) => format!("{value:0z$}"),
            (false, true, None) => format!("{value:#0z$}"),
            (true, false, None) => format!("{value:+0z$}"),
            (true, true, None) => format!("{value:+#0z$}"),
            (false, false, Some(p)) => format!("{value:0z$.p$}"),
            (false, true, Some(p)) => format!("{value:#0z$.p$}"),
            (true, false, Some(p)) => format!("{value:+0z$.p$}"),
            (true, true, Some(p)) => format!("{value:+#0z$.p$}"),
        };
        let missing = width.saturating_sub(text.chars().count());
        let before = match self.align {
            Align::Right => missing,
            Align::Unstated if is_number => missing,
            Align::Centre => missing / 2,
            Align::Left | Align::Unstated => 0,
        };
        let fill = |count| self.fill.to_string().repeat(count);
        fill(before) + &text + &fill(missing - before)
    }
}
