//! Reads a file of literal cases. After its version it has one a line, and `#` starts a comment:
//!
//! ```text
//! format literals 1
//! vmad.s32.s32.s32  a.b1=0x300 b=5 -c=4 -> d=11
//! bfe.u64           a=1 start=256 length=1 -> d=0 manual d=1
//! ```
//!
//! Operands go by the catalogue's names, in any order, with any sign and selector that the
//! instruction is to have. What follows `manual` is a result that GPUs do not give. Before the arrow,
//! `then` adds plain PTX that runs straight after the instruction, and may name its first operand.

use std::fmt;

use ptx_schema::instruction::{
    Direction, Kind, Mnemonic, Operand, Selector, Type, Variant, embedded,
};

use super::number;
use crate::Form;

const VERSION: &str = "format literals 1";

/// One call, with its sources and its results.
#[derive(Clone, Debug)]
pub struct Literal {
    /// Its file and line.
    pub(super) place: String,
    pub(super) form: Form,
    /// For each operand, the bits of its registers.
    pub(super) values: Vec<Vec<u128>>,
    pub(super) then: Option<String>,
}

/// A line that is no literal case.
#[derive(Clone, Debug)]
pub struct LiteralError {
    place: String,
    problem: String,
}

impl fmt::Display for LiteralError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.problem)
    }
}

impl std::error::Error for LiteralError {}

/// `-a.b1=5`.
struct Given<'a> {
    name: &'a str,
    negated: bool,
    selector: Option<&'a str>,
    value: &'a str,
}

impl<'a> Given<'a> {
    fn all(text: &'a str) -> Result<Vec<Self>, String> {
        let one = |word: &'a str| {
            let (left, value) =
                (word.split_once('=')).ok_or(format!("expected `name=value`, found `{word}`"))?;
            let name = left.strip_prefix('-').unwrap_or(left);
            let selected = name.split_once('.');
            Ok(Self {
                name: selected.map_or(name, |(name, _)| name),
                negated: name != left,
                selector: selected.map(|(_, selector)| selector),
                value,
            })
        };
        text.split_whitespace().map(one).collect()
    }

    fn is(&self, operand: &Operand) -> bool {
        let is_selected = match (self.selector, operand.selector) {
            (Some(suffix), selector) => selector.is_some_and(|each| each.accepts(suffix)),
            (None, selector) => selector != Some(Selector::Merge),
        };
        self.name == operand.name && self.negated == operand.negated && is_selected
    }
}

/// The type and number of the values that `operand` takes or gives, unless it is fixed.
pub(super) fn held(operand: &Operand) -> Option<(Type, usize)> {
    match operand.kind {
        Kind::Value { ty, len, .. } => Some((ty, len.map_or(1, usize::from))),
        Kind::Carry | Kind::Borrow => Some((Type::Pred, 1)),
        _ => None,
    }
}

/// What is given for each operand of `variant`, if that is all of `sources` and `results`.
fn matched<'a>(
    variant: &Variant,
    sources: &'a [Given<'a>],
    results: &'a [Given<'a>],
) -> Option<Vec<(usize, &'a Given<'a>)>> {
    let operands = variant.operands.iter().enumerate();
    let named = operands.filter(|(_, operand)| operand.kind != Kind::Sink);
    let find = |(at, operand): (usize, &Operand)| {
        let side = match operand.direction {
            Direction::In => sources,
            _ => results,
        };
        Some((at, side.iter().find(|given| given.is(operand))?))
    };
    let found: Vec<_> = named.map(find).collect::<Option<_>>()?;
    (found.len() == sources.len() + results.len()).then_some(found)
}

/// The form that has these operands, and their values.
fn call(mnemonic: &str, sources: &str, results: &str) -> Result<(Form, Vec<Vec<u128>>), String> {
    let (sources, results) = (Given::all(sources)?, Given::all(results)?);
    let variants = embedded::find(&Mnemonic::new(mnemonic));
    let fitting = |variant| Some((variant, matched(variant, &sources, &results)?));
    let Some((variant, given)) = variants.iter().find_map(fitting) else {
        let known: Vec<_> = variants.iter().map(|v| Form::new(v).name()).collect();
        return Err(match known.is_empty() {
            true => format!("the catalogue has no `{mnemonic}`"),
            false => format!("the operands fit none of `{}`", known.join("`, `")),
        });
    };
    let (mut form, mut values) = (Form::new(variant), vec![Vec::new(); variant.operands.len()]);
    for (
        at,
        Given {
            name,
            selector,
            value,
            ..
        },
    ) in given
    {
        let operand = &variant.operands[at];
        match (held(operand), &operand.kind) {
            (Some((ty, count)), _) => values[at] = number::registers(value, ty, count)?,
            (_, Kind::Immediate(allowed)) => {
                let number = number::registers(value, Type::S64, 1)?[0] as i64;
                if !allowed.contains(number) {
                    return Err(format!("`{name}` must be {}", allowed.describe()));
                }
                form = form.with(at, number);
            }
            _ => return Err(format!("`{name}` is an address, which no literal can give")),
        }
        if let Some(selector) = selector {
            form = form.with(at, format_args!(".{selector}"));
        }
    }
    Ok((form, values))
}

impl Literal {
    /// The cases in `text`. Errors say that it is from `file`.
    pub fn read(file: &str, text: &str) -> Result<Vec<Self>, LiteralError> {
        let content = |line| str::split(line, '#').next().unwrap_or_default().trim();
        let lines = (1..).zip(text.lines().map(content));
        let mut lines = lines.filter(|(_, line)| !line.is_empty());
        let place = |number: usize| format!("{file}:{number}");
        let error = |number, problem| LiteralError {
            place: place(number),
            problem,
        };
        let (number, first) = lines.next().unwrap_or((1, ""));
        if first != VERSION {
            return Err(error(number, format!("expected `{VERSION}`")));
        }
        let parse = |(number, line)| Self::parse(place(number), line).map_err(|e| error(number, e));
        lines.map(parse).collect()
    }

    fn parse(place: String, line: &str) -> Result<Self, String> {
        fn clause<'a>(text: &'a str, word: &str) -> (&'a str, Option<&'a str>) {
            (text.split_once(word)).map_or((text, None), |(main, rest)| (main, Some(rest)))
        }
        let parts = line.split_once(' ');
        let parts = parts.and_then(|(mnemonic, rest)| Some((mnemonic, rest.split_once("->")?)));
        let (mnemonic, (left, right)) = parts.ok_or("expected `mnemonic sources -> results`")?;
        let ((sources, then), (results, manual)) =
            (clause(left, " then "), clause(right, " manual "));
        let (form, values) = call(mnemonic, sources, results)?;
        if let Some(manual) = manual
            && call(mnemonic, sources, manual)?.1 == values
        {
            return Err("the manual's result is the same, so leave it out".to_owned());
        }
        Ok(Self {
            place,
            form,
            values,
            then: then.map(|text| text.trim().to_owned()),
        })
    }
}
