//! Reads the template of a `core::fmt::Arguments`: the bytes that `format_args!` makes of its string.
//!
//! `core::fmt` documents the encoding, which has been the same since Rust 1.93.

use ptx_abi::panic::{Align, Placeholder, Style, Type};

/// A part of a format string.
#[derive(Debug, PartialEq)]
pub enum Part {
    Text(String),
    Argument { index: u16, options: Options },
}

/// What follows the colon of a placeholder. A width or precision that is an argument is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    flags: Option<u32>,
    width: u16,
    precision: u16,
}

const FILL: u32 = (1 << 21) - 1;
const PLUS: u32 = 1 << 21;
const ALTERNATE: u32 = 1 << 23;
const ZEROS: u32 = 1 << 24;
const DEBUG_LOWER_HEX: u32 = 1 << 25;
const DEBUG_UPPER_HEX: u32 = 1 << 26;
const PRECISION: u32 = 1 << 28;
const ALIGN_SHIFT: u32 = 29;

impl Options {
    /// The placeholder for a value of type `ty` that the trait `style` shows.
    pub fn placeholder(self, ty: Type, style: Style) -> Placeholder {
        let plain = Placeholder {
            style,
            ..Placeholder::plain(ty)
        };
        let Some(flags) = self.flags else {
            return plain;
        };
        let has = |flag| flags & flag != 0;
        let aligns = [Align::Left, Align::Right, Align::Centre, Align::Unstated];
        Placeholder {
            ty,
            style: match style {
                Style::Debug if has(DEBUG_LOWER_HEX) => Style::LowerHex,
                Style::Debug if has(DEBUG_UPPER_HEX) => Style::UpperHex,
                _ => style,
            },
            plus: has(PLUS),
            alternate: has(ALTERNATE),
            zeros: has(ZEROS),
            fill: char::from_u32(flags & FILL).unwrap_or(' '),
            align: aligns[(flags >> ALIGN_SHIFT & 3) as usize],
            width: self.width,
            precision: has(PRECISION).then_some(self.precision),
        }
    }
}

pub fn parse(mut bytes: &[u8]) -> Option<Vec<Part>> {
    fn short(bytes: &mut &[u8]) -> Option<u16> {
        Some(u16::from_le_bytes(bytes.split_off(..2)?.try_into().ok()?))
    }
    let (mut parts, mut next) = (Vec::new(), 0);
    loop {
        let length = match *bytes.split_off_first()? {
            0 => return Some(parts),
            length @ 1..0x80 => length.into(),
            0x80 => short(&mut bytes)?,
            0x81..0xc0 => return None,
            fields => {
                let has = |bit: u8| fields >> bit & 1 == 1;
                let mut options = Options::default();
                if has(0) {
                    let flags = bytes.split_off(..4)?.try_into().ok()?;
                    options.flags = Some(u32::from_le_bytes(flags));
                }
                let mut field = |bit, absent| {
                    if has(bit) {
                        short(&mut bytes)
                    } else {
                        Some(absent)
                    }
                };
                (options.width, options.precision) = (field(1, 0)?, field(2, 0)?);
                let index = field(3, next)?;
                if has(4) {
                    options.width = 0;
                }
                if has(5) {
                    options.flags = options.flags.map(|flags| flags & !PRECISION);
                }
                next = index.checked_add(1)?;
                parts.push(Part::Argument { index, options });
                continue;
            }
        };
        let text = bytes.split_off(..length.into())?;
        parts.push(Part::Text(str::from_utf8(text).ok()?.into()));
    }
}
