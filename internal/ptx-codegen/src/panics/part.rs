//! The parts of a panic's message, and the step from one that only `core::fmt` understands to
//! simpler ones.

use ptx_abi::panic::{self as abi, Placeholder, Style};

use super::template::{self, Options};
use crate::llvm::{Builder, Comparison, Module, Opcode, Space, Type, Value};

/// A `core::fmt::rt::Argument` is the address of a value, and then the function that shows it.
const ARGUMENT_BYTES: u64 = 16;

/// Where the table of a `dyn Debug` or `dyn Display` has its one method.
const METHOD_OFFSET: u64 = 24;

/// Each element of an array takes a register on the way out.
const MOST_ELEMENTS: u64 = 4;

/// What a part is, which also says what operands it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No operands.
    Text(String),
    /// A value's bits, or a string's address and length.
    Value(Placeholder),
    /// The address of an `Arguments`.
    ArgumentsAt,
    /// The two fields of an `Arguments`.
    Arguments,
    /// The address of a value, and the function that shows it.
    Formatted(Options),
}

impl Kind {
    pub fn operand_count(&self) -> usize {
        match self {
            Kind::Text(_) => 0,
            Kind::Value(placeholder) if placeholder.ty.bits() <= 64 => 1,
            Kind::ArgumentsAt => 1,
            Kind::Value(_) | Kind::Arguments | Kind::Formatted(_) => 2,
        }
    }

    pub fn is_resolved(&self) -> bool {
        matches!(self, Kind::Text(_) | Kind::Value(_))
    }
}

#[derive(Clone)]
pub struct Part {
    pub kind: Kind,
    pub operands: Vec<Value>,
}

impl Part {
    pub fn text(text: impl Into<String>) -> Part {
        Part::new(Kind::Text(text.into()), [])
    }

    fn new(kind: Kind, operands: impl Into<Vec<Value>>) -> Part {
        let operands = operands.into();
        Part { kind, operands }
    }

    /// Simpler parts that say the same, if enough of this one is constant by now.
    pub fn step(&self, build: &Builder) -> Option<Vec<Part>> {
        match (&self.kind, &self.operands[..]) {
            (Kind::ArgumentsAt, &[address]) => Some(vec![Part::new(
                Kind::Arguments,
                pointers(build, address, 0),
            )]),
            (Kind::Arguments, &[template, arguments]) => {
                // An odd number in place of the arguments is the length of a plain string.
                if let Some(tagged) = arguments.as_address().filter(|tagged| tagged & 1 == 1) {
                    let length = Value::integer(Type::integer(64), (tagged >> 1) as i64);
                    return Some(vec![string(template, length)]);
                }
                let parts = template::parse(&template.constant_bytes()?)?.into_iter();
                let parts = parts.map(|part| match part {
                    template::Part::Text(text) => Part::text(text),
                    template::Part::Argument { index, options } => {
                        let offset = u64::from(index) * ARGUMENT_BYTES;
                        Part::new(Kind::Formatted(options), pointers(build, arguments, offset))
                    }
                });
                // Only a template has a constant `template` and arguments that lie in memory.
                arguments.is_in_a_variable().then(|| parts.collect())
            }
            (&Kind::Formatted(options), &[address, formatter]) => {
                let name = formatter.as_function()?.name();
                let name = format!("{:#}", rustc_demangle::demangle(&name));
                let implementation = || {
                    let path = name.strip_prefix('<')?.strip_suffix(">::fmt")?;
                    path.rsplit_once(" as core::fmt::")
                };
                let (ty, style) = implementation().unwrap_or(("value", ""));
                let parts = shown(build, address, ty, style, options);
                let unknown = || Part::text(format!("<{}>", ty.trim_start_matches('&')));
                Some(parts.unwrap_or_else(|| vec![unknown()]))
            }
            _ => None,
        }
    }

    /// The most that can be said of a part that never became constant.
    pub fn give_up(self, module: Module, build: &Builder) -> Part {
        const UNKNOWN: &str = "<formatted text>";
        match (&self.kind, &self.operands[..]) {
            (Kind::Arguments, &[template, arguments]) => {
                let word = Type::integer(64);
                let number = |number| Value::integer(word, number);
                let tagged = build.cast(Opcode::LLVMPtrToInt, arguments, word);
                let tag = build.binary(Opcode::LLVMAnd, tagged, number(1));
                let is_plain = build.compare(Comparison::LLVMIntNE, tag, number(0));
                let length = build.binary(Opcode::LLVMLShr, tagged, number(1));
                let unknown = module.add_bytes(UNKNOWN.as_bytes());
                unknown.make_internal();
                unknown.set_name("unknown_text");
                string(
                    build.select(is_plain, template, unknown.cast_to(template.ty())),
                    build.select(is_plain, length, number(UNKNOWN.len() as i64)),
                )
            }
            (kind, _) if kind.is_resolved() => self,
            _ => Part::text("<value>"),
        }
    }

    /// The part as text, if it is a plain string or line number that is known by now.
    pub fn as_text(&self) -> Option<String> {
        let plain = |ty| Kind::Value(Placeholder::plain(ty));
        match (&self.kind, &self.operands[..]) {
            (Kind::Text(text), _) => Some(text.clone()),
            (kind, [start, length]) if *kind == plain(abi::Type::Str) => {
                let length = length.as_u64()? as usize;
                let bytes = start.constant_bytes().or((length == 0).then(Vec::new))?;
                String::from_utf8(bytes.get(..length)?.to_vec()).ok()
            }
            (kind, [number]) if *kind == plain(abi::Type::U32) => {
                Some(number.as_u64()?.to_string())
            }
            _ => None,
        }
    }
}

fn string(start: Value, length: Value) -> Part {
    let placeholder = Placeholder::plain(abi::Type::Str);
    Part::new(Kind::Value(placeholder), [start, length])
}

/// The two pointers that lie at `offset`.
fn pointers(build: &Builder, address: Value, offset: u64) -> [Value; 2] {
    [offset, offset + 8].map(|offset| build.load_at(Type::pointer(Space::Generic), address, offset))
}

/// The parts that show the value at `address`, if a report can carry the type that is spelt `ty`.
fn shown(
    build: &Builder,
    address: Value,
    ty: &str,
    style: &str,
    options: Options,
) -> Option<Vec<Part>> {
    let word = |offset| build.load_at(Type::integer(64), address, offset);
    let pointer = |address, offset| build.load_at(Type::pointer(Space::Generic), address, offset);
    if style == "Pointer" {
        let address = Placeholder {
            style: Style::LowerHex,
            alternate: true,
            ..Placeholder::plain(abi::Type::Usize)
        };
        let is_pointer = ty.starts_with(['*', '&']);
        return is_pointer.then(|| vec![Part::new(Kind::Value(address), [word(0)])]);
    }
    let placeholder = |ty| Some(options.placeholder(ty, Style::from_name(style)?));
    if let Some(target) = ty.strip_prefix("&mut ").or(ty.strip_prefix('&')) {
        let start = pointer(address, 0);
        return match target {
            "str" => {
                let kind = Kind::Value(placeholder(abi::Type::Str)?);
                Some(vec![Part::new(kind, [start, word(8)])])
            }
            _ if target.strip_prefix("dyn core::fmt::") == Some(style) => {
                let method = pointer(pointer(address, 8), METHOD_OFFSET);
                Some(vec![Part::new(Kind::Formatted(options), [start, method])])
            }
            _ => shown(build, start, target, style, options),
        };
    }
    if ty == "core::fmt::Arguments" {
        return Some(vec![Part::new(Kind::ArgumentsAt, [address])]);
    }
    if ty.starts_with('*') {
        return shown(build, address, ty, "Pointer", options);
    }
    let scalar = |name| abi::Type::from_name(name).filter(|&ty| ty != abi::Type::Str);
    let value = |ty: abi::Type, offset| {
        let load = |bits, offset| build.load_at(Type::integer(bits), address, offset);
        let operands = match ty.bits() {
            128 => vec![load(64, offset), load(64, offset + 8)],
            bits @ (32 | 64) => vec![load(bits, offset)],
            bits => vec![build.cast(Opcode::LLVMZExt, load(bits, offset), Type::integer(32))],
        };
        Some(Part::new(Kind::Value(placeholder(ty)?), operands))
    };
    let Some(array) = ty.strip_prefix('[') else {
        return Some(vec![value(scalar(ty)?, 0)?]);
    };
    let (element, length) = array.strip_suffix(']')?.rsplit_once("; ")?;
    let length = length.parse().ok().filter(|&n: &u64| n <= MOST_ELEMENTS)?;
    let element = scalar(element)?;
    let mut parts = vec![Part::text("[")];
    for index in 0..length {
        parts.extend((index > 0).then(|| Part::text(", ")));
        parts.push(value(element, index * u64::from(element.bits() / 8))?);
    }
    parts.push(Part::text("]"));
    Some(parts)
}
