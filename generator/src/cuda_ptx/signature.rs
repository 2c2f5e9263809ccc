//! The signature of a `cuda::ptx` overload, from a header or from a documentation page.

use std::collections::BTreeMap;

use ptx_schema::function::Declaration;

use super::lexer::{self, Token};
use crate::output::{Error, Result};

/// The type of a value that a `cuda::ptx` function takes or gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scalar {
    Bool,
    Unsigned(u16),
    Signed(u16),
    Float(u16),
    Bfloat16,
    Half2,
    Bfloat162,
    /// A template parameter that stands for any type of this many bits.
    Bits(u16),
}

impl Scalar {
    /// The PTX modifier for it, without its dot.
    pub fn modifier(self) -> String {
        match self {
            Scalar::Bool => "pred".to_owned(),
            Scalar::Unsigned(bits) => format!("u{bits}"),
            Scalar::Signed(bits) => format!("s{bits}"),
            Scalar::Float(bits) => format!("f{bits}"),
            Scalar::Bfloat16 => "bf16".to_owned(),
            Scalar::Half2 => "f16x2".to_owned(),
            Scalar::Bfloat162 => "bf16x2".to_owned(),
            Scalar::Bits(bits) => format!("b{bits}"),
        }
    }

    /// A C++ type that it can be.
    pub fn cpp(self) -> String {
        match self {
            Scalar::Bool => "bool".to_owned(),
            Scalar::Float(16) => "__half".to_owned(),
            Scalar::Float(32) => "float".to_owned(),
            Scalar::Float(_) => "double".to_owned(),
            Scalar::Bfloat16 => "__nv_bfloat16".to_owned(),
            Scalar::Half2 => "__half2".to_owned(),
            Scalar::Bfloat162 => "__nv_bfloat162".to_owned(),
            Scalar::Bits(128) => "ulonglong2".to_owned(),
            Scalar::Bits(256) => "Bits256".to_owned(),
            Scalar::Signed(bits) => format!("int{bits}_t"),
            Scalar::Unsigned(bits) | Scalar::Bits(bits) => format!("uint{bits}_t"),
        }
    }
}

/// One instantiation of an overload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Call {
    pub function: String,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Scalar>,
    /// Whether the result's type is a template argument that the call has to spell out.
    pub names_result_type: bool,
    /// How many of its parameters have no default.
    pub required: usize,
}

impl Call {
    /// Whether C++ could take a call of `shorter` for one of this, with its defaults.
    pub fn hides(&self, shorter: &Call) -> bool {
        let mut pairs = self.parameters.iter().zip(&shorter.parameters);
        self.function == shorter.function
            && (self.required..self.parameters.len()).contains(&shorter.parameters.len())
            && pairs.all(|(own, other)| own.shape == other.shape)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Parameter {
    /// Without leading underscores; a tag's name is its value, such as `scope_cta`.
    pub name: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shape {
    /// An empty object that selects a modifier.
    Tag,
    /// An `n32_t`: an integer known at compile time.
    Constant,
    Value(Scalar),
    /// A reference that is written.
    Out(Scalar),
    Array {
        element: Scalar,
        length: u16,
        written: bool,
    },
    Pointer {
        pointee: Option<Scalar>,
        mutable: bool,
    },
}

impl Shape {
    /// The type of the value, the elements or the pointee.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Shape::Tag | Shape::Constant => None,
            Shape::Value(scalar) | Shape::Out(scalar) => Some(scalar),
            Shape::Array { element, .. } => Some(element),
            Shape::Pointer { pointee, .. } => pointee,
        }
    }
}

/// What selects one instantiation: the value of each tag parameter, and the size of each type.
#[derive(Clone, Default)]
pub(crate) struct Choices<'a> {
    pub tags: BTreeMap<&'a str, String>,
    pub bits: BTreeMap<&'a str, u16>,
}

impl<'a> Choices<'a> {
    /// Adds what a condition fixes: `__scope == scope_cta && sizeof(_Type) == 4`.
    pub fn learn(&mut self, condition: &[Token<'a>]) {
        let words = lexer::texts(condition);
        for start in 0..words.len() {
            match words[start..] {
                ["sizeof", "(", name, ")", "==", bytes, ..] => {
                    self.bits
                        .extend(bytes.parse::<u8>().map(|n| (name, u16::from(n) * 8)));
                }
                [name, "==", value, ..] if condition[start].is_word() => {
                    self.tags
                        .insert(name.trim_start_matches('_'), value.to_owned());
                }
                _ => {}
            }
        }
    }
}

/// A declaration whose template parameters are still open.
pub(crate) struct Signature<'t, 'a> {
    pub name: Token<'a>,
    template: &'t [Token<'a>],
    returns: &'a str,
    parameters: Vec<&'t [Token<'a>]>,
}

impl<'t, 'a> Signature<'t, 'a> {
    /// Reads unqualified tokens up to the end of the parameters; `None` if they are no function.
    pub fn parse(tokens: &'t [Token<'a>]) -> Result<Option<Self>> {
        let (template, rest) = match tokens.iter().position(|token| token.is("template")) {
            Some(start) if tokens.get(start + 1).is_some_and(|next| next.is("<")) => {
                let end = lexer::closing(tokens, start + 1)?;
                (&tokens[start + 2..end], &tokens[end + 1..])
            }
            _ => (&tokens[..0], tokens),
        };
        let Some(open) = rest.iter().position(|token| token.is("(")) else {
            return Ok(None);
        };
        let [.., returns, name] = &rest[..open] else {
            return Ok(None);
        };
        Ok(Some(Signature {
            name: *name,
            template,
            returns: returns.text,
            parameters: lexer::split(&rest[open + 1..lexer::closing(rest, open)?], ","),
        }))
    }

    /// The type parameters, in order.
    pub fn type_parameters(&self) -> impl Iterator<Item = &'a str> {
        let pairs = self.template.windows(2);
        pairs
            .filter(|pair| pair[0].is("typename") && pair[1].is_word())
            .map(|pair| pair[1].text)
    }

    /// The sizes that the template's own constraints fix.
    pub fn constraints(&self) -> Choices<'a> {
        let mut choices = Choices::default();
        choices.learn(self.template);
        choices
    }

    /// The tag parameters whose value is open, such as `scope` of `scope_t<Scope> scope`.
    pub fn open_tags(&self) -> impl Iterator<Item = &'a str> {
        self.parameters
            .iter()
            .filter_map(|tokens| match lexer::texts(tokens)[..] {
                [family, "<", _, ">", name] if family != "n32_t" => {
                    Some(name.trim_start_matches('_'))
                }
                _ => None,
            })
    }

    pub fn instantiate(&self, choices: &Choices) -> Result<Call> {
        let parameters = self
            .parameters
            .iter()
            .map(|tokens| self.parameter(tokens, choices));
        let is_required = |tokens: &&&[Token]| !tokens.iter().any(|token| token.is("="));
        Ok(Call {
            required: self.parameters.iter().filter(is_required).count(),
            function: self.name.text.to_owned(),
            parameters: parameters.collect::<Result<_>>()?,
            returns: self.scalar_or_void(self.returns, choices)?,
            names_result_type: self.type_parameters().next() == Some(self.returns)
                && !self
                    .parameters
                    .concat()
                    .iter()
                    .any(|token| token.is(self.returns)),
        })
    }

    fn parameter(&self, tokens: &[Token], choices: &Choices) -> Result<Parameter> {
        let words = lexer::texts(tokens);
        let declared = words.split(|&word| word == "=").next().unwrap_or_default();
        let (constant, declared) = match declared {
            ["const", rest @ ..] => (true, rest),
            _ => (false, declared),
        };
        let unreadable = || {
            let message = format!("cannot read the parameter `{}`", words.join(" "));
            tokens.first().unwrap_or(&self.name).error(message)
        };
        let (name, shape) = match *declared {
            [tag] => (tag.strip_suffix("_t").ok_or_else(unreadable)?, Shape::Tag),
            ["n32_t", "<", _, ">", name] => (name, Shape::Constant),
            [_, "<", _, ">", name] => {
                let value = choices.tags.get(name.trim_start_matches('_'));
                let open = || {
                    self.name
                        .error(format!("nothing fixes the value of `{name}`"))
                };
                (value.ok_or_else(open)?.as_str(), Shape::Tag)
            }
            [ty, "&", name] if !constant => (name, Shape::Out(self.scalar(ty, choices)?)),
            [ty, name] | [ty, "&", name] => (name, Shape::Value(self.scalar(ty, choices)?)),
            [ty, "*", name] => {
                let pointee = self.scalar_or_void(ty, choices)?;
                (
                    name,
                    Shape::Pointer {
                        pointee,
                        mutable: !constant,
                    },
                )
            }
            [ty, "(", "&", name, ")", "[", length, "]"] => {
                let element = self.scalar(ty, choices)?;
                let length = length.parse().map_err(|_| unreadable())?;
                (
                    name,
                    Shape::Array {
                        element,
                        length,
                        written: !constant,
                    },
                )
            }
            _ => return Err(unreadable()),
        };
        let name = name.trim_start_matches('_');
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_name) {
            return Err(unreadable());
        }
        Ok(Parameter {
            name: name.to_owned(),
            shape,
        })
    }

    fn scalar_or_void(&self, name: &str, choices: &Choices) -> Result<Option<Scalar>> {
        (name != "void")
            .then(|| self.scalar(name, choices))
            .transpose()
    }

    fn scalar(&self, name: &str, choices: &Choices) -> Result<Scalar> {
        let width = |prefix| {
            let bits = name.strip_prefix(prefix)?.strip_suffix("_t")?.parse().ok();
            bits.filter(|bits| [8, 16, 32, 64].contains(bits))
        };
        let generic = |&bits: &u16| match self.signedness(name) {
            Some(true) => Scalar::Signed(bits),
            Some(false) => Scalar::Unsigned(bits),
            None => Scalar::Bits(bits),
        };
        let known = match name {
            "bool" => Some(Scalar::Bool),
            "__half" => Some(Scalar::Float(16)),
            "int" => Some(Scalar::Signed(32)),
            "unsigned" => Some(Scalar::Unsigned(32)),
            "size_t" => Some(Scalar::Unsigned(64)),
            "float" => Some(Scalar::Float(32)),
            "double" => Some(Scalar::Float(64)),
            "__nv_bfloat16" => Some(Scalar::Bfloat16),
            "__half2" => Some(Scalar::Half2),
            "__nv_bfloat162" => Some(Scalar::Bfloat162),
            _ => (width("uint").map(Scalar::Unsigned))
                .or(width("int").map(Scalar::Signed))
                .or(choices.bits.get(name).map(generic)),
        };
        known.ok_or_else(|| self.unknown_type(name))
    }

    /// Whether a constraint demands a signed or an unsigned integer for the type parameter.
    fn signedness(&self, name: &str) -> Option<bool> {
        let words = lexer::texts(self.template);
        if words.contains(&"!") {
            return None;
        }
        let demands = |test| words.windows(3).any(|w| w == [test, "<", name]);
        demands("is_signed_v")
            .then_some(true)
            .or(demands("is_unsigned_v").then_some(false))
    }

    fn unknown_type(&self, name: &str) -> Error {
        let function = self.name.text;
        self.name.error(format!(
            "`{function}` uses the type `{name}`, whose size is unknown"
        ))
    }
}

impl Call {
    /// The parameters that are no tags.
    pub fn operands(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters
            .iter()
            .filter(|parameter| parameter.shape != Shape::Tag)
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.operands().find(|parameter| parameter.name == name)
    }

    /// The instantiation as a declaration, spelt alike for every release and for its documentation.
    pub fn declaration(&self) -> Declaration {
        let cpp = |scalar: Option<Scalar>| scalar.map_or("void".to_owned(), Scalar::cpp);
        let qualifier = |mutable| if mutable { "" } else { "const " };
        let spell = |parameter: &Parameter| match parameter.shape {
            Shape::Tag => format!("{}_t", parameter.name),
            Shape::Constant => "n32_t<N>".to_owned(),
            Shape::Value(scalar) => scalar.cpp(),
            Shape::Out(scalar) => format!("{} &", scalar.cpp()),
            Shape::Array {
                element,
                length,
                written,
            } => {
                format!("{}{} (&)[{length}]", qualifier(written), element.cpp())
            }
            Shape::Pointer { pointee, mutable } => {
                format!("{}{} *", qualifier(mutable), cpp(pointee))
            }
        };
        Declaration {
            name: format!("cuda::ptx::{}", self.function),
            parameters: Some(self.parameters.iter().map(spell).collect()),
            result: cpp(self.returns),
            header: "cuda/ptx".to_owned(),
        }
    }
}
